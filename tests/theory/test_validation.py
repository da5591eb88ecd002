"""Small seeded versions of the scripts that validate the theory and draw the paper's figures."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
    return importlib.import_module


@pytest.mark.parametrize(
    ("part", "sizes", "slack"),
    [
        ("grid", {"n": 2000, "settings": ((0.1, 0.2),), "runs": 4}, 2),
        ("pca", {"p": 1500, "settings": ((3, 0.25),), "runs": 2}, 2),
        ("spikes", {"n": 1600, "p": 800, "eps": 0.3, "runs": 3}, 2),
        ("resolvent", {"n": 1200, "p": 300, "eps": 0.1, "runs": 6}, 4),
        ("rivals", {"reductions": ((0.1, 5),), "runs": 4}, 1),
        ("target", {"cases": ((3000, 600, 5, 0.01), (12_000, 100, 3.5, 30)), "runs": 1}, 1),
    ],
)
def test_the_engine_agrees_with_the_theory(script, part, sizes, slack):
    """Smaller matrices and fewer runs scatter more, so their bounds are wider by ``slack``."""
    checks = list(script("validate_theory").PARTS[part](np.random.default_rng(0), **sizes))
    assert checks
    assert [check for check in checks if not check.miss <= slack * check.bound] == []


def test_a_missed_bound_fails_the_script(script, monkeypatch):
    module = script("validate_theory")
    monkeypatch.setitem(module.PARTS, "grid", lambda _: [module.Check("case", "error", 0.3, 0.1, 0.2, 0.01)])
    result = CliRunner().invoke(module.main, ["--only", "grid"])
    assert result.exit_code == 1
    assert "MISSED" in result.output


def test_a_figure_is_drawn(script, tmp_path):
    pytest.importorskip("matplotlib")
    result = CliRunner().invoke(script("paper_figures").main, ["--only", "1", "--out", str(tmp_path)])
    assert result.exit_code == 0, result.output
    assert 5000 < (tmp_path / "paper-1-spectra.png").stat().st_size < 100_000

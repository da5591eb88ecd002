"""`streampunct theory`."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from streampunct.cli.theory_command import theory
from streampunct.errors import InputError

from . import reference


def run(options):
    return CliRunner().invoke(theory, options.split(), catch_exceptions=False).stdout


def test_json_holds_the_prediction_beside_subsampling():
    report = json.loads(run("--n 1000 --p 2000 --snr 3 --eps 0.5 --diagonal 1 --json"))
    assert (report["c"], report["entries_per_row"], report["target_error"]) == (2, 500, None)
    for method, c, eps in [("punctured", 2, 0.5), ("subsampling", 4, 1)]:
        limit = reference.spiked(c, eps, 3)
        shared = {key: limit[key] for key in ("threshold", "alignment", "clustering_error")}
        assert report[method] == pytest.approx({**shared, "eigenvalue": 1 + limit["spike"], "isolated": True})
    assert report["finite_degree"]["alignment"] < report["punctured"]["alignment"]
    assert report["finite_degree"]["valid"] is False


def test_entries_per_row_is_eps_times_n():
    sizes = "--n 1000 --p 100 --snr 2 --json"
    assert run(f"{sizes} --entries-per-row 250") == run(f"{sizes} --eps 0.25")


def test_target_is_met_after_the_correction():
    options = "--n 1000000 --p 400 --snr 4 --target-error 0.05"
    report = json.loads(run(f"{options} --json"))
    assert report["finite_degree"]["clustering_error"] == pytest.approx(0.05)
    assert report["finite_degree"]["valid"] is True
    assert reference.spiked(4e-4, report["uncorrected_eps"], 4)["clustering_error"] == pytest.approx(0.05)
    assert "the fewest for an error of 0.05" in run(options)


def test_table():
    lines = [" ".join(line.split()) for line in run("--n 1000 --p 2000 --snr 3 --eps 1").splitlines()]
    assert lines[3:8] == [
        "punctured corrected subsampling",
        "threshold (snr) 1.414 - 1.414",
        "eigenvalue 2.333 2.333 2.333",
        "alignment 0.5833 0.5833 0.5833",
        "clustering error 0.1184 0.1184 0.1184",
    ]


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ("--snr 3 --eps 0.5", "It is valid here."),
        ("--snr 3 --eps 0.5 --diagonal 1", "not valid here: it needs --diagonal 0"),
        ("--snr 3 --eps 0.02", "not valid here: it needs 40 entries per row"),
        ("--snr 0 --eps 0.5", "not valid here: it needs an snr above the threshold"),
        ("--snr 0 --eps 0.5", "both methods see only noise"),
        ("--snr 1 --eps 0.05", "only puncturing finds the classes"),
    ],
)
def test_notes(options, note):
    assert note in " ".join(run(f"--n 1000 --p 100 {options}").split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "exactly one.*got none"),
        ("--eps 0.1 --target-error 0.1", "got --eps and --target-error"),
        ("--eps 0", "eps must be above 0"),
        ("--eps nan", "eps must"),
        ("--eps 1e-320", "overflows"),
        ("--entries-per-row 1001", r"at most --n \(1000\)"),
        ("--entries-per-row nan", "--entries-per-row must"),
        ("--target-error 0.7", "target_error must"),
        ("--target-error 0.001", "No eps reaches"),
        ("--eps 0.1 --n 0", "--n must be at least 1"),
        ("--eps 0.1 --p -3", "--p must be at least 1"),
        ("--eps 0.1 --snr -1", "snr must"),
        ("--eps 0.1 --snr 1e308 --n 1000000", "overflows"),
        ("--eps 0.1 --diagonal 2", "diagonal must be 0 or 1"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        run(f"--n 1000 --p 100 --snr 3 {options}")


def modules_after(statement):
    script = f"import sys; {statement}; print(*sys.modules)"
    return subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()


def test_loading_the_command_imports_no_numerics():
    assert "numpy" not in modules_after("import streampunct.cli.theory_command")


def test_theory_imports_nothing_of_the_engine():
    modules = modules_after("import streampunct.theory")
    assert {name.split(".")[1] for name in modules if name.startswith("streampunct.")} == {
        "errors",
        "places",
        "theory",
    }

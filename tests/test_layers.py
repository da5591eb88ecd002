"""Imports point downward only."""

import ast
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

import streampunct

ROOT = Path(streampunct.__file__).parent
LAYERS = [
    {"__init__", "__main__"},
    {"cli"},
    {"estimators", "convert", "plots"},
    {"store"},
    {"engine"},
    {"solvers"},
    {"operators"},
    {"runtime"},
    {"masks", "kernels", "data"},
    {"compiled"},
    {"theory", "meter", "randomness"},
    {"errors"},
    {"places"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}


def imported_by(path):
    """Absolute names, also of imports inside functions."""
    package = ".".join(path.relative_to(ROOT.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.fixture(scope="module")
def imports():
    """Each import, as the part of the package that makes it, its file, and the name's pieces."""
    return [
        (path.relative_to(ROOT).parts[0].removesuffix(".py"), str(path.relative_to(ROOT)), name.split("."))
        for path in ROOT.rglob("*.py")
        for name in imported_by(path)
    ]


def test_every_part_has_a_layer(imports):
    assert {part for part, _, _ in imports} <= set(DEPTH)


def test_no_import_points_upward(imports):
    # A name that is no part, such as `streampunct.PCA`, comes from the top.
    upward = [
        (file, ".".join(name))
        for part, file, name in imports
        if name[0] == "streampunct" and DEPTH.get([*name, ""][1], 0) < DEPTH.get(part, 0)
    ]
    assert upward == []


def test_theory_stands_on_errors_alone(imports):
    used = {name[1] for part, _, name in imports if part == "theory" and name[0] == "streampunct"}
    assert used <= {"theory", "errors"}


def test_only_the_compiled_folder_knows_numba(imports):
    assert {part for part, _, name in imports if name[0] in ("numba", "llvmlite")} == {"compiled"}


def test_the_command_line_starts_without_the_heavy_libraries():
    code = (
        "import sys, streampunct.cli; print(sorted({'numba', 'sklearn', 'distributed'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"

"""The package as a whole: its layers, its public names and its start."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import mmreview

PACKAGE = Path(mmreview.__file__).parent
LAYERS = {"model": 0, "data": 1, "training": 2, "scan": 2, "recommend": 2, "demo": 3, "cli": 3}


def imported_folders(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("mmreview."):
            yield node.module.split(".")[1]


@pytest.mark.parametrize("folder", LAYERS)
def test_imports_point_one_way(folder):
    used = {name for path in (PACKAGE / folder).rglob("*.py") for name in imported_folders(path)}
    allowed = (
        {name for name, layer in LAYERS.items() if layer <= LAYERS[folder]} if folder != "model" else set()
    )
    assert used <= allowed


@pytest.mark.parametrize("name", mmreview.__all__)
def test_every_public_name_is_documented(name):
    assert getattr(mmreview, name).__doc__
    assert f"`{name}" in (PACKAGE.parent / "docs" / "api.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("start", [["-m", "mmreview"], [Path(sys.executable).with_name("mmreview")]])
def test_help_imports_no_heavy_library(start):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *start, "--help"], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "scan" in run.stdout and "argparse" in imported
    assert not imported & {"torch", "transformers", "pandas", "gradio", "numpy"}

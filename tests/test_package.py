"""The package as a whole: its layers, its public names and its start."""

import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

import mmreview

PACKAGE = Path(mmreview.__file__).parent


def test_no_modules_import_each_other():
    """import-linter checks the order of the folders, and this the files within and between them."""
    graph = grimp.build_graph("mmreview", cache_dir=None)
    TopologicalSorter(
        {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    ).prepare()


@pytest.mark.parametrize("name", mmreview.__all__)
def test_every_public_name_is_documented(name):
    assert getattr(mmreview, name).__doc__
    assert f"`{name}" in (PACKAGE.parent / "docs" / "use" / "api.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("start", [["-m", "mmreview"], [Path(sys.executable).with_name("mmreview")]])
def test_help_imports_no_heavy_library(start):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *start, "--help"], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "scan" in run.stdout and "argparse" in imported
    assert not imported & {"torch", "transformers", "pandas", "gradio", "numpy"}

import runpy
import sys
from pathlib import Path

import pytest
import scipy.io

from tests.training.blobs import blobs

RECIPE = Path(__file__).parents[2] / "recipes" / "ecml"


@pytest.mark.slow
def test_the_recipe_writes_its_tables_and_figure_and_marks_absent_sets(tmp_path, monkeypatch, capsys):
    features, targets = blobs(100, spread=0.4)
    variables = {name: view.numpy() for name, view in features.items()} | {"gt": targets.numpy()}
    scipy.io.savemat(tmp_path / "handwritten.mat", variables)
    monkeypatch.setattr(sys, "argv", ["ecml", str(tmp_path), "-o", str(tmp_path), "--seeds", "2"])
    runpy.run_path(str(RECIPE), run_name="__main__")

    rows = [line.split(" | ") for line in (tmp_path / "tables.md").read_text(encoding="utf-8").splitlines()]
    present, absent = (next(row for row in rows if row[0] == f"| {name}") for name in ("HandWritten", "HMDB"))
    assert all(float(cell.split()[0]) > 90 for cell in present[1:5])
    assert absent[1:5] == ["not run"] * 4
    assert (tmp_path / "figure-4.png").read_bytes().startswith(b"\x89PNG")

"""`recipes/refit.py` can rebuild a package whose fitted files are gone."""

import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import mmreview
from mmreview.model.matching import labelling, zero_shot
from mmreview.model.matching.trades import Descriptions

RECIPES = Path(__file__).parents[1] / "recipes"
PACKAGE = Path(mmreview.__file__).parent
FITTED = ("*.json", "*.safetensors", "*.npy", "*.npz")


def test_every_fitted_file_has_one_part_which_is_imported_without_it(tmp_path):
    bare = shutil.copytree(PACKAGE, tmp_path / "mmreview", ignore=shutil.ignore_patterns(*FITTED))
    code = "import refit\nfor part in refit.PARTS.values(): print(part.OUTPUT)"
    environment = os.environ | {"PYTHONPATH": str(RECIPES)}
    written = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
    shipped = [bare / file.relative_to(PACKAGE) for pattern in FITTED for file in PACKAGE.rglob(pattern)]
    assert sorted(map(Path, written.splitlines())) == sorted(shipped)


def test_detectors_are_built_without_the_files_that_are_fitted_for_them(tiny_siglip, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(RECIPES)
    siglip, match, trades = (import_module(f"fit.{name}") for name in ("siglip", "match", "trades"))
    monkeypatch.setattr(labelling, "PRESET_EMBEDDINGS", tmp_path / "absent")
    for name in ("MATCH_WEIGHTS", "TRADE_WEIGHTS"):
        monkeypatch.setattr(zero_shot, name, tmp_path / "absent")
    towers = siglip.Towers(name=str(tiny_siglip))
    dishes = match.unfitted_detector(towers)
    assert dishes.text.subjects.any(-1).all() and not dishes.typical_photo.any()

    fitted = {"food": {"weights": [0] * 6, "bias": 0}, "typical_photo": dishes.typical_photo.tolist()}
    detector = trades.unfitted_detector(towers, Descriptions.read(), fitted)
    assert detector.trades.phrases.any(-1).all() and not detector.trades.mean_photo.any()

"""`recipes/refit.py` can rebuild a package whose fitted files are gone."""

import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
import torch

import mmreview
from mmreview.model.matching.labelling import PhraseEmbedder
from mmreview.model.matching.space import SCENE

RECIPES = Path(__file__).parents[1] / "recipes"
PACKAGE = Path(mmreview.__file__).parent
FITTED = ("*.json", "*.safetensors", "*.npy", "*.npz")


@pytest.mark.slow
def test_every_fitted_file_has_one_part_which_is_imported_without_it(tmp_path):
    bare = shutil.copytree(PACKAGE, tmp_path / "mmreview", ignore=shutil.ignore_patterns(*FITTED))
    code = "import refit\nfor part in refit.PARTS.values(): print(part.OUTPUT)"
    environment = os.environ | {"PYTHONPATH": str(RECIPES)}
    written = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
    shipped = [bare / file.relative_to(PACKAGE) for pattern in FITTED for file in PACKAGE.rglob(pattern)]
    assert sorted(map(Path, written.splitlines())) == sorted(shipped)


@pytest.fixture
def space(monkeypatch):
    monkeypatch.syspath_prepend(RECIPES)
    return import_module("fit.space")


def test_the_fitted_file_is_of_todays_catalogue(space, default_pipeline):
    """If not, run `recipes/refit.py DATA --only photos`."""
    shipped, phrases = default_pipeline.model.detector.space, space.phrases()
    _, detector = space.unfitted_detector(lambda texts, prompted=True: torch.ones(len(texts), 4))
    for name in ("kind", "owner", "trade", "is_part", "together", "scenes"):
        assert getattr(shipped, name).cpu().equal(getattr(detector.space, name)), name
    embed = PhraseEmbedder(default_pipeline.model.encoders[0], default_pipeline.processor.preparers["text"])
    for (text, kind, _), embedding in zip(phrases[::400], shipped.phrases[::400].cpu(), strict=True):
        assert embed([text], prompted=kind <= SCENE)[0] @ embedding > 0.995


@pytest.mark.slow
def test_a_model_is_saved_for_another_backbone(space, tiny_siglip, tiny_tagger, tmp_path, monkeypatch):
    photos = import_module("fit.photos")
    monkeypatch.setattr(photos, "RESULTS", tmp_path)
    monkeypatch.setattr("mmreview.model.matching.zero_shot.load_tagger_network", tiny_tagger)
    towers = photos.Towers(name=str(tiny_siglip))
    spec, detector = space.unfitted_detector(towers.embed)
    photos.save(detector, spec, towers)
    saved = mmreview.load_pipeline(tmp_path / "model").model
    assert saved.detector.space.phrases.equal(detector.space.phrases) and "jacket" in saved.config.labels

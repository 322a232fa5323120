"""A default model is loaded at its pinned commit, wherever its repository has moved since."""

import shutil

import pytest
import torch
import transformers

import mmreview
from mmreview.model.encoders.pretrained import load_encoder
from mmreview.model.pinned import ENGLISH_MODEL, PHOTO_MODEL, REVISIONS, TEXT_MODEL
from tests.checkpoints import add_sentence_modules


@pytest.fixture
def download(empty_hub_cache):
    """Puts a folder in an offline cache, at the pinned commit. Asking for ``main`` finds nothing there."""

    def download(folder, name):
        repository = empty_hub_cache / f"models--{name.replace('/', '--')}"
        return shutil.copytree(folder, repository / "snapshots" / REVISIONS[name])

    return download


@pytest.mark.parametrize("name", [TEXT_MODEL, ENGLISH_MODEL])
def test_a_default_text_encoder_is_read_from_its_commit(download, tiny_bert, name):
    add_sentence_modules(download(tiny_bert, name), {"pooling_mode": "max"})
    encoder, _ = load_encoder(name)
    assert (encoder.spec["source"], encoder.spec["pooling"]) == (name, ["max"])


def test_the_default_photo_encoder_is_read_from_its_commit(download, tiny_vit):
    download(tiny_vit, PHOTO_MODEL)
    pinned, local = (load_encoder(name)[0].state_dict() for name in (PHOTO_MODEL, tiny_vit))
    torch.testing.assert_close(pinned, local)


def test_the_default_pipeline_is_pinned_when_it_is_named_too(download, tmp_path_factory, monkeypatch):
    transformers.SiglipConfig().save_pretrained(folder := tmp_path_factory.mktemp("siglip"))
    download(folder, PHOTO_MODEL)
    monkeypatch.setattr("mmreview.model.loading.transformers.pipeline", lambda task, **options: options)
    assert mmreview.load_pipeline(PHOTO_MODEL)["revision"] == REVISIONS[PHOTO_MODEL]

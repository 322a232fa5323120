import pytest
import torch
import transformers
from torch.testing import assert_close

import mmreview
from mmreview.model import fast, onednn


@pytest.fixture(scope="module")
def siglip(tiny_siglip):
    return transformers.AutoModel.from_pretrained(tiny_siglip).requires_grad_(False)


def test_without_rounding_and_merging_the_quick_towers_are_exact(siglip, monkeypatch):
    monkeypatch.setattr(fast, "input_levels", lambda: 0)
    monkeypatch.setattr(fast, "_MERGED_PHOTO_SHARE", 0)
    monkeypatch.setattr(fast, "_MERGED_TEXT_SHARE", 0)
    torch.manual_seed(0)
    cases = [
        (fast.QuickVisionTower, siglip.vision_model, torch.randn(3, 3, 64, 64)),
        (fast.QuickTextTower, siglip.text_model, torch.randint(50, (3, 64))),
    ]
    for quick, tower, inputs in cases:
        assert_close(quick(tower)(inputs).pooler_output, tower(inputs).pooler_output, atol=1e-4, rtol=0)


def test_merging_joins_the_most_alike_tokens_and_keeps_their_weight():
    states = torch.tensor([[[1.0, 0], [0, 1], [-1, 0], [3, 0]]])
    merged, sizes = fast.merge_tokens(states, torch.tensor([[3.0, 1, 1, 1]]), states, 1)
    assert merged.tolist() == [[[-1, 0], [0, 1], [1.5, 0]]] and sizes.tolist() == [[1, 1, 4]]


@pytest.mark.skipif(not onednn.input_levels(), reason="this CPU has no 8-bit kernels")
def test_8_bit_layers_survive_an_outlying_token_and_are_converted_once():
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(64, 32).requires_grad_(False), torch.randn(5, 64)
    inputs[0] *= 1e4
    expected = layer(inputs)[1:]
    first = onednn.quantise([[layer]], "outlier-test")[0](inputs)
    assert_close(first[1:], expected, atol=0.04, rtol=0)
    layer.weight.zero_()
    assert onednn.quantise([[layer]], "outlier-test")[0](inputs).equal(first)


def test_wide_layers_give_torchs_own_results():
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(1024, 512).requires_grad_(False), torch.randn(2, 9, 1024)[:, ::2]
    with onednn.WideLinears():
        outputs = layer(inputs)
    assert_close(outputs, layer(inputs), atol=1e-5, rtol=0)


def test_fast_features_are_kept_apart_and_a_fast_pipeline_saves_the_full_model(tiny_zero_shot, tmp_path):
    full, quick = (mmreview.load_pipeline(tiny_zero_shot, fast=flag) for flag in (False, True))
    assert not set(full.extractor.fingerprints.values()) & set(quick.extractor.fingerprints.values())
    quick.save_pretrained(tmp_path)
    assert mmreview.load_pipeline(tmp_path).fingerprint == full.fingerprint


def test_fast_mode_is_refused_where_it_would_do_nothing(tiny_model):
    with pytest.raises(mmreview.InputError, match="leave it off"):
        mmreview.load_pipeline(tiny_model, fast=True)

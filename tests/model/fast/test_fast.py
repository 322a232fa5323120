import contextlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
import transformers
from torch.testing import assert_close

import mmreview
from mmreview.model.fast import onednn, stand_ins, towers
from mmreview.model.fast.threads import side_by_side


@pytest.fixture(scope="module")
def siglip(tiny_siglip):
    return transformers.AutoModel.from_pretrained(tiny_siglip).requires_grad_(False)


@pytest.fixture(scope="module")
def tiny_staged(tiny_zero_shot, tmp_path_factory):
    """The folder of a zero-shot model that has stages, like the default."""
    folder, pipeline = tmp_path_factory.mktemp("staged"), mmreview.load_pipeline(tiny_zero_shot)
    pipeline.model.config.detector["glance"] = {"side": 4, "registers": [0, 63]}
    pipeline.save_pretrained(folder)
    return folder


@pytest.fixture(params=["8 bits", "bfloat16"])
def kernels(request, monkeypatch):
    """Each kind of reduced layer that this CPU can run."""
    if not (onednn.weight_levels() if request.param == "8 bits" else onednn.has_amx_kernel()):
        pytest.skip(f"this CPU has no kernels for {request.param}")
    monkeypatch.setattr(onednn, "has_amx_kernel", lambda: request.param == "bfloat16")


def test_without_rounding_and_merging_the_quick_towers_are_exact(siglip, monkeypatch):
    monkeypatch.setattr(towers, "arithmetic", lambda device: 0)
    monkeypatch.setattr(towers, "_KEPT_OF_A_PASSAGE", (1, 1))
    monkeypatch.setattr(towers.functional, "gelu", partial(towers.functional.gelu, approximate="tanh"))
    torch.manual_seed(0)
    cases = [
        (
            partial(towers.GlancingVisionTower, side=8, registers=[]),
            siglip.vision_model,
            torch.randn(3, 3, 64, 64),
        ),
        (towers.QuickTextTower, siglip.text_model, torch.randint(50, (3, 64))),
    ]
    for quick, tower, inputs in cases:
        assert_close(quick(tower)(inputs).pooler_output, tower(inputs).pooler_output, atol=1e-4, rtol=0)


def test_merging_joins_the_most_alike_tokens_and_keeps_their_weight():
    states = torch.tensor([[[1.0, 0], [0, 1], [-1, 0], [3, 0]]])
    merged, sizes = towers.merge_tokens(states, torch.tensor([[3.0, 1, 1, 1]]), states, 1)
    assert merged.tolist() == [[[1.5, 0], [0, 1], [-1, 0]]] and sizes.tolist() == [[4, 1, 1]]


def test_reduced_layers_survive_an_outlying_token(kernels):
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(64, 32).requires_grad_(False), torch.randn(5, 64)
    inputs[0] *= 1e4
    assert_close(onednn.reduced([layer])(inputs)[1:], layer(inputs)[1:], atol=0.04, rtol=0)


@pytest.mark.parametrize("shape", [(1,), (32,), (3, 11), (2, 48)])
def test_reduced_layers_join_a_group_and_keep_the_shape_and_type_of_any_rows(kernels, shape):
    torch.manual_seed(0)
    group = [torch.nn.Linear(64, width).requires_grad_(False) for width in (32, 16)]
    inputs = torch.randn(*shape, 64)
    expected = torch.cat([layer(inputs) for layer in group], -1)
    assert_close(onednn.reduced(group)(inputs), expected, atol=0.04, rtol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_quick_towers_point_the_way_of_the_originals_in_any_precision(
    kernels, tiny_siglip, monkeypatch, dtype
):
    monkeypatch.setattr(towers, "_KEPT_OF_A_PASSAGE", (1, 0.9))
    siglip = transformers.AutoModel.from_pretrained(tiny_siglip, dtype=dtype).requires_grad_(False)
    tokens = torch.randint(50, (3, 64), generator=torch.Generator().manual_seed(0))
    quick, exact = (
        tower(tokens).pooler_output for tower in (towers.QuickTextTower(siglip.text_model), siglip.text_model)
    )
    assert torch.cosine_similarity(quick, exact.float()).min() > 0.99


@pytest.mark.skipif(not onednn.has_amx_kernel(), reason="this CPU has no AMX")
def test_features_in_8_bits_and_in_bfloat16_are_kept_apart(tiny_staged, tiny_bert, monkeypatch):
    def fingerprints():
        twin = stand_ins.with_reduced_layers(mmreview.Models(text_model=tiny_bert).text_reader())
        views = mmreview.load_pipeline(tiny_staged).first_look.fingerprints
        return {*twin.fingerprints.values(), *views.values()}

    with_amx = fingerprints()
    monkeypatch.setattr(onednn, "has_amx_kernel", lambda: False)
    monkeypatch.setattr(stand_ins, "has_bfloat16", lambda: False)
    assert not with_amx & fingerprints()


def test_only_bfloat16_gets_the_quicker_gelu_and_it_is_about_as_near():
    gelu, inputs = (
        partial(torch.nn.functional.gelu, approximate="tanh"),
        torch.linspace(-6, 6, 999).bfloat16(),
    )
    with onednn.WideLinears():
        exact, quick = gelu(inputs.float()), gelu(inputs)
    assert exact.equal(gelu(inputs.float())) and not quick.equal(gelu(inputs))
    assert (quick - exact).abs().mean() < 1.5 * (gelu(inputs) - exact).abs().mean()


@pytest.fixture
def kernel_calls(monkeypatch):
    """Counts the calls of each of oneDNN's operators, once they have been probed."""
    calls = Counter()
    onednn.has_wide_kernel(), onednn.arithmetic(torch.device("cpu"))

    def count(library, name):
        operator = getattr(library, name)
        monkeypatch.setattr(library, name, lambda *given: calls.update([name]) or operator(*given))

    count(torch.ops.mkldnn, "_linear_pointwise")
    count(torch.ops.onednn, "qlinear_pointwise")
    return calls


def assert_wide_layers_are_exact(monkeypatch):
    monkeypatch.setattr(onednn, "_HAS_AVX512", True)
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(384, 384).requires_grad_(False), torch.randn(2, 9, 384)[:, ::2]
    with onednn.WideLinears():
        outputs = layer(inputs)
    assert_close(outputs, layer(inputs), atol=1e-5, rtol=0)


@pytest.mark.skipif(not onednn.AVAILABLE, reason="this CPU has no oneDNN kernels")
def test_wide_layers_use_the_kernel_and_give_torchs_own_results(monkeypatch, kernel_calls):
    assert_wide_layers_are_exact(monkeypatch)
    assert kernel_calls == {"_linear_pointwise": 1}


@pytest.mark.skipif(not onednn.AVAILABLE, reason="this CPU has no oneDNN kernels")
@pytest.mark.parametrize("fast", [True, False])
def test_a_first_pass_uses_the_reduced_kernels_and_an_exact_reading_does_not(
    tiny_staged, tiny_bert, examples, kernel_calls, monkeypatch, fast
):
    monkeypatch.setattr(stand_ins, "has_bfloat16", bool)
    monkeypatch.setattr(onednn, "has_amx_kernel", bool)
    models = mmreview.Models(tiny_staged, text_model=tiny_bert, fast=fast, cache=False)
    for read in (
        lambda: models.texts(["Good."], skim=True),
        lambda: models.photos([examples / "cake.png"], skim=True),
        lambda: models.score([{"text": "Good cake."}]),
    ):
        kernel_calls.clear()
        read()
        assert bool(kernel_calls["qlinear_pointwise"]) == fast


def test_a_first_looks_features_are_kept_apart_and_the_full_model_is_saved(tiny_staged, tmp_path):
    full, staged = (mmreview.load_pipeline(tiny_staged, fast=flag) for flag in (False, True))
    assert not set(full.first_look.fingerprints.values()) & set(staged.first_look.fingerprints.values())
    assert full.extractor.fingerprints == staged.extractor.fingerprints
    staged.save_pretrained(tmp_path)
    assert mmreview.load_pipeline(tmp_path, fast=False).fingerprint == full.fingerprint


def test_a_trained_model_and_one_of_another_checkpoint_have_no_stages(tiny_model, tiny_zero_shot):
    for folder in (tiny_model, tiny_zero_shot):
        staged, full = (mmreview.load_pipeline(folder, fast=flag) for flag in (True, False))
        assert staged.first_look is staged.extractor and staged.fingerprint == full.fingerprint


def _gone(*arguments):
    raise RuntimeError("Expected another argument")


@pytest.mark.parametrize("changed", [_gone, lambda inputs, *rest: inputs.float() * 2])
def test_a_torch_whose_private_operators_have_changed_only_costs_speed(siglip, monkeypatch, request, changed):
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", changed, raising=False)
    monkeypatch.setattr(torch.ops.onednn, "qlinear_pointwise", changed, raising=False)
    for probe in (onednn.weight_levels, onednn.has_wide_kernel, onednn.has_amx_kernel):
        probe.cache_clear()
        request.addfinalizer(probe.cache_clear)
    assert_wide_layers_are_exact(monkeypatch)
    quick = towers.QuickTextTower(siglip.text_model)
    assert quick.arithmetic == 0 and quick(torch.randint(50, (3, 64))).pooler_output.isfinite().all()


@pytest.mark.skipif(not onednn.AVAILABLE, reason="this CPU has no oneDNN kernels")
def test_this_torch_still_has_the_quick_kernels():
    assert onednn.has_wide_kernel() and onednn.weight_levels()
    assert onednn.has_amx_kernel() == (onednn._HAS_AVX512 and torch.cpu._init_amx())


@pytest.mark.skipif(not onednn.AVAILABLE, reason="this CPU has no oneDNN kernels")
@pytest.mark.parametrize("bfloat16", [True, False])
def test_a_reduced_text_model_is_near_the_original_and_leaves_it_alone(tiny_bert, monkeypatch, bfloat16):
    monkeypatch.setattr(stand_ins, "has_bfloat16", lambda: bfloat16)
    monkeypatch.setattr(onednn, "has_amx_kernel", bool)
    full, reviews = mmreview.Models(text_model=tiny_bert).text_reader(), [{"text": "Good cake."}]
    before, twin = full(reviews).views["text"]["features"], stand_ins.with_reduced_layers(full)
    exact, rounded = (one(reviews).views["text"]["features"] for one in (full, twin))
    assert exact.equal(before) and 0 < (exact - rounded).abs().max() < 0.05
    assert full.fingerprints != twin.fingerprints


@pytest.mark.slow
def test_results_do_not_depend_on_the_number_of_threads(tiny_zero_shot, examples, request, assert_same):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    photos = sorted(examples.glob("*.png"))
    reviews = [{"text": f"{photo.stem}. One. Two {photo.stem}.", "image": photo} for photo in photos]
    results = []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        results.append(mmreview.load_pipeline(tiny_zero_shot)(reviews))
    assert_same(*results)


@pytest.mark.parametrize("fails", [False, True])
def test_batches_side_by_side_keep_their_order_and_give_the_threads_back(request, fails):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(4)

    def run(number):
        if fails and number == 5:
            raise ValueError
        return number, torch.get_num_threads()

    with pytest.raises(ValueError) if fails else contextlib.nullcontext():
        assert list(side_by_side(run, range(9), 9, torch.device("cpu"))) == [(n, 2) for n in range(9)]
    with ThreadPoolExecutor(1) as later:
        assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 4

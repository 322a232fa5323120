import pytest
import torch

from mmreview import InputError, Opinion, corrupt, fit_heads
from mmreview.training import fitting, ridge
from mmreview.training.metrics import auroc, classification_metrics
from mmreview.training.selection import choose_fusion, hold_out
from tests.training.blobs import blobs

pytestmark = pytest.mark.slow


@torch.no_grad()
def run(model, features):
    rows = torch.arange(len(next(iter(features.values()))))
    return model({name: {"rows": rows, "features": view} for name, view in features.items()}, len(rows))


def accuracy(output, targets):
    return float((output.probabilities.argmax(-1) == targets).float().mean())


def weights(model):
    return torch.cat([tensor.flatten() for tensor in model.state_dict().values()])


@pytest.fixture(scope="module")
def model():
    return fit_heads(*blobs(400))


def test_four_rows_a_class_are_enough():
    features, targets = blobs(400, seed=1)
    assert accuracy(run(fit_heads(*blobs(16)), features), targets) > 0.93


def test_probabilities_are_calibrated_where_classes_overlap():
    features, targets = blobs(2000, seed=1, spread=3)
    figures = classification_metrics(run(fit_heads(*blobs(600, spread=3)), features).probabilities, targets)
    assert 0.55 < figures["accuracy"] < 0.85
    assert figures["calibration_error"] < 0.06


def test_swapped_views_are_survived_found_and_pointed_at(model):
    features, targets = blobs(600, seed=1)
    views, swapped, _ = corrupt(list(features.values()), targets, noise_share=0)
    output, rows = run(model, dict(zip(features, views, strict=True))), swapped.any(1)
    by_view = torch.stack([part["conflict"] for part in output.parts.values()], 1)
    assert accuracy(output, targets) > 0.93
    assert auroc(rows, output.conflict) > 0.93
    assert (by_view.argmax(1) == swapped.int().argmax(1))[rows].float().mean() > 0.85
    assert (output.conflict[~rows] > model.config.threshold).float().mean() < 0.08


@pytest.mark.parametrize(
    ("labels", "places"),
    [
        (["Negative", "neutral", "positive", "very_positive"], [-1, 0, 1, 2]),
        (["negative", "neutral", "positive", "spam"], None),
        (["1", "2", "3", "4"], None),
    ],
)
def test_only_sentiment_labels_are_put_on_a_scale(labels, places):
    assert fit_heads(*blobs(16), labels=labels, epochs=1).config.detector.get("places") == places


def test_a_rows_evidence_does_not_depend_on_its_batch(model):
    features, head = blobs(30, seed=1)[0]["c"], model.heads[2]
    torch.testing.assert_close(
        torch.cat([head(row[None]) for row in features]), head(features), rtol=5e-5, atol=0
    )


@pytest.mark.parametrize("distance", [10, 1e3, 1e30])
def test_a_view_far_from_the_training_data_is_uncertain(model, distance):
    features, _ = blobs(100, seed=1)
    output = run(model, features | {"a": distance * features["a"]})
    uncertainty = Opinion.from_evidence(output.evidence).uncertainty
    assert uncertainty[:, 0].min() > 0.95 > 0.2 > uncertainty[:, 1].median()
    assert output.parts["a"]["conflict"].max() < 0.25 < model.config.threshold


@pytest.mark.parametrize("copies", [1, 3])
def test_held_out_evidence_knows_nothing_of_random_labels(copies):
    generator = torch.Generator().manual_seed(0)
    features, targets = (
        torch.randn(150, 300, generator=generator),
        torch.randint(3, (150,), generator=generator),
    )
    model = fit_heads({"noise": features.repeat(copies, 1)}, targets.repeat(copies))
    assert model.config.provenance["metrics"]["accuracy"] < 0.48
    assert run(model, {"noise": torch.randn(99, 300, generator=generator)}).probabilities.mean(0).max() < 0.5


def test_a_view_with_few_distinct_values_is_learnt_and_a_constant_one_does_no_harm():
    targets = torch.arange(120) % 3
    features = {"stars": targets[:, None].float(), "constant": torch.ones(120, 4)}
    assert accuracy(run(fit_heads(features, targets), features), targets) == 1


def test_more_rows_than_one_chunk_fit_as_well(monkeypatch):
    monkeypatch.setattr(ridge, "_CHUNK", 150)
    monkeypatch.setattr(ridge, "_MAX_CENTRES", 100)
    features, targets = blobs(200, seed=1)
    assert accuracy(run(fit_heads(*blobs(400), epochs=20), features), targets) > 0.97


@pytest.mark.parametrize("method", ["default", "ecml"])
def test_a_seed_repeats_and_leaves_the_callers_random_numbers_alone(method):
    state = torch.get_rng_state()
    first, again, other = (weights(fit_heads(*blobs(40), method=method, epochs=3, seed=s)) for s in (1, 1, 2))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("method", ["default", "ecml"])
@pytest.mark.parametrize("setting", ["beta", "gamma", "kl_weight", "annealing_epochs"])
def test_each_setting_of_the_loss_reaches_the_heads(method, setting):
    plain, changed = (fit_heads(*blobs(40), method=method, epochs=4, **given) for given in ({}, {setting: 2}))
    assert not torch.equal(weights(plain), weights(changed))


@pytest.mark.parametrize(("method", "fusion"), [("ecml", "chain"), ("tmc", "dempster"), ("rmdpc", "sum")])
def test_the_papers_methods_learn_from_unscaled_features(method, fusion):
    features, targets = blobs(400)
    features = {name: 1000 + 50 * view for name, view in features.items()}
    model = fit_heads(features, targets, method=method, epochs=100)
    assert accuracy(run(model, features), targets) > 0.9
    assert (model.config.fusion, model.config.detector) == (fusion, {"kind": "degree"})


def test_auto_leaves_the_robust_rule_only_where_another_is_clearly_better():
    targets, present = torch.arange(300) % 3, torch.ones(300, 3, dtype=torch.bool)
    right, wrong = torch.eye(3)[targets], torch.eye(3)[(targets + 1) % 3]
    assert choose_fusion(torch.stack([50 * right] * 3, 1), present, targets, 0) == "robust"
    assert (
        choose_fusion(torch.stack([9000 * right, 50 * wrong, 50 * wrong], 1), present, targets, 0) != "robust"
    )


def test_auto_tempers_views_that_repeat_each_other():
    features, targets = blobs(400, spread=2)
    assert fit_heads(features, targets).config.fusion == "robust"
    assert fit_heads(dict.fromkeys("abc", features["a"]), targets).config.fusion == "tempered"


def test_auto_turns_down_a_rule_whose_probabilities_are_worse(monkeypatch):
    monkeypatch.setattr(fitting, "choose_fusion", lambda *arguments: "discounted")
    config = fit_heads(*blobs(300, spread=2)).config
    assert config.fusion in ("robust", "tempered")
    assert config.provenance["metrics"]["calibration_error"] < 0.08


def test_holding_out_leaves_every_class_a_row_to_train_on():
    targets = torch.tensor([0] + [1] * 2 + [2] * 40)
    assert targets[hold_out(targets, 0)].bincount().tolist() == [0, 1, 6]


@pytest.mark.parametrize(
    ("features", "targets", "cause"),
    [
        ([[0.0], [1.0]], [1, 1], "two classes"),
        ([[0.0], [1.0]], ["a", "b"], "class ids"),
        ([[0.0], [1.0]], [0, 1, 1], "shape"),
        ([[0.0], [1.0, 2.0]], [0, 1], "equally long"),
        ([[0.0, 1.0], [1.0, torch.nan]], [0, 1], "NaN or infinity in row 2"),
        ([[0.0], [torch.nan]], [0, 1], "Fewer than two rows"),
    ],
)
def test_unusable_arrays_are_refused(features, targets, cause):
    with pytest.raises(InputError, match=cause):
        fit_heads({"a": features}, targets)


@pytest.mark.parametrize("seed", range(3))
def test_views_of_pure_noise_are_not_reported_as_accurate(seed):
    noise = torch.randn(2, 60, 768, generator=torch.Generator().manual_seed(seed))
    model = fit_heads({"a": noise[0], "b": noise[1]}, torch.arange(60) % 3)
    assert model.config.provenance["metrics"]["accuracy"] < 0.55

"""Fine-tuning through Trainer, on tiny real networks."""

import pytest
import torch
from PIL import Image

import mmreview
from mmreview.training import finetune
from tests.checkpoints import build_pipeline, save_checkpoint

pytestmark = pytest.mark.slow

DISHES = {"sauce": "red", "burger": "green", "pizza": "blue"}
TARGETS = [row % 3 for row in range(24)]
REVIEWS = [
    {
        "text": None if row % 5 == 0 else f"{dish} {row}",
        "image": None if row % 5 == 1 else [Image.new("RGB", (40, 40), colour)] * (1 + row % 2),
    }
    for row, (dish, colour) in enumerate(list(DISHES.items()) * 8)
]


@pytest.fixture
def tune(tiny_bert, tiny_vit, tmp_path):
    def tune(folder="run", reviews=REVIEWS, image=tiny_vit, **options):
        pipeline = build_pipeline({"text": (tiny_bert, "text", ()), "image": (image, "image", ())})
        options = {"batch_size": 8, "learning_rate": 3e-3, "checkpoints": tmp_path / folder, **options}
        finetune.finetune_model(pipeline.model, pipeline.processor, reviews, TARGETS, **options)
        return pipeline

    return tune


@pytest.fixture
def losses(monkeypatch):
    """The loss's settings at each step. The run is interrupted where `stop` is set to that step."""

    class Losses(list):
        stop = None

        def __call__(self, *tensors, **settings):
            if len(self) == self.stop:
                self.stop = None
                raise KeyboardInterrupt
            self.append(settings)
            return mmreview.ecml_loss(*tensors, **settings)

    monkeypatch.setattr(finetune, "ecml_loss", Losses())
    return finetune.ecml_loss


def weights(pipeline, part="model"):
    module = pipeline.model if part == "model" else pipeline.model.encoders[part]
    return torch.cat([tensor.flatten().float() for tensor in module.state_dict().values()])


def test_each_encoder_learns_from_rows_that_lack_views(tune, capsys):
    pipeline, still = tune(epochs=12, learning_rate=1e-2), tune("still", epochs=1, learning_rate=1e-12)
    for position, name in enumerate(("text", "image")):
        assert not torch.allclose(weights(pipeline, position), weights(still, position), atol=1e-3)
        alone = [{name: review[name]} for review in REVIEWS[2:5]]
        assert [result["label"] for result in pipeline(alone)] == ["pizza", "sauce", "burger"]
    assert not pipeline.model.training
    assert capsys.readouterr().out == ""


def test_the_whole_loss_is_used_and_its_kl_term_is_annealed(tune, losses):
    tune(epochs=3, beta=0.5, gamma=2, kl_weight=0.6, annealing_epochs=2)
    assert {(step["fusion"], step["beta"], step["gamma"]) for step in losses} == {("average", 0.5, 2)}
    assert [step["kl_weight"] for step in losses] == pytest.approx(
        [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.6, 0.6]
    )


def test_a_seed_repeats_and_another_differs(tune):
    first, again, other = (weights(tune(f"run{n}", seed=seed, epochs=1)) for n, seed in enumerate((1, 1, 2)))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


@pytest.mark.parametrize(("interval", "repeated"), [(500, 2), (2, 1)], ids=["epoch's end", "mid-epoch"])
def test_a_resumed_run_ends_where_an_unbroken_one_does(tune, losses, monkeypatch, interval, repeated):
    monkeypatch.setattr(finetune, "_STEPS_BETWEEN_CHECKPOINTS", interval)
    losses.stop = 5
    with pytest.raises(KeyboardInterrupt):
        tune(epochs=3)
    resumed = tune(epochs=3, resume=True)
    assert len(losses) == 9 + repeated
    assert torch.equal(weights(resumed), weights(tune("unbroken", epochs=3)))


def test_a_half_written_checkpoint_is_passed_over(tune, tmp_path):
    whole = tune()
    for file in (tmp_path / "run/checkpoint-6").glob("*.json"):
        file.unlink()
    assert torch.equal(weights(tune(resume=True)), weights(whole))


def test_checkpoints_are_neither_overwritten_nor_mixed_with_another_run(tune):
    with pytest.raises(mmreview.InputError, match="no checkpoint"):
        tune(resume=True)
    tune(epochs=1)
    with pytest.raises(mmreview.InputError, match="go on with --resume"):
        tune(epochs=1)
    with pytest.raises(mmreview.InputError, match="differs in its seed and rows"):
        tune(reviews=REVIEWS[::-1], epochs=1, seed=1, resume=True)


def test_batches_of_one_leave_batch_norm_statistics_alone(tune, tmp_path, tiny_tokenizer):
    resnet = save_checkpoint("resnet", tmp_path, tiny_tokenizer)
    buffers = dict(tune(image=resnet, batch_size=1, epochs=1).model.named_buffers())
    assert {tensor.item() for name, tensor in buffers.items() if "num_batches_tracked" in name} == {0}


def test_mixed_precision_leaves_a_float32_model_that_reloads_as_it_is(tune, tmp_path):
    pipeline = tune(dtype="bfloat16", epochs=1)
    assert not torch.equal(weights(pipeline), weights(tune("exact", epochs=1)))
    pipeline.save_pretrained(tmp_path / "model")
    reloaded, inputs = mmreview.load_pipeline(tmp_path / "model"), pipeline.processor(REVIEWS)
    torch.testing.assert_close(pipeline.model(**inputs).evidence, reloaded.model(**inputs).evidence)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"epochs": 0}, "above 0"),
        ({"learning_rate": 1e12}, "diverged"),
        ({"device": "cpu", "dtype": "float16"}, "needs a GPU"),
        ({"device": "cuda:1"}, "CUDA_VISIBLE_DEVICES"),
    ],
)
def test_bad_settings_are_named(tune, options, cause):
    with pytest.raises(mmreview.InputError, match=cause):
        tune(**options)

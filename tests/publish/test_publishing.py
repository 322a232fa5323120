import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import transformers
from huggingface_hub import ModelCard

import mmreview
from mmreview.model.configuration import ConflictiveConfig
from mmreview.model.pinned import PHOTO_MODEL
from mmreview.publish.card import model_card, write_card

TASK = "conflictive-multiview-classification"

WITHOUT_MMREVIEW = """
import json, sys
sys.modules["mmreview"] = None
try:
    import mmreview
except ImportError:
    pass
else:
    sys.exit("mmreview can be imported")
from transformers import AutoModel, pipeline

review, snippet, zero_shot, *models = json.loads(sys.argv[1])
exec(snippet, {})
AutoModel.from_pretrained(models[0], trust_remote_code=True).save_pretrained("saved-again")
results = [pipeline(model=model, trust_remote_code=True)(review) for model in [*models, "saved-again"]]
results.append(pipeline(model=zero_shot, trust_remote_code=True)(review, candidate_labels=["tea", "pie"]))
print(json.dumps(results))
"""


@pytest.fixture
def review(examples):
    return {"text": "The sauce is too salty.", "image": [str(examples / "burger.png")]}


def snippet_of(card):
    return re.search(r"```python\n(.*?)```", card, re.DOTALL)[1]


@pytest.mark.slow
def test_saved_pushed_and_resaved_models_give_the_same_numbers_without_mmreview(
    hub, tiny_model, tiny_pipeline, tiny_zero_shot, review, tmp_path
):
    tiny_pipeline.push_to_hub("me/tiny")
    snippet = snippet_of(hub.repos["me/tiny"]["files"]["README.md"].decode())
    arguments = json.dumps([review, snippet, str(tiny_zero_shot), str(tiny_model), "me/tiny"])
    run = subprocess.run(
        [sys.executable, "-c", WITHOUT_MMREVIEW, arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    printed, results = run.stdout.splitlines()
    assert printed.split()[0] in ("conflictive", "consistent", "unverified")
    relabelled = mmreview.load_pipeline(tiny_zero_shot)(review, candidate_labels=["tea", "pie"])
    for result, expected in zip(json.loads(results), [tiny_pipeline(review)] * 3 + [relabelled], strict=True):
        assert result["scores"] == pytest.approx(expected["scores"])
        assert result["conflict"] == pytest.approx(expected["conflict"])


def test_a_model_alone_pushes_its_processor_and_loads_without_trust(hub, tiny_model, tiny_pipeline, review):
    transformers.AutoModel.from_pretrained(tiny_model).push_to_hub("me/tiny", tags=["dishes"])
    assert transformers.pipeline(TASK, model="me/tiny")(review) == tiny_pipeline(review)
    assert "dishes" in ModelCard(hub.repos["me/tiny"]["files"]["README.md"].decode()).data.tags

    transformers.AutoModel.from_pretrained("me/tiny").push_to_hub("me/copy")
    assert hub.repos["me/copy"]["files"].keys() == hub.repos["me/tiny"]["files"].keys()


def test_a_second_push_removes_the_first_ones_weights(hub, tiny_pipeline):
    tiny_pipeline.push_to_hub("me/tiny")
    tiny_pipeline.push_to_hub("me/tiny", max_shard_size="20KB")
    files = hub.repos["me/tiny"]["files"]
    assert "model.safetensors.index.json" in files and "model.safetensors" not in files


def test_saving_can_push_too(hub, tiny_pipeline, tmp_path):
    tiny_pipeline.save_pretrained(tmp_path / "tiny", push_to_hub=True)
    assert hub.repos["me/tiny"]["private"] and "pipeline.py" in hub.repos["me/tiny"]["files"]


@pytest.mark.parametrize("options", [{}, {"private": None}, {"private": True}, {"create_pr": True}])
def test_a_push_to_a_public_repository_is_refused_unless_asked_for(hub, tiny_pipeline, options):
    tiny_pipeline.push_to_hub("me/tiny", private=False)
    before = hub.repos["me/tiny"]["sha"]
    with pytest.raises(mmreview.InputError, match="exists and is public"):
        tiny_pipeline.push_to_hub("me/tiny", commit_message="Secret", **options)
    assert hub.repos["me/tiny"]["sha"] == before


def test_a_config_and_remote_code_are_pushed_privately_too(hub, tiny_pipeline, monkeypatch):
    tiny_pipeline.model.config.push_to_hub("me/config")
    monkeypatch.setattr("mmreview.model.remote_code.Publisher.module", None)  # as without mmreview
    tiny_pipeline.push_to_hub("me/remote")
    assert [repo["private"] and bool(repo["files"]) for repo in hub.repos.values()] == [True] * 2


def test_a_model_without_a_processor_is_not_pushed(hub, tiny_model, tmp_path):
    bare = shutil.copytree(tiny_model, tmp_path / "bare", ignore=shutil.ignore_patterns("processor_*"))
    with pytest.raises(mmreview.InputError, match="no processor"):
        transformers.AutoModel.from_pretrained(bare).push_to_hub("me/bare")
    assert not hub.repos


def test_a_model_of_vectors_needs_no_processor_to_be_complete(tmp_path):
    view = {"modality": "vector", "encoder": {"kind": "features", "dim": 3}, "head": {"kind": "linear"}}
    config = mmreview.ConflictiveConfig(
        views=[{"name": name, **view} for name in "ab"], id2label={0: "x", 1: "y"}
    )
    mmreview.ConflictiveModel(config).save_pretrained(tmp_path)
    assert len(mmreview.load_pipeline(tmp_path)({"a": [1, 2, 3], "b": [3, 2, 1]})["views"]) == 2


def test_saving_keeps_a_readme_that_is_no_model_card(tiny_pipeline, tmp_path):
    (tmp_path / "README.md").write_text("My project")
    tiny_pipeline.save_pretrained(tmp_path)
    assert (tmp_path / "README.md").read_text() == "My project"


def test_the_card_states_views_labels_results_and_base_models(tiny_model):
    config = transformers.AutoConfig.from_pretrained(tiny_model)
    config.id2label = {0: "<b>fish</b> | chips", 1: "pie"}
    config.threshold = 0.37
    config.provenance = {
        "base_models": ["google/vit-base-patch16-224", "/home/someone/encoder"],
        "metrics": {"accuracy": 0.91234, "measured_on": "80 held-out rows"},
        "training": {"rows": 320},
    }
    card = model_card(config)
    assert ModelCard(card).data.base_model == "google/vit-base-patch16-224"
    for expected in (
        "| image | image |",
        "0.37",
        "80 held-out rows",
        "| accuracy | 0.9123 |",
        "| rows | 320 |",
    ):
        assert expected in card
    assert r"\<b\>fish\</b\> \| chips, pie" in card
    assert "someone" not in card


def results_of(config):
    return model_card(config).split("## Measured results")[1].split("##")[0]


def test_the_default_models_card_has_the_manuals_figures(default_pipeline):
    manual = (Path(__file__).parents[2] / "docs" / "results.md").read_text(encoding="utf-8")
    results = results_of(default_pipeline.model.config)
    rows = re.findall(r"^\| .* \| [\d.]+%? \|$", results, re.MULTILINE)
    assert len(rows) == 4 and all(row in manual for row in rows)
    assert "not measured" not in results


def test_a_card_claims_those_figures_for_no_other_model(tiny_zero_shot):
    config = transformers.AutoConfig.from_pretrained(tiny_zero_shot)
    assert "Nothing was measured" in results_of(config)
    config.provenance["base_models"] = [PHOTO_MODEL]
    assert "This model was not measured" in results_of(config)
    config.id2label = dict(enumerate(config.detector["presets"]["any"]))
    assert "AUROC" in results_of(config) and "not measured" not in results_of(config)
    config.threshold = 0.4
    assert "This model was not measured" in results_of(config)
    config.threshold, config.detector["kind"] = 0.5, "review-match"
    assert "Nothing was measured" in results_of(config)


def test_the_card_of_a_model_of_stars_admits_that_it_finds_no_wrong_photo(tmp_path):
    mmreview.fit_recommender([{"user": "a", "item": "b", "rating": 5}], tmp_path)
    assert "does not look for a photo of the wrong thing" in (tmp_path / "README.md").read_text()


def test_a_model_of_two_encoders_is_not_marked_as_a_merge(tiny_model):
    config = transformers.AutoConfig.from_pretrained(tiny_model)
    config.provenance = {"base_models": ["me/words", "me/photos"]}
    card = ModelCard(model_card(config))
    assert card.data.base_model is None and "[me/words]" in card.text and "[me/photos]" in card.text


RELEASED_RESULTS = """\
mmreview's default model, with the threshold 0.6, was measured on 330 English reviews of
musical instruments with their authors' photos (`own`), with one photo exchanged for another trade's
(`foreign`), and with another review's (`same-shop`). The sources and method are in mmreview's
`docs/use/zero-shot.md`.

| Measure | Value |
| --- | --- |
| `foreign`, AUROC | 0.992 |
| `own` rows flagged | 0.9% |"""


@pytest.mark.parametrize(
    "own", ["", "Ours, by hand:\n\n| Shop | AUROC |\n| --- | --- |\n| Leeds | 0.7 |\n\n"]
)
@pytest.mark.parametrize(("old", "new"), [("review-match", "trained"), ("trained", "review-match")])
def test_a_card_loses_another_models_figures_and_keeps_a_users_text(tmp_path, old, new, own):
    saved = Path(__file__).parents[1] / "formats" / "1"
    before, config = (ConflictiveConfig.from_json_file(saved / name / "config.json") for name in (old, new))
    shutil.copy(saved / old / "config.json", tmp_path)
    card = re.sub("Nothing was measured.*", RELEASED_RESULTS, model_card(before))
    card = card.replace("It cannot tell.", "Fewer than two views had something to say.")
    (tmp_path / "README.md").write_text(card.replace("## Base models", own + "## Base models"))
    write_card(config, tmp_path)
    written = (tmp_path / "README.md").read_text()
    assert own in written and written.replace(own, "").split() == model_card(config).split()
    assert own or written == model_card(config)

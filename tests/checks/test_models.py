import pickle

import pytest
import transformers
from huggingface_hub import snapshot_download

from mmreview import InputError, Models, Review, audit
from mmreview.checks.stars.check import StarsCheck
from mmreview.checks.weights import DEFAULT_WEIGHTS
from mmreview.model.pinned import REVISIONS, TEXT_MODEL


def test_the_default_encoder_keeps_its_sentiment_head_as_a_local_folder(text_models):
    folder = snapshot_download(
        TEXT_MODEL, revision=REVISIONS[TEXT_MODEL], allow_patterns=["*.json", "model.safetensors"]
    )
    review = [Review("Perfect, I love it. Highly recommended!", rating=5)]
    [local], [named] = (
        StarsCheck().read(review, models) for models in (Models(text_model=folder), text_models)
    )
    assert local.tone.sentiment == pytest.approx(named.tone.sentiment, abs=1e-3) and local.tone.sentiment > 2


def test_the_defaults_are_named_by_their_real_weights(text_models, default_pipeline):
    assert text_models.stars_classifier.weights == DEFAULT_WEIGHTS["stars"]
    assert Models(default_pipeline).is_default("photo")
    assert not Models(default_pipeline).relabelled(["tea", "coffee"]).is_default("photo")


def test_a_model_is_known_in_any_precision_and_not_after_training(tiny_bert, tiny_tokenizer, tmp_path):
    network = transformers.AutoModel.from_pretrained(tiny_bert)
    network.encoder.layer[1].output.dense.weight.data += 1e-3
    network.save_pretrained(tmp_path), tiny_tokenizer.save_pretrained(tmp_path)
    same = {
        Models(text_model=tiny_bert, dtype=dtype).weights("text") for dtype in (None, "bfloat16", "float16")
    }
    assert len(same) == 1 and Models(text_model=tmp_path).weights("text") not in same


def test_one_object_serves_many_calls_and_travels_without_what_it_has_loaded(tiny_bert, monkeypatch):
    models, rows = Models(text_model=tiny_bert), [{"item_title": "Kettle", "text": "It boils."}]
    first = list(audit(rows, checks="listing", models=models))
    monkeypatch.setattr(Models, "_load_encoder", lambda *given: pytest.fail("it was loaded again"))
    assert list(audit(rows, checks="listing", models=models)) == first and len(pickle.dumps(models)) < 1000
    with pytest.raises(InputError, match="fast can't be given beside models"):
        audit(rows, models=models, fast=True)

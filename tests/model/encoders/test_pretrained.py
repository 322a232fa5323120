"""Each kind of encoder gives what its own library gives, and what can't be loaded is refused."""

import subprocess
import sys
from urllib.error import URLError

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file

import mmreview
from mmreview import InputError
from mmreview.model.encoders.pretrained import load_encoder
from tests.checkpoints import TEXTS, add_sentence_modules, build_pipeline, save_checkpoint

PHOTO = Image.merge("RGB", [Image.radial_gradient("L").resize((384, 256)).rotate(a) for a in (0, 30, 90)])


@pytest.fixture
def checkpoint(tmp_path, tiny_tokenizer):
    with torch.no_grad():
        yield lambda family: save_checkpoint(family, tmp_path, tiny_tokenizer)


@torch.no_grad()
def encode(name, *values, **options):
    encoder, preparer = load_encoder(name, **options)
    return encoder(**preparer.collate([preparer.read(value) for value in values]))


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda states: states[0]),
        ({"pooling_mode": "mean"}, lambda states: states.mean(0)),
        ({"pooling_mode": ["max"]}, lambda states: states.amax(0)),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
        ({"pooling_mode": "mean_sqrt_len_tokens"}, lambda states: states.sum(0) / 2),
        ({"pooling_mode": "weightedmean"}, lambda states: torch.tensor([0.1, 0.2, 0.3, 0.4]) @ states),
    ],
)
def test_a_sentence_transformer_keeps_its_own_pooling_and_layers(
    pooling, pool, checkpoint, tmp_path, tiny_tokenizer
):
    name = checkpoint("sentence-transformers")
    add_sentence_modules(tmp_path, pooling)
    bert, dense = (
        transformers.AutoModel.from_pretrained(name),
        load_file(tmp_path / "2_Dense/model.safetensors"),
    )
    states = bert(**tiny_tokenizer("ok", return_tensors="pt")).last_hidden_state[0]
    expected = torch.tanh(dense["linear.weight"] @ pool(states) + dense["linear.bias"])
    torch.testing.assert_close(encode(name, "ok", TEXTS[1])[0], expected / expected.norm())
    assert load_encoder(name)[1].spec["max_length"] == 48


@pytest.mark.models
def test_a_real_sentence_transformer_puts_like_meanings_together():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    salty, alike, other = encode(name, TEXTS[0], "Far too much salt in the gravy.", "The parking was easy.")
    assert salty.norm().item() == pytest.approx(1, abs=1e-5)
    assert salty @ alike > salty @ other + 0.3
    assert load_encoder(name)[0].spec["source"] == name


def test_siglips_towers_read_as_in_its_training(checkpoint, tiny_tokenizer):
    name = checkpoint("siglip")
    cased = transformers.BertTokenizer(vocab=tiny_tokenizer.get_vocab(), do_lower_case=False)
    cased.save_pretrained(name)
    siglip = transformers.AutoModel.from_pretrained(name)
    ids = cased(["hot soup"], padding="max_length", max_length=64, return_tensors="pt")["input_ids"]
    pixels = transformers.AutoImageProcessor.from_pretrained(name)(PHOTO, return_tensors="pt")
    text, image = siglip.get_text_features(ids), siglip.get_image_features(**pixels)
    torch.testing.assert_close(encode(name, "HOT Soup", modality="text"), text.pooler_output)
    torch.testing.assert_close(encode(name, PHOTO, modality="image"), image.pooler_output)


def test_a_vit_gives_what_its_classifier_reads(checkpoint):
    name = checkpoint("vit")
    vit = transformers.AutoModelForImageClassification.from_pretrained(name)
    pixels = transformers.AutoImageProcessor.from_pretrained(name)(PHOTO, return_tensors="pt")
    torch.testing.assert_close(vit.classifier(encode(name, PHOTO)), vit(**pixels).logits)


@pytest.mark.models
def test_a_real_timm_model_gives_timms_features():
    network = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    torch.testing.assert_close(encode("timm/resnet18.a1_in1k", PHOTO), network(transform(PHOTO)[None]))


@pytest.mark.slow
def test_googlenets_published_weights_give_torchvisions_features(checkpoint, tmp_path, monkeypatch):
    checkpoint("googlenet")
    published = torchvision.models.GoogLeNet_Weights.DEFAULT
    weights = torch.load(tmp_path / "weights.pth")
    monkeypatch.setattr("torchvision.models._api.load_state_dict_from_url", lambda url, **_: weights)
    network = torchvision.models.googlenet(weights=published).eval()
    network.fc = torch.nn.Identity()
    expected = network(published.transforms()(PHOTO)[None])
    save_file(weights, tmp_path / "weights.safetensors")
    for name in ("googlenet", f"googlenet:{tmp_path / 'weights.safetensors'}"):
        torch.testing.assert_close(encode(name, PHOTO), expected, rtol=1e-3, atol=1e-3)


def test_weights_that_cannot_be_downloaded_are_not_replaced_by_random_ones(monkeypatch):
    def offline(url, **options):
        raise URLError("no network")

    monkeypatch.setattr("torchvision.models._api.load_state_dict_from_url", offline)
    with pytest.raises(InputError, match=r"vgg19-\w+\.pth and name the file, as in vgg19:weights.pth"):
        load_encoder("vgg19")


def test_a_wrong_weights_file_is_refused(tmp_path):
    (tmp_path / "text.pth").write_text("not weights")
    torch.save({"conv1.weight": torch.zeros(1)}, tmp_path / "other.pth")
    torch.save(torch.nn.Linear(1, 1), tmp_path / "object.pth")
    causes = {"absent": "no weights file", "text": "Can't read", "object": "Can't read", "other": "don't fit"}
    for file, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            load_encoder(f"googlenet:{tmp_path / file}.pth")


def test_a_checkpoint_that_lacks_weights_is_refused(checkpoint, tmp_path):
    name = checkpoint("bert")
    weights = load_file(tmp_path / "model.safetensors")
    save_file({key: w for key, w in weights.items() if "query" not in key}, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="lacks 2 of its weights"):
        load_encoder(name)


def test_a_checkpoint_without_a_tokenizer_is_refused(checkpoint, tmp_path):
    name = checkpoint("bert")
    for file in tmp_path.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(InputError, match="no tokenizer"):
        load_encoder(name)


def test_an_unknown_sentence_transformers_step_is_refused(checkpoint, tmp_path):
    name = checkpoint("sentence-transformers")
    add_sentence_modules(tmp_path, {"pooling_mode": "mean"}, last="LSTM")
    with pytest.raises(InputError, match="the step LSTM"):
        load_encoder(name)


def test_the_modality_must_be_clear_and_fit(checkpoint, tiny_bert):
    with pytest.raises(InputError, match="reads text, not image"):
        load_encoder(tiny_bert, modality="image")
    with pytest.raises(InputError, match="both texts and images"):
        load_encoder(checkpoint("siglip"))


def test_what_is_no_encoder_is_refused_in_one_line(tmp_path):
    transformers.Wav2Vec2Config().save_pretrained(tmp_path / "speech")
    for name, cause in {tmp_path: "Can't load", tmp_path / "speech": "no text or image encoder"}.items():
        with pytest.raises(InputError, match=cause) as refusal:
            load_encoder(name)
        assert "\n" not in str(refusal.value)


def test_features_take_their_width_from_the_first_vector():
    assert load_encoder("features", values=[None, "", [], "[1, 2]", [1, 2, 3]])[0].dim == 2
    for values, cause in (([None], "empty"), (["tasty"], "lists of numbers, not 'tasty'")):
        with pytest.raises(InputError, match=cause):
            load_encoder("features", values=values)


@pytest.mark.slow
def test_doc2vec_learns_topics_from_the_users_texts():
    random = np.random.default_rng(0)
    texts = [" ".join(f"{'ab'[row % 2]}{n}" for n in random.integers(60, size=12)) for row in range(200)]
    # These share no word, so only what was learnt can tie them.
    first, alike, other = encode("doc2vec", "a1 a2 a3 a4", "a5 a6 a7 a8", "b5 b6 b7 b8", values=texts)
    assert torch.cosine_similarity(first, alike, 0) > torch.cosine_similarity(first, other, 0) + 0.2


def test_doc2vec_follows_its_seed():
    first, again, other = (encode("doc2vec", TEXTS[0], values=TEXTS, seed=seed) for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.allclose(first, other)


def test_a_text_of_unknown_words_is_no_evidence_to_doc2vec():
    assert build_pipeline({"text": ("doc2vec", "text", TEXTS)})({"text": "Unheard words!"})["views"] == []


def test_doc2vec_says_what_it_lacks(monkeypatch):
    for texts in ([], [None, "each word once"]):
        with pytest.raises(InputError, match="no words that recur"):
            load_encoder("doc2vec", values=texts)
    monkeypatch.setitem(sys.modules, "gensim.models.doc2vec", None)
    with pytest.raises(InputError, match=r"\.\[doc2vec\]"):
        load_encoder("doc2vec", values=TEXTS)


@pytest.mark.slow
def test_a_saved_model_runs_without_mmreview_gensim_or_timm(checkpoint, tiny_vit, tmp_path, monkeypatch):
    views = {
        "a": ("doc2vec", "text", TEXTS),
        "b": (checkpoint("t5"), "text", ()),
        "c": (tiny_vit, "image", ()),
    }
    pipeline = build_pipeline(views)
    pipeline.save_pretrained(tmp_path / "saved")
    PHOTO.save(tmp_path / "photo.png")
    review = {"a": TEXTS[0], "b": TEXTS[1], "c": str(tmp_path / "photo.png")}
    script = (
        "import sys; sys.modules.update(mmreview=None, gensim=None, timm=None); import transformers;"
        f"print(transformers.pipeline(model='saved', trust_remote_code=True)({review!r})['score'])"
    )
    monkeypatch.setenv("HF_MODULES_CACHE", str(tmp_path / "modules"))
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) == pytest.approx(pipeline(review)["score"], abs=1e-6)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("खाना बहुत अच्छा था।", {"खाना", "बहुत", "अच्छा", "था"}),
        ("உணவு நன்றாக", {"உணவு", "நன்றாக"}),
        ("Cafe\u0301 café, ２ cups", {"café", "2", "cups"}),
        ("ดีมาก ok好吃", {"ดี", "ม", "า", "ก", "ok", "好", "吃"}),
    ],
)
def test_doc2vec_keeps_a_words_marks_with_it(text, words):
    assert set(load_encoder("doc2vec", values=[text] * 2)[1].ids) == words


@pytest.mark.parametrize("load", [load_encoder, mmreview.load_pipeline])
def test_a_first_run_offline_says_that_a_download_is_needed(load, empty_hub_cache):
    with pytest.raises(InputError, match="me/absent is not downloaded yet, and HF_HUB_OFFLINE is set"):
        load("me/absent")

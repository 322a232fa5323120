"""Builds the zero-shot model from a pretrained SigLIP 2, and gives it other labels."""

import contextlib
import copy
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from .configuration import ConflictiveConfig
from .encoders import VisionEncoder, describe_network
from .errors import InputError
from .extraction import fingerprint
from .mentions import FOOD, TAG_FEATURES, TAGGER_INPUTS, THING, MentionEncoder, SentencePreparer
from .modeling import ConflictiveModel
from .onednn import WideLinears
from .preparers import PhotoPreparer
from .presets import PRESETS, TOPICS, Labels, resolve_labels
from .processing import ConflictiveProcessor
from .quiet import no_progress_bars
from .sentences import normalise
from .store import FeatureStore

DEFAULT_MODEL = ("google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2")
TAGGER_NETWORK = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
)
TAGGER_LAYERS, TAGGER_HIDDEN = 6, 128
TAGGER_WEIGHTS = Path(__file__).with_name("tagger.safetensors")  # from recipes/fit_tagger.py
MATCH_WEIGHTS = Path(__file__).with_name("match.json")  # from recipes/fit_match.py

_PROMPT = "a photo of"
_THRESHOLD = 0.6
_SAME_PHRASE = 0.96  # the similarity from which two phrases name the same thing
_HEAD: dict[str, Any] = {
    "kind": "prototypes",
    "max_belief": 0.98,
    "coverage": {"shortfall": 0.65, "sharpness": 12},
}
_TRANSLATION = {"candidates": 3, "sharpness": 200}
_PHOTO: dict[str, Any] = {"sharpness": 100, "gate": {"margin": 150, "bias": 0.3}}
# "tags" weighs the tagger's probabilities of a food, of another thing, and of another language than English.
_TEXT_GATES: dict[str, dict[str, Any]] = {
    "food": {"margin": 110, "tags": [5, -8, 1], "bias": -6.2},
    "products": {"margin": 60, "tags": [4, 4, 0], "bias": -2.5},
}


def load_tagger_network(dtype: torch.dtype, local_files_only: bool = False) -> tuple[Any, Any]:
    """The lower layers of the small sentence encoder, and its tokenizer."""
    name, revision = TAGGER_NETWORK
    options = {"revision": revision, "local_files_only": local_files_only}
    with no_progress_bars():
        network = AutoModel.from_pretrained(name, dtype=dtype, **options)
    network.encoder.layer = network.encoder.layer[:TAGGER_LAYERS]
    network.config.num_hidden_layers = TAGGER_LAYERS
    return network, AutoTokenizer.from_pretrained(name, **options)


def check_model_type(config: Any) -> None:
    if config.model_type not in ("siglip", ConflictiveConfig.model_type):
        raise InputError(
            f"{config.name_or_path} is no mmreview model and no fixed-resolution SigLIP 2; "
            "give one of those, or use it as an encoder of `mmreview train`."
        )


def wrap_siglip(
    siglip: Any, siglip_processor: Any, labels: Labels, local_files_only: bool
) -> tuple[Any, Any]:
    """A zero-shot model and its processor, around the two towers of a loaded SigLIP 2."""
    check_model_type(siglip.config)
    tokenizer = siglip_processor.tokenizer
    if not getattr(tokenizer, "is_fast", False):
        raise InputError(f"The tokenizer of {siglip.name_or_path} gives no offsets; use a SigLIP 2 model.")
    tokenizer.init_kwargs.pop("dtype", None)  # `pipeline()` leaves it there, and it can't be saved
    labels = resolve_labels(labels)
    name = siglip.name_or_path
    source = {} if Path(name).is_dir() else {"source": name}
    width = siglip.config.vision_config.hidden_size
    network, tagger_tokenizer = load_tagger_network(siglip.dtype, local_files_only)
    before = tokenizer(_PROMPT, add_special_tokens=False)["input_ids"]
    text_spec = {
        "kind": "mentions",
        "dim": TAG_FEATURES + width,
        "network": describe_network(siglip.text_model),
        "tagger": describe_network(network),
        "tagger_hidden": TAGGER_HIDDEN,
        "prompt": {"before": before, "after": [tokenizer.eos_token_id], "pad": tokenizer.pad_token_id},
    }
    photo_spec = {"kind": "vision", "dim": width, "network": describe_network(siglip.vision_model)}
    text = MentionEncoder(text_spec | source, siglip.text_model, network)
    text.tagger.classifier.load_state_dict(load_file(TAGGER_WEIGHTS))
    text.tagger.to(siglip.device)
    encoders = {"text": text.eval(), "image": VisionEncoder(photo_spec | source, siglip.vision_model)}

    fitted = json.loads(MATCH_WEIGHTS.read_bytes())
    typical_photo, fitted_on = (torch.tensor(fitted.pop(key)) for key in ("typical_photo", "signature"))
    if not torch.allclose(signature(siglip.vision_model), fitted_on, rtol=0.01):
        # The typical photo is a point in another checkpoint's space.
        fitted["food"], typical_photo = fitted["products"], torch.zeros(width)
    config = ConflictiveConfig(
        views=[{"name": view, "modality": view, "encoder": part.spec} for view, part in encoders.items()],
        detector={"kind": "match", "related_sharpness": 25, "translation": _TRANSLATION, "fitted": fitted},
        provenance={"base_models": [*source.values(), TAGGER_NETWORK[0]]},
    )
    processor = ConflictiveProcessor(
        {
            "text": SentencePreparer({"kind": "sentences"}, tagger_tokenizer, tokenizer),
            "image": PhotoPreparer({"kind": "photo"}, siglip_processor.image_processor),
        }
    )
    return _assemble(config, list(encoders.values()), processor, labels, typical_photo), processor


def signature(vision_tower: Any) -> Tensor:
    """A few weights, by which a checkpoint is known under any name and in any precision."""
    return vision_tower.post_layernorm.weight.detach()[:8].float().cpu()


def with_labels(model: Any, processor: Any, labels: Labels) -> Any:
    """A zero-shot model with other labels, which shares its encoders with the given one."""
    if model.config.detector["kind"] != "match":
        raise InputError(
            f"This model was trained for the labels {', '.join(model.config.labels)} and takes no others; "
            "leave the labels out, or use the zero-shot model."
        )
    config = copy.deepcopy(model.config)
    return _assemble(config, model.encoders, processor, resolve_labels(labels), model.detector.typical_photo)


@torch.no_grad()
def _assemble(
    config: Any, encoders: Sequence[Any], processor: Any, labels: list[str], typical_photo: Tensor
) -> Any:
    text, preparer = encoders[0], processor.preparers["text"]
    topic = _topic_of(labels, text, preparer)
    phrases = {"labels": labels, "subjects": TOPICS[topic].subjects, "backdrops": TOPICS[topic].backdrops}
    anchors = {name: _embed(group, text, preparer) for name, group in phrases.items()}
    # What the user names as a label is no backdrop. Two stay in any case, for the gate to compare with.
    closeness = (anchors["backdrops"] @ anchors["labels"].T).amax(-1)
    anchors["backdrops"] = anchors["backdrops"][closeness <= closeness.kthvalue(2)[0].clamp_min(_SAME_PHRASE)]

    shape: dict[str, Any] = {
        "width": anchors["labels"].shape[1],
        "counts": {name: len(rows) for name, rows in anchors.items()},
    }
    gate = {**_TEXT_GATES[topic], "label_similarity": _SAME_PHRASE, "label_sharpness": 150}
    text_view, photo_view = {**shape, "sharpness": 80, "gate": gate}, {**shape, **_PHOTO}
    for view, settings in zip(config.views, (text_view, photo_view), strict=True):
        view["head"] = {**_HEAD, **settings}
    if config.detector.get("topic") != topic:  # conflict hardly depends on the labels, but on the topic
        config.threshold = _THRESHOLD
        config.provenance.pop("calibration", None)
    config.detector |= {"topic": topic, "text": text_view, "photo": photo_view}
    config.id2label = dict(enumerate(labels))
    config.label2id = {label: index for index, label in enumerate(labels)}

    model: Any = ConflictiveModel(config, encoders)
    model.detector.typical_photo.copy_(typical_photo)
    for module in (*model.heads, *model.detector.children()):
        module.load_state_dict(anchors)
    return model.to(text.network.device).eval()


def _topic_of(labels: list[str], encoder: Any, preparer: Any) -> str:
    """``food`` if the tagger takes most labels for food; else ``products``, which serves for anything."""
    for topic, preset in PRESETS.items():
        if tuple(labels) == preset:
            return topic
    inputs = preparer.collate(labels[:100])
    tags = encoder.tagger(**{key: inputs[key].to(encoder.network.device) for key in TAGGER_INPUTS})
    food, thing = (tags[..., tag].amax(-1).mean() for tag in (FOOD, THING))
    return "food" if food > thing else "products"


def _embed(phrases: Sequence[str], encoder: Any, preparer: Any) -> Tensor:
    """Embeddings of whole phrases. They are kept in the feature store, where that can be written."""
    tokens = preparer.tokenizers["tower"]([normalise(phrase) for phrase in phrases], add_special_tokens=False)
    tower = fingerprint(encoder.network, encoder.spec["prompt"])
    keys = [hashlib.sha256(f"{tower} {ids}".encode()).digest() for ids in tokens["input_ids"]]
    known: dict[bytes, np.ndarray] = {}
    with contextlib.suppress(OSError):
        known = FeatureStore().get_many(keys)
    if missing := {
        key: tuple(ids) for key, ids in zip(keys, tokens["input_ids"], strict=True) if key not in known
    }:
        with WideLinears():
            new = dict(zip(missing, encoder.embed(list(missing.values())).numpy(), strict=True))
        with contextlib.suppress(OSError):
            FeatureStore().put_many(new)
        known |= new
    return torch.from_numpy(np.stack([known[key] for key in keys]))

"""Gives a zero-shot model its labels. They name its opinions, and leave its encoders as they are."""

import contextlib
import copy
import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np
import torch
from safetensors.numpy import load_file
from torch import Tensor

from ..configuration import ConflictiveConfig
from ..encoders.networks import Encoder
from ..encoders.preparers import Spec
from ..encoders.store import FeatureStore
from ..errors import InputError
from ..extraction import fingerprint
from ..fast.onednn import WideLinears
from ..modeling import ConflictiveModel
from ..processing import ConflictiveProcessor
from .mentions import FOOD, TAGGER_INPUTS, THING, MentionEncoder, SentencePreparer
from .presets import PRESETS, TOPICS, Labels, resolve_labels
from .sentences import normalise

PRESET_EMBEDDINGS = Path(__file__).with_name("presets.safetensors")  # from recipes/fit/presets.py

_SAME_PHRASE = 0.96  # the similarity from which two phrases name the same thing
_HEAD = {"kind": "prototypes", "max_belief": 0.98, "coverage": {"shortfall": 0.65, "sharpness": 12}}


class PhraseEmbedder:
    """Embeds whole phrases with a text view, through the feature store where that can be written.

    The default tower's embeddings of the presets are shipped, which spares a first run most of a minute.
    """

    def __init__(self, encoder: MentionEncoder, preparer: SentencePreparer) -> None:
        self.encoder, self.preparer = encoder, preparer

    @cached_property
    def _tower(self) -> str:
        return fingerprint(self.encoder.network, self.encoder.spec["prompt"])

    def keyed(self, phrases: Sequence[str], prompted: bool = True) -> list[tuple[bytes, tuple[int, ...]]]:
        """Each phrase's tokens, after a key that also depends on the tower's weights."""
        texts = [normalise(self.preparer.read(phrase)) if prompted else phrase.lower() for phrase in phrases]
        tokens = self.preparer.tokenizers["tower"](texts, add_special_tokens=False)["input_ids"]
        tower = self._tower if prompted else f"{self._tower} alone"
        return [(hashlib.sha256(f"{tower} {ids}".encode()).digest(), tuple(ids)) for ids in tokens]

    @torch.no_grad()
    def __call__(self, phrases: Sequence[str], prompted: bool = True) -> Tensor:
        keyed = self.keyed(phrases, prompted)
        keys = [key for key, _ in keyed]
        known: dict[bytes, np.ndarray] = {}
        with contextlib.suppress(OSError):  # a saved model's code comes without the file
            known = {bytes.fromhex(key): vector for key, vector in load_file(PRESET_EMBEDDINGS).items()}
        with contextlib.suppress(OSError):
            known |= FeatureStore().get_many(keys)
        if missing := {key: ids for key, ids in keyed if key not in known}:
            with WideLinears():
                embeddings = self.encoder.embed(list(missing.values()), prompted)
            new = dict(zip(missing, embeddings.numpy(), strict=True))
            with contextlib.suppress(OSError):
                FeatureStore().put_many(new)
            known |= new
        return torch.from_numpy(np.stack([known[key] for key in keys]))


def with_labels(model: ConflictiveModel, processor: ConflictiveProcessor, labels: Labels) -> ConflictiveModel:
    """A zero-shot model with other labels. It shares the given one's encoders, and keeps its threshold."""
    if not model.config.is_zero_shot:
        raise InputError(
            f"This model was trained for the labels {', '.join(model.config.labels)} and takes no others; "
            "leave the labels out, or use the zero-shot model."
        )
    encoders = cast(Sequence[Encoder], model.encoders)
    embed = PhraseEmbedder(
        cast(MentionEncoder, encoders[0]), cast(SentencePreparer, processor.preparers["text"])
    )
    return labelled(
        copy.deepcopy(model.config), encoders, embed, resolve_labels(labels), model.detector.state_dict()
    )


@torch.no_grad()
def labelled(
    config: ConflictiveConfig,
    encoders: Sequence[Encoder],
    embed: PhraseEmbedder,
    labels: list[str],
    detector: Mapping[str, Tensor],
) -> ConflictiveModel:
    """Complete a config and a detector's weights with what depends on the labels, and build the model."""
    by_topic = config.detector["kind"] == "match"
    spec, anchors = topic_anchors(_topic_of(labels, embed) if by_topic else "any", labels, embed)
    config.detector |= spec if by_topic else {"labels": len(labels)}
    for view, side in zip(config.views, ("text", "photo"), strict=True):
        view["head"] = _HEAD | spec[side]
    config.id2label = dict(enumerate(labels))
    config.label2id = {label: index for index, label in enumerate(labels)}

    model = ConflictiveModel(config, encoders)
    model.detector.load_state_dict(
        {**detector, **(anchors if by_topic else {"labels": anchors["text.labels"]})}
    )
    for head in model.heads:
        head.load_state_dict({name: anchors[f"text.{name}"] for name in head.state_dict()})
    return model.to(embed.encoder.network.device).eval()


def topic_anchors(name: str, labels: Sequence[str], embed: PhraseEmbedder) -> tuple[Spec, dict[str, Tensor]]:
    """The settings and the buffers of a ``text`` and a ``photo`` side, each an `Anchors`."""
    topic = TOPICS[name]
    anchors = {"labels": embed(labels), "subjects": embed(topic.subjects)}
    # What the user names as a label is no background. Two stay in any case, for the gate to compare with.
    backgrounds = embed(topic.backgrounds)
    closeness = (backgrounds @ anchors["labels"].T).amax(-1)
    anchors["backdrops"] = backgrounds[closeness <= closeness.kthvalue(2)[0].clamp_min(_SAME_PHRASE)]

    shape = {"width": backgrounds.shape[1], "counts": {key: len(rows) for key, rows in anchors.items()}}
    gate = {"margin": topic.margin, "tags": list(topic.tags), "bias": topic.bias}
    sides = {
        "text": {"sharpness": 80, "gate": gate | {"label_similarity": _SAME_PHRASE, "label_sharpness": 150}},
        "photo": {"sharpness": 100, "gate": {"margin": 150, "bias": 0.3}},
    }
    spec = {"topic": name, **{side: shape | settings for side, settings in sides.items()}}
    return spec, {f"{side}.{key}": rows for side in sides for key, rows in anchors.items()}


def _topic_of(labels: list[str], embed: PhraseEmbedder) -> str:
    """For the kind ``match``: ``food`` if the tagger takes most labels for food, and else ``products``."""
    for topic in ("food", "products"):
        if tuple(labels) == PRESETS[topic]:
            return topic
    inputs = embed.preparer.collate([embed.preparer.read(label) for label in labels[:100]])
    tags = embed.encoder.tagger(
        **{key: inputs[key].to(embed.encoder.network.device) for key in TAGGER_INPUTS}
    )
    food, thing = (tags[..., tag].amax(-1).mean() for tag in (FOOD, THING))
    return "food" if food > thing else "products"

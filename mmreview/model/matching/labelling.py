"""Gives a zero-shot model its labels. They leave its encoders as they are."""

import contextlib
import copy
import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import cast

import numpy as np
import torch
from torch import Tensor

from ..configuration import ConflictiveConfig
from ..encoders.networks import Encoder
from ..encoders.store import FeatureStore
from ..errors import InputError
from ..extraction import fingerprint
from ..fast.onednn import WideLinears
from ..modeling import ConflictiveModel
from ..processing import ConflictiveProcessor
from .earlier.labelling import relabel
from .mentions import MentionEncoder, SentencePreparer
from .own_labels import covering
from .presets import Labels, resolve_labels
from .sentences import normalise
from .space import Space


class PhraseEmbedder:
    """Embeds whole phrases with a text view, through the feature store where that can be written."""

    def __init__(self, encoder: MentionEncoder, preparer: SentencePreparer) -> None:
        self.encoder, self.preparer = encoder, preparer

    @cached_property
    def _tower(self) -> str:
        return fingerprint(self.encoder.network, self.encoder.spec["prompt"])

    @torch.no_grad()
    def __call__(self, phrases: Sequence[str], prompted: bool = True) -> Tensor:
        texts = [normalise(self.preparer.read(phrase)) if prompted else phrase.lower() for phrase in phrases]
        tokens = self.preparer.tokenizers["tower"](texts, add_special_tokens=False)["input_ids"]
        tower = self._tower if prompted else f"{self._tower} alone"
        keys = [hashlib.sha256(f"{tower} {ids}".encode()).digest() for ids in tokens]
        known: dict[bytes, np.ndarray] = {}
        with contextlib.suppress(OSError):
            known = FeatureStore().get_many(keys)
        if missing := {key: tuple(ids) for key, ids in zip(keys, tokens, strict=True) if key not in known}:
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
    own = {name: one.cpu() for name, one in model.state_dict().items() if not name.startswith("encoders.")}
    return labelled(
        copy.deepcopy(model.config), cast(Sequence[Encoder], model.encoders), processor, labels, own
    )


@torch.no_grad()
def labelled(
    config: ConflictiveConfig,
    encoders: Sequence[Encoder],
    processor: ConflictiveProcessor,
    labels: Labels,
    weights: Mapping[str, Tensor],
) -> ConflictiveModel:
    """Build a model from a config and all ``weights`` but the encoders', with what depends on the labels."""
    text, state = cast(MentionEncoder, encoders[0]), dict(weights)
    names = resolve_labels(labels, config.detector.get("presets"))
    embed = PhraseEmbedder(text, cast(SentencePreparer, processor.preparers["text"]))
    if config.detector["kind"] == "catalogue":
        _map_labels(config, state, names, embed)
    else:
        relabel(config, state, embed(names))
    config.id2label = dict(enumerate(names))
    config.label2id = {label: index for index, label in enumerate(names)}
    model = ConflictiveModel(config, encoders)
    for name in ("heads", "detector"):
        getattr(model, name).load_state_dict(_within(state, name))
    return model.to(text.network.device).eval()


def _map_labels(
    config: ConflictiveConfig, state: dict[str, Tensor], labels: list[str], embed: PhraseEmbedder
) -> None:
    """A preset's labels are things of the catalogue. Any others are the user's own."""
    spec, own = config.detector["space"], set(labels) not in map(set, config.detector["presets"].values())
    config.detector["labels"] = {"count": len(labels), "own": own}
    state.pop("detector.labels.embeddings", None)
    if own:
        space = Space(spec)
        space.load_state_dict(_within(state, "detector.space"))
        state["detector.labels.embeddings"] = embeddings = embed(labels)
        state["detector.labels.covers"] = covering(space, embeddings)
    else:
        state["detector.labels.covers"] = torch.tensor(
            [[thing == one for one in labels] for thing in spec["things"]]
        )


def _within(state: Mapping[str, Tensor], module: str) -> dict[str, Tensor]:
    return {
        name.removeprefix(f"{module}."): one for name, one in state.items() if name.startswith(f"{module}.")
    }

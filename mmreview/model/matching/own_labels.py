"""Opinions on a model's labels, which may be the catalogue's things, some of them, or the user's own."""

from typing import TypedDict

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from .heads import PHOTO_SCALE, TEXT_SCALE, Masses, Words
from .space import NAME, Space, pooled

# Focused cosines: at which a label is as likely as not to cover a thing, and from which it is a thing's name.
_COVERS, _SAME_NAME = 0.3, 0.8


class LabelsSpec(TypedDict):
    count: int
    own: bool


class LabelMap(nn.Module):
    """Takes masses on things to masses on K labels.

    A user's own label may be broader than the catalogue's things, or finer, or beyond them. So it gets the
    mass of the things that it covers, and is also matched with the text or the photo directly.

    Attributes:
        covers: ``[T, K]``, the share of each thing's mass that goes to each label.
        embeddings: ``[K, width]``, of a user's own labels.
    """

    covers: Tensor
    embeddings: Tensor

    def __init__(self, spec: LabelsSpec, space: Space) -> None:
        super().__init__()
        self.own = spec["own"]
        self.register_buffer("covers", torch.zeros(space.things, spec["count"]))
        if self.own:
            self.register_buffer("embeddings", torch.zeros(spec["count"], space.width))

    def of_text(self, space: Space, masses: Masses, words: Words) -> Tensor:
        """``[B, K]``."""
        if not self.own:
            return masses.things @ self.covers
        whole = TEXT_SCALE * space.focused(words.whole, prompted=False)
        labels = whole @ space.focused(self.embeddings, prompted=True).T
        return self._direct(space, masses, labels, TEXT_SCALE * space.likeness(words.whole, prompted=False))

    def of_photos(self, space: Space, masses: Masses, photos: Tensor) -> Tensor:
        """``[P, K]``."""
        if not self.own:
            return masses.things @ self.covers
        labels, phrases = (PHOTO_SCALE * photos @ each.T for each in (self.embeddings, space.phrases))
        return self._direct(space, masses, labels, phrases)

    def _direct(self, space: Space, masses: Masses, labels: Tensor, phrases: Tensor) -> Tensor:
        """``labels`` ``[N, K]`` and ``phrases`` ``[N, M]`` are the log odds of a match with each."""
        covered = masses.probability(space) @ self.covers
        beyond = (labels.amax(-1) - phrases.amax(-1) - 1).sigmoid()
        total = 1 - (1 - covered.sum(-1)) * (1 - beyond)
        shares = (labels + (covered + 0.01 * beyond[:, None] + 1e-6).log()).softmax(-1)
        return (total * masses.speaks)[:, None] * shares


def covering(space: Space, labels: Tensor) -> Tensor:
    """`LabelMap.covers` for labels' embeddings.

    A label that is a thing's name covers that thing and its look-alikes. Any other covers the things that it
    is near, and the whole of the trades that it is nearest.
    """
    names = space.owners(NAME)
    by_name = pooled(TEXT_SCALE * space.likeness(labels, prompted=True), names) / TEXT_SCALE
    centres = normalize(names @ space.members, p=1, dim=0).T @ space.phrases
    by_trade = space.focused(labels, prompted=True) @ space.focused(centres, prompted=True).T
    by_trade = by_trade * (by_trade > 0.9 * by_trade.amax(-1, keepdim=True)) @ space.members.T
    best, nearest = by_name.max(-1, keepdim=True)
    alike = (space.together * space.together.T)[nearest[:, 0]]
    likeness = torch.where(
        best > _SAME_NAME, by_name * alike, torch.maximum(by_name, by_trade.clamp_max(best))
    )
    logits = TEXT_SCALE * (likeness - _COVERS).T
    return logits.amax(-1, keepdim=True).sigmoid() * logits.softmax(-1)

"""Which trade a text or a photo belongs to, by its likeness to descriptions of the trades."""

from dataclasses import dataclass
from typing import TypedDict

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

SUBJECT, SCENE, REVIEW = range(3)
_NEARLY_AS_WELL = 0.015  # in cosine


@dataclass(frozen=True)
class Placed:
    """N texts or photos among the K trades.

    Attributes:
        embeddings: ``[N, width]``, of unit length.
        trades: ``[N, K]``, the probability of each trade, given that it has one. Column 0 is zero.
        certainty: ``[N]``, the probability that it has one, and is not "Great!" or a receipt.
    """

    embeddings: Tensor
    trades: Tensor
    certainty: Tensor

    def __getitem__(self, index: Tensor) -> "Placed":
        return Placed(self.embeddings[index], self.trades[index], self.certainty[index])


class TradesSpec(TypedDict):
    keys: list[str]
    names: list[str]
    phrases: int
    width: int
    rank: int


class Trades(nn.Module):
    """Nearest-neighbour classifiers over the embedded descriptions.

    Attributes:
        phrases, trade, kind: Each description, its trade and its kind. Trade 0 stands for all.
        related: ``[K, K]``, how far a photo of the column's trade is at home in a review of the row's.
        mean_photo: The mean of many photos of several trades.
        focus: ``[width, rank]``, the directions in which photos differ. Texts are compared in these alone,
            so that two texts are alike if they would have the same photo, whatever their tone.
    """

    phrases: Tensor
    trade: Tensor
    kind: Tensor
    related: Tensor
    mean_photo: Tensor
    focus: Tensor

    def __init__(self, spec: TradesSpec) -> None:
        super().__init__()
        count, width, trades = spec["phrases"], spec["width"], len(spec["keys"])
        self.register_buffer("phrases", torch.zeros(count, width))
        self.register_buffer("trade", torch.zeros(count))
        self.register_buffer("kind", torch.zeros(count))
        self.register_buffer("related", torch.zeros(trades, trades))
        self.register_buffer("mean_photo", torch.zeros(width))
        self.register_buffer("focus", torch.zeros(width, spec["rank"]))

    def means(self, prompted: bool) -> tuple[Tensor, Tensor]:
        """The mean ``[width]`` of what is shown, or else of what is said, and each trade's ``[K, width]``."""
        members = self._members((self.kind != REVIEW) == prompted)
        return self._mean(prompted), members.T @ self.phrases / members.sum(0)[:, None]

    def focused(self, embeddings: Tensor, prompted: bool) -> Tensor:
        """``[N, rank]``: texts as they are compared with each other. ``prompted`` ones name a thing."""
        return normalize((embeddings - self._mean(prompted)) @ self.focus, dim=-1)

    def likeness(self, texts: Tensor, prompted: bool = False) -> Tensor:
        """``[N, phrases]``: the cosine of each text with each description."""
        said, shown = self._mean(False) @ self.focus, self._mean(True) @ self.focus
        means = torch.where(self.kind[:, None] == REVIEW, said, shown)
        described = normalize(self.phrases @ self.focus - means, dim=-1)
        return self.focused(texts, prompted) @ described.T

    def place_texts(self, texts: Tensor, prompted: bool = False) -> Placed:
        likeness, said = self.likeness(texts, prompted), self.kind != SCENE
        trades = self._votes(likeness, said, sharpness=15, balance=0.7)
        return Placed(texts, _specific(trades), 1 - self._votes(likeness, said, 20, 0.3)[:, 0])

    def place_photos(self, photos: Tensor) -> Placed:
        likeness, shown = (photos - self.mean_photo / 2) @ self.phrases.T, self.kind != REVIEW
        trades = self._votes(likeness, shown, 70, 0.5) ** 0.7 * self._votes(likeness, ~shown, 70, 1) ** 0.5
        return Placed(
            photos, _specific(trades), 1 - self._votes(photos @ self.phrases.T, shown, 100, 0.25)[:, 0]
        )

    def usual_in(self, photos: Tensor) -> Tensor:
        """``[N, K]``: how far each trade describes something that fits the photo as well as anything does."""
        likeness = (photos @ self.phrases.T).masked_fill(self.kind == REVIEW, -torch.inf)
        gaps = likeness - likeness.amax(-1, keepdim=True)
        best = gaps.new_full((photos.shape[0], len(self.related)), -2.0)
        best = best.scatter_reduce(1, self.trade.long().expand_as(gaps), gaps, "amax")
        return (200 * (best + _NEARLY_AS_WELL)).sigmoid()

    def overlap(self, expected: Placed, photos: Placed) -> Tensor:
        """``[N]``: the probability that each photo is of the expected trade, or at home in it."""
        return (expected.trades @ self.related * photos.trades).sum(-1)

    def _mean(self, prompted: bool) -> Tensor:
        chosen = ((self.kind != REVIEW) == prompted).float()
        return chosen @ self.phrases / chosen.sum()

    def _members(self, kind: Tensor) -> Tensor:
        """``[phrases, K]``: 1 at the trade of each phrase that ``kind`` selects."""
        trades = torch.arange(len(self.related), device=kind.device)
        return ((self.trade[:, None] == trades) & kind[:, None]).float()

    def _votes(self, likeness: Tensor, kind: Tensor, sharpness: float, balance: float) -> Tensor:
        """``[N, K]`` probabilities. At a ``balance`` of 1, having more phrases gains a trade nothing."""
        members = self._members(kind)
        shares = (sharpness * likeness).masked_fill(~kind, -torch.inf).softmax(-1)
        votes = shares @ members / members.sum(0) ** balance
        return normalize(votes + 1e-20, p=1, dim=-1, eps=0)


def _specific(trades: Tensor) -> Tensor:
    return nn.functional.pad(normalize(trades[:, 1:], p=1, dim=-1, eps=0), (1, 0))

"""The catalogue in SigLIP's joint space: its phrases' embeddings, and which of its things go together."""

from typing import TypedDict

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

# A phrase is a thing's name, a trade's scene, what is said of a thing, or what is said in a whole trade.
# The first two are embedded after "a photo of".
NAME, SCENE, SAID, REVIEW = range(4)


class SpaceSpec(TypedDict):
    things: list[str]
    trades: list[str]
    phrases: int
    width: int
    rank: int


class Space(nn.Module):
    """M phrases on T things in R trades. Trade 0 has no things: it is what is said and shown in every trade.

    Attributes:
        phrases: ``[M, width]``, of unit length.
        kind, owner: ``[M]``. The owner is a thing, or for a `SCENE` or a `REVIEW` a trade.
        trade, is_part: ``[T]``, each thing's trade, and whether it is more often named as a part.
        is_food: ``[R]``, 1 at the trade of meals. Its reviews and listings often name no one thing of it.
        together: ``[T, T]``, 1 where a photo of the column's thing is at home in a review of the row's.
        scenes: ``[T, R]``, the same for a photo of one of a trade's scenes.
        mean_photo, mean_dish: The mean of photos of many trades, and of those of food.
        focus: ``[width, rank]``. Texts are compared in these directions, so that two are alike if they would
            have the same photo, whatever their tone.
        lengths: ``[M]``, of each phrase in those directions, without the `mean` of its kind.
    """

    phrases: Tensor
    kind: Tensor
    owner: Tensor
    trade: Tensor
    is_part: Tensor
    is_food: Tensor
    together: Tensor
    scenes: Tensor
    mean_photo: Tensor
    mean_dish: Tensor
    focus: Tensor
    lengths: Tensor

    def __init__(self, spec: SpaceSpec) -> None:
        super().__init__()
        self.things, self.trades = things, trades = len(spec["things"]), len(spec["trades"])
        count, self.width = spec["phrases"], spec["width"]
        shapes = {
            "phrases": (count, self.width),
            "kind": (count,),
            "owner": (count,),
            "trade": (things,),
            "is_part": (things,),
            "is_food": (trades,),
            "together": (things, things),
            "scenes": (things, trades),
            "mean_photo": (self.width,),
            "mean_dish": (self.width,),
            "focus": (self.width, spec["rank"]),
            "lengths": (count,),
        }
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape))

    @property
    def members(self) -> Tensor:
        """``[T, R]``: 1 at each thing's trade."""
        return (self.trade[:, None] == torch.arange(self.trades, device=self.trade.device)).float()

    def owners(self, kind: int) -> Tensor:
        """``[M, T or R]``: 1 at the owner of each phrase of this kind."""
        owners = torch.arange(self.things if kind in (NAME, SAID) else self.trades, device=self.owner.device)
        return ((self.owner[:, None] == owners) & (self.kind[:, None] == kind)).float()

    def focused(self, texts: Tensor, prompted: bool) -> Tensor:
        """``[N, rank]``: texts as they are compared with each other."""
        return normalize((texts - self.mean(prompted)) @ self.focus, dim=-1)

    def likeness(self, texts: Tensor, prompted: bool) -> Tensor:
        """``[N, M]``: the focused cosine of each text with each phrase."""
        back = self.focused(texts, prompted) @ self.focus.T  # far less work than focusing every phrase
        means = torch.where(
            self.kind <= SCENE, back @ self.mean(True)[:, None], back @ self.mean(False)[:, None]
        )
        return (back @ self.phrases.T - means) / self.lengths

    def mean(self, prompted: bool) -> Tensor:
        """``[width]``: the mean of the phrases that follow "a photo of", or else of the others."""
        chosen = ((self.kind <= SCENE) == prompted).float()
        return chosen @ self.phrases / chosen.sum()


def pooled(scores: Tensor, members: Tensor) -> Tensor:
    """``[N, G]``: the log of the summed exponentials of ``scores`` ``[N, M]``, in groups ``[M, G]``."""
    top = scores.amax(-1, keepdim=True)
    return ((scores - top).exp() @ members + 1e-30).log() + top

"""From a review's opinions to the probability that one of its photos is of something else."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from ..evidence.detectors import largest, pair_up
from .heads import Masses, Words, belief
from .space import NAME, REVIEW, Space, pooled

_FLOOR = 1e-3  # under a probability before its log, since no opinion is that sure
_LEAST_DOUBT = 0.05  # likewise, of a source that is fused
_STRANGERS = 0.5  # the cosine up to which two photos have nothing in common
_WAYS = 8

# Each measure, and whether more of it can only raise a conflict (1), only lower it (-1), or do either.
MEASURES = {
    # How far the photo's opinion agrees with what is expected.
    "same thing": -1,
    "at home": -1,
    "not at home": 1,
    "at home for one source": -1,
    "named": -1,
    "things opposed": 1,
    "trades opposed": 1,
    "meal out of place": 1,
    # How sure the opinions are.
    "thing expected": 1,
    "trade expected": 1,
    "thing shown": 1,
    "thing listed": 1,
    "passages": 1,
    "dish named": 0,
    "meal expected": 0,
    "meal shown": 0,
    # What the catalogue is too coarse for: the photo's cosine with the words themselves.
    "whole texts": -1,
    "main words": -1,
    "closest words": -1,
    "expected names": -1,
    # How well the photo matches other words, and the words other photos.
    "closest phrase": 1,
    "names of its trade": 0,
    "reviews of the trade": 0,
    "any review": 0,
    "any name": 0,
    "any dish": 0,
    "texts with any photo": 1,
    "whole with any dish": 0,
    "main with any photo": 0,
    "main with any dish": 0,
    # The review's other photos.
    "like one that fits": -1,
    "photos": -1,
}


@dataclass(frozen=True)
class Reading:
    """B reviews and their P photos. A source that a review lacks has all its mass on nothing.

    Attributes:
        texts: The words, and the listing's title and category.
        listed: ``[B, width]``, the listing's photo, or zeros.
        sources: The opinions of those three.
        photos, rows, shown: Each posted photo's embedding, review and opinion.
    """

    texts: tuple[Words, Words]
    listed: Tensor
    sources: tuple[Masses, Masses, Masses]
    photos: Tensor
    rows: Tensor
    shown: Masses

    def shares(self, space: Space) -> Tensor:
        """``[3, B]``: each source's say. As in conflictive aggregation, it is inverse to its uncertainty."""
        doubts = [1 + _LEAST_DOUBT - source.probability(space).amax(-1) for source in self.sources]
        weights = torch.stack([source.speaks for source in self.sources]) / torch.stack(doubts)
        return normalize(weights + 1e-6, p=1, dim=0)

    def expected(self, space: Space) -> Tensor:
        """``[B, T]``: the probability of each thing, by all but the posted photos."""
        each = torch.stack([source.probability(space) for source in self.sources])
        return (self.shares(space)[..., None] * each).sum(0)

    @property
    def named(self) -> Tensor:
        """``[B, T]``: from 0 to 1, how far either text names each thing."""
        return (self.texts[0].named + self.texts[1].named).sum(-1).clamp_max(1)

    @property
    def compared(self) -> Tensor:
        """``[P]``: whether there is anything to compare each photo with."""
        return (self.texts[0].length + self.texts[1].length + self.listed.abs().sum(-1) > 0)[self.rows]


class ConflictHead(nn.Module):
    """Adds up the odds of a few ways of being wrong, each a logistic regression that obeys `MEASURES`."""

    def __init__(self) -> None:
        super().__init__()
        self.ways = nn.Linear(len(MEASURES), _WAYS)

    @staticmethod
    def measure(space: Space, reading: Reading) -> Tensor:
        """``[P, len(MEASURES)]``."""
        rows, shown, words = reading.rows, reading.shown, reading.texts[0]
        thing = reading.expected(space)[rows]
        trade, likeliest, seen = thing @ space.members, thing.amax(-1), shown.trades(space)
        named = (reading.named @ space.together).clamp_max(1)[rows]
        related = (normalize(space.members.T, p=1, dim=1) @ space.together @ space.members).clamp_max(1)
        probabilities = {
            "same thing": (thing * shown.things).sum(-1),
            "at home": _at_home(space, thing, shown) + shown.broad[:, 0],
            "named": (named * shown.things).sum(-1),
            "thing expected": likeliest,
            "trade expected": trade.amax(-1),
            "thing shown": shown.things.amax(-1),
        }
        fits = (probabilities["at home"] / likeliest).clamp_max(1)
        alone = []  # a listing may be misread, as "The Boathouse" is, where the words are not
        for source in reading.sources[:2]:
            its = source.probability(space)[rows]
            fit = (_at_home(space, its, shown) / its.amax(-1)).clamp_max(1)
            alone.append(fit * source.trades(space).amax(-1)[rows])
        photo, other = pair_up(rows, rows)
        alike = ((reading.photos[photo] * reading.photos[other]).sum(-1) - _STRANGERS) * (photo != other)
        listed = (reading.photos * reading.listed[rows]).sum(-1) - _STRANGERS
        found = {name: (value + _FLOOR).log() for name, value in probabilities.items()} | {
            "not at home": 1 - fits,
            "at home for one source": torch.stack(alone).amax(0),
            "things opposed": (belief(thing) @ (1 - space.together) * (1 - named) * belief(shown.things)).sum(
                -1
            ),
            "trades opposed": (belief(trade) @ (1 - related) * belief(seen)).sum(-1),
            "meal out of place": -(seen @ space.is_food)
            * (thing @ space.scenes @ space.is_food + 0.02).log(),
            "thing listed": reading.sources[1].things.amax(-1)[rows],
            "passages": words.length.clamp(1, 4).log()[rows],
            "dish named": words.named[..., 0].amax(-1)[rows],
            "meal expected": trade @ space.is_food,
            "meal shown": seen @ space.is_food,
            "like one that fits": torch.maximum(largest(alike * fits[other], photo, rows.shape[0]), listed),
            "photos": torch.bincount(photo, minlength=rows.shape[0]).float().log(),
        }
        found |= _cosines(space, reading, thing, seen)
        return torch.stack([found[name] for name in MEASURES], -1)

    def forward(self, measures: Tensor) -> Tensor:
        """``[P]`` log odds."""
        return pooled(self.ways(measures), measures.new_ones(_WAYS, 1))[:, 0]


def _at_home(space: Space, thing: Tensor, shown: Masses) -> Tensor:
    """``[P]``: the probability that a photo shows the ``thing``, what goes with it or one of its scenes."""
    return (thing @ space.together * shown.things).sum(-1) + (thing @ space.scenes * shown.broad).sum(-1)


def _cosines(space: Space, reading: Reading, thing: Tensor, seen: Tensor) -> dict[str, Tensor]:
    """``thing`` is what is expected of each photo, and its names stand in where there is no text."""
    rows, photos, (said, sold) = reading.rows, reading.photos, reading.texts
    names, reviews = (normalize(space.owners(kind), p=1, dim=0).T for kind in (NAME, REVIEW))
    expected = thing @ names @ space.phrases
    count = (said.length.sign() + sold.length.sign())[rows, None]
    whole = torch.where(count > 0, (said.whole + sold.whole)[rows] / count.clamp_min(1), expected)
    # The main words are the mentions of what is expected, and not of its trimmings; or else the whole text.
    main, closest = 0.01 * whole, 1 + (photos * whole).sum(-1)
    for words in (said, sold):
        mention, photo = pair_up(words.rows, rows)
        mentions, weights = words.mentions[mention], words.weights[mention].sum(-1)
        support = (words.nearest[mention] * thing[photo]).sum(-1).sqrt() * weights
        main = main.index_add(0, photo, support[:, None] * mentions)
        fit = (1 + (mentions * photos[photo]).sum(-1)) * (weights > 0)
        closest = torch.maximum(closest, largest(fit, photo, rows.shape[0]))
    main = normalize(main, dim=-1)
    pairs = {
        "whole texts": (photos, whole),
        "main words": (photos, main),
        "expected names": (photos, expected),
        "names of its trade": (photos, seen @ normalize(space.members.T, p=1, dim=1) @ names @ space.phrases),
        "reviews of the trade": (photos, thing @ space.members @ reviews @ space.phrases),
        "any review": (photos, space.mean(prompted=False)),
        "any name": (photos, space.mean(prompted=True)),
        "any dish": (photos, space.mean_dish),
        "texts with any photo": (whole, space.mean_photo),
        "whole with any dish": (whole, space.mean_dish),
        "main with any photo": (main, space.mean_photo),
        "main with any dish": (main, space.mean_dish),
    }
    cosines = {name: (first * second).sum(-1) for name, (first, second) in pairs.items()}
    return cosines | {"closest words": closest - 1, "closest phrase": (photos @ space.phrases.T).amax(-1)}

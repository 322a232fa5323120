"""The evidential heads of the default model: what a whole text, a listing or a photo is about.

A head measures how like each thing's phrases its input is, and weighs those measures alike for all things.
So its few fitted weights hold for things that they were not fitted on.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from ..evidence.detectors import Parts, largest, mean_by_review
from .mentions import TAG_FEATURES
from .passages import is_passage
from .space import NAME, REVIEW, SAID, SCENE, Space, pooled

# Log odds for a unit of cosine, where several phrases stand for one thing. The second is SigLIP's own.
TEXT_SCALE, PHOTO_SCALE = 20.0, 100.0
_MOST_BELIEF = 0.99
_TRACE = 0.01  # of a mention, for a thing that has none


@dataclass(frozen=True)
class Masses:
    """N opinions on the catalogue. A row of ``things`` ``[N, T]`` and ``broad`` ``[N, R]`` adds up to one.

    ``broad`` is the mass on a whole trade, as of a close-up of fabric. Its column 0 is on nothing at all.
    """

    things: Tensor
    broad: Tensor

    @property
    def speaks(self) -> Tensor:
        """``[N]``: the probability that it is about anything in particular."""
        return 1 - self.broad[:, 0]

    def probability(self, space: Space) -> Tensor:
        """``[N, T]``: the projected probability, in which broad mass is shared evenly."""
        evenly = self.broad / space.members.sum(0).clamp_min(1)
        return self.things + evenly @ space.members.T + self.broad[:, :1] / space.things

    def trades(self, space: Space) -> Tensor:
        """``[N, R]``: the mass within each trade, and none in trade 0."""
        return self.things @ space.members + pad(self.broad[:, 1:], (1, 0))


def belief(masses: Tensor, certainty: Tensor | None = None) -> Tensor:
    """``[N, K]``, which adds up to the ``certainty`` that the likeliest is right: by default, to its mass.

    So mass that is spread over several labels becomes uncertainty.
    """
    total = masses.amax(-1, keepdim=True) if certainty is None else certainty
    return _MOST_BELIEF * total * normalize(masses.square(), p=1, dim=-1, eps=1e-20)


def evidence(beliefs: Tensor) -> Tensor:
    """``[N, K]``: ECML's equation 5, solved for the evidence."""
    return beliefs.shape[-1] * beliefs / (1 - beliefs.sum(-1, keepdim=True))


class Calibration(nn.Linear):
    """Beliefs from masses, by how often the likeliest thing is the one that is reviewed (Platt scaling)."""

    def __init__(self) -> None:
        super().__init__(1, 1)

    def forward(self, masses: Tensor) -> Tensor:
        most = masses.amax(-1, keepdim=True)
        odds = (most.clamp(1e-6, 1 - 1e-3) / (1 - most).clamp_min(1e-3)).log()
        return belief(masses, super().forward(odds).sigmoid() * (most > 0))


@dataclass(frozen=True)
class Words:
    """B texts, and the N phrases in them that name something.

    Attributes:
        whole, length: ``[B, width]`` and ``[B]``, the mean of a text's passages and their number, or zeros.
        mentions, rows: ``[N, width]`` and ``[N]``, each phrase's embedding and its text.
        weights: ``[N, 2]``, how far it names a food and another thing, and not just in passing.
        nearest: ``[N, T]``, the probability that it means each thing.
        named: ``[B, T, 2]``, from 0 to 1, how far a text names each thing in those two ways.
        passing: ``[B]``, how far it names something only in passing, as in "It fits my guitar".
    """

    whole: Tensor
    length: Tensor
    mentions: Tensor
    rows: Tensor
    weights: Tensor
    nearest: Tensor
    named: Tensor
    passing: Tensor

    @classmethod
    def of(cls, space: Space, parts: Parts, size: int) -> "Words":
        passages = parts[is_passage(parts.features)]
        whole, _ = mean_by_review(passages.rows, passages.features[:, TAG_FEATURES:], size)
        length = torch.bincount(passages.rows, minlength=size).float()
        tags, mentions = parts.features[:, :TAG_FEATURES], normalize(parts.features[:, TAG_FEATURES:], dim=-1)
        tags, likeness = tags.clamp(0, 1), TEXT_SCALE * space.likeness(mentions, prompted=True)
        # A passage, and a sentence that names nothing, have no weight.
        weights, nearest = tags[:, :2] * (1 - tags[:, -1:]), pooled(likeness, space.owners(NAME)).softmax(-1)
        each = nearest[..., None] * weights[:, None]
        named = each.new_zeros(size, space.things, 2).index_add(0, parts.rows, each).tanh()
        passing = largest(tags[:, -1], parts.rows, size)
        return cls(normalize(whole, dim=-1), length, mentions, parts.rows, weights, nearest, named, passing)

    def covered(self, space: Space) -> Tensor:
        """``[B]``: how far one mention is the whole text, as "Carrot cake" is and "Pizza Corner" is not."""
        likeness = (space.focused(self.mentions, True) * space.focused(self.whole, False)[self.rows]).sum(-1)
        return largest(likeness * self.weights.sum(-1), self.rows, self.whole.shape[0])


class TextHead(nn.Module):
    """The trade, and then the thing within it, from the whole text and from all that it names."""

    def __init__(self) -> None:
        super().__init__()
        self.thing, self.trade = nn.Linear(9, 1, bias=False), nn.Linear(6, 1, bias=False)
        self.specific, self.nothing = nn.Linear(9, 1), nn.Linear(10, 1)
        self.also_served = nn.Parameter(torch.zeros(1))
        self.calibration = Calibration()

    @staticmethod
    def measure(space: Space, words: Words) -> tuple[Tensor, ...]:
        """What four layers read, ``[B, T]`` the dishes named, and ``[B]`` whether there is a text."""
        names, said, reviews, members = *map(space.owners, (NAME, SAID, REVIEW)), space.members
        whole = TEXT_SCALE * space.likeness(words.whole, prompted=False)
        by_name, by_said, by_reviews = pooled(whole, names), whole @ said, pooled(whole, reviews)
        foods, others, covered = *words.named.unbind(-1), words.covered(space)[:, None]
        things = [by_name, by_said, foods, others, (foods + _TRACE).log(), (others + _TRACE).log()]
        things += [names.sum(0).log(), space.is_part, space.is_part * foods]
        usual, food = whole @ normalize(reviews, p=1, dim=0), space.is_food
        trades = [by_reviews, usual, reviews.sum(0).log(), members.sum(0).clamp_min(1).log(), food]
        meals = (foods @ members).tanh()
        specific = [by_reviews, pooled(by_name, members), meals, (others @ members).tanh()]
        specific += [usual, food, covered, food * covered, words.passing[:, None]]
        # How like a remark on anything it is, and how like the best of the things and of the trades.
        best = [one.amax(1) for one in (by_name, by_said, by_reviews[:, 1:], usual[:, 1:], foods, others)]
        nothing = [by_reviews[:, 0], usual[:, 0], *best, words.length.log1p(), words.passing]
        return (
            *map(_stacked, (things, trades, specific, nothing)),
            foods * (1 - space.is_part),
            words.length > 0,
        )

    def forward(
        self,
        space: Space,
        things: Tensor,
        trades: Tensor,
        specific: Tensor,
        nothing: Tensor,
        dishes: Tensor,
        present: Tensor,
    ) -> Masses:
        logits = self.thing(things)[..., 0]
        vague = torch.where(present[:, None], self.nothing(nothing).sigmoid(), 1)
        of_trades = self.trade(torch.cat([trades, pooled(logits, space.members)[..., None]], -1))[:, 1:, 0]
        masses = torch.cat([vague, (1 - vague) * of_trades.softmax(-1)], 1)
        # A review of a meal is about each dish that it names, wherever the whole text leans.
        named = logits.amax(1, keepdim=True) + self.also_served + 2 * (dishes + 1e-6).log()
        return _shared_out(
            space, masses, self.specific(specific[:, 1:])[..., 0], torch.logaddexp(logits, named)
        )


class PhotoHead(nn.Module):
    """The trade, by its things and its scenes; then the thing, unless the photo is rather a scene."""

    def __init__(self) -> None:
        super().__init__()
        self.fit, self.specific = nn.Linear(3, 1, bias=False), nn.Linear(1, 1)
        self.calibration = Calibration()

    @staticmethod
    def measure(space: Space, photos: Tensor) -> tuple[Tensor, ...]:
        """``[P, T + R, 3]``, of each thing and each trade's scenes, and ``[P]`` whether there is a photo."""
        owners = torch.cat([space.owners(NAME), space.owners(SCENE)], 1)
        fit = pooled(PHOTO_SCALE * photos @ space.phrases.T, owners)
        is_scene = torch.arange(fit.shape[1], device=fit.device) >= space.things
        return _stacked([fit, owners.sum(0).log(), is_scene]), photos.any(-1)

    def forward(self, space: Space, measures: Tensor, present: Tensor) -> Masses:
        members, (things, scenes) = space.members, self.fit(measures)[..., 0].split(space.things, 1)
        totals = pooled(things, members)
        trades = torch.logaddexp(totals, scenes).softmax(-1)
        trades = torch.where(present[:, None], trades, pad(trades.new_ones(1, 1), (0, space.trades - 1)))
        return _shared_out(space, trades, self.specific((totals - scenes)[:, 1:, None])[..., 0], things)


def _shared_out(space: Space, trades: Tensor, specific: Tensor, logits: Tensor) -> Masses:
    """Each trade's probability goes to its things by their ``logits``, at log odds of ``specific``."""
    members, given = space.members, trades * pad(specific.sigmoid(), (1, 0))
    return Masses((logits - pooled(logits, members) @ members.T).exp() * (given @ members.T), trades - given)


def _stacked(measures: list[Tensor]) -> Tensor:
    """Along a new last axis, each in the shape of the first."""
    return torch.stack([one.float().expand_as(measures[0]) for one in measures], -1)

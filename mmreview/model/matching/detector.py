"""The default model's detector: opinions on the catalogue's things, and the verdict that they carry."""

from collections.abc import Sequence
from typing import TypedDict

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from ..evidence.detectors import Finding, Parts, count_reviews, first_best, largest, mean_by_review, spread
from .conflicts import ConflictHead, Reading
from .heads import Masses, PhotoHead, TextHead, Words, belief, evidence
from .own_labels import LabelMap, LabelsSpec
from .passages import Triage
from .space import Space, SpaceSpec

_SURE = 0.7  # the belief from which a reason names a label or a trade
_AGREEING = 0.25  # the probability of like things from which a photo agrees: a review may name several
# Powers of a joint belief, which put one half at two beliefs of 0.92, and of 0.89 in a user's own labels.
_POWER, _OWN_POWER = 4, 3
_PLACED = 0.35  # the probability of one trade, below which a photo's conflict fades
_DOUBT = 0.25  # the conflict from which a photo leaves its review in doubt


class CatalogueSpec(TypedDict):
    space: SpaceSpec
    labels: LabelsSpec
    presets: dict[str, list[str]]


class NoHead(nn.Module):
    """For a view whose head is in the detector, since it reads a whole text and shares the catalogue."""

    def __init__(self, spec: object, dim: int, classes: int) -> None:
        super().__init__()

    def forward(self, features: Tensor) -> Tensor:
        return features[:, :0]


class CatalogueDetector(nn.Module):
    """For a text view of passages and mentions, and a photo view, either of which may have listing parts.

    After a finding for each view it gives one for the listing, which has a part for each review.
    """

    def __init__(self, spec: CatalogueSpec) -> None:
        super().__init__()
        self.space = Space(spec["space"])
        self.words, self.title, self.photo = TextHead(), TextHead(), PhotoHead()
        self.conflict = ConflictHead()
        self.labels = LabelMap(spec["labels"], self.space)

    def read(self, views: Sequence[Parts], size: int) -> Reading:
        (text, images), space = views, self.space
        words, title = Words.of(space, text[text.own], size), Words.of(space, text[~text.own], size)
        posted, others = images[images.own], images[~images.own]
        photos = normalize(posted.features, dim=-1)
        listed = normalize(mean_by_review(others.rows, normalize(others.features, dim=-1), size)[0], dim=-1)
        said = self.words(space, *TextHead.measure(space, words))
        sold = self.title(space, *TextHead.measure(space, title))
        seen, shown = (self.photo(space, *PhotoHead.measure(space, some)) for some in (listed, photos))
        return Reading((words, title), listed, (said, sold, seen), photos, posted.rows, shown)

    def triage(self, views: Sequence[Parts], size: int) -> Triage:
        reading, space = self.read(views, size), self.space
        rows, said = reading.rows, reading.sources[0]
        dining = (said.trades(space) @ space.is_food + 1 - said.speaks).clamp_max(1)
        return Triage(
            # Less reading leaves the opinions less sure, and so understates a conflict.
            conflict=largest(self._conflicts(reading, *self._beliefs(reading)), rows, size).sqrt(),
            meal=largest(dining[rows] * (reading.shown.trades(space) @ space.is_food), rows, size),
            has_photo=torch.bincount(rows, minlength=size) > 0,
        )

    def forward(self, views: Sequence[Parts]) -> list[Finding]:
        (text, images), space, size = views, self.space, count_reviews(views)
        reading = self.read(views, size)
        rows, shares, (said, sold, seen) = reading.rows, reading.shares(space), reading.sources
        by_words, by_listing, by_photos = beliefs = self._beliefs(reading)
        conflict = self._conflicts(reading, *beliefs)
        worst = largest(conflict, rows, size)
        agrees = self._agreeing(reading, *beliefs) & (worst < _DOUBT)[rows]
        verified = largest(agrees.float(), rows, size) > 0

        # A source is in conflict as far as it had the say.
        say = torch.stack([shares[0], shares[1:].sum(0)])
        of_words, of_listing = worst * say / say.amax(0)
        trades = _either(*(belief(source.trades(space)) for source in (sold, seen)))
        listed = (reading.texts[1].length > 0) | reading.listed.any(-1)
        stands, quoted = _standing(text, reading.texts[0], said)
        of_text, of_photos = belief(said.trades(space)), belief(reading.shown.trades(space))
        words = _finding(of_words, verified, by_words, of_text, of_text)
        # A scene, such as a dining room, is no photo of its trade's things.
        photos = _finding(
            conflict, agrees, by_photos, of_photos, belief(reading.shown.things @ space.members)
        )
        words = {name: value[text.rows] for name, value in words.items()}
        return [
            Finding(**words, stands=stands, quoted=quoted),
            Finding(**{name: spread(value, images.own) for name, value in photos.items()}, stands=images.own),
            Finding(**_finding(of_listing, verified & listed, by_listing, trades, trades), stands=listed),
        ]

    def _beliefs(self, reading: Reading) -> tuple[Tensor, Tensor, Tensor]:
        """On the labels: of the words and of the listing, ``[B, K]``, and of the photos, ``[P, K]``."""
        space, labels = self.space, self.labels
        (words, title), (said, sold, seen) = reading.texts, reading.sources
        listing = _either(
            self.title.calibration(labels.of_text(space, sold, title)),
            self.photo.calibration(labels.of_photos(space, seen, reading.listed)),
        )
        photos = self.photo.calibration(labels.of_photos(space, reading.shown, reading.photos))
        return self.words.calibration(labels.of_text(space, said, words)), listing, photos

    def _conflicts(self, reading: Reading, words: Tensor, listing: Tensor, photos: Tensor) -> Tensor:
        """``[P]``. Sure opinions that are opposed are a conflict, whatever else the head has measured.

        A user's own labels are all opposed, and clear a photo as far as both sides believe in one.
        """
        space, covers, rows = self.space, self.labels.covers, reading.rows
        conflict = self.conflict(self.conflict.measure(space, reading)).sigmoid()
        # A photo of no trade in particular, such as a receipt or a street, is not wrong.
        conflict = conflict * reading.compared * (reading.shown.trades(space).amax(-1) / _PLACED).clamp_max(1)
        expected, named = _either(words, listing)[rows], reading.named[rows]
        if self.labels.own:
            opposed = _opposed(expected, expected, named @ covers, photos) ** _OWN_POWER
            return torch.maximum(conflict * (1 - (expected * photos).sum(-1)), opposed)
        together = space.together @ covers
        opposed = _opposed(expected, expected @ covers.T @ together, named @ together, photos) ** _POWER
        return torch.maximum(conflict, opposed)

    def _agreeing(self, reading: Reading, words: Tensor, listing: Tensor, photos: Tensor) -> Tensor:
        """``[P]``: whether a photo shows what is expected or its like, and no two opinions differ."""
        space, rows, size = self.space, reading.rows, words.shape[0]
        expected = (reading.expected(space) + reading.named) @ (space.together * space.together.T)
        by_things = (expected.clamp_max(1)[rows] * reading.shown.things).sum(-1)
        by_labels = (_either(words, listing)[rows] * photos).sum(-1)
        named = (reading.named[rows] * reading.shown.things).sum(-1, keepdim=True)  # among several things
        differ = (
            _differ(words[rows] * (1 - named), photos)
            | _differ(listing[rows], photos)
            | _differ(words, listing)[rows]
        )
        at_odds = largest(differ.float(), rows, size)[rows] > 0
        return (torch.maximum(by_things, by_labels) > _AGREEING) & ~at_odds & reading.compared


def _standing(text: Parts, words: Words, said: Masses) -> tuple[Tensor, Tensor]:
    """``[N]`` each: the part that stands for its text, and whether it names what the text is about."""
    support = spread((words.nearest * said.things[words.rows]).sum(-1) * words.weights.sum(-1), text.own)
    stands = first_best(text.own * (1 + support), text.rows, words.whole.shape[0]) & text.own
    return stands, support > _AGREEING


def _finding(
    conflict: Tensor, speaks: Tensor, labels: Tensor, trades: Tensor, named: Tensor
) -> dict[str, Tensor]:
    """From beliefs in the labels and the trades. ``named`` are those in trades that a reason may name."""
    found = {"conflict": conflict, "speaks": speaks, "evidence": evidence(labels), "broad": evidence(trades)}
    return found | {"subject": _sure(labels), "trade": _sure(named)}


def _opposed(expected: Tensor, at_home: Tensor, named: Tensor, photos: Tensor) -> Tensor:
    """``[P]``: the joint belief in one thing expected and another shown, which is Dempster's conflict.

    What a text also names is nothing else.
    """
    others = expected.sum(-1, keepdim=True) - at_home
    return (others * (1 - named).clamp_min(0) * photos).sum(-1)


def _sure(beliefs: Tensor) -> Tensor:
    most, place = beliefs.max(-1)
    return place.where(most > _SURE, -1)


def _differ(first: Tensor, second: Tensor) -> Tensor:
    """``[N]``: whether each of two is more sure than not, and of another label."""
    return (first.amax(-1) > 0.5) & (second.amax(-1) > 0.5) & (first.argmax(-1) != second.argmax(-1))


def _either(first: Tensor, second: Tensor) -> Tensor:
    """The beliefs of two opinions whose evidence is added, so that one without any changes nothing."""
    total = evidence(first) + evidence(second)
    return total / (total.sum(-1, keepdim=True) + total.shape[-1])

"""The detector of the kind ``review-match``: each photo against the words and what is sold."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from ...encoders.preparers import Spec
from ...evidence.detectors import (
    Finding,
    Parts,
    count_reviews,
    first_best,
    largest,
    mean_by_review,
    pair_up,
    spread,
)
from ..mentions import TAG_FEATURES
from ..passages import is_passage
from .naming import name_mentions, name_photos, sure_trade, trusted
from .odds import LISTING_PHOTO, LISTING_TEXT, WORDS, Comparison, Odds, Verdicts
from .prototypes import MatchDetector
from .trades import Placed, Trades

_DINING = ("food", "groceries", "venues")


@dataclass(frozen=True)
class _Reading:
    """A batch, placed among the trades: each review's three sources, and each posted photo."""

    sources: list[Placed]
    photos: Placed
    comparison: Comparison
    dishes: list[Finding]


class ReviewDetector(nn.Module):
    """For a text view of passages and mentions, and a photo view, either of which may have listing parts.

    The whole text says which trade a review is of, since it may name only a part, a fault or a use. Dishes
    have names that photos can be told apart by, so a photo of food must also show one that is named.
    """

    labels: Tensor

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.trades, self.dishes, self.odds = Trades(spec["trades"]), MatchDetector(spec["dishes"]), Odds()
        self.register_buffer("labels", torch.zeros(spec["labels"], spec["trades"]["width"]))
        self.dining = [spec["trades"]["keys"].index(key) for key in _DINING]

    def forward(self, views: Sequence[Parts]) -> list[Finding]:
        text, images = views
        size, reading = count_reviews(views), self._read(views)
        found, words = reading.comparison, reading.sources[WORDS]
        verdicts: Verdicts = self.odds(found)
        conflict = verdicts.conflict
        # A photo that fits the whole text has been checked, although neither may name or show a label.
        # Of a meal, it has only if a dish is named and shown.
        meal = torch.maximum(
            found.dining, (words.certainty * words.trades[:, self.dining].sum(-1))[found.rows]
        )
        checked = (verdicts.certainty > 0.7) & (verdicts.trade < 0.1) & (meal < 0.25)
        shown = checked | reading.dishes[1].speaks | _speaks(images.evidence[images.own])

        labels = self.trades.place_texts(self.labels, prompted=True)
        evidence = trusted(text.evidence, labels, words[text.rows], reading.dishes[0].speaks)
        named = _speaks(evidence) | reading.dishes[0].speaks
        stands = self._standing(text, images[images.own], conflict, evidence, named, size)

        # A source counts as a view that speaks where a photo was checked against it.
        heard = [largest(found.certainty[:, source] * checked, found.rows, size) > 0.5 for source in range(3)]
        share = found.certainty[:, WORDS] / found.certainty.amax(-1).clamp_min(1e-9)
        said = name_mentions(self.trades, self.labels, text, evidence, words, reading.dishes[0].speaks)
        seen = name_photos(self.trades, self.labels, reading.photos)
        return [
            Finding(
                largest(conflict * share, found.rows, size)[text.rows],
                torch.where(text.own, named | heard[WORDS][text.rows], heard[LISTING_TEXT][text.rows]),
                stands,
                evidence,
                said,
                sure_trade(self.trades, words[text.rows], labels, said),
            ),
            Finding(
                spread(conflict, images.own),
                spread(shown, images.own) | (heard[LISTING_PHOTO][images.rows] & ~images.own),
                images.own,
                subject=spread(seen, images.own),
                trade=spread(sure_trade(self.trades, reading.photos, labels, seen), images.own),
            ),
        ]

    def _read(self, views: Sequence[Parts]) -> _Reading:
        text, images = views
        size, posted, whole = count_reviews(views), images[images.own], is_passage(text.features)
        sources = []
        for parts, place in (
            (text[whole & text.own], self.trades.place_texts),
            (text[whole & ~text.own], self.trades.place_texts),
            (images[~images.own], self.trades.place_photos),
        ):
            means, present = mean_by_review(parts.rows, _embeddings(parts, self.labels.shape[1]), size)
            placed = place(normalize(means, dim=-1))
            sources.append(Placed(placed.embeddings, placed.trades, placed.certainty * present))

        photos, rows = self.trades.place_photos(normalize(posted.features, dim=-1)), posted.rows
        pairs = torch.stack(pair_up(rows, rows))
        pairs = pairs[:, pairs[0] != pairs[1]]
        dishes = self.dishes([text, posted], self._dish_weights(text, sources))
        usual, of_a_meal = self.trades.usual_in(photos.embeddings), photos.trades[:, self.dining].sum(-1)
        comparison = Comparison(
            rows=rows,
            measures=self._measure([source[rows] for source in sources], photos),
            certainty=torch.stack([source.certainty[rows] for source in sources], 1),
            usual=torch.stack([(source.trades[rows] * usual).sum(-1) for source in sources], 1),
            shows=photos.certainty,
            pairs=pairs,
            likeness=(photos.embeddings[pairs[0]] * photos.embeddings[pairs[1]]).sum(-1),
            dining=self._dining(sources[WORDS])[rows] * of_a_meal,
            dish=dishes[1].conflict.clamp(0, 1) * (4 * of_a_meal).clamp_max(1),
            plain=largest(self.dishes.text.plainness(text.features) * dishes[0].speaks, text.rows, size)[rows]
            * self.dishes.photo.plainness(posted.features),
        )
        return _Reading(sources, photos, comparison, dishes)

    def _measure(self, sources: Sequence[Placed], photos: Placed) -> Tensor:
        """``[P, sources, MEASURES]``: the cosine, what makes it high by itself, and whether trades agree."""
        trades, measures = self.trades, []
        (any_review, reviews), (any_caption, captions) = trades.means(False), trades.means(True)
        for expected in sources:
            pairs = [
                (expected.embeddings, photos.embeddings),
                (any_review, photos.embeddings),  # how well the photo fits any review
                (expected.trades @ reviews, photos.embeddings),  # and any review of this trade
                (expected.embeddings, trades.mean_photo),  # how well the text fits any photo
                (expected.embeddings, photos.trades @ captions - any_caption),  # and any photo of this trade
            ]
            cosines, overlap = [(a * b).sum(-1) for a, b in pairs], trades.overlap(expected, photos)
            measures.append(torch.stack([*cosines, overlap, (overlap + 1e-3).log()], -1))
        return torch.stack(measures, 1)

    def _dining(self, texts: Placed) -> Tensor:
        """``[N]``: near 0 for a text about something else, such as a blender that makes good soup."""
        return (3 * (1 - texts.certainty * (1 - texts.trades[:, self.dining].sum(-1)))).clamp_max(1)

    def _dish_weights(self, text: Parts, sources: Sequence[Placed]) -> Tensor:
        """``[N]``: how far each mention is of the dish that was served. "Pizza Palace" names none."""
        words, listing = sources[WORDS], sources[LISTING_TEXT]
        is_title = (200 * ((_embeddings(text) * listing.embeddings[text.rows]).sum(-1) - 0.93)).sigmoid()
        return torch.where(text.own, (self._dining(words) * self._dining(listing))[text.rows], is_title)

    def _standing(
        self, text: Parts, photos: Parts, conflict: Tensor, evidence: Tensor, named: Tensor, size: int
    ) -> Tensor:
        """``[N]``: the text's opinion rests on the mention closest to the photo most in conflict."""
        worst = photos[first_best(conflict, photos.rows, size)]
        mention, photo = pair_up(text.rows, worst.rows)
        closeness = largest(
            self.dishes.match(text.features[mention], worst.features[photo]), mention, named.shape[0]
        )
        belief = evidence.mean(-1) / (1 + evidence.mean(-1))
        sentence = text.own & ~is_passage(text.features)
        return (
            first_best(
                sentence * (1 + belief * (closeness + 1e-3) + named * (1 + closeness)), text.rows, size
            )
            & sentence
        )


def _embeddings(parts: Parts, width: int | None = None) -> Tensor:
    """``[N, width]``, of unit length, without the tags that a text's features start with."""
    return normalize(parts.features[:, TAG_FEATURES if width is None else -width :], dim=-1)


def _speaks(evidence: Tensor) -> Tensor:
    return evidence.mean(-1) > 1  # an uncertainty below one half

"""The signs of noise in a review's words. It is read whole, and by sentence only if it is suspect."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log1p
from typing import NamedTuple

import numpy as np

from mmreview.checks.cleaning.pieces import clauses, words
from mmreview.checks.content.head import Fitted, Odds, read_odds
from mmreview.checks.content.padding import Padding, padding_in, said
from mmreview.checks.embedding import first_reading
from mmreview.checks.interface import Review
from mmreview.checks.models import Models
from mmreview.checks.stars import fitted as stars
from mmreview.checks.stars.sentiment import head_odds
from mmreview.checks.wording import ends
from mmreview.model.matching.sentences import split_sentences

SIGNS = ("advert", "incentive", "service", "unrelated", "filler", "padding")
_CHARACTERS, _SENTENCES = 2000, 12  # at each end of a long review: all that is read of it in pieces
_FAINTLY = 2  # log odds beyond the screen
_SUSPECT_WORDING = -1  # log odds for a sentence, which about one honest tuning review in a hundred reaches
_OWN = -4  # log odds of being unrelated or filler, below which a sentence is part of a review


class Piece(NamedTuple):
    text: str
    odds: Odds


@dataclass(frozen=True)
class Signs:
    """What the head makes of a review.

    Attributes:
        whole: All its words.
        pieces: The sentences that were read, or else the whole.
        praise: The log odds that it is praise and not complaint.
    """

    whole: Piece
    pieces: Sequence[Piece]
    padding: Padding
    praise: float

    def clearest(self, label: str) -> Piece:
        return max(self.pieces, key=lambda piece: getattr(piece.odds, label))

    @property
    def own(self) -> str:
        """Its sentences that are plainly neither pasted nor filler."""
        return " ".join(text for text, odds in self.pieces if max(odds.unrelated, odds.filler) < _OWN)

    def features(self) -> np.ndarray:
        """``[SIGNS, 4]``, the last for the bias."""
        whole, padding, blame = self.whole.odds, self.padding, max(0.0, -self.praise)
        rows = [
            [whole.advert, self.clearest("advert").odds.advert, blame],
            [whole.incentive, self.clearest("incentive").odds.incentive, 0],
            [whole.service, 0, 0],
            [whole.unrelated, blame, 0],
            [whole.filler, blame, 0],
            [log1p(padding.mash), log1p(padding.repeats), log1p(said(padding.rest))],
        ]
        return np.array([[*row, 1] for row in rows])


def read_signs(reviews: Sequence[Review], models: Models, fitted: Fitted) -> list[Signs]:
    """For reviews that have words, and the default encoder."""
    texts, vectors = [review.words for review in reviews], np.array(first_reading(reviews, models))
    wholes = list(map(Piece, texts, fitted.odds(texts, vectors)))
    cut = [_pieces(whole, fitted) for whole in wholes]
    odds = iter(read_odds([text for some in cut for text in some], models, fitted, skim=True))
    return [
        Signs(
            whole=whole,
            pieces=[Piece(text, next(odds)) for text in some] or [whole],
            padding=padding_in(whole.text[:_CHARACTERS], fitted.mash),
            praise=praise(vector, models),
        )
        for whole, some, vector in zip(wholes, cut, vectors, strict=True)
    ]


def has_suspect_wording(text: str, fitted: Fitted) -> bool:
    """Whether a sentence is worded like an advert or an incentive, which the estimate can lose."""
    odds = map(fitted.wording_odds, split_sentences(ends(text, _CHARACTERS)))
    return any(max(one.advert, one.incentive) > _SUSPECT_WORDING for one in odds)


def praise(vector: np.ndarray, models: Models) -> float:
    return head_odds(vector, stars.shipped().text, models)


def _pieces(whole: Piece, fitted: Fitted) -> list[str]:
    """Those that are worth encoding: none unless it is suspect, and one in a faint or a plain case."""
    beyond = Odds(*(whole.odds - fitted.screen))
    if max(beyond) <= 0:
        return []
    pieces = split_sentences(ends(whole.text, _CHARACTERS))
    if beyond.filler > 0:  # It is often a clause after an honest one.
        pieces = [clause.strip() for sentence in pieces for clause in clauses(sentence)]
    pieces = [piece for piece in pieces if words(piece)]
    if len(pieces) < 2:
        return []
    odds = np.array(list(map(fitted.wording_odds, pieces)))[:, np.array(beyond) > 0]
    if max(beyond.unrelated, beyond.filler) <= 0 and (max(beyond) < _FAINTLY or odds.max(0).min() > 0):
        return [pieces[place] for place in np.unique(odds.argmax(0))]
    return [*pieces[:_SENTENCES], *pieces[_SENTENCES:][-_SENTENCES:]]

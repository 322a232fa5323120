"""From what is measured of a photo to the probability that it is wrong."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from ...evidence.detectors import largest

WORDS, LISTING_TEXT, LISTING_PHOTO = range(3)  # the sources that say what a photo should show
COSINES, MEASURES = 5, 7  # the measures are cosines, and then the overlap of trades and its log
PHOTO_MEASURES = [0, MEASURES - 1]  # those that mean the same between two photos

# Honest photos show accessories, uses and dishes that go unnamed. So these only rank, up to this conflict.
_MOST_FOR_A_THING, _MOST_FOR_A_DISH = 0.4, 0.5
_STRANGERS = 0.5  # the cosine up to which two photos have nothing in common
# The log odds above which an unnamed dish is flagged: if neither side is plainly one dish, and if both are.
_DISH_BAR = (2.7, 0.65)
_LEFT_TO_DISHES = 0.8  # "Lovely meal" fits no photo of food well, so there the names decide


@dataclass(frozen=True)
class Comparison:
    """What is measured of the P photos that reviewers posted, before any fitted weight is applied.

    Attributes:
        rows: ``[P]``, each photo's review.
        measures: ``[P, 3, MEASURES]``, against each source.
        certainty: ``[P, 3]``, how far each source says what to expect; 0 if it is missing.
        usual: ``[P, 3]``, how far the photo is among the usual scenes of each source's trade.
        shows: ``[P]``, how far the photo shows anything.
        pairs, likeness: ``[2, Q]`` and ``[Q]``, the ordered pairs of photos of one review, and their cosine.
        dining: ``[P]``, how far both it and the text are of a meal.
        dish: ``[P]``, the probability that it shows a dish, and none of those that are named.
        plain: ``[P]``, how far both it and a mention are plainly of one dish each.
    """

    rows: Tensor
    measures: Tensor
    certainty: Tensor
    usual: Tensor
    shows: Tensor
    pairs: Tensor
    likeness: Tensor
    dining: Tensor
    dish: Tensor
    plain: Tensor


@dataclass(frozen=True)
class Verdicts:
    """Each ``[P]``: the probabilities of another trade, thing and dish, and that anything can be told."""

    trade: Tensor
    thing: Tensor
    dish: Tensor
    certainty: Tensor

    @property
    def conflict(self) -> Tensor:
        return torch.maximum(self.certainty * _either(self.trade, _MOST_FOR_A_THING * self.thing), self.dish)


class Odds(nn.Module):
    """Logistic regressions. Sources share the say by their certainty, so any of them can clear a photo."""

    def __init__(self) -> None:
        super().__init__()
        self.trade = nn.Linear(MEASURES, 1)  # these two are for the words and the listing's title alike
        self.thing = nn.Linear(COSINES, 1)
        self.photo = nn.Linear(len(PHOTO_MEASURES), 1)
        self.likeness = nn.Linear(1, 2, bias=False)
        self.company = nn.Linear(1, 1, bias=False)

    def forward(self, found: Comparison) -> Verdicts:
        texts, listed = found.measures.split(LISTING_PHOTO, 1)
        by_texts = torch.cat([self.trade(texts), self.thing(texts[..., :COSINES])], -1)
        sources = torch.cat([by_texts, self.photo(listed[..., PHOTO_MEASURES]).expand(-1, -1, 2)], 1)
        shares = normalize(found.certainty, p=1, dim=-1)
        alone = (shares[..., None] * sources).sum(1)
        # A close-up is cleared by looking like another photo of the review that does match. Looking like
        # none of them only ranks, because the photos of one day out have nothing in common.
        photo, other = found.pairs
        matches = (-alone[other, 0]).sigmoid()
        likeness = largest((found.likeness - _STRANGERS) * matches, photo, alone.shape[0])[:, None]
        company = pad(self.company(largest(matches, photo, alone.shape[0])[:, None]), (1, 0))
        # A review of five photos is no likelier to have a wrong one than a review of one.
        count = torch.bincount(photo, minlength=alone.shape[0])[:, None] + 1
        trade, thing = (alone + self.likeness(likeness) + company - count.log()).sigmoid().unbind(-1)

        bar = _DISH_BAR[0] + found.plain * (_DISH_BAR[1] - _DISH_BAR[0])
        return Verdicts(
            trade=trade * (1 - (shares * found.usual).sum(-1)),
            thing=thing * (1 - _LEFT_TO_DISHES * found.dining),
            dish=_either(_MOST_FOR_A_DISH * found.dish, (2 * (found.dish.logit() - bar)).sigmoid()),
            certainty=found.certainty.amax(-1).sqrt() * found.shows,
        )


def _either(first: Tensor, second: Tensor) -> Tensor:
    return first + second - first * second

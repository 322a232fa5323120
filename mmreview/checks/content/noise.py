"""From the signs of noise in a review to the codes `advert`, `non-review`, `incentive` and `service-only`."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit, logit

from mmreview.checks.content.head import shipped
from mmreview.checks.content.padding import said
from mmreview.checks.content.signs import SIGNS, Signs, has_suspect_wording, praise, read_signs
from mmreview.checks.embedding import embed_words
from mmreview.checks.interface import Finding, Review
from mmreview.checks.models import Models, in_stages
from mmreview.checks.rates import CAUTION, HIGHEST_RATE, likeliest_odds
from mmreview.checks.wording import quoted

# By sign, its code and the start of its reason.
_SAYS = {
    "advert": ("advert", "The review reads as an advert"),
    "unrelated": ("non-review", "The text reads as pasted or unrelated, and not as a review"),
    "filler": ("non-review", "The text says that it is filler, and little else"),
    "padding": ("non-review", "The text is keyboard mash or repeats, with little else"),
    "incentive": ("incentive", "The review says that the product was given or the review rewarded"),
    "service": ("service-only", "The review is about delivery or the seller alone"),
}
# The rates that notes are taken to have. Those of flags are told from the export.
_NOTES = {"incentive": logit(0.02), "service": logit(0.08)}
_LIKELIEST = logit(HIGHEST_RATE) - CAUTION  # the prior of a flag in the worst export
_LITTLE = 36  # of `said`: some seven words
_MASH, _REPEATS = 8, 20  # characters, at least. With fewer, it may be laughter or a stretched word.
# Repeats beside a word are as often emphasis, so they count this much less. "ok" is too short to tell.
_EMPHASIS, _SHORTEST_WORD = 2, 3
_COMPLAINT_COST = 10  # times that of another false flag
_COMPLAINS = -2  # log odds of praise, below which words are a complaint
_KEPT = 400  # characters of a whole text that is its own evidence
_FAINTEST = 0.1  # the most conflict that a review has for being slight alone
_OTHER_ENCODER = (
    "Only the default text model finds adverts, non-reviews, incentives and service-only reviews."
)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sign:
    """One of `SIGNS`, with its log likelihood ratio and the words that show it."""

    name: str
    ratio: float
    quote: str


@dataclass(frozen=True)
class Noise:
    """The signs that speak against a review, and its likeness to those that people have called no review."""

    signs: list[Sign]
    junk: float

    def ratios(self) -> list[float]:
        found = {sign.name: sign.ratio for sign in self.signs}
        return [found.get(name, -np.inf) for name in SIGNS]

    def findings(self, priors: Mapping[str, float]) -> Iterator[Finding]:
        yield Finding(0, conflict=_FAINTEST * self.junk, reason="The text may say little.", code="non-review")
        for sign in self.signs:
            (code, says), belief = _SAYS[sign.name], float(expit(sign.ratio + priors[sign.name]))
            yield Finding(0, 0, belief, f"{says}: {quoted(sign.quote)}", code, sign.quote)


def prior_odds(export: Iterable[Noise]) -> dict[str, float]:
    """By sign. Where junk is rare, it takes more evidence for a flag to be right."""
    ratios = np.fromiter((one.ratios() for one in export), (np.float32, len(SIGNS)))
    return {name: likeliest_odds(own) - CAUTION for name, own in zip(SIGNS, ratios.T, strict=True)} | _NOTES


def read_noise(reviews: Sequence[Review], models: Models) -> list[Noise | None]:
    """None for a review without words or notices, and with an encoder that the head was not fitted to."""
    if not models.is_default("text"):
        models.once(_OTHER_ENCODER, lambda: _log.warning(_OTHER_ENCODER))
        return [None] * len(reviews)
    texts = [one for review in reviews for one in (review, *map(Review, review.notices)) if one.words]
    signs = in_stages(partial(read_signs, fitted=shipped()), texts, _is_doubted, models)
    read = iter(weighed(signs, shipped().signs, models))
    found: list[Noise | None] = []
    for review in reviews:
        own = next(read) if review.words else None
        noticed = [sign for _ in review.notices for sign in next(read).signs if sign.name == "incentive"]
        if noticed:
            own = own or Noise([], 0)
            own = replace(own, signs=[*own.signs, *noticed])
        found.append(own)
    return found


def _is_doubted(review: Signs) -> bool:
    """Whether a first reading comes near to a code. Padding is told without an encoder."""
    ratios = _ratios(review, shipped().signs)
    odds = (ratio + _NOTES.get(name, _LIKELIEST) for name, ratio in ratios.items() if name != "padding")
    return max(odds) > _LIKELIEST or has_suspect_wording(review.whole.text, shipped())


def _ratios(review: Signs, weights: np.ndarray) -> dict[str, float]:
    return dict(zip(SIGNS, (review.features() * weights).sum(1).tolist(), strict=True))


def weighed(reviews: Sequence[Signs], weights: np.ndarray, models: Models) -> list[Noise]:
    found = [list(_signs(one, weights)) for one in reviews]
    rests = [Review(rest if said(rest or "") else None) for some in found for _, rest in some]
    complains = (
        isinstance(one, np.ndarray) and praise(one, models) < _COMPLAINS for one in embed_words(rests, models)
    )
    return [
        Noise([sign for sign, _ in some if not next(complains)], float(expit(one.whole.odds.junk)))
        for one, some in zip(reviews, found, strict=True)
    ]


def _signs(review: Signs, weights: np.ndarray) -> Iterator[tuple[Sign, str | None]]:
    """Each with the little else that is said, which undoes it if that is a complaint."""
    ratios = _ratios(review, weights)
    padding, own, start = review.padding, review.own, review.whole.text[:_KEPT]
    rest = said(padding.rest)
    padded = padding.mash >= _MASH or padding.repeats >= (_REPEATS if rest > 1 else _MASH)
    if padded and rest <= min(_LITTLE, padding.mash + padding.repeats):
        emphasis = not padding.mash and rest >= _SHORTEST_WORD
        yield Sign("padding", ratios["padding"] - _EMPHASIS * emphasis, padding.quote), padding.rest
    if ratios["incentive"] > 0:
        yield Sign("incentive", ratios["incentive"], review.clearest("incentive").text), None
    if ratios["service"] + _NOTES["service"] > 0:
        yield Sign("service", ratios["service"], start), None
        return
    complaint = expit(max(ratios["service"], _COMPLAINS - review.praise))
    cost = float(np.log1p((_COMPLAINT_COST - 1) * complaint))
    if (ratio := ratios["advert"] - cost) > 0:
        yield Sign("advert", ratio, review.clearest("advert").text), None
    if said(own) <= max(_LITTLE, said(review.whole.text) / 4):
        for name in ("unrelated", "filler"):
            if ratios[name] > max(cost, ratios["advert"]):  # An advert is unrelated too.
                yield Sign(name, ratios[name] - cost, start), own

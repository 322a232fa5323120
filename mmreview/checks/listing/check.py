"""The listing check."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from heapq import nsmallest
from itertools import islice

import numpy as np
from scipy.special import expit, logit

from mmreview.checks.interface import THRESHOLD, WORDS, Check, Code, Finding, ListingFinding, Review, Wording
from mmreview.checks.listing.hijacking import MIN_SIDE, Hijacking, turning_point, weigh
from mmreview.checks.listing.matcher import Listing, Matcher
from mmreview.checks.listing.odds import MOST_HIJACKED, MOST_STRAYS, calibrated, prior_odds
from mmreview.checks.listing.pictures import photo_evidence, read_pictures
from mmreview.checks.listing.pooling import Survey, Suspicion
from mmreview.checks.listing.reading import ListingEntry, ListingReading
from mmreview.checks.listing.recalling import surroundings
from mmreview.checks.listing.subjects import Description, Subjects, named
from mmreview.checks.models import Models
from mmreview.checks.readings import History, Readings
from mmreview.checks.stars.scales import readable_rating
from mmreview.checks.wording import quoted, unit_rows
from mmreview.model.errors import InputError

_MAX_LISTINGS = 300  # that each review is compared with
_SAMPLE = 5_000
_MAX_REVIEWS = 100  # of a listing, that its other reviews are compared with
_ROWS_AT_ONCE = 500
_MARGIN = 1.0  # in log odds: more than a full reading moves a score
_HIJACKED_BOOST = 1.3  # in a hijacked listing, evidence against a review counts this much more
_SOME_EVIDENCE = -0.5  # from which a listing's reason counts a review
_FEATURES_FLAG_EVIDENCE = -4.6  # one review in a hundred is a stray, and no background is there to ask
_UNTOLD = "There is too little evidence of whether the review is about what is sold."
_DOUBTED = "The review may be about something else, but there is too little evidence for a flag."


@dataclass(frozen=True)
class _Fit:
    """A review's log ratios: of its words by the title alone, of them with the other reviews, of photos."""

    row: int
    recalled: bool
    sold: str | None  # as its listing was described when it was read
    time: float | None
    alone: float
    together: float
    photos: float
    quote: str | None
    subject: str | None
    errors: tuple[str, ...]


@dataclass(frozen=True)
class _Export:
    """What is learnt before any review is judged, with the log odds of a stray and of a hijacked listing.

    ``fits`` are of the reviews that it was learnt from, by listing.
    """

    survey: Survey
    matcher: Matcher | None
    stray: float
    hijacked: float
    fits: dict[str | None, list[_Fit]]


class ListingCheck(Check[ListingReading]):
    """Finds reviews of something else than what is sold, and listings that are full of them."""

    name = "listing"
    wording = Wording(
        compares="the review with what is sold, and with the item's other reviews",
        question="Is the review about something other than what is sold?",
        doubt="The review may be about something other than what is sold.",
        cause="about something else",
        needs="what is sold",
        codes=dict.fromkeys(("stray", "account", "flood"), Code()),
    )
    needs = (("text", "title", "image"), ("item", "item_title", "item_image"))
    reads = (*WORDS, "image", "item", "item_title", "item_image", "item_category", "rating", "features")
    reading = ListingReading
    uses = ("text", "photo")
    version = 4
    scores_items = True

    def read(self, reviews: Sequence[Review], models: Models) -> list[ListingReading | InputError | None]:
        said = [place for place, review in enumerate(reviews) if review.words or review.image]
        read = dict(zip(said, _read([reviews[one] for one in said], models), strict=True)) if said else {}
        for place, review in enumerate(reviews):
            if review.item and review.features is not None and review.features.any():
                features = unit_rows(review.features).astype(np.float16)
                read[place] = ListingReading(rating=readable_rating(review.rating), features=features)
        return [read.get(place) for place in range(len(reviews))]

    def judge(self, readings: Readings[ListingReading]) -> Iterator[Finding | ListingFinding]:
        survey = Survey(readings)
        if _has_features(readings):
            yield from (_of_features(row, survey) for row in survey.rows.tolist())
            return
        export = _learn(readings, survey)
        concerned = readings.items_with(survey.suspicion)
        for item, count in (one for one in readings.items() if one[0] in concerned):
            yield from _judge_listing(item, partial(readings.of_item, item), count, export)
        for entry in (one for one in readings.of_item(None) if not one.recalled):
            yield from _judge_listing(None, partial(iter, [entry]), 1, export)

    def doubts(self, readings: Readings[ListingReading], threshold: float) -> Iterator[int]:
        """Those near a flag with the reviews that it would name, and all of a listing that is."""
        if _has_features(readings):
            return
        near, near_a_listing = (expit(logit(one) - _MARGIN) for one in (threshold, THRESHOLD))
        for found in self.judge(readings):
            if isinstance(found, Finding) and found.conflict > near:
                yield from (found.row, *found.others)
            elif isinstance(found, ListingFinding) and found.conflict > near_a_listing:
                yield from (entry.row for entry in readings.of_item(found.item))

    def recall(self, readings: Readings[ListingReading], history: History) -> Iterable[int]:
        return surroundings(readings.postings(), history, _MAX_REVIEWS)


def _has_features(readings: Readings[ListingReading]) -> bool:
    return any(entry.reading.features is not None for entry in islice(readings, 1))


def _read(reviews: Sequence[Review], models: Models) -> Iterator[ListingReading | InputError | None]:
    subjects = models.once(Subjects, lambda: Subjects(models))
    listed = [bool(one.item or one.item_title or one.item_category or one.item_image) for one in reviews]
    pictures = read_pictures(
        [one if known else Review() for one, known in zip(reviews, listed, strict=True)], models
    )
    for review, words, description, shown in zip(
        reviews, subjects.words(reviews, models), subjects.descriptions(reviews), pictures, strict=True
    ):
        if isinstance(words, InputError):
            yield InputError(f"text: {words}")
        elif isinstance(description, InputError):
            yield InputError(f"item_title: {description}")
        elif (words or review.image) and (review.item or description or review.item_image):
            yield ListingReading(words, description, shown, readable_rating(review.rating))
        else:
            yield None


def _learn(readings: Readings[ListingReading], survey: Survey) -> _Export:
    chosen = nsmallest(_MAX_LISTINGS, readings.items(), lambda one: zlib.crc32(one[0].encode()))
    samples = [(item, _spread(readings.of_item(item), count)) for item, count in chosen]
    listings = [_listing(item, _credible(sample, survey)) for item, sample in samples]
    words = [entry.reading.words for entry in readings.sample(_SAMPLE) if entry.reading.words]
    matcher = Matcher([one for one in listings if one.reviews], words) if words else None
    fits: dict[str | None, list[_Fit]] = {
        item: list(_compare(item, iter(some), _credible(some, survey), matcher)) for item, some in samples
    }
    strays = [calibrated("review", one.together + one.photos) for some in fits.values() for one in some]
    hijacked = [calibrated("listing", _weigh(some, survey).evidence) for some in fits.values()]
    priors = prior_odds(np.array(strays), MOST_STRAYS), prior_odds(np.array(hijacked), MOST_HIJACKED)
    return _Export(survey, matcher, *priors, fits)


def _credible(entries: list[ListingEntry], survey: Survey) -> list[ListingEntry]:
    """Those that may show what their listing sells. If none may, they are all there is to go by."""
    return [one for one in entries if not survey.discredits(one.row)] or entries


def _spread(entries: Iterator[ListingEntry], count: int) -> list[ListingEntry]:
    """At most `_MAX_REVIEWS` of a listing's reviews, evenly over its time."""
    return list(islice(entries, 0, None, -(-count // _MAX_REVIEWS)))


def _listing(item: str | None, entries: Sequence[ListingEntry]) -> Listing:
    """Described as in its latest review."""
    description = next((one.reading.description for one in entries[::-1] if one.reading.description), None)
    return Listing(item, description, [one.reading.words for one in entries if one.reading.words])


def _judge_listing(
    item: str | None, entries: Callable[[], Iterator[ListingEntry]], count: int, export: _Export
) -> Iterator[Finding | ListingFinding]:
    survey, matcher = export.survey, export.matcher
    sample = _spread(entries(), count)
    if len(sample) == count:
        entries = partial(iter, sample)
    description = _listing(item, sample).description
    credible = _credible(sample, survey)
    fits = export.fits.get(item, [])
    if len(fits) < count:
        fits = list(_compare(item, entries(), credible, matcher))
    hijacking = _weigh(fits, survey)

    # Without a description, the latest reviews show what is sold now, unless they may be planted.
    dated = [(one, one.reading.words) for one in credible if one.time is not None and one.reading.words]
    if description is None and len(dated) >= 2 * MIN_SIDE and len(sample) - len(credible) < MIN_SIDE:
        vectors = np.array([words.vector.ravel() for _, words in dated], np.float32)
        turn = turning_point(vectors, np.array([words.weight for _, words in dated]))
        by_latest = list(_compare(item, entries(), [one for one, _ in dated[turn:]], matcher))
        changed = _weigh(by_latest, survey)
        if changed.change is not None and changed.evidence < hijacking.evidence:
            flagged = calibrated("listing", changed.evidence) < export.hijacked
            fits, hijacking = (by_latest if flagged else fits), changed
    hijacked = float(expit(export.hijacked - calibrated("listing", hijacking.evidence)))

    sold = _sold(description, sample)
    # Too few reviews show no swap. Nor do reviews that are only unlike each other, or unlike a category,
    # since a "Lounge" may hold any clothes.
    is_told = (description and description.titled) or _is_shown(sample)
    if len(fits) < MIN_SIDE or not (is_told or hijacking.change is not None):
        hijacked = min(hijacked, float(expit(export.hijacked)))
    sold = sold or f"what the listing's {'other' if hijacking.change is None else 'latest'} reviews describe"
    when = _when(fits, hijacking) if hijacked > THRESHOLD else ""
    suspected = range(len(fits))[hijacking.foreign]
    latest = tuple(fit.row for fit in fits if not fit.recalled)[-1:]
    for place, fit in enumerate(fits):
        changed_since = hijacking.change is not None or fit.sold != (description and description.text)
        finding = _finding(fit, export.stray, hijacked * (place in suspected), sold, when)
        if fit.recalled and changed_since and hijacked > THRESHOLD and place in suspected:
            finding = replace(finding, others=latest)  # It shows what the listing has become.
        yield _pooled(finding, survey.suspicion(fit.row), fit.together + fit.photos, fit.quote)
    if item is not None:
        yield ListingFinding(item, hijacked, _listing_reason(fits, sold, when))


def _sold(description: Description | None, entries: Sequence[ListingEntry]) -> str | None:
    if description:
        return f"what is sold, {quoted(description.text, 60)}"
    return "what the listing's photo shows" if _is_shown(entries) else None


def _is_shown(entries: Sequence[ListingEntry]) -> bool:
    return any((one.reading.pictures.words, one.reading.pictures.photos) != (None, None) for one in entries)


def _compare(
    item: str | None, entries: Iterator[ListingEntry], others: Sequence[ListingEntry], matcher: Matcher | None
) -> Iterator[_Fit]:
    """Each entry against the listing as ``others`` show it."""
    listing = _listing(item, others)
    profile = matcher.profile(listing) if matcher and listing.reviews else None
    rows = (one.row for one in others if one.reading.words)
    voices = dict(zip(rows, profile.voices, strict=True)) if profile else {}
    photos = {
        one.row: one.reading.pictures.vector for one in others if one.reading.pictures.vector is not None
    }
    while batch := list(islice(entries, _ROWS_AT_ONCE)):
        worded = {one.row: one.reading.words for one in batch if one.reading.words}
        by_words = {}
        if matcher and profile and worded:
            own_voices = np.array([voices.get(row, 0) for row in worded], np.float32)
            evidence = matcher.evidence(list(worded.values()), profile, own_voices)
            by_words = dict(zip(worded, evidence.T, strict=True))
        for entry in batch:
            words, pictures = entry.reading.words, entry.reading.pictures
            alone, together = by_words.get(entry.row, (0.0, 0.0))
            if pictures.words is not None:
                alone, together = pictures.words, together + pictures.words
            other_photos = [vector for row, vector in photos.items() if row != entry.row]
            yield _Fit(
                entry.row,
                entry.recalled,
                entry.reading.description.text if entry.reading.description else None,
                entry.time,
                float(alone),
                float(together),
                photo_evidence(pictures, other_photos),
                words.text if words else None,
                named(words, listing.description) if words else None,
                pictures.errors,
            )


def _weigh(fits: Sequence[_Fit], survey: Survey) -> Hijacking:
    """Strays that their accounts explain show no swap of the product."""
    evidence = np.array([0 if survey.blames_account(one.row) else one.alone + one.photos for one in fits])
    return weigh(evidence, sum(one.time is not None for one in fits))


def _when(fits: Sequence[_Fit], hijacking: Hijacking) -> str:
    if hijacking.change is None:
        return ""
    last, first = (_day(fits[hijacking.change + step].time or 0) for step in (-1, 0))
    return "; the listing's subject changed " + (
        f"on {first}" if first == last else f"between about {last} and {first}"
    )


def _day(time: float) -> str:
    try:
        return (datetime.fromtimestamp(0, UTC) + timedelta(seconds=time)).date().isoformat()
    except OverflowError:
        return f"time {time:g}"


def _finding(fit: _Fit, odds: float, hijacked: float, sold: str, when: str) -> Finding:
    """In a hijacked listing, the other reviews vouch for nothing. Vague words can't be told there either."""
    words = hijacked * fit.alone + (1 - hijacked) * fit.together
    evidence = words + fit.photos
    evidence *= 1 + _HIJACKED_BOOST * hijacked * (evidence < 0)
    conflict = float(expit(odds - calibrated("review", evidence)))
    agree = (1 - conflict) * max(0.0, float(np.tanh(evidence / 2)))
    finding = Finding(fit.row, agree, conflict, code="stray", errors=fit.errors)
    if evidence >= 0:
        fits = "The words fit" if words >= fit.photos else "A photo fits"
        return replace(finding, note=f"{fits} what is sold." if finding.tells else _UNTOLD)
    seem = "seem to" if conflict > THRESHOLD else "may"
    if words < fit.photos:
        said = f"The words {quoted(fit.quote or '')} {seem} be about {_instead(fit.subject, sold)}"
        finding = replace(finding, quote=fit.quote)
    else:
        said = f"The photos {seem} show {_instead(None, sold)}"
    note = _DOUBTED if conflict > THRESHOLD / 2 else _UNTOLD
    return replace(finding, reason=f"{said}{when if hijacked else ''}.", note=note)


def _listing_reason(fits: Sequence[_Fit], sold: str, when: str) -> str | None:
    strays = sorted(
        (one for one in fits if one.alone + one.photos < _SOME_EVIDENCE), key=lambda one: one.alone
    )
    if not strays:
        return None
    votes = Counter(one.subject for one in strays if one.subject)
    about = _instead(next((one for one in votes if 2 * votes[one] > max(2, votes.total())), None), sold)
    its = "its latest" if any(one.recalled for one in fits) else "its"
    example = f" One says {quoted(strays[0].quote)}." if strays[0].quote else ""
    return f"{len(strays)} of {its} {len(fits)} reviews seem to be about {about}{when}.{example}"


def _instead(subject: str | None, sold: str) -> str:
    return f"something else ({subject}), not {sold}" if subject else f"something other than {sold}"


def _of_features(row: int, survey: Survey) -> Finding:
    ratio = float(survey.ratios[row])
    conflict = float(expit(_FEATURES_FLAG_EVIDENCE - ratio))
    agree = (1 - conflict) * max(0.0, float(np.tanh(ratio / 2)))
    reason = "Its features are unlike those of the listing's other reviews." if ratio < 0 else None
    return _pooled(Finding(row, agree, conflict, reason, "stray"), survey.suspicion(row), ratio, None)


def _pooled(finding: Finding, suspicion: Suspicion | None, evidence: float, quote: str | None) -> Finding:
    """With the doubt that its account or its listing adds. The kinder of its two log ratios counts."""
    if suspicion is None:
        return finding
    evidence = max(evidence, suspicion.ratio)
    conflict = suspicion.conflict(evidence)
    if conflict <= finding.conflict:
        return finding
    raised = replace(finding, conflict=conflict, agree=min(finding.agree, 1 - conflict))
    if finding.conflict > THRESHOLD:  # the flag needs no other review
        return raised
    code, whose = ("account", "by its account") if suspicion.by_account else ("flood", "of its listing")
    reason = f"{suspicion.witnesses} other reviews {whose} seem to be about something other than what is sold"
    if evidence < 0:
        reason += f", and so does this one: {quoted(quote)}" if quote else ", and so does this one."
    else:
        reason, quote = f"{reason}.", None
    return replace(raised, reason=reason, code=code, quote=quote, others=suspicion.others)

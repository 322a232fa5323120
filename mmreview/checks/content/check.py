"""The content check. Its sources say which codes hold, and a policy what each code makes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from mmreview.checks.cleaning.pieces import hashed
from mmreview.checks.content.contacts import Contacts, read_contacts, shop_sites
from mmreview.checks.content.noise import Noise, prior_odds, read_noise
from mmreview.checks.content.patterns import Pattern, read_patterns
from mmreview.checks.content.rules import Rule
from mmreview.checks.content.screenshots import read_screenshots
from mmreview.checks.interface import (
    FINE,
    THRESHOLD,
    WORDS,
    Check,
    Code,
    Finding,
    Review,
    Wording,
    own_question,
)
from mmreview.checks.models import Models, any_opened
from mmreview.checks.policy import Policy
from mmreview.checks.readings import History, Readings
from mmreview.model.errors import InputError, checked_text

_CODES = {
    "advert": Code("flag", "Does it promote something else, or send the reader elsewhere?"),
    "contact": Code("flag", "Does it give a link, number, address or handle that is not the shop's own?"),
    "non-review": Code("flag", "Is it filler or unrelated text, with little else said?"),
    "incentive": Code("note", "Does it say that the product was free, or the review rewarded?"),
    "service-only": Code("note", "Is it about delivery or the seller alone?"),
    "screenshot": Code("note", "Is the photo a screen, a document or a blank?"),
}


@dataclass(frozen=True)
class ContentReading:
    """``noise`` and ``contacts`` give findings once the export has shown its rates and its own sites."""

    found: list[Finding]
    noise: Noise | None
    contacts: Contacts | None
    errors: tuple[str, ...]


class ContentCheck(Check[ContentReading]):
    """Finds what belongs in no review, and what a shop's policy adds to that."""

    name = "content"
    wording = Wording(
        compares="its words and photos with what a review may hold",
        question="Is it an advert, or something else that is no review?",
        doubt="It may be an advert, or no review.",
        cause="not allowed in a review",
        needs="words or a photo",
        codes=_CODES,
    )
    needs = (("text", "title", "image"),)
    reads: tuple[str, ...] = (*WORDS, "image")
    reading = ContentReading
    uses = ("photo", "text")
    _patterns: tuple[tuple[str, str], ...] = ()  # each after its code
    _rules: Sequence[Rule] = ()
    _own: Sequence[str] = ()

    def under(self, policy: Policy) -> Self:
        """With the codes that it adds, too."""
        other, rules = type(self)(), [Rule(one.model, one.labels, one.fingerprint) for one in policy.models]
        other._patterns = tuple((code, one) for code, some in policy.patterns.items() for one in some)
        other._rules, other._own = rules, policy.own
        other.reads = tuple(dict.fromkeys([*other.reads, *(name for one in rules for name in one.reads())]))
        if policy.patterns or rules:  # No reading by other rules is kept, not even for a photo that is gone.
            other.version += _key([policy.patterns, policy.models])
        codes = dict(_CODES)
        for code in (*policy.patterns, *(code for rule in rules for code in rule.codes_given())):
            codes.setdefault(code, Code("flag", own_question(code)))
        codes |= {code: Code(codes[code].action, asked) for code, asked in policy.questions.items()}
        other.wording = replace(other.wording, codes=codes)
        return Check.under(other, policy)

    def read(self, reviews: Sequence[Review], models: Models) -> list[ContentReading | InputError | None]:
        readings: list[ContentReading | InputError | None] = [*map(_fault, reviews)]
        places = [place for place, one in enumerate(reviews) if not readings[place] and _is_readable(one)]
        if not (some := [reviews[place] for place in places]):
            return readings
        patterns = models.once(self._patterns, lambda: [Pattern(*one) for one in self._patterns])
        sources = [read_screenshots(some, models), read_patterns(some, patterns)]
        # Only a rule's model can be unsure.
        sure = [[[*map(_sure, found)] for found in source] for source in sources]
        ruled = [rule.read(some, models) for rule in self._rules]
        noises, contacts = read_noise(some, models), read_contacts(some, models)
        for place, noise, given, *each in zip(places, noises, contacts, *sure, *ruled, strict=True):
            found = [one for own in each for one in own]
            errors = tuple(error for one in found for error in one.errors)
            readings[place] = ContentReading([one for one in found if not one.errors], noise, given, errors)
        return readings

    def judge(self, readings: Readings[ContentReading]) -> Iterator[Finding]:
        linking = ((entry.user, contacts) for entry in readings if (contacts := entry.reading.contacts))
        own = {*self._own, *shop_sites(linking)}
        priors = prior_odds(noise for entry in readings.own() if (noise := entry.reading.noise))
        for entry in readings.own():
            reading = entry.reading
            judged = list(reading.noise.findings(priors) if reading.noise else ())
            if reading.contacts and (contact := reading.contacts.finding(own)):
                judged.append(contact)
            elif reading.contacts:  # To send readers to the shop's own address is no advert.
                given = [one.written for one in reading.contacts.found]
                judged = [one for one in judged if not _advertises(one, given)]
            for one in self._kept([*reading.found, *map(_sure, judged)]):
                yield replace(one, row=entry.row, errors=reading.errors)

    def recall(self, readings: Readings[ContentReading], history: History) -> Iterable[int]:
        """Those that show whether a site that the export links to is the shop's own."""
        sites = {site for one in readings if one.reading.contacts for site in one.reading.contacts.linked}
        return {review for some in history.filed_under(map(_key, sites)).values() for review in some}

    def keys(self, reading: ContentReading) -> Iterable[int]:
        return map(_key, {*reading.contacts.linked, *reading.contacts.sites} if reading.contacts else ())

    def _kept(self, found: Sequence[Finding]) -> Iterable[Finding]:
        """The strongest of each code that holds, and the strongest of all that could be flags."""
        ranked = sorted(found, key=lambda one: one.conflict)
        kept = {one.code: one for one in ranked if one.conflict > THRESHOLD}
        flagging = [one for one in ranked if self.wording.code(one.code).action == "flag"]
        worst = flagging[-1] if flagging else Finding(0, agree=1.0, code=FINE)
        unsure = max(flagging, key=lambda one: one.uncertainty, default=worst)
        if not unsure.tells:
            worst = replace(worst, agree=max(0.0, 1 - worst.conflict - unsure.uncertainty), note=unsure.note)
        kept[worst.code] = replace(worst, note=worst.note or "Nothing in it breaks the rules for a review.")
        return [one for one in kept.values() if self.wording.code(one.code).action != "nothing"]


def _is_readable(review: Review) -> bool:
    return bool(review.words or review.notices) or any_opened(review.image)


def _fault(review: Review) -> InputError | None:
    for name in WORDS:
        try:
            checked_text(getattr(review, name) or "")
        except InputError as error:
            return error.at(name)
    return None


def _advertises(finding: Finding, addresses: Sequence[str]) -> bool:
    return finding.code == "advert" and any(one in (finding.quote or "") for one in addresses)


def _key(value: object) -> int:
    return hashed(ascii(value)) % 2**60


def _sure(finding: Finding) -> Finding:
    return replace(finding, agree=1 - finding.conflict)

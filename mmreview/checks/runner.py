"""The one runner of checks: it reads reviews a batch at a time, then has each check judge its readings."""

import contextlib
import logging
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from mmreview import __version__
from mmreview.checks.cleaning.stock import Stock
from mmreview.checks.interface import Check, Finding, ListingFinding, Review
from mmreview.checks.models import Models
from mmreview.checks.profile import Profile
from mmreview.checks.readings import Posting, Readings, to_json
from mmreview.checks.results import ReviewResult, combine
from mmreview.checks.weights import Role
from mmreview.model.errors import InputError

_SECONDS_A_NOTICE = 30
_log = logging.getLogger(__name__)


class Read(NamedTuple):
    """One check's reading of a review as JSON, if it has one, and why parts could not be used."""

    reading: str | None = None
    errors: tuple[str, ...] = ()


@dataclass(frozen=True)
class Versions:
    """What is behind a runner's findings.

    Attributes:
        weights: By check, and by the role of each model that it uses, what `Models.weights` gives.
        recipes: By check, all that its readings depend on besides the review.
        methods: By check, the part of that which must be the same for two readings to be compared. It ends
            with any photo model, which an export without photos does not have.
    """

    weights: dict[str, dict[Role, str]]
    recipes: dict[str, str]
    methods: dict[str, str]

    @property
    def fingerprint(self) -> str:
        return ascii(self.recipes)


@dataclass(frozen=True)
class Runner:
    """Some checks, their models, and the stock that reviews are cleaned of before a check reads them.

    Threads that share the models take turns, a batch at a time.
    """

    checks: Sequence[Check]
    models: Models
    stock: Stock = field(default_factory=Stock)

    def versions(self, columns: Collection[str]) -> Versions:
        """For an export with these columns. This loads those of its models that are not the default."""
        unused = () if {"image", "item_image"} & {*columns} else ("photo",)
        weights, recipes, methods = {}, {}, {}
        with self.models.lock:
            for check in self.checks:
                roles = [role for role in check.uses if role not in unused]
                weights[check.name] = {role: self.models.weights(role) for role in roles}
                settings = [self.models.settings(role) for role in roles]
                kind = type(check).__qualname__
                own = {name: value for name, value in vars(check).items() if name != "wording"}
                recipe = ascii(
                    [__version__, kind, check.version, own, settings, check.skims and self.models.fast]
                )
                recipes[check.name] = re.sub(" at 0x[0-9a-f]+", "", recipe)  # the same in every process
                used = [weights[check.name][role] for role in sorted(roles, key=lambda role: role == "photo")]
                methods[check.name] = "".join(f"{part} " for part in (kind, check.version, *used))
        return Versions(weights, recipes, methods)

    def read(self, reviews: Sequence[Review], *, skim: bool = False) -> list[dict[str, Read]]:
        """For each review, by check. With ``skim``, the caller must read again what the checks doubt."""
        reviews = list(map(self.stock.clean, reviews))
        with self.models.lock:
            each = {check.name: _read(check, reviews, self.models, skim) for check in self.checks}
        return [{name: read[place] for name, read in each.items()} for place in range(len(reviews))]

    @staticmethod
    def judge(
        check: Check, readings: Readings, errors: Mapping[int, tuple[str, ...]]
    ) -> Iterator[Finding | ListingFinding]:
        """At least one finding for each own row. ``errors`` is by row."""
        told: dict[int, tuple[str, ...]] = {}  # by row, its findings' codes
        noticed = time.monotonic()
        for found in check.judge(readings):
            if isinstance(found, Finding):
                if not 0 < found.row <= readings.last_row or found.code in told.get(found.row, ()):
                    raise InputError(
                        f"the check {check.name} may give one finding for each entry's row and code"
                    )
                told[found.row] = (*told.get(found.row, ()), found.code)
                if found.row in errors:
                    found = replace(found, errors=(*errors[found.row], *found.errors))
            if not 0 <= found.conflict <= 1:
                raise InputError(f"the check {check.name} gave a conflict of {found.conflict}; use 0 to 1")
            yield check.wording.code(found.code).applied(found) if isinstance(found, Finding) else found
            if time.monotonic() > noticed + _SECONDS_A_NOTICE:
                _log.info("%s: %d of %d reviews compared.", check.name, len(told), len(readings))
                noticed = time.monotonic()
        own = range(1, readings.last_own + 1)
        yield from (Finding(row, errors=errors.get(row, ())) for row in own if row not in told)

    def results(
        self, reviews: Sequence[Review], read: Sequence[Mapping[str, Read]], profile: Profile
    ) -> list[ReviewResult]:
        """For reviews that are kept in no store, taken as one export."""
        postings = [Posting(self.stock.account(one.user), one.item, one.time) for one in reviews]
        findings: list[dict[str, list[Finding]]] = [defaultdict(list) for _ in reviews]
        listings: dict[str | None, ListingFinding] = {}
        for check in self.checks:
            own = {row: one[check.name] for row, one in enumerate(read, 1)}
            readings = {row: one.reading for row, one in own.items() if one.reading is not None}
            errors = {row: one.errors for row, one in own.items()}

            def fetch(rows: Sequence[int], readings: Mapping[int, str] = readings) -> list[str]:
                return [readings[row] for row in rows]

            for found in self.judge(check, Readings(check.reading, postings, list(readings), fetch), errors):
                if isinstance(found, Finding):
                    findings[found.row - 1][check.name].append(found)
                else:
                    listings[found.item] = found
        return [
            combine(row, found, profile.checks, listings.get(review.item), review.item)
            for row, (review, found) in enumerate(zip(reviews, findings, strict=True), 1)
        ]

    def read_each(self, reviews: Sequence[Review]) -> list[dict[str, Read]]:
        """Each review as an export of one, which a check skips if it lacks a column."""
        read = [dict.fromkeys((check.name for check in self.checks), Read()) for _ in reviews]
        reviews = list(map(self.stock.clean, reviews))
        with self.models.lock:
            for check in self.checks:
                places = [place for place, review in enumerate(reviews) if not check.lacks(review.columns)]
                some = _read(check, [reviews[place] for place in places], self.models)
                for place, one in zip(places, some, strict=True):
                    read[place][check.name] = one
        return read

    def check_each(self, reviews: Sequence[Review], profile: Profile) -> list[ReviewResult]:
        """Each review alone, whichever others the models read with it."""
        read = self.read_each(reviews)
        return [self.results([review], [one], profile)[0] for review, one in zip(reviews, read, strict=True)]


def _read(check: Check, reviews: Sequence[Review], models: Models, skim: bool = False) -> list[Read]:
    models = models.exactly() if check.skims and not skim else models
    # The cache must know whose vectors it holds, to erase them. A check without models needs none.
    with models.features.by(one.user for one in reviews) if check.uses else contextlib.nullcontext():
        readings = check.read(reviews, models) if reviews else []
    return [
        Read(None, (str(one),))
        if isinstance(one, InputError)
        else Read(None if one is None else to_json(one))
        for _, one in zip(reviews, readings, strict=True)
    ]

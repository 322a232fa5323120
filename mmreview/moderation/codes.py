"""The codes that a moderator can mark a review with."""

from collections import Counter

from mmreview.checks.catalog import CHECKS
from mmreview.checks.interface import checked_code
from mmreview.store.database import Store
from mmreview.store.decisions import CONTENT, Subject, codes_decided
from mmreview.store.records import actions


def is_shops_own(subject: Subject) -> bool:
    return subject.can_mark and subject.code not in CHECKS[CONTENT].wording.codes


def known_codes(store: Store) -> list[str]:
    """Those that were decided on, most often first, then the others that a policy or the check names."""
    used = Counter(codes_decided(store))
    subjects = dict.fromkeys([*dict(used.most_common()), *actions(store)])
    return [one.code for one in subjects if one.can_mark]


def typed_code(store: Store, typed: str) -> str:
    """``Wrong size`` is ``wrong-size``, unless the store knows it with capitals."""
    code = "-".join(typed.lower().split())
    return next((one for one in known_codes(store) if one.lower() == code), None) or checked_code(code)

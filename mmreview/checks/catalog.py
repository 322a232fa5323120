"""Every check, by name."""

import re
from collections.abc import Sequence

from mmreview.checks.content.check import ContentCheck
from mmreview.checks.interface import Check
from mmreview.checks.listing.check import ListingCheck
from mmreview.checks.photo import PhotoCheck
from mmreview.checks.policy import NO_POLICY, Policy
from mmreview.checks.reuse.check import ReuseCheck
from mmreview.checks.stars.check import StarsCheck
from mmreview.checks.stars.scales import Scale
from mmreview.model.errors import InputError

CHECKS: dict[str, Check] = {
    check.name: check for check in (PhotoCheck(), StarsCheck(), ListingCheck(), ReuseCheck(), ContentCheck())
}


def register_check(check: Check) -> None:
    """Run this check too, in every audit, server and demo of this process. It replaces one of its name."""
    if not isinstance(check, Check):
        raise InputError(f"give an instance of a subclass of mmreview.Check, not {check!r}")
    if lacking := [
        name for name in ("name", "wording", "needs", "reads", "reading") if not hasattr(check, name)
    ]:
        raise InputError(f"the check {type(check).__name__} must set {', '.join(lacking)}")
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", check.name) or check.name in ("item", "mmreview"):
        raise InputError(f"{check.name!r} can't name a check's columns; use another word, in lower case")
    CHECKS[check.name] = check


def on_scale(checks: Sequence[Check], scale: Scale | None) -> list[Check]:
    """The same checks, for ratings on this scale."""
    return [check.on(scale) if type(check) is StarsCheck else check for check in checks]


def chosen_checks(names: str | Sequence[str] | None, policy: Policy = NO_POLICY) -> list[Check]:
    """The named checks, or all, with a shop's rules."""
    names = list(CHECKS) if names is None else names
    asked = {name.strip().lower() for name in (names.split(",") if isinstance(names, str) else names)} - {""}
    if not asked or asked - CHECKS.keys():
        fault = f"there is no check {min(asked - CHECKS.keys())!r}" if asked else "no check was named"
        raise InputError(f"{fault}; choose from {', '.join(CHECKS)}")
    return [check.under(policy) for name, check in CHECKS.items() if name in asked]

"""Check reviews against a store and keep them there, and know whether the store can be used."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Sequence
from functools import cached_property

from mmreview.batch.audit.posting import Posts
from mmreview.checks.interface import Review
from mmreview.checks.policy import Policy
from mmreview.checks.profile import Profile
from mmreview.checks.results import ReviewResult
from mmreview.checks.runner import Runner
from mmreview.serve.batching import Outage
from mmreview.store.database import Store, StoreError

_SECONDS_A_PROBE = 2
_SECONDS_A_SIGN = 10  # for which a success or a failure says how the store is
_log = logging.getLogger(__name__)


class Keeper:
    """A thread probes the store, as a load balancer sends nothing to a server until it is healthy again."""

    def __init__(self, store: Store, runner: Runner, profile: Profile, policy: Policy) -> None:
        self._store, self._runner, self._profile, self._policy = store, runner, profile, policy
        self._reached, self._failed = time.monotonic(), -math.inf
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._probe, name="mmreview-store", daemon=True)
        self._thread.start()

    @property
    def is_healthy(self) -> bool:
        """A probe writes nothing, so only a review shows that a disk is full."""
        return _is_recent(self._reached) and not _is_recent(self._failed)

    def check(self, reviews: Sequence[Review]) -> list[ReviewResult]:
        try:
            results = self._posts.check(reviews)
        except (StoreError, OSError) as error:
            self._failed = time.monotonic()
            if len(reviews) > 1 and _is_recent(self._reached):
                raise  # It may refuse only one of them, so each is tried alone.
            _log.error("A review could not be kept: %s", error)
            raise Outage from error
        self._reached, self._failed = time.monotonic(), -math.inf
        return results

    def close(self) -> None:
        self._closed.set()
        self._thread.join(_SECONDS_A_SIGN)

    @cached_property
    def _posts(self) -> Posts:
        """Not before it is needed, as it loads models."""
        return Posts(self._store, self._runner, self._profile, self._policy)

    def _probe(self) -> None:
        while not self._closed.wait(_SECONDS_A_PROBE):
            with contextlib.suppress(StoreError, OSError):
                with self._store.writing():
                    pass
                self._reached = time.monotonic()


def _is_recent(moment: float) -> bool:
    return time.monotonic() - moment < _SECONDS_A_SIGN

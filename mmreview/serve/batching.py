"""One thread runs the models, on whichever reviews have gathered while it was busy."""

import logging
import threading
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from itertools import islice
from typing import TypeAlias

from mmreview.checks.interface import Review
from mmreview.checks.results import ReviewResult

_Jobs: TypeAlias = dict[Future[ReviewResult], Review]

_BATCH_SIZE = 32
FAILED = ReviewResult(1, "error", 0, [], "the checks failed on this review; see the log", {})
_log = logging.getLogger(__name__)


class QueueFull(Exception):
    """There is no room for a request's reviews."""


class Outage(Exception):
    """None of a batch's reviews can be checked now. It is raised by each of their results."""


class Batcher:
    """A queue of at most ``capacity`` reviews. Nothing waits for a batch to fill, so one review is quick."""

    def __init__(self, check: Callable[[Sequence[Review]], list[ReviewResult]], capacity: int) -> None:
        self._check, self.capacity = check, capacity
        self._jobs: _Jobs = {}
        self._changed, self._closed = threading.Condition(), False
        self._thread = threading.Thread(target=self._work, name="mmreview-checks", daemon=True)
        self._thread.start()

    @property
    def waiting(self) -> int:
        return len(self._jobs)

    @property
    def is_full(self) -> bool:
        return self.waiting >= self.capacity

    def submit(self, reviews: Sequence[Review]) -> list[Future[ReviewResult]]:
        """Takes all of the reviews or none. One that is cancelled in time gives up its place."""
        jobs: _Jobs = {Future(): review for review in reviews}
        for result in jobs:
            result.add_done_callback(self._drop)
        with self._changed:
            if self._closed or self.waiting + len(jobs) > self.capacity:
                raise QueueFull
            self._jobs |= jobs
            self._changed.notify()
        return list(jobs)

    def close(self) -> None:
        """Returns once every review has its result."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _drop(self, result: Future[ReviewResult]) -> None:
        with self._changed:
            self._jobs.pop(result, None)

    def _work(self) -> None:
        while self._jobs or not self._closed:
            self._run(self._take())

    def _take(self) -> _Jobs:
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._closed)
            jobs = {result: self._jobs.pop(result) for result in list(islice(self._jobs, _BATCH_SIZE))}
        return {result: review for result, review in jobs.items() if result.set_running_or_notify_cancel()}

    def _run(self, jobs: _Jobs) -> None:
        try:
            results = self._check(list(jobs.values())) if jobs else []
        except Outage as error:
            for job in jobs:
                job.set_exception(error)
            return
        except Exception as error:  # Whatever one review breaks, the others in its batch are answered.
            if len(jobs) > 1:
                for job, review in jobs.items():
                    self._run({job: review})
                return
            # Not the error's message, which may quote the review.
            where = "".join(traceback.format_tb(error.__traceback__))
            _log.error("A review could not be checked: %s at\n%s", type(error).__name__, where)
            results = [FAILED]
        for job, result in zip(jobs, results, strict=True):
            job.set_result(result)

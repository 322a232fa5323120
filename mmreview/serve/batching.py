"""One thread runs the models, on whichever reviews have gathered while it was busy."""

import logging
import threading
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from mmreview.checks.interface import Review
from mmreview.checks.results import ReviewResult

_BATCH_SIZE = 32
_FAILED = ReviewResult(1, "error", 0, [], "the checks failed on this review; see the log", {})
_log = logging.getLogger(__name__)


class QueueFull(Exception):
    """There is no room for a request's reviews."""


@dataclass(frozen=True)
class _Job:
    review: Review
    result: Future[ReviewResult] = field(default_factory=Future)


class Batcher:
    """A queue of at most ``capacity`` reviews. Nothing waits for a batch to fill, so one review is quick."""

    def __init__(self, check: Callable[[Sequence[Review]], list[ReviewResult]], capacity: int) -> None:
        self._check, self.capacity = check, capacity
        self._jobs: deque[_Job] = deque()
        self._changed, self._closed = threading.Condition(), False
        self._thread = threading.Thread(target=self._work, name="mmreview-checks", daemon=True)
        self._thread.start()

    @property
    def waiting(self) -> int:
        return len(self._jobs)

    def submit(self, reviews: Sequence[Review]) -> list[Future[ReviewResult]]:
        """Takes all of the reviews or none. One that is cancelled in time is not checked."""
        jobs = [_Job(review) for review in reviews]
        with self._changed:
            if self._closed or self.waiting + len(jobs) > self.capacity:
                raise QueueFull
            self._jobs += jobs
            self._changed.notify()
        return [job.result for job in jobs]

    def close(self) -> None:
        """Returns once every review has its result."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _work(self) -> None:
        while self._jobs or not self._closed:
            self._run([job for job in self._take() if job.result.set_running_or_notify_cancel()])

    def _take(self) -> list[_Job]:
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._closed)
            return [self._jobs.popleft() for _ in range(min(_BATCH_SIZE, self.waiting))]

    def _run(self, jobs: Sequence[_Job]) -> None:
        try:
            results = self._check([job.review for job in jobs]) if jobs else []
        except Exception as error:  # Whatever one review breaks, the others in its batch are answered.
            if len(jobs) > 1:
                for job in jobs:
                    self._run([job])
                return
            # Not the error's message, which may quote the review.
            where = "".join(traceback.format_tb(error.__traceback__))
            _log.error("A review could not be checked: %s at\n%s", type(error).__name__, where)
            results = [_FAILED]
        for job, result in zip(jobs, results, strict=True):
            job.result.set_result(result)

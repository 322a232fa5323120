"""The service's Prometheus metrics. No label holds anything that a caller wrote."""

from collections.abc import Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from mmreview.checks.results import ReviewResult


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("mmreview_requests", "Requests to /v1/check.", ["code"], registry=registry)
        self.seconds = Histogram(
            "mmreview_request_seconds",
            "The time to answer one.",
            buckets=(0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300),
            registry=registry,
        )
        self.waiting = Gauge("mmreview_waiting_reviews", "Reviews in the queue.", registry=registry)
        self._reviews = Counter("mmreview_reviews", "Reviews checked.", ["status"], registry=registry)
        self._flags = Counter("mmreview_flags", "Reviews flagged.", ["check"], registry=registry)
        self.batches = Histogram(
            "mmreview_batch_reviews", "Reviews in a batch.", buckets=(1, 2, 4, 8, 16, 32), registry=registry
        )

    def count(self, results: Sequence[ReviewResult]) -> None:
        for result in results:
            self._reviews.labels(result.status).inc()
            for check in result.flags:
                self._flags.labels(check).inc()

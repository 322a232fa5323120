"""The running server, and how it stops."""

import contextlib
import signal
import socket
import threading
from collections.abc import Sequence
from typing import Self

import uvicorn

from mmreview.checks.interface import Review
from mmreview.checks.profile import Profile
from mmreview.checks.results import ReviewResult
from mmreview.checks.runner import Runner
from mmreview.checks.stars.scales import Scale
from mmreview.data.listening import url_of
from mmreview.serve.batching import Batcher
from mmreview.serve.connections import timed_protocol
from mmreview.serve.keeping import Keeper
from mmreview.serve.monitoring import Metrics
from mmreview.serve.routes import build_app
from mmreview.serve.settings import Settings
from mmreview.serve.state import State

_STOP_SECONDS = 300  # for the requests in flight


class Service:
    """A running server, at ``url``. As a context manager, it closes itself."""

    def __init__(
        self,
        listener: socket.socket,
        runner: Runner,
        profile: Profile,
        keeper: Keeper | None,
        settings: Settings,
        resources: contextlib.ExitStack,
    ) -> None:
        metrics, self._resources = Metrics(), resources
        names, scale = [check.name for check in runner.checks], Scale.given(profile.scale)

        def check_batch(reviews: Sequence[Review]) -> list[ReviewResult]:
            metrics.batches.observe(len(reviews))
            return keeper.check(reviews) if keeper else runner.check_each(reviews, profile)

        self.url = url_of(listener)
        self.state = State(Batcher(check_batch, settings.max_queue), keeper)
        config = uvicorn.Config(
            build_app(self.state, names, scale, metrics, settings),
            http=timed_protocol(settings.timeout),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            timeout_keep_alive=settings.keep_alive,
            timeout_graceful_shutdown=_STOP_SECONDS,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Serve until Ctrl+C or SIGTERM."""
        if threading.current_thread() is not threading.main_thread():
            return self._thread.join()

        def stop(number: int, frame: object) -> None:
            self._server.should_exit = True
            signal.signal(number, before[signal.Signals(number)])  # A second one doesn't wait.

        before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            for number in before:
                signal.signal(number, stop)
            while self._thread.is_alive():
                self._thread.join(0.2)
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
        return None

    def close(self) -> None:
        """Take no more requests, answer those in flight, and stop."""
        self._server.should_exit = True
        self._thread.join()
        self.state.batcher.close()
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

"""Start and stop the service."""

import io
import logging
import signal
import socket
import threading
from collections.abc import Callable, Sequence
from typing import Self, Unpack

import uvicorn
from PIL import Image

from mmreview.checks.catalog import chosen_checks
from mmreview.checks.interface import Review
from mmreview.checks.models import ModelOptions, Models
from mmreview.checks.profile import Profile, ProfileSource
from mmreview.checks.results import ReviewResult
from mmreview.checks.runner import Runner
from mmreview.checks.stars.scales import Scale
from mmreview.data.columns.fields import INPUT_COLUMNS
from mmreview.serve.batching import Batcher
from mmreview.serve.connections import timed_protocol
from mmreview.serve.listening import listen
from mmreview.serve.monitoring import Metrics
from mmreview.serve.routes import build_app
from mmreview.serve.settings import Settings
from mmreview.serve.state import State

_STOP_SECONDS = 300  # for the requests in flight
_log = logging.getLogger(__name__)


class Service:
    """A running server, at ``url``. As a context manager, it closes itself."""

    def __init__(
        self,
        listener: socket.socket,
        check: Callable[[Sequence[Review]], list[ReviewResult]],
        names: Sequence[str],
        scale: Scale | None,
        settings: Settings,
    ) -> None:
        metrics = Metrics()

        def check_batch(reviews: Sequence[Review]) -> list[ReviewResult]:
            metrics.batches.observe(len(reviews))
            return check(reviews)

        host, port = listener.getsockname()[:2]
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        self.state = State(Batcher(check_batch, settings.max_queue))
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def launch_server(
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    allow_anyone: bool = False,
    max_queue: int = 1024,
    timeout: float = 30,
    keep_alive: int = 620,
    profile: ProfileSource = None,
    checks: str | Sequence[str] | None = None,
    scale: Sequence[float] | None = None,
    block: bool = True,
    models: Models | None = None,
    **options: Unpack[ModelOptions],
) -> Service:
    """Check reviews over HTTP, and return the server. Its ``url`` is the address, and ``close()`` stops it.

    The arguments that are not described here are those of ``audit``.

    Args:
        host: The address to listen on. Beyond loopback, it needs ``token`` or ``allow_anyone``.
        port: With 0, any free one.
        token: If given, callers must send it as a bearer token.
        allow_anyone: Whether it may listen beyond loopback without a token.
        max_queue: How many reviews may wait. A request that would pass this is refused with 503.
        timeout: The seconds that a client has to send a request's head, as many for its body, and as many
            to read the answer.
        keep_alive: The seconds that an idle connection stays open. It should be more than a load balancer's.
        block: Whether to serve until Ctrl+C or SIGTERM. Otherwise it returns once the models are ready.
    """
    settings = Settings(token, max_queue, timeout, keep_alive)
    learnt = Profile.load(profile).with_scale(scale)
    runner = Runner(chosen_checks(checks, learnt.scale), Models.of(models, options, cache=False))

    def check(reviews: Sequence[Review]) -> list[ReviewResult]:
        return runner.check_each(reviews, learnt)

    listener = listen(host, port, has_token=token is not None, allow_anyone=allow_anyone)
    names = [one.name for one in runner.checks]
    service = Service(listener, check, names, Scale.given(learnt.scale), settings)
    try:
        _log.info("Loading the models.")
        learnt.check_models(weights := runner.versions(INPUT_COLUMNS).weights)
        check(_warming_reviews())
    except BaseException:
        service.close()
        raise
    service.state.models = weights
    if block:
        print(f"Checking reviews at {service.url}/v1/check (Ctrl+C stops it)", flush=True)
        service.wait()
        service.close()
    return service


def _warming_reviews() -> list[Review]:
    """Between them they need every model, as the words are in doubt under one rating or the other."""
    photo = io.BytesIO()
    Image.linear_gradient("L").save(photo, "PNG")
    text = "The kettle is awful. It broke on the first day."
    return [
        Review(text, image=(photo.getvalue(),), rating=rating, item="kettle", item_title="Electric kettle")
        for rating in ("1/5", "5/5")
    ]

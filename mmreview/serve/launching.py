"""Start and stop the service."""

import io
import ipaddress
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
from mmreview.data.columns.fields import INPUT_COLUMNS
from mmreview.model.errors import InputError
from mmreview.serve.batching import Batcher
from mmreview.serve.monitoring import Metrics
from mmreview.serve.routes import build_app

_STOP_SECONDS = 300  # so that a client which never ends its request can't keep the server up
_log = logging.getLogger(__name__)


class Service:
    """A running server, at ``url``. As a context manager, it closes itself."""

    def __init__(
        self,
        listener: socket.socket,
        check: Callable[[Sequence[Review]], list[ReviewResult]],
        names: Sequence[str],
        token: str | None,
        max_queue: int,
    ) -> None:
        metrics = Metrics()

        def check_batch(reviews: Sequence[Review]) -> list[ReviewResult]:
            metrics.batches.observe(len(reviews))
            return check(reviews)

        host, port = listener.getsockname()[:2]
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        self.ready, self._batcher = threading.Event(), Batcher(check_batch, max_queue)
        config = uvicorn.Config(
            build_app(self._batcher, names, self.ready, metrics, token),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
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
        self._batcher.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def launch_server(
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    max_queue: int = 1024,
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
        host: The address to listen on.
        port: With 0, any free one.
        token: If given, callers must send it as a bearer token.
        max_queue: How many reviews may wait. A request that would pass this is refused with 503.
        block: Whether to serve until Ctrl+C or SIGTERM. Otherwise it returns once the models are ready.
    """
    if token is not None and (not token or token != token.strip()):
        raise InputError("the token is empty or has spaces around it; give another, or none")
    if max_queue < 1:
        raise InputError(f"the queue must hold at least 1 review, not {max_queue}")
    learnt = Profile.load(profile).with_scale(scale)
    runner = Runner(chosen_checks(checks, learnt.scale), Models.of(models, options, cache=False))

    def check(reviews: Sequence[Review]) -> list[ReviewResult]:
        return runner.check_each(reviews, learnt)

    listener = _listen(host, port)
    if token is None and not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
        _log.warning(
            "Anyone who can reach %s can use the server; set MMREVIEW_TOKEN to ask for a token.", host
        )
    service = Service(listener, check, [one.name for one in runner.checks], token, max_queue)
    try:
        _log.info("Loading the models.")
        learnt.check_models(runner.versions(INPUT_COLUMNS).weights)
        check(_warming_reviews())
    except BaseException:
        service.close()
        raise
    service.ready.set()
    if block:
        print(f"Checking reviews at {service.url}/v1/check (Ctrl+C stops it)", flush=True)
        service.wait()
        service.close()
    return service


def _listen(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server((address[0], port), family=family)
    except (OSError, OverflowError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"can't listen on {host}, port {port}: {cause}; use another --port or --host"
        ) from error
    # Connections inherit it. Without it, each answer's body waits 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _warming_reviews() -> list[Review]:
    """Between them they need every model, as the words are in doubt under one rating or the other."""
    photo = io.BytesIO()
    Image.linear_gradient("L").save(photo, "PNG")
    text = "The kettle is awful. It broke on the first day."
    return [
        Review(text, image=(photo.getvalue(),), rating=rating, item="kettle", item_title="Electric kettle")
        for rating in ("1/5", "5/5")
    ]

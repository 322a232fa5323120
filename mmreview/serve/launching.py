"""Open what the service needs, start it, and load its models."""

import contextlib
import io
import logging
from collections.abc import Sequence
from typing import Unpack

from PIL import Image

from mmreview.batch.audit.opening import shop_policy, shop_profile
from mmreview.checks.catalog import chosen_checks, on_scale
from mmreview.checks.interface import Review
from mmreview.checks.models import ModelOptions, Models
from mmreview.checks.policy_file import PolicySource, load_policy
from mmreview.checks.profile import Profile, ProfileSource
from mmreview.checks.runner import Runner
from mmreview.checks.stars.scales import Scale
from mmreview.data.columns.fields import INPUT_COLUMNS
from mmreview.data.listening import listen
from mmreview.serve.keeping import Keeper
from mmreview.serve.service import Service
from mmreview.serve.settings import Settings
from mmreview.store.backends import StorePath
from mmreview.store.database import Store

_log = logging.getLogger(__name__)


def launch_server(
    *,
    store: StorePath | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    allow_anyone: bool = False,
    max_queue: int = 1024,
    timeout: float = 30,
    keep_alive: int = 620,
    profile: ProfileSource = None,
    policy: PolicySource = None,
    checks: str | Sequence[str] | None = None,
    scale: Sequence[float] | None = None,
    block: bool = True,
    models: Models | None = None,
    **options: Unpack[ModelOptions],
) -> Service:
    """Check reviews over HTTP, and return the server. Its ``url`` is the address, and ``close()`` stops it.

    The arguments that are not described here are those of ``audit``.

    Args:
        store: Each review is compared with those in this store, and kept in it. The profile, the policy and
            the scale are then by default those of its latest audit. Without one, nothing is remembered.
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
    rules = None if policy is None else load_policy(policy)
    with contextlib.ExitStack() as stack:
        listener = listen(host, [port], token, allow_anyone)
        stack.enter_context(listener)
        opened = None if store is None else stack.enter_context(Store(store))
        learnt = shop_profile(opened, profile, scale) if opened else Profile.load(profile).with_scale(scale)
        rules = rules or shop_policy(opened)
        chosen = on_scale(chosen_checks(checks, rules), Scale.given(learnt.scale))
        runner = Runner(chosen, Models.of(models, options, cache=False))
        keeper = (
            stack.enter_context(contextlib.closing(Keeper(opened, runner, learnt, rules))) if opened else None
        )
        service = Service(listener, runner, learnt, keeper, settings, stack.pop_all())
    try:
        _log.info("Loading the models.")
        learnt.check_models(weights := runner.versions(INPUT_COLUMNS).weights)
        runner.check_each(_warming_reviews(), learnt)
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

"""Serve the moderation queue to browsers."""

import contextlib
import os
from collections.abc import Callable

import uvicorn

from mmreview.batch.audit.opening import open_audited
from mmreview.data.listening import listen, url_of
from mmreview.data.tables import Source, read_table
from mmreview.moderation.routes import build_app
from mmreview.store.database import StorePath

_PORTS = range(7870, 7970)
_STOP_SECONDS = 10  # so that a client which never ends its request can't keep the server up


def moderate(
    source: str | os.PathLike[str] | None = None,
    *,
    store: StorePath | None = None,
    host: str = "127.0.0.1",
    port: int | None = None,
    token: str | None = None,
    items: "Source | None" = None,
    image_folder: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    ready: Callable[[str], object] = print,
) -> None:
    """Serve an audit's flags and its sample as a queue, until it is interrupted.

    Decisions are kept in the audit's store. The queue follows new audits, posted reviews, and what is typed
    into outputs.

    Args:
        source: An audit's output, which is never changed. Without one, it is all the reviews in ``store``.
        store: The store, if it is not the one that ``source`` knows.
        host: The address to listen on. Any but this machine's loopback needs a ``token``.
        port: The default is the first free one from 7870, and 0 is any free one.
        token: A secret that moderators must give.
        items, image_folder: The listings and the photos, if they have moved since the audit.
        encoding: A text file's encoding, if not UTF-8.
        ready: It is called with the page's address, once that can be opened.
    """
    with (
        listen(host, _PORTS if port is None else [port], token) as listener,
        open_audited(source, store, encoding, deciding=True) as audited,
    ):
        listed = None if items is None else read_table(items, encoding=encoding, image_folder=image_folder)
        app = build_app(audited, listed, image_folder, token)
        config = uvicorn.Config(
            app, ws="none", log_level="warning", access_log=False, timeout_graceful_shutdown=_STOP_SECONDS
        )
        ready(f"{url_of(listener, for_others=True)}/")
        with contextlib.suppress(KeyboardInterrupt):  # That is how it is meant to end.
            uvicorn.Server(config).run([listener])

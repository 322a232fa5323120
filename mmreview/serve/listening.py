"""The socket that the server listens on."""

import contextlib
import ipaddress
import logging
import socket
from collections.abc import Iterator

from mmreview.model.errors import InputError

_log = logging.getLogger(__name__)


def listen(host: str, port: int, *, has_token: bool, allow_anyone: bool) -> socket.socket:
    """What a name resolves to is judged, before anything is bound."""
    with _explained(host, port):
        family, _, _, _, (address, *_) = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)[0]
    if not has_token and not ipaddress.ip_address(address).is_loopback:
        if not allow_anyone:
            raise InputError(
                f"anyone who can reach {host} could use the server; set MMREVIEW_TOKEN to ask for a token, "
                "or add --allow-anyone"
            )
        _log.warning("Anyone who can reach %s can use the server.", host)
    with _explained(host, port):
        listener = socket.create_server((address, port), family=family)
    # Connections inherit it. Without it, each answer's body waits 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextlib.contextmanager
def _explained(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except (OSError, OverflowError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"can't listen on {host}, port {port}: {cause}; use another --port or --host"
        ) from error

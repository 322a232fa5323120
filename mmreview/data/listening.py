"""The socket that the server or the queue listens on, and the token that lets it leave loopback."""

import errno
import hmac
import ipaddress
import logging
import socket
from collections.abc import Sequence

from mmreview.model.errors import InputError

_log = logging.getLogger(__name__)


def listen(
    host: str, ports: Sequence[int], token: str | None, allow_anyone: bool | None = None
) -> socket.socket:
    """On the first of the ``ports`` that is free. What a name resolves to is judged before anything is bound.

    Args:
        allow_anyone: Whether it may leave loopback without a token, or None if the user has no such choice.
    """
    if token is not None and (not token or token != token.strip()):
        raise InputError("the token is empty or has spaces around it; give another, or none")
    try:
        family, _, _, _, (address, *_) = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)[0]
        if token is None and not ipaddress.ip_address(address).is_loopback:
            if not allow_anyone:
                fix = "set MMREVIEW_TOKEN to ask for a token" + ", or add --allow-anyone" * (
                    allow_anyone is False
                )
                raise InputError(f"anyone who can reach {host} could use it; {fix}")
            _log.warning("Anyone who can reach %s can use the server.", host)
        listener = _bound(str(address), ports, family)
    except (OSError, OverflowError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"can't listen on {host}, port {ports[0]}: {cause}; use another --port or --host"
        ) from error
    # Connections inherit it. Without it, each answer's body waits 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket, *, for_others: bool = False) -> str:
    """``for_others`` gives the machine's name in place of "any address"."""
    host, port = listener.getsockname()[:2]
    if for_others and ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def bears(header: str, token: str) -> bool:
    """Whether a request's ``Authorization`` gives this token."""
    scheme, _, given = header.partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode("latin-1"), token.encode())


def _bound(address: str, ports: Sequence[int], family: socket.AddressFamily) -> socket.socket:
    for port in ports[:-1]:
        try:
            return socket.create_server((address, port), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
    return socket.create_server((address, ports[-1]), family=family)

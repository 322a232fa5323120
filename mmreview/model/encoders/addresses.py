"""Which of a host's addresses are public, and which of them answers."""

import contextlib
import ipaddress
import itertools
import queue
import socket
import threading
import time
from collections.abc import Sequence

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_LOCAL_DOMAINS = ("localhost", "local", "localdomain", "internal", "intranet", "lan", "home", "corp", "arpa")
_HEAD_START_SECONDS = 0.25
_TRUSTED_SECONDS = 60
_REMEMBERED = 10_000

# By address and port: when it last won a race or, negated, when it last failed.
_standing: dict[tuple[str, int], float] = {}


def is_public(address: str) -> bool:
    """Whether an IP address is on the public internet, also where it wraps an IPv4 address in IPv6."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else None
        ip = ip.ipv4_mapped or ip.sixtofour or translated or ip
    return ip.is_global and not (ip.is_multicast or ip.is_reserved or getattr(ip, "is_site_local", False))


def is_local_name(host: str) -> bool:
    """Whether no host on the public internet can have this name."""
    name, _, domain = host.rstrip(".").rpartition(".")
    return not name or domain in _LOCAL_DOMAINS or not domain[:1].isalpha()


def quickest(addresses: Sequence[str], port: int, timeout: float) -> str:
    """The first address to accept a connection, each having a head start on the next (RFC 8305).

    The winner is remembered, so that a network which drops IPv6 costs one head start and no timeout.

    Raises:
        OSError: None did within ``timeout`` seconds.
    """
    families = [[one for one in addresses if (":" in one) == (":" in addresses[0])]]
    families.append([one for one in addresses if one not in families[0]])
    in_turn = filter(None, itertools.chain(*itertools.zip_longest(*families)))
    order = sorted(in_turn, key=lambda address: -_standing.get((address, port), 0))
    if len(order) == 1 or time.time() - _standing.get((order[0], port), 0) < _TRUSTED_SECONDS:
        return order[0]
    winner = _race(order, port, timeout)
    _remember(winner, port, time.time())
    return winner


def demote(address: str, port: int) -> None:
    """Try this address last from now on."""
    _remember(address, port, -time.time())


def _remember(address: str, port: int, standing: float) -> None:
    if len(_standing) >= _REMEMBERED:
        _standing.clear()
    _standing[address, port] = standing


def _race(addresses: Sequence[str], port: int, timeout: float) -> str:
    outcomes: queue.SimpleQueue[str | OSError] = queue.SimpleQueue()

    def knock(address: str) -> None:
        try:
            with socket.create_connection((address, port), timeout):
                outcomes.put(address)
        except OSError as error:
            outcomes.put(error)

    deadline, head_start = time.monotonic() + timeout, min(_HEAD_START_SECONDS, timeout / 2 / len(addresses))
    waiting, failures = list(addresses), list[OSError]()
    while len(failures) < len(addresses):
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        if waiting:
            threading.Thread(target=knock, args=[waiting.pop(0)], daemon=True).start()
        with contextlib.suppress(queue.Empty):
            outcome = outcomes.get(timeout=head_start if waiting else left)
            if isinstance(outcome, str):
                return outcome
            failures.append(outcome)
    raise failures[-1]

"""Download one address within limits of size and time. For one that a stranger wrote, public hosts only."""

import contextlib
import ipaddress
import socket
import ssl
import string
import threading
import time
import urllib.request
from collections.abc import Collection
from typing import cast
from urllib.parse import quote, unquote, urljoin

import truststore
import urllib3
from urllib3.exceptions import HTTPError, InvalidHeader, LocationValueError, SSLError
from urllib3.util import Retry, Url, parse_url

_HEADERS = {"User-Agent": "mmreview"}
_LONGEST_WAIT_SECONDS = 300
_FIRST_WAIT_SECONDS = 0.5
_PASSING_FAULTS = (408, 425, 429, 500, 502, 503, 504)
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class DownloadError(Exception):
    """Why an address gave no content. ``passing`` says whether another try might."""

    def __init__(self, reason: str, *, passing: bool = False) -> None:
        super().__init__(reason)
        self.passing = passing


def is_public(address: str) -> bool:
    """Whether an IP address is on the public internet, also where it wraps an IPv4 address in IPv6."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else None
        ip = ip.ipv4_mapped or ip.sixtofour or translated or ip
    return ip.is_global and not (ip.is_multicast or ip.is_reserved or getattr(ip, "is_site_local", False))


def _address(header: str) -> str:
    """Headers are read as Latin-1, but servers write an address's bytes as they are, mostly in UTF-8."""
    written = header.encode("latin-1")
    try:
        return written.decode()
    except UnicodeError:
        return quote(written, safe=string.punctuation)


def _proxy(url: Url) -> urllib3.ProxyManager | None:
    """The system's proxy for this address, if it has one."""
    proxy = urllib.request.getproxies().get(url.scheme or "")
    if not proxy or urllib.request.proxy_bypass(url.netloc or ""):
        return None
    login = urllib3.make_headers(proxy_basic_auth=unquote(parse_url(proxy).auth or "") or None)
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return urllib3.ProxyManager(proxy, proxy_headers=login, ssl_context=context)


class _Impatient(urllib3.connection.HTTPConnection):
    """A socket's timeout applies to each read, so headers sent a byte at a time would never meet it."""

    def getresponse(self) -> urllib3.HTTPResponse:  # type: ignore[override]
        alarm = threading.Timer(cast(float, self.timeout), self._hang_up, [self.sock])
        alarm.start()
        try:
            return super().getresponse()
        finally:
            alarm.cancel()

    @staticmethod
    def _hang_up(link: socket.socket) -> None:
        with contextlib.suppress(OSError):
            link.shutdown(socket.SHUT_RDWR)


class _ImpatientTLS(_Impatient, urllib3.connection.HTTPSConnection):
    """Trusts the system's own certificates."""

    def connect(self) -> None:
        # A context is locked during each handshake, so with a shared one a silent host would hold up all.
        self.ssl_context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        super().connect()


class Downloader:
    """Shared by threads, which reuse its connections and all wait when a host asks one of them to.

    ``use_proxies`` follows the system's proxy settings. A proxy looks the host up itself, so that no
    address is checked: it is for URLs that the caller trusts.
    """

    def __init__(
        self,
        *,
        connections: int,
        timeout: float,
        max_bytes: int,
        retries: int,
        allow_private: bool,
        allow_hosts: Collection[str] = (),
        redirects: int = 5,
        use_proxies: bool = False,
    ) -> None:
        self.timeout, self.max_bytes, self.retries = timeout, max_bytes, retries
        self.allow_private, self.allow_hosts = allow_private, {host.lower() for host in allow_hosts}
        self.redirects, self.use_proxies = redirects, use_proxies
        self._pools = urllib3.PoolManager(num_pools=max(10, connections), maxsize=connections)
        self._not_before: dict[str, float] = {}
        self._closed = threading.Event()

    def close(self) -> None:
        """End all waiting, and drop the connections."""
        self._closed.set()
        self._pools.clear()

    def get(self, url: str) -> bytes:
        """The content at ``url``. Faults that may pass are tried again, after longer and longer waits."""
        for attempt in range(self.retries):
            try:
                return self._follow(url)
            except DownloadError as error:
                if not error.passing:
                    raise
            self._wait(min(_FIRST_WAIT_SECONDS * 2**attempt, 30))
        return self._follow(url)

    def _wait(self, seconds: float) -> None:
        if self._closed.wait(max(seconds, 0)):
            raise DownloadError("interrupted")

    def _follow(self, url: str) -> bytes:
        try:
            if url.startswith("//"):  # The page's own scheme, which is https unless the port says otherwise.
                url = f"{'https' if parse_url(url).port in (None, 443) else 'http'}:{url}"
            for _ in range(self.redirects + 1):
                answer = self._request(parse_url(url))
                if isinstance(answer, bytes):
                    return answer
                url = urljoin(url, answer)
        except (LocationValueError, ValueError) as error:
            raise DownloadError(f"not a valid URL ({error})") from error
        except SSLError as error:
            raise DownloadError(f"no secure connection ({error})") from error
        except (HTTPError, OSError) as error:
            raise DownloadError(f"no answer ({error.__cause__ or error})", passing=True) from error
        raise DownloadError(f"more than {self.redirects} redirects")

    def _request(self, url: Url) -> bytes | str:
        """The content, or the address that the server redirects to."""
        if url.scheme not in ("http", "https") or not url.host:
            raise DownloadError("only http and https URLs are fetched")
        while (seconds := self._not_before.get(url.netloc or "", 0) - time.monotonic()) > 0:
            if seconds > _LONGEST_WAIT_SECONDS:
                raise DownloadError(f"the host asks for a wait of {seconds:.0f} seconds; fetch again later")
            self._wait(seconds)
        deadline = time.monotonic() + self.timeout
        try:
            return self._exchange(url, deadline)
        except (HTTPError, OSError) as error:
            if time.monotonic() < deadline:
                raise
            raise DownloadError(f"timed out after {self.timeout:g} seconds", passing=True) from error

    def _exchange(self, url: Url, deadline: float) -> bytes | str:
        proxy = _proxy(url) if self.use_proxies else None
        response = self._open(url) if proxy is None else self._get(proxy, url.url, _HEADERS)
        try:
            if location := response.get_redirect_location():
                return _address(location)
            if response.status in _PASSING_FAULTS:
                self._note_retry_after(url.netloc or "", response)
            if response.status != 200:
                raise DownloadError(f"HTTP {response.status}", passing=response.status in _PASSING_FAULTS)
            return self._body(response, deadline)
        finally:
            response.close()
            response.release_conn()

    def _open(self, url: Url) -> urllib3.BaseHTTPResponse:
        """Connect to an address that was checked, so that a second look-up can't give another."""
        host, port = str(url.host).strip("[]"), url.port or (443 if url.scheme == "https" else 80)
        try:
            found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except socket.gaierror as error:
            raise DownloadError(f"{host} was not found", passing=error.errno == socket.EAI_AGAIN) from error
        addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
        allowed = self.allow_private or self.allow_hosts & {host, f"{host}:{port}"}
        if not (allowed or all(map(is_public, addresses))):
            raise DownloadError(f"{host} is a private address; allow it with --allow-host or --allow-private")
        tls = {"server_hostname": host} if url.scheme == "https" else {}
        for address in addresses:
            pool = self._pools.connection_from_host(address, port, url.scheme, tls)
            pool.ConnectionCls = _ImpatientTLS if tls else _Impatient
            try:
                return self._get(pool, url.request_uri, {"Host": url.netloc or host, **_HEADERS})
            except urllib3.exceptions.ConnectTimeoutError:
                if address == addresses[-1]:
                    raise
        raise DownloadError(f"{host} was not found")

    def _get(
        self, pool: urllib3.HTTPConnectionPool | urllib3.ProxyManager, target: str, headers: dict[str, str]
    ) -> urllib3.BaseHTTPResponse:
        return pool.urlopen(
            "GET",
            target,
            headers=headers,
            retries=False,
            redirect=False,
            preload_content=False,
            timeout=self.timeout,
        )

    def _note_retry_after(self, host: str, response: urllib3.BaseHTTPResponse) -> None:
        try:
            seconds = Retry().get_retry_after(response) or 0
        except InvalidHeader:
            seconds = 0
        self._not_before[host] = max(self._not_before.get(host, 0), time.monotonic() + seconds)

    def _body(self, response: urllib3.BaseHTTPResponse, deadline: float) -> bytes:
        content = bytearray()
        while max(len(content), response.length_remaining or 0) <= self.max_bytes:
            if time.monotonic() > deadline:
                raise TimeoutError
            self._wait(0)
            if not (piece := response.read1(1 << 16, decode_content=True)):
                return bytes(content)
            content += piece
        raise DownloadError(f"over the limit of {self.max_bytes:,} bytes")

"""Download one address within limits of size and time, from a public host or one that is allowed."""

import base64
import contextlib
import socket
import ssl
import string
import threading
import time
import urllib.request
from collections.abc import Collection
from typing import cast
from urllib.parse import quote, unquote_to_bytes, urljoin

import truststore
import urllib3
from urllib3.exceptions import HTTPError, InvalidHeader, LocationValueError, SSLError
from urllib3.util import Retry, Url, parse_url

from .addresses import demote, is_local_name, is_public, quickest

ANY_HOST = "*"
_HEADERS = {"User-Agent": "mmreview"}
_LONGEST_WAIT_SECONDS = 300
_FIRST_WAIT_SECONDS = 0.5
_PASSING_FAULTS = (408, 425, 429, 500, 502, 503, 504)


class DownloadError(Exception):
    """Why an address gave no content. ``passing`` says whether another try might."""

    def __init__(self, reason: str, *, passing: bool = False) -> None:
        super().__init__(reason)
        self.passing = passing


def _address(header: str) -> str:
    """Headers are read as Latin-1, but servers write an address's bytes as they are, mostly in UTF-8."""
    written = header.encode("latin-1")
    try:
        return written.decode()
    except UnicodeError:
        return quote(written, safe=string.punctuation)


def _proxy(url: Url) -> urllib3.ProxyManager | None:
    """The system's proxy for this address, if it has one. No error shows its password."""
    proxies = urllib.request.getproxies()
    general = proxies.get("all", "")
    proxy = proxies.get(url.scheme or "") or ("" if general.lower().startswith("socks") else general)
    if not proxy or any(map(urllib.request.proxy_bypass, (url.netloc or "", _host(url)))):
        return None
    scheme, rest = proxy.strip().split("://", 1) if "://" in proxy else ("http", proxy.strip())
    login, _, place = rest.rpartition("@")
    credentials = base64.b64encode(unquote_to_bytes(login if ":" in login else f"{login}:")).decode()
    headers = {"Proxy-Authorization": f"Basic {credentials}"} if login else {}
    try:
        return urllib3.ProxyManager(f"{scheme}://{place}", proxy_headers=headers)
    except ValueError:
        raise DownloadError(
            f"the proxy {scheme}://{place} can't be used; set {url.scheme}_proxy to http://HOST:PORT"
        ) from None


def _host(url: Url) -> str:
    return str(url.host).strip("[]")


def _port(url: Url) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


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

    Args:
        allow_hosts: Those that may be private: ``host``, ``host:port`` or `ANY_HOST`.
        how_to_allow: What a refusal advises.
        use_proxies: Whether to follow the system's proxy settings. The host is checked all the same, but the
            proxy looks it up again, and may be given another address.
    """

    def __init__(
        self,
        *,
        connections: int,
        timeout: float,
        max_bytes: int,
        retries: int,
        allow_hosts: Collection[str],
        how_to_allow: str,
        redirects: int = 5,
        use_proxies: bool = False,
    ) -> None:
        self.timeout, self.max_bytes, self.retries = timeout, max_bytes, retries
        self.allow_hosts, self.how_to_allow = {host.lower() for host in allow_hosts}, how_to_allow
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
        response = self._direct(url) if proxy is None else self._through(proxy, url)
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

    def _checked_addresses(self, url: Url) -> list[str]:
        host = _host(url)
        try:
            found = socket.getaddrinfo(host, _port(url), type=socket.SOCK_STREAM)
        except socket.gaierror as error:
            raise DownloadError(f"{host} was not found", passing=error.errno == socket.EAI_AGAIN) from error
        addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
        if not (self._allows(url) or all(map(is_public, addresses))):
            raise DownloadError(f"{host} is a private address; {self.how_to_allow}")
        return addresses

    def _allows(self, url: Url) -> bool:
        return not self.allow_hosts.isdisjoint({ANY_HOST, _host(url), url.host, f"{url.host}:{_port(url)}"})

    def _direct(self, url: Url) -> urllib3.BaseHTTPResponse:
        """Connect to an address that was checked, so that a second look-up can't give another."""
        host, port = _host(url), _port(url)
        address = quickest(self._checked_addresses(url), port, self.timeout)
        tls = {"server_hostname": host} if url.scheme == "https" else {}
        pool = self._pools.connection_from_host(address, port, url.scheme, tls)
        try:
            return self._get(pool, url.request_uri, {"Host": url.netloc or host, **_HEADERS})
        except (HTTPError, OSError):
            demote(address, port)
            raise

    def _through(self, proxy: urllib3.ProxyManager, url: Url) -> urllib3.BaseHTTPResponse:
        try:
            self._checked_addresses(url)
        except DownloadError as error:  # Behind a firewall, only the proxy can look up the internet's names.
            if not isinstance(error.__cause__, socket.gaierror):
                raise
            if is_local_name(_host(url)) and not self._allows(url):
                raise DownloadError(f"{_host(url)} is a private name; {self.how_to_allow}") from None
        pool = proxy.connection_from_host(url.host, _port(url), url.scheme)
        target = url.request_uri if url.scheme == "https" else url._replace(auth=None, fragment=None).url
        return self._get(pool, target, _HEADERS)

    def _get(
        self, pool: urllib3.HTTPConnectionPool, target: str, headers: dict[str, str]
    ) -> urllib3.BaseHTTPResponse:
        pool.ConnectionCls = _ImpatientTLS if pool.scheme == "https" else _Impatient
        return pool.urlopen(
            "GET",
            target,
            headers=headers,
            retries=False,
            redirect=False,
            assert_same_host=False,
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

import base64
import gzip
import http.server
import os
import socket
import threading
from urllib.parse import urlsplit

import pytest

from mmreview import InputError
from mmreview.model.encoders import photos
from mmreview.model.encoders.store import FeatureStore


@pytest.fixture
def site(examples, monkeypatch):
    """A server of the burger, under several addresses. It lists the paths that it is asked for."""
    photo = (examples / "burger.png").read_bytes()
    replies = {
        "/a.png": (200, {}, photo),
        "/my%20caf%C3%A9.png": (200, {}, photo),
        "/zipped.png": (200, {"Content-Encoding": "gzip"}, gzip.compress(photo)),
        "/moved.png": (302, {"Location": "/a.png"}, b""),
        "/inward.png": (302, {"Location": "//inner.test/a.png"}, b""),
        "/page.png": (200, {}, b"<html>"),
        "/zeros.png": (200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(1_000_000))),
    }

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            server.login = self.headers["Proxy-Authorization"]
            status, headers, body = replies.get(urlsplit(self.path).path, (404, {}, b""))
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        do_CONNECT = do_GET

    def resolve(host, port, *arguments, **options):
        if host not in ("127.0.0.1", "inner.test"):
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", server.server_port))]

    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "other.test")  # so that the system's own settings are not read
    monkeypatch.setenv("MMREVIEW_ALLOW_HOSTS", "127.0.0.1")
    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("name", ["a.png", "my café.png", "my%20caf%C3%A9.png", "zipped.png", "moved.png"])
def test_a_url_gives_the_files_photo(site, examples, name):
    assert photos.load_photo(f"{site.url}/{name}") == photos.load_photo(examples / "burger.png")


def test_the_pipeline_and_its_processor_ask_no_private_host(site, tiny_pipeline, monkeypatch):
    monkeypatch.delenv("MMREVIEW_ALLOW_HOSTS")
    for call in (tiny_pipeline, tiny_pipeline.processor):
        for photo in (f"{site.url}/a.png", {"path": "http://inner.test/a.png"}):
            with pytest.raises(InputError, match="private address.*MMREVIEW_ALLOW_HOSTS"):
                call({"image": photo})
    assert not site.asked


def test_a_redirect_to_a_private_host_needs_that_host_allowed(site, monkeypatch):
    with pytest.raises(InputError, match="inner.test is a private address"):
        photos.load_photo(f"{site.url}/inward.png")
    assert site.asked == ["/inward.png"]
    for allowed in ("127.0.0.1, Inner.test:80", "*"):
        monkeypatch.setenv("MMREVIEW_ALLOW_HOSTS", allowed)
        assert photos.load_photo(f"{site.url}/inward.png") == photos.load_photo(f"{site.url}/a.png")


@pytest.mark.parametrize("name", ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"])
@pytest.mark.parametrize("form", ["http://{}", "{}", "HTTP://{}/"])
def test_the_environments_proxy_is_used(site, examples, monkeypatch, name, form):
    monkeypatch.setenv(name, form.format(site.url.removeprefix("http://")))
    assert photos.load_photo("http://cdn.test/a.png") == photos.load_photo(examples / "burger.png")
    assert (site.asked, site.login) == (["http://cdn.test/a.png"], None)


@pytest.mark.parametrize(("scheme", "target"), [("http", "http://cdn.test/gone"), ("https", "cdn.test:443")])
@pytest.mark.parametrize("password", ["s%40cr%C3%A9t%23", "s@crét#"])
def test_a_proxy_is_given_its_password_and_no_error_shows_it(site, monkeypatch, scheme, target, password):
    monkeypatch.setenv(f"{scheme}_proxy", site.url.replace("http://", f"ann:{password}@"))
    with pytest.raises(InputError, match="404") as refused:
        photos.load_photo(f"{scheme}://cdn.test/gone")
    assert (site.asked, base64.b64decode(site.login.split()[1]).decode()) == ([target], "ann:s@crét#")
    monkeypatch.setenv(f"{scheme}_proxy", site.url.replace("http://", f"socks5://ann:{password}@"))
    with pytest.raises(InputError, match=f"set {scheme}_proxy to http://HOST:PORT") as unusable:
        photos.load_photo(f"{scheme}://cdn.test/a.png")
    assert "ann:" not in f"{refused.value}{unusable.value}"


def test_no_proxy_names_the_hosts_that_are_asked_directly(site, monkeypatch):
    monkeypatch.setenv("http_proxy", site.url)
    monkeypatch.setenv("no_proxy", "other.test, 127.0.0.1")
    photos.load_photo(f"{site.url}/a.png")
    assert site.asked == ["/a.png"]  # only a proxy is asked for a whole address


@pytest.mark.parametrize("host", ["127.0.0.1", "inner.test", "wiki", "wiki.internal"])
def test_a_proxy_is_no_way_to_a_private_host(site, monkeypatch, host):
    monkeypatch.delenv("MMREVIEW_ALLOW_HOSTS")
    monkeypatch.setenv("http_proxy", site.url)
    with pytest.raises(InputError, match="is a private"):
        photos.load_photo(f"http://{host}/a.png")
    assert not site.asked


def test_the_size_limit_holds_for_what_a_reply_unpacks_to(site, monkeypatch):
    monkeypatch.setattr(photos, "MAX_PHOTO_BYTES", 100_000)
    with pytest.raises(InputError, match="over the limit"):
        photos.load_photo(f"{site.url}/zeros.png")


@pytest.mark.parametrize("cached", [False, True])
def test_each_url_is_downloaded_once_and_named_in_its_error(site, tiny_pipeline, tmp_path, cached):
    names = ["/a.png", "/missing.png", "/page.png"]
    reviews = [{"image": [site.url + name for name in names]}] * 2
    results, errors = tiny_pipeline.score(reviews, store=FeatureStore(tmp_path) if cached else None)
    assert sorted(site.asked) == names
    assert [view["index"] for view in results[1]["views"]] == [0]
    assert "missing.png" in errors[1][0] and "404" in errors[1][0] and "page.png" in errors[1][1]

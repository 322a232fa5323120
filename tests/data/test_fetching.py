"""Every server here is on loopback, and every name is resolved by a stub."""

import gzip
import http.server
import shlex
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import trustme

from mmreview import InputError, fetch_photos, read_table, scan_file, write_table
from mmreview.cli import main
from mmreview.data.cells import ReviewReader
from mmreview.model.encoders import addresses
from mmreview.model.encoders.addresses import is_public
from mmreview.model.encoders.downloads import ANY_HOST, Downloader
from tests.data.platforms import LAYOUTS, PHOTOS, TEXTS


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server.site
        site.requests.append((self.path, self.headers["Host"], time.monotonic()))
        answers = site.answers.get(self.path) or [(200, {"Content-Length": len(site.photo)}, site.photo)]
        status, headers, body = answers.pop(0) if len(answers) > 1 else answers[0]
        site.open.append(self)
        site.most_open = max(site.most_open, len(site.open))
        site.hold()
        site.open.remove(self)
        if status:
            self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers() if status and "Unfinished" not in headers else self.flush_headers()
        try:
            self.wfile.writelines([body] if isinstance(body, bytes) else body())
        except OSError:
            return

    def log_message(self, *arguments):
        pass


@pytest.fixture
def site(monkeypatch, examples):
    """A server that answers each path with a photo, or with the path's ``answers`` in turn."""
    looked_up = []

    def resolve(host, port, *arguments, **options):
        looked_up.append(host)
        if host not in ("cdn.test", "inner.test", "127.0.0.1"):
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", port))]

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setattr(socket, "getaddrinfo", resolve)
        server.site = SimpleNamespace(
            server=server,
            url=f"http://cdn.test:{server.server_port}",
            photo=(examples / "burger.png").read_bytes(),
            answers={},
            requests=[],
            looked_up=looked_up,
            hold=lambda: None,
            open=[],
            most_open=0,
        )
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.site
        server.shutdown()


@pytest.fixture
def fetch(tmp_path):
    def fetch(urls, **options):
        rows = [{"text": "A burger.", "image": url} for url in urls]
        return fetch_photos(
            rows, tmp_path / "out.jsonl", **{"allow_hosts": ["cdn.test"], "retries": 0, **options}
        )

    return fetch


def reasons(summary):
    return [row["reason"] for row in read_table(summary.failures)]


def test_an_amazon_export_is_fetched_and_then_scanned_offline(site, tmp_path, tiny_pipeline, capsys):
    def record(name):
        return {f"{size}_image_url": f"{site.url}/{name}-{size}" for size in ("small", "medium", "large")}

    site.answers["/dead-medium"] = [(404, {}, b"")]
    cells = [[], [record("a"), record("dead"), record("b")], [record("a")]]
    write_table(
        [{"title": "Hot", "text": "A burger.", "images": cell} for cell in cells], tmp_path / "in.jsonl.gz"
    )
    output = tmp_path / "local" / "out.parquet"
    command = ["fetch-photos", str(tmp_path / "in.jsonl.gz"), "-o", str(output), "--format", "amazon"]
    assert main([*command, "--allow-private"]) == 0
    assert "2 downloaded" in capsys.readouterr().out
    assert sorted(path for path, *_ in site.requests) == ["/a-medium", "/b-medium", "/dead-medium"]
    assert [row["images_source"] for row in read_table(output)] == cells
    assert list(read_table(f"{output}.failures.csv")) == [
        {"row": "2", "url": f"{site.url}/dead-medium", "reason": "HTTP 404"}
    ]

    summary = scan_file(read_table(output, format="amazon"), tmp_path / "flags.jsonl", model=tiny_pipeline)
    photos = [[view["index"] for view in row["views"][1:]] for row in read_table(summary.output)]
    assert (photos, summary.unfetched, len(site.requests)) == ([[], [0, 2], [0]], 1, 3)
    assert "run `mmreview fetch-photos`" in str(summary)


def test_fetching_again_retries_only_the_failures(site, fetch):
    site.answers["/b"] = [(404, {}, b""), (200, {}, site.photo)]
    urls = [f"{site.url}/a", f"{site.url}/b"]
    first, second = fetch(urls), fetch(urls)
    assert (first.downloaded, first.failed, second.downloaded, second.reused) == (1, 1, 1, 1)
    assert sorted(path for path, *_ in site.requests) == ["/a", "/b", "/b"]
    assert second.failures is None and not first.failures.exists()
    assert [(second.output.parent / row["image"]).read_bytes() for row in read_table(second.output)] == [
        site.photo
    ] * 2


def test_a_local_path_still_names_its_photo_from_the_outputs_folder(tmp_path):
    write_table([{"image": "a.png"}, {"image": ""}], tmp_path / "export" / "in.csv")
    fetch_photos(tmp_path / "export" / "in.csv", tmp_path / "out.jsonl")
    assert [row["image"] for row in read_table(tmp_path / "out.jsonl")] == ["export/a.png"]


def test_an_output_from_which_a_scan_could_not_reach_the_local_photos_is_refused_first(site, tmp_path):
    (tmp_path / "a.png").write_bytes(site.photo)
    write_table([{"image": f"{site.url}/a"}, {"image": "a.png"}], tmp_path / "in.csv")
    with pytest.raises(InputError, match="row 2.*a.png"):
        fetch_photos(tmp_path / "in.csv", tmp_path / "other" / "out.csv", allow_private=True)
    assert not site.requests


def test_the_printed_command_audits_what_was_fetched(site, tiny_model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos" / "a.png").write_bytes(site.photo)
    (tmp_path / "in.csv").write_text(f"text;My pics\nCafé;{site.url}/a\nThé;a.png\n", encoding="cp1252")
    options = "--encoding cp1252 --image-folder photos --image-column 'My pics' --allow-private"
    assert main(shlex.split(f"fetch-photos in.csv -o 'my photos.csv' {options}")) == 0
    command = shlex.split(capsys.readouterr().out.splitlines()[-1].partition("mmreview")[2])
    assert main([*command, "--model", str(tiny_model), "--checks", "photo"]) == 0
    assert [(row["text"], row["error"]) for row in read_table("flags.csv")] == [("Café", ""), ("Thé", "")]


@pytest.mark.parametrize(
    ("row", "advice"),
    [
        ({"body": "Good", "photos": "a.png"}, "Next: mmreview audit flags.csv -o flags-2.csv"),
        (
            {"body": "A good pan.", "content": "It is fine.", "photos": "a.png"},
            "'body' and 'content' are equally likely",
        ),
        ({"item": "1", "item_image": "a.png"}, "as --items flags.csv"),
    ],
)
def test_no_command_is_printed_that_would_fail(tmp_path, monkeypatch, capsys, row, advice):
    monkeypatch.chdir(tmp_path)
    write_table([row], "in.csv")
    assert main(["fetch-photos", "in.csv", "-o", "flags.csv"]) == 0
    assert advice in capsys.readouterr().out.splitlines()[-1]


def test_a_host_may_be_allowed_with_its_port(site, fetch):
    assert fetch([f"{site.url}/a"], allow_hosts=["cdn.test:1"]).failed == 1
    assert fetch([f"{site.url}/a"], allow_hosts=[site.url.removeprefix("http://")]).downloaded == 1


def test_downloads_overlap_up_to_the_limit(site, fetch):
    # Three requests must be open together. The pause lets a fourth show itself, if there is one.
    site.hold = threading.Barrier(3, action=lambda: time.sleep(0.1), timeout=30).wait
    assert fetch([f"{site.url}/{number}" for number in range(9)], concurrency=3).downloaded == 9
    assert site.most_open == 3


def test_a_retry_waits_as_long_as_the_server_asks(site, fetch):
    site.answers["/a"] = [(429, {"Retry-After": "1"}, b""), (200, {}, site.photo)]
    assert fetch([f"{site.url}/a"], retries=1).downloaded == 1
    assert site.requests[1][2] - site.requests[0][2] >= 1


def test_a_host_that_asks_for_an_hours_wait_is_left_alone(site, fetch):
    site.answers["/a"] = [(503, {"Retry-After": "3600"}, b"")]
    summary = fetch([f"{site.url}/a", f"{site.url}/b"], retries=1, concurrency=1)
    assert (len(site.requests), ["fetch again later" in reason for reason in reasons(summary)]) == (
        1,
        [True, True],
    )


def test_only_faults_that_may_pass_are_retried(site, fetch):
    site.answers = {"/gone": [(404, {}, b"")], "/busy": [(500, {}, b"")]}
    assert reasons(fetch([f"{site.url}/gone", f"{site.url}/busy"], retries=1)) == ["HTTP 404", "HTTP 500"]
    assert sorted(path for path, *_ in site.requests) == ["/busy", "/busy", "/gone"]


def drip():
    while True:
        time.sleep(0.05)
        yield b"x"


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((200, {"Content-Length": 10**9}, b""), "over the limit"),
        ((200, {}, bytes(300_000)), "over the limit"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(10**7))), "over the limit"),
        ((200, {}, drip), "timed out"),
        ((None, {}, drip), "timed out"),
        ((200, {"Unfinished": "headers"}, drip), "timed out"),
        ((200, {"Content-Length": 5000}, b"short"), "no answer"),
        ((200, {}, b"<html>Sign in</html>"), "not a JPEG"),
        ((302, {"Location": "/a"}, b""), "redirects"),
        ((302, {"Location": "ftp://cdn.test/a"}, b""), "only http"),
    ],
)
def test_a_bad_answer_is_listed_and_leaves_no_file(site, fetch, tmp_path, answer, cause):
    site.answers["/a"] = [answer]
    summary = fetch([f"{site.url}/a"], max_bytes=200_000, timeout=0.5 if cause == "timed out" else 30)
    assert cause in reasons(summary)[0]
    assert not (tmp_path / "fetched-photos").exists()
    assert next(iter(read_table(summary.output)))["image"] == f"{site.url}/a"


def test_private_addresses_are_refused_by_default(site, fetch):
    summary = fetch([f"{site.url}/a", site.url.replace("cdn.test", "127.0.0.1")], allow_hosts=())
    assert (["private address" in reason for reason in reasons(summary)], site.requests) == ([True, True], [])


def test_a_redirect_to_a_private_address_is_refused(site, fetch):
    inner = site.url.replace("cdn", "inner")
    site.answers = {
        "/a": [(302, {"Location": f"{inner}/secret"}, b"")],
        "/b": [(301, {"Location": "c"}, b"")],
    }
    summary = fetch([f"{site.url}/a", f"{site.url}/b"])
    assert (summary.downloaded, reasons(summary)[0][:31]) == (1, "inner.test is a private address")
    assert sorted(path for path, *_ in site.requests) == ["/a", "/b", "/c"]


def test_the_address_that_was_checked_is_the_one_connected_to(site, fetch):
    fetch([f"{site.url}/a"])
    assert (site.looked_up.count("cdn.test"), site.requests[0][1]) == (1, site.url.removeprefix("http://"))


@pytest.fixture
def dropped(site, monkeypatch):
    """The connections to cdn.test's IPv6 addresses, which come first and get no answer."""
    tried, connect = [], socket.socket.connect
    silent = [f"::ffff:127.0.0.{number}" for number in range(2, 10)]

    def resolve(host, port, *arguments, **options):
        found = [*silent, "127.0.0.1"] if host == "cdn.test" else [host]
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port)) for address in found]

    def drop(link, address):
        if address[0] not in silent:
            return connect(link, address)
        tried.append(address[0])
        time.sleep(link.gettimeout())
        raise TimeoutError

    monkeypatch.setattr(addresses, "_standing", {})
    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(socket.socket, "connect", drop)
    return tried


def test_an_address_that_never_answers_costs_no_photo_and_is_not_tried_for_each(site, fetch, dropped):
    assert fetch([f"{site.url}/{number}" for number in range(12)], concurrency=1).downloaded == 12
    assert 0 < len(dropped) < 12


def test_an_address_that_wins_the_race_and_then_fails_is_tried_last(site, fetch, dropped, monkeypatch):
    monkeypatch.setattr(addresses, "_race", lambda order, port, timeout: order[0])
    assert fetch([f"{site.url}/a"], timeout=1, retries=1).downloaded == 1
    assert len(dropped) == 1


def test_one_private_address_among_a_hosts_is_enough_to_refuse_it(site, fetch, dropped, monkeypatch):
    monkeypatch.setattr("mmreview.model.encoders.downloads.is_public", lambda address: ":" in address)
    assert "private address" in reasons(fetch([f"{site.url}/a"], allow_hosts=()))[0]
    assert (dropped, site.requests) == ([], [])


def test_a_row_that_is_cut_short_is_refused_first_and_never_written_as_a_whole_one(site, tmp_path):
    (tmp_path / "in.csv").write_text(f"image,text,rating\n{site.url}/a,Good,5\n,Fine,4\n{site.url}/b,Not")
    with pytest.raises(InputError, match="row 3: .*correct or delete that row"):
        fetch_photos(tmp_path / "in.csv", tmp_path / "out.csv", allow_private=True)
    assert not site.requests and not (tmp_path / "out.csv").exists()


@pytest.fixture
def secure_url(site, tmp_path, monkeypatch):
    """The site's address, once it speaks HTTPS with a trusted certificate for cdn.test."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("cdn.test").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))

    def accept():
        link, address = site.server.socket.accept()
        return context.wrap_socket(link, server_side=True), address

    site.server.get_request = accept
    return site.url.replace("http", "https")


def test_https_checks_the_certificate_against_the_hosts_name(secure_url, fetch):
    summary = fetch([secure_url, secure_url.replace("cdn", "inner")], allow_private=True)
    assert (summary.downloaded, reasons(summary)[0][:20]) == (1, "no secure connection")


def test_a_host_that_is_silent_in_the_handshake_holds_up_no_other(site, secure_url):
    limits = {"connections": 2, "timeout": 120, "max_bytes": 10**7, "retries": 0}
    downloader = Downloader(**limits, allow_hosts=[ANY_HOST], how_to_allow="")
    with ThreadPoolExecutor(2) as pool, socket.create_server(("127.0.0.1", 0)) as silent:
        pool.submit(downloader.get, f"https://inner.test:{silent.getsockname()[1]}")
        with silent.accept()[0] as link:
            link.recv(1)  # the handshake has begun
            assert pool.submit(downloader.get, secure_url).result(timeout=20) == site.photo


def test_malformed_urls_and_unknown_hosts_are_listed(site, fetch):
    assert fetch(["http://", "http://[x/a", "http://cdn.test:99999/a", "https://nowhere.test/a"]).failed == 4


def test_only_public_addresses_count_as_public():
    private = ["127.0.0.1", "10.1.2.3", "192.168.0.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"]
    private += [
        "::1",
        "fd00::1",
        "fe80::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
        "2002:a00:1::",
        "::10.0.0.1",
    ]
    assert [address for address in private if is_public(address)] == []
    assert all(map(is_public, ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"]))


@pytest.mark.parametrize(("encoding", "path"), [("utf-8", "/caf%C3%A9%20x"), ("latin-1", "/caf%E9%20x")])
def test_a_redirect_keeps_the_bytes_of_its_address(site, fetch, encoding, path):
    site.answers["/a"] = [(302, {"Location": "/café x".encode(encoding).decode("latin-1")}, b"")]
    assert (fetch([f"{site.url}/a"]).downloaded, site.requests[1][0]) == (1, path)


def test_urls_in_upper_case_or_without_a_scheme_are_fetched(site, fetch):
    assert (
        fetch([f"{site.url}/a,{site.url}/b".upper(), site.url.removeprefix("http:") + "/c"]).downloaded == 3
    )
    assert sorted(path for path, *_ in site.requests) == ["/A", "/B", "/c"]


def test_finding_no_photos_is_never_silent(tmp_path, caplog):
    with pytest.raises(InputError, match="no column 'image'.*--image-column"):
        fetch_photos([{"body": "Good", "avatar": "https://x.test/a.png"}], tmp_path / "out.csv")
    fetch_photos([{"text": "Good", "image": ""}], tmp_path / "out.csv")
    assert "names no photo by URL in 'image'" in caplog.text


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("name", [name for name in LAYOUTS if "image" not in LAYOUTS[name].absent.split()])
def test_a_platforms_photos_are_on_disk_and_its_columns_are_found_again(site, tmp_path, name, suffix):
    site.photo = b"P6 1 1 255 rgb"
    table = read_table(LAYOUTS[name].write(tmp_path / name, site.url))
    fetched = read_table(fetch_photos(table, tmp_path / f"out.{suffix}", allow_hosts=["cdn.test"]).output)
    assert fetched.found == table.found
    reviews = sorted(map(ReviewReader(fetched), fetched), key=lambda review: TEXTS.index(review["text"]))
    assert [len(review.get("image", [])) for review in reviews] == list(map(len, PHOTOS))
    assert all(("item_image" in review) == ("item_image" not in LAYOUTS[name].absent) for review in reviews)
    assert not any("faces" in path or "?" in path for path, *_ in site.requests)


def test_no_proxy_is_asked_for_a_strangers_url(site, fetch, monkeypatch):
    monkeypatch.setenv("http_proxy", site.url)
    monkeypatch.setenv("no_proxy", "")
    assert fetch([f"{site.url}/a"]).downloaded == 1
    assert site.requests[0][0] == "/a"  # a proxy is asked for a whole address

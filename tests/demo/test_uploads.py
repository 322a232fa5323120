import codecs
import gzip
import shutil
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import mmreview
from mmreview.demo import uploads
from mmreview.demo.uploads import TableOptions, for_visitors
from mmreview.demo.visits import Visit


@pytest.fixture
def scanned(models):
    return lambda *files, **options: Visit.of(
        models, [str(file) for file in files], None, TableOptions(**options)
    )


def table(folder, *cells, name="reviews.csv"):
    mmreview.write_table([{"text": "Good", "image": str(cell)} for cell in cells], folder / name)
    return folder / name


def test_paths_and_urls_in_a_table_read_neither_the_server_nor_the_network(scanned, examples, tmp_path):
    requests = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        photo = examples / "burger.png"
        cells = [
            photo,
            f"{'../' * 20}{photo}",
            photo.as_uri(),
            f"http://127.0.0.1:{server.server_port}/a.png",
        ]
        overview = scanned(table(tmp_path, *cells)).overview
        server.shutdown()
    assert overview.counts["error"] == 4 and requests == []
    assert "is not among the uploaded files" in overview.failures[0][1]
    assert all(row.case().photos[0].source is None for row in overview.worst)


def test_a_loose_photo_is_found_under_its_folder_unless_that_is_ambiguous(scanned, examples, tmp_path):
    cells = ["photos/burger.png", "photos\\burger.png", "a/cake.png", "b/cake.png"]
    visit = scanned(table(tmp_path, *cells), examples / "burger.png", examples / "cake.png")
    assert [number for number, _ in visit.overview.failures] == [3, 4]


def test_a_zipped_folder_from_a_mac_is_read_and_stays_inside(scanned, examples, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.write(table(tmp_path, "photos/burger.png"), "export/reviews.csv")
        archive.write(examples / "burger.png", "export/photos/burger.png")
        archive.writestr("__MACOSX/export/._reviews.csv", "metadata")
        archive.writestr("../stray.txt", "outside")
    visit = scanned(tmp_path / "export.zip")
    assert (visit.overview.rows, visit.overview.failures) == (1, [])
    assert not Path(visit.folder.name, "stray.txt").exists()


def test_columns_and_encoding_can_be_named(scanned, tmp_path):
    (tmp_path / "a.csv").write_text("body,image\nCrème brûlée,\n", encoding="cp1252")
    visit = scanned(tmp_path / "a.csv", encoding="cp1252", columns={"text": "body"})
    assert "Crème brûlée" in visit.listing()


def test_moving_the_threshold_encodes_nothing_again(scanned, tiny_pipeline, examples):
    visit = scanned(examples / "reviews.csv", *examples.glob("*.png"))
    before, calls = visit.overview.counts["conflictive"], []
    with tiny_pipeline.model.encoders[1].register_forward_hook(lambda *arguments: calls.append(1)):
        visit.judge(0.01)
    assert visit.overview.counts["conflictive"] > before and not calls


def test_uploads_past_a_limit_or_without_one_table_are_refused(scanned, examples, tmp_path, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_FILE_BYTES", 100_000)
    (tmp_path / "big.csv.gz").write_bytes(gzip.compress(b"text,image\n" + b"a" * 200_000))
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.png", bytes(200_000))
    (tmp_path / "bad.zip").write_text("no archive")
    (tmp_path / "bad.parquet").write_text("no table")
    for files, message in [
        ([], "Upload one table"),
        ([examples / "reviews.csv", table(tmp_path, "", name="b.csv")], "b.csv, reviews.csv"),
        ([table(tmp_path, *[""] * 2001)], "more than 2,000 rows"),
        ([tmp_path / "big.csv.gz"], "unpacks to more than"),
        ([tmp_path / "big.zip"], "too large"),
        ([tmp_path / "bad.zip"], "can't be unpacked"),
        ([tmp_path / "bad.parquet"], "^bad.parquet"),
    ]:
        with pytest.raises(mmreview.InputError, match=message):
            scanned(*files)


def test_a_table_may_lack_one_of_three_views(tiny_bert, tmp_path):
    rows = [{"user": "a", "item": "b", "rating": 5, "title": "Fine", "text": "Good"}]
    mmreview.fit_recommender(rows, tmp_path / "model", text_encoder=str(tiny_bert))
    (tmp_path / "a.csv").write_text("rating,text\n4,Good pizza\n")
    visit = Visit.of(mmreview.Models(tmp_path / "model", cache=False), [str(tmp_path / "a.csv")])
    assert not visit.overview.failures and "Good pizza" in visit.listing()
    visit.judge(0)
    [row] = mmreview.read_table(visit.download(as_xlsx=True))
    assert (row["text"], row["status"]) == ("Good pizza", "conflictive") and row["conflict"] > 0


def test_a_photo_is_found_by_its_name_however_the_table_writes_its_path(scanned, examples, tmp_path):
    shutil.copy(examples / "coffee.png", tmp_path / "cafe\u0301.png")
    shutil.copy(examples / "cake.png", tmp_path / "crème.png")
    cells = [
        "/home/ana/photos/burger.png",
        "../photos/BURGER.PNG",
        "C:\\Users\\ana\\Café.png",
        "cre\u0300me.png",
    ]
    visit = scanned(table(tmp_path, *cells), examples / "burger.png", *tmp_path.glob("*.png"))
    assert visit.overview.failures == [] and all(row.case().photos[0].source for row in visit.overview.worst)


def test_the_download_is_an_audits_output_in_the_uploads_dialect(scanned, models, examples, tmp_path):
    visit = scanned(examples / "export.csv", *examples.glob("*.[pj][np]g"))
    audit = mmreview.audit(examples / "export.csv", tmp_path / "out.csv", batch_size=8, models=models)
    for mine, audited in zip(mmreview.read_table(visit.download()), audit, strict=True):
        assert list(mine) == list(audited) and mine["flags"] == audited["flags"]
        assert float(mine["conflict"]) == pytest.approx(float(audited["conflict"]), abs=1e-3)
    assert "xlsx" not in visit.summary()

    (tmp_path / "a.csv").write_text("text;image\n=1+1, Crème;\n", encoding="utf-8-sig")
    visit = scanned(tmp_path / "a.csv")
    content = visit.download().read_bytes()
    assert content.startswith(codecs.BOM_UTF8 + b"text;image;status;") and "=1+1, Crème;".encode() in content
    assert "download them as xlsx" in visit.summary()
    assert [row["text"] for row in mmreview.read_table(visit.download(as_xlsx=True))] == ["=1+1, Crème"]


@pytest.mark.parametrize(
    ("content", "columns", "option"),
    [
        ("text,image\nCrème,\n", {}, "encoding"),
        ("a,b\n1,2\n", {}, "columns"),
        ("item,text,image\n1,Good,\n", {"text": "body"}, "columns"),
    ],
)
def test_a_message_names_no_option_of_the_command_line_and_no_folder(
    scanned, tmp_path, content, columns, option
):
    (tmp_path / "a.csv").write_text(content, encoding="cp1252")
    with pytest.raises(mmreview.InputError) as raised:
        scanned(tmp_path / "a.csv", columns=columns)
    message = for_visitors(raised.value, {option: "do this"})
    assert message.startswith("a.csv") and message.endswith("; do this.") and "--" not in message

import codecs
import gzip
import html
import shutil
import threading
import warnings
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import openpyxl
import pytest

import mmreview
from mmreview.data.notes import Note
from mmreview.demo import unpacking, uploads
from mmreview.demo.advice import advised, advised_row
from mmreview.demo.page import render
from mmreview.demo.uploads import TableOptions, Upload
from mmreview.demo.visits import Visit

REVIEWS = "text,rating\nGood pizza and kind staff,5\nCold and very late,1\n"


@pytest.fixture
def opened(tmp_path_factory):
    return lambda *files, **options: Upload(files, tmp_path_factory.mktemp("upload")).read(
        TableOptions(**options), ["image"]
    )


@pytest.fixture
def scanned(models, opened):
    return lambda *files, **options: Visit.of(models, opened(*files, **options))


def zipped(path, *members):
    with (
        zipfile.ZipFile(path, "w") as archive,
        warnings.catch_warnings(action="ignore"),
    ):  # of a name's repeat
        for name, content in members:
            archive.writestr(name, content)
    return path


def photos(table):
    """Each row's file's content, or why it has none."""
    found = (table.find_photo(row["image"]) for row in table)
    return [Path(one).read_text() if isinstance(one, str) else str(one) for one in found]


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
    [stray] = tmp_path.parent.rglob("stray.txt")
    assert stray.is_relative_to(visit.table.path.parents[1])


@pytest.mark.parametrize(
    ("stray", "content", "is_noted"),
    [
        ("manifest.json", '{"description": "The reviews of our shop in May", "rating": 4.5}', True),
        ("export/info.json", '{"version": 2, "description": "The reviews of our shop in May"}', True),
        ("files.csv", "file,bytes\na.png,100\nb.png,200\n", True),
        ("empty.json", "[]", True),
        ("README", "Our reviews", False),
        ("~$reviews.xlsx", "a lock", False),
        (".~lock.reviews.csv#", "a lock", False),
        ("__MACOSX/reviews.csv", "metadata", False),
        ("export/.DS_Store", "metadata", False),
    ],
)
def test_a_stray_file_in_a_zip_is_left_out(opened, tmp_path, stray, content, is_noted):
    found = opened(zipped(tmp_path / "a.zip", (stray, content), ("reviews.csv", REVIEWS)))
    assert (found.name, len(found)) == ("reviews.csv", 2)
    assert any(f"left out: '{stray} in a.zip" in note.cause for note in found.notes) == is_noted


def test_no_table_replaces_another_of_its_name(opened, tmp_path):
    (loose := tmp_path / "r.csv").write_text(REVIEWS)
    other = ("r.csv", REVIEWS + "Fine,4\n")
    for files, message in [
        ([loose, zipped(tmp_path / "a.zip", other)], "r.csv, r.csv in a.zip"),
        ([tmp_path / "a.zip", zipped(tmp_path / "b.zip", ("r.csv", REVIEWS))], "a.zip, r.csv in b.zip"),
        ([zipped(tmp_path / "c.zip", other, ("r.csv", REVIEWS))], "c.zip, r.csv in c.zip"),
        ([loose, zipped(tmp_path / "d.zip", ("r.csv", b"text\nCr\xe8me\n"))], "r.csv, r.csv in d.zip"),
    ]:
        with pytest.raises(
            mmreview.InputError, match="one table at a time.*" + message.replace(", ", "', '")
        ):
            opened(*files)
    assert len(opened(loose, tmp_path / "b.zip")) == 2  # The same file twice is one.


def test_no_photo_replaces_another_of_its_name(opened, tmp_path):
    (tmp_path / "a.png").write_text("loose")
    members = [("a.png", "zipped"), ("b.png", "one"), ("b.png", "two"), ("c.png", "same"), ("c.png", "same")]
    files = (
        table(tmp_path, "a.png", "b.png", "c.png"),
        tmp_path / "a.png",
        zipped(tmp_path / "p.zip", *members),
    )
    first, second, third = photos(opened(*files))
    assert "a.png and a.png in p.zip" in first and "either of two photos" in second and third == "same"


@pytest.mark.parametrize(
    ("code_page", "names"),
    [
        ("cp850", ["smørrebrød.png", "pão.png"]),
        ("cp866", ["фото/суп.png", "фото/щи.png"]),
        ("cp932", ["表.png", "写真/ソース.png"]),
        ("cp936", ["照片.png", "蛋糕.png"]),
        ("cp949", ["사진.png", "김치.png"]),
        ("cp1252", ["crème.png", "café.png"]),
        ("utf-8", ["crème.png", "写真.png"]),
    ],
)
def test_photos_are_found_whatever_code_page_their_zip_names_them_in(opened, tmp_path, code_page, names):
    written = {b"%d" % n * len(name.encode(code_page)): name for n, name in enumerate(names, 7)}
    archive = zipped(tmp_path / "a.zip", *((stand_in.decode(), stand_in[:1]) for stand_in in written))
    for stand_in, name in written.items():
        archive.write_bytes(archive.read_bytes().replace(stand_in, name.encode(code_page)))
    assert photos(opened(table(tmp_path, *names), archive)) == ["7", "8"]


def test_a_url_finds_the_upload_of_its_file_name_unless_another_url_has_that_too(opened, tmp_path):
    paths = ["cake.png", "cake.png?v=2", "r/my%20pie.png#top", "1/large.png", "2/large.png", "soup.png"]
    archive = zipped(tmp_path / "a.zip", ("cake.png", "cake"), ("my pie.png", "pie"), ("large.png", "one"))
    found = photos(opened(table(tmp_path, *(f"https://example.com/{path}" for path in paths)), archive))
    assert found[:3] == ["cake", "cake", "pie"] and "is not downloaded here" in found[5]
    assert all("several photos" in one for one in found[3:5])


def test_a_workbook_gives_the_sheet_that_is_chosen(opened, tmp_path):
    book = openpyxl.Workbook()
    for sheet, text in ((book.active, "Good"), (book.create_sheet("June"), "Bad")):
        sheet.append(["text", "rating"])
        sheet.append([text, 3])
    book.save(tmp_path / "a.xlsx")
    assert Upload([tmp_path / "a.xlsx"], tmp_path).sheets == ["Sheet", "June"]
    assert [row["text"] for row in opened(tmp_path / "a.xlsx", sheet="June")] == ["Bad"]


def test_the_page_has_the_columns_the_notes_and_the_cause_of_a_rows_error(scanned, tmp_path):
    rows = ["Good pizza and kind staff,5,03/04/2024", "Cold and very late,1,05/06/2024", "Cut sho"]
    (tmp_path / "a.csv").write_text("\n".join(["body,stars,date", *rows]))
    visit = scanned(tmp_path / "a.csv")
    [(number, cause)] = visit.overview.failures
    page = html.unescape(render("reading", None, visit.tables, advised) + visit.summary() + visit.listing())
    assert number == 3 and cause in page and "<bdi>body</bdi>" in page
    assert "choose the order of dates under Table options" in page and "--" not in page
    assert "dates" not in [
        note.option for note in scanned(tmp_path / "a.csv", dates="day-first").tables[0].notes
    ]


def test_columns_and_encoding_can_be_named(scanned, tmp_path):
    (tmp_path / "a.csv").write_text("body,image\nCrème brûlée,\n", encoding="cp1252")
    visit = scanned(tmp_path / "a.csv", encoding="cp1252", columns={"text": "body"})
    assert "Crème brûlée" in visit.listing()


@pytest.mark.slow
def test_moving_the_threshold_encodes_nothing_again(scanned, tiny_pipeline, examples):
    visit = scanned(examples / "reviews.csv", *examples.glob("*.png"))
    before, calls = visit.overview.counts["conflictive"], []
    with tiny_pipeline.model.encoders[1].register_forward_hook(lambda *arguments: calls.append(1)):
        visit.judge(0.01)
    assert visit.overview.counts["conflictive"] > before and not calls


def test_uploads_past_a_limit_or_without_one_table_are_refused(scanned, examples, tmp_path, monkeypatch):
    for module in (unpacking, uploads):
        monkeypatch.setattr(module, "MAX_FILE_BYTES", 100_000)
    (tmp_path / "big.csv.gz").write_bytes(gzip.compress(b"text,image\n" + b"a" * 200_000))
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.png", bytes(200_000))
    (tmp_path / "bad.zip").write_text("no archive")
    (tmp_path / "bad.parquet").write_text("no table")
    for files, message in [
        ([], "Upload one table"),
        ([examples / "reviews.csv", table(tmp_path, "", "", name="b.csv")], "'reviews.csv', 'b.csv'"),
        ([table(tmp_path, *[""] * 2001)], "more than 2,000 rows"),
        ([tmp_path / "big.csv.gz"], "unpacks to more than"),
        ([tmp_path / "big.zip"], "too large"),
        ([tmp_path / "bad.zip"], "can't be unpacked"),
        ([tmp_path / "bad.parquet"], "^bad.parquet"),
    ]:
        with pytest.raises(mmreview.InputError, match=message):
            scanned(*files)


@pytest.mark.models
def test_a_table_may_lack_one_of_three_views(tiny_bert, tmp_path):
    rows = [{"user": "a", "item": "b", "rating": 5, "title": "Fine", "text": "Good"}]
    mmreview.fit_recommender(rows, tmp_path / "model", text_encoder=str(tiny_bert))
    (tmp_path / "a.csv").write_text("rating,text\n4,Good pizza\n")
    visit = Visit.of(
        mmreview.Models(tmp_path / "model", cache=False), mmreview.read_table(tmp_path / "a.csv")
    )
    assert not visit.overview.failures and "Good pizza" in visit.listing()
    visit.judge(0)
    [row] = mmreview.read_table(visit.download(tmp_path, as_xlsx=True))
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


@pytest.mark.slow
def test_the_download_is_an_audits_output_in_the_uploads_dialect(scanned, models, examples, tmp_path):
    visit = scanned(examples / "export.csv", *examples.glob("*.[pj][np]g"))
    audit = mmreview.audit(examples / "export.csv", tmp_path / "out.csv", batch_size=8, models=models)
    for mine, audited in zip(mmreview.read_table(visit.download(tmp_path)), audit, strict=True):
        assert list(mine) == list(audited) and mine["flags"] == audited["flags"]
        assert float(mine["conflict"]) == pytest.approx(float(audited["conflict"]), abs=1e-3)

    (tmp_path / "a.csv").write_text("text;image\n=1+1, Crème;\n", encoding="utf-8-sig")
    visit = scanned(tmp_path / "a.csv")
    content = visit.download(tmp_path).read_bytes()
    assert (
        content.startswith(codecs.BOM_UTF8 + b"text;image;status;") and "\n'=1+1, Crème;".encode() in content
    )
    assert [row["text"] for row in mmreview.read_table(visit.download(tmp_path, as_xlsx=True))] == [
        "=1+1, Crème"
    ]


@pytest.mark.parametrize(
    ("content", "options", "advice"),
    [
        ("text,image\nCrème,\n", {}, "choose its encoding"),
        ("text,image\nGood,\n", {"encoding": "windows"}, "choose its encoding"),
        ("a,b\n1,2\n", {}, "choose the column"),
        ("item,text,image\n1,Good,\n", {"columns": {"text": "body"}}, "choose the column"),
        ("text,rating\nGood,20\n", {}, "give the scale"),
    ],
)
def test_a_message_names_no_option_of_the_command_line_and_no_folder(
    scanned, tmp_path, content, options, advice
):
    (tmp_path / "a.csv").write_text(content, encoding="cp1252")
    with pytest.raises(mmreview.InputError) as raised:
        scanned(tmp_path / "a.csv", **options)
    message = advised(raised.value)
    assert message.endswith(f"; {advice} under Table options.")
    assert "--" not in message and str(tmp_path.parent) not in message


def test_notes_and_rows_get_the_pages_advice_or_none():
    assert advised(Note("No photo", "; add --image-folder DIR", "image_folder")) == "No photo."
    assert advised(Note("No links", "; save it as .xlsx")) == "No links; save it as .xlsx."
    assert advised_row("date: '13/01' is not month-first; check --dates; a--dates.png") == (
        "date: '13/01' is not month-first; choose the order of dates under Table options; a--dates.png"
    )


def test_an_unforeseen_error_gets_a_sentence_on_the_page_and_its_details_in_the_log(caplog):
    shown = advised(OSError("/srv/private is full"))
    assert "OSError" in shown and "private" not in shown and "private is full" in caplog.text

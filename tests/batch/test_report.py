import functools
import re

import numpy as np
import pytest
from PIL import Image

import mmreview
from mmreview.batch.engine import Running
from mmreview.batch.overview import Names, ReportRow, gather, names_of
from mmreview.batch.pages import PHOTOS_SHOWN, THUMBNAIL_SIDE, describe
from mmreview.batch.report import REVIEWS_SHOWN, write_report
from mmreview.batch.scan.scanning import scan_table
from mmreview.checks.models import Models

MODALITIES = {"text": "text", "image": "image"}


def entry(name, conflict, index=0, label="pizza", excerpt=None):
    facts = {"label": label, "score": 0.9, "uncertainty": 0.1, "conflict": conflict, "excerpt": excerpt}
    return {"name": name, "index": index, **facts}


def result(conflict, views=None):
    views = views or [entry("text", conflict), entry("image", conflict, label="rice")]
    return {"status": "conflictive" if conflict > 0.5 else "consistent", "conflict": conflict, "views": views}


def records(conflicts, names, review=None, views=None, error=None):
    for number, (conflict, known_by) in enumerate(zip(conflicts, names, strict=True), start=1):
        found = result(conflict, views)
        case = functools.partial(describe, found, review or {"text": "Good"}, MODALITIES, 0.5)
        yield ReportRow(number, found["status"], conflict, error, Names.of(known_by), case)


def report_of(records, folder):
    write_report(gather(records, 0.5, keep=REVIEWS_SHOWN), folder / "r.html", [], {"Model": "<m>"})
    return (folder / "r.html").read_text(encoding="utf-8")


def test_the_findings_match_the_scan(tiny_pipeline, examples, tmp_path):
    rows = [{**cells, "status": "published"} for cells in mmreview.read_table(examples / "reviews.csv")]
    rows[8]["image"] = ["burger.png", "icecream.png", "room.png", "lost.png"]
    rows[10]["image"] = "lost.png"
    source, choice = mmreview.read_table(rows, image_folder=examples), Models(tiny_pipeline)
    summary, overview = scan_table(source, tmp_path / "out.csv", choice, Running(), 0, keep=3)
    assert overview.counts == summary.counts and sum(map(sum, overview.bins)) == 24
    assert [found.number for found in overview.worst] == [cells["row"] for cells in summary.worst[:3]]
    assert overview.worst[0].case().verdict == summary.worst[0]["reason"]
    assert len(overview.failures) == summary.counts["error"] == overview.flagged_with_errors == 1


def test_a_scan_names_an_account_or_an_item_only_on_evidence(tmp_path):
    rows = [(0, {"user": f"u{n}", "item": f"i{n % 9}", "text": "Good"}) for n in range(300)]
    rows += [(1, {"user": "once", "item": "lone", "text": "Bad"})]
    rows += [(1, {"user": "variants", "item": f"size {n}", "text": "Bad", "id": n}) for n in range(6)]
    rows += [(1, {"user": "<often>", "item": "<hit>", "text": f"Bad {n}"}) for n in range(6)]
    page = report_of(records(*zip(*rows, strict=True)), tmp_path)
    lists = page[page.index('id="items"') : page.index('id="worst"')]
    assert re.findall("<bdi>(.*)</bdi>", lists) == ["&lt;hit&gt;", "&lt;often&gt;"]
    assert lists.count("6 of 6 flagged") == 2


def test_the_wrong_photo_is_shown_among_many_and_the_excerpt_in_a_long_text(examples):
    review = {"text": "Fine. " * 900 + "Bad\npizza. " + "Fine. " * 900, "image": [examples / "cake.png"] * 30}
    views = [entry("text", 0.9, excerpt="Bad pizza."), entry("image", 0.9, index=27)]
    case = describe(result(0.9, views), review, MODALITIES, 0.5)
    assert [(photo.index, photo.suspect) for photo in case.photos][-1] == (27, True)
    assert case.more_photos == 30 - PHOTOS_SHOWN
    assert case.quotes[0].excerpt == "Bad pizza." and len(case.quotes[0].before) <= 250


def test_a_sentence_in_no_conflict_is_not_marked():
    views = [entry("text", 0.1, excerpt="Good."), entry("image", 0.9)]
    assert not describe(result(0.9, views), {"text": "Good. Hot."}, MODALITIES, 0.5).quotes[0].excerpt


def test_a_file_without_flags_says_so(tmp_path):
    page = report_of(records([0.2, 0.0], [{"user": "u1"}, {"user": "u2"}]), tmp_path)
    assert "0 of 2 reviews" in page and "Nearest to the threshold" in page and "&lt;m&gt;" in page
    assert page.count("<article") == 1 and "No account has clearly more flags" in page


@pytest.mark.slow
def test_the_report_stays_under_20_mb_for_the_largest_rows(tmp_path):
    # Noise of saturated colours, at the thumbnail's own size, is what JPEG packs worst.
    noise = np.random.default_rng(0).integers(0, 2, (THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3), np.uint8) * 255
    Image.fromarray(noise).save(tmp_path / "noise.bmp")
    long = "\"'" * 25_000
    views = [entry("text", 1, label=long, excerpt=long), entry("image", 1, label=long)]
    review = {"text": long * 2, "image": [tmp_path / "noise.bmp"] * 20}
    names = [dict.fromkeys(("id", "user", "item"), f"{n}{long}") for n in range(300)]
    page = report_of(records([1.0] * 300, names, review, views, long), tmp_path)
    assert page.count("data:image/jpeg") == REVIEWS_SHOWN * PHOTOS_SHOWN
    assert (tmp_path / "r.html").stat().st_size < 20_000_000


def test_a_review_is_known_under_its_columns_usual_names():
    posts = [("p", "Good", 1e9), ("q", "Good", 1e9), ("p", "Bad", 1e9), ("p", "Good", 1.1e9)]
    rows = [
        {"review_text": text, "User ID": "u", "product_id": item, "date": day} for item, text, day in posts
    ]
    table = mmreview.read_table(rows)
    first, *others = (names_of(table, row) for row in table)
    assert (first.item, first.user) == ("p", "u")
    assert [one.content == first.content for one in others] == [True, False, False]


def test_a_file_without_rows_gets_a_report_although_json_keeps_no_header(tiny_pipeline, tmp_path):
    (tmp_path / "in.csv").write_text("text,image\n")
    report = tmp_path / "r.html"
    mmreview.scan_file(tmp_path / "in.csv", tmp_path / "out.jsonl", model=tiny_pipeline, report=report)
    assert "0 of 0 reviews" in report.read_text()

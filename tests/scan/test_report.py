import numpy as np
import pytest
from PIL import Image

import mmreview
from mmreview.scan.findings import gather
from mmreview.scan.pages import PHOTOS_SHOWN, THUMBNAIL_SIDE, describe
from mmreview.scan.report import REVIEWS_SHOWN, write_report

MODALITIES = {"text": "text", "image": "image"}


def entry(name, conflict, index=0, label="pizza", excerpt=None):
    facts = {"label": label, "score": 0.9, "uncertainty": 0.1, "conflict": conflict, "excerpt": excerpt}
    return {"name": name, "index": index, **facts}


def row(conflict, **cells):
    status = "conflictive" if conflict > 0.5 else "consistent"
    views = [entry("text", conflict), entry("image", conflict, label="rice")]
    results = {"status": status, "conflict": conflict, "error": None, "views": views}
    return {"text": "Good", "image": None, **results, **cells}


def report_of(rows, folder):
    table = mmreview.read_table(rows, image_folder=folder)
    write_report(gather(table, MODALITIES, 0.5, keep=REVIEWS_SHOWN), folder / "r.html", {"Model": "<m>"})
    return (folder / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_the_findings_match_the_scan_in_every_format(suffix, tiny_pipeline, examples, tmp_path):
    rows = [{**cells, "status": "published"} for cells in mmreview.read_table(examples / "reviews.csv")]
    output = tmp_path / f"out.{suffix}"
    source = mmreview.read_table(rows, image_folder=examples)
    summary = mmreview.scan_file(source, output, model=tiny_pipeline, threshold=0.03)
    findings = gather(mmreview.read_table(output, image_folder=examples), MODALITIES, 0.03, keep=3)
    assert findings.counts == summary.counts and sum(map(sum, findings.bins)) == 24
    assert [found.number for found in findings.worst] == [cells["row"] for cells in summary.worst[:3]]
    assert findings.case(findings.worst[0]).verdict == summary.worst[0]["reason"]


def test_groups_rank_by_flags_beyond_the_usual_rate():
    flags = {"popular": (100, 6), "attacked": (8, 5), "once": (1, 1), "clean": (20, 0)}
    rows = [row(float(n < bad), item=item) for item, (total, bad) in flags.items() for n in range(total)]
    findings = gather(mmreview.read_table(rows), MODALITIES, 0.5, keep=1)
    assert findings.rates == {"item": [("attacked", 8, 5), ("once", 1, 1), ("popular", 100, 6)]}


def test_the_wrong_photo_is_shown_among_many_and_the_excerpt_in_a_long_text(examples):
    review = {"text": "Fine. " * 900 + "Bad\npizza. " + "Fine. " * 900, "image": [examples / "cake.png"] * 30}
    views = [entry("text", 0.9, excerpt="Bad pizza."), entry("image", 0.9, index=27)]
    case = describe(row(0.9, views=views), review, MODALITIES, 0.5)
    assert [(photo.index, photo.suspect) for photo in case.photos][-1] == (27, True)
    assert case.more_photos == 30 - PHOTOS_SHOWN
    assert case.quotes[0].excerpt == "Bad pizza." and len(case.quotes[0].before) <= 250


def test_a_file_without_flags_says_so(tmp_path):
    page = report_of([row(0.2, user="u1"), row(0.0, user="u2")], tmp_path)
    assert "0 of 2 reviews" in page and "Nearest to the threshold" in page and "&lt;m&gt;" in page
    assert page.count("<article") == 1


def test_the_report_stays_under_20_mb_for_the_largest_rows(tmp_path):
    # Noise of saturated colours, at the thumbnail's own size, is what JPEG packs worst.
    noise = np.random.default_rng(0).integers(0, 2, (THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3), np.uint8) * 255
    Image.fromarray(noise).save(tmp_path / "noise.bmp")
    long = "\"'" * 25_000
    views = [entry("text", 1, label=long, excerpt=long), entry("image", 1, label=long)]
    cells = {"text": long * 2, "image": ["noise.bmp"] * 20, "error": long, "views": views}
    page = report_of([row(1.0, user=f"{n}{long}", item=f"{n}{long}", **cells) for n in range(300)], tmp_path)
    assert page.count("data:image/jpeg") == REVIEWS_SHOWN * PHOTOS_SHOWN
    assert (tmp_path / "r.html").stat().st_size < 20_000_000


def test_groups_are_found_under_their_usual_names():
    rows = [row(1.0, **{"User ID": "u", "product_id": "p"})]
    findings = gather(mmreview.read_table(rows), MODALITIES, 0.5, keep=1)
    assert findings.rates == {"item": [("p", 1, 1)], "user": [("u", 1, 1)]}


def test_a_file_without_rows_gets_a_report_although_json_keeps_no_header(tiny_pipeline, tmp_path):
    (tmp_path / "in.csv").write_text("text,image\n")
    report = tmp_path / "r.html"
    mmreview.scan_file(tmp_path / "in.csv", tmp_path / "out.jsonl", model=tiny_pipeline, report=report)
    assert "0 of 0 reviews" in report.read_text()

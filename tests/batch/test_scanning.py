import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from mmreview import InputError, load_pipeline, read_table, scan_file, survey_file, write_table
from mmreview.data.cells import ReviewReader
from mmreview.model.encoders.photos import MAX_PHOTOS, load_photo

pytestmark = pytest.mark.slow


@pytest.fixture
def scanned(export, tiny_pipeline):
    """Scans rows that are saved beside the export's photos, and returns the output's rows."""

    def scan(rows, model=tiny_pipeline, **options):
        write_table(rows, export.with_name("in.jsonl"))
        summary = scan_file(
            export.with_name("in.jsonl"), export.with_name("out.jsonl"), model=model, **options
        )
        return list(read_table(summary.output))

    return scan


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "json", "jsonl", "parquet", "xlsx"])
def test_each_row_comes_out_in_order_with_its_columns_and_the_pipelines_result(export, tiny_pipeline, suffix):
    summary = scan_file(export, export.with_name(f"out.{suffix}"), model=tiny_pipeline, batch_size=16)
    rows, output = list(read_table(export)), list(read_table(summary.output))
    results = tiny_pipeline(
        [
            {"text": row["text"], "image": [export.with_name(name) for name in json.loads(row["image"])]}
            for row in rows
        ]
    )

    assert [dict(list(row.items())[:3]) for row in output] == rows
    assert [int(row["row"]) for row in output] == list(range(1, 41))
    assert [(row["status"], row["predicted_label"]) for row in output] == [
        (result["status"], result["label"]) for result in results
    ]
    for name in ("conflict", "score", "uncertainty", "reliability", "conflictive_degree"):
        assert [float(row[name]) for row in output] == pytest.approx(
            [result[name] for result in results], abs=1e-4
        )
    assert [path.name for path in export.parent.glob("out*")] == [summary.output.name]


def test_the_real_model_names_the_one_wrong_photo_despite_a_broken_one(scanned, default_pipeline):
    photos = ["burger.png", "missing.png", "../outside.png", "cake.png", "burger.png"]
    (row,) = scanned([{"text": "We came at noon. The burger was juicy.", "image": photos}], default_pipeline)
    assert (row["status"], row["suspect_photo"], row["suspect_photo_index"]) == ("conflictive", "cake.png", 3)
    assert (row["text_label"], row["text_excerpt"]) == ("burger", "The burger was juicy.")
    assert "photo 4" in row["reason"] and "missing.png" in row["error"] and "outside" in row["error"]


def test_a_truncated_photo_is_recorded_in_its_row_and_the_run_goes_on(scanned, export):
    export.with_name("cut.png").write_bytes(export.with_name("cake.png").read_bytes()[:2000])
    rows = scanned([{"text": "Cake.", "image": name} for name in ("cake.png", "cut.png", None)], threshold=1)
    assert [row["status"] == "error" for row in rows] == [False, True, False]
    assert "cut.png can't be read" in rows[1]["error"]
    assert (rows[1]["text_label"], rows[1]["image_label"]) == (rows[0]["text_label"], None)


def test_rows_past_a_limit_or_with_odd_cells_are_errors_and_are_kept(scanned):
    rows = [
        {"text": "a" * 2_000_000, "image": "cake.png"},
        {"text": "Cake.", "image": ["cake.png"] * (MAX_PHOTOS + 1)},
        {"text": {"en": "Cake."}, "image": "[cake]"},
        {"text": "Cake.", "image": "a\0b"},
        {"text": "Cake.", "image": "a" * 5000},
        {"text": None, "image": None},
    ]
    output = scanned(rows)
    assert [row["status"] for row in output] == ["error"] * 5 + ["unverified"]
    assert [{"text": row["text"], "image": row["image"]} for row in output] == rows


def test_the_first_photo_may_come_late_in_the_file(export, tiny_pipeline):
    rows = [{"text": "Fine.", "pics": None}] * 150 + [{"text": "Cake.", "pics": [{"url": ["cake.png"]}]}]
    write_table(rows, export.with_name("in.json.gz"))
    table = read_table(export.with_name("in.json.gz"), format="google-local")
    *_, last = read_table(scan_file(table, export.with_name("out.parquet"), model=tiny_pipeline).output)
    assert last["pics"] == rows[-1]["pics"] and last["image_label"] in tiny_pipeline.model.config.labels


def test_a_parquet_file_keeps_its_types_and_may_hold_its_photos(export, tiny_pipeline):
    table = pa.table(
        {
            "id": pa.array([2**64 - 1], pa.uint64()),
            "when": pa.array([1_700_000_000_123_456_789], pa.timestamp("ns", "UTC")),
            "tags": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())),
            "text": pa.array(["Cake."]).dictionary_encode(),
            "image": [{"bytes": export.with_name("cake.png").read_bytes(), "path": "elsewhere.png"}],
        }
    )
    pq.write_table(table, export.with_name("in.parquet"))
    summary = scan_file(export.with_name("in.parquet"), export.with_name("out.parquet"), model=tiny_pipeline)
    assert pq.read_table(summary.output, columns=table.column_names).equals(table)
    assert pq.read_table(summary.output)["image_label"].null_count == summary.errors == 0


def test_an_input_column_with_the_name_of_a_result_is_kept(scanned):
    (first,) = scanned([{"text": "Cake.", "image": None, "Status": "published", "score": 5}])
    (second,) = scanned([first])
    assert (first["Status"], first["score"], first["mmreview_status"]) == ("published", 5, "unverified")
    assert {name: second[name] for name in first} == first
    assert second["mmreview_status_2"] == "unverified"


def test_a_file_without_rows_gives_a_header(export, tiny_pipeline):
    export.write_text("text,image\n")
    summary = scan_file(export, export.with_name("out.csv"), model=tiny_pipeline)
    assert summary.rows == 0 and summary.output.read_text().startswith("text,image,status,conflict,")


def test_the_summary_counts_statuses_and_shows_the_worst_rows(export, tiny_pipeline):
    summary = scan_file(export, export.with_name("out.jsonl"), model=tiny_pipeline, threshold=0)
    rows = sorted(read_table(summary.output), key=lambda row: -row["conflict"])
    assert summary.counts == {"conflictive": 26, "consistent": 0, "unverified": 14, "error": 0}
    assert [row["row"] for row in summary.worst] == [row["row"] for row in rows[:5]]
    assert rows[0]["reason"] in str(summary) and rows[0]["suspect_photo"] in str(summary)


def test_a_file_name_sends_no_control_code_to_the_terminal(export, tiny_pipeline):
    summary = scan_file(
        [{"text": "a", "image": "\x1b[2J.png"}], export.with_name("out.csv"), model=tiny_pipeline
    )
    assert "[2J.png" in str(summary) and "\x1b" not in str(summary)


def encoded_by(pipeline, scan):
    """The numbers of texts and of photos that go through the encoders during ``scan()``."""
    counts = dict.fromkeys(pipeline.extractor.encoders.values(), 0)

    def count(encoder, _, features):
        counts[encoder] += len(features)

    hooks = [encoder.register_forward_hook(count) for encoder in counts]
    scan()
    for hook in hooks:
        hook.remove()
    return list(counts.values())


def test_next_weeks_export_encodes_only_what_is_new(scanned, export, tiny_pipeline):
    rows = [{"text": "Cake.", "image": "cake.png"}, {"text": "Pizza.", "image": "pizza.png"}]
    assert encoded_by(tiny_pipeline, lambda: scanned(rows)) == [2, 2]
    export.with_name("cake.png").rename(export.with_name("renamed.png"))
    rows = [{"text": "New.", "image": "renamed.png"}, rows[1]]
    assert encoded_by(tiny_pipeline, lambda: scanned(rows)) == [1, 0]
    assert encoded_by(tiny_pipeline, lambda: scanned(rows, cache=False)) == [2, 2]


def test_new_labels_encode_no_photo_again(scanned, tiny_zero_shot):
    rows = [{"text": "Cake.", "image": "cake.png"}]
    first, second = (load_pipeline(tiny_zero_shot, labels=labels) for labels in ("cake,pie", "soup,stew"))
    assert encoded_by(first, lambda: scanned(rows, first))[1] == 1
    assert encoded_by(second, lambda: scanned(rows, second))[1] == 0


def test_a_ready_pipelines_labels_are_not_silently_ignored(scanned):
    with pytest.raises(InputError, match="labels can't be changed"):
        scanned([{"text": "Cake.", "image": None}], labels="a,b")


def test_a_photo_in_memory_reaches_the_output_and_the_report(export, tiny_pipeline):
    photo, report = Image.new("RGB", (8, 8), "red"), export.with_name("r.html")
    options = {"model": tiny_pipeline, "threshold": 0, "report": report}
    summary = scan_file([{"text": "Cake.", "image": photo}], export.with_name("out.csv"), **options)
    output = read_table(summary.output)
    (saved,) = ReviewReader(output, {"image": "image"})(next(iter(output)))["image"]
    assert load_photo(saved).tobytes() == photo.tobytes() and "data:image/jpeg" in report.read_text()


def test_a_missing_photo_points_to_the_image_folder(export, tiny_pipeline):
    export.with_name("pizza.png").unlink()
    assert "--image-folder" in str(scan_file(export, export.with_name("out.csv"), model=tiny_pipeline))
    assert "--image-folder" in str(survey_file(export, model=tiny_pipeline))

import copy
import gzip
import json
import tracemalloc

import datasets
import openpyxl
import pandas as pd
import pytest

from mmreview import InputError, read_table, write_table

CLEAN = 'id,text,image\n007,"Salty, very",a.jpg\n8,Café,\n'
ROWS = [{"id": "007", "text": "Salty, very", "image": "a.jpg"}, {"id": "8", "text": "Café", "image": ""}]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


def opened(tmp_path, name, content, **options):
    content = content.encode() if isinstance(content, str) else content
    (tmp_path / name).write_bytes(content)
    return read_table(tmp_path / name, **options)


SAVED = {
    "bom.csv": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": "id;text;image\n007;Salty, very;a.jpg\n8;Café;\n",
    "sep-line.csv": "sep=;\nid;text;image\n007;Salty, very;a.jpg\n8;Café;\n",
    "tabs.csv": "id\ttext\timage\n007\tSalty, very\ta.jpg\n8\tCafé\t\n",
    "tabs.tsv": "id\ttext\timage\n007\tSalty, very\ta.jpg\n8\tCafé\t\n",
    "title.csv": "Reviews for May\n\n" + CLEAN,
    "padded-title.csv": "Reviews,,\nExported by,Text,\n,,\n" + CLEAN,
    "wide-title.csv": "Reviews, photos, stars, and more, for May\n" + CLEAN,
    "empty-rows.csv": CLEAN.replace("\n", "\n\n,,\n"),
    "ruled.csv": CLEAN.replace("007", "--,----,-----\n007"),
    "trailing-separator.csv": CLEAN.replace("\n", ",\n"),
    "short-row.csv": CLEAN.removesuffix(",\n"),
    "header-again.csv": CLEAN.replace("8,", "id,text,image\n8,"),
    "UPPER.CSV": CLEAN,
    "packed.csv.gz": gzip.compress(CLEAN.encode(), mtime=0),
    "lines.jsonl": "\ufeff" + LINES.replace("\n", "\r\n\n"),
    "lines.json": LINES,
    "lines.json.gz": gzip.compress(LINES.encode(), mtime=0),
    "list.json": json.dumps(ROWS, indent=2),
    "list.jsonl": json.dumps(ROWS),
    "wrapped.json": json.dumps({"count": 2, "reviews": ROWS}),
    "pandas.json": pd.DataFrame(ROWS).to_json(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, name):
    table = opened(tmp_path, name, SAVED[name])
    assert (list(table), len(table), table.columns) == (ROWS, 2, ["id", "text", "image"])


def test_a_title_is_skipped_even_if_no_column_has_a_known_name(tmp_path):
    table = opened(tmp_path, "a.csv", "Export\n\nbody;pic\nGood, very;a.jpg\nBad;\n")
    assert (table.columns, len(table)) == (["body", "pic"], 2)


def test_a_single_column_is_not_split_at_its_punctuation(tmp_path):
    assert [row["text"] for row in opened(tmp_path, "a.csv", "text\ngood; hot\nbad; cold\n")] == [
        "good; hot",
        "bad; cold",
    ]


def test_line_breaks_and_long_cells_are_kept(tmp_path):
    text = 'One.\r\n\r\n"Two"\n' + "x" * 300_000
    quoted = text.replace('"', '""')
    assert list(opened(tmp_path, "a.csv", f'id,text\n1,"{quoted}"\n')) == [{"id": "1", "text": text}]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_read_when_named_and_refused_when_not(tmp_path, encoding):
    assert list(opened(tmp_path, "a.csv", CLEAN.encode(encoding), encoding=encoding)) == ROWS
    with pytest.raises(InputError, match="--encoding"):
        read_table(tmp_path / "a.csv")


def test_columns_answer_in_any_letter_case_and_keep_their_spelling(tmp_path):
    table = opened(tmp_path, "a.csv", "Review Text, IMAGE \na,b\n", columns={"text": "review_text"})
    assert (table.column("text"), table.column("image"), table.find("label")) == (
        "Review Text",
        " IMAGE ",
        None,
    )


def test_a_wrong_column_lists_the_real_ones(tmp_path):
    with pytest.raises(InputError, match="no column 'body'; its columns are 'id', 'text', 'image'"):
        opened(tmp_path, "a.csv", CLEAN, columns={"text": "body"})


def test_a_public_export_read_without_its_format_is_recognised():
    with pytest.raises(InputError, match="looks like --format google-local"):
        read_table([dict.fromkeys(["user_id", "gmap_id", "text", "pics"])]).column("image")


def test_repeated_and_unnamed_columns_lose_no_cells(tmp_path):
    assert list(opened(tmp_path, "a.csv", ",note,text,note\n0,a,b,c\n")) == [
        {"": "0", "note": "a", "text": "b", "note_2": "c"}
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "text,text\na,b\n", "two columns are named 'text'"),
        ("a.csv", "id,text\n1,good\n2,salty, very\n", "line 3 has 3 cells"),
        ("a.csv", 'id,text\n1,good\n2,"salty\n3,fine\n', "line 3 has a stray or unclosed quote"),
        ("a.csv", 'id,text\n1,good\n2,"The burger', "line 3 .* or the file is cut short"),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged"),
        ("a.csv.gz", CLEAN, "damaged"),
        ("a.jsonl", LINES + '{"id": "9", "te', "line 3 is not valid JSON"),
        ("a.jsonl", '{"id": 1\n' + LINES, "line 1 is not valid JSON"),
        ("a.json", json.dumps(ROWS)[:-1], "ends too early"),
        ("a.json", '[["a", "b"]]', "not a record"),
        ("a.json", "[" * 100_000, "damaged"),
        ("a.parquet", CLEAN, "not really parquet"),
        ("a.xlsx", CLEAN, "not really xlsx"),
        ("a.xls", CLEAN, "not really xls"),
        ("a.numbers", CLEAN, "must end in"),
    ],
    ids=lambda value: "" if len(value) > 40 or isinstance(value, bytes) else value,
)
def test_a_faulty_file_is_refused_with_its_name_and_the_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        list(opened(tmp_path, name, content))


def test_a_key_that_first_appears_late_is_a_column(tmp_path):
    rows = [{"text": "é" * 50, "pics": None}] * 3000 + [
        {"text": "b", "pics": [{"url": ["u"]}], "resp": {"a": 1}}
    ]
    table = opened(tmp_path, "a.json", "\n".join(map(json.dumps, rows)))
    assert list(table) == [{"resp": None, **row} for row in rows]


def test_xlsx_is_read_from_the_sheet_with_the_table_and_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About", "this export"])
    sheet = book.create_sheet()
    for row in (["Reviews"], [], ["id", "Text"], [7, "NA"], [], [8.5, None]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    assert list(read_table(tmp_path / "a.xlsx")) == [{"id": "007", "Text": "NA"}, {"id": 8.5, "Text": None}]


def test_tables_in_memory_read_like_files():
    rows = [{"id": 2**60 + 1, "score": 0.5, "label": "b"}, {"id": 2, "score": None, "label": "a"}]
    dataset = datasets.Dataset.from_list(rows).class_encode_column("label")
    for source in (rows, iter(rows), pd.DataFrame(rows), dataset):
        table = read_table(source)
        assert list(table) == list(table) == rows


def test_a_datasets_broken_photo_does_not_end_the_stream():
    photo = {"bytes": b"broken", "path": None}
    dataset = datasets.Dataset.from_list([{"image": photo}]).cast_column("image", datasets.Image())
    assert list(read_table(dataset)) == [{"image": photo}]


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl.gz"])
def test_a_file_is_never_held_in_memory(tmp_path, suffix):
    write_table([{"id": "1", "text": "x" * 5000}] * 4000, tmp_path / f"a.{suffix}")
    tracemalloc.start()
    try:
        assert sum(len(row["text"]) for row in read_table(tmp_path / f"a.{suffix}")) == 20_000_000
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_a_missing_column_is_blamed_on_an_export_only_if_the_table_is_one():
    for row, columns in [
        ({"item": "a", "text": "Good", "image": "a.png"}, {"text": "body"}),
        ({"business_id": "a", "caption": "Good", "photo_id": "a"}, {"text": "body"}),
    ]:
        with pytest.raises(InputError, match=r"\(name one with --text-column\)$") as raised:
            read_table([row], columns=columns)
        assert copy.copy(raised.value).option == "columns"

import datetime
import logging
import re
import zipfile
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter

from mmreview import InputError, read_table, write_table
from mmreview.data.cells import ReviewReader


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "Hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(folder / "a.xlsx")
    return folder / "a.xlsx"


MAY = [["text", "image"], ["Pizza", "a.png"]]
JUNE = [["June"], ["Image", "Text", "stars"], ["b.png", "Cake", 4], ["c.png", "Tea", 5]]


def test_a_sheet_a_month_is_one_table(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    rows = list(read_table(workbook(tmp_path, May=MAY, Empty=[], June=JUNE)))
    assert [tuple(row.values()) for row in rows] == [
        ("Pizza", "a.png", None),
        ("Cake", "b.png", 4),
        ("Tea", "c.png", 5),
    ]
    assert "'May', 'June'" in caplog.text


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("Other", [["body", "by"], ["Soup", "Al"]]),
        ("Other", [["Arvostelu", "Tähdet"], ["Se toimii todella hyvin", 5]]),
        ("Other", [["The soup was cold.", 1], ["The tea was fine.", 4]]),
        ("Other", [["reviewer", "product", "stars"], ["Al", "Soup", 5]]),
        ("Other", [["Caller", "What they said"], ["Al", "The lid does not close."]]),
        ("Other", [["The lid does not close."], ["It was not worth the money."]]),
        ("Other", [["Product", "Description", "Date"], ["Mug", "The lid does not close.", "2024-01-02"]]),
        ("Hidden", [["text", "image"], ["Soup", "b.png"]]),
    ],
)
def test_reviews_in_a_sheet_that_would_be_left_out_are_a_refusal(tmp_path, name, rows):
    path = workbook(tmp_path, May=MAY, **{name: rows})
    with pytest.raises(InputError, match=f"(?=.*'May').*'{name}'.*--sheet"):
        read_table(path)
    assert list(list(read_table(path, sheet=name.lower()))[-1].values()) == rows[-1]
    with pytest.raises(InputError, match=f"no sheet 'July'; its sheets are 'May', '{name}'"):
        read_table(path, sheet="July")


def test_sheets_without_other_reviews_are_left_out_with_a_note(tmp_path):
    others = {
        "Notes": [["This export was made on the first of June."], ["Ask the shop before you edit it."]],
        "Pivot": [["Rating", "Count of text", None, "Rating"], [4, 1, None, 4], ["Grand Total", 2]],
        "Products": [["sku", "Product name", "Description", "Stock"], ["a", "Tea", "Green tea, from Uji", 4]],
        "Fields": [["Column", "Meaning"], ["Image", "The name of the photo"], ["stars", "From one to five"]],
        "Stars": [["No", "Meaning"], [1, "Very unhappy with the product"]],
        "Catalogue": [["sku", "name", "description", "rating"], ["a", "Tea", "Green tea, from Uji", 4.2]],
        "To do": [["Text", "who"], ["Cake", "Al"]],
        "Hidden": JUNE,
    }
    table = read_table(workbook(tmp_path, **others, June=JUNE))
    assert [row["Text"] for row in table] == ["Cake", "Tea"]
    assert all(repr(name) in str(*table.notes) for name in others)


def test_a_sheet_that_was_added_to_an_audits_output_does_not_stop_its_decisions(tmp_path):
    output = [["text", "flags", "conflict", "decision"], ["Cake", "stars", 0.9, "confirm"]]
    path = workbook(tmp_path, Log=[["who", "comment"], ["Al", "Ask Bo about it"]], Sheet1=output)
    assert [row["decision"] for row in read_table(path)] == ["confirm"]


def test_a_link_gives_its_address_only_in_a_column_of_photos(tmp_path):
    names = ["text", "product", "photo", "Product Image", "Beleg"]
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(2, 1, names)
        for row, shown in enumerate([["Good", "Tea", "Open", "See", "Bild 1"], [*"ABCD", "Bild 2"]], 3):
            for column, label in enumerate(shown, 1):
                if row == 3:
                    sheet.write_url(row, column, "https://x.test/1.jpg", string=label)
                else:
                    sheet.write_formula(
                        row, column, f'=HYPERLINK("https://x.test/2.jpg","{label}")', value=label
                    )
    assert [list(row.values()) for row in read_table(tmp_path / "a.xlsx")] == [
        ["Good", "Tea", *["https://x.test/1.jpg"] * 3],
        ["A", "B", *["https://x.test/2.jpg"] * 3],
    ]


def test_numbers_and_dates_keep_their_types(tmp_path):
    row = ["Good", 5, 4.5, 10**15 + 1, True, datetime.datetime(2024, 3, 1), "#N/A"]
    (read,) = read_table(workbook(tmp_path, May=[["text", *"abcdef"], row]))
    assert [(cell, type(cell)) for cell in read.values()] == [(cell, type(cell)) for cell in row]


def test_ratings_that_became_dates_are_recovered(tmp_path):
    rows = [["text", "rating"], ["Good", datetime.date(2026, 5, 4)], ["Bad", datetime.date(2026, 1, 5)]]
    assert [row["rating"] for row in read_table(workbook(tmp_path, May=rows))] == ["4/5", "1/5"]


def test_strict_ooxml_is_read(tmp_path):
    path = workbook(tmp_path, May=[*MAY, ["Cake", '=IMAGE("https://x.test/a.png")']])
    with zipfile.ZipFile(path) as plain, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as strict:
        for name in plain.namelist():
            usual = rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006"
            strict.writestr(name, re.sub(usual, rb"purl.oclc.org/ooxml/\1", plain.read(name)))
    assert [row["image"] for row in read_table(tmp_path / "b.xlsx")] == ["a.png", "https://x.test/a.png"]


@pytest.mark.parametrize(
    ("name", "photo"), [("reviews.xls", "Open"), ("reviews.ods", "https://x.test/a.png")]
)
def test_other_spreadsheets_are_read_but_not_written(tmp_path, name, photo):
    table = read_table(Path(__file__).with_name(name))  # LibreOffice saved these.
    assert [list(row.values()) for row in table] == [["Café", 5, photo], ["Tea", 4.5, photo]]
    assert any("can't be read from .xls" in str(note) for note in table.notes) == (photo == "Open")
    with pytest.raises(InputError, match="read but not written.*xlsx"):
        write_table(table, tmp_path / name)


def test_a_formula_without_a_value_is_a_text_or_a_photo(tmp_path):
    rows = [["text", "image"], ["=D so good", '=IMAGE("https://x.test/a.png", 1)'], ["Cake", "=IMAGE(C3)"]]
    table = read_table(workbook(tmp_path, May=rows))
    assert [list(row.values()) for row in table] == [["=D so good", "https://x.test/a.png"], rows[2]]
    assert "image" in ReviewReader(table).lenient(list(table)[1])[0]


def test_a_formula_with_a_value_gives_it_unless_it_is_a_photo(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["text", "image"])
        sheet.write_formula(1, 0, '=UPPER("cake")', value="CAKE")
        sheet.write_formula(1, 1, '=_xlfn.IMAGE("https://x.test/a.png")', value="#VALUE!")
    assert list(read_table(tmp_path / "a.xlsx")) == [{"text": "CAKE", "image": "https://x.test/a.png"}]


def test_text_is_unescaped_once(tmp_path):
    texts = ["a_x1080_.jpg", "_x000D_", "x005F_", "one\rtwo\x01"]
    with xlsxwriter.Workbook(tmp_path / "b.xlsx") as book:  # It shares and escapes texts, as Excel does.
        book.add_worksheet().write_column(0, 0, ["text", *texts])
    assert [row["text"] for row in read_table(tmp_path / "b.xlsx")] == texts
    assert list(read_table(workbook(tmp_path, May=[["text"], texts[:1]]))) == [{"text": texts[0]}]


def test_an_unknown_setting_of_a_sheet_is_passed_over(tmp_path):
    with (
        zipfile.ZipFile(workbook(tmp_path, May=MAY)) as plain,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as odd,
    ):
        for name in plain.namelist():
            odd.writestr(name, plain.read(name).replace(b"<sheetView ", b'<sheetView novel="1" '))
    assert list(read_table(tmp_path / "b.xlsx")) == [{"text": "Pizza", "image": "a.png"}]

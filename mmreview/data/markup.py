"""What calamine leaves out of a workbook's cells: formulas, links, leading zeros and long numbers."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias
from xml.parsers import expat

_FUNCTION = re.compile(r'(?i)(?:_xlfn\.|COM\.MICROSOFT\.)?(IMAGE|HYPERLINK)\(\s*(?:"([^"]*)"\s*[,;)])?')
_PLACE = re.compile(r"([A-Z]{1,3})(\d+)")
_ESCAPE = re.compile(r"_x([0-9A-F]{4})_", re.IGNORECASE)
# Only what XML can't hold is ever escaped, so the _x1080_ in a photo's name is just text.
_NEEDED_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF]|D[89A-F][0-9A-F]{2})_", re.IGNORECASE)
_EXACT_DIGITS = 15
_MAX_COLUMN = 16_384


@dataclass
class Extra:
    """A cell's value in place of calamine's, and the address that it links to."""

    value: object = None
    link: str | None = None


Extras: TypeAlias = defaultdict[int, defaultdict[int, Extra]]  # By row, then column, both from 0.


@dataclass
class Markup:
    """Each sheet's extras, and the texts that calamine unescapes in error with what they should be."""

    sheets: defaultdict[str, Extras] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(lambda: defaultdict(Extra)))
    )
    texts: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class _Element:
    tag: str
    attributes: dict[str, str]
    text: str = ""

    def get(self, name: str, default: str = "") -> str:
        """An attribute of any namespace, since those of Strict OOXML differ."""
        return next(
            (text for key, text in self.attributes.items() if key.rpartition(":")[2] == name), default
        )


def read_markup(path: Path) -> Markup:
    """That of an xlsx or ods file. The binary formats give none."""
    markup = Markup()
    if not zipfile.is_zipfile(path):
        return markup
    with zipfile.ZipFile(path) as archive:
        _read_ods(_elements(archive, "content.xml"), markup)
        for element in _elements(archive, "sharedStrings.xml"):
            _note_escapes(element.text, markup)
        parts = {one.get("Id"): one.get("Target") for one in _elements(archive, "workbook.xml.rels")}
        digits = _padded_styles(_elements(archive, "xl/styles.xml"))
        for sheet in [one for one in _elements(archive, "workbook.xml") if one.tag == "sheet"]:
            _read_xlsx(_elements(archive, parts.get(sheet.get("id"), "")), sheet.get("name"), digits, markup)
    return markup


def _elements(archive: zipfile.ZipFile, ending: str) -> Iterator[_Element]:
    """Those of the part whose name ends so, in the order in which they start. None is held for long."""
    names = [
        name for name in archive.namelist() if f"/{name}".lower().endswith("/" + ending.lower().lstrip("/"))
    ]
    found = [_Element("", {})]

    def add_text(text: str) -> None:
        found[-1].text += text

    parser = expat.ParserCreate()
    parser.buffer_text, parser.CharacterDataHandler = True, add_text
    parser.StartElementHandler = lambda tag, attributes: found.append(
        _Element(tag.rpartition(":")[2], attributes)
    )
    for name in names[:1] if ending else ():
        with archive.open(name) as part:
            while piece := part.read(1 << 18):
                try:
                    parser.Parse(piece)
                except expat.ExpatError as error:
                    raise ValueError(f"{name}: {error}") from error
                yield from found[:-1]
                del found[:-1]
    yield from found


def _note_escapes(text: str, markup: Markup) -> None:
    if "_x" in text:
        wrong, right = (
            one.sub(lambda match: chr(int(match[1], 16)), text) for one in (_ESCAPE, _NEEDED_ESCAPE)
        )
        if wrong != right:
            markup.texts[wrong] = right


def _padded_styles(elements: Iterator[_Element]) -> dict[str, int]:
    """The number of digits of each style that shows 7 as 007."""
    codes, styles, is_cells = dict[str, str](), [], False
    for element in elements:
        if element.tag == "numFmt":
            codes.setdefault(element.get("numFmtId"), element.get("formatCode"))
        elif element.tag in ("cellXfs", "cellStyleXfs"):
            is_cells = element.tag == "cellXfs"
        elif element.tag == "xf" and is_cells:
            styles.append(codes.get(element.get("numFmtId"), ""))
    return {str(style): len(code) for style, code in enumerate(styles) if re.fullmatch("0{2,30}", code)}


def _read_xlsx(elements: Iterator[_Element], sheet: str, digits: dict[str, int], markup: Markup) -> None:
    row, column, cell, formula = -1, -1, dict[str, str](), ""
    extras = markup.sheets[sheet]
    for element in elements:
        if element.tag == "row":
            row, column = int(element.attributes.get("r", row + 2)) - 1, -1
        elif element.tag == "c":
            cell, column, formula = element.attributes, column + 1, ""
            if place := _PLACE.fullmatch(cell.get("r", "")):
                row, column = int(place[2]) - 1, _column(place[1])
        elif element.tag == "t":
            _note_escapes(element.text, markup)
        elif element.tag == "f" and (formula := element.text.strip()) and column < _MAX_COLUMN:
            extras[row][column] = _formula(formula)
        elif element.tag == "v":
            text, kind = element.text.strip(), cell.get("t", "n")
            if formula and text != "#NAME?" and (text or kind == "str") and not _is_image(formula):
                extras[row][column].value = None  # It has a stored value.
                if not extras[row][column].link:
                    del extras[row][column]
            elif kind == "n" and not formula and text.isdecimal():
                if size := digits.get(cell.get("s", "")):
                    extras[row][column].value = text.zfill(size)
                elif len(text) > _EXACT_DIGITS:
                    extras[row][column].value = int(text)


def _column(letters: str) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def _is_image(formula: str) -> bool:
    function = _FUNCTION.match(formula)
    return function is not None and function[1].upper() == "IMAGE"


def _formula(formula: str) -> Extra:
    """Without a stored value it is a review that began with =, a photo or a link."""
    call = _FUNCTION.match(formula)
    address = call[2] if call else None
    return Extra(address or f"={formula}") if _is_image(formula) else Extra(f"={formula}", address)


def _read_ods(elements: Iterator[_Element], markup: Markup) -> None:
    sheet, row, rows, column, columns = "", 0, 0, 0, 0
    for element in elements:
        if element.tag == "table":
            sheet, row, rows = element.get("name"), 0, 0
        elif element.tag == "table-row":
            row, rows, column, columns = row + rows, int(element.get("number-rows-repeated", "1")), 0, 0
        elif element.tag in ("table-cell", "covered-table-cell"):
            column, columns = column + columns, int(element.get("number-columns-repeated", "1"))
            if _FUNCTION.match(formula := element.get("formula").partition("=")[2]) and column < _MAX_COLUMN:
                extra = _formula(formula)
                markup.sheets[sheet][row][column] = extra if _is_image(formula) else Extra(link=extra.link)
        elif element.tag == "a" and column < _MAX_COLUMN:
            # A relative address starts inside the file, as if that were a folder.
            markup.sheets[sheet][row][column].link = element.get("href").removeprefix("../")

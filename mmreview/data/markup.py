"""Walk a workbook's XML for its size, and for what calamine leaves out: formulas, links, zeros and digits."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from xml.parsers import expat

_FUNCTION = re.compile(r'(?i)(?:_xlfn\.|COM\.MICROSOFT\.)?(?:(IMAGE)|HYPERLINK)\(\s*(?:"([^"]*)"\s*[,;)])?')
_PLACE = re.compile(r"([A-Z]{1,3})(\d+)")
_ESCAPE = re.compile(r"_x([0-9A-F]{4})_", re.IGNORECASE)
# Only what XML can't hold is ever escaped, so the _x1080_ in a photo's name is just text.
_NEEDED_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF]|D[89A-F][0-9A-F]{2})_", re.IGNORECASE)
_EXACT_DIGITS = 15
_CELL_BYTES = 32


class Extras:
    """A sheet's values in place of calamine's and its links, by row and column from 0, and its extent."""

    def __init__(self) -> None:
        self.values, self.links = dict[tuple[int, int], object](), dict[tuple[int, int], str]()
        self.height = self.width = self.characters = 0

    def hold(self, row: int, column: int, characters: int) -> None:
        self.height, self.width = max(self.height, row + 1), max(self.width, column + 1)
        self.characters += characters

    def add_formula(self, place: tuple[int, int], formula: str, is_stored: bool) -> None:
        """Without a stored value it is a review that began with =, a photo or a link."""
        is_image, address = call.groups() if (call := _FUNCTION.match(formula)) else (None, None)
        if is_image or not is_stored:
            self.values[place] = address if is_image and address else f"={formula}"
        if address and not is_image:
            self.links[place] = address


@dataclass(slots=True)
class _Element:
    tag: str
    attributes: dict[str, str]
    text: str = ""

    def get(self, name: str, default: str = "") -> str:
        """An attribute of any namespace, since those of Strict OOXML differ."""
        return next((v for key, v in self.attributes.items() if key.rpartition(":")[2] == name), default)


class Markup:
    """Each sheet's extras, and the texts that calamine unescapes in error with what they should be."""

    def __init__(self) -> None:
        self.sheets, self.texts = defaultdict[str, Extras](Extras), dict[str, str]()

    @property
    def size(self) -> int:
        """About how many bytes calamine needs: each sheet is one rectangle, and each cell has its text."""
        return sum(_CELL_BYTES * one.height * one.width + one.characters for one in self.sheets.values())

    def read(self, archive: zipfile.ZipFile) -> None:
        self._read_ods(_elements(archive, "content.xml"))
        lengths = []
        for element in _elements(archive, "sharedStrings.xml"):
            if element.tag == "si":
                lengths.append(0)
            elif element.tag == "t":
                lengths[-1] += self._length(element.text)
        parts = {one.get("Id"): one.get("Target") for one in _elements(archive, "workbook.xml.rels")}
        digits = _padded_styles(_elements(archive, "xl/styles.xml"))
        for sheet in [one for one in _elements(archive, "workbook.xml") if one.tag == "sheet"]:
            elements = _elements(archive, parts.get(sheet.get("id"), ""))
            self._read_xlsx(elements, self.sheets[sheet.get("name")], lengths, digits)

    def _length(self, text: str) -> int:
        """A text's. If calamine would unescape it in error, that is noted."""
        if "_x" in text:
            wrong, right = (
                one.sub(lambda code: chr(int(code[1], 16)), text) for one in (_ESCAPE, _NEEDED_ESCAPE)
            )
            if wrong != right:
                self.texts[wrong] = right
        return len(text)

    def _read_xlsx(
        self, elements: Iterator[_Element], extras: Extras, lengths: list[int], digits: dict[str, int]
    ) -> None:
        row, column, cell, formula = -1, -1, dict[str, str](), ""
        for element in elements:
            if element.tag == "row":
                row, column = int(element.attributes.get("r", row + 2)) - 1, -1
            elif element.tag == "c":
                cell, column, formula = element.attributes, column + 1, ""
                if place := _PLACE.fullmatch(cell.get("r", "").upper()):
                    row, column = int(place[2]) - 1, _column(place[1])
            elif element.tag == "t":
                extras.hold(row, column, self._length(element.text))
            elif element.tag == "f" and (formula := element.text.strip()):
                extras.hold(row, column, 0)
                extras.add_formula((row, column), formula, is_stored=False)
            elif element.tag == "v":
                text, kind = element.text.strip(), cell.get("t", "n")
                extras.hold(row, column, lengths[int(text)] if kind == "s" and text else len(text))
                if formula and text != "#NAME?" and (text or kind == "str"):
                    extras.values.pop((row, column), None)
                    extras.add_formula((row, column), formula, is_stored=True)
                elif kind == "n" and text.isdecimal():
                    if size := digits.get(cell.get("s", "")):
                        extras.values[row, column] = text.zfill(size)
                    elif len(text) > _EXACT_DIGITS:
                        extras.values[row, column] = int(text)

    def _read_ods(self, elements: Iterator[_Element]) -> None:
        extras, row, rows, column, columns = Extras(), 0, 0, 0, 0
        for element in elements:
            if element.tag == "table":
                extras, row, rows = self.sheets[element.get("name")], 0, 0
            elif element.tag == "table-row":
                row, rows, column, columns = row + rows, int(element.get("number-rows-repeated", "1")), 0, 0
            elif element.tag in ("table-cell", "covered-table-cell"):
                column, columns = column + columns, int(element.get("number-columns-repeated", "1"))
                extras.add_formula((row, column), element.get("formula").partition("=")[2], is_stored=True)
            elif element.tag == "a":  # A relative address starts inside the file, as if that were a folder.
                extras.links[row, column] = element.get("href").removeprefix("../")
            if element.text.strip() or element.get("value-type") or element.get("formula"):
                extras.hold(row + rows - 1, column + columns - 1, rows * columns * len(element.text))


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
                parser.Parse(piece)
                yield from found[:-1]
                del found[:-1]
    yield from found


def _padded_styles(elements: Iterator[_Element]) -> dict[str, int]:
    """The number of digits of each style that shows 7 as 007."""
    codes, styles = dict[str, str](), list[str]()
    for element in elements:
        if element.tag == "numFmt":
            codes.setdefault(element.get("numFmtId"), element.get("formatCode"))
        elif element.tag == "cellXfs":  # Those before are no cell's.
            styles.clear()
        elif element.tag == "xf":
            styles.append(codes.get(element.get("numFmtId"), ""))
    return {str(style): len(code) for style, code in enumerate(styles) if re.fullmatch("0{2,30}", code)}


def _column(letters: str) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1

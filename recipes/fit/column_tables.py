"""Draw tables from the descriptions of exports in ``layouts/``, whose README has their form.

The words are made up, as only their shapes are read.
"""

import json
import random
import re
import string
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from mmreview.data.columns.fields import INPUT_COLUMNS
from mmreview.data.columns.headings import Heading, heading, roles

FOLDER = Path(__file__).with_name("layouts")
SIZES = (1, 2, 3, 4, 4, 6, 6, 6, 8, 8, 12, 20, 30, 60, 120)
# Each script's first letter, how many it has, a word's letters, and what parts words.
SCRIPTS = {
    "latin": ("a", 26, (2, 9), " "),
    "cyrillic": ("а", 32, (2, 10), " "),
    "greek": ("α", 17, (2, 10), " "),
    "arabic": ("ب", 19, (2, 7), " "),
    "devanagari": ("क", 36, (2, 6), " "),
    "thai": ("ก", 46, (2, 6), ""),
    "hangul": ("가", 2000, (1, 4), " "),
    "han": ("一", 3000, (1, 3), ""),
    "kana": ("あ", 80, (2, 4), ""),
}
# What any export may hold in place of its usual values.
IDS = ("{1-9}", "{10-99}", "{100-900}", "{digits:5}", "u{1-99}", "{code:1}{1-9}", "{word}", "{hex:16}")
WORDS = ("{word}", "{place}", "{title}", "{point}", "{product}", "{word} {1-99}")
RATINGS = ("{stars}", "{1-5}", "{ten}", "{stars}.0", "{stars}0", "{stars}/5", "{stars} stars", "{hundred}")
PHOTO_HEADINGS = ("file", "filename", "file_name", "path", "upload")
ODD_VALUES = {"text": ("{title}", "{point}", "{reply}"), "rating": RATINGS}
_PLACEHOLDER = re.compile(r"\{([a-z]+|\d+-\d+)(?::([^{}]*))?\}")


@dataclass(frozen=True)
class Described:
    """A column. ``ranks`` holds each input that it is, with 1 for the best choice."""

    name: str
    ranks: dict[str, int]
    level: str
    filled: float
    forms: list[str]

    @property
    def heading(self) -> Heading:
        return heading((self.name,))

    @classmethod
    def parse(cls, line: str) -> "Described":
        name, inputs, level, value = (part.strip() for part in f"{line} ".split(" | ", 3))
        ranks = {one.split()[0]: int([*one.split(), 1][1]) for one in inputs.split(",") if one != "-"}
        level, _, share = level.partition(" ")
        if ranks.keys() - INPUT_COLUMNS.keys() or level not in ("review", "user", "item", "shop", "export"):
            raise ValueError(line)
        return cls(
            name.strip('"').replace(">", "."),
            ranks,
            level,
            float(share.rstrip("%") or 100) / 100,
            value.split(" ; "),
        )


@dataclass(frozen=True)
class Layout:
    name: str
    script: str
    columns: list[Described]

    @property
    def words(self) -> set[str]:
        return {word.text for column in self.columns for word in column.heading.words}


def read_layouts() -> list[Layout]:
    layouts = []
    for file in sorted(FOLDER.glob("*.toml")):
        for name, text in tomllib.loads(file.read_text(encoding="utf-8")).items():
            lines = text.strip("\n").splitlines()
            script = lines.pop(0).split()[1] if lines[0].startswith("script:") else "latin"
            layouts.append(Layout(name, script, [Described.parse(line) for line in lines]))
    return layouts


class Mixer:
    """Varies a layout with the headings and the spare columns of others, and with unusual values."""

    def __init__(self, layouts: Sequence[Layout]) -> None:
        columns = [(one, roles(one.heading)) for layout in layouts for one in layout.columns]
        self.spare = [one for one, named in columns if not (one.ranks or named)]
        self.names = {
            role: [one.name for one, named in columns if one.ranks.get(role) == 1 and named[:1] == [role]]
            for role in INPUT_COLUMNS
        }

    def __call__(self, layout: Layout, draw: random.Random) -> Layout:
        columns = [self.varied(column, draw) for column in layout.columns]
        columns += draw.sample(self.spare, draw.choice((0, 0, 1, 3)))
        return replace(layout, columns=list({column.name: column for column in columns}.values()))

    def varied(self, column: Described, draw: random.Random) -> Described:
        role = min(column.ranks, key=column.ranks.__getitem__, default=None)
        if role is None or role not in roles(column.heading):
            return column
        if role == "image" and draw.random() < 0.15:
            return replace(
                column, name=draw.choice(PHOTO_HEADINGS), forms=["{file}"], filled=draw.choice((0.5, 1))
            )
        if column.ranks == {role: 1} and draw.random() < 0.2:
            column = replace(column, name=draw.choice(self.names[role]))
        elif role in ("item", "item_title") and draw.random() < 0.15:  # Of a trade that no word is known for.
            column = replace(column, name=f"wug_{column.heading.kind or ''}".strip("_"))
        if draw.random() < 0.2:
            is_id = INPUT_COLUMNS[role] == "id" and column.heading.kind in ("id", "code", None)
            is_worded = role in ("title", "pros", "cons", "item_title", "item_category")
            forms = ODD_VALUES.get(role) or (IDS if is_id else WORDS if is_worded else column.forms)
            form = "r{serial}" if role == "id" else draw.choice(forms)
            column = replace(column, forms=[form], filled=draw.choice((column.filled, 1, 1, 0.6)))
        return replace(column, level="shop") if role == "text" and draw.random() < 0.04 else column


class Writer:
    """Fills placeholders in the manner of one export, whose reviews may be long or curt, tidy or not."""

    def __init__(self, script: str, draw: random.Random) -> None:
        self.draw, self.script, self.row = draw, script, 0
        self.length, self.tidiness = draw.choice((5, 7, 9, 12, 20, 35)), draw.choice((0.1, 0.6, 0.9, 1, 1))
        self.stars = draw.choice(([1, 1, 2, 4, 14], [2, 1, 2, 4, 8], [4, 2, 2, 3, 6], [1, 1, 1, 1, 1]))
        self.first = draw.choice((0, 1, 1, draw.randrange(10**3), draw.randrange(10**7)))
        between = draw.randint
        self.fillers: dict[str, Callable[[str], object]] = {
            "text": lambda _: self.prose(self.length),
            "title": lambda _: self.prose(2.5, 0.2),
            "point": lambda _: self.prose(self.length / 2),
            "reply": lambda _: self.prose(22, 1),
            "description": lambda _: self.prose(35, 1),
            "name": lambda _: self.name(),
            "nick": lambda _: self.nick(),
            "masked": lambda _: f"{self.word()[0]}***{self.word()[0]}",
            "email": lambda _: f"{self.nick()}@example.com",
            "product": lambda _: (
                self.named(between(2, 2 + self.length // 2)) + draw.choice(("", "", " 500ml"))
            ),
            "place": lambda _: self.named(between(1, 3)),
            "word": lambda _: self.word(),
            "slug": lambda _: "-".join(self.word("latin") for _ in range(between(1, 4))),
            "address": lambda _: f"{between(1, 200)} {self.named(2)}, {self.named(1)}",
            "stars": lambda _: self.rating(),
            "ten": lambda _: 2 * self.rating() - between(0, 1),
            "hundred": lambda _: 20 * self.rating() - draw.choice((0, 0, 5, 10, 13)),
            "average": lambda _: round(draw.triangular(2.8, 5, 4.5), 1),
            "count": lambda _: int(draw.expovariate(draw.choice((2, 0.7, 0.2)))),
            "serial": lambda _: self.first + self.row,
            "price": lambda _: f"{draw.lognormvariate(3, 1):.2f}",
            "fraction": lambda _: round(draw.random(), 3),
            "digits": lambda size: str(between(1, 9)) + self.code(string.digits, int(size) - 1),
            "hex": lambda size: self.code("0123456789abcdef", int(size)),
            "code": lambda size: self.code(string.digits + string.ascii_uppercase, int(size)),
            "uuid": lambda _: self("{hex:8}-{hex:4}-{hex:4}-{hex:4}-{hex:12}"),
            "date": lambda form: datetime.fromtimestamp(self.seconds(), UTC).strftime(form),
            "epoch": lambda _: self.seconds(),
            "millis": lambda _: self.seconds() * 1000,
            "photo": lambda _: self("https://example.com/{hex:12}.jpg"),
            "photos": self.photos,
            "file": lambda _: self("IMG_{digits:4}.jpg"),
        }
        if draw.random() < 0.15:  # An export whose names have been replaced, as by "Guest A".
            for kind in ("name", "nick", "place", "product"):
                self.fillers[kind] = self.numbered(self.named(1) + draw.choice(("", " ")))

    def numbered(self, stem: str) -> Callable[[str], str]:
        return lambda _: stem + string.ascii_uppercase[self.row % 26]

    def __call__(self, form: str) -> str:
        return _PLACEHOLDER.sub(self.fill, form)

    def fill(self, found: re.Match[str]) -> str:
        if "-" in found[1]:
            return str(self.draw.randint(*map(int, found[1].split("-"))))
        return str(self.fillers[found[1]](found[2])) if found[1] in self.fillers else found[0]

    def code(self, letters: str, size: int) -> str:
        return "".join(self.draw.choices(letters, k=size))

    def word(self, script: str | None = None) -> str:
        first, count, sizes, _ = SCRIPTS[script or self.script]
        return "".join(chr(ord(first) + self.draw.randrange(count)) for _ in range(self.draw.randint(*sizes)))

    def prose(self, length: float, stops: float | None = None) -> str:
        space, size = SCRIPTS[self.script][3], round(length * self.draw.lognormvariate(0, 0.55))
        words = [self.word() + self.draw.choice([*",.", *[""] * 14]) for _ in range(min(size, 60) - 1)]
        text = space.join([*words, self.word()])
        text = text.capitalize() if self.draw.random() < self.tidiness + 0.2 else text
        text = text.title() if size < 5 and self.draw.random() < 0.15 else text
        return text + "." * (self.draw.random() < (self.tidiness if stops is None else stops))

    def named(self, words: int) -> str:
        return SCRIPTS[self.script][3].join(self.word().title() for _ in range(words))

    def name(self) -> str:
        if self.script in ("hangul", "han", "kana"):
            return self.word()[0] + self.word()
        return self.named(1) + self.draw.choice(("", f" {self.named(1)}", f" {self.named(1)[0]}."))

    def nick(self) -> str:
        word = self.word("latin") + self.draw.choice(("", self.word("latin"), self("{1-999}")))
        return self.draw.choice((word, word.title()))

    def rating(self) -> int:
        return self.draw.choices(range(1, 6), self.stars)[0]

    def seconds(self) -> int:
        return 1_600_000_000 + self.draw.randrange(10**8)

    def photos(self, separator: str | None) -> str:
        photos = [self("{photo}") for _ in range(self.draw.randint(1, 3))]
        return separator.join(photos) if separator else json.dumps(photos)


def draw_rows(layout: Layout, draw: random.Random) -> list[list[str]]:
    """Of any size, with one item or many, and with users who may come back."""
    size, write = draw.choice(SIZES), Writer(layout.script, draw)
    items = draw.choice((1, 2, 2, 3, size // 5 + 2, size // 2 + 2, 50 * size))
    users, shops = draw.choice((size // 2 + 1, 3 * size, 100 * size, 100 * size)), draw.choice((1, 2, 5))
    cells: dict[tuple[int, int], str] = {}
    rows = []
    for write.row in range(size):
        item = write.row if layout.name.startswith("items-") else draw.randrange(items)
        owners = {"review": write.row, "user": draw.randrange(users), "item": item, "shop": item % shops}
        places = [(place, owners.get(column.level, 0)) for place, column in enumerate(layout.columns)]
        for place, column in zip(places, layout.columns, strict=True):
            if place not in cells:
                filled = column.filled ** (0.5 if size < 10 else 1)
                cells[place] = write(draw.choice(column.forms)) if draw.random() < filled else ""
        rows.append([cells[place] for place in places])
    return rows

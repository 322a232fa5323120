"""The things that get reviewed and their trades, from ``catalogue.toml``. It is imported without torch."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypedDict

_ARTICLE = re.compile("^an? ")


class _Table(TypedDict, total=False):
    name: str
    things: str
    broad: str
    together: str
    parts: str
    shows: str
    scenes: str
    reviews: str
    place: bool


@dataclass(frozen=True)
class Thing:
    """``written`` are its names, the first of which is its label, with their articles if they take one."""

    written: tuple[str, ...]
    said: str

    @property
    def names(self) -> list[str]:
        return [_ARTICLE.sub("", name) for name in self.written]

    @property
    def label(self) -> str:
        return self.names[0]

    @property
    def description(self) -> str:
        return f"{self.label}: {self.said}" if self.said else self.label


@dataclass(frozen=True)
class Trade:
    """One table of the file, which explains the fields."""

    key: str
    name: str
    things: list[Thing]
    broad: list[Thing]
    together: list[list[str]]
    parts: list[str]
    shows: list[str]
    scenes: list[str]
    reviews: list[str]
    place: bool


@cache
def trades() -> list[Trade]:
    """The first has no things, and holds what is said and shown in every trade."""
    tables = tomllib.loads(Path(__file__).with_name("catalogue.toml").read_text(encoding="utf-8"))
    return [_trade(key, table) for key, table in tables.items()]


def things() -> list[Thing]:
    return [thing for trade in trades() for thing in trade.things]


def _trade(key: str, table: _Table) -> Trade:
    return Trade(
        key=key,
        name=table["name"],
        things=_things(table.get("things", "")),
        broad=_things(table.get("broad", "")),
        together=[_items(line) for line in table.get("together", "").splitlines()],
        parts=_items(table.get("parts", "")),
        shows=_items(table.get("shows", "")),
        scenes=_items(table["scenes"]),
        reviews=_items(table["reviews"]),
        place=table.get("place", False),
    )


def _things(text: str) -> list[Thing]:
    lines = (line.partition(": ") for line in text.splitlines())
    return [Thing(tuple(_items(names)), said) for names, _, said in lines]


def _items(text: str) -> list[str]:
    return re.findall(r"[^|\n]+", text)

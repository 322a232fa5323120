from pathlib import Path

import pytest

import mmreview

COPIED = (
    "we ordered the large pizza on a wet friday evening, and it came hot within twenty minutes of calling."
)
OWN = "the strap broke on day two of my holiday, and the seller never answered any of five messages i sent."


class Shop:
    """An export in the working folder. `reuse` flags r1 and r2, and `shouting` flags r2 and r3."""

    def __init__(self):
        texts = [COPIED, COPIED.upper(), "TERRIBLE", OWN, "fine"]
        self.rows = [
            {
                "id": f"r{n}",
                "user": f"u{n}",
                "item": "k",
                "item_title": "Kettle",
                "title": f"t{n}",
                "rating": 3,
            }
            | {"text": text, "time": "2024-03-01"}
            for n, text in enumerate(texts, 1)
        ]

    def audit(self, output="flags.csv", rows=None, **options):
        mmreview.write_table(rows or self.rows, "export.csv")
        return mmreview.audit("export.csv", output, **{"checks": "reuse,shouting"} | options)

    @staticmethod
    def type_in(path="flags.csv", column="decision", **by_user):
        """As in a spreadsheet, where the rows are sorted too."""
        rows = list(mmreview.read_table(path))[::-1]
        mmreview.write_table(
            [row | {column: by_user.get(row["user"], row.get(column))} for row in rows], Path(path)
        )

    @staticmethod
    def decided(path="flags.csv", column="decision"):
        return {row["user"]: row[column] for row in mmreview.read_table(path) if row.get(column)}


@pytest.fixture
def shop(tmp_path, monkeypatch, shouting):
    monkeypatch.chdir(tmp_path)
    return Shop()

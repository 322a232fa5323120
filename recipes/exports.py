"""The real exports of the evaluation folder, each in a half for tuning and a half for testing."""

import zlib
from pathlib import Path

import pandas as pd

# For those that come without a split, the column whose values stay together.
_GROUPS = {"restaurants": "id", "fashion": "item", "marketplace": "item_title", "perfume": "item"}


def real(data: Path, name: str, split: str | None = None) -> pd.DataFrame:
    """The rows of ``DATA/real/<name>``, or of its split ``tune`` or ``test``. An empty cell is no NaN."""
    rows = pd.read_csv(next((data / "real").glob(f"{name}.csv*")), keep_default_na=False)
    if name in _GROUPS:
        rows["split"] = [("tune", "test")[zlib.crc32(str(key).encode()) % 2] for key in rows[_GROUPS[name]]]
    if name == "adverts":
        rows["split"] = [("tune", "test")[key % 2] for key in rows.id]
    return rows if split is None else rows[rows.split == split].reset_index(drop=True)

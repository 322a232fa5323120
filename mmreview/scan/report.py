"""The report of a scan: one HTML file that needs nothing else."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmreview import __version__
from mmreview.data.writing import replacing
from mmreview.scan.findings import Findings
from mmreview.scan.pages import STYLE, templates

REVIEWS_SHOWN = 100
_NEAREST_SHOWN = 5


def write_report(findings: Findings, path: str | os.PathLike[str], settings: Mapping[str, Any]) -> None:
    """Write the page, from findings with `REVIEWS_SHOWN` rows.

    Every list and text on it is cut to a length, which keeps it under 20 MB.
    """
    flagged = [row for row in findings.worst if row.result["status"] == "conflictive"]
    nearest = [row for row in findings.worst[:_NEAREST_SHOWN] if row.result["conflict"] > 0]
    page = templates().get_template("report.html")
    html = page.render(
        findings=findings, shown=flagged or nearest, settings=settings, style=STYLE, version=__version__
    )
    with replacing(Path(path)) as file:
        file.write(html.encode(errors="replace"))

"""Tables and plots for the recipes that train on texts and photos."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}"


def write_results(
    folder: Path, reports: Mapping, header: Sequence[str], rows: Iterable[Sequence[str]]
) -> None:
    """Write the reports whole as JSON and the table as Markdown, and print the table."""
    table = "".join(f"| {' | '.join(line)} |\n" for line in [header, ["---"] * len(header), *rows])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "reports.json").write_text(json.dumps(reports, indent=2) + "\n", encoding="utf-8")
    (folder / "table.md").write_text(table, encoding="utf-8")
    print(table)


def draw_risk(file: Path, reports: Mapping[str, Mapping], title: str) -> None:
    """Each model's errors among the rows that it finds most reliable."""
    figure = Figure(figsize=(6.5, 4), layout="constrained")
    axes = figure.subplots()
    for name, report in reports.items():
        curve = report["normal"]["risk_coverage"]
        axes.plot([100 * p["coverage"] for p in curve], [100 * p["risk"] for p in curve], "o-", label=name)
    axes.set(title=title, xlabel="Rows kept, most reliable first (%)", ylabel="Errors among them (%)")
    axes.set_ylim(bottom=0)
    axes.legend()
    figure.savefig(file, dpi=150)

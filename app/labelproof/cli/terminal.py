"""Results as tables for a person at a terminal."""

import io
import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from labelproof.data.problems import Finding
from labelproof.report.summary import error_counts
from labelproof.review import Review
from labelproof.review.summaries import Row, caption

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


def print_evaluation(review: Review) -> None:
    console = new_console()
    for key, rows in ("class", review.per_class), ("size", review.per_size):
        if rows:
            console.print(breakdown(key, rows))
    print_findings(console, review.findings)

    protocol = f", {review.protocol.name} protocol" if review.task in ("boxes", "masks") else ""
    console.print(f"{_contents(review)}; {review.task}{protocol}\n")
    metrics = list(review.metrics.items())
    for start in range(0, len(metrics), 6):
        line = (f"{name:<5} {cell(value):<5}" for name, value in metrics[start : start + 6])
        console.print("  ".join(line), style="bold")
    limits = {"iou": f"IoU {review.iou:g}", "conf": f"confidence {review.conf:g}"}
    at = " and ".join(limits[name] for name in review.comparison.thresholds)
    console.print(f"\nAt {at}:" if at else "\nIn pixels:")
    console.print(
        "  ".join(f"{caption(key)} {cell(v)}" for key, v in review.overall.items() if v is not None)
    )
    for title, kinds in error_counts(review).items():
        if isinstance(kinds, dict):
            listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
            console.print(f"{title.capitalize()}: {listed or 'none'}".replace("_", " "))


def print_check(review: Review) -> None:
    console = new_console()
    print_findings(console, review.findings)
    console.print(f"{_contents(review)}; {len(review.findings) or 'no'} findings")


def new_console() -> Console:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def _contents(review: Review) -> str:
    counts = review.counts
    predictions = "" if review.predictions is None else f", {counts['predictions']:,} predictions"
    return f"{counts['images']:,} images, {counts['ground_truth']:,} labels{predictions}"


def breakdown(key: str, rows: Sequence[Row]) -> Table:
    names = [name for name in rows[0] if name != key]
    cells = ([row[key], *(cell(row[name]) for name in names)] for row in rows)
    return named_rows([key.capitalize(), *map(caption, names)], cells)


def named_rows(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """Each row is a name and then its figures."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column(headings[0], overflow="fold")
    for heading in headings[1:]:
        table.add_column(heading, justify="right", no_wrap=True)
    for name, *cells in rows:
        table.add_row(Text(printable(name)), *cells)
    return table


def print_findings(console: Console, findings: Iterable[Finding]) -> None:
    for finding in findings:
        times = f" ({finding.count:,} times)" if finding.count > 1 else ""
        heading = f"{finding.severity} {finding.code}{times}: ", _COLOURS[finding.severity]
        console.print(Text.assemble(heading, printable(finding.message)))
        if finding.repair:
            console.print(f"  --fix would do this: {printable(finding.repair)}")
        console.print(f"  {printable(finding.place)}\n", style="dim")


def cell(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3f}"


def printable(text: str) -> str:
    """Names come from files, and must not carry terminal control codes."""
    return "".join(c if c.isprintable() else "\N{REPLACEMENT CHARACTER}" for c in text)

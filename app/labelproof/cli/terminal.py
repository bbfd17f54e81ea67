"""Results as tables for a person at a terminal."""

import io
import sys
from collections.abc import Iterable, Sequence
from itertools import islice

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from labelproof.data.problems import Finding
from labelproof.data.words import tr, tr_count, tr_later
from labelproof.metrics.outcomes import Kind
from labelproof.report.evaluation import error_counts
from labelproof.review import Review
from labelproof.review.summaries import Row, caption

_WORDS = {
    "class": tr_later("class"),
    "image": tr_later("image"),
    "pair": tr_later("pair"),
    "size": tr_later("size"),
    "split": tr_later("split"),
    "images": tr_later("images"),
    "labels": tr_later("labels"),
    "small": tr_later("small"),
    "medium": tr_later("medium"),
    "large": tr_later("large"),
    "pixels": tr_later("pixels"),
    "regions": tr_later("regions"),
    "false": tr_later("false"),
    "missed": tr_later("missed"),
    "false_positives": tr_later("false positives"),
    "misses": tr_later("misses"),
    "fixed": tr_later("fixed"),
    "regressed": tr_later("regressed"),
    "wrong_in_both": tr_later("wrong in both"),
    "error": tr_later("error"),
    "warning": tr_later("warning"),
    "note": tr_later("note"),
}
_MOST_ROWS = 2000
_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


def print_evaluation(review: Review) -> None:
    console = new_console()
    print_opened(console, review)
    for key, rows in ("class", review.per_class), ("size", review.per_size):
        if rows:
            console.print(breakdown(key, rows, review.task_spec.measure))
    print_findings(console, review.findings)

    protocol = (
        f", {review.comparison.pairing.protocol.title}" if review.task_spec.follows_protocol else ""
    )
    console.print(f"{_contents(review)}; {review.task}{protocol}\n")
    metrics = list(review.metrics.items())
    for start in range(0, len(metrics), 6):
        line = (f"{name:<5} {cell(value):<5}" for name, value in metrics[start : start + 6])
        console.print("  ".join(line), style="bold")
    for note in review.notes:
        console.print(printable(note), style="dim")
    limits = {
        "iou": f"{review.task_spec.measure} {review.iou:g}",
        "conf": tr("confidence {value:g}", value=review.conf),
    }
    at = tr(" and ").join(limits[name] for name in review.comparison.thresholds)
    unit = tr("In pixels:") if review.task_spec.counts_pixels else tr("Counts:")
    console.print("\n" + (tr("At {thresholds}:", thresholds=at) if at else unit))
    overall = {caption(key, review.task_spec.measure): v for key, v in review.overall.items()}
    console.print("  ".join(f"{name} {cell(v)}" for name, v in overall.items() if v is not None))
    for title, kinds in error_counts(review).items():
        if isinstance(kinds, dict):
            print_counts(console, title, {kind: count for kind, count in kinds.items() if count})


def print_counts(console: Console, title: str, counts: dict[str, int]) -> None:
    """Under the keys that JSON has for them."""
    listed = ", ".join(f"{count:,} {_word(key)}" for key, count in counts.items())
    console.print(f"{_word(title).capitalize()}: {listed or tr('none')}")


def _word(key: str) -> str:
    kinds = {kind.key: kind.caption.lower() for kind in Kind}
    return tr(_WORDS[key]) if key in _WORDS else kinds.get(key, key)


def print_check(review: Review) -> None:
    console = new_console()
    print_opened(console, review)
    print_findings(console, review.findings)
    found = tr_count("{count:,} finding", "{count:,} findings", len(review.findings))
    console.print(f"{_contents(review)}; {found if review.findings else tr('no findings')}")


def print_opened(console: Console, review: Review) -> None:
    console.print(printable(tr("Opened {what}", what=review.summary.line)), style="dim")


def new_console() -> Console:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def _contents(review: Review) -> str:
    counts = review.counts
    parts = [
        tr_count("{count:,} image", "{count:,} images", counts["images"]),
        tr_count("{count:,} label", "{count:,} labels", counts["ground_truth"]),
        tr_count("{count:,} prediction", "{count:,} predictions", counts["predictions"]),
    ]
    return ", ".join(parts[: len(review.pair) + 1])


def breakdown(key: str, rows: Sequence[Row], measure: str = "IoU") -> Table:
    names = [name for name in rows[0] if name != key]
    first = _word if key == "size" else str
    cells = ([first(row[key]), *(cell(row[name]) for name in names)] for row in rows)
    return named_rows(
        [
            _word(key).capitalize(),
            *(_word(n).capitalize() if n in _WORDS else caption(n, measure) for n in names),
        ],
        cells,
    )


def named_rows(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """Each row is a name and then its figures."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column(headings[0], overflow="fold")
    for heading in headings[1:]:
        table.add_column(heading, justify="right", no_wrap=True)
    for name, *cells in islice(rest := iter(rows), _MOST_ROWS):
        table.add_row(Text(printable(name)), *cells)
    if next(rest, None):
        table.caption = tr("These are the first {count:,}. --json has all.", count=_MOST_ROWS)
    return table


def print_findings(console: Console, findings: Iterable[Finding]) -> None:
    for finding in findings:
        times = tr(" ({count:,} times)", count=finding.count) if finding.count > 1 else ""
        heading = f"{_word(finding.severity)} {finding.code}{times}: ", _COLOURS[finding.severity]
        console.print(Text.assemble(heading, printable(finding.message)))
        if finding.repair:
            console.print(
                "  " + printable(tr("--fix would do this: {repair}", repair=finding.repair))
            )
        console.print(f"  {printable(finding.place)}\n", style="dim")


def cell(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3f}"


def printable(text: str) -> str:
    """Names come from files, and must not carry terminal control codes."""
    return "".join(c if c.isprintable() else "\N{REPLACEMENT CHARACTER}" for c in text)

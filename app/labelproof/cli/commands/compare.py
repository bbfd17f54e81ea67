"""Compare two models, and say whether they differ by more than noise."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from rich.table import Table

from labelproof.cli.arguments import add_json, add_open_options, add_path, open_scored
from labelproof.cli.gates import add_gates, failed_gates, status
from labelproof.cli.notices import progress_bar
from labelproof.cli.terminal import cell, named_rows, new_console, print_opened, printable
from labelproof.data.problems import InputError
from labelproof.metrics.versus.bootstrap import LEVEL, RESAMPLES
from labelproof.report.comparison import comparison
from labelproof.review import Review
from labelproof.review.summaries import caption

_CLASSES_SHOWN = 15


def add_arguments(parser: ArgumentParser) -> None:
    add_path(parser, "GT")
    add_path(parser, "PRED", "*")
    parser.epilog = "Give two PRED: the baseline A, and then B. Gates apply to B."
    add_open_options(parser)
    add_json(parser)
    add_gates(parser)
    parser.add_argument(
        "--fail-if-worse", action="store_true", help="exit with status 1 if B is worse beyond noise"
    )
    parser.add_argument(
        "--resamples", type=int, default=RESAMPLES, metavar="N", help="default: %(default)s"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the resamples (default: 0)")


def run(arguments: Namespace) -> int:
    review = open_scored(arguments, least=3)
    if len(review.sets) > 3:
        raise InputError(f"Give two sets of predictions to compare, not {len(review.sets) - 1}.")
    versus = review.versus(*review.sets[1:])
    review.choose(versus.second)
    failed = failed_gates(review, arguments)
    with progress_bar() as progress:
        intervals = versus.bootstrap().run(progress, arguments.resamples, arguments.seed)
        versus.split(progress)
    name = versus.headline[0]
    interval, change = intervals.figures.get(name), versus.figures()[name].change
    if arguments.fail_if_worse and (interval.high if interval else change or 0) < 0:
        why = (
            "beyond noise" if interval else "and there are too few images to put that down to noise"
        )
        failed.append(f"{name} of {versus.second.name} is lower, {why}")
    report = comparison(versus, intervals)
    if arguments.json:
        print(json.dumps(report | {"opened": review.summary.data, "failed_gates": failed}))
    else:
        _print(review, report, versus.headline)
    return status(failed)


def _print(review: Review, report: dict[str, Any], headline: list[str]) -> None:
    console = new_console()
    print_opened(console, review)
    console.print(f"A: {printable(report['a'])}\nB: {printable(report['b'])}")
    changed = [row for row in report["per_class"] if row["difference"]]
    changed.sort(
        key=lambda row: (not row["beyond_noise"], not row["interval"], -abs(row["difference"]))
    )
    if changed:
        rows = {row["class"]: row for row in changed[:_CLASSES_SHOWN]}
        console.print(_table(f"{caption(report['class_metric'])} by class", rows))
    if len(changed) > _CLASSES_SHOWN:
        console.print(f"{len(changed) - _CLASSES_SHOWN} more classes differ; --json lists them.")
    figures = {caption(name): report["metrics"][name] for name in headline}
    console.print(_table(f"{report['images']:,} images", figures))
    console.print("* beyond noise. About 1 row in 20 gets the mark by chance.\n", style="dim")
    for name in "fixed", "regressed", "wrong_in_both":
        counts = ", ".join(f"{count:,} {what}" for what, count in report[name].items())
        console.print(f"{name.capitalize()}: {counts}".replace("_", " "))
    console.print(f"\n{printable(report['verdict'])}", style="bold")


def _table(title: str, rows: dict[str, dict[str, Any]]) -> Table:
    cells = (
        [
            name,
            cell(row["a"]),
            cell(row["b"]),
            "-" if row["difference"] is None else f"{row['difference']:+.3f}",
            "{:+.3f} to {:+.3f}".format(*row["interval"]) if row["interval"] else "-",
            "*" if row["beyond_noise"] else "",
        ]
        for name, row in rows.items()
    )
    return named_rows([title, "A", "B", "B - A", f"{LEVEL:.0%} interval", ""], cells)

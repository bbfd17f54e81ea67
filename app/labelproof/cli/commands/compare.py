"""Compare two models, and say whether they differ by more than noise."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from rich.table import Table

from labelproof.cli.arguments import add_json, add_open_options, add_path, open_scored
from labelproof.cli.gates import add_gates, failed_gates, status
from labelproof.cli.notices import progress_bar
from labelproof.cli.terminal import (
    cell,
    named_rows,
    new_console,
    print_counts,
    print_opened,
    printable,
)
from labelproof.data.problems import InputError
from labelproof.data.words import tr, tr_count, tr_later
from labelproof.metrics.versus.bootstrap import LEVEL, RESAMPLES
from labelproof.report.two_models import comparison
from labelproof.review import Review
from labelproof.review.summaries import caption

_CLASSES_SHOWN = 15


def add_arguments(parser: ArgumentParser) -> None:
    add_path(parser, "GT")
    add_path(parser, "PRED", "*")
    parser.epilog = tr("Give two PRED: the baseline A, and then B. Gates apply to B.")
    add_open_options(parser)
    add_json(parser)
    add_gates(parser)
    parser.add_argument(
        "--fail-if-worse",
        action="store_true",
        help=tr("exit with status 1 if B is worse beyond noise"),
    )
    parser.add_argument(
        "--resamples", type=int, default=RESAMPLES, metavar="N", help=tr("default: %(default)s")
    )
    parser.add_argument("--seed", type=int, default=0, help=tr("of the resamples (default: 0)"))


def run(arguments: Namespace) -> int:
    review = open_scored(arguments, least=3)
    if len(review.sets) > 3:
        raise InputError(
            tr("Give two sets of predictions to compare, not {count}.", count=len(review.sets) - 1)
        )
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
            tr_later("{figure} of {model} is lower, beyond noise")
            if interval
            else tr_later(
                "{figure} of {model} is lower, with too few images to put that down to noise"
            )
        )
        failed.append(tr(why, figure=name, model=versus.second.name))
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
        console.print(_table(tr("{figure} by class", figure=caption(report["class_metric"])), rows))
    if len(changed) > _CLASSES_SHOWN:
        console.print(
            tr(
                "{count} more classes differ; --json lists them.",
                count=len(changed) - _CLASSES_SHOWN,
            )
        )
    figures = {caption(name): report["metrics"][name] for name in headline}
    console.print(
        _table(tr_count("{count:,} image", "{count:,} images", report["images"]), figures)
    )
    console.print(
        tr("* beyond noise. About 1 row in 20 gets the mark by chance.") + "\n", style="dim"
    )
    for name in "fixed", "regressed", "wrong_in_both":
        print_counts(console, name, report[name])
    console.print(f"\n{printable(report['verdict'])}", style="bold")


def _table(title: str, rows: dict[str, dict[str, Any]]) -> Table:
    cells = (
        [
            name,
            cell(row["a"]),
            cell(row["b"]),
            "-" if row["difference"] is None else f"{row['difference']:+.3f}",
            tr("{low:+.3f} to {high:+.3f}", low=ends[0], high=ends[1])
            if (ends := row["interval"])
            else "-",
            "*" if row["beyond_noise"] else "",
        ]
        for name, row in rows.items()
    )
    return named_rows(
        [title, "A", "B", "B - A", tr("{level:.0%} interval", level=LEVEL), ""], cells
    )

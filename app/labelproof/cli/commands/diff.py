"""Print what changed between two versions of the labels."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from labelproof.cli.arguments import add_json, add_open_options, add_path, open_given
from labelproof.cli.gates import DONE
from labelproof.data.problems import InputError
from labelproof.data.words import spelled, tr, tr_count
from labelproof.metrics.versions import CHANGES
from labelproof.report.inspection import changes
from labelproof.review import Review

_PRINTED = 50


def add_arguments(parser: ArgumentParser) -> None:
    add_path(parser, "OLD")
    add_path(parser, "NEW")
    add_open_options(parser)
    add_json(parser)


def run(arguments: Namespace) -> int:
    review = open_given(arguments, people=True, as_is=True)
    if len(review.sets) != 2:
        raise InputError(tr("Each version must be one set of labels, and not several annotators'."))
    found = review.diff(*review.sets)
    rows = changes(found, *review.sets)
    if arguments.json:
        print(json.dumps({"opened": review.summary.data, "counts": found.counts, "changes": rows}))
    else:
        _print(review, found.counts, rows)
    return DONE


def _print(review: Review, counts: dict[str, int], rows: list[dict[str, Any]]) -> None:
    from labelproof.cli.terminal import new_console, print_opened, printable

    console = new_console()
    print_opened(console, review)
    for row in rows[:_PRINTED]:
        versions = (f"{own['class']} #{own['cited']}" for own in (row["old"], row["new"]) if own)
        details = [" → ".join(dict.fromkeys(versions))]
        details += [
            f"{name}: {' → '.join(map(spelled, both))}" for name, both in row["attributes"].items()
        ]
        kinds = ", ".join(tr(CHANGES[kind]) for kind in row["kinds"])
        console.print(printable(f"{row['image']}  {kinds}: {'; '.join(details)}"))
    if (more := len(rows) - _PRINTED) > 0:
        console.print(
            tr_count(
                "--json lists {count:,} more change.", "--json lists {count:,} more changes.", more
            )
        )
    totals = "  ".join(f"{tr(CHANGES[kind])} {count:,}" for kind, count in counts.items())
    console.print(totals if rows else tr("No label changed."), style="bold")

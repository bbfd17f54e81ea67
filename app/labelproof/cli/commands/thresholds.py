"""Choose a confidence threshold for each class."""

import json
from argparse import ArgumentParser, Namespace

from labelproof.cli.arguments import add_json, add_open_options, add_path, open_scored
from labelproof.cli.gates import DONE
from labelproof.data.words import tr
from labelproof.report.threshold_files import write_thresholds
from labelproof.review import Review
from labelproof.review.threshold_table import TUNED, ThresholdTable


def add_arguments(parser: ArgumentParser) -> None:
    add_path(parser, "GT")
    add_path(parser, "PRED", "?")
    add_open_options(parser)
    add_json(parser)
    goal = parser.add_mutually_exclusive_group()
    goal.add_argument(
        "--precision", type=float, metavar="P", help=tr("the precision to reach (default: best F1)")
    )
    goal.add_argument("--recall", type=float, metavar="R", help=tr("the recall to reach"))
    parser.add_argument(
        "-o", "--output", metavar="FILE", help=tr("write the table, as CSV or JSON")
    )


def run(arguments: Namespace) -> int:
    review = open_scored(arguments)
    table = review.thresholds.table(arguments.precision, arguments.recall)
    if arguments.output:
        write_thresholds(review, table, arguments.output)
    if arguments.json:
        print(json.dumps({"opened": review.summary.data, **table.data}))
    else:
        _print(review, table)
    return DONE


def _print(review: Review, table: ThresholdTable) -> None:
    from labelproof.cli.terminal import cell, named_rows, new_console, print_opened

    console = new_console()
    print_opened(console, review)
    headings = tr("Class"), tr("Labels"), tr("Threshold"), tr("Precision"), tr("Recall"), "F1", ""
    rows = (
        [
            row["class"],
            cell(row["labels"]),
            "-" if row["threshold"] is None else f"{row['threshold']:g}",
            *(cell(row[name]) for name in ("precision", "recall", "f1")),
            table.remark(row),
        ]
        for row in table.rows
    )
    console.print(named_rows(headings, rows))
    console.print(tr(TUNED), style="dim")

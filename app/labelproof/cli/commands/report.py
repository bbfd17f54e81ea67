"""Write figures and errors to a page, a Markdown summary, or a CSV or JSON file."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from labelproof.cli.arguments import add_json, add_open_options, add_path, open_given
from labelproof.cli.gates import add_gates, failed_gates, status
from labelproof.cli.notices import progress_bar, tell
from labelproof.data.words import tr
from labelproof.report.evaluation import evaluation
from labelproof.report.writing import check_target, write_report


def add_arguments(parser: ArgumentParser) -> None:
    add_path(parser, "GT")
    add_path(parser, "PRED", "?")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE",
        help=tr(
            "ending in .html, .md, .csv or .json; or a .zip file or a folder, with every picture"
        ),
    )
    parser.add_argument(
        "--since",
        type=Path,
        metavar="OLD.json",
        help=tr("mark errors as fixed, still open or new since this JSON report"),
    )
    parser.add_argument(
        "--max-errors",
        type=int,
        metavar="N",
        help=tr("how many errors get a picture (default: 300 in an HTML file, else all)"),
    )
    add_open_options(parser)
    add_json(parser)
    add_gates(parser)


def run(arguments: Namespace) -> int:
    check_target(arguments.output)  # a wrong extension fails before the work, not after
    review = open_given(arguments)
    failed = failed_gates(review, arguments)
    with progress_bar() as progress:
        caveats = write_report(
            review, arguments.output, None, arguments.since, progress, arguments.max_errors
        )
    tell(*caveats)
    if arguments.json:
        written = {"output": str(arguments.output), "failed_gates": failed}
        print(json.dumps(evaluation(review) | written))
    else:
        print(tr("Opened {what}", what=review.summary.line))
        print(tr("Wrote {path}", path=arguments.output))
    return status(failed)

"""Write every error to a file."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from labelproof.cli.arguments import (
    add_json,
    add_open_options,
    add_path,
    open_scored,
)
from labelproof.cli.gates import add_gates, failed_gates, status
from labelproof.report import json_report, report_for, write_report


def add_arguments(parser: ArgumentParser) -> None:
    add_path(parser, "GT")
    add_path(parser, "PRED", "?")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help=".csv or .json"
    )
    add_open_options(parser)
    add_json(parser)
    add_gates(parser)


def run(arguments: Namespace) -> int:
    report_for(arguments.output)  # a wrong extension fails before the work, not after
    review = open_scored(arguments)
    failed = failed_gates(review, arguments)
    write_report(review, arguments.output)
    if arguments.json:
        written = {"output": str(arguments.output), "failed_gates": failed}
        print(json.dumps(json_report.evaluation(review) | written))
    else:
        print(f"Wrote {arguments.output}")
    return status(failed)

"""Print metrics, error counts and findings."""

import json
from argparse import ArgumentParser, Namespace

from labelproof.cli.arguments import (
    add_json,
    add_open_options,
    add_path,
    open_scored,
)
from labelproof.cli.gates import add_gates, failed_gates, status
from labelproof.report.evaluation import evaluation


def add_arguments(parser: ArgumentParser) -> None:
    add_path(parser, "GT")
    add_path(parser, "PRED", "?")
    add_open_options(parser)
    add_json(parser)
    add_gates(parser)


def run(arguments: Namespace) -> int:
    review = open_scored(arguments)
    review.comparison.prepare()  # quicker than figure by figure
    failed = failed_gates(review, arguments)
    if arguments.json:
        print(json.dumps(evaluation(review) | {"failed_gates": failed}))
    else:
        from labelproof.cli.terminal import print_evaluation

        print_evaluation(review)
    return status(failed)

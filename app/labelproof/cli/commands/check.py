"""Print format findings only."""

import json
from argparse import ArgumentParser, Namespace

from labelproof.cli.arguments import (
    add_json,
    add_open_options,
    add_path,
    open_given,
)
from labelproof.cli.gates import DONE, FAILED
from labelproof.report import evaluation


def add_arguments(parser: ArgumentParser) -> None:
    add_path(parser, "GT")
    add_path(parser, "PRED", "?")
    add_open_options(parser)
    add_json(parser)


def run(arguments: Namespace) -> int:
    review = open_given(arguments, as_is=True)
    if arguments.json:
        findings = evaluation.findings(review.findings)
        print(
            json.dumps(
                {"opened": review.summary.data, "counts": review.counts, "findings": findings}
            )
        )
    else:
        from labelproof.cli.terminal import print_check

        print_check(review)
    return FAILED if any(finding.severity == "error" for finding in review.findings) else DONE

"""Write annotations in another format."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from labelproof.cli.arguments import add_json, add_open_options, add_path, open_given
from labelproof.cli.gates import DONE
from labelproof.cli.notices import progress_bar, tell
from labelproof.formats import EXPORTS


def add_arguments(parser: ArgumentParser) -> None:
    add_path(parser, "SRC")
    parser.add_argument("target", metavar="DST", type=Path, help="a new file or folder")
    parser.add_argument(
        "--to", choices=list(EXPORTS), required=True, metavar="FORMAT", help="one of: %(choices)s"
    )
    add_open_options(parser)
    add_json(parser)


def run(arguments: Namespace) -> int:
    review = open_given(arguments)
    review.refuse_to_overwrite(arguments.target)
    draft = review.draft(review.ground_truth, arguments.to)
    tell(*(f"not kept: {loss}" for loss in draft.losses))
    with progress_bar() as progress:
        draft.write(arguments.target, progress=progress)
    if arguments.json:
        written = {"output": str(arguments.target), "format": arguments.to, "losses": draft.losses}
        print(json.dumps(written | {"counts": review.counts}))
    else:
        print(f"Wrote {arguments.target}")
    return DONE

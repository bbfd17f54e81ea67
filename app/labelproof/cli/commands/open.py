"""Open the window."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from labelproof.cli.arguments import (
    add_open_options,
    add_path,
    given_paths,
    open_options,
)
from labelproof.data.words import tr


def add_arguments(parser: ArgumentParser) -> None:
    add_path(parser, "GT", "?")
    add_path(parser, "PRED", "*")
    add_open_options(parser)
    parser.add_argument(
        "--gold", type=Path, metavar="FILE", help=tr("labels to judge annotators by")
    )
    parser.add_argument(
        "--by", metavar="FIELD", help=tr("the field that names a label's annotator")
    )
    sets = parser.add_mutually_exclusive_group()
    as_people: dict[str, Any] = {"dest": "people", "action": "store_const"}
    sets.add_argument(
        "--people", const=True, help=tr("the sets are annotators' labels"), **as_people
    )
    sets.add_argument(
        "--model", const=False, help=tr("they are labels and predictions"), **as_people
    )


def run(arguments: Namespace) -> int:
    from labelproof import gui

    gold = [arguments.gold] if arguments.gold else []
    team = {"gold": bool(gold) or None, "by": arguments.by, "people": arguments.people}
    options = open_options(arguments) | {k: v for k, v in team.items() if v is not None}
    return gui.run([*gold, *given_paths(arguments)], options)

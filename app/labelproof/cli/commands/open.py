"""Open the window."""

from argparse import ArgumentParser, Namespace

from labelproof.cli.arguments import (
    add_open_options,
    add_path,
    given_paths,
    open_options,
)


def add_arguments(parser: ArgumentParser) -> None:
    add_path(parser, "GT", "?")
    add_path(parser, "PRED", "*")
    add_open_options(parser)


def run(arguments: Namespace) -> int:
    from labelproof import gui

    return gui.run(given_paths(arguments), open_options(arguments))

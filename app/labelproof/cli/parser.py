"""From words to a command and its arguments."""

import argparse
from importlib import import_module
from pkgutil import iter_modules
from typing import NoReturn

from labelproof.cli import commands
from labelproof.data.problems import InputError
from labelproof.data.words import language_among, languages, set_language, tr


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(tr("{fault}\nSee `{command} --help`.", fault=message, command=self.prog))


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print("labelproof", version("labelproof"))
        parser.exit()


def parse(words: list[str]) -> argparse.Namespace:
    """The result's `run` carries the command out."""
    words = _after_choosing_the_language(words)
    parser = _Parser(
        prog="labelproof",
        description=tr(
            "Proofread annotations and model output. "
            "`labelproof [GT [PRED ...]]` is short for `labelproof open [GT [PRED ...]]`."
        ),
    )
    parser.add_argument("--version", action=_Version, nargs=0, help=tr("show the version and exit"))
    names = [module.name for module in iter_modules(commands.__path__)]
    if not words or words[0] not in (*names, "-h", "--help", "--version"):
        words = ["open", *words]
    parsers = parser.add_subparsers(metavar="COMMAND")
    for name in [words[0]] if words[0] in names else names:  # import only what will run
        command = import_module(f"{commands.__name__}.{name}")
        summary = tr(command.__doc__ or "")
        own = parsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.add_arguments(own)
        own.add_argument("--language", metavar="CODE", help=tr("of messages, such as zh_CN"))
        own.set_defaults(run=command.run)
    return parser.parse_args(words)


def _after_choosing_the_language(words: list[str]) -> list[str]:
    """The other words. It comes first, since importing a command already words its help."""
    early = _Parser(prog="labelproof", add_help=False, allow_abbrev=False)
    early.add_argument("--language")
    chosen, others = early.parse_known_args(words)
    if name := chosen.language:
        if not (code := language_among([name])):
            known = ", ".join(languages())
            raise InputError(
                tr('Unknown language "{name}". Choose from {known}.', name=name, known=known)
            )
        set_language(code)
    return others

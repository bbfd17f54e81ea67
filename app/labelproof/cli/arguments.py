"""The commands and options."""

import argparse
import math
from pathlib import Path
from typing import Any, NoReturn

from labelproof.data.problems import InputError
from labelproof.formats import EXPORTS, FORMAT_NAMES
from labelproof.metrics.protocols import PROTOCOLS
from labelproof.metrics.tasks import TASKS

_OPEN_OPTIONS: dict[str, dict[str, Any]] = {
    "images": {"type": Path, "metavar": "DIR", "help": "the photos (default: near the labels)"},
    "task": {"choices": list(TASKS), "help": "what to compare (default: from the data)"},
    "protocol": {"choices": list(PROTOCOLS), "help": "how to score (default: coco)"},
    "iou": {"type": float, "help": "overlap that a match needs (default: 0.5)"},
    "conf": {"type": float, "help": "confidence from which predictions count (default: 0.25)"},
    "ignore": {"type": int, "metavar": "VALUE", "help": "unscored in label maps (default: 255)"},
    "max_dets": {"type": int, "metavar": "N", "help": "predictions per image and class in AP"},
    "gt_format": {"choices": FORMAT_NAMES, "metavar": "FORMAT", "help": "one of: %(choices)s"},
    "pred_format": {"choices": FORMAT_NAMES, "metavar": "FORMAT", "help": "as --gt-format"},
    "gt_classes": {"type": Path, "metavar": "FILE", "help": "class names for the ground truth"},
    "pred_classes": {"type": Path, "metavar": "FILE", "help": "class names for the predictions"},
    "fix": {"action": "store_const", "const": True, "help": "repair mismatches, in memory"},
    "as_is": {"action": "store_const", "const": True, "help": "score despite a mismatch"},
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}\nSee `{self.prog} --help`.")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print("labelproof", version("labelproof"))
        parser.exit()


def parse(words: list[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="labelproof",
        description="Proofread annotations and model output. "
        "`labelproof [GT [PRED]]` is short for `labelproof open [GT [PRED]]`.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(
        name: str,
        summary: str,
        gt: str | None,
        pred: str | None,
        names: tuple[str, str] = ("GT", "PRED"),
    ) -> _Parser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.add_argument(
            "ground_truth", metavar=names[0], type=Path, nargs=gt, help="file or folder"
        )
        sub.add_argument(
            "predictions", metavar=names[1], type=Path, nargs=pred, help="file or folder"
        )
        for option, settings in _OPEN_OPTIONS.items():
            sub.add_argument("--" + option.replace("_", "-"), **settings)
        return sub

    command("open", "open the window", "?", "?")
    demo = commands.add_parser("demo", help="open a generated sample project")
    demo.add_argument("--task", choices=list(TASKS), default="boxes", help="default: boxes")
    demo.add_argument("--write", type=Path, metavar="DIR", help="only write it, to a new folder")
    evaluate = command("eval", "print metrics, error counts and findings", None, None)
    check = command("check", "print format findings only", None, "?")
    report = command("report", "write every error to a file", None, None)
    report.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help=".csv or .json"
    )
    convert = command("convert", "write annotations in another format", None, None, ("SRC", "DST"))
    convert.add_argument(
        "--to", choices=list(EXPORTS), required=True, metavar="FORMAT", help="one of: %(choices)s"
    )
    for sub in evaluate, check, report, convert:
        sub.add_argument("--json", action="store_true", help="print one JSON object")
    for sub in evaluate, report:
        sub.add_argument(
            "--fail-under",
            type=_gate,
            action="append",
            default=[],
            metavar="METRIC=VALUE",
            help="exit with status 1 if a metric is lower; may be repeated",
        )

    named = words and words[0] in (*commands.choices, "-h", "--help", "--version")
    return parser.parse_args(words if named else ["open", *words])


def open_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments for `labelproof.open` that the user gave."""
    return {
        name: value for name in _OPEN_OPTIONS if (value := getattr(arguments, name)) is not None
    }


def _gate(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        floor = float(value)
    except ValueError:
        floor = math.nan
    if not 0 <= floor <= 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a metric and a fraction, as in AP=0.45")
    return name.strip(), floor

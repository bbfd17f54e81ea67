"""Exit statuses, and the `--fail-under` gates that decide them."""

import argparse
import math

from labelproof.cli.notices import tell
from labelproof.data.problems import InputError
from labelproof.data.words import tr
from labelproof.review import Review

DONE, FAILED, UNUSABLE_INPUT = 0, 1, 2


def add_gates(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fail-under",
        type=_gate,
        action="append",
        default=[],
        metavar="METRIC=VALUE",
        help=tr("exit with status 1 if a metric is lower; may be repeated"),
    )


def failed_gates(review: Review, arguments: argparse.Namespace) -> list[str]:
    if not arguments.fail_under:
        return []
    rates = {name: review.overall[name] for name in ("precision", "recall", "f1", "mean_iou")}
    figures, failed = review.metrics | rates, []
    for name, floor in arguments.fail_under:
        if name not in figures:
            raise InputError(
                tr(
                    "--fail-under: no metric is called {name!r}. Use {known}.",
                    name=name,
                    known=", ".join(figures),
                )
            )
        value = figures[name]
        if value is None:
            failed.append(tr("{name} is undefined, and must reach {floor}", name=name, floor=floor))
        elif value < floor:
            failed.append(
                tr("{name} is {value}, and must reach {floor}", name=name, value=value, floor=floor)
            )
    return failed


def status(failed: list[str]) -> int:
    tell(*(f"{gate}." for gate in failed))
    return FAILED if failed else DONE


def _gate(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        floor = float(value)
    except ValueError:
        floor = math.nan
    if not 0 <= floor <= 1:
        raise argparse.ArgumentTypeError(
            tr("{text!r} is not a metric and a fraction, as in AP=0.45", text=text)
        )
    return name.strip(), floor

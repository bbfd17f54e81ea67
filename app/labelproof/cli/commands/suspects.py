"""List likely label errors, most likely first."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from labelproof.cli.arguments import add_json, add_open_options, add_path, open_scored
from labelproof.cli.gates import DONE
from labelproof.data import boxes
from labelproof.data.problems import InputError
from labelproof.data.words import counted
from labelproof.metrics.suspects.listing import SuspectList, Suspicion
from labelproof.review import Review

_PRINTED = 20


def add_arguments(parser: ArgumentParser) -> None:
    add_path(parser, "GT")
    add_path(parser, "PRED", "*")
    add_open_options(parser)
    add_json(parser)
    parser.add_argument(
        "--top", type=int, metavar="N", help=f"how many to list (default: {_PRINTED}; in JSON, all)"
    )


def run(arguments: Namespace) -> int:
    if arguments.top is not None and arguments.top < 1:
        raise InputError(f"--top must be at least 1, not {arguments.top}.")
    review = open_scored(arguments)
    suspects = review.suspects
    found = suspects.ranked()
    count = min(len(found), arguments.top or (len(found) if arguments.json else _PRINTED))
    rows = _rows(review, found[np.arange(count)])
    if arguments.json:
        print(
            json.dumps(
                {
                    "task": review.task,
                    "opened": review.summary.data,
                    "total": len(found),
                    "suspects": rows,
                }
            )
        )
    elif any(map(len, suspects.models)):
        _print(review, rows, len(found))
    else:
        print("There are no predictions to check the labels against.")
    return DONE


def _rows(review: Review, found: SuspectList) -> list[dict[str, Any]]:
    suspects, rows = review.suspects, []
    for index, box in enumerate(boxes.corners(found.xywh).tolist()):
        label, prediction = suspects.label(found, index), suspects.prediction(found, index)
        rows.append(
            {
                "image": review.images.names[found.image.item(index)],
                "box": box,
                "kind": Suspicion(found.suspicion.item(index)).key,
                "score": found.strength.item(index),
                "reason": suspects.reason(found, index),
                "class": review.classes[found.label.item(index)],
                "object": label and label.id,
                "cited": label and label.cited,
                "model": review.sets[found.set.item(index)].name,
                "models_agreeing": found.votes.item(index),
                "suggestion": prediction and {"class": prediction.label, "box": prediction.box},
            }
        )
    return rows


def _print(review: Review, rows: list[dict[str, Any]], total: int) -> None:
    from labelproof.cli.terminal import new_console, print_opened, printable

    console = new_console()
    print_opened(console, review)
    for row in rows:
        what = Suspicion[row["kind"].upper()].caption
        corners = ", ".join(f"{corner:.0f}" for corner in row["box"])
        heading = f"{row['score']:.2f}  {what}: {row['class']} on {row['image']} at ({corners})"
        console.print(printable(heading), style="bold")
        console.print(f"      {printable(row['reason'])}")
    rest = (
        f"; these are the first {len(rows):,}, and --top N lists more" if total > len(rows) else ""
    )
    console.print(f"\n{counted(total, 'suspect')}{rest}." if total else "No label looks wrong.")

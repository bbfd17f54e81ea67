"""List likely label errors, most likely first."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from labelproof.cli.arguments import add_json, add_open_options, add_path, open_given
from labelproof.cli.gates import DONE
from labelproof.cli.looking import add_look_options, look
from labelproof.data import boxes
from labelproof.data.problems import InputError
from labelproof.data.words import tr, tr_count, tr_later
from labelproof.metrics.outcomes import NOBODY
from labelproof.metrics.suspects.listing import SuspectList, Suspicion
from labelproof.review import Review

_PRINTED = 20
_ON = tr_later("{strength:.2f}  {kind}: {name} on {image}")
_AT = tr_later("{strength:.2f}  {kind}: {name} on {image} at ({box})")


def add_arguments(parser: ArgumentParser) -> None:
    add_path(parser, "GT")
    add_path(parser, "PRED", "*")
    add_open_options(parser)
    add_json(parser)
    add_look_options(parser)
    parser.add_argument(
        "--top",
        type=int,
        metavar="N",
        help=tr("how many to list (default: {count}; in JSON, all)", count=_PRINTED),
    )


def run(arguments: Namespace) -> int:
    if arguments.top is not None and arguments.top < 1:
        raise InputError(tr("--top must be at least 1, not {top}.", top=arguments.top))
    review = open_given(arguments)
    look(review, arguments)
    if review.suspects.obstacle:
        raise InputError(
            tr("Finding likely label errors needs predictions, --look or --embeddings.")
        )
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
    elif any(map(len, suspects.models)) or review.appearance.is_ready:
        _print(review, rows, len(found))
    else:
        print(tr("There are no predictions to check the labels against."))
    return DONE


def _rows(review: Review, found: SuspectList) -> list[dict[str, Any]]:
    suspects, rows = review.suspects, []
    for index, box in enumerate(boxes.corners(found.xywh).tolist()):
        label = suspects.label(found, index)
        rows.append(
            {
                "image": review.images.names[found.image.item(index)],
                "box": None if review.ground_truth.annotations.labels_images else box,
                "kind": Suspicion(found.suspicion.item(index)).key,
                "score": found.strength.item(index),
                "reason": suspects.reason(found, index),
                "class": review.classes[found.label.item(index)],
                "object": label and label.id,
                "cited": label and label.cited,
                "model": review.sets[found.set.item(index)].name if found.votes[index] else None,
                "models_agreeing": found.votes.item(index),
                "suggestion": _suggestion(review, found, index),
                "correction": suspects.correction(found, index),
            }
        )
    return rows


def _suggestion(review: Review, found: SuspectList, index: int) -> dict[str, Any] | None:
    if found.suggested[index] == NOBODY:
        return None
    has_box = not (found.are_regions or review.ground_truth.annotations.labels_images)
    prediction = review.suspects.prediction(found, index) if has_box else None
    return {"class": review.classes[found.suggested[index]], "box": prediction and prediction.box}


def _print(review: Review, rows: list[dict[str, Any]], total: int) -> None:
    from labelproof.cli.terminal import new_console, print_opened, printable

    console = new_console()
    print_opened(console, review)
    for row in rows:
        heading = tr(
            _AT if row["box"] else _ON,
            strength=row["score"],
            kind=Suspicion[row["kind"].upper()].caption,
            name=row["class"],
            image=row["image"],
            box=", ".join(f"{corner:.0f}" for corner in row["box"] or ()),
        )
        console.print(printable(heading), style="bold")
        console.print(f"      {printable(row['reason'])}")
    if not total:
        summary = tr("No label looks wrong.")
    elif total == len(rows):
        summary = tr_count("{count:,} suspect.", "{count:,} suspects.", total)
    else:
        summary = tr(
            "{count:,} suspects; these are the first {shown:,}, and --top N lists more.",
            count=total,
            shown=len(rows),
        )
    console.print(f"\n{summary}")

"""Checks that look at whole sets."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Ints, distinct, place_in_run
from labelproof.data.objects import Flag
from labelproof.data.problems import Severity
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.metrics.similarity import MaskGeometry


class Fault(NamedTuple):
    """A finding that does not yet know its place in the files."""

    code: str
    severity: Severity
    message: str
    side: int
    rows: Ints
    blocking: bool = False


SetCheck = Callable[[Comparison], Iterator[Fault]]


def duplicate_labels(comparison: Comparison) -> Iterator[Fault]:
    message = "Two labels nearly coincide."
    yield Fault("duplicate-label", "warning", message, TRUTH, comparison.duplicate_labels().id)


def one_sided_classes(comparison: Comparison) -> Iterator[Fault]:
    pairing = comparison.pairing
    rows = [side.existing_rows() for side in pairing.sides]
    truth, predicted = (side.objects.label[r] for side, r in zip(pairing.sides, rows, strict=True))
    if not len(truth) or not len(predicted):
        return
    in_truth, is_predicted = (
        np.bincount(labels, minlength=len(pairing.classes)) > 0 for labels in (truth, predicted)
    )
    names = _names(pairing.classes, (is_predicted & ~in_truth).nonzero()[0])
    message = f"Predicted, but nowhere in the ground truth: {names}."
    yield Fault("unknown-class", "note", message, PREDICTIONS, rows[1][~in_truth[predicted]])
    names = _names(pairing.classes, (in_truth & ~is_predicted).nonzero()[0])
    message = f"In the ground truth, but never predicted: {names}. They score 0."
    yield Fault("unknown-class", "note", message, TRUTH, rows[0][~is_predicted[truth]])


def crowd_only_classes(comparison: Comparison) -> Iterator[Fault]:
    truth = comparison.pairing.truth
    rows = truth.existing_rows()
    labels = truth.objects.label[rows]
    only_crowd = np.bincount(labels, ~truth.objects.has(Flag.CROWD, rows))[labels] == 0
    names = _names(comparison.pairing.classes, distinct(labels[only_crowd]))
    message = f"Only crowd regions are labelled for {names}, so there is no AP for them."
    yield Fault("all-crowd", "warning", message, TRUTH, rows[only_crowd])


def scores(comparison: Comparison) -> Iterator[Fault]:
    predictions = comparison.pairing.predictions
    rows = predictions.existing_rows()
    score, scored = predictions.objects.score[rows], predictions.objects.has(Flag.SCORED, rows)
    message = "No confidence is given, so 1 is assumed and AP depends on the order in the file."
    yield Fault("scores", "warning", message, PREDICTIONS, rows[~scored])
    message = "The confidence lies outside 0 to 1. AP uses only the order, and is not affected."
    yield Fault("scores", "warning", message, PREDICTIONS, rows[(score < 0) | (score > 1)])
    if len(rows) > 1 and scored.all() and score.min() == score.max():
        message = "All confidences are equal, so AP depends on the order in the file."
        yield Fault("scores", "warning", message, PREDICTIONS, rows)


def detection_limit(comparison: Comparison) -> Iterator[Fault]:
    pairing, limit = comparison.pairing, comparison.pairing.protocol.limit
    if limit is None:
        return
    objects, rows = pairing.predictions.objects, pairing.predictions.existing_rows()
    rows = rows[(np.bincount(objects.image[rows]) > limit)[objects.image[rows]]]
    group = objects.image[rows] * len(pairing.classes)
    group += 0 if pairing.federation else objects.label[rows]
    ordered = np.sort(group)
    crowded = np.isin(group, distinct(ordered[limit:][ordered[limit:] == ordered[:-limit]]))
    rows, group = rows[crowded], group[crowded]
    order = np.lexsort((-objects.score[rows], group))
    message = (
        f"Only the {limit} best predictions per image{'' if pairing.federation else ' and class'} "
        "enter AP and AR. "
        "The rest are still shown and counted. --max-dets sets the limit."
    )
    cut = rows[order[place_in_run(group[order]) >= limit]]
    yield Fault("detection-limit", "note", message, PREDICTIONS, cut)


def missing_masks(comparison: Comparison) -> Iterator[Fault]:
    pairing = comparison.pairing
    if not isinstance(pairing.geometry, MaskGeometry):
        return
    for side, annotations in enumerate(pairing.sides):
        rows = annotations.existing_rows()
        message = "The object has no mask, so its box is scored as one."
        yield Fault(
            "missing-mask", "note", message, side, rows[~annotations.objects.has(Flag.MASKED, rows)]
        )


def boxed_masks(comparison: Comparison) -> Iterator[Fault]:
    pairing = comparison.pairing
    if not isinstance(pairing.geometry, MaskGeometry):
        return
    objects, rows = pairing.predictions.objects, pairing.predictions.existing_rows()
    boxed = rows[objects.has(Flag.MASKED, rows) & ~objects.has(Flag.BOX_FROM_MASK, rows)]
    message = (
        "Predicted masks are sized by their pixels. pycocotools sizes them by their box "
        "if they have one, so its figures for small, medium and large can differ."
    )
    yield Fault("stale-area", "note", message, PREDICTIONS, boxed)


def _names(classes: list[str], labels: Ints, most: int = 5) -> str:
    more = f" and {len(labels) - most} more" if len(labels) > most else ""
    return ", ".join(classes[label] for label in labels[:most]) + more

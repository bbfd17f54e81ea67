"""Checks that look at whole sets."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Ints, distinct, place_in_run
from labelproof.data.columns import CORNERS, KEYPOINTS
from labelproof.data.objects import Flag
from labelproof.data.problems import Severity
from labelproof.data.words import tr, tr_later
from labelproof.formats.poses import point_counts
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.pairing import PREDICTIONS, TRUTH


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
    message = tr("Two labels nearly coincide.")
    yield Fault("duplicate-label", "warning", message, TRUTH, comparison.duplicate_labels().id)


def repeated_predictions(comparison: Comparison) -> Iterator[Fault]:
    found, objects = comparison.duplicates(), comparison.pairing.predictions.objects
    found = found[found.side == PREDICTIONS]
    matched = comparison.outcomes[TRUTH].links.other[found.other]
    is_same = (objects.xywh[matched] == objects.xywh[found.id]).all(axis=1)
    is_same &= objects.score[matched] == objects.score[found.id]
    message = tr(
        "Predictions are exact repeats, and count as false. This happens when a run appends to an "
        "earlier one's files, or several devices get the same image. The Duplicates tab drops them."
    )
    yield Fault("repeated-prediction", "warning", message, PREDICTIONS, found.id[is_same])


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
    message = tr("Predicted, but nowhere in the ground truth: {names}.", names=names)
    yield Fault("unknown-class", "note", message, PREDICTIONS, rows[1][~in_truth[predicted]])
    names = _names(pairing.classes, (in_truth & ~is_predicted).nonzero()[0])
    message = tr("In the ground truth, but never predicted: {names}. They score 0.", names=names)
    yield Fault("unknown-class", "note", message, TRUTH, rows[0][~is_predicted[truth]])


def crowd_only_classes(comparison: Comparison) -> Iterator[Fault]:
    truth = comparison.pairing.truth
    rows = truth.existing_rows()
    labels = truth.objects.label[rows]
    only_crowd = np.bincount(labels, ~truth.objects.has(Flag.CROWD, rows))[labels] == 0
    names = _names(comparison.pairing.classes, distinct(labels[only_crowd]))
    message = tr(
        "Only crowd regions are labelled for {names}, so there is no AP for them.", names=names
    )
    yield Fault("all-crowd", "warning", message, TRUTH, rows[only_crowd])


def scores(comparison: Comparison) -> Iterator[Fault]:
    predictions = comparison.pairing.predictions
    rows = predictions.existing_rows()
    score, scored = predictions.objects.score[rows], predictions.objects.has(Flag.SCORED, rows)
    message = tr("No confidence is given, so 1 is assumed and AP depends on the order in the file.")
    yield Fault("scores", "warning", message, PREDICTIONS, rows[~scored])
    message = tr("The confidence lies outside 0 to 1. AP uses only the order, and is not affected.")
    yield Fault("scores", "warning", message, PREDICTIONS, rows[(score < 0) | (score > 1)])
    if len(rows) > 1 and scored.all() and score.min() == score.max():
        message = tr("All confidences are equal, so AP depends on the order in the file.")
        yield Fault("scores", "warning", message, PREDICTIONS, rows)


def detection_limit(comparison: Comparison) -> Iterator[Fault]:
    pairing, limit = comparison.pairing, comparison.pairing.protocol.limit
    if limit is None:
        return
    per_image = pairing.protocol.limit_per_image
    objects, rows = pairing.predictions.objects, pairing.predictions.existing_rows()
    rows = rows[(np.bincount(objects.image[rows]) > limit)[objects.image[rows]]]
    group = objects.image[rows] * len(pairing.classes)
    group += 0 if per_image else objects.label[rows]
    ordered = np.sort(group)
    crowded = np.isin(group, distinct(ordered[limit:][ordered[limit:] == ordered[:-limit]]))
    rows, group = rows[crowded], group[crowded]
    order = np.lexsort((-objects.score[rows], group))
    message = tr(
        tr_later(
            "Only the {limit} best predictions per image enter AP and AR. The rest are still shown "
            "and counted. --max-dets sets the limit."
        )
        if per_image
        else tr_later(
            "Only the {limit} best predictions per image and class enter AP and AR. The rest "
            "are still shown and counted. --max-dets sets the limit."
        ),
        limit=limit,
    )
    cut = rows[order[place_in_run(group[order]) >= limit]]
    yield Fault("detection-limit", "note", message, PREDICTIONS, cut)


def missing_masks(comparison: Comparison) -> Iterator[Fault]:
    pairing = comparison.pairing
    message = tr("The object has no mask, so its box is scored as one.")
    for side, annotations in enumerate(pairing.sides):
        objects, rows = annotations.objects, annotations.existing_rows()
        is_shaped = objects.has(Flag.MASKED) | objects.have(CORNERS)
        yield Fault("missing-mask", "note", message, side, rows[~is_shaped[rows]])


def rotations_left_out(comparison: Comparison) -> Iterator[Fault]:
    message = tr("The box is rotated, but its upright bounds are scored. --task rotated scores it.")
    for side, annotations in enumerate(comparison.pairing.sides):
        rows = annotations.existing_rows()
        rotated = rows[annotations.objects.have(CORNERS)[rows]]
        yield Fault("unscored-shape", "note", message, side, rotated)


def one_sided_rotations(comparison: Comparison) -> Iterator[Fault]:
    sides = comparison.pairing.sides
    rows = [side.existing_rows() for side in sides]
    rotated = [bool(s.objects.have(CORNERS)[r].any()) for s, r in zip(sides, rows, strict=True)]
    if sum(rotated) == 1:
        message = tr(
            "All boxes of this set are upright, and are held to the other's rotated boxes. "
            "--task boxes compares upright bounds instead."
        )
        yield Fault("missing-rotation", "note", message, side := rotated.index(False), rows[side])


def poses_without_points(comparison: Comparison) -> Iterator[Fault]:
    truth, predictions = comparison.pairing.sides
    rows = truth.existing_rows()
    labelled = (truth.objects.cells(KEYPOINTS)[rows, :, 2] > 0).any(axis=1)
    message = tr(
        "The object has no labelled keypoint. It need not be found, and excuses poses near its box."
    )
    bare = rows[~labelled & ~truth.objects.has(Flag.CROWD, rows)]
    yield Fault("keypoints", "note", message, TRUTH, bare)
    rows = predictions.existing_rows()
    bare = rows[~predictions.objects.have(KEYPOINTS)[rows]]
    message = tr("The prediction has no keypoints. It counts, and cannot match.")
    yield Fault("keypoints", "warning", message, PREDICTIONS, bare)


def other_point_counts(comparison: Comparison) -> Iterator[Fault]:
    pairing = comparison.pairing
    message = tr(
        "The pose has another number of keypoints than its class's skeleton. Points are compared "
        "in their order, and missing ones cannot match."
    )
    for side, annotations in enumerate(pairing.sides):
        objects, rows = annotations.objects, annotations.existing_rows()
        wanted = np.zeros(len(pairing.classes), np.int64)
        for label in distinct(objects.label[rows]).tolist():
            skeleton = pairing.skeleton_of(pairing.classes[label])
            wanted[label] = len(skeleton.names) if skeleton else 0
        counts, wanted = point_counts(objects)[rows], wanted[objects.label[rows]]
        odd = rows[(counts > 0) & (wanted > 0) & (counts != wanted)]
        yield Fault("keypoints", "warning", message, side, odd)


def boxed_masks(comparison: Comparison) -> Iterator[Fault]:
    pairing = comparison.pairing
    objects, rows = pairing.predictions.objects, pairing.predictions.existing_rows()
    boxed = rows[objects.has(Flag.MASKED, rows) & ~objects.has(Flag.BOX_FROM_MASK, rows)]
    message = tr(
        "Predicted masks are sized by their pixels. pycocotools sizes them by their box "
        "if they have one, so its figures for small, medium and large can differ."
    )
    yield Fault("stale-area", "note", message, PREDICTIONS, boxed)


def _names(classes: list[str], labels: Ints, most: int = 5) -> str:
    names, more = ", ".join(classes[label] for label in labels[:most]), len(labels) - most
    return tr("{names} and {more} more", names=names, more=more) if more > 0 else names

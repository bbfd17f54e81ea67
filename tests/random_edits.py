"""Random edits, and the comparison of a live review with a fresh one."""

import contextlib

import numpy as np
import pytest

from labelproof import Verdict
from labelproof.data import strokes
from tests.reviews import CLASSES


def everything(review):
    objects = [
        (o.image, o.label, o.box, o.score, o.crowd, o.kind, o.iou)
        for owner in review.sets
        for name in review.images.names
        for o in owner.objects(name)
    ]
    by_class = sorted(review.per_class, key=lambda row: row["class"])
    repeated = len(review.comparison.duplicates())
    return (
        [review.metrics, review.counts, *by_class, *review.per_size, *review.per_image],
        objects,
        repeated,
    )


def assert_same(live, fresh):
    (figures, *rest), (fresh_figures, *fresh_rest) = everything(live), everything(fresh)
    assert rest == fresh_rest
    for row, fresh_row in zip(figures, fresh_figures, strict=True):
        assert row == pytest.approx(fresh_row, abs=1e-12)  # sums may run in another order


def edit_at_random(review, rng, crowds=True):
    owner = review.sets[rng.random() < 0.35]
    image = int(rng.integers(len(review.images)))
    names = range(len(review.images)) if rng.random() < 0.15 else [image]
    chosen = [o for name in names for o in owner.objects(name) if rng.random() < 0.3]
    corner = rng.integers(0, 100, 2) * rng.choice([1, 0.37])
    box = (*corner, *(corner + rng.choice([8, 32, 50.5, 96], 2)))
    label = CLASSES[rng.integers(3)]
    match rng.integers(11):
        case 0:
            review.add_box(image, label, box, to=owner)
        case 1 if chosen:
            review.set_box(chosen[0], box)
        case 2 | 3:
            review.move(chosen, *rng.choice([-8, 0, 0.3, 8], 2).tolist())
        case 4:
            review.set_label(chosen, label)
        case 5:
            review.delete(chosen[:2])
        case 6 if crowds and owner is review.ground_truth:
            review.set_crowd(chosen, bool(rng.integers(2)))
        case 7:
            review.adopt(review.predictions.objects(image)[:2])
        case 8:
            review.undo()
        case 9:
            review.redo()
        case 10:
            review.iou, review.conf = rng.choice([0.3, 0.5, 0.75]), rng.choice([0, 0.25, 0.6])


def paint_at_random(review, rng, names):
    owner, image = review.sets[rng.random() < 0.3], int(rng.integers(len(review.images)))
    size, label = review.images.size(image), str(rng.choice(names))
    start, end = (tuple(rng.random(2) * size) for _ in "ab")
    area = strokes.stroke(start, end, rng.uniform(0.02, 0.2) * size[0], size)
    objects = [owner.objects(image)[i] for i in rng.permutation(len(owner.objects(image)))]
    edits = [
        lambda: review.paint(objects[0], area),
        lambda: review.erase(objects[0], area),
        lambda: review.add_mask(image, label, area, owner),
        lambda: review.add_polygon(image, label, rng.random((4, 2)) * size, owner),
        lambda: review.paint_ignored(image, area, owner),
        lambda: review.paint(
            objects[0], review.editor.area_at(owner, image, *map(int, start), objects[0])
        ),
        lambda: review.set_label(objects[:2], label),
        lambda: review.merge(objects[:2]),
        lambda: review.split(objects[0], strokes.left_of(start, end, size), label),
        lambda: review.adopt(review.predictions.objects(image)[-2:]),
        lambda: review.delete(objects[0]),
        review.undo,
        review.undo,
        review.redo,
    ]
    with contextlib.suppress(ValueError):  # such as a cut that misses its object
        if objects:
            rng.choice(edits)()


def change_at_random(review, owner, rng):
    """One edit of a set of any format, of whichever kind its objects allow."""
    image = int(rng.integers(len(review.images)))
    objects = [o for each in range(len(review.images)) for o in owner.objects(each)]
    label = str(rng.choice([*review.classes, "owl"]))
    size, (x, y) = review.images.size(image), rng.integers(1, 20, 2).tolist()
    area = strokes.stroke((x, y), (x + 9, y), 3, size)
    target = objects[rng.integers(len(objects))] if objects else None
    edits = [lambda: review.set_label(target, label), lambda: review.delete(target)]
    if owner.annotations.is_map:
        edits += [lambda: review.add_mask(image, label, area, owner)] * 2
    elif owner.annotations.labels_images:
        edits += [lambda: review.add_box(image, label, (0, 0, *size), to=owner)]
    else:
        edits += [
            lambda: review.add_box(image, label, (x, y, x + 20, y + 10), to=owner),
            lambda: review.move(target, x / 4, y / 4),
            lambda: review.set_box(target, np.add(target.box, (0, 0, x, y))),
            lambda: review.rotate(target, 30) if target.corners is not None else None,
            lambda: review.swap_sides(target) if target.keypoints is not None else None,
            lambda: review.set_attribute(target, next(iter(target.attributes), "note"), "0"),
        ]
    with contextlib.suppress(ValueError):  # such as a value that an attribute does not take
        rng.choice(edits if target else edits[2:3])()


def judge_at_random(review, rng):
    errors = review.comparison.all_errors()
    chosen = errors[rng.permutation(len(errors))[:2]]
    match rng.integers(3):
        case 0:
            with contextlib.suppress(ValueError):  # such as a prediction with no area
                review.triage.judge(chosen, [*Verdict, None][rng.integers(4)])
        case 1:
            review.triage.comment(review.triage.subjects(chosen), f"看 {rng.integers(9)}")
        case 2:
            review.triage.mark_reviewed(int(rng.integers(len(review.images))), rng.random() < 0.7)

"""Random edits, and the comparison of a live review with a fresh one."""

import pytest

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

"""What is done to many masks at once must equal what pycocotools does to each."""

import numpy as np
import pytest
from pycocotools import mask as coco_mask

from labelproof.data import mask_columns, spans
from labelproof.data.images import Images
from labelproof.data.masks import Polygons, Runs, measure, rectangle
from labelproof.data.objects import Flag, Objects
from labelproof.data.rings import Rings
from labelproof.metrics.similarity import MaskGeometry, Selection

SIZES = np.array([[40, 30], [7, 53], [1, 9], [9, 1], [64, 64]])


def awkward_polygons(rng, size):
    """Self-crossing parts with repeated points, in and around the frame, often on grid lines."""
    parts = []
    for _ in range(rng.choice([1, 1, 2, 4])):
        spread = rng.choice([0.02, 0.3, 0.3, 1, 20]) * max(size)
        points = rng.uniform(-0.1, 1.1, 2) * size + rng.normal(0, spread, (rng.integers(3, 9), 2))
        step = rng.choice([1, 0.5, 0.1, 0.01])
        points = (points / step).round() * step
        parts.append(points.repeat(rng.choice([1, 1, 2], len(points)), axis=0).ravel().tolist())
    return Polygons(parts)


def awkward_runs(rng, size):
    """Empty, full, or with runs that go on in the next column."""
    pixels = size[0] * size[1]
    flips = np.unique(rng.integers(0, pixels, rng.choice([0, 1, 2, 3, 40])))
    lengths = np.diff(flips, prepend=0, append=pixels) if rng.random() < 0.9 else [0, pixels]
    return Runs.from_lengths(lengths, size)


def frames(rng, count):
    return [(width, height) for width, height in rng.choice(SIZES, count).tolist()]


@pytest.mark.parametrize("seed", range(3))
def test_polygons_fill_the_same_pixels(seed):
    rng = np.random.default_rng(seed)
    sizes = frames(rng, 1000)
    masks = [awkward_polygons(rng, size) for size in sizes]
    rings = Rings.of([mask.rings for mask in masks])
    filled = rings.filled(np.array(sizes))
    line = np.arange(filled.origins[-1] + 64 * 64)
    is_filled = filled.edges.searchsorted(line, "right") % 2 == 1
    rows = zip(masks, sizes, filled.origins, filled.areas(), rings.pixel_corners(), strict=True)
    for mask, size, origin, area, reach in rows:
        expected = mask.runs(size)
        flips = np.diff(is_filled[origin:][: size[0] * size[1]], prepend=False).nonzero()[0]
        found = Runs.from_lengths(np.diff(flips, prepend=0, append=size[0] * size[1]), size)
        assert (found.counts, area) == (expected.counts, expected.area)
        left, top, width, height = expected.bounds()
        assert not area or (reach[:2] <= (left, top)).all()
        assert not area or (reach[2:] >= (left + width, top + height)).all()


def test_checked_strings_get_the_same_bounds_and_areas():
    rng = np.random.default_rng(0)
    sizes = frames(rng, 1200)
    masks = [rng.choice([awkward_runs, awkward_polygons])(rng, size).runs(size) for size in sizes]
    assert Runs.checked([mask.counts for mask in masks], sizes) == masks
    bounds, areas = measure(masks)
    assert bounds.tolist() == coco_mask.toBbox([mask.as_coco() for mask in masks]).tolist()
    assert areas.tolist() == [coco_mask.area(mask.as_coco()) for mask in masks]


def test_runs_of_no_length_hold_no_pixels():
    masks = [Runs.from_lengths(runs, (4, 5)) for runs in ([1, 0, 5, 2, 0, 1, 11], [20, 0])]
    assert Runs.checked([mask.counts for mask in masks], [(4, 5)] * 2) == masks


def mixed_objects(rng, count):
    """Polygons, runs, runs in a wrong frame and bare boxes, in no order."""
    image = rng.integers(0, len(SIZES), count)
    objects = Objects.of_boxes(image, np.zeros(count), rng.uniform(-5, 30, (count, 4)))
    for row, (width, height) in enumerate(SIZES[image].tolist()):
        if make := rng.choice([awkward_polygons, awkward_polygons, awkward_runs, None]):
            objects.mask[row] = make(rng, (width, height + (rng.random() < 0.1)))
            objects.flags[row] = Flag.MASKED
    objects.set_flag(Flag.CROWD, rng.random(count) < 0.2)
    return Selection(objects, np.arange(count), image)


def encoded(objects):
    return [
        (mask or rectangle(box)).runs(tuple(size)).as_coco()
        for mask, box, size in zip(objects.mask, objects.xywh, SIZES[objects.image], strict=True)
    ]


@pytest.mark.parametrize("count", [1, 8, 250])
@pytest.mark.parametrize("least", [0, 0.1, 0.5, 1])
@pytest.mark.parametrize("batch", [200, spans.BATCH])
def test_overlaps_are_the_same_to_the_bit(count, least, batch, monkeypatch):
    monkeypatch.setattr(spans, "BATCH", batch)
    monkeypatch.setattr(mask_columns, "BATCH", batch)
    rng = np.random.default_rng(count)
    truth, predictions = mixed_objects(rng, count), mixed_objects(rng, count)
    known = np.ones(len(SIZES), bool)
    geometry = MaskGeometry(Images(list("abcde"), [None] * 5, SIZES, known, known))
    for other in predictions, predictions, truth:  # later passes know the polygons' areas
        found = geometry.overlaps(truth, other, least)
        crowd = truth.objects.has(Flag.CROWD).tolist()
        iou = coco_mask.iou(encoded(other.objects), encoded(truth.objects), crowd)
        own, labels = ((iou > 0) & (iou >= least) & (other.group[:, None] == truth.group)).nonzero()
        found = found.where(found.prediction.argsort(kind="stable"))
        assert [c.tolist() for c in found] == [c.tolist() for c in (labels, own, iou[own, labels])]
    within = geometry.overlaps_within(truth, least)
    later_first = found.where(found.truth > found.prediction)
    assert sorted(zip(*within, strict=True)) == sorted(zip(*later_first, strict=True))
    areas = [coco_mask.area(mask) for mask in encoded(predictions.objects)]
    assert geometry.predicted_areas(predictions.objects, predictions.rows).tolist() == areas

"""Refusing sets that would take more time or memory than any real one. See docs/limits.md."""

from collections.abc import Sequence

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Floats, Ints, stable_order
from labelproof.data.masks import Polygons, Runs
from labelproof.data.objects import Flag
from labelproof.data.problems import InputError
from labelproof.data.rings import Rings
from labelproof.data.words import tr, tr_later
from labelproof.formats.source import Source

MAX_CLASSES = 100_000
MAX_OBJECTS_ON_IMAGE = 100_000
MAX_OVERLAPS_ON_IMAGE = 1_000_000
MAX_VERTICES = 1_000_000

# Pixels of outline. Filling and comparing masks take time and memory for each.
MAX_OUTLINE = 5_000_000
MAX_OUTLINE_ON_IMAGE = 30_000_000
MAX_OVERLAPPING_OUTLINE = 1_000_000_000
MAX_WINDING = 20_000_000
_PLAIN = 20  # an outline winds by as much as it is longer than this many times its box's

_MASKS_AT_ONCE = 2048
_FEW_PAIRS = 10_000

_OBJECTS = tr_later("{file}: {image} has more than the limit of {limit:,} objects.")
_OVERLAPS = tr_later("{file}: {image} has more than the limit of {limit:,} overlaps with labels.")
_OUTLINES = tr_later("{file}: {image} has more than the limit of {limit:,} pixels of outline.")
_STACKED = tr_later(
    "{file}: {image} has more than the limit of {limit:,} pixels of outline in overlapping masks."
)
_VERTICES = tr_later("{place}: a mask has more than the limit of {limit:,} vertices.")
_OUTLINE = tr_later("{place}: a mask has more than the limit of {limit:,} pixels of outline.")
_WINDING = tr_later(
    "{place}: this and other polygons wind to and fro for more than the limit of {limit:,} pixels."
)


def check_classes(sources: Sequence[Source]) -> None:
    for source in sources:
        if max(len(source.class_names), len(source.class_keys)) > MAX_CLASSES:
            message = tr_later("{file} has more than the limit of {limit:,} classes.")
            raise InputError(tr(message, file=source.path, limit=MAX_CLASSES))


def check_objects(sources: Sequence[Source]) -> None:
    """For sources that are bound. The first is the ground truth."""
    truth, images = sources[0].as_written, len(sources[0].binding.images)
    labels_on = np.bincount(truth.image, minlength=images)
    for source in sources:
        objects = source.as_written
        counts = np.bincount(objects.image, minlength=images)
        if counts.max(initial=0) > MAX_OBJECTS_ON_IMAGE:
            raise _on_image(_OBJECTS, MAX_OBJECTS_ON_IMAGE, source, int(counts.argmax()))
        outlines = _outlines(source)
        totals = np.bincount(objects.image, outlines)
        if totals.max(initial=0) > MAX_OUTLINE_ON_IMAGE:
            raise _on_image(_OUTLINES, MAX_OUTLINE_ON_IMAGE, source, int(totals.argmax()))
        if source.labels_images or not len(
            dense := np.flatnonzero(counts * labels_on > _FEW_PAIRS)
        ):
            continue
        groups = _by_image(truth.image, dense), _by_image(objects.image, dense)
        for image, labels, rows in zip(dense.tolist(), *groups, strict=True):
            _check_overlaps(source, image, truth.xywh[labels], rows, outlines[rows])


def _by_image(image: Ints, chosen: Ints) -> list[Ints]:
    """The rows on each of some ascending images."""
    rows = np.flatnonzero(np.isin(image, chosen))
    rows = rows[stable_order(image[rows])]
    return np.split(rows, image[rows].searchsorted(chosen[1:]))


def _check_overlaps(
    source: Source, image: int, labels: Floats, rows: Ints, outlines: Floats
) -> None:
    objects = source.as_written
    for place in np.flatnonzero(objects.has(Flag.MASKED, rows)).tolist():
        if isinstance(mask := objects.mask[rows[place]], Runs):
            outlines[place] = len(mask.counts)
    count, outline = len(rows) * len(labels), outlines.sum() * len(labels)
    if count <= MAX_OVERLAPS_ON_IMAGE and outline <= MAX_OVERLAPPING_OUTLINE:
        return  # even if everything overlapped
    group, group2 = np.zeros(len(labels), np.int64), np.zeros(len(rows), np.int64)
    count = outline = 0
    for pairs in boxes.in_batches(labels, group, objects.xywh[rows], group2):
        if (count := count + len(pairs.first)) > MAX_OVERLAPS_ON_IMAGE:
            raise _on_image(_OVERLAPS, MAX_OVERLAPS_ON_IMAGE, source, image)
        outline += outlines[pairs.second].sum()
    if outline > MAX_OVERLAPPING_OUTLINE:
        raise _on_image(_STACKED, MAX_OVERLAPPING_OUTLINE, source, image)


def _outlines(source: Source) -> Floats:
    """The length of each object's polygons, once they have passed their own limits."""
    objects = source.as_written
    outlines, masked = np.zeros(len(objects)), np.flatnonzero(objects.has(Flag.MASKED))
    winding = 0.0
    for start in range(0, len(masked), _MASKS_AT_ONCE):
        own = masked[start : start + _MASKS_AT_ONCE]
        masks = zip(own.tolist(), objects.mask[own].tolist(), strict=True)
        if not (polygons := {row: mask.rings for row, mask in masks if type(mask) is Polygons}):
            continue
        rings, rows = Rings.of(list(polygons.values())), list(polygons)
        outlines[rows] = lengths = rings.outline_lengths()
        around = 2 * (rings.corners[:, 2:] - rings.corners[:, :2]).sum(axis=1)
        wound = winding + np.maximum(lengths - _PLAIN * around, 0).cumsum()
        for amounts, limit, message in (
            (rings.vertex_counts(), MAX_VERTICES, _VERTICES),
            (lengths, MAX_OUTLINE, _OUTLINE),
            (wound, MAX_WINDING, _WINDING),
        ):
            if amounts.max() > limit:
                place = ", ".join(filter(None, source.locate(rows[amounts.argmax()])))
                raise InputError(tr(message, place=place, limit=limit))
        winding = wound[-1]
    return outlines


def _on_image(message: str, limit: int, source: Source, image: int) -> InputError:
    name = source.binding.images.names[image]
    return InputError(tr(message, file=source.file_for(image), image=name, limit=limit))

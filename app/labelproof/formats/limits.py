"""Refusing sets that would take more time or memory than any real one. See docs/limits.md."""

from collections.abc import Sequence

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Ints
from labelproof.data.masks import Polygons
from labelproof.data.objects import Flag
from labelproof.data.problems import InputError
from labelproof.data.rings import Rings
from labelproof.formats.source import Source

MAX_CLASSES = 100_000
MAX_OBJECTS_ON_IMAGE = 100_000
MAX_OVERLAPS_ON_IMAGE = 5_000_000
MAX_VERTICES = 1_000_000
MAX_OUTLINE = 5_000_000  # pixels; filling a polygon takes about 100 bytes for each
_MASKS_AT_ONCE = 2048


def check_classes(sources: Sequence[Source]) -> None:
    for source in sources:
        if max(len(source.class_names), len(source.class_keys)) > MAX_CLASSES:
            raise InputError(f"{source.path} has more than the limit of {MAX_CLASSES:,} classes.")


def check_objects(sources: Sequence[Source]) -> None:
    """For sources that are bound. The first is the ground truth."""
    images = sources[0].binding.images
    counts = [np.bincount(source.as_written.image, minlength=len(images)) for source in sources]
    for source, own in zip(sources, counts, strict=True):
        if own.max(initial=0) > MAX_OBJECTS_ON_IMAGE:
            raise _beyond(source, int(own.argmax()), f"{MAX_OBJECTS_ON_IMAGE:,} objects")
        for image in np.flatnonzero(own * counts[0] > MAX_OVERLAPS_ON_IMAGE).tolist():
            _check_overlaps(sources[0], source, image)
        rows = np.flatnonzero(source.as_written.has(Flag.MASKED))
        for start in range(0, len(rows), _MASKS_AT_ONCE):
            _check_polygons(source, rows[start : start + _MASKS_AT_ONCE])


def _check_overlaps(truth: Source, source: Source, image: int) -> None:
    first, second = (s.as_written.xywh[s.as_written.image == image] for s in (truth, source))
    group, group2 = (np.zeros(len(boxes), np.int64) for boxes in (first, second))
    count = 0
    for pairs in boxes.in_batches(first, group, second, group2):
        if (count := count + len(pairs.first)) > MAX_OVERLAPS_ON_IMAGE:
            raise _beyond(source, image, f"{MAX_OVERLAPS_ON_IMAGE:,} overlaps with labels")


def _check_polygons(source: Source, rows: Ints) -> None:
    masks = zip(rows.tolist(), source.as_written.mask[rows].tolist(), strict=True)
    if not (polygons := {row: mask.rings for row, mask in masks if type(mask) is Polygons}):
        return
    rings = Rings.of(list(polygons.values()))
    vertices = rings.vertex_counts()
    if vertices.max() <= min(MAX_VERTICES, MAX_OUTLINE / max(np.ptp(rings.points), 1)):
        return  # even if every side were as long as can be
    for amounts, limit, unit in (
        (vertices, MAX_VERTICES, "vertices"),
        (rings.outline_lengths(), MAX_OUTLINE, "pixels of outline"),
    ):
        if amounts.max() > limit:
            place = ", ".join(filter(None, source.locate(list(polygons)[amounts.argmax()])))
            raise InputError(f"{place}: a mask has more than the limit of {limit:,} {unit}.")


def _beyond(source: Source, image: int, limit: str) -> InputError:
    name = source.binding.images.names[image]
    return InputError(f"{source.file_for(image)}: {name} has more than the limit of {limit}.")

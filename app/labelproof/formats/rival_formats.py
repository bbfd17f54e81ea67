"""Letting the other set choose between two readings of one set's numbers, such as xyxy and xywh."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from labelproof.data import boxes
from labelproof.data.arrays import Floats
from labelproof.data.problems import AmbiguousFormat, InputError
from labelproof.data.progress import Progress
from labelproof.formats.format import Input
from labelproof.formats.image_pairing import pair_images
from labelproof.formats.project import project_of
from labelproof.formats.recognition import read
from labelproof.formats.source import Source

_CLEARLY_CLOSER = 0.1  # in IoU
_LEAST_SHARE = 0.05  # of the objects; fewer may match by chance
_LEAD = 3


def settled(
    doubt: AmbiguousFormat, inputs: Sequence[Input], photos: Path | None, progress: Progress
) -> list[Input]:
    """Raises `doubt` if no reading is clearly the best, or if they are of different files."""
    of_one_file = len({name.partition("-")[0] for name in doubt.choices}) == 1
    if of_one_file and (
        found := _with_best(inputs, doubt.side, [*doubt.choices], photos, progress)
    ):
        return found
    raise doubt


def overruled(
    sources: Sequence[Source], inputs: Sequence[Input], photos: Path | None, progress: Progress
) -> list[Input] | None:
    """The inputs, if another set clearly speaks for a rival reading. Later sets yield first."""
    for side, source in reversed(list(enumerate(sources))):
        if rival := source.rival_format:
            found = _with_best(inputs, side, [source.format, rival], photos, progress)
            if found and found[side].format == rival:
                return found
    return None


def _with_best(
    inputs: Sequence[Input], side: int, formats: list[str], photos: Path | None, progress: Progress
) -> list[Input] | None:
    """The inputs, with the format under which one side's boxes clearly lie on another's."""
    if len(inputs) < 2:
        return None
    readings = [replace(inputs[side], format=name) for name in formats]
    try:
        found = [
            _best_overlaps(
                *((inputs[0], own) if side else (own, inputs[1])), side, photos, progress
            )
            for own in readings
        ]
    except InputError:
        return None
    ious = np.array([own for own, _ in found])
    second = np.sort(ious, axis=0)[-2]
    votes = ((ious >= 0.5) & (ious > second + _CLEARLY_CLOSER)).sum(axis=1)
    runner_up, most = np.sort(votes)[-2:]
    if most <= _LEAD * runner_up or most < _LEAST_SHARE * found[votes.argmax()][1]:
        return None
    return [*inputs[:side], readings[votes.argmax()], *inputs[side + 1 :]]


def _best_overlaps(
    first: Input, second: Input, side: int, photos: Path | None, progress: Progress
) -> tuple[Floats, int]:
    """For each record of the sure set, its best IoU with the other, and how many could match."""
    sources = [truth := read(first, 0, progress), read(second, 1, progress, truth)]
    count = int(sources[not side].records.max(initial=-1)) + 1
    project = project_of(sources, pair_images(sources, photos, progress), progress, {})
    sure, other = project.sides[not side], project.sides[bool(side)].objects
    best = np.zeros(count)
    for pairs in boxes.in_batches(sure.objects.xywh, sure.objects.image, other.xywh, other.image):
        np.maximum.at(best, sure.source.records[pairs.first], pairs.iou)
    return best, min(len(sure.objects), len(other))

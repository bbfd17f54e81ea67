"""Moving label maps from a frame back into their image, nearest-neighbour."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from labelproof.checks.mismatches.frames import Frame, Framing, sizes_of
from labelproof.checks.mismatches.moving import move_masks
from labelproof.data.arrays import Bools, Floats
from labelproof.data.images import Images
from labelproof.data.label_maps import LabelMap, Segment, positions
from labelproof.data.masks import Size
from labelproof.data.objects import Flag, Objects
from labelproof.data.parallel import in_parallel
from labelproof.data.run_maps import VOID, RunMap


def frame_for(framing: Framing, image: Size, size: Size) -> Frame:
    return framing(np.array(image, float)[:, None], np.array(size, float)[:, None])


def values_under(runs: RunMap, framing: Framing, image: Size, step: int = 1) -> NDArray[np.int32]:
    """The map's values under every `step`th pixel of the image, by x and then y."""
    frame = frame_for(framing, image, runs.size)
    turned = bool(frame.turned[0])
    xs, ys = (
        (np.arange(0, length, step) + 0.5) * frame.scale[axis] + frame.shift[axis]
        for axis, length in enumerate(image[::-1] if turned else image)
    )
    values = runs.sampled(np.sort(xs), np.sort(ys)).dense(np.int32)
    values = np.flip(values, tuple((frame.scale[:, 0] < 0).nonzero()[0]))
    values[_beyond(xs, runs.size[0])] = values[:, _beyond(ys, runs.size[1])] = VOID
    return values.T if turned else values


def move_maps(images: Images, affected: Bools, framing: Framing, objects: Objects) -> None:
    """Put the maps of some images in place. Boxes and areas follow; emptied rows are deleted."""
    rows_of: dict[LabelMap, list[int]] = {}
    painted: list[int] = []
    for row in affected[objects.image].nonzero()[0].tolist():
        mask = objects.mask[row]
        (rows_of.setdefault(mask.map, []) if isinstance(mask, Segment) else painted).append(row)

    def move(rows: list[int]) -> None:
        _move_segments(objects, rows, framing, images.size(objects.image[rows[0]]))

    in_parallel(move, list(rows_of.values()))
    sizes = sizes_of(objects, images)  # painting is done at the image's size
    move_masks(objects, np.array(painted, np.int64), framing(sizes, sizes), images)


def _move_segments(objects: Objects, rows: list[int], framing: Framing, size: Size) -> None:
    segments: list[Segment] = objects.mask[rows].tolist()
    moved = LabelMap(partial(_in_image, segments[0].map, framing, size))
    runs = moved.runs
    owners, areas, bounds = runs.with_values(positions(segments, runs.values)).measure()
    kept = np.array(rows)[owners[owners != VOID]]
    objects.area[rows], objects.xywh[rows] = 0, 0
    objects.area[kept], objects.xywh[kept] = areas[owners != VOID], bounds[owners != VOID]
    objects.flags[np.setdiff1d(rows, kept)] |= Flag.DELETED
    for row, segment in zip(rows, segments, strict=True):
        objects.mask[row] = Segment(moved, segment.values, size, int(objects.area[row]))


def _in_image(source: LabelMap, framing: Framing, size: Size) -> RunMap:
    return RunMap.of(values_under(source.runs, framing, size).T)


def _beyond(places: Floats, length: int) -> Bools:
    return (places < 0) | (places >= length)

"""The exact IoU of rotated boxes, and of any other quadrilaterals."""

import numpy as np

from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.boxes import box_intersections
from labelproof.data.columns import CORNERS
from labelproof.data.masks import Polygons
from labelproof.data.objects import Flag, Objects
from labelproof.metrics.similarity import Geometry, Overlaps, Selection, Wanted, iou_of

_RING_BYTES = 4 * 2 * 8
_AT_ONCE = 512  # pairs, so that their scratch arrays stay in cache
_ROUNDING = 1e-12  # a share of an area


class RotatedGeometry(Geometry):
    """Shapes that are neither rotated boxes nor polygons of four corners count as their boxes.

    Quadrilaterals are held as x and y, by corner, by object.
    """

    effort = 2

    def predicted_areas(self, objects: Objects, rows: Ints) -> Floats:
        return _areas(quadrilaterals(objects, rows))

    def similarities(self, first: Selection, second: Selection, wanted: Wanted) -> Overlaps:
        xywh, xywh2 = (side.objects.xywh.take(side.rows, axis=0) for side in (first, second))
        a, b, most, _, _ = box_intersections(xywh, first.group, xywh2, second.group)
        ours = quadrilaterals(first.objects, first.rows[a]).copy()
        theirs = quadrilaterals(second.objects, second.rows[b]).copy()
        area, own_area, crowd = _areas(ours), _areas(theirs), wanted.crowds(first)[a]
        convex = _is_convex(ours) & _is_convex(theirs)
        most = np.minimum(most, smaller := np.minimum(area, own_area))
        with np.errstate(invalid="ignore"):  # shapes without area
            best = iou_of(most * (1 + _ROUNDING), area, own_area, crowd)
        shared, plain = np.zeros(len(a)), (convex & wanted.among(Overlaps(a, b, best))).nonzero()[0]
        for start in range(0, len(plain), _AT_ONCE):
            at = plain[start : start + _AT_ONCE]
            shared[at] = np.minimum(_shared_area(ours.take(at, 2), theirs.take(at, 2)), smaller[at])
        if not convex.all():
            at = (~convex).nonzero()[0]
            shared[at], area[at], own_area[at] = _by_shapely(ours[..., at], theirs[..., at])
        at = (shared > _ROUNDING * smaller).nonzero()[0]
        return Overlaps(a[at], b[at], iou_of(shared[at], area[at], own_area[at], crowd[at]))


def is_quadrilateral(mask: object) -> bool:
    return isinstance(mask, Polygons) and [*map(len, mask.rings)] == [_RING_BYTES]


def quadrilaterals(objects: Objects, rows: Ints) -> Floats:
    cells = objects.cells(CORNERS)
    points = cells.take(rows, axis=0) if cells.shape[1] else np.full((len(rows), 4, 2), np.nan)
    plain = np.isnan(points[:, 0, 0]).nonzero()[0]
    xywh = objects.xywh[rows[plain], None]
    points[plain] = xywh[..., :2] + xywh[..., 2:].clip(0) * [[0, 0], [1, 0], [1, 1], [0, 1]]
    for place in plain[objects.has(Flag.MASKED, rows[plain])].tolist():
        if is_quadrilateral(mask := objects.mask[rows[place]]):
            points[place] = mask.outlines()[0]
    return points.T


def _areas(shapes: Floats) -> Floats:
    x, y = shapes
    return np.asarray(abs((x[2] - x[0]) * (y[3] - y[1]) - (y[2] - y[0]) * (x[3] - x[1])) / 2)


def _is_convex(shapes: Floats) -> Bools:
    dx, dy = np.roll(shapes, -1, axis=1) - shapes
    turns = dx * np.roll(dy, -1, axis=0) - dy * np.roll(dx, -1, axis=0)
    return np.asarray((turns.min(axis=0) >= 0) | (turns.max(axis=0) <= 0))


def _shared_area(first: Floats, second: Floats) -> Floats:
    """What Shapely gives for convex pairs, in a fraction of its time.

    A polygon is the signed sum of the strips under its sides. So two share the signed sum, over
    all pairs of sides, of the area under the lower one. Sides that coincide need no special care.
    """
    origin = first[:, :1]
    ends = [(shape - origin, np.roll(shape, -1, axis=1) - origin) for shape in (first, second)]
    (x, y), (next_x, next_y) = (end[:, :, None] for end in ends[0])
    (u, v), (next_u, next_v) = (end[:, None] for end in ends[1])
    left = np.maximum(np.minimum(x, next_x), np.minimum(u, next_u))
    width = np.maximum(np.minimum(np.maximum(x, next_x), np.maximum(u, next_u)) - left, 0)
    slope = (next_y - y) / np.where(x == next_x, np.inf, next_x - x)
    slope2 = (next_v - v) / np.where(u == next_u, np.inf, next_u - u)
    start, start2 = y + slope * (left - x), v + slope2 * (left - u)
    stop, stop2 = start + slope * width, start2 + slope2 * width

    # The lower of two lines is their mean, less half of the gap between them.
    gap, last_gap = start - start2, stop - stop2
    gaps, crossing = abs(gap) + abs(last_gap), np.minimum(gap * last_gap, 0)
    gaps += 2 * crossing / np.maximum(gaps, np.finfo(float).tiny)
    under = (start + start2 + stop + stop2 - gaps) * width
    under *= np.sign(next_x - x) * np.sign(next_u - u)
    return np.asarray(abs(sum(under.reshape(16, -1))) / 4)  # in one order, whatever the batch


def _by_shapely(first: Floats, second: Floats) -> tuple[Floats, Floats, Floats]:
    """The shared area and the area of each. A crossed outline encloses its two triangles."""
    import shapely

    ours, theirs = (
        shapely.make_valid(shapely.polygons(shapes.T), method="structure", keep_collapsed=False)
        for shapes in (first, second)
    )
    return (
        shapely.area(shapely.intersection(ours, theirs)),
        shapely.area(ours),
        shapely.area(theirs),
    )

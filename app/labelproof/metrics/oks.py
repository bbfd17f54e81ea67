"""Object keypoint similarity (OKS), and what became of each point of a pose."""

from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Bools, Bytes, Floats, Ints
from labelproof.data.boxes import box_intersections
from labelproof.data.columns import KEYPOINTS
from labelproof.data.declarations import SHARE_OF_BOX, Skeleton
from labelproof.data.objects import Annotations, Flag, Objects
from labelproof.data.problems import InputError
from labelproof.data.words import first_few, tr, tr_later
from labelproof.metrics.outcomes import PointKind
from labelproof.metrics.pairing import Pairing
from labelproof.metrics.similarity import BoxGeometry, Overlaps, Selection, Wanted

_PAIRED_SIGMAS = 0.025, 0.035, 0.079, 0.072, 0.062, 0.107, 0.087, 0.089  # from the eyes down
COCO_SIGMAS = np.append(0.026, np.repeat(_PAIRED_SIGMAS, 2))
_FAINTEST = 0.01  # poses that are less alike have nothing to do with each other
_GOOD, _NEAR = 0.85, 0.5  # the similarity of one point
_AT_ONCE = 32_768  # points, so that their scratch arrays stay in cache
_FEW_PAIRS = 600  # measuring so many is quicker than ruling some out

_GIVEN = tr_later("OKS uses the sigmas that were given for {classes}.")
_DECLARED = tr_later("OKS uses the sigmas of the labels' file for {classes}.")
_OF_COCO = tr_later("OKS uses COCO's sigmas, which are for the human body, for {classes}.")
_UNIFORM = tr_later(
    "OKS uses a sigma of 1 divided by the number of points for {classes}, as Ultralytics does. "
    "--sigmas sets others."
)


class _Labels(NamedTuple):
    """By pose and point."""

    x: Floats
    y: Floats
    labelled: Bools
    variance: Floats
    area: Floats
    """By pose."""

    def take(self, places: Ints) -> "_Labels":
        x, y, variance, area = (
            a.take(places, 0) for a in (self.x, self.y, self.variance, self.area)
        )
        return _Labels(x, y, self.labelled.take(places, 0), variance, area)

    def closeness(self, dx: Floats, dy: Floats) -> Floats:
        """Of each point, at these offsets. 0 where there is no point to compare."""
        exponent = dx * dx
        exponent += dy * dy
        exponent /= self.variance
        exponent /= -2 * (self.area[:, None] + np.spacing(1))
        return np.asarray(np.exp(np.fmax(exponent, -100, out=exponent), out=exponent))


class PoseGeometry(BoxGeometry):
    """Predictions are sized by their boxes, and measured on the points that the label has."""

    by_points = True
    related = _FAINTEST

    def __init__(self, pairing: Pairing) -> None:
        super().__init__()
        self._pairing, self._given = pairing, pairing.protocol.sigmas
        if self._given and (kinds := self._kinds_in_use()):
            counts = sorted({count for _, count in kinds})
            if len(self._given) not in counts:
                raise InputError(
                    tr(
                        "{given} sigmas were given, but the labels have {counts} keypoints.",
                        given=len(self._given),
                        counts=", ".join(map(str, counts)),
                    )
                )

    @property
    def notes(self) -> list[str]:
        names: dict[str, dict[str, None]] = {}
        for label, count in self._kinds_in_use():
            names.setdefault(self._sigmas(label, count)[1], {})[self._pairing.classes[label]] = None
        return [tr(origin, classes=first_few([*own])) for origin, own in names.items()]

    def sigmas_in_use(self) -> dict[str, list[float]]:
        """By class."""
        classes, kinds = self._pairing.classes, self._kinds_in_use()
        return {classes[label]: self._sigmas(label, count)[0].tolist() for label, count in kinds}

    def labelled_areas(self, objects: Objects, rows: Ints) -> Floats:
        sides = self._pairing.sides
        if any(side.states_areas for side in sides if side.objects is objects):
            return objects.area[rows]
        return objects.area[rows] * np.where(objects.has(Flag.MASKED, rows), 1, SHARE_OF_BOX)

    def boxes(self, objects: Objects, rows: Ints) -> Floats:
        """The box that COCO gives a result without one reaches to any point at 0, 0."""
        xywh, points = objects.xywh[rows], _padded(objects.cells(KEYPOINTS), rows, _width(objects))
        is_found = points[..., :2].any(axis=2) & ~np.isnan(points[..., 0])
        own = ~xywh[:, :2].any(axis=1) & is_found.any(axis=1)
        xywh[own] = _bounds(*np.where(is_found[own], np.moveaxis(points[own, :, :2], 2, 0), np.nan))
        return xywh

    def unscored(self, objects: Objects, rows: Ints) -> Bools:
        return np.asarray(~(objects.cells(KEYPOINTS)[rows, :, 2] > 0).any(axis=1))

    def similarities(self, first: Selection, second: Selection, wanted: Wanted) -> Overlaps:
        width = _width(first.objects, second.objects)
        ours = self._labels(first.objects, first.rows, width)
        points = second.objects.cells(KEYPOINTS)
        theirs = self._labels(second.objects, second.rows, width) if wanted.symmetric else None
        xywh = first.objects.xywh.take(first.rows, axis=0)
        around = np.hstack([xywh[:, :2] - xywh[:, 2:], 3 * xywh[:, 2:]])
        least, step = max(wanted.least, _FAINTEST), _AT_ONCE // width + 1

        def near_pairs() -> tuple[Ints, Ints]:
            """A pair can only be alike if a point of one comes near a point of the other."""
            variance = max(np.nanmax(own.variance) for own in (ours, theirs or ours))
            spread = -2 * np.log(least) * variance
            reach = np.sqrt(spread * ours.area.clip(0))
            reach2 = np.sqrt(spread * theirs.area.clip(0)) if theirs else np.zeros(len(second.rows))
            bounds = _bounds(*(np.where(ours.labelled, axis, np.nan) for axis in ours[:2]))
            bounds = np.where(ours.labelled.any(axis=1, keepdims=True), bounds, around)
            parts = (
                _padded(points, second.rows[at : at + step], width)
                for at in range(0, len(reach2), step)
            )
            bounds2 = np.concatenate([_bounds(part[..., 0], part[..., 1]) for part in parts])
            near, near2 = _widened(bounds, reach), _widened(bounds2, reach2)
            return box_intersections(near, first.group, near2, second.group)[:2]

        are_few = len(first.rows) * len(second.rows) <= _FEW_PAIRS
        a, b = np.nonzero(first.group[:, None] == second.group) if are_few else near_pairs()
        similarity = np.zeros(len(a))
        for start in range(0, len(a), step):
            own, other = a[start : start + step], b[start : start + step]
            if theirs:
                found = _mutual_oks(ours.take(own), theirs.take(other))
            else:
                found = _oks(
                    ours.take(own), around[own], _padded(points, second.rows[other], width)
                )
            similarity[start : start + step] = found
        return Overlaps(a, b, similarity).where((similarity >= least).nonzero()[0])

    def point_names(self, label: int, count: int) -> list[str]:
        names = self._skeleton(label).names
        return [*names[:count], *super().point_names(label, count)[len(names) :]]

    def point_kinds(self, truth_rows: Ints, rows: Ints) -> Bytes:
        truth, predicted = (side.objects for side in self._pairing.sides)
        width = _width(truth, predicted)
        labels, others = self._labels(truth, truth_rows, width), self._pairing.truth
        points = _padded(predicted.cells(KEYPOINTS), rows, width)
        classes, kind = np.unique(truth.label[truth_rows], return_inverse=True)
        mirrors = [self._skeleton(label).mirror()[:width] for label in classes.tolist()]
        mirror = np.array([[*own, *range(len(own), width)] for own in mirrors], np.int64)
        mirror = mirror.reshape(-1, width).clip(0, width - 1)[kind]

        def fits(label: _Labels, pairs: Ints | slice, mirrored: bool) -> Floats:
            if mirrored:
                at = np.arange(len(label.x))[:, None], mirror[pairs]
                columns = label.x[at], label.y[at], label.labelled[at], label.variance[at]
                label = _Labels(*columns, label.area)
            offsets = points[pairs, :, 0] - label.x, points[pairs, :, 1] - label.y
            return label.closeness(*offsets) * label.labelled

        own, inverted = (fits(labels, slice(None), mirrored) for mirrored in (False, True))
        swapped = np.zeros(own.shape, bool)
        lost = np.flatnonzero((labels.labelled & (np.maximum(own, inverted) < _NEAR)).any(axis=1))
        for part in np.array_split(lost, len(lost) * width // _AT_ONCE + 1):
            pairs, rivals = _classmates(others, truth_rows[part])
            rival, pairs = self._labels(truth, rivals, width), part[pairs]
            closest = np.maximum(fits(rival, pairs, False), fits(rival, pairs, True))
            np.logical_or.at(swapped, pairs, closest >= _NEAR)
        cases = ~labels.labelled, own >= _GOOD, own >= _NEAR, inverted >= _NEAR, swapped
        return np.asarray(np.select(cases, [*PointKind][:-1], PointKind.MISS), np.uint8)

    def _labels(self, objects: Objects, rows: Ints, width: int) -> _Labels:
        points = _padded(objects.cells(KEYPOINTS), rows, width)
        counts = KEYPOINTS.counts(points)
        kinds, kind = np.unique(objects.label[rows] * (width + 1) + counts, return_inverse=True)
        variances = np.full((len(kinds), width), np.nan)
        for variance, key in zip(variances, kinds.tolist(), strict=True):
            label, count = divmod(key, width + 1)
            count = min(count or len(self._skeleton(label).names) or width, width)
            variance[:count] = (2 * self._sigmas(label, count)[0]) ** 2
        x, y, visibility = np.ascontiguousarray(points.transpose(2, 0, 1))
        return _Labels(x, y, visibility > 0, variances[kind], self.labelled_areas(objects, rows))

    def _skeleton(self, label: int) -> Skeleton:
        return self._pairing.skeleton_of(self._pairing.classes[label]) or Skeleton(())

    def _sigmas(self, label: int, count: int) -> tuple[Floats, str]:
        """The first that fit a pose of so many points, with the sentence that says which."""
        offers = (self._given, _GIVEN), (self._skeleton(label).sigmas, _DECLARED)
        for sigmas, origin in (*offers, (COCO_SIGMAS, _OF_COCO)):
            if len(sigmas) == count:
                return np.asarray(sigmas), origin
        return np.full(count, 1 / count), _UNIFORM

    def _kinds_in_use(self) -> list[tuple[int, int]]:
        """The class and the number of points of the labelled poses."""
        truth, rows = self._pairing.truth.objects, self._pairing.truth.existing_rows()
        rows = rows[~self.unscored(truth, rows)]
        counts = KEYPOINTS.counts(truth.cells(KEYPOINTS)[rows])
        return sorted(set(zip(truth.label[rows].tolist(), counts.tolist(), strict=True)))


def _oks(labels: _Labels, bounds: Floats, points: Floats) -> Floats:
    """A label without points is measured by how far all points lie outside its `bounds`."""
    offsets, counted = [points[..., 0] - labels.x, points[..., 1] - labels.y], labels.labelled
    if len(bare := np.flatnonzero(~counted.any(axis=1))):
        counted[bare] = ~np.isnan(labels.variance[bare])
        for axis, offset in enumerate(offsets):
            place, start = points[bare, :, axis], bounds[bare, axis, None]
            offset[bare] = place - place.clip(start, start + bounds[bare, axis + 2, None])
    return np.asarray((labels.closeness(*offsets) * counted).sum(axis=1) / counted.sum(axis=1))


def _mutual_oks(first: _Labels, second: _Labels) -> Floats:
    """Between people. A point that only one of them labels counts as a miss."""
    variance, area = (first.variance + second.variance) / 2, (first.area + second.area) / 2
    both = first._replace(variance=variance, area=area)
    closeness = both.closeness(first.x - second.x, first.y - second.y)
    either = np.maximum((first.labelled | second.labelled).sum(axis=1), 1)
    return np.asarray((closeness * (first.labelled & second.labelled)).sum(axis=1) / either)


def _width(*sides: Objects) -> int:
    return max(1, *(objects.cells(KEYPOINTS).shape[1] for objects in sides))


def _padded(cells: Floats, rows: Ints, width: int) -> Floats:
    return np.asarray(KEYPOINTS.aligned(cells.take(rows, axis=0), np.empty((0, width, 3)))[0])


def _bounds(x: Floats, y: Floats) -> Floats:
    """The box around each row of points. It is empty where all are NaN."""
    axes = [np.ascontiguousarray(axis.T) for axis in (x, y)]
    low = [np.fmin.reduce(axis) for axis in axes]
    extent = [np.fmax.reduce(axis) - start for axis, start in zip(axes, low, strict=True)]
    return np.asarray(np.nan_to_num(np.column_stack([*low, *extent])))


def _widened(xywh: Floats, margin: Floats) -> Floats:
    return np.asarray(xywh + (margin[:, None] + 1) * [-1, -1, 2, 2])


def _classmates(side: Annotations, rows: Ints) -> tuple[Ints, Ints]:
    """Positions in `rows`, each with another object of the same image and class."""
    objects = side.objects
    places, others = side.rows_on_each(objects.image[rows])
    kept = (objects.label[others] == objects.label[rows[places]]) & (others != rows[places])
    return places[kept], others[kept]

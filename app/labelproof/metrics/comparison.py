"""Everything that is known of one model against the ground truth, always up to date."""

import numpy as np

from labelproof.data.arrays import Bytes, Floats, Ints, mean_of_known, ratio
from labelproof.data.objects import Objects
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress, quietly
from labelproof.metrics.errors import Errors
from labelproof.metrics.kinds import FIRST_ERROR, NOBODY, Kind, Links
from labelproof.metrics.outcomes import Outcomes
from labelproof.metrics.pairing import PREDICTIONS, TRUTH, Pairing
from labelproof.metrics.precision import AveragePrecision
from labelproof.metrics.protocols import SIZE_NAMES, size_classes
from labelproof.metrics.tallies import Tally, tally


def check_thresholds(iou: float, confidence: float) -> None:
    if not 0 < iou <= 1:
        raise InputError(f"The IoU threshold must be above 0 and at most 1, not {iou}.")
    if np.isnan(confidence):
        raise InputError("The confidence threshold must be a number.")


class Comparison:
    """Edits and sliders only mark what they touch. Each read redoes the part it needs."""

    def __init__(self, pairing: Pairing, iou: float, confidence: float) -> None:
        self.pairing = pairing
        self._precision = AveragePrecision(pairing, iou)
        self._outcomes = Outcomes(pairing, iou, confidence)

    @property
    def iou(self) -> float:
        return self._outcomes.iou

    @property
    def confidence(self) -> float:
        return self._outcomes.confidence

    def set_thresholds(self, iou: float, confidence: float) -> None:
        check_thresholds(iou, confidence)
        if iou != self.iou and self.pairing.protocol.thresholds is None:
            self._precision = AveragePrecision(self.pairing, iou)
        self._outcomes.iou, self._outcomes.confidence = iou, confidence

    def touch(self, objects: Objects) -> None:
        """Note that these objects, of either side, came or went."""
        self._precision.touch(objects)
        self._outcomes.touch(objects)

    def prepare(self, progress: Progress = quietly) -> None:
        """Do all outstanding work now, so that later reads are instant."""
        self._precision.refresh(progress)
        self._outcomes.refresh(progress)

    @property
    def outcomes(self) -> Outcomes:
        self._outcomes.refresh()
        return self._outcomes

    def figures(self) -> dict[str, float | None]:
        return self._precision.figures()

    def by_class(self, image: int | None = None) -> Tally:
        found, false, missed = self._counted(image)
        truth, predicted = (side.objects.label for side in self.pairing.sides)
        groups = truth[found], predicted[false], truth[missed]
        return tally(len(self.pairing.classes), *groups, self._outcomes.truth.links.iou[found])

    def by_image(self, label: int | None = None) -> Tally:
        found, false, missed = self._counted(None)
        if label is not None:
            truth, predicted = (side.objects.label for side in self.pairing.sides)
            found, missed = found[truth[found] == label], missed[truth[missed] == label]
            false = false[predicted[false] == label]
        truth, predicted = (side.objects.image for side in self.pairing.sides)
        groups = truth[found], predicted[false], truth[missed]
        return tally(len(self.pairing.images), *groups, self._outcomes.truth.links.iou[found])

    def by_size(self) -> Tally:
        """Small, medium, large, and last, unknown. A true positive has its ground truth's size."""
        found, false, missed = self._counted(None)
        areas = self.pairing.areas
        groups = areas(TRUTH, found), areas(PREDICTIONS, false), areas(TRUTH, missed)
        tp, fp, fn = map(size_classes, groups)
        return tally(len(SIZE_NAMES) + 1, tp, fp, fn, self._outcomes.truth.links.iou[found])

    def ap_by_class(self, image: int | None = None) -> Floats:
        if image is None:
            return self._precision.per_class()[:, 0]
        _, labels, precision = self._precision.per_image_and_class(image)
        by_class = np.full(len(self.pairing.classes), np.nan)
        by_class[labels] = precision
        return by_class

    def ap_by_image(self) -> Floats:
        images, _, precision = self._precision.per_image_and_class()
        count = len(self.pairing.images)
        return ratio(np.bincount(images, precision, count), np.bincount(images, minlength=count))

    def ap_by_size(self) -> Floats:
        return np.array([*map(mean_of_known, self._precision.per_class()[:, 1:].T), None], float)

    def false_positives(self, image: int | None = None) -> Errors:
        return self._errors_of(PREDICTIONS, image)

    def misses(self, image: int | None = None) -> Errors:
        return self._errors_of(TRUTH, image)

    def duplicates(self, image: int | None = None) -> Errors:
        """Repeated predictions, which are false positives too, and repeated labels."""
        rows, kinds = self._kinds(PREDICTIONS, image, Kind.DUPLICATE, Kind.DUPLICATE)
        repeated = self._list(PREDICTIONS, rows, kinds, self._outcomes.predictions.links)
        return repeated + self.duplicate_labels(image)

    def duplicate_labels(self, image: int | None = None) -> Errors:
        twins = self.outcomes.neighbours.twin
        rows = self.pairing.truth.rows(None if image is None else [image])
        rows = rows[twins.other[rows] != NOBODY]
        return self._list(TRUTH, rows, np.full(len(rows), Kind.DUPLICATE_LABEL, np.uint8), twins)

    def confusion(self) -> tuple[Ints, Ints, Ints]:
        """True class, predicted class and count of the cells in use. NOBODY is the background.

        Each counted object appears once: a miss and the wrong-class prediction that explains it
        share a cell.
        """
        found, false, missed = self._counted(None)
        truth, predicted = (side.objects.label for side in self.pairing.sides)
        confused = self._outcomes.truth.kind[missed] == Kind.WRONG_CLASS.value
        culprits = self._outcomes.truth.links.other[missed[confused]]
        false = np.setdiff1d(false, culprits, assume_unique=True)
        taken_for = np.full(len(missed), NOBODY)
        taken_for[confused] = predicted[culprits]
        actual = np.concatenate([truth[found], truth[missed], np.full(len(false), NOBODY)])
        said = np.concatenate([truth[found], taken_for, predicted[false]])
        base = len(self.pairing.classes) + 1
        cells, counts = np.unique((actual + 1) * base + said + 1, return_counts=True)
        return cells // base - 1, cells % base - 1, counts

    def _counted(self, image: int | None) -> tuple[Ints, Ints, Ints]:
        """The ground truth found, the false positives and the misses."""
        return (
            self._kinds(TRUTH, image, Kind.MATCH, Kind.MATCH)[0],
            self._kinds(PREDICTIONS, image)[0],
            self._kinds(TRUTH, image)[0],
        )

    def _kinds(
        self, side: int, image: int | None, first: int = FIRST_ERROR, last: int = max(Kind)
    ) -> tuple[Ints, Bytes]:
        """The rows whose kind lies from `first` to `last`, and their kinds."""
        kinds = self.outcomes.sides[side].kind
        if image is None:
            rows = ((kinds >= int(first)) & (kinds <= int(last))).nonzero()[0]
        else:
            rows = self.pairing.sides[side].rows([image])
            rows = rows[(kinds[rows] >= first) & (kinds[rows] <= last)]
        return rows, kinds[rows]

    def _errors_of(self, side: int, image: int | None) -> Errors:
        return self._list(side, *self._kinds(side, image), self._outcomes.sides[side].links)

    def _list(self, side: int, rows: Ints, kinds: Bytes, links: Links) -> Errors:
        objects = self.pairing.sides[side].objects
        return Errors(
            side=np.full(len(rows), side),
            id=rows,
            image=objects.image[rows],
            label=objects.label[rows],
            kind=kinds,
            score=np.full(len(rows), np.nan) if side == TRUTH else objects.score[rows],
            other=links.other[rows],
            iou=links.iou[rows],
            area=self.pairing.areas(side, rows),
        )

"""Two people's boxes or masks. The first side stands where the ground truth does."""

import numpy as np

from labelproof.data.arrays import Ints, mean_of_known
from labelproof.data.objects import Objects
from labelproof.data.progress import Progress, quietly
from labelproof.metrics.comparison import Comparison, Figures, Table
from labelproof.metrics.outcomes import TIGHT_IOU, Errors, Kind, SideOutcomes
from labelproof.metrics.pairing import PREDICTIONS, TRUTH, Pairing
from labelproof.metrics.people.attributes import Attributes
from labelproof.metrics.people.outcomes import Outcomes
from labelproof.metrics.people.reasons import reason


class PeopleComparison(Comparison):
    headline = "precision", "recall", "f1", "mean_iou"
    thresholds = ("iou",)
    false_positive_kinds = Kind.EXTRA, Kind.WRONG_CLASS
    miss_kinds = Kind.MISSING, Kind.WRONG_CLASS
    lists = *Comparison.lists, "loose_fits", "attribute_differences", "duplicates"

    def __init__(self, pairing: Pairing, iou: float, confidence: float) -> None:
        super().__init__(pairing, iou, confidence)
        self._outcomes = Outcomes(pairing)

    def set_thresholds(self, iou: float, confidence: float) -> None:
        before = self.iou
        super().set_thresholds(iou, confidence)
        if iou != before:
            self._invalidate(np.arange(len(self.pairing.images)))

    def touch(self, objects: Objects) -> None:
        super().touch(objects)
        self._invalidate(objects.image)

    def prepare(self, progress: Progress = quietly) -> None:
        self._outcomes.refresh(self.iou, progress)

    @property
    def outcomes(self) -> tuple[SideOutcomes, SideOutcomes]:
        return self._settled.sides

    @property
    def attributes(self) -> Attributes:
        return self._outcomes.attributes

    def figures(self) -> Figures:
        total = self.by_class().total()
        return {name: mean_of_known(getattr(total, name)) for name in self.headline}

    def class_table(self, image: int | None = None) -> Table:
        return self.by_class(image).columns()

    def loose_fits(self, image: int | None = None) -> Errors:
        """Matches that overlap too little to be tight, as objects of the second side."""
        rows = self._matches(image)
        rows = rows[self.outcomes[PREDICTIONS].links.iou[rows] < TIGHT_IOU]
        return self._list(PREDICTIONS, rows, np.full(len(rows), Kind.LOOSE_FIT, np.uint8))

    def attribute_differences(self, image: int | None = None) -> Errors:
        """Matches that differ in an attribute both sets record, as objects of the first side.

        A match can be a loose fit too, and this way the two errors have different keys.
        """
        rows = self._kinds(TRUTH, image, Kind.MATCH, Kind.MATCH)[0]
        rows = rows[self._settled.differing()[rows]]
        return self._list(TRUTH, rows, np.full(len(rows), Kind.ATTRIBUTES, np.uint8))

    def duplicate_labels(self, image: int | None = None) -> Errors:
        return self._list_twins(self._settled.twins(), image)

    def all_errors(self) -> Errors:
        return super().all_errors() + self.loose_fits() + self.attribute_differences()

    def reason(self, side: int, row: int) -> str:
        return reason(self.pairing, self._settled, self.iou, side, row)

    def reason_for(self, errors: Errors, index: int) -> str:
        if errors.kind[index] != Kind.DUPLICATE_LABEL:
            return super().reason_for(errors, index)
        twin = errors.other[index]
        name = self.pairing.classes[int(self.pairing.truth.objects.label[twin])]
        return f"Nearly coincides with {name} #{twin} (IoU {errors.iou[index]:.2f})."

    @property
    def _settled(self) -> Outcomes:
        self.prepare()
        return self._outcomes

    def _matches(self, image: int | None) -> Ints:
        return self._kinds(PREDICTIONS, image, Kind.MATCH, Kind.MATCH)[0]

    def _invalidate(self, images: Ints) -> None:
        self._outcomes.stale.update(images.tolist())

"""A detector's boxes or masks against the ground truth."""

import numpy as np

from labelproof.data.arrays import Bytes, Ints, mean_of_known, ratio
from labelproof.data.objects import Objects
from labelproof.data.progress import Progress, quietly
from labelproof.metrics.comparison import Comparison, Figures, Table
from labelproof.metrics.detection.federated import Family
from labelproof.metrics.detection.outcomes import Outcomes
from labelproof.metrics.detection.precision import AveragePrecision
from labelproof.metrics.detection.reasons import reason
from labelproof.metrics.detection.suppression import suppressed
from labelproof.metrics.outcomes import Errors, Kind, SideOutcomes
from labelproof.metrics.pairing import Pairing


class DetectionComparison(Comparison):
    headline = "AP", "AP50", "AP75", "mAP", "mAP50-95", "mAP50", "precision", "recall", "f1"
    thresholds = "conf", "iou"
    false_positive_kinds = (
        Kind.DUPLICATE,
        Kind.WRONG_CLASS,
        Kind.LOCALISATION,
        Kind.BOTH,
        Kind.BACKGROUND,
    )
    miss_kinds = Kind.WRONG_CLASS, Kind.LOCALISATION, Kind.LOW_CONFIDENCE, Kind.NOT_FOUND
    lists = *Comparison.lists, "duplicates"
    class_figure = "AP"

    def __init__(self, pairing: Pairing, iou: float, confidence: float) -> None:
        super().__init__(pairing, iou, confidence)
        self._outcomes = Outcomes(pairing)
        self._family = Family(pairing) if pairing.ancestors else None
        self.precision = self._average_precision()
        self._all_counted: tuple[Ints, Ints, Ints] | None = None

    def set_thresholds(self, iou: float, confidence: float) -> None:
        before, self._all_counted = self.iou, None
        super().set_thresholds(iou, confidence)
        if iou != before and self.pairing.protocol.thresholds is None:
            self.precision = self._average_precision()

    def touch(self, objects: Objects) -> None:
        super().touch(objects)
        self._all_counted = None
        self.precision.touch(self._family.follow(objects) if self._family else objects)
        self._outcomes.touch(objects)

    def prepare(self, progress: Progress = quietly) -> None:
        self._settled(progress)
        self.precision.refresh(progress)

    @property
    def outcomes(self) -> tuple[SideOutcomes, SideOutcomes]:
        return self._settled().sides

    @property
    def can_suppress(self) -> bool:
        return not self.pairing.predictions.is_map

    def suppressed(self, iou: float, progress: Progress) -> Ints:
        if not self.can_suppress:
            return super().suppressed(iou, progress)
        return suppressed(self.pairing, iou, progress)

    def kinds_at_any_confidence(self) -> Bytes:
        return self._settled().kinds_at_any_confidence()

    def figures(self) -> Figures:
        return self.precision.figures()

    def class_table(self, image: int | None = None) -> Table:
        if image is None:
            precision = self.precision.per_class()[:, 0]
        else:
            precision = np.full(len(self.pairing.classes), np.nan)
            _, labels, values = self.precision.per_image_and_class(image)
            precision[labels] = values
        return {"AP": precision, **self.by_class(image).columns()}

    def size_table(self) -> Table:
        precision = map(mean_of_known, self.precision.per_class()[:, 1:].T)
        return {"AP": np.array([*precision], np.float64), **super().size_table()}

    def image_table(self) -> Table:
        images, _, precision = self.precision.per_image_and_class()
        count = len(self.pairing.images)
        means = ratio(np.bincount(images, precision, count), np.bincount(images, minlength=count))
        return {"AP": means, **super().image_table()}

    def duplicate_labels(self, image: int | None = None) -> Errors:
        return self._list_twins(self._settled().neighbours.twin, image)

    def reason(self, side: int, row: int) -> str:
        return self._with_points(reason(self.pairing, self._settled(), side, row), side, row)

    def _average_precision(self) -> AveragePrecision:
        if self._family:
            return AveragePrecision(self._family.pairing, self.iou, lambda images: None)
        return AveragePrecision(self.pairing, self.iou, self._outcomes.neighbours.known)

    def _counted(self, image: int | None) -> tuple[Ints, Ints, Ints]:
        """Every tally of the dataset asks for the same rows."""
        if image is not None:
            return super()._counted(image)
        self._all_counted = self._all_counted or super()._counted(None)
        return self._all_counted

    def _settled(self, progress: Progress = quietly) -> Outcomes:
        self._outcomes.refresh(self.iou, self.confidence, progress)
        return self._outcomes

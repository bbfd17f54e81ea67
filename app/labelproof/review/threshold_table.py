"""The table of confidence thresholds per class, and applying it to a review."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from labelproof.data.arrays import descending_order, stable_order
from labelproof.data.problems import InputError
from labelproof.data.words import tr, tr_later
from labelproof.metrics.outcomes import Kind
from labelproof.metrics.thresholds import ClassConfidence, choose, own_thresholds
from labelproof.review.workspace import Workspace

TUNED = tr_later(
    "These thresholds were tuned on these labels, so their figures are higher than on new images."
)
COLUMNS = "class", "labels", "threshold", "precision", "recall", "f1", "reached"
_FEW_LABELS = 10


class ThresholdTable(NamedTuple):
    rows: list[dict[str, Any]]
    """With `COLUMNS`, for each class that has labels. One without a match has no threshold."""
    goal: dict[str, float | None]
    """The IoU of a match, and the wanted precision or recall."""

    @property
    def thresholds(self) -> dict[str, float]:
        return {r["class"]: r["threshold"] for r in self.rows if r["threshold"] is not None}

    @staticmethod
    def remark(row: dict[str, Any]) -> str:
        if row["threshold"] is None:
            return tr("never found")
        if not row["reached"]:
            return tr("not reached")
        return tr("few labels") if row["labels"] < _FEW_LABELS else ""

    @property
    def data(self) -> dict[str, Any]:
        """For JSON."""
        tuned = {"tuned_on_these_labels": True, "note": tr(TUNED)}
        return {**self.goal, **tuned, "thresholds": self.thresholds, "classes": self.rows}


class Thresholds:
    def __init__(self, workspace: Workspace) -> None:
        self._work = workspace

    @property
    def obstacle(self) -> str | None:
        work = self._work
        has_confidence = work.predictions is not None and work.scoring.roles.has_confidence
        if has_confidence and "conf" in work.comparison.thresholds:
            return None
        return tr("Thresholds need predictions that a confidence threshold has an effect on.")

    def table(self, precision: float | None = None, recall: float | None = None) -> ThresholdTable:
        """For each class, the threshold with the best F1, or with a wanted precision or recall."""
        if obstacle := self.obstacle:
            raise InputError(obstacle)
        wanted = [each for each in (precision, recall) if each is not None]
        if len(wanted) > 1 or not all(0 < each <= 1 for each in wanted):
            raise InputError(tr("Ask for a precision or a recall, above 0 and at most 1."))
        work, comparison = self._work, self._work.comparison
        predicted, kinds = work.pair[-1].annotations.objects, comparison.kinds_at_any_confidence()
        rows = np.flatnonzero((kinds != Kind.ABSENT.value) & (kinds != Kind.IGNORED.value))
        rows = rows[descending_order(predicted.score[rows])]
        rows = rows[stable_order(predicted.label[rows])]
        ends = np.bincount(predicted.label[rows], minlength=len(work.classes)).cumsum()
        tally, found = comparison.by_class(), []
        counts = (tally.tp + tally.fn).tolist()
        for name, labels, own in zip(work.classes, counts, np.split(rows, ends[:-1]), strict=True):
            if labels:
                hits = kinds[own] == Kind.MATCH.value
                choice = choose(predicted.score[own], hits, labels, precision, recall)
                cells = name, labels, *(choice or (None, None, None, None, False))
                found.append(dict(zip(COLUMNS, cells, strict=True)))
        return ThresholdTable(
            found, {"iou": work.scoring.iou, "precision": precision, "recall": recall}
        )

    @property
    def applied(self) -> dict[str, float]:
        own = own_thresholds(self._work.scoring.conf)
        return {self._work.classes[label]: value for label, value in own.items()}

    def apply(self, thresholds: ThresholdTable | Mapping[str, float]) -> None:
        """Other classes keep `conf`. Setting that, or applying none, brings back one for all."""
        named = thresholds.thresholds if isinstance(thresholds, ThresholdTable) else thresholds
        scoring, labels = self._work.scoring, {n: at for at, n in enumerate(self._work.classes)}
        for name, value in named.items():
            if name not in labels or np.isnan(value):
                raise InputError(tr('"{name}" is no class, or its threshold no number.', name=name))
        own = {labels[name]: float(value) for name, value in named.items()}
        others = float(scoring.conf)
        scoring.set_thresholds(scoring.iou, ClassConfidence(others, own) if own else others)

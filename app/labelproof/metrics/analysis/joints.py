"""Which points of the poses fail, and how."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from labelproof.data.arrays import Ints, ratio
from labelproof.data.words import tr, tr_count
from labelproof.metrics.analysis.analyses import Analysis, DetectionAnalysis, Makers
from labelproof.metrics.analysis.scope import Scope
from labelproof.metrics.oks import PoseGeometry
from labelproof.metrics.outcomes import Errors, Kind, PointKind
from labelproof.metrics.pairing import TRUTH

if TYPE_CHECKING:
    from labelproof.metrics.analysis.charts import Bars, Tone

_TONES: dict[PointKind, "Tone"] = {
    PointKind.GOOD: "match",
    PointKind.JITTER: "miss",
    PointKind.INVERSION: "violet",
    PointKind.SWAP: "neutral",
    PointKind.MISS: "false",
}
_KINDS = [*_TONES]
_JOINTS = "joints", "joint_kinds"


class Joints:
    """The points of the labels that a prediction matches, or misses only by its placement.

    Points of one name are one joint, whatever their class.
    """

    def __init__(self, scope: Scope) -> None:
        self._comparison = comparison = scope.comparison
        outcomes, geometry = comparison.outcomes[TRUTH], comparison.pairing.geometry
        loose = scope.missed[outcomes.kind[scope.missed] == Kind.LOCALISATION.value]
        self._rows = np.concatenate([loose, scope.found])
        self._kinds = geometry.point_kinds(self._rows, outcomes.links.other[self._rows])
        labels, label = np.unique(scope.labels(TRUTH, self._rows), return_inverse=True)
        width, numbers = self._kinds.shape[1], dict[str, int]()
        joints = [
            [numbers.setdefault(name, len(numbers)) for name in geometry.point_names(own, width)]
            for own in labels.tolist()
        ]
        self._joints = np.array(joints, np.int64).reshape(-1, width)[label]
        self.names = [*numbers]
        cells = (self._joints * len(PointKind) + self._kinds).ravel()
        counts = np.bincount(cells, minlength=len(numbers) * len(PointKind))
        self.counts: Ints = counts.reshape(-1, len(PointKind))[:, _KINDS]
        """By joint and by each of the kinds that are judged."""

    def as_json(self) -> list[dict[str, Any]]:
        return [
            {"joint": name} | {kind.key: n for kind, n in zip(_KINDS, counts, strict=True)}
            for name, counts in zip(self.names, self.counts.tolist(), strict=True)
            if any(counts)
        ]

    def by_joint(self) -> "Bars":
        from labelproof.metrics.analysis.charts import Bars, Series

        shares = ratio(self.counts, self.counts.sum(axis=1, keepdims=True))
        order = shares[:, 0].argsort(kind="stable")[: np.count_nonzero(self.counts.any(axis=1))]

        def series(at: int, kind: PointKind) -> Series:
            counts = self.counts[order, at]
            return Series(
                kind.caption, shares[order, at], _TONES[kind], lambda b: _points(counts[b])
            )

        return Bars(
            key="joints",
            title=tr("Points by joint"),
            explanation=tr("What became of each joint in the poses that were found, worst first."),
            x_caption=tr("Share of the labelled points"),
            y_caption="",
            unit="fraction",
            names=[self.names[joint] for joint in order],
            series=[series(at, kind) for at, kind in enumerate(_KINDS)],
            stacked=True,
            objects=lambda series, bar: self._poses(_KINDS[series], order[bar]),
        )

    def by_kind(self) -> "Bars":
        from labelproof.metrics.analysis.charts import Bars, Series

        totals = self.counts.sum(axis=0)
        shares = ratio(totals, totals.sum())
        return Bars(
            key="joint_kinds",
            title=tr("How points fail"),
            explanation=tr(
                "Jitter is near the label, an inversion is on the body's other side, "
                "a swap is on a neighbour, and a miss is on none of these."
            ),
            x_caption=tr("Share of the labelled points"),
            y_caption="",
            unit="fraction",
            names=[kind.caption for kind in _KINDS],
            series=[Series(tr("Points"), shares, details=lambda bar: _points(totals[bar]))],
            tones=[*_TONES.values()],
            objects=lambda series, bar: self._poses(_KINDS[bar]),
        )

    def _poses(self, kind: PointKind, joint: int | None = None) -> Errors:
        chosen = (self._kinds == kind.value) & (joint is None or self._joints == joint)
        return self._comparison.listed(TRUTH, self._rows[chosen.any(axis=1)])


class PeoplePoseAnalysis(Analysis):
    charts: ClassVar[tuple[str, ...]] = *_JOINTS, *Analysis.charts

    @cached_property
    def joints(self) -> Joints:
        return Joints(self.scope)

    def as_json(self) -> dict[str, Any]:
        geometry = PoseGeometry(self.scope.comparison.pairing)
        own = {"sigmas": geometry.sigmas_in_use(), "joints": self.joints.as_json()}
        return super().as_json() | own

    def _makers(self, matrix_classes: int) -> Makers:
        return super()._makers(matrix_classes) | {
            "joints": lambda: self.joints.by_joint(),
            "joint_kinds": lambda: self.joints.by_kind(),
        }


class PoseAnalysis(PeoplePoseAnalysis, DetectionAnalysis):
    charts = *_JOINTS, *DetectionAnalysis.charts


def _points(count: int) -> str:
    return tr_count("{count:,} point", "{count:,} points", int(count))

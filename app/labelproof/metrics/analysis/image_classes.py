"""The analysis of the classes of whole images."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from labelproof.data.arrays import Ints, ratio
from labelproof.data.words import tr_later
from labelproof.metrics.analysis.analyses import Analysis, Makers, sweep_json
from labelproof.metrics.analysis.scored import ConfidenceScope, Sweep
from labelproof.metrics.classification import ClassAgreement
from labelproof.metrics.comparison import Figures, plain


class ImageScope(ConfidenceScope):
    comparison: ClassAgreement
    unit = "image"
    units = tr_later("Images")
    nothing = tr_later("(none)")


class PeopleClassAnalysis(Analysis):
    scope_type = ImageScope
    scope: ImageScope
    charts: ClassVar[tuple[str, ...]] = "confusion", "confused_pairs", "classes"

    def as_json(self) -> dict[str, Any]:
        return {}

    def figures_by_group(self, groups: Ints, count: int) -> list[Figures]:
        comparison = self.scope.comparison
        counted, found = comparison.counted, super().figures_by_group(groups, count)
        totals = np.bincount(groups[counted], minlength=count)
        for name, hits in comparison.hits_by_image().items():
            shares = ratio(np.bincount(groups[counted & hits], minlength=count), totals).tolist()
            found = [{name: plain(share)} | own for share, own in zip(shares, found, strict=True)]
        return found


class ClassAnalysis(PeopleClassAnalysis):
    charts = *PeopleClassAnalysis.charts, "confidence", "reliability"

    @cached_property
    def sweep(self) -> Sweep:
        return Sweep(self.scope)

    def as_json(self) -> dict[str, Any]:
        return sweep_json(self.sweep)

    def _makers(self, matrix_classes: int) -> Makers:
        from labelproof.metrics.analysis import quality_charts

        return super()._makers(matrix_classes) | {
            "confidence": lambda: quality_charts.against_confidence(self.scope, self.sweep),
            "reliability": lambda: quality_charts.reliability(self.sweep),
        }

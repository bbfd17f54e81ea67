"""Where a score is lost: figures over a whole comparison, and charts that describe them."""

from labelproof.metrics.analysis.scope import PixelScope, Scope
from labelproof.metrics.analysis.scored import ScoredScope
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.detection.comparison import DetectionComparison
from labelproof.metrics.maps.semantic import SemanticComparison


def scope_of(comparison: Comparison, label: int | None = None, size: int | None = None) -> Scope:
    if isinstance(comparison, SemanticComparison):
        return PixelScope(comparison, label)
    if isinstance(comparison, DetectionComparison):
        return ScoredScope(comparison, label, size)
    return Scope(comparison, label, size)

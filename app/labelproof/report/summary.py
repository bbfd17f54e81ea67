"""Findings and error counts as plain values, which most commands print."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from labelproof.data.problems import Finding
from labelproof.metrics.outcomes import Errors, Kind
from labelproof.review import Review
from labelproof.review.repairs import TUNING_WARNING


def tuning(review: Review) -> str | None:
    tried = review.repairs.tuning
    return f"Tried on these labels: {', '.join(tried)}. {TUNING_WARNING}" if tried else None


def error_counts(review: Review) -> dict[str, Any]:
    comparison = review.comparison
    repeated = {"duplicate_labels": len(comparison.duplicate_labels())}
    if review.predictions is None:
        return repeated
    if review.task == "semantic":  # finding the regions is left to reports
        return {"pixels": {"false": review.counts["fp"], "missed": review.counts["fn"]}}
    return {
        "false_positives": _by_kind(comparison.false_positives(), comparison.false_positive_kinds),
        "misses": _by_kind(comparison.misses(), comparison.miss_kinds),
        **repeated,
    }


def findings(found: Iterable[Finding]) -> list[dict[str, Any]]:
    names = "code", "severity", "message", "file", "where", "count", "repair"
    return [{name: getattr(finding, name) for name in names} for finding in found]


def _by_kind(errors: Errors, kinds: Iterable[Kind]) -> dict[str, int]:
    counts = np.bincount(errors.kind, minlength=len(Kind))
    return {kind.key: int(counts[kind]) for kind in kinds}

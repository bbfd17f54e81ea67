"""A review's figures, error counts and findings as plain values: what `eval --json` prints."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from labelproof.data.problems import Finding
from labelproof.data.words import tr
from labelproof.metrics.comparison import TUNING_WARNING
from labelproof.metrics.outcomes import NOBODY, Errors, Kind
from labelproof.review import Review


def tuning(review: Review) -> str | None:
    steps = [tr("NMS at IoU {iou}", iou=iou) for iou in review.repairs.tuning]
    steps += [tr("a confidence threshold per class")] if review.thresholds.applied else []
    if not (tried := ", ".join(steps)):
        return None
    return f"{tr('Tried on these labels: {tried}.', tried=tried)} {tr(TUNING_WARNING)}"


def error_counts(review: Review) -> dict[str, Any]:
    comparison = review.comparison
    repeated = {"duplicate_labels": len(comparison.duplicate_labels())}
    if review.predictions is None:
        return repeated
    if review.task_spec.counts_pixels:  # finding the regions is left to reports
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


def evaluation(review: Review) -> dict[str, Any]:
    review.read_maps()
    summary = {
        "task": review.task,
        "protocol": review.protocol.name,
        "max_dets": review.comparison.pairing.protocol.limit,
        "iou": review.iou,
        "conf": review.conf,
        "class_conf": dict(review.thresholds.applied),
        "opened": review.summary.data,
        "notes": review.notes,
        "metrics": review.metrics,
        "counts": review.counts,
        "errors": error_counts(review),
        "findings": findings(review.findings),
        "repairs": [edit.name for edit in review.repairs.applied],
        "tuning": tuning(review),
    }
    if review.predictions is None:
        return summary
    return summary | {
        "overall": review.overall,
        "per_class": review.per_class,
        "per_size": review.per_size,
        "per_image": review.per_image,
        "confusion": _confusion(review),
        "analysis": review.analysis().as_json(),
    }


def _confusion(review: Review) -> list[dict[str, Any]]:
    names = dict(enumerate(review.classes)) | {NOBODY: None}
    cells = zip(*(column.tolist() for column in review.comparison.confusion()), strict=True)
    return [
        {"ground_truth": names[actual], "prediction": names[said], "count": count}
        for actual, said, count in cells
    ]

"""A review's figures as JSON: what `labelproof eval --json` prints."""

from typing import Any

from labelproof.metrics.outcomes import NOBODY
from labelproof.report.analysis_json import analysis_json
from labelproof.report.summary import error_counts, findings, tuning
from labelproof.review import Review


def evaluation(review: Review) -> dict[str, Any]:
    summary = {
        "task": review.task,
        "protocol": review.protocol.name,
        "iou": review.iou,
        "conf": review.conf,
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
        "analysis": analysis_json(review),
    }


def _confusion(review: Review) -> list[dict[str, Any]]:
    names = dict(enumerate(review.classes)) | {NOBODY: None}
    cells = zip(*(column.tolist() for column in review.comparison.confusion()), strict=True)
    return [
        {"ground_truth": names[actual], "prediction": names[said], "count": count}
        for actual, said, count in cells
    ]

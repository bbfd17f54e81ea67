"""A review as JSON: what `--json` prints, and what a .json report holds."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import numpy as np

from labelproof.data.problems import Finding
from labelproof.metrics.errors import Errors
from labelproof.metrics.kinds import Kind
from labelproof.metrics.links import NOBODY
from labelproof.report import overview
from labelproof.report.analysis_json import analysis_json
from labelproof.report.contents import Contents
from labelproof.report.rows import SCHEMA, SCHEMA_VERSION, ErrorRow
from labelproof.review import Review
from labelproof.review.repairs import TUNING_WARNING


def render(contents: Contents) -> Iterator[bytes]:
    """docs/reports.md gives the schema."""
    review, summary = contents.review, evaluation(contents.review)
    summary["error_counts"] = summary.pop("errors")
    head = {
        "schema": SCHEMA,
        "schema_version": SCHEMA_VERSION,
        "created": contents.created.isoformat(timespec="seconds"),
        "ground_truth": review.ground_truth.name,
        "predictions": None if review.predictions is None else review.predictions.name,
        "people": review.people,
        "filtered": contents.filtered,
        "total_errors": contents.total,
        **summary,
        "labels_per_class": overview.labels_per_class(review),
        "verdicts": review.triage.counts(),
        "reviewed_images": [review.images.names[n] for n in sorted(review.triage.reviewed)],
        "corrections": overview.corrections(review),
        "change_log": overview.change_log(review),
        "since": overview.since(contents),
    }
    yield json.dumps(head, ensure_ascii=False).encode(errors="replace").removesuffix(b"}")
    for key, batches in ("errors", contents.batches()), ("fixed", contents.fixed_batches()):
        yield f',\n"{key}": [\n'.encode()
        for number, rows in enumerate(batches):
            yield b",\n" * (number > 0) + b",\n".join(map(_encoded, rows))
        yield b"\n]"
    yield b"}\n"


def _encoded(row: ErrorRow) -> bytes:
    try:
        return msgspec.json.encode(row)
    except UnicodeEncodeError:  # a file name that is not UTF-8
        return json.dumps(msgspec.to_builtins(row), ensure_ascii=False).encode(errors="replace")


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


def _confusion(review: Review) -> list[dict[str, Any]]:
    names = dict(enumerate(review.classes)) | {NOBODY: None}
    cells = zip(*(column.tolist() for column in review.comparison.confusion()), strict=True)
    return [
        {"ground_truth": names[actual], "prediction": names[said], "count": count}
        for actual, said, count in cells
    ]

"""What a .json report holds: the evaluation, and every error."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from labelproof.report.contents import (
    Contents,
    change_log,
    corrections,
    flag_rows,
    since_json,
)
from labelproof.report.error_rows import SCHEMA, SCHEMA_VERSION, ErrorRow, as_rows, shortener
from labelproof.report.evaluation import evaluation
from labelproof.report.statistics import Statistics


def render(contents: Contents, scorecard: dict[str, Any] | None = None) -> Iterator[bytes]:
    """docs/reports.md gives the schema. An annotator's `scorecard` makes it feedback."""
    review, summary = contents.review, evaluation(contents.review)
    summary["error_counts"] = summary.pop("errors")
    head = {
        "schema": SCHEMA,
        "schema_version": SCHEMA_VERSION,
        "created": contents.created.isoformat(timespec="seconds"),
        "ground_truth": review.ground_truth.name,
        "predictions": None if review.predictions is None else review.predictions.name,
        "people": review.roles.are_peers,
        "filtered": contents.filtered,
        "filter": contents.filter_name if contents.filtered else None,
        "total_errors": contents.total,
        **summary,
        "labels_per_class": Statistics(review).per_class,
        "verdicts": review.triage.counts(),
        "reviewed_images": [review.images.names[n] for n in sorted(review.triage.reviewed)],
        "corrections": corrections(review),
        "change_log": change_log(review),
        "since": since_json(contents),
        **({"scorecard": scorecard} if scorecard else {"flags": flag_rows(review)}),
    }
    shortened = shortener(review, lambda folder: json.dumps(folder, ensure_ascii=False)[1:-1])
    yield shortened(json.dumps(head, ensure_ascii=False)[:-1]).encode(errors="replace")
    for key, batches in ("errors", contents.batches()), ("fixed", contents.fixed_batches()):
        yield f',\n"{key}": [\n'.encode()
        for number, columns in enumerate(batches):
            yield b",\n" * (number > 0) + _lines(as_rows(columns))[:-1].replace(b"\n", b",\n")
        yield b"\n]"
    yield b"}\n"


def _lines(rows: list[ErrorRow]) -> bytes:
    try:
        return msgspec.json.Encoder().encode_lines(rows)
    except UnicodeEncodeError:  # a file name that is not UTF-8
        return b"".join(_encoded(row) + b"\n" for row in msgspec.to_builtins(rows))


def _encoded(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")

"""What a report holds, whatever its format: its errors, and plain values that go with them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from labelproof.data.arrays import Bits, Ints
from labelproof.data.progress import Progress
from labelproof.metrics.outcomes import Errors
from labelproof.report.rows import (
    DUPLICATE_LABEL,
    Columns,
    all_errors,
    as_columns,
    as_ids,
    citations,
    error_columns,
    error_numbers,
    types_of,
)
from labelproof.report.since import Since, compare_with, read_earlier
from labelproof.review import Review
from labelproof.review.summaries import Row

_BATCH = 4096


@dataclass(frozen=True, eq=False)
class Contents:
    review: Review
    errors: Errors
    numbers: Bits
    """The errors' ids."""
    total: int
    """How many errors there are without the filter."""
    filtered: bool
    since: Since | None
    max_errors: int
    """For formats that are not complete."""
    created: datetime
    progress: Progress

    def columns(self, places: Ints) -> Columns:
        errors = self.errors[places]
        notes = self.review.triage.notes_for(errors)
        statuses = self.since.statuses(places) if self.since else [None] * len(places)
        return {
            "id": as_ids(self.numbers[places]),
            **error_columns(self.review, errors),
            "verdict": [note and note.verdict and note.verdict.value for note in notes],
            "comment": [note.comment if note else "" for note in notes],
            "status": statuses,
            **citations(self.review, errors),
        }

    def batches(self) -> Iterator[Columns]:
        """All errors, a few at a time, so that they never all exist as Python objects."""
        return map(self.columns, self._in_batches(np.arange(len(self.errors)), "Listing errors"))

    def fixed_batches(self) -> Iterator[Columns]:
        if since := self.since:
            for places in self._in_batches(since.fixed, "Listing fixed errors"):
                yield as_columns(since.fixed_rows(places))

    def _in_batches(self, places: Ints, step: str) -> Iterator[Ints]:
        for start in range(0, len(places), _BATCH):
            self.progress(step, start / len(places))
            yield places[start : start + _BATCH]


def gather(
    review: Review, chosen: Errors | None, old: Path | None, max_errors: int, progress: Progress
) -> Contents:
    """Ids and statuses are worked out on all errors, so that a filter does not change them."""
    review.read_maps(progress=progress)
    earlier = read_earlier(old, review, progress) if old else None
    review.comparison.prepare(progress)
    progress("Finding errors", None)
    errors = all_errors(review)
    numbers, total = error_numbers(review, errors), len(errors)
    since = compare_with(earlier, review, errors) if earlier else None
    if chosen is not None:
        kept = np.isin(_identities(errors), _identities(chosen))
        errors, numbers = errors[kept], numbers[kept]
        since = since and replace(since, still_open=since.still_open[kept])
    now = datetime.now().astimezone()
    return Contents(
        review, errors, numbers, total, len(errors) < total, since, max_errors, now, progress
    )


def _identities(errors: Errors) -> Ints:
    """A label may be both missed and repeated."""
    return np.where(types_of(errors) == DUPLICATE_LABEL, ~errors.keys, errors.keys)


def corrections(review: Review) -> dict[str, Any] | None:
    """The figures on the original and on the corrected ground truth, if it was edited."""
    changes = review.history.changes(review.ground_truth.number)
    if review.predictions is None or all(change.is_repair for change in changes):
        return None
    return {
        "original": review.figures_on_original_labels(),
        "corrected": review.metrics | review.overall,
    }


def change_log(review: Review) -> list[Row]:
    sets = {owner.name: owner for owner in review.sets}
    return [
        {
            "action": entry.action,
            "set": entry.set,
            "image": entry.image,
            "class": entry.label,
            "objects": entry.objects,
            "cited": [*map(sets[entry.set].annotations.cite, entry.objects)],
            "copied_from": entry.copied_from,
            "comment": entry.comment or None,
        }
        for entry in review.change_log
    ]


def since_json(contents: Contents) -> dict[str, Any] | None:
    if not (compared := contents.since):
        return None
    still_open = int(np.count_nonzero(compared.still_open))
    return {
        "file": compared.earlier.path.name,
        "created": compared.earlier.document.created,
        "metrics": compared.earlier.document.metrics,
        "fixed": len(compared.fixed),
        "still_open": still_open,
        "new": len(contents.errors) - still_open,
        "not_compared": compared.not_compared,
        "caveats": compared.caveats(contents.review),
    }

"""What a report is to hold, whatever its format."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from labelproof.data.arrays import Bits, Ints
from labelproof.data.progress import Progress
from labelproof.metrics.outcomes import Errors
from labelproof.report.earlier import read_earlier
from labelproof.report.ids import as_ids, error_numbers
from labelproof.report.rows import (
    DUPLICATE_LABEL,
    Columns,
    all_errors,
    as_columns,
    error_columns,
    types_of,
)
from labelproof.report.since import Since, compare_with
from labelproof.review import Review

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

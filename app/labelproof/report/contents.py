"""What a report holds, whatever its format: its errors, and plain values that go with them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import Bits, Ints
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.metrics.outcomes import Errors, Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.protocols import SIZE_NAMES, size_classes
from labelproof.report.error_rows import (
    DUPLICATE_LABEL,
    TYPES,
    Columns,
    all_errors,
    as_columns,
    as_ids,
    citations,
    error_columns,
    error_numbers,
    types_of,
    whereabouts,
)
from labelproof.report.since import Since, compare_with, read_earlier
from labelproof.report.wording import Wording, goes_by_kind
from labelproof.review import Review
from labelproof.review.flags import Flags
from labelproof.review.summaries import Row

_BATCH = 4096


@dataclass(frozen=True, eq=False)
class Contents:
    review: Review
    errors: Errors
    numbers: Bits
    """The errors' ids."""
    everything: Errors
    """Without the filter."""
    filter_name: str
    since: Since | None
    max_errors: int | None
    """How many get a picture. None for the format's own number."""
    created: datetime
    progress: Progress

    @property
    def total(self) -> int:
        return len(self.everything)

    @property
    def filtered(self) -> bool:
        return len(self.errors) < self.total

    def listed(self, everything: bool = False) -> Ints:
        """The places of the errors that a page lists. It may list a wrong class once."""
        errors = self.everything if everything else self.errors
        misnamed = (errors.kind == Kind.WRONG_CLASS.value) & goes_by_kind(self.review)
        mirrored = np.isin(errors.other, errors.id[misnamed & (errors.side != TRUTH)])
        return np.flatnonzero(~(misnamed & (errors.side == TRUTH) & mirrored))

    def columns(self, places: Ints, for_cards: bool = False) -> Columns:
        """Those that no card shows are slow to fill, so `for_cards` leaves them empty."""
        review, errors, empty = self.review, self.errors[places], [""] * len(places)
        notes = review.triage.notes_for(errors)
        statuses = self.since.statuses(places) if self.since else [None] * len(places)
        return {
            "id": as_ids(self.numbers[places]),
            **error_columns(review, errors),
            **({"file": empty, "where": empty} if for_cards else whereabouts(review, errors)),
            "verdict": [note and note.verdict and note.verdict.value for note in notes],
            "comment": [note.comment if note else "" for note in notes],
            "status": statuses,
            "cited": citations(review, errors),
            "other_cited": empty if for_cards else citations(review, errors, of_others=True),
        }

    def batches(self) -> Iterator[Columns]:
        """All errors, a few at a time, so that they never all exist as Python objects."""
        return map(
            self.columns, self._in_batches(np.arange(len(self.errors)), tr("Listing errors"))
        )

    def fixed_batches(self) -> Iterator[Columns]:
        if since := self.since:
            for places in self._in_batches(since.fixed, tr("Listing fixed errors")):
                yield as_columns(since.fixed_rows(places))

    def _in_batches(self, places: Ints, step: str) -> Iterator[Ints]:
        for start in range(0, len(places), _BATCH):
            self.progress(step, start / len(places))
            yield places[start : start + _BATCH]


def gather(
    review: Review,
    chosen: Errors | None,
    old: Path | None,
    max_errors: int | None,
    progress: Progress,
    filter_name: str = "",
) -> Contents:
    """Ids and statuses are worked out on all errors, so that a filter does not change them."""
    review.read_maps(progress=progress)
    earlier = read_earlier(old, review, progress) if old else None
    review.comparison.prepare(progress)
    progress(tr("Finding errors"), None)
    errors = everything = all_errors(review)
    numbers = error_numbers(review, errors)
    since = compare_with(earlier, review, errors) if earlier else None
    if chosen is not None:
        kept = np.isin(_identities(errors), _identities(chosen))
        errors, numbers = errors[kept], numbers[kept]
        since = since and replace(since, still_open=since.still_open[kept])
        filter_name = filter_name or _shared_by(review, errors, everything)
    now = datetime.now().astimezone()
    return Contents(
        review, errors, numbers, everything, filter_name, since, max_errors, now, progress
    )


def _shared_by(review: Review, errors: Errors, everything: Errors) -> str:
    """What some errors have in common, and the others do not."""
    words = Wording.of(review)
    traits: list[tuple[Callable[[Errors], NDArray[Any]], Callable[[int], str]]] = [
        (types_of, lambda n: "" if goes_by_kind(review) else words.captions[TYPES[n]]),
        (attrgetter("kind"), lambda n: Kind(n).caption),
        (attrgetter("label"), review.classes.__getitem__),
        (
            lambda own: size_classes(own.area),
            lambda n: words.captions.get([*SIZE_NAMES, ""][n], ""),
        ),
        (attrgetter("image"), review.images.names.__getitem__),
    ]
    shared = [
        name(int(values[0]))
        for trait, name in traits
        if len(values := np.unique(trait(errors))) == 1 and (trait(everything) != values[0]).any()
    ]
    return " · ".join(dict.fromkeys(filter(None, shared))) or tr("A selection of errors")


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


def flag_rows(review: Review) -> list[Row]:
    return [
        {
            "id": f"F-{number}",
            "image": review.images.names[flag.image],
            "kind": flag.kind,
            "class": flag.target and flag.target.label,
            "cited": flag.target and flag.target.cited,
            "box": flag.box and list(flag.box),
            "comment": flag.comment,
            "reviewer": flag.reviewer,
        }
        for number, flag in enumerate(Flags(review.workspace), 1)
    ]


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
        "changed": compared.changed,
        "not_compared": compared.not_compared,
        "caveats": compared.caveats(contents.review),
    }

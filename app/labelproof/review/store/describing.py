"""A review's present settings and objects, as the records that its file keeps."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from labelproof.review.history import Change, shared_start
from labelproof.review.sets import ObjectSet
from labelproof.review.store import anchors, encoding, records
from labelproof.review.store.sources import place_of
from labelproof.review.triage import ObjectKey

if TYPE_CHECKING:
    from labelproof.review.review import Review


def settings(review: "Review", review_file: Path) -> records.Settings:
    given = review.origin.options
    paths: dict[Any, Path] = {name: at for name, at in given.items() if isinstance(at, Path)}
    options = {name: value for name, value in given.items() if name not in paths}
    options |= {"task": review.task, "people": review.people}
    options |= {"iou": float(review.iou), "conf": float(review.conf)}
    return records.Settings(
        sources=[place_of(source, review_file) for source in review.origin.paths],
        places={name: place_of(path, review_file) for name, path in paths.items()},
        options=records.Options(**options),
        sets=[_set_state(owner, review_file) for owner in review.sets],
        pair=[owner.number for owner in review.pair],
        tuning=[*review.repairs.tuning],
    )


def objects(review: "Review", keys: Iterable[ObjectKey]) -> dict[ObjectKey, records.Tracked]:
    by_set = defaultdict(list)
    for number, row in keys:
        by_set[number].append(row)
    for ids in by_set.values():
        ids.sort()  # sorting all keys at once would hold up other threads
    return {
        (number, row): tracked
        for number, ids in sorted(by_set.items())
        for row, tracked in zip(ids, _tracked(review.sets[number], ids), strict=True)
    }


def _set_state(owner: ObjectSet, review_file: Path) -> records.SetState:
    journal = owner.review.journal
    held = _held(owner, journal.written[owner.number], journal.checksums_of(owner).whole)
    state = records.SetState(owner.read.name, held, saving=owner is journal.being_saved)
    if copy := owner.copy:
        held = _held(owner, owner.saved, copy.checksum)
        state.copy = records.Copy(place_of(copy.path, review_file), copy.format, copy.losses, held)
    return state


def _held(owner: ObjectSet, changes: list[Change], checksum: int) -> records.Held:
    history, number = owner.review.history, owner.number
    kept = shared_start(changes, history.changes(number))
    ends = [n for n, edit in enumerate(history.done, 1) for c in edit.changes if c.set == number]
    return records.Held(checksum, [0, *ends][kept], taken_back=kept < len(changes))


def _tracked(owner: ObjectSet, ids: list[int]) -> Iterator[records.Tracked]:
    review, checksums = owner.review, owner.review.journal.checksums_of(owner)
    old, now, rows = owner.in_source(), owner.annotations.objects, np.array(ids)
    is_being_saved = owner is review.journal.being_saved
    for row, image, is_edited, anchor, next_anchor in zip(
        ids,
        now.image[rows].tolist(),
        old[rows].differs(now[rows]).tolist(),
        anchors.anchors_of(owner, old, ids),
        anchors.anchors_of(owner, now, ids) if is_being_saved else [None] * len(ids),
        strict=True,
    ):
        about = review.images.names[image], review.images.size(image), checksums.of_image(image)
        state = encoding.state_of(review, now, row) if is_edited else None
        yield records.Tracked(*about, anchor, next_anchor, state)

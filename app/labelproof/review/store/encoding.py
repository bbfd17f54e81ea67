"""Between edits and their records."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from labelproof.data.masks import Mask, Polygons, Runs
from labelproof.data.objects import Flag, Objects
from labelproof.review.history import Change, Edit, Mark
from labelproof.review.store import records
from labelproof.review.triage import Note

if TYPE_CHECKING:
    from labelproof.review.review import Review


def edit_record(review: "Review", edit: Edit) -> records.Edit:
    if edit.repair:
        repair = edit.repair._asdict() | {"set": edit.changes[0].set}
        return records.Edit(edit.name, repair=msgspec.convert(repair, records.Repair))
    changes = [_change_record(review, change) for change in edit.changes]
    marks = [_mark_record(review, mark) for mark in edit.marks]
    return records.Edit(edit.name, changes, marks, edit.copied_from)


def state_of(review: "Review", objects: Objects, row: int) -> records.State:
    image, label, xywh, score, area, flags, mask = (column[row] for column in objects.columns)
    state = records.State(
        review.classes[label], tuple(xywh.tolist()), float(area), float(score), int(flags)
    )
    if isinstance(mask, Polygons):
        state.polygons = mask.parts
    elif mask is not None:
        runs = mask.runs(review.images.size(image))
        state.rle = records.Rle(runs.counts.decode(), runs.size)
    return state


def objects_of(review: "Review", images: Sequence[int], states: Sequence[records.State]) -> Objects:
    labels = [review.label_number(state.label) for state in states]
    objects = Objects.of_boxes(images, labels, [state.xywh for state in states])
    for row, state in enumerate(states):
        objects.score[row], objects.area[row] = state.score, state.area
        objects.flags[row], objects.mask[row] = state.flags, _mask_of(state)
        if bool(state.flags & Flag.MASKED) != (objects.mask[row] is not None):
            raise ValueError("a mask is damaged")
    return objects


def _mask_of(state: records.State) -> Mask | None:
    if state.rle:
        return Runs.checked([state.rle.counts.encode()], [state.rle.size])[0]
    sound = state.polygons and all(len(part) >= 6 and len(part) % 2 == 0 for part in state.polygons)
    return Polygons(state.polygons) if state.polygons and sound else None


def _change_record(review: "Review", change: Change) -> records.Change:
    return records.Change(
        change.set,
        [
            (row, state_of(review, change.before, place), state_of(review, change.after, place))
            for place, row in enumerate(change.rows.tolist())
        ],
    )


def _mark_record(review: "Review", mark: Mark) -> records.Mark:
    if mark.table == "reviewed":
        return records.ReviewedMark(review.images.names[mark.key], bool(mark.after))
    if mark.table == "decisions":
        return records.DecisionMark(mark.key, mark.after)
    return records.NoteMark(**mark.key._asdict(), **(mark.after or Note())._asdict())

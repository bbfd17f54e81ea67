"""Between a review's edits and objects, and their records."""

from collections.abc import Callable, Sequence

from labelproof.data.columns import SPLIT, OpenColumn, Values
from labelproof.data.images import Images
from labelproof.data.masks import Mask, Polygons, Runs
from labelproof.data.objects import Flag, Objects
from labelproof.data.words import tr
from labelproof.review.history import About, Change, Edit, Mark
from labelproof.review.notes import LEFT_OUT, WHOLE, Note, Subject, Verdict
from labelproof.review.store import records


def edit_record(edit: Edit, images: Images) -> records.StoredEdit:
    if recipe := edit.repair:
        repair = records.StoredRepair(*recipe, edit.changes[0].set)
        return records.StoredEdit("repair", repair=repair, reviewer=edit.reviewer)
    changes = [_change_record(change, images) for change in edit.changes]
    marks = [mark_record(mark, images) for mark in edit.marks]
    return records.StoredEdit(
        edit.code, changes, marks, copied_from=edit.copied_from, reviewer=edit.reviewer
    )


def _change_record(change: Change, images: Images) -> records.StoredChange:
    return records.StoredChange(
        change.set,
        [
            (row, state_of(change.before, place, images), state_of(change.after, place, images))
            for place, row in enumerate(change.rows.tolist())
        ],
    )


def split_of(images: Images, image: int) -> str:
    return images.extra.value(SPLIT, image) or ""


# Objects


def state_of(objects: Objects, row: int, images: Images) -> records.State:
    image, label, xywh, score, area, flags, mask = (column[row] for column in objects.columns)
    state = records.State(int(label), tuple(xywh.tolist()), float(area), float(score), int(flags))
    state.extra = cells_of(objects, row)
    if isinstance(mask, Polygons):
        state.polygons = mask.parts
    elif mask is not None:
        runs = mask.runs(images.size(image))
        state.rle = records.StoredRle(runs.counts.decode(), runs.size)
    return state


def cells_of(objects: Objects, row: int) -> records.Cells:
    values = ((column.name, column.value(cells[row])) for column, cells in objects.extra.items())
    return {name: value for name, value in values if value is not None}


def column_named(name: str) -> OpenColumn:
    """One that this release does not know is carried along as it is."""
    return OpenColumn.named.get(name) or Values(name)


def objects_of(
    states: Sequence[records.State], images: Sequence[int], label_of: Callable[[int], int]
) -> Objects:
    labels = [label_of(state.label) for state in states]
    objects = Objects.of_boxes(images, labels, [state.xywh for state in states])
    for row, state in enumerate(states):
        objects.score[row], objects.area[row] = state.score, state.area
        objects.flags[row], objects.mask[row] = state.flags, _mask_of(state)
        if bool(state.flags & Flag.MASKED) != (objects.mask[row] is not None):
            raise ValueError(tr("a mask is damaged"))
    for column in map(column_named, {name for state in states for name in state.extra}):
        objects.put(column, column.of([state.extra.get(column.name) for state in states]))
    return objects


def _mask_of(state: records.State) -> Mask | None:
    if state.rle:
        return Runs.checked([state.rle.counts.encode()], [state.rle.size])[0]
    sound = state.polygons and all(len(part) >= 6 and len(part) % 2 == 0 for part in state.polygons)
    return Polygons(state.polygons) if state.polygons and sound else None


# Marks. The first tables have keys and values of their own; all others have `About` and JSON.


def about(mark: Mark) -> About:
    match mark.table:
        case "notes":
            seed = "" if mark.key.seed == WHOLE else mark.key.seed
            return About(objects=(mark.key[:2],), detail=seed)
        case "decisions":
            return About(objects=mark.key)
        case "reviewed":
            return About(image=mark.key)
        case "classes":
            return About(label=mark.key)
        case "images":
            return About(image=mark.key[1], detail=mark.key[0])
    return About(*mark.key)


def mark_record(mark: Mark, images: Images) -> records.StoredMark:
    key, values = about(mark), [mark.before, mark.after]
    record = records.StoredMark(mark.table, key.objects, label=key.label, detail=key.detail)
    if key.image is not None:
        record.image, record.split = images.names[key.image], split_of(images, key.image)
    if mark.table == "notes":
        record.against = mark.key.against
    elif mark.table == "decisions":
        values = [value and (*mark.key, LEFT_OUT).index(value) for value in values]
    record.before, record.after = values
    return record


def mark_of(record: records.StoredMark, key: About, against: int) -> Mark:
    """`key` and `against` are the record's, with the numbers of the present run."""
    table, values = record.table, (record.before, record.after)
    match table:
        case "notes":
            seed = WHOLE if key.detail == "" else int(key.detail)
            notes = (value and Note(value[0] and Verdict(value[0]), value[1]) for value in values)
            return Mark(table, Subject(*key.objects[0], against, seed), *notes)
        case "decisions":
            choices = (None if at is None else (*key.objects, LEFT_OUT)[at] for at in values)
            return Mark(table, tuple(sorted(key.objects)), *choices)
        case "reviewed":
            return Mark(table, key.image, *values)
        case "classes":
            return Mark(table, key.label, *values)
        case "images":
            return Mark(table, (column_named(str(key.detail)).name, key.image), *values)
    return Mark(table, key, *values)

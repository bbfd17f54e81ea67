"""Review files of format version 1, brought up to the present records.

`upgraded` needs only the file. `complete` then adds what that version left in the sources.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Floats
from labelproof.data.columns import CORNERS, KEYPOINTS
from labelproof.data.objects import Flag, Objects
from labelproof.formats.geometry import as_rotated_box, rotated_corners
from labelproof.formats.safe_writing import backup_of
from labelproof.formats.source import canonical
from labelproof.review.sets import ObjectSet
from labelproof.review.store.encoding import cells_of
from labelproof.review.store.records import Cells, Original, State, Work

Json = dict[str, Any]

SENTENCE = "sentence"
"""The method of a repair of which only the name is known."""

_STEP_CODES = {
    "Add box": "add_box",
    "Add mask": "add_mask",
    "Add the label": "adopt",
    "Adopt": "adopt",
    "Change class": "change_class",
    "Change the class": "change_class",
    "Clear the verdict": "clear_verdict",
    "Comment": "comment",
    "Crowd flag": "crowd",
    "Delete": "delete",
    "Delete the label": "delete",
    "Edit polygon": "edit_polygon",
    "Erase": "erase",
    "Label is wrong": "label_wrong",
    "Mark as reviewed": "reviewed",
    "Merge": "merge",
    "Model is wrong": "model_wrong",
    "Move": "move",
    "Paint": "paint",
    "Paint as ignored": "paint_ignored",
    "Refit": "refit",
    "Refit the label": "refit",
    "Resize": "resize",
    "Return to the saved state": "return_to_saved",
    "Settle a dispute": "settle",
    "Split": "split",
    "Unsure": "unsure",
    "Verdict": "verdict",
}


def upgraded(settings: Json, objects: list[tuple[int, int, Json]], edits: list[Json]) -> Work:
    classes: dict[str, int] = {}
    tracked: defaultdict[int, dict[int, Json]] = defaultdict(dict)
    named = [
        state
        for edit in edits
        for change in edit.get("changes", [])
        for _, *states in change["objects"]
        for state in states
    ]
    for number, id_, each in objects:
        tracked[number][id_] = each
        named += (each[part] for part in ("anchor", "next_anchor", "state") if part in each)
    for record in (record for record in named if "label" in record):
        record["label"] = classes.setdefault(record["label"], len(classes))
    latest: dict[str, Any] = {}
    for edit in edits:
        edit["marks"] = [_with_before(_mark(mark), latest) for mark in edit.get("marks", [])]
        edit["code"] = _STEP_CODES.get(edit["name"], "repair" if "repair" in edit else edit["name"])
        if edit.get("repair", {}).get("method") == "mismatch":
            edit["repair"]["method"] = SENTENCE
    work = {"settings": _settings(settings, [*classes]), "objects": tracked, "edits": edits}
    return msgspec.convert(work, Work)


def _settings(old: Json, classes: list[str]) -> Json:
    sources, options = old["sources"], old["options"]
    if options.get("ignore") is not None:
        options["ignore"] = [options["ignore"]]
    elif options["task"] in ("semantic", "panoptic"):
        options["ignore"] = [255]  # it was never in doubt
    for number, each in enumerate(old["sets"]):
        each["place"] = sources[-1] if each["name"] else sources[min(number, len(sources) - 1)]
        if copy := each.get("copy"):
            copy["losses"] = []  # they were sentences, so Save asks about them once more
    tuning = [float(sentence.split()[-1]) for sentence in old["tuning"]]
    return old | {"classes": classes, "tuning": tuning, "from_version_1": True}


def _mark(old: Json) -> Json:
    if old["type"] == "reviewed":
        return {"table": "reviewed", "image": old["image"], "after": old["reviewed"] or None}
    if old["type"] == "decision":
        choice = old["choice"] and [*old["versions"], [-1, -1]].index(old["choice"])
        return {"table": "decisions", "objects": old["versions"], "after": choice}
    note = [old["verdict"], old["comment"]]
    return {
        "table": "notes",
        "objects": [[old["set"], old["id"]]],
        "against": old["against"],
        "detail": "" if old["seed"] < 0 else old["seed"],
        "after": note if any(note) else None,
    }


def _with_before(mark: Json, latest: dict[str, Any]) -> Json:
    key = repr(mark | {"after": None})
    mark["before"], latest[key] = latest.get(key), mark["after"]
    return mark


# What the sources add


def complete(work: Work, number: int, owner: ObjectSet, rows: dict[int, int]) -> None:
    """Give a set's states the open columns of their objects. `rows` has these by stored id."""
    objects, held = owner.in_source(), work.settings.sets[number].held.edits
    all_rotated = objects.have(CORNERS).any() and not objects.has(Flag.MASKED).any()
    is_coco = owner.source.format == "coco"
    steps = defaultdict(list)
    for position, edit in enumerate(work.edits):
        for change in (change for change in edit.changes if change.set == number):
            for id_, before, after in change.objects:
                steps[id_].append((before, after, position < held))
    deleted = None
    for id_, row in rows.items():
        tracked, cells = work.objects[number][id_], cells_of(objects, row)
        states, in_files = _with_shifts(steps[id_], tracked.state, is_coco)
        if not states:
            continue
        is_absent, first = tracked.anchor.place is None, states[0][0]
        if is_coco and not is_absent:  # a saved move may have been undone since
            last = [first, *(after for _, after, is_held in steps[id_] if is_held)][-1]
            in_files = in_files + _shift(last.xywh, tracked.anchor.xywh)
        elif is_coco and not first.flags & Flag.DELETED:
            deleted = _deleted_records(owner) if deleted is None else deleted
            image_id = owner.source.binding.image_ids[objects.image[row]]
            if record := _take(deleted[canonical(image_id)], first):
                cells, in_files = _keypoints_in(record), np.zeros(2)
                tracked.original = Original(
                    json.dumps(record), first, work.settings.classes[first.label]
                )
        for state, shift in states:
            state.extra = _shifted(cells, shift - in_files)
            if CORNERS.name in cells or (is_absent and all_rotated):
                _rotate(state, cells.get(CORNERS.name))


def _with_shifts(
    steps: list[tuple[State, State, bool]], last: State | None, saves_moved_points: bool
) -> tuple[list[tuple[State, Floats]], Floats]:
    """An object's states with how far its keypoints have moved in each, and in the files."""
    states, shift = [], np.zeros(2)
    in_files = shift
    for before, after, is_held in steps:
        states.append((before, shift))
        if saves_moved_points or not is_held:
            shift = shift + _shift(before.xywh, after.xywh)
        states.append((after, shift))
        in_files = shift if is_held else in_files
    return states + ([(last, shift)] if last else []), in_files


def _shift(before: tuple[float, ...], after: tuple[float, ...]) -> Floats:
    """That of a box which was moved and not resized."""
    change = np.subtract(after, before).round(boxes.DECIMALS)
    return np.zeros(2) if change[2:].any() else change[:2]


def _shifted(cells: Cells, shift: Floats) -> Cells:
    if KEYPOINTS.name not in cells or not shift.any():
        return dict(cells)
    moved = KEYPOINTS.moved(KEYPOINTS.of([cells[KEYPOINTS.name]]), shift.__add__)
    return cells | {KEYPOINTS.name: KEYPOINTS.value(moved[0])}


def _rotate(state: State, in_files: list[list[float]] | None) -> None:
    """A rotated box was a polygon or, in COCO files, the box without its angle."""
    state.extra.pop(CORNERS.name, None)
    if state.polygons and [len(ring) for ring in state.polygons] == [8]:
        corners = np.reshape(state.polygons[0], (4, 2))
    elif not state.flags & Flag.MASKED and in_files and (box := as_rotated_box(in_files, 0.5)):
        corners = rotated_corners(np.array(state.xywh), box[1], 0.5)
    else:
        return
    rotated = Objects.of_boxes([0], [0], state.xywh)
    rotated.set_corners(corners[None])
    state.xywh, state.area = tuple(rotated.xywh[0].tolist()), rotated.area.item(0)
    state.polygons, state.extra = None, state.extra | cells_of(rotated, 0)
    state.flags &= ~(Flag.MASKED | Flag.BOX_FROM_MASK)


def _deleted_records(owner: ObjectSet) -> defaultdict[object, list[Json]]:
    """By image id, the records that only a COCO file's backup still has."""
    by_image: defaultdict[object, list[Json]] = defaultdict(list)
    in_use = set(owner.source.annotation_ids) - {None}
    with suppress(OSError, ValueError, LookupError, TypeError):  # it may be gone or foreign
        content = json.loads(backup_of(owner.source.path).read_bytes())
        for record in content["annotations"] if isinstance(content, dict) else content:
            with suppress(AttributeError, LookupError, TypeError):  # an invalid record
                if record.get("id") not in in_use:
                    by_image[canonical(record["image_id"])].append(record)
    return by_image


def _take(records: list[Json], state: State) -> Json | None:
    """The first with the state's box or, if it has no box, with its mask."""

    def shapes(record: Json) -> Iterator[bool]:
        mask = record.get("segmentation")
        yield record.get("bbox") == list(state.xywh)
        yield not record.get("bbox") and bool(mask) and mask == state.polygons
        yield bool(state.rle and isinstance(mask, dict) and mask.get("counts") == state.rle.counts)

    for place, record in enumerate(records):
        if any(shapes(record)) and record.get("score", 1) == state.score:
            return records.pop(place)
    return None


def _keypoints_in(record: Json) -> Cells:
    with suppress(ValueError, TypeError, KeyError):
        if points := np.array(record["keypoints"], np.float64).reshape(-1, 3).tolist():
            return {KEYPOINTS.name: points}
    return {}

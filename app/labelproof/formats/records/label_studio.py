"""Label Studio's JSON export: a list of tasks, each with annotations and predictions."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from msgspec import Raw

from labelproof.data.arrays import Ints
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.formats import files, geometry
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Row
from labelproof.formats.exporting.draft import Draft, Export
from labelproof.formats.fields import Fields
from labelproof.formats.format import Format, Input, Recognised, SingleFile
from labelproof.formats.geometry import set_masks
from labelproof.formats.names import is_photo
from labelproof.formats.records import label_studio_regions as regions
from labelproof.formats.records.base import RecordSource
from labelproof.formats.records.values import (
    Invalid,
    size_of,
)
from labelproof.formats.source import ImageEntry
from labelproof.formats.syntax.json_text import (
    JsonEditor,
    JsonFile,
    as_dict,
    content,
    items,
    members,
)

_NAME, _PREDICTIONS = "label-studio", "label-studio-predictions"


class _Task(NamedTuple):
    raw: Raw
    annotation: Raw | None
    """The one that is read."""
    results: list[Raw]


class LabelStudioSource(RecordSource[dict[int, Raw]]):
    """A record is its results, by their positions in the annotation."""

    capacity = Capacity("Label Studio", masks="one polygon")
    normalised = True

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__(given.format or _NAME, _FILE.find(given.path, listing))
        self._document = JsonFile(self.files.read(self.path, files.MAX_FILE_BYTES), self.path)
        if not (tasks := items(self._document.root)):
            raise InputError(f"{self.path} is not a list of Label Studio tasks.")
        lists = {name for task in map(members, tasks) for name in task if items(task[name])}
        unannotated = "predictions" in lists and not lists & {"annotations", "completions"}
        self._section = "completions" if "completions" in lists else "annotations"
        if given.format == _PREDICTIONS or unannotated:
            self._section = "predictions"
        self._tasks: list[_Task] = []
        self._degrees: dict[int, float] = {}
        self._examples: dict[object, regions.Result] = {}
        for at, task in enumerate(files.tracked(tasks, f"Reading {self.path.name}", progress)):
            with self.reading(self.path, f"[{at}]"):
                self._read_task(task, f"[{at}]")
        self.finish(given)

    def _read_task(self, raw: Raw, where: str) -> None:
        task = members(raw)
        name = _image_name(as_dict(content(task.get("data"))))
        others = [
            entry
            for section in ("annotations", "completions", "predictions")
            for entry in items(task.get(section))
            if items(members(entry).get("result"))
        ]
        usable = [
            e for e in items(task.get(self._section)) if members(e) and not _is(e, "was_cancelled")
        ]
        annotation = max(usable, key=lambda entry: _is(entry, "ground_truth"), default=None)
        raws = items(members(annotation).get("result"))
        if unread := len(others) - bool(raws):
            place = str(self.path), where
            self.faults.unscored("A task's other annotations and predictions", place, unread)
        results = [as_dict(content(result)) for result in raws]
        sizes = (size_of(r.get("original_width"), r.get("original_height")) for r in results)
        size = next(filter(None, sizes), None)
        uploaded = re.sub(r"^[0-9a-f]{8}-", "", name)  # an upload gets a prefix
        self.images.append(
            ImageEntry(name, size=size, alias=uploaded if uploaded != name else None)
        )
        self._tasks.append(_Task(raw, annotation, raws))

        by_id = defaultdict(list)
        for position, result in enumerate(results):
            by_id[str(result["id"]) if result.get("id") else position].append(position)
        for positions in (part for shared in by_id.values() for part in _regions(shared, results)):
            with self.reading(self.path, f"{where}, result[{positions[0]}]"):
                region = [results[position] for position in positions]
                shape, result = regions.read(region), regions.shape_result(region)
                degrees = regions.degrees_of(result)
                self.add(len(self.images) - 1, shape, {at: raws[at] for at in positions})
                self._examples.setdefault(result["type"], result)
                if degrees:
                    self._degrees[len(self.handles) - 1] = degrees

    def in_pixels(self, sizes: Ints) -> Objects:
        objects = super().in_pixels(sizes)
        turned = self._degrees.items()
        set_masks(objects, {r: geometry.rotated_box(objects.xywh[r], by, 0) for r, by in turned})
        self.holds_masks |= bool(self._degrees)
        return objects

    def fields_of_record(self, record: int) -> Fields:
        fields = {}
        for result in map(content, self.handles[record].values()):
            value = regions.value_of(result)
            for answer in (value[key] for key in ("choices", "text", "rating") if key in value):
                answers = answer if isinstance(answer, list) else [answer]
                fields[str(result.get("from_name"))] = ", ".join(map(str, answers))
        return fields

    def fields_of_image(self, own_image: int) -> Fields:
        task = self._tasks[own_image]
        data = as_dict(content(members(task.raw).get("data")))
        author = content(members(task.annotation).get("completed_by"))
        fields = {name: value for name, value in data.items() if name != _image_key(data)}
        return fields | {"completed_by": as_dict(author).get("id", author)}

    def rewrite(self, changes: Changes) -> dict[Path, bytes]:
        editor, tasks = self._document.editor(), []
        text = self.files.originals[self.path].replace(b"\0", b"")  # enough to search UTF-16
        taken = set(re.findall(rb"labelproof\d+", text))
        ids = (key for n in count(1) if (key := f"labelproof{n}").encode() not in taken)
        for image, own in changes.by_image():
            added = [self._new(row, next(ids)) for row in own.added]
            if image not in self.own_images:
                tasks.append(_task(self.binding.images.names[image], self._section, added))
            elif (task := self._tasks[self.own_images[image]]).annotation is None:
                editor.resize_member(task.raw, self._section, (), [{"result": added}])
            else:
                removed = [*self._positions_to_delete(task, own), *self._edit(editor, own, ids)]
                editor.resize_member(task.annotation, "result", removed, added)
        editor.resize(self._document.root, items(self._document.root), (), tasks)
        return {self.path: self._document.encoded(editor)}

    def _new(self, row: Row, region_id: str) -> regions.Result:
        size, declared = self.binding.images.size(row.image), bool(self.known_size(row.image))
        like = self._examples.get(regions.kind_of(row), {})
        return regions.new(self.spelled(row), size, declared, region_id, like)

    def _positions_to_delete(self, task: _Task, changes: Changes) -> list[int]:
        """A relation goes with either of its ends."""
        positions = [position for record in changes.deleted for position in self.handles[record]]
        results = [as_dict(content(result)) for result in task.results]
        gone = [results[at]["id"] for at in positions if results[at].get("id")]
        ends = ((at, r.get("from_id"), r.get("to_id")) for at, r in enumerate(results))
        return positions + [at for at, start, end in ends if start in gone or end in gone]

    def _edit(self, editor: JsonEditor, changes: Changes, ids: Iterator[str]) -> list[int]:
        """Returns the positions of the results that a region of a new type no longer needs."""
        spare = []
        for record, (before, after) in changes.edited.items():
            raws, size = self.handles[record], self.binding.images.size(after.image)
            old, new = self.spelled(before), self.spelled(after)
            results = list(map(content, raws.values()))
            changed = [regions.changed_values(result, old, new, size) for result in results]
            if None in changed or (
                old.name != new.name and not any(map(regions.label_key, results))
            ):
                first, *others = raws
                editor.update(raws[first], self._new(after, results[0].get("id") or next(ids)))
                spare += [at for at in others if content(raws[at]).get("type") != "choices"]
                continue
            for raw, values in zip(raws.values(), changed, strict=True):
                if values:
                    editor.update(members(raw)["value"], values)
                if before.score != after.score:
                    editor.update(raw, {"score": after.score})
        return spare


def _regions(positions: list[int], results: list[regions.Result]) -> list[list[int]]:
    """Results with one id are one region, unless several are complete shapes."""
    kinds = ("rectanglelabels", "polygonlabels")
    is_repeated = sum(results[at].get("type") in kinds for at in positions) > 1
    return [[at] for at in positions] if is_repeated else [positions]


def _is(annotation: Raw, switch: str) -> bool:
    return content(members(annotation).get(switch)) is True


def _image_key(data: dict[str, Any]) -> str | None:
    texts = {key: value for key, value in data.items() if isinstance(value, str) and value}
    photos = (key for key, value in texts.items() if is_photo(value.partition("?")[0]))
    return "image" if "image" in texts else next(photos, next(iter(texts), None))


def _image_name(data: dict[str, Any]) -> str:
    """The path in a task's address of its photo, without what Label Studio puts before it."""
    if (key := _image_key(data)) is None:
        raise Invalid('A task has no image in "data"')
    address: str = data[key].replace("\\", "/")
    if not re.match(r"/|\w+://", address):
        return address
    path = re.sub(r"^(\w+://[^/]*)?/(data/(upload/(\d+/)?|local-files/\?d=))?", "", address)
    return unquote(path.partition("?")[0]) or address


def _task(name: str, section: str, results: list[regions.Result]) -> dict[str, Any]:
    return {"data": {"image": name}, section: [{"result": results}]}


def _render(draft: Draft) -> dict[str, bytes]:
    images, tasks = draft.images, []
    section = "predictions" if draft.count(Flag.SCORED) else "annotations"
    for image, rows in enumerate(draft.by_image()):
        size, declared = images.size(image), bool(images.size_known[image])
        results = [regions.new(row, size, declared, f"r{row.id}", {}) for row in rows]
        tasks.append(json.dumps(_task(images.names[image], section, results), ensure_ascii=False))
    return {"": f"[{', '.join(tasks)}]".encode()}


def _guess(file: Path) -> Recognised | None:
    head = files.peek(file)
    if not re.match(r"\s*\[", head):
        return None
    has_tasks = re.search(r'"(annotations|completions|predictions)"\s*:\s*\[', head)
    if not (has_tasks and re.search(r'"data"\s*:\s*\{|"from_name"', head)):
        return None
    annotated = re.search(r'"(annotations|completions)"\s*:\s*\[\s*\{', head)
    return Recognised("Label Studio tasks", "ground_truth" if annotated else "predictions")


_FILE = SingleFile("Label Studio", (".json",), _guess)
TASKS = Format("Label Studio, one JSON file", LabelStudioSource, _FILE.recognise)
EXPORT = Export(".json", LabelStudioSource.capacity, _render, normalised=True)
PREDICTIONS = Format("The predictions in a Label Studio file", LabelStudioSource)

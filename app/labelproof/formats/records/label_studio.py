"""Label Studio's exports: JSON, a list of tasks with annotations and predictions, and JSON-MIN."""

import json
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import msgspec
import numpy as np
from msgspec import Raw
from msgspec.structs import replace

from labelproof.data.arrays import Ints
from labelproof.data.columns import KEYPOINTS
from labelproof.data.masks import Runs
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import files, geometry
from labelproof.formats.capacity import Capacity, Loss, object_count
from labelproof.formats.changes import Changes, Row
from labelproof.formats.exporting.draft import Draft, Export
from labelproof.formats.fields import Fields
from labelproof.formats.format import Format, Input, Recognised, SingleFile
from labelproof.formats.names import is_photo
from labelproof.formats.records import label_studio_regions as regions
from labelproof.formats.records.groups import GroupIds
from labelproof.formats.records.json_records import Json, JsonSource
from labelproof.formats.records.label_studio_regions import RegionWriter, type_of, value_of
from labelproof.formats.records.orders import fitting_skeleton, named_points
from labelproof.formats.records.values import Invalid, NamedPoints, Shape, label_of, score_of
from labelproof.formats.source import ImageEntry
from labelproof.formats.syntax.json_text import JsonFile, as_dict, content, items, members

_NAME, _PREDICTIONS = "label-studio", "label-studio-predictions"
_SECTIONS = ("annotations", "completions", "predictions")
_AUTHOR = "completed_by"
_TAGS = "choices of image"
_CAPACITY = Capacity(
    "Label Studio",
    masks="one polygon",
    corners=True,
    keypoints=True,
    attributes=True,
    tracks=True,
    layers=True,
)


class _Task(NamedTuple):
    """With one of its annotations, if it has any that was not cancelled."""

    raw: Raw
    annotation: Raw | None
    where: str
    author: object = None


class LabelStudioSource(JsonSource):
    capacity = _CAPACITY
    normalised = writes_signatures = True
    annotator_field: str | None = None

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__(given.format or _NAME, given, _FILE.find(given.path, listing))
        data = self.files.read(self.path, files.MAX_FILE_BYTES)
        self._document = JsonFile(data, self.path, self.encoding)
        if not (tasks := items(self._document.root)):
            raise InputError(tr("{path} is not a list of Label Studio tasks.", path=self.path))
        if not any("data" in members(task) for task in tasks):
            self.writable = False  # Label Studio cannot read JSON-MIN back
            tasks = [Raw(msgspec.json.encode(_full_task(as_dict(content(row))))) for row in tasks]
        lists = {name for task in map(members, tasks) for name in task if items(task[name])}
        unannotated = "predictions" in lists and not lists & {"annotations", "completions"}
        self._section = "completions" if "completions" in lists else "annotations"
        if given.format == _PREDICTIONS or unannotated:
            self._section = "predictions"
        self._tasks: list[_Task] = []
        self._degrees: dict[int, float] = {}
        self._ellipses: dict[int, Json] = {}
        self._tag_places: list[int] = []
        """For each tag, its position among the choices of its result."""
        self._writer = RegionWriter()
        for name, task in self.tracked(list(self._chosen(tasks)), progress):
            self._read_task(name, task)
        self._leave_out_unlabelled()
        self.choose_tags()
        self.finish()

    def _chosen(self, tasks: list[Raw]) -> Iterator[tuple[str, _Task]]:
        """One annotation per image, or per image and annotator if those are told apart."""
        by_image = defaultdict[str, list[_Task]](list)
        unread = []
        for at, raw in enumerate(tasks):
            with self.reading(self.path, where := f"[{at}]"):
                parts = members(raw)
                own = by_image[_image_name(as_dict(content(parts.get("data"))))]
                listed = items(parts.get(self._section))
                usable = [e for e in listed if members(e) and not _is(e, "was_cancelled")]
                own += [
                    _Task(raw, e, where, _author(e) or f"#{n}") for n, e in enumerate(usable, 1)
                ]
                own += [] if usable else [_Task(raw, None, where)]
                others = (e for s in _SECTIONS if s != self._section for e in items(parts.get(s)))
                unread += [where for entry in others if items(members(entry).get("result"))]
        for name, own in by_image.items():
            own.sort(key=lambda t: (not _is(t.annotation, "ground_truth"), not t.annotation))
            chosen: dict[str, _Task] = {}
            if len({str(task.author) for task in own if task.annotation}) > 1:
                self.annotator_field = _AUTHOR if self._section != "predictions" else None
            for task in own:
                author = str(task.author) if self.input.by else ""
                if not chosen or (task.annotation and author not in chosen):
                    chosen[author] = task
                elif items(members(task.annotation).get("result")):
                    unread.append(task.where)
            yield from ((name, task) for task in chosen.values())
        if unread:
            kind = tr("An image's other annotations and predictions")
            self.faults.unscored(kind, (str(self.path), unread[0]), len(unread))

    def _read_task(self, name: str, task: _Task) -> None:
        image, data = len(self.images), as_dict(content(members(task.raw).get("data")))
        self._tasks.append(task)
        results = self.entries(image)
        size = next(filter(None, map(regions.size_in, results)), None)
        uploaded = re.sub(r"^[0-9a-f]{8}-", "", name)  # an upload gets a prefix
        alias, split = uploaded if uploaded != name else None, label_of(data.get("split"))
        self.images.append(ImageEntry(name, size=size, alias=alias, split=split))
        for positions in _regions(results):
            with self.reading(self.path, f"{task.where}, result[{positions[0]}]"):
                region = [results[position] for position in positions]
                if len(region) == 1 and (tags := _tags_in(region[0])):
                    score = region[0].get("score", content(members(task.annotation).get("score")))
                    for place, tag in (pair for pair in enumerate(tags) if pair[1]):
                        self.add_tag(image, Shape(tag, score=score_of(score)), (image, positions))
                        self._tag_places.append(place)
                else:
                    degrees = regions.degrees_of(shape := regions.shape_result(region))
                    self.add(image, regions.read(region), (image, positions))
                    if regions.is_ellipse(shape):
                        self._ellipses[len(self.handles) - 1] = shape
                    elif degrees:
                        self._degrees[len(self.handles) - 1] = degrees
                for result in region:
                    self._writer.learn(result)

    def _leave_out_unlabelled(self) -> None:
        """Nobody has said that the image of a skipped or untouched task is empty."""
        skipped = [at for at, task in enumerate(self._tasks) if task.annotation is None]
        if self._section != "predictions" and 0 < len(skipped) < len(self._tasks):
            for at in skipped:
                self.images[at] = self.images[at]._replace(listed=False)
            message = tr("Tasks that were skipped or never labelled are not part of the set.")
            place = str(self.path), self._tasks[skipped[0]].where
            self.faults.add("image-pairing", "note", message, place, len(skipped))

    def in_pixels(self, sizes: Ints) -> Objects:
        objects = super().in_pixels(sizes)
        if self.labels_images:
            return objects
        ellipses = {
            row: regions.ellipse_in(own, sizes[objects.image[row]], regions.degrees_of(own))
            for row, own in self._ellipses.items()
        }
        geometry.set_masks(objects, ellipses)
        if self._degrees:
            turned = self._degrees.items()
            corners = [geometry.rotated_corners(objects.xywh[row], by, 0) for row, by in turned]
            objects.set_corners(np.array(corners), np.array(list(self._degrees)))
        return objects

    def array_of(self, own_image: int) -> tuple[Raw | None, str]:
        return self._tasks[own_image].annotation, "result"

    def fields_of_image(self, own_image: int) -> Fields:
        data = as_dict(content(members((task := self._tasks[own_image]).raw).get("data")))
        read = _image_key(data), "split"
        fields = {name: value for name, value in data.items() if name not in read}
        is_told = self.input.by or _author(task.annotation) is not None
        return fields | {_AUTHOR: task.author if is_told else None}

    def capacity_for(self, row: Row) -> Capacity:
        has_brush = not self._writer.examples.keys().isdisjoint(("brush", "brushlabels"))
        capacity = super().capacity_for(row)
        return (
            replace(capacity, masks="any") if has_brush and isinstance(row.mask, Runs) else capacity
        )

    def cannot_hold(self, row: Row) -> Iterator[str]:
        yield from super().cannot_hold(row)
        if _has_hidden_points(row):
            yield tr("Label Studio cannot hold keypoints that are labelled but not visible")

    def rewrite(self, changes: Changes) -> dict[Path, bytes]:
        editor, tasks = self._document.editor(), list[Json]()
        text = self.files.originals[self.path].replace(b"\0", b"")  # enough to search UTF-16
        restored = "".join(row.former.record or "" for row in changes.written if row.former)
        taken = re.findall(rb"labelproof\d+", text + restored.encode())
        self._writer.restart(set(map(bytes.decode, taken)))
        ids = (content(members(task.raw).get("id")) for task in self._tasks)
        last = max([len(self._tasks), *(key for key in ids if isinstance(key, int))])
        for image, on_image in changes.by_image():
            for at, own in self._by_annotation(image, on_image).items():
                if at is None:
                    name, results = self.binding.images.names[image], self.new_entries(own)
                    tasks.append(_task(last + 1 + len(tasks), name, self._section, results))
                elif self._tasks[at].annotation is None:
                    annotation = {"result": self.new_entries(own)}
                    editor.resize_member(self._tasks[at].raw, self._section, (), [annotation])
                else:
                    self.edit_array(editor, at, own)
        editor.resize(self._document.root, items(self._document.root), (), tasks)
        return {self.path: self._document.encoded(editor)}

    def _by_annotation(self, image: int, changes: Changes) -> dict[int | None, Changes]:
        """Between people, an image is listed once for each of its annotations."""
        found = defaultdict[int | None, Changes](lambda: Changes({}, {}, []))
        for record, states in changes.edited.items():
            found[self.handles[record][0]].edited[record] = states
        for record, row in changes.deleted.items():
            found[self.handles[record][0]].deleted[record] = row
        for row in changes.added:
            own = row.signature.own_image if row.signature else self.own_images.get(image)
            found[own].added.append(row)
        return found

    def text_of_record(self, record: int) -> str | None:
        return None if self.labels_images else super().text_of_record(record)

    def edited(
        self, entries: list[Json], before: Row | None, after: Row, ids: GroupIds
    ) -> list[Json]:
        size, declared = self.binding.images.size(after.image), bool(self.known_size(after.image))
        points = named_points(after, self.points.skeleton_for(after))
        return self._writer.edited(entries, before, after, points, size, declared)

    def apply(self, entries: list[Json], changes: Changes) -> tuple[set[int], list[Json]]:
        if self.labels_images:
            return self._apply_to_tags(entries, changes)
        removed, added = super().apply(entries, changes)
        kept = [entry for at, entry in enumerate(entries) if at not in removed] + added
        gone = {str(entries[at].get("id")) for at in removed} - {str(e.get("id")) for e in kept}
        ends = (
            {str(entry[end]) for end in ("from_id", "to_id") if end in entry} for entry in entries
        )
        return removed | {at for at, own in enumerate(ends) if own & gone}, added  # and relations

    def _apply_to_tags(self, entries: list[Json], changes: Changes) -> tuple[set[int], list[Json]]:
        """Several tags may be the choices of one result."""
        lists = {at: value_of(e)[type_of(e)] for at, e in enumerate(entries) if _tags_in(e)}
        for record in (*changes.deleted, *changes.edited):
            own, place = lists[self.handles[record][1][0]], self._tag_places[record]
            name = (
                self.spelled(changes.edited[record][1]).name if record in changes.edited else None
            )
            is_path = name and isinstance(own[place], list)
            own[place] = [*own[place][:-1], name] if is_path else name
        added = list(map(self.spelled, changes.added))
        choices = [own for at, own in lists.items() if type_of(entries[at]) == "choices"]
        if choices and all(row.score is None for row in added):
            choices[0] += [row.name for row in added]
            added = []
        for own in lists.values():
            own[:] = [tag for tag in own if tag is not None]
        return {at for at, own in lists.items() if not own}, _tag_results(self._writer, added)


def _regions(results: list[Json]) -> list[list[int]]:
    """Results with one id are one region, unless several are complete shapes."""
    by_id = defaultdict[object, list[int]](list)
    for position, result in enumerate(results):
        by_id[str(result["id"]) if result.get("id") else position].append(position)
    found, parents = [], {}
    for key, own in by_id.items():
        is_repeated = sum(results[at].get("type") in regions.LABELLED for at in own) > 1
        found += [[at] for at in own] if is_repeated else [own]
        if regions.is_placed(results[own[0]]) and results[own[0]].get("type") != regions.KEYPOINT:
            parents[key] = found[-1]
    for own in found:
        first = results[own[0]]
        if (
            first.get("type") == regions.KEYPOINT
            and len(own) == 1
            and str(first.get("parentID")) in parents
        ):
            parents[str(first["parentID"])].append(own.pop())
    return list(filter(None, found))


def _tags_in(result: Json) -> list[str]:
    """The classes that a result gives the whole image. Of a path in a taxonomy, the last counts."""
    kind = type_of(result)
    listed = value_of(result).get(kind) if kind in ("choices", "taxonomy") else None
    if not isinstance(listed, list) or regions.is_placed(result):
        return []
    return [label_of(tag[-1] if isinstance(tag, list) and tag else tag) for tag in listed]


def _tag_results(writer: RegionWriter, rows: list[Row]) -> list[Json]:
    """One result for all, unless they have confidences of their own."""
    parts = [[row] for row in rows] if any(row.score is not None for row in rows) else [rows]
    return [
        writer.new("choices", "choice", {"choices": [row.name for row in part]}, None, _TAGS)
        | ({} if part[0].score is None else {"score": part[0].score})
        for part in filter(None, parts)
    ]


def _full_task(row: Json) -> Json:
    """From a row of JSON-MIN: the task's data, its id, each control's answers, and bookkeeping."""
    names = list(row)
    start = names.index("id") if "id" in row else len(names)
    end = names.index("annotator") if "annotator" in names[start:] else len(names)
    data, results = {}, []
    for at, (name, answer) in enumerate(row.items()):
        values = [as_dict(own) for own in answer] if isinstance(answer, list) else [as_dict(answer)]
        if start < at < end and isinstance(answer, str) and not is_photo(answer):
            values = [{"choices": [answer]}]
        if found := [_full_result(name, value) for value in values if value]:
            results += found
        elif at < start or (isinstance(answer, str) and is_photo(answer)):
            data[name] = answer
    is_labelled = results or row.get("annotator") is not None or row.get("annotation_id")
    annotation = {"completed_by": row.get("annotator"), "result": results}
    return {"data": data, "annotations": [annotation] if is_labelled else []}


def _full_result(control: str, value: Json) -> Json:
    """It has lost its type and its id. Results in the same place are of one region."""
    kinds = (name for name in value if name.endswith("labels") or name in ("choices", "taxonomy"))
    shape = "brush" if "rle" in value else "polygon" if "points" in value else "rectangle"
    shape = "ellipse" if "radiusX" in value else shape
    is_shape = shape != "rectangle" or "height" in value
    kind = next(kinds, "textarea" if "text" in value else shape if is_shape else "")
    sizes = {name: value[name] for name in ("original_width", "original_height") if name in value}
    place = [value.get(name) for name in ("x", "y", "width", "height", "points", "rle")]
    place += [value["radiusX"]] if shape == "ellipse" else []
    key = {"id": f"{zlib.crc32(repr(place).encode()):08x}"} if is_shape else {}
    return {"type": kind, "from_name": control, "value": value} | sizes | key


def _is(annotation: Raw | None, switch: str) -> bool:
    return content(members(annotation).get(switch)) is True


def _author(annotation: Raw | None) -> object:
    author = content(members(annotation).get(_AUTHOR))
    return as_dict(author).get("id", author)


def _image_key(data: Json) -> str | None:
    texts = {key: value for key, value in data.items() if isinstance(value, str) and value}
    photos = (key for key, value in texts.items() if is_photo(value.partition("?")[0]))
    return "image" if "image" in texts else next(photos, next(iter(texts), None))


def _image_name(data: Json) -> str:
    """The path in a task's address of its photo, without what Label Studio puts before it."""
    if (key := _image_key(data)) is None:
        raise Invalid(tr('A task has no image in "data"'))
    address: str = data[key].replace("\\", "/")
    if not re.match(r"/|\w+://", address):
        return address
    path = re.sub(r"^(\w+://[^/]*)?/(data/(upload/(\d+/)?|local-files/\?d=))?", "", address)
    return unquote(path.partition("?")[0]).replace("\\", "/") or address


def _task(key: int, name: str, section: str, results: list[Json], split: str = "") -> Json:
    data = {"image": name} | ({"split": split} if split else {})
    return {"id": key, "data": data, section: [{"result": results}]}


def _has_hidden_points(row: Row) -> bool:
    return row.score is None and any(point[2] == 1 for point in row.keypoints or ())


def _points(draft: Draft, row: Row) -> NamedPoints:
    if not row.keypoints:
        return {}
    points = named_points(row, fitting_skeleton(row, [draft.source.skeleton_of(row.name)]))
    if _has_hidden_points(row):
        return {name: [x, y, 2] for name, (x, y, _) in points.items()}
    return points


def _pose_losses(draft: Draft) -> Iterator[Loss]:
    posed = (
        [row for row in draft.rows() if row.keypoints] if KEYPOINTS in draft.objects.extra else []
    )
    if hidden := sum(map(_has_hidden_points, posed)):
        sentence = tr(
            "Label Studio cannot hold keypoints that are labelled but not visible. They become "
            "visible ({objects}).",
            objects=object_count(hidden),
        )
        yield Loss("hidden-keypoints", sentence)
    if posed:
        sentence = tr(
            "Label Studio has no skeletons. Keypoints keep their names, but their order, limbs "
            "and sigmas are not written ({objects}).",
            objects=object_count(len(posed)),
        )
        yield Loss("skeletons", sentence)


def _render(draft: Draft) -> dict[str, bytes]:
    images, names, writer, tasks = draft.images, draft.written_names(), RegionWriter(), []
    section = "predictions" if draft.count(Flag.SCORED) else "annotations"
    for image, rows in enumerate(draft.by_image()):
        size, declared = images.size(image), bool(images.size_known[image])
        if draft.source.labels_images:
            results = _tag_results(writer, rows)
        else:
            results = [
                result
                for row in rows
                for result in writer.edited([], None, row, _points(draft, row), size, declared)
            ]
        task = _task(image + 1, names[image], section, results, draft.split_of(image))
        tasks.append(json.dumps(task, ensure_ascii=False))
    return {"": f"[{', '.join(tasks)}]".encode()}


def _guess(file: Path) -> Recognised | None:
    head = files.peek(file)
    if not re.match(r"\s*\[", head):
        return None
    has_tasks = re.search(r'"(annotations|completions|predictions)"\s*:\s*\[', head)
    if has_tasks and re.search(r'"data"\s*:\s*\{|"from_name"', head):
        annotated = re.search(r'"(annotations|completions)"\s*:\s*\[\s*\{', head)
        return Recognised(tr("Label Studio tasks"), "ground_truth" if annotated else "predictions")
    is_short = re.search(
        r'"(rectangle|polygon|ellipse|brush)labels"\s*:\s*\[|"lead_time"\s*:', head
    )
    if is_short or re.search(r'"annotator"\s*:[^{}]{1,200}"annotation_id"\s*:', head):
        return Recognised(tr("Label Studio tasks, as JSON-MIN"), "ground_truth")
    return None


_FILE = SingleFile("Label Studio", (".json",), _guess)
TASKS = Format(tr("Label Studio, one JSON file"), LabelStudioSource, _FILE.recognise)
EXPORT = Export(
    ".json",
    _CAPACITY,
    _render,
    normalised=True,
    own_losses=_pose_losses,
    splits=True,
    verbatim=True,
    image_labels=True,
)
PREDICTIONS = Format(tr("The predictions in a Label Studio file"), LabelStudioSource)

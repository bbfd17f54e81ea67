"""LabelMe and its relatives, such as X-AnyLabeling: a JSON file per image."""

import base64
import io
import json
import math
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from msgspec import Raw

from labelproof.data import boxes
from labelproof.data.arrays import Floats
from labelproof.data.declarations import Skeleton
from labelproof.data.masks import Mask, Polygons, Runs, Size, rectangle
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import files, geometry
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Row
from labelproof.formats.exporting.draft import Draft, Export
from labelproof.formats.fields import Fields
from labelproof.formats.format import Format, Input, Recognised
from labelproof.formats.names import readable
from labelproof.formats.per_image import (
    PerImageSource,
    files_of,
    named_entry,
    named_files,
    recognised,
    sample,
)
from labelproof.formats.records import groups, orders
from labelproof.formats.records.groups import POINT, GroupIds, Member
from labelproof.formats.records.json_records import Json, JsonSource, edited_outlines, set_member
from labelproof.formats.records.values import (
    FLAGS,
    UNNAMED,
    Invalid,
    NamedPoints,
    Shape,
    Unscored,
    box_and_angle,
    changed_values,
    is_reshaped,
    label_of,
    plain_values,
    points_of,
    score_of,
    size_of,
)
from labelproof.formats.syntax.json_text import JsonFile, as_dict, content, members

_GEOMETRY = ("label", "points", "shape_type", "mask", "direction")
_ROTATED = ("oriented_rectangle", "rotation")  # LabelMe's name and X-AnyLabeling's
_FEWEST_POINTS = {"rectangle": 2, "circle": 2, "mask": 2, "polygon": 3} | dict.fromkeys(_ROTATED, 3)


class LabelMeSource(PerImageSource, JsonSource):
    suffix = ".json"
    capacity = Capacity(
        "LabelMe",
        FLAGS,
        masks="any",
        corners=True,
        keypoints=True,
        attributes=True,
        tracks=True,
        layers=True,
    )

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("labelme", given)
        self._documents: list[JsonFile] = []
        self._flags: list[Json] = []
        self._rotated = _ROTATED[0]
        self.ignored_regions: dict[int, list[Mask]] = {}
        for name, path in named_files(given.path, listing, self.suffix, progress):
            files.decode(data := self.files.read(path), path, encoding=self.encoding)
            try:
                document = JsonFile(data, path, self.encoding)
            except InputError as error:  # one broken file does not stop the rest
                where = str(error).removeprefix(str(path)).strip(", .")
                self.faults.invalid(tr("A file is not valid JSON"), (str(path), where))
            else:
                self._read_file(name, path, document)
        self.refuse_if_unreadable()
        self.choose_tags()
        flags = (name.strip() for flags in self._flags if self.labels_images for name in flags)
        self.finish(dict.fromkeys(name for name in flags if name not in ("", "__ignore__")))

    def _read_file(self, name: str, path: Path, document: JsonFile) -> None:
        top, image = members(document.root), len(self.images)
        if not top.keys() & {"shapes", "imagePath"}:
            return
        size = size_of(content(top.get("imageWidth")), content(top.get("imageHeight")))
        self.images.append(named_entry(name, path, label_of(content(top.get("imagePath"))), size))
        self._documents.append(document)
        self._flags.append(as_dict(content(top.get("flags"))))
        with self.reading(path, "flags"):
            for tag in (tag for tag, on in self._flags[-1].items() if on is True):
                self.add_tag(image, Shape(tag.strip()), (image, []))
        found = []
        for position, entry in enumerate(self.entries(image)):
            with self.reading(path, f"shapes[{position}]"):
                if (shape := _read_shape(entry, size)).label == "__ignore__":
                    self.ignored_regions.setdefault(image, []).append(_outline(shape))
                    raise Unscored(tr("Shapes labelled __ignore__"))
                found.append((shape, _group(entry), position))
                if entry.get("shape_type") in _ROTATED:
                    self._rotated = entry["shape_type"]
        for shape, positions in groups.joined(found):
            with self.reading(path, f"shapes[{positions[0]}]"):
                if not shape.has_outline and len(positions) == 1:
                    raise Unscored(tr("Points and lines"))
                self.add(image, shape, (image, positions))

    def array_of(self, own_image: int) -> tuple[Raw, str]:
        return self._documents[own_image].root, "shapes"

    def member_of(self, entry: Json) -> Member:
        return _member(entry)

    def fields_of_image(self, own_image: int) -> Fields:
        return {} if self.labels_images else self._flags[own_image]

    def other_fields(self) -> list[str]:
        embedded = (members(file.root).get("imageData", b"") for file in self._documents)
        return [tr("embedded photos")] * any(len(data) > len("null") for data in embedded)

    def edited(
        self, entries: list[Json], before: Row | None, after: Row, ids: GroupIds
    ) -> list[Json]:
        points = orders.named_points(after, self.points.skeleton_for(after))
        return _edited(entries, before, after, points, ids, self._rotated)

    def rewrite(self, changes: Changes) -> dict[Path, bytes]:
        touched = dict(changes.by_image())
        if self.labels_images:
            for image, own in self.own_images.items():
                if changes.renamed.keys() & self._flags[own].keys():
                    touched.setdefault(image, Changes({}, {}, [], renamed=changes.renamed))
        return {self.file_for(at): self._edited_file(at, own) for at, own in touched.items()}

    def _edited_file(self, image: int, changes: Changes) -> bytes:
        if (own := self.own_images.get(image)) is None:
            images, folder = self.binding.images, self.file_for(image).parent
            photo = images.photos[image] or folder / images.names[image].rpartition("/")[2]
            place, size = Path(os.path.relpath(photo, folder)).as_posix(), self.known_size(image)
            if self.labels_images:
                return _document(place, size, [], self._edited_flags({}, changes))
            return _document(place, size, self.new_entries(changes), {})
        editor = (document := self._documents[own]).editor()
        if self.labels_images:
            editor.update(document.root, {"flags": self._edited_flags(self._flags[own], changes)})
        else:
            self.edit_array(editor, own, changes)
        return document.encoded(editor)

    def _edited_flags(self, flags: Json, changes: Changes) -> Json:
        old = [*changes.deleted.values(), *(before for before, _ in changes.edited.values())]
        off = {self.spelled(row).name for row in old}
        edited = {
            changes.renamed.get(name, name): on and name.strip() not in off
            for name, on in flags.items()
        }
        return edited | {self.spelled(row).name: True for row in changes.written}


def _group(entry: Json) -> str | None:
    return None if entry.get("group_id") is None else str(entry["group_id"])


def _member(entry: Json) -> Member:
    group, kind = _group(entry), entry.get("shape_type") or "polygon"
    if kind in ("polygon", "circle"):
        return Member(group, label_of(entry.get("label")))
    return Member(group, POINT if kind == "point" else None)


def _read_shape(entry: Json, size: Size | None) -> Shape:
    kind, label = str(entry.get("shape_type") or "polygon"), label_of(entry.get("label"))
    if kind == "point" and entry.get("group_id") is not None:
        return Shape(POINT, points={label: _read_point(entry)})
    if kind in ("point", "points", "line", "linestrip"):
        raise Unscored(tr("Points and lines"))
    if kind not in _FEWEST_POINTS:
        raise Invalid(tr('A shape has an unknown "shape_type"'))
    if not label:
        raise Invalid(tr("An object has no class"))
    values = {name: value for name, value in entry.items() if name not in _GEOMETRY}
    for section in entry.get("attributes"), entry.get("flags"):
        values |= as_dict(section) if section else {}
    if not isinstance(score := values.get("score"), str):
        score_of(score)  # one that is no plain value is a fault too
    shape = Shape.described(label, plain_values(values))
    points = points_of(entry.get("points"), _FEWEST_POINTS[kind])
    if kind == "rectangle":
        xs, ys = points.T.tolist()
        shape.box = [min(xs), min(ys), max(xs), max(ys)]
    elif kind == "circle":
        centre, rim = geometry.rounded(points[:2])
        shape.mask = geometry.ellipse(centre, np.hypot(*geometry.rounded(rim - centre)))
    elif kind == "mask":
        shape.mask = _read_mask(entry.get("mask"), points[0], size)
    elif kind in _ROTATED and len(points) == 4:
        shape.corners = points
    else:
        shape.mask = Polygons([points.ravel().tolist()])
    return shape


def _outline(shape: Shape) -> Mask:
    if shape.corners is not None:
        return Polygons([shape.corners.ravel().tolist()])
    return shape.mask or rectangle(boxes.from_corners(shape.box))


def _read_point(entry: Json) -> list[float]:
    """A point that is flagged as occluded or difficult is labelled, but not visible."""
    x, y = geometry.rounded(points_of(entry.get("points"), 1)[0]).tolist()
    hidden = entry.get("difficult") is True or as_dict(entry.get("flags")).get("occluded") is True
    return [x, y, score_of(entry.get("score")) or (1.0 if hidden else 2.0)]


def _read_mask(encoded: object, corner: Floats, size: Size | None) -> Runs:
    from PIL import Image

    if not size:
        raise Invalid(tr("A mask is on an image that has no size"))
    try:
        with Image.open(io.BytesIO(base64.b64decode(str(encoded))), formats=["PNG"]) as png:
            if png.width > 2 * size[0] or png.height > 2 * size[1]:
                raise Invalid(tr("A mask is far larger than its image"))
            patch = np.asarray(png.convert("L")) > 0
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise Invalid(tr("A mask is not a PNG in base64")) from error
    return Runs.from_patch(patch, int(corner[0]), int(corner[1]), size)


def _edited(
    entries: list[Json],
    before: Row | None,
    after: Row,
    points: NamedPoints,
    ids: GroupIds,
    rotated: str = _ROTATED[0],
) -> list[Json]:
    """`rotated` is what the set calls a rotated rectangle."""
    own, group = list(map(_member, entries)), entries[0].get("group_id") if entries else None
    edit = partial(_edit_outline, rotated=rotated)
    old = [entry for entry in entries if entry.get("shape_type") != "point"]
    outlines = list(edited_outlines(old, before, after, edit))
    is_bare = after.name == UNNAMED and len(points) > 1 and not changed_values(None, after)
    if not (outlines or is_bare):  # points say nothing of their object
        outlines = old[:1] or [{}]
        edit(outlines[0], None, after)
    new = [*outlines, *_edited_points(entries[len(old) :], points)]
    regrouped = ids.new_for(after, own, len(new) > 1, bool(points))
    for entry in new:
        if regrouped or group is not None:
            entry["group_id"] = regrouped or group
    return new


def _new_entry(label: str, kind: str) -> Json:
    return {"label": label, "points": [], "group_id": None, "shape_type": kind, "flags": {}}


def _edit_outline(entry: Json, before: Row | None, after: Row, rotated: str) -> None:
    if not entry:
        entry |= _new_entry(after.name, "")
    if before and before.name != after.name:
        entry["label"] = after.name
    if is_reshaped(before, after):
        shift = before and geometry.shift_between(before.mask, after.mask)
        if shift is not None and entry.get("shape_type") == "circle":
            moved = geometry.rounded(points_of(entry["points"], 2)) + shift
            entry["points"] = geometry.rounded(moved).tolist()
        else:
            entry |= ({"mask": None} if entry.get("mask") else {}) | _geometry(
                entry, after, rotated
            )
    flags, others = as_dict(entry.get("flags")), as_dict(entry.get("attributes"))
    for name, value in changed_values(before, after, entry | flags | others).items():
        if isinstance(value, bool) and (name in flags or name not in entry | others):
            entry["flags"] = flags = flags | {name: value}
            continue
        flags.pop(name, None)  # LabelMe refuses a file with other flags than switches
        if name == "score" or (name in entry and name not in _new_entry("", "") | others):
            set_member(entry, name, value)
        elif value is not None or name in others:
            set_member(others, name, value)
            entry["attributes"] = others


def _geometry(entry: Json, row: Row, rotated: str) -> Json:
    if isinstance(row.mask, Polygons):
        return {"points": row.mask.outlines()[0].tolist(), "shape_type": "polygon"}
    if isinstance(row.mask, Runs):
        from PIL import Image

        patch, left, top = row.mask.patch()
        Image.fromarray(patch.astype(np.uint8)).save(png := io.BytesIO(), "PNG")
        points = [[left, top], [left + patch.shape[1] - 1, top + patch.shape[0] - 1]]
        mask = base64.b64encode(png.getvalue()).decode()
        return {"points": points, "shape_type": "mask", "mask": mask}
    kind, upright = entry.get("shape_type"), geometry.corner_points(row.xywh).tolist()
    if row.corners or kind in _ROTATED:
        kind = kind if kind in _ROTATED else rotated
        angle = {"direction": math.radians(box_and_angle(row)[1])} if kind == _ROTATED[1] else {}
        return {"points": row.corners or upright, "shape_type": kind} | angle
    if kind == "rectangle" and len(entry["points"]) == 4:
        return {"points": upright}
    ends = geometry.rounded(boxes.corners(row.xywh)).reshape(2, 2)
    return {"points": ends.tolist(), "shape_type": "rectangle"}


def _edited_points(entries: list[Json], points: NamedPoints) -> Iterator[Json]:
    present: dict[str, Json] = {}
    for entry in entries:
        present[groups.unused_name(label_of(entry.get("label")), present)] = entry
    for name in (name for name in present | points if name in points):
        entry, (x, y, visibility) = present.get(name) or _new_entry(name, "point"), points[name]
        was = _read_point(entry) if name in present else [None, None, 2]
        if [x, y] != was[:2]:
            entry["points"] = [[x, y]]
        if visibility != was[2]:
            set_member(entry, "score", None if visibility in (1, 2) else visibility)
            if "difficult" in entry:
                entry["difficult"] = visibility == 1
            if "difficult" not in entry or "occluded" in as_dict(entry.get("flags")):
                entry["flags"] = as_dict(entry.get("flags")) | {"occluded": visibility == 1}
        yield entry


def _document(photo: str, size: Size | None, shapes: list[Json], flags: Json) -> bytes:
    width, height = size or (None, None)
    top = {"version": "5.5.0", "flags": flags, "shapes": shapes, "imagePath": readable(photo)}
    rest = {"imageData": None, "imageHeight": height, "imageWidth": width}
    return json.dumps(top | rest, indent=2, ensure_ascii=False).encode()


def _render(draft: Draft) -> dict[str, bytes]:
    contents, skeletons = [], dict[str, Skeleton]()
    for image, rows in enumerate(draft.by_image()):
        ids, shapes, flags = GroupIds(), [], {}
        if draft.source.labels_images:
            flags = dict.fromkeys(draft.classes, False) | {row.name: True for row in rows}
        for row in () if flags else rows:
            points = {}
            if row.keypoints:
                skeleton = orders.fitting_skeleton(row, [draft.source.skeleton_of(row.name)])
                points = orders.named_points(row, skeletons.setdefault(row.name, skeleton))
            shapes += _edited([], None, row, points, ids)
        contents.append(_document(draft.path_to_photo(image), draft.size(image), shapes, flags))
    pinned = {orders.SKELETONS_SUFFIX: orders.pinned_text(skeletons)} if skeletons else {}
    return draft.per_image(".json", contents) | pinned


def _is_labelme(path: Path) -> bool:
    if path.suffix.lower() != ".json" or not (head := files.peek(path)).lstrip().startswith("{"):
        return False
    return bool(re.search(r'"(imagePath|imageData|shape_type)"\s*:', head))


def _recognise(path: Path, listing: list[str]) -> Recognised | None:
    paths = files_of(path, listing, ".json")
    if not (found := list(filter(_is_labelme, sample(paths)))):
        return None
    scored = any(re.search(r'"score"\s*:\s*\d', files.peek(file)) for file in found)
    return recognised("LabelMe", paths, scored)


LABELME = Format(tr("LabelMe, a JSON file per image"), LabelMeSource, _recognise)
EXPORT = Export(
    "", LabelMeSource.capacity, _render, _is_labelme, photo_folder="", image_labels=True
)

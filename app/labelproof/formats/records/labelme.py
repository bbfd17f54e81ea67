"""LabelMe: a JSON file per image."""

import base64
import io
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Raw
from msgspec.structs import replace

from labelproof.data import boxes
from labelproof.data.arrays import Floats
from labelproof.data.masks import Polygons, Runs, Size
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.formats import files, geometry
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Row
from labelproof.formats.exporting.draft import Draft, Export
from labelproof.formats.fields import Fields
from labelproof.formats.format import Format, Input, Recognised
from labelproof.formats.per_image import (
    PerImageSource,
    files_of,
    named_entry,
    named_files,
    recognised,
    sample,
)
from labelproof.formats.records import groups
from labelproof.formats.records.base import RecordSource
from labelproof.formats.records.groups import Group, GroupIds
from labelproof.formats.records.values import (
    SWITCHES,
    Invalid,
    Shape,
    Unscored,
    flags_of,
    label_of,
    points_of,
    score_of,
    size_of,
)
from labelproof.formats.syntax.json_text import JsonFile, as_dict, content, items, members

_READ = ("label", "points", "shape_type", "mask", "score", "flags", *SWITCHES)


class LabelMeSource(PerImageSource, RecordSource[dict[int, Raw]]):
    """A record is its shapes, by their positions in the file."""

    suffix = ".json"
    capacity = Capacity("LabelMe", sum(SWITCHES.values()), masks="any")

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("labelme", given.path)
        self._documents: list[JsonFile] = []
        for name, path in named_files(given.path, listing, self.suffix, progress):
            data = self.files.read(path)
            try:
                document = JsonFile(data, path)
            except InputError as error:
                where = str(error).removeprefix(str(path)).strip(", .")
                self.faults.invalid("A file is not valid JSON", (str(path), where))
            else:
                self._read_file(name, path, document)
        self.refuse_if_unreadable()
        self.finish(given)

    def _read_file(self, name: str, path: Path, document: JsonFile) -> None:
        top = members(document.root)
        if not top.keys() & {"shapes", "imagePath"}:
            return
        size = size_of(content(top.get("imageWidth")), content(top.get("imageHeight")))
        self.images.append(named_entry(name, path, label_of(content(top.get("imagePath"))), size))
        self._documents.append(document)
        found = []
        for position, raw in enumerate(items(top.get("shapes"))):
            with self.reading(path, f"shapes[{position}]"):
                shape = as_dict(content(raw))
                found.append((_read_shape(shape, size), _group_of(shape), (position, raw)))
        for whole, parts in groups.joined(found):
            with self.reading(path, f"shapes[{parts[0][0]}]"):
                self.add(len(self.images) - 1, whole, dict(parts))

    def fields_of_record(self, record: int) -> Fields:
        shape = content(next(iter(self.handles[record].values())))
        fields = shape | as_dict(shape.get("flags"))
        return {name: value for name, value in fields.items() if name not in _READ}

    def fields_of_image(self, own_image: int) -> Fields:
        return as_dict(content(members(self._documents[own_image].root).get("flags")))

    def other_fields(self) -> list[str]:
        embedded = (members(file.root).get("imageData", b"") for file in self._documents)
        return ["embedded photos"] * any(len(data) > len("null") for data in embedded)

    def rewrite(self, changes: Changes) -> dict[Path, bytes]:
        return {self.file_for(at): self._edited(at, own) for at, own in changes.by_image()}

    def _edited(self, image: int, changes: Changes) -> bytes:
        new_rows = list(map(self.spelled, changes.added))
        if image not in self.own_images:
            return _document(self.binding.images.names[image], self.known_size(image), new_rows)
        document = self._documents[self.own_images[image]]
        editor = document.editor()
        shapes = (as_dict(content(raw)) for raw in items(members(document.root).get("shapes")))
        ids = GroupIds(Group(label_of(s.get("label")), _group_of(s) or "") for s in shapes)
        removed = [position for record in changes.deleted for position in self.handles[record]]
        added = []
        for record, edit in changes.edited.items():
            before, after = map(self.spelled, edit)
            raws = self.handles[record]
            first = content(next(iter(raws.values())))
            group = ids.new_for(after, before, _group_of(first))
            regrouped = {} if group is None else {"group_id": group}
            changed, gone, come = groups.paired(raws, before, after)
            for position, old, new in changed:
                fields = _changed_fields(content(raws[position]), old, new)
                editor.update(raws[position], fields | regrouped)
            removed += gone
            added += [_new_shape(new, first.get("group_id")) | regrouped for new in come]
        editor.resize_member(document.root, "shapes", removed, added + _new_shapes(new_rows, ids))
        return document.encoded(editor)


def _group_of(shape: dict[str, Any]) -> str | None:
    return None if shape.get("group_id") is None else str(shape["group_id"])


def _read_shape(shape: dict[str, Any], size: Size | None) -> Shape:
    kind, label = shape.get("shape_type") or "polygon", label_of(shape.get("label"))
    if label == "__ignore__":
        raise Unscored("Shapes labelled __ignore__")
    if kind in ("point", "points", "line", "linestrip"):
        raise Unscored("Points and lines")
    if kind not in ("rectangle", "circle", "mask", "polygon", "oriented_rectangle", "rotation"):
        raise Invalid('A shape has an unknown "shape_type"')
    flags = flags_of(shape | as_dict(shape.get("flags")))
    found = Shape(label, score=score_of(shape.get("score")), flags=flags)
    points = points_of(shape.get("points"), 2 if kind in ("rectangle", "circle", "mask") else 3)
    if kind == "rectangle":
        return replace(found, corners=[*points.min(axis=0), *points.max(axis=0)])
    if kind == "circle":
        centre, rim = geometry.rounded(points[:2])
        return replace(
            found, mask=geometry.ellipse(centre, np.hypot(*geometry.rounded(rim - centre)))
        )
    if kind == "mask":
        return replace(found, mask=_read_mask(shape.get("mask"), points[0], size))
    return replace(found, mask=Polygons([points.ravel().tolist()]))


def _read_mask(encoded: object, corner: Floats, size: Size | None) -> Runs:
    from PIL import Image

    if not size:
        raise Invalid("A mask is on an image that has no size")
    try:
        with Image.open(io.BytesIO(base64.b64decode(str(encoded))), formats=["PNG"]) as png:
            if png.width > 2 * size[0] or png.height > 2 * size[1]:
                raise Invalid("A mask is far larger than its image")
            patch = np.asarray(png.convert("L")) > 0
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise Invalid("A mask is not a PNG in base64") from error
    return Runs.from_patch(patch, int(corner[0]), int(corner[1]), size)


def _geometry(row: Row) -> dict[str, Any]:
    if isinstance(row.mask, Polygons):
        return {"points": row.mask.outlines()[0].tolist(), "shape_type": "polygon"}
    if not isinstance(row.mask, Runs):
        corners = geometry.rounded(boxes.corners(row.xywh)).reshape(2, 2)
        return {"points": corners.tolist(), "shape_type": "rectangle"}
    from PIL import Image

    patch, left, top = row.mask.patch()
    Image.fromarray(patch.astype(np.uint8)).save(png := io.BytesIO(), "PNG")
    points = [[left, top], [left + patch.shape[1] - 1, top + patch.shape[0] - 1]]
    mask = base64.b64encode(png.getvalue()).decode()
    return {"points": points, "shape_type": "mask", "mask": mask}


def _changed_fields(shape: dict[str, Any], before: Row, after: Row) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if after.name != before.name:
        fields["label"] = after.name
    if after.score != before.score:
        fields["score"] = after.score
    if switched := {n: after.has(f) for n, f in SWITCHES.items() if after.has(f) != before.has(f)}:
        fields["flags"] = as_dict(shape.get("flags")) | switched
    if after.mask != before.mask or not (after.mask or after.has_shape_of(before)):
        shift = geometry.shift_between(before.mask, after.mask)
        if shift is None:
            fields |= ({"mask": None} if shape.get("mask") else {}) | _geometry(after)
        else:  # a circle stays a circle
            points = geometry.rounded(geometry.rounded(points_of(shape["points"], 2)) + shift)
            is_circle = shape.get("shape_type") == "circle"
            fields["points"] = points.tolist() if is_circle else _geometry(after)["points"]
    return fields


def _new_shape(row: Row, group: object) -> dict[str, Any]:
    flags = {name: True for name, flag in SWITCHES.items() if row.has(flag)}
    shape = {"label": row.name, **_geometry(row), "group_id": group, "flags": flags}
    return shape if row.score is None else shape | {"score": row.score}


def _new_shapes(rows: list[Row], ids: GroupIds) -> list[dict[str, Any]]:
    grouped = [(row, ids.new_for(row)) for row in rows]
    return [_new_shape(part, group) for row, group in grouped for part in groups.parts_of(row)]


def _document(name: str, size: Size | None, rows: list[Row]) -> bytes:
    width, height = size or (None, None)
    top = {"version": "5.5.0", "flags": {}, "shapes": _new_shapes(rows, GroupIds())}
    photo = {"imagePath": name.rpartition("/")[2], "imageData": None}
    sides = {"imageHeight": height, "imageWidth": width}
    return json.dumps(top | photo | sides, indent=2, ensure_ascii=False).encode()


def _render(draft: Draft) -> dict[str, bytes]:
    contents = (
        _document(draft.images.names[image], draft.size(image), rows)
        for image, rows in enumerate(draft.by_image())
    )
    return draft.per_image(".json", contents)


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


LABELME = Format("LabelMe, a JSON file per image", LabelMeSource, _recognise)
EXPORT = Export("", LabelMeSource.capacity, _render, _is_labelme)

"""COCO panoptic's JSON file: finding it and its maps, its records, and writing edits into both."""

import json
import re
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from labelproof.data.objects import Flag
from labelproof.data.problems import InputError
from labelproof.data.words import tr, tr_later
from labelproof.formats import files
from labelproof.formats.changes import Key, Row
from labelproof.formats.coco import schema
from labelproof.formats.coco.schema import Document, Finite
from labelproof.formats.format import Recognised, SingleFile
from labelproof.formats.maps import image_files
from labelproof.formats.maps.map_folders import has_own_maps
from labelproof.formats.maps.new_files import fresh_ids, geometry_of, id_png, segment_fields
from labelproof.formats.maps.png import COLOUR_BITS, Picture
from labelproof.formats.maps.repainting import EditedMap, Repainted
from labelproof.formats.maps.scans import MAX_VALUE, CannotHold
from labelproof.formats.syntax.json_text import JsonEditor

_FILES_SOUGHT = 20


class SegmentInfo(Struct, gc=False):
    id: Annotated[int, Meta(ge=0, le=MAX_VALUE)]
    category_id: int | str
    iscrowd: bool | float | str | None = None
    area: float | None = None
    score: Finite | None = None


class PanopticAnnotation(Struct, gc=False):
    image_id: int | str
    segments_info: Raw
    file_name: str | None = None


class PanopticCategory(schema.Category, gc=False):
    isthing: bool | float | str | None = None
    color: Any = None


def segment_list(annotation: PanopticAnnotation) -> Document:
    """An image's segments, as a document that is one list."""
    return Document(b"", b"", {"": annotation.segments_info})


def segments_of(
    annotation: PanopticAnnotation, reject: Callable[[int, str], None] = lambda index, cause: None
) -> list[SegmentInfo | None]:
    """With None for the entries that were rejected."""
    try:
        return segment_list(annotation).decode("", SegmentInfo, reject)
    except msgspec.ValidationError:
        reject(0, tr('"segments_info" is not a list'))
        return []


def find_json(path: Path, listing: list[str]) -> Path:
    return _json_beside(path) or _JSON.find(path, listing)


def recognise(path: Path, listing: list[str]) -> Recognised | None:
    if beside := _json_beside(path):
        return _guess(beside)
    own = [name for name in listing if "/" not in name]
    found = _JSON.recognise(path, own)
    if found or len(own) == len(listing):
        return found
    found = _JSON.recognise(path, listing)
    return None if found and has_own_maps(path, listing) else found


def png_folder(json_file: Path, names: list[str]) -> Path:
    """The folder named after the JSON file, or else the only one beside it that has the maps."""
    usual = json_file.with_suffix("")
    if usual.is_dir() or not names:
        return usual
    beside, subfolders = files.list_folder(json_file.parent)
    free = [json_file.parent / name for name in subfolders if f"{name}.json" not in beside]
    fitting = [
        folder
        for folder in (json_file.parent, *free)
        if any((folder / name).is_file() for name in names[:_FILES_SOUGHT])
        and not re.search("image|img|photo", folder.name if folder in free else "", re.I)
    ]
    if len(fitting) != 1:
        raise InputError(
            tr(
                tr_later(
                    "The PNG files of {path}, such as {name}, are in several folders beside it. "
                    "Put them in {usual}."
                )
                if fitting
                else tr_later(
                    "The PNG files of {path}, such as {name}, are in no folder beside it. "
                    "Put them in {usual}."
                ),
                path=json_file,
                name=names[0],
                usual=usual,
            )
        )
    return fitting[0]


def _json_beside(folder: Path) -> Path | None:
    """The panoptic file that a folder of PNG files is named after."""
    beside = Path(f"{folder.absolute()}.json")
    return beside if folder.is_dir() and beside.is_file() and _guess(beside) else None


def _guess(file: Path) -> Recognised | None:
    if file.suffix.lower() != ".json":
        return None
    ends = files.peek(file) + files.peek(file, tail=True)
    if '"segments_info"' not in ends:
        return None
    if '"area"' in ends and '"score"' not in ends and "pred" not in file.stem.lower():
        return Recognised(tr("COCO panoptic dataset"), "ground_truth")
    return Recognised(tr("COCO panoptic predictions"), "predictions")


_JSON = SingleFile("COCO panoptic", (".json",), _guess)


class PanopticWriter:
    """One save: it starts from the files as first read."""

    def __init__(
        self,
        document: Document,
        categories: dict[Key, tuple[int, PanopticCategory]],
        key_of: Callable[[str], Key | None],
        used_keys: Callable[[], set[Key]],
    ) -> None:
        self._document, self._categories = document, categories
        self._key_of, self._used_keys = key_of, used_keys
        self._editor = JsonEditor(document.text, document.parsed)
        self._new_categories: dict[str, dict[str, Any]] = {}

    def rename(self, names: dict[Key, str]) -> None:
        items = self._document.items("categories")
        for key, name in names.items():
            self._editor.update(items[self._categories[key][0]], {"name": name})

    def rewritten(self, edited: EditedMap, annotation: PanopticAnnotation) -> bytes:
        """The PNG with its edits. Those of the JSON are collected for `result`."""
        infos = segments_of(annotation)
        picture = image_files.decode(edited.data)
        taken = {info.id for info in infos if info} | set(edited.decode().values.tolist())
        free = fresh_ids(taken, COLOUR_BITS if picture.palette else min(picture.bits, COLOUR_BITS))
        ids = [row.values or (next(free, MAX_VALUE + 1),) for row in edited.live]
        change = edited.repainted(ids, void=0)
        if bytes(annotation.segments_info)[:1] != b"[":
            raise CannotHold(tr('The "segments_info" of an image is not a list'))

        geometry = geometry_of(change.after)
        repainted = {*change.values.tolist(), *change.before.values[change.runs].tolist()}
        row_of = {one: row for row, own in zip(edited.live, ids, strict=True) for one in own}
        items, removed = segment_list(annotation).items(""), []
        for index, (info, item) in enumerate(zip(infos, items, strict=True)):
            if info and info.id in repainted and info.id not in geometry and info.id:
                removed.append(index)
            elif info and (row := row_of.get(info.id)) and row.before:
                fields = self._changed_fields(row.before, row.after)
                if info.id in repainted:
                    stated = json.loads(bytes(item))
                    fields |= {k: new for k, new in geometry[info.id].items() if k in stated}
                self._editor.update(item, fields)
        added = [
            {"id": new, **self._fields(row.after), **geometry[new]}
            for new, row in row_of.items()
            if row.before is None and new in geometry
        ]
        self._editor.resize(annotation.segments_info, items, removed, added)
        return _with_ids(edited.data, picture, change)

    def result(self) -> bytes:
        if new := list(self._new_categories.values()):
            document = self._document
            array, items = document.sections["categories"], document.items("categories")
            self._editor.resize(array, items, (), new)
        return self._editor.result()

    def _changed_fields(self, before: Row, after: Row) -> dict[str, Any]:
        old, new = (
            self._fields(before, as_read=True),
            self._fields(after, before.name == after.name),
        )
        return {name: new.get(name) for name in old | new if old.get(name) != new.get(name)}

    def _fields(self, row: Row, as_read: bool = False) -> dict[str, Any]:
        """A class that is used `as_read` needs no entry among the categories."""
        category = self._key_of(row.name) if as_read else self._category_id(row)
        return segment_fields(row, category)

    def _category_id(self, row: Row) -> Key:
        listed, key = self._categories, self._key_of(row.name)
        if key is not None and (key in listed or not listed):
            return listed[key][1].id if listed else key
        if not listed:
            raise CannotHold(
                tr('The file has no list of categories, and so no id for "{name}"', name=row.name)
            )
        if row.name not in self._new_categories:
            used = {
                *self._used_keys(),
                *(new["id"] for new in self._new_categories.values()),
            }
            highest = max([0, *(known for known in listed if isinstance(known, int))])
            new_id = next(n for n in count(highest + 1) if n not in used) if key is None else key
            is_thing = int(not row.has(Flag.STUFF))
            self._new_categories[row.name] = {"id": new_id, "name": row.name, "isthing": is_thing}
        category_id: Key = self._new_categories[row.name]["id"]
        return category_id


def _with_ids(data: bytes, picture: Picture, change: Repainted) -> bytes:
    if not len(change.values):
        return data
    if picture.palette:  # the ids are its colours, and there may now be too many
        return id_png(change.after)
    return image_files.encode_like(data, picture.repainted(change))

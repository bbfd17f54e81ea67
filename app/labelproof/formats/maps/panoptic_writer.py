"""Writing edits into a COCO panoptic set: its PNG files, and the text of its JSON."""

import json
from itertools import count
from typing import TYPE_CHECKING, Any

from labelproof.data.objects import Flag
from labelproof.formats.changes import Row
from labelproof.formats.maps import pictures
from labelproof.formats.maps.limits import MAX_VALUE, CannotHold
from labelproof.formats.maps.new_files import fresh_ids, geometry_of, id_png, segment_fields
from labelproof.formats.maps.panoptic_schema import segment_list, segments_of
from labelproof.formats.maps.picture import COLOUR_BITS, Picture
from labelproof.formats.maps.repainting import EditedMap, Repainted
from labelproof.formats.source import Key
from labelproof.formats.syntax.json_text import JsonEditor

if TYPE_CHECKING:
    from labelproof.formats.maps.panoptic import PanopticSource


class PanopticWriter:
    """One save: it starts from the files as first read."""

    def __init__(self, source: "PanopticSource") -> None:
        self._source = source
        self._editor = JsonEditor(source.document.text, source.document.parsed)
        self._new_categories: dict[str, dict[str, Any]] = {}

    def rewritten(self, edited: EditedMap) -> bytes:
        """The PNG with its edits. Those of the JSON are collected for `result`."""
        annotation = self._source.annotations[self._source.own_images[edited.image]][1]
        infos = segments_of(annotation)
        picture = pictures.decode(edited.data)
        taken = {info.id for info in infos if info} | set(edited.decode().values.tolist())
        free = fresh_ids(taken, COLOUR_BITS if picture.palette else min(picture.bits, COLOUR_BITS))
        ids = [row.values or (next(free, MAX_VALUE + 1),) for row in edited.live]
        change = edited.repainted(ids, void=0)
        if bytes(annotation.segments_info)[:1] != b"[":
            raise CannotHold('The "segments_info" of an image is not a list')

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
            document = self._source.document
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
        category = self._source.key_of(row.name) if as_read else self._category_id(row)
        return segment_fields(row, category)

    def _category_id(self, row: Row) -> Key:
        listed, key = self._source.categories, self._source.key_of(row.name)
        if key is not None and (key in listed or not listed):
            return listed[key][1].id if listed else key
        if not listed:
            raise CannotHold(f'The file has no list of categories, and so no id for "{row.name}"')
        if row.name not in self._new_categories:
            used = {
                *self._source.used_keys(),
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
    return pictures.encode_like(data, picture.repainted(change))

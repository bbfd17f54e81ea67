"""Apple's Create ML: a JSON list of images, whose boxes have a centre and a size in pixels."""

import re
from pathlib import Path

from labelproof.data.masks import Size
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import files, geometry
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Row
from labelproof.formats.format import Format, Input, Recognised, SingleFile
from labelproof.formats.records.groups import GroupIds
from labelproof.formats.records.json_records import Json, JsonFileSource, set_member
from labelproof.formats.records.values import (
    FLAGS,
    Shape,
    changed_values,
    coordinates,
    is_reshaped,
    label_of,
    plain_values,
)
from labelproof.formats.source import ImageEntry
from labelproof.formats.syntax.json_text import JsonEditor, as_dict, content, items, members, plain

_BOX = ("x", "y", "width", "height")
_MEMBERS = {"image": "imagefilename", "annotations": "annotation"}
"""Each has two spellings."""


class CreateMlSource(JsonFileSource):
    capacity = Capacity("Create ML", FLAGS, attributes=True, tracks=True, layers=True)

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("createml", given, _FILE.find(given.path, listing))
        self._names = list(_MEMBERS)
        for at, raw in enumerate(self.tracked(items(self.document.root), progress)):
            own = members(raw)
            self._names = [other if other in own else name for name, other in _MEMBERS.items()]
            image = ImageEntry(label_of(content(own.get(self._names[0]))))
            self.read_image(image, raw, self._names[1], f"[{at}]")
        self.finish()

    def read_entry(self, entry: Json, size: Size | None) -> Shape:
        values = plain_values({_score(name): own for name, own in entry.items() if name != "label"})
        shape = Shape.described(label_of(entry.get("label")), values)
        x, y, width, height = coordinates(map(as_dict(entry.get("coordinates")).get, _BOX))
        shape.box = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        return shape

    def edited(
        self, entries: list[Json], before: Row | None, after: Row, ids: GroupIds
    ) -> list[Json]:
        entry = entries[0] if entries else {}
        if label_of(entry.get("label")) != after.name:
            entry["label"] = after.name
        if is_reshaped(before, after):
            centre = (after.xywh[:2] + after.xywh[2:] / 2).round(7)  # halves need a decimal more
            box = map(plain, [*centre.tolist(), *geometry.rounded(after.xywh[2:]).tolist()])
            entry["coordinates"] = as_dict(entry.get("coordinates")) | dict(
                zip(_BOX, box, strict=True)
            )
        for name, value in changed_values(before, after, entry).items():
            set_member(
                entry, "confidence" if name == "score" and name not in entry else name, value
            )
        return [entry]

    def add_images(self, editor: JsonEditor, new: dict[int, list[Json]]) -> None:
        (image, array), root, names = self._names, self.document.root, self.binding.images.names
        editor.resize(root, items(root), (), [{image: names[at], array: new[at]} for at in new])


def _score(name: str) -> str:
    return "score" if name == "confidence" else name


def _guess(file: Path) -> Recognised | None:
    head = files.peek(file)
    is_list = re.match(r"\s*\[", head) and re.search(r'"image(filename)?"\s*:\s*"', head)
    if not (is_list and re.search(r'"coordinates"\s*:\s*\{|"annotations?"\s*:\s*\[\s*]', head)):
        return None
    scored = re.search(r'"(confidence|score)"\s*:', head)
    return Recognised(tr("Create ML boxes"), "predictions" if scored else "ground_truth")


_FILE = SingleFile("Create ML", (".json",), _guess)
CREATE_ML = Format(tr("Create ML boxes, one JSON file"), CreateMlSource, _FILE.recognise)

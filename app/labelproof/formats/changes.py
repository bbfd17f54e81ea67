"""Objects and their edits, as writers see them."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from labelproof.data.arrays import Floats, Ints
from labelproof.data.columns import ATTRIBUTES, CORNERS, KEYPOINTS, LAYER, TRACK
from labelproof.data.declarations import AttributeValue
from labelproof.data.masks import Mask
from labelproof.data.objects import Flag, Objects
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.formats.fields import Fields
from labelproof.formats.files import tracked

Key = int | str
"""What a file calls an image or a class: an id, an index or a name."""

_ROWS_AT_ONCE = 4096
_OPEN_COLUMNS = CORNERS, KEYPOINTS, ATTRIBUTES, TRACK, LAYER


class Signature(NamedTuple):
    """What tells whose a new object is, in a file that several people share."""

    own_image: int
    fields: Fields


class Row(NamedTuple):
    """One object, as writers see it."""

    id: int
    image: int
    name: str
    xywh: Floats
    score: float | None
    area: float
    flags: int
    mask: Mask | None
    corners: list[list[float]] | None = None
    """Of a rotated box: four x, y points."""
    keypoints: list[list[float]] | None = None
    """x, y and visibility for each point."""
    attributes: dict[str, AttributeValue] | None = None
    track: Key | None = None
    layer: int | None = None
    signature: Signature | None = None
    record: str | None = None
    """Of a `former` row: its whole record, as `Source.record_text` gave it."""
    former: "Row | None" = None
    """How the files first had it, before a save in an earlier run changed or deleted it."""

    @classmethod
    def of(cls, objects: Objects, row: int, classes: list[str]) -> "Row":
        return next(cls.each(objects, np.array([row]), classes))

    @classmethod
    def each(cls, objects: Objects, rows: Ints, classes: list[str]) -> Iterator["Row"]:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = objects[ids := rows[start : start + _ROWS_AT_ONCE]]
            names = map(classes.__getitem__, part.label.tolist())
            scores = np.where(part.has(Flag.SCORED), part.score, np.array(None))
            rest = (column.tolist() for column in (scores, part.area, part.flags, part.mask))
            extra = (
                map(column.value, part.extra[column]) if column in part.extra else repeat(None)
                for column in _OPEN_COLUMNS
            )
            yield from map(cls, ids.tolist(), part.image.tolist(), names, part.xywh, *rest, *extra)

    def has(self, flag: int) -> bool:
        return bool(self.flags & flag)

    def has_shape_of(self, other: "Row") -> bool:
        same_outline = self.mask == other.mask and self.corners == other.corners
        return same_outline and self.xywh.tolist() == other.xywh.tolist()


class Changes(Struct):
    """How a set differs from the files as first read. Keys are record numbers."""

    edited: dict[int, tuple[Row, Row]]
    """Before and after."""
    deleted: dict[int, Row]
    added: list[Row]
    progress: Progress = quietly
    """Of the save that writes them."""
    renamed: dict[Key, str] = {}
    """New names, by class key. Where records name their class, they are among `edited` too."""

    def __bool__(self) -> bool:
        return bool(self.edited or self.deleted or self.added or self.renamed)

    @property
    def written(self) -> list[Row]:
        return [after for _, after in self.edited.values()] + self.added

    def by_image(self) -> Iterator[tuple[int, "Changes"]]:
        split: dict[int, Changes] = defaultdict(lambda: Changes({}, {}, [], quietly, self.renamed))
        for record, edit in self.edited.items():
            split[edit[0].image].edited[record] = edit
        for record, row in self.deleted.items():
            split[row.image].deleted[record] = row
        for row in self.added:
            split[row.image].added.append(row)
        return tracked(sorted(split.items()), tr("Applying the edits"), self.progress)

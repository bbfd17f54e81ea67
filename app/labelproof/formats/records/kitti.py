"""KITTI: a text file per image. The 2D box of each line is scored, and the rest are attributes."""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from labelproof.data.declarations import Attribute, AttributeValue
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats.capacity import Capacity, Loss, object_count
from labelproof.formats.changes import Row
from labelproof.formats.exporting.draft import Draft
from labelproof.formats.format import Format, Input
from labelproof.formats.records.lines import (
    LineSource,
    line_export,
    name_before_numbers,
    plain_words,
    recogniser,
)
from labelproof.formats.records.values import (
    Invalid,
    Shape,
    Unscored,
    Values,
    coordinates,
    score_of,
    typed,
    value_text,
)
from labelproof.formats.syntax.coordinate_text import corner_texts
from labelproof.formats.syntax.text_rows import is_number, number

_NUMBERS = 14  # a confidence may follow
_BEFORE_BOX = 3
_UNKNOWN = {"truncated": -1, "occluded": -1, "alpha": -10, "height": -1, "width": -1, "length": -1}
_UNKNOWN |= dict.fromkeys("xyz", -1000) | {"rotation_y": -10}
"""The other fields of a line, with KITTI's own values for "not known"."""
_OCCLUSION = Attribute("occluded", "choice", (0, 1, 2, 3), 0)


def _one_word(name: str) -> str:
    return plain_words(name).replace(" ", "_")


class KittiSource(LineSource):
    capacity = Capacity("KITTI", spelling=_one_word, attributes=tuple(_UNKNOWN))

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("kitti", given)
        self.add_lines(self.read_lines(listing, progress), progress)
        self.finish()

    def name_span(self, words: list[str]) -> slice:
        if not _fits(words):
            raise Invalid(tr("A row is not a class followed by 14 or 15 numbers"))
        return name_before_numbers(words, _NUMBERS + 1)

    def parse(self, fields: list[str]) -> Shape:
        if fields[0] == "DontCare":
            raise Unscored(tr("DontCare regions"))
        score = score_of(fields[-1]) if len(fields) > 1 + _NUMBERS else None
        others: Values = {
            name: typed(text) if name == "occluded" else value
            for name, text in zip(_UNKNOWN, fields[1:4] + fields[8:], strict=False)
            if math.isfinite(value := number(text)) and value != _UNKNOWN[name]
        }
        return Shape(fields[0], coordinates(fields[4:8]), score=score, fields=others)

    def spell(self, row: Row) -> list[str]:
        return _spell(row)

    def attributes_of(self, class_name: str) -> list[Attribute]:
        used = {own.name: own for own in super().attributes_of(class_name)}
        return [_OCCLUSION if name == "occluded" else Attribute(name, "number") for name in used]

    def cannot_hold(self, row: Row) -> Iterator[str]:
        yield from super().cannot_hold(row)
        if _has_text(row):
            yield tr("KITTI's attributes can only be numbers")


def _has_text(row: Row) -> bool:
    return any(_as_number(value) is None for value in (row.attributes or {}).values())


def _as_number(value: AttributeValue | None) -> str | None:
    return text if math.isfinite(number(text := value_text(value, "0"))) else None


def _spell(row: Row) -> list[str]:
    own = row.attributes or {}
    others = [_as_number(own.get(name)) or str(unknown) for name, unknown in _UNKNOWN.items()]
    others[_BEFORE_BOX:_BEFORE_BOX] = corner_texts(row.xywh)
    return [row.name, *others, *([] if row.score is None else [repr(row.score)])]


def _losses(draft: Draft) -> Iterator[Loss]:
    if count := sum(map(_has_text, draft.rows())):
        yield Loss(
            "attribute-text",
            tr(
                "KITTI's attributes can only be numbers, so text is not written ({objects}).",
                objects=object_count(count),
            ),
        )


def _count(words: list[str]) -> int:
    return len(words) - len(words[name_before_numbers(words, len(words))])


def _fits(words: list[str]) -> bool:
    return not is_number(words[0]) and _count(words) in (_NUMBERS, _NUMBERS + 1)


KITTI = Format(
    tr("KITTI boxes, a text file per image"),
    KittiSource,
    recogniser("KITTI", _fits, lambda words: _count(words) > _NUMBERS),
)
EXPORT = replace(line_export(KittiSource.capacity, _spell, _fits), own_losses=_losses)

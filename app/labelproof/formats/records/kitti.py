"""KITTI: a text file per image. Only the 2D box of each line is scored."""

from labelproof.data.progress import Progress
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Row
from labelproof.formats.fields import Fields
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
    coordinates,
    score_of,
)
from labelproof.formats.syntax.coordinate_text import (
    corner_texts,
)
from labelproof.formats.syntax.text_rows import is_number

_NUMBERS = 14  # a confidence may follow
# KITTI's own values for "not known".
_UNKNOWN_BEFORE = {"truncated": "-1", "occluded": "-1", "alpha": "-10"}
_UNKNOWN_AFTER = dict.fromkeys(("height", "width", "length"), "-1")
_UNKNOWN_AFTER |= dict.fromkeys("xyz", "-1000") | {"rotation_y": "-10"}


class KittiSource(LineSource):
    capacity = Capacity("KITTI", spelling=plain_words)

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("kitti", given.path)
        self._others: list[list[str]] = []
        self.add_lines(self.read_lines(given, listing, progress), progress)
        self.finish(given)

    def name_span(self, words: list[str]) -> slice:
        if not _fits(words):
            raise Invalid("A row is not a class followed by 14 or 15 numbers")
        return name_before_numbers(words, _NUMBERS + 1)

    def parse(self, fields: list[str]) -> Shape:
        if fields[0] == "DontCare":
            raise Unscored("DontCare regions")
        score = score_of(fields[-1]) if len(fields) > 1 + _NUMBERS else None
        shape = Shape(fields[0], coordinates(fields[4:8]), score=score)
        self._others.append(fields[1:4] + fields[8 : 1 + _NUMBERS])
        return shape

    def spell(self, row: Row) -> list[str]:
        return _spell(row)

    def fields_of_record(self, record: int) -> Fields:
        pairs = zip((_UNKNOWN_BEFORE | _UNKNOWN_AFTER).items(), self._others[record], strict=True)
        return {name: value for (name, unknown), value in pairs if value != unknown}


def _spell(row: Row) -> list[str]:
    box = corner_texts(row.xywh)
    score = [] if row.score is None else [repr(row.score)]
    return [row.name, *_UNKNOWN_BEFORE.values(), *box, *_UNKNOWN_AFTER.values(), *score]


def _count(words: list[str]) -> int:
    return len(words) - len(words[name_before_numbers(words, len(words))])


def _fits(words: list[str]) -> bool:
    return not is_number(words[0]) and _count(words) in (_NUMBERS, _NUMBERS + 1)


KITTI = Format(
    "KITTI boxes, a text file per image",
    KittiSource,
    recogniser("KITTI", _fits, lambda words: _count(words) > _NUMBERS),
)
EXPORT = line_export(KittiSource.capacity, _spell, _fits)

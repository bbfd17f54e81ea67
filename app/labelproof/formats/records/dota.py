"""DOTA: a text file per image, with four corners in pixels, a class and a difficulty per line.

Predictions have their confidence in place of the difficulty.
"""

import numpy as np
from msgspec.structs import replace

from labelproof.data.objects import Flag
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import geometry
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Row
from labelproof.formats.format import Format, Input
from labelproof.formats.records.lines import LineSource, line_export, plain_words, recogniser
from labelproof.formats.records.values import Invalid, Shape, coordinates, score_of
from labelproof.formats.syntax.coordinate_text import pixel_text
from labelproof.formats.syntax.text_rows import is_number, number

_HEADERS = ("imagesource:", "gsd:")


def _one_word(name: str) -> str:
    return plain_words(name).replace(" ", "-")


class DotaSource(LineSource):
    capacity = Capacity(
        "DOTA", Flag.DIFFICULT, False, "four corners", spelling=_one_word, corners=True
    )

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("dota", given)
        lines = self.read_lines(listing, progress)
        if any(_is_scored(words) for _, _, words in lines):
            self.capacity = replace(self.capacity, flags=0, scores=True)
        self.add_lines([line for line in lines if not line[2][0].startswith(_HEADERS)], progress)
        self.finish()

    def name_span(self, words: list[str]) -> slice:
        if not _fits(words):
            raise Invalid(tr("A row is not eight numbers followed by a class"))
        return slice(8, len(words) - is_number(words[-1]))

    def parse(self, fields: list[str]) -> Shape:
        shape = Shape(fields[8], corners=np.reshape(coordinates(fields[:8]), (4, 2)))
        if len(fields) > 9 and self.capacity.scores:
            shape.score = score_of(fields[9])
        elif len(fields) > 9:
            shape.flags = Flag.DIFFICULT * (number(fields[9]) > 0)
        return shape

    def spell(self, row: Row) -> list[str]:
        if self.capacity.scores:
            return [*_spell(row)[:-1], *([] if row.score is None else [repr(row.score)])]
        return _spell(row)


def _spell(row: Row) -> list[str]:
    return [*four_corners(row), row.name, "01"[row.has(Flag.DIFFICULT)]]


def four_corners(row: Row) -> list[str]:
    points = row.corners or (
        row.mask.outlines()[0] if row.mask else geometry.corner_points(row.xywh)
    )
    return list(map(pixel_text, np.ravel(points).tolist()))


def _fits(words: list[str]) -> bool:
    return len(words) > 8 and all(map(is_number, words[:8])) and not is_number(words[8])


def _is_scored(words: list[str]) -> bool:
    """A difficulty is a whole number."""
    return len(words) > 9 and number(words[-1]) % 1 > 0


DOTA = Format(
    tr("DOTA rotated boxes, a text file per image"),
    DotaSource,
    recogniser("DOTA", _fits, _is_scored),
)
EXPORT = line_export(DotaSource.capacity, _spell, _fits)

"""DOTA: a text file per image, with four corners in pixels, a class and a difficulty per line."""

import numpy as np

from labelproof.data.objects import Flag
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import geometry
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Row
from labelproof.formats.format import Format, Input
from labelproof.formats.records.lines import LineSource, line_export, plain_words, recogniser
from labelproof.formats.records.values import Invalid, Shape, coordinates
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
        self.add_lines([line for line in lines if not line[2][0].startswith(_HEADERS)], progress)
        self.finish()

    def name_span(self, words: list[str]) -> slice:
        if not _fits(words):
            raise Invalid(tr("A row is not eight numbers followed by a class"))
        return slice(8, len(words) - is_number(words[-1]))

    def parse(self, fields: list[str]) -> Shape:
        flags = Flag.DIFFICULT * (number(fields[-1]) > 0)
        return Shape(fields[8], corners=np.reshape(coordinates(fields[:8]), (4, 2)), flags=flags)

    def spell(self, row: Row) -> list[str]:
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


DOTA = Format(
    tr("DOTA rotated boxes, a text file per image"),
    DotaSource,
    recogniser("DOTA", _fits, lambda _: False),
)
EXPORT = line_export(DotaSource.capacity, _spell, _fits)

"""Plain-text boxes in pixels: a file per image, and a line of class, confidence and box each."""

from typing import NamedTuple

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import distinct
from labelproof.data.objects import Flag
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import geometry
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Row
from labelproof.formats.class_lists import find_class_list
from labelproof.formats.format import Format, Input, UnclearLayout
from labelproof.formats.names import is_photo
from labelproof.formats.per_image import sample_rows
from labelproof.formats.records.lines import (
    LineSource,
    is_index,
    line_export,
    name_before_numbers,
    plain_words,
    recogniser,
)
from labelproof.formats.records.values import (
    Invalid,
    Shape,
    coordinates,
    score_of,
)
from labelproof.formats.syntax.coordinate_text import (
    corner_texts,
    pixel_text,
)
from labelproof.formats.syntax.text_rows import is_number, number
from labelproof.formats.yolo.rows import look_like_pixels

_NAMED = Capacity("Plain text", Flag.DIFFICULT, spelling=plain_words)
_NUMBERED = Capacity("Plain text", Flag.DIFFICULT)
_DIFFICULT = "difficult"
_CORNER_EVIDENCE = 10


class LineLayout(NamedTuple):
    corners: bool
    score_last: bool

    @property
    def name(self) -> str:
        return f"text-{'xyxy' if self.corners else 'xywh'}{'-score-last' * self.score_last}"

    @property
    def description(self) -> str:
        box = tr("left, top, right, bottom") if self.corners else tr("left, top, width, height")
        if self.score_last:
            return tr("Text rows as class, {box}, confidence", box=box)
        return tr("Text rows as class, any confidence, {box}", box=box)

    def spell(self, row: Row) -> list[str]:
        fields = corner_texts(row.xywh) if self.corners else [*map(pixel_text, row.xywh.tolist())]
        if row.score is not None:
            fields.insert(4 * self.score_last, repr(row.score))
        return [row.name, *fields, *[_DIFFICULT] * row.has(Flag.DIFFICULT)]


_LAYOUTS = [LineLayout(corners, last) for last in (False, True) for corners in (True, False)]


class TextSource(LineSource):
    capacity = _NAMED

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("text", given)
        lines = self.read_lines(listing, progress)
        rows = [words for _, _, words in lines if _is_row(words)]
        asked = [layout for layout in _LAYOUTS if layout.name == given.format]
        if not asked and _class_is_not_first(rows):
            message = tr(
                "{path}: the rows seem to start with a coordinate or a confidence. Put the class "
                "first. If it is first, name the format, such as text-xyxy.",
                path=given.path,
            )
            raise InputError(message)
        self.layout = asked[0] if asked else _infer_layout(list(map(_numbers, rows)))
        self.format = self.layout.name
        rows = rows or sample_rows([entry.file for entry in self.images if entry.file])
        if 2 * sum(is_index(" ".join(words[_name_span(words)])) for words in rows) > len(rows):
            self.numbers_classes_by, self.capacity = "position", _NUMBERED
        self.add_lines(lines, progress)
        self.finish()
        if self.capacity is _NUMBERED:
            self.number_classes(given.classes or find_class_list(self.images[0].file or given.path))

    def name_span(self, words: list[str]) -> slice:
        return _name_span(words)

    def parse(self, fields: list[str]) -> Shape:
        name, *numbers = _unflagged(fields)
        if len(numbers) not in (4, 5) or not _is_row([*name.split(), *numbers]):
            raise Invalid(tr("A row is not a class followed by four or five numbers"))
        score = score_of(numbers.pop(4 * self.layout.score_last)) if len(numbers) == 5 else None
        box = geometry.rounded(coordinates(numbers))
        corners = (box if self.layout.corners else boxes.corners(box)).tolist()
        flags = Flag.DIFFICULT * (fields[-1] == _DIFFICULT)
        if self.capacity is _NAMED:
            return Shape(name, corners, score=score, flags=flags)
        if not is_index(name):
            raise Invalid(tr("A row's class is not a whole number from 0"))
        return Shape(int(number(name)), corners, score=score, flags=flags)

    def spell(self, row: Row) -> list[str]:
        return self.layout.spell(row)


def _unflagged(words: list[str]) -> list[str]:
    return words[:-1] if len(words) > 1 and words[-1] == _DIFFICULT else words


def _name_span(words: list[str]) -> slice:
    return name_before_numbers(_unflagged(words), 5)


def _numbers(words: list[str]) -> list[float]:
    return list(map(number, _unflagged(words)[_name_span(words).stop :]))


def _is_row(words: list[str]) -> bool:
    end = _name_span(words).stop
    return len(_unflagged(words)) - end >= 4 and (end == 1 or not is_number(words[end - 1]))


def _class_is_not_first(rows: list[list[str]]) -> bool:
    """As where a script writes a detector's array as it is: box, any confidence, class."""
    numbered = [words for words in rows if len(words) == len(rows[0]) and is_number(words[0])]
    if 2 * len(numbered) <= len(rows) or not all(is_number(words[-1]) for words in numbered):
        return False
    first, before_last, last = np.array([[number(w[i]) for i in (0, -2, -1)] for w in numbered]).T
    if np.mean(np.floor(first) < first) > 0.5:
        return True
    if len(rows[0]) == 6:
        return bool(np.mean(before_last <= 1) >= 0.9)
    is_varied = len(distinct(first)) > 2 * len(distinct(last))
    return is_varied and bool(np.mean(before_last / 4 > last) > 0.5)


def _infer_layout(rows: list[list[float]]) -> LineLayout:
    rows = [row for row in rows if all(abs(value) <= boxes.MAX_COORDINATE for value in row)]
    fitting = [
        LineLayout(corners, last)
        for last in _score_places([row for row in rows if len(row) == 5])
        for corners in _box_forms([row[:4] if last else row[-4:] for row in rows])
    ]
    if len(fitting) == 1:
        return fitting[0]
    if len({layout.score_last for layout in fitting}) == 1:
        doubt = tr("a box may end with its right and bottom, or with its width and height")
    elif len({layout.corners for layout in fitting}) == 1:
        doubt = tr("the confidence may come before the box or after it")
    else:
        doubt = tr(
            "a box may be two corners or have a size, with its confidence before or after it"
        )
    raise UnclearLayout(doubt, [layout.name for layout in fitting])


def _score_places(rows: list[list[float]]) -> list[bool]:
    """The values that `score_last` may have. Confidences are fractions, and pixels are not."""
    if not rows:
        return [False]
    ends = np.array(rows)[:, [0, 4]]
    first, last = ((ends >= 0) & (ends <= 1)).mean(axis=0) >= 0.9
    return [False, True] if first == last else [bool(last)]


def _box_forms(rows: list[list[float]]) -> list[bool]:
    """The values that `corners` may have.

    Sizes often lie below the position, and far corners never do. Large objects pass that test
    either way, so corners also need values that lie only just above the position.
    """
    start, end = np.hsplit(np.reshape(rows, (-1, 4)), 2)
    inside_out = np.count_nonzero((end < start).any(axis=1))
    if inside_out > len(rows) / 5:
        return [False]
    just_above = np.count_nonzero((start < end) & (end < 1.5 * start))
    return (
        [True] if not rows or just_above >= _CORNER_EVIDENCE * (inside_out + 1) else [True, False]
    )


def _fits(words: list[str]) -> bool:
    """Numbered rows of fractions are YOLO's."""
    return (
        _is_row(words)
        and not is_photo(words[0])
        and (not all(map(is_number, words)) or look_like_pixels(words))
    )


TEXT = Format(
    tr("Plain-text boxes in pixels, a file per image"),
    TextSource,
    recogniser(tr("Plain-text boxes"), _fits, lambda words: len(_numbers(words)) == 5),
)
XYXY, XYWH, XYXY_SCORE_LAST, XYWH_SCORE_LAST = (
    Format(layout.description, TextSource) for layout in _LAYOUTS
)
XYXY_EXPORT, XYWH_EXPORT = (line_export(_NAMED, layout.spell, _fits) for layout in _LAYOUTS[:2])

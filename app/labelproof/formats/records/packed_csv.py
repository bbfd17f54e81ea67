"""CSV tables whose cells hold whole shapes, as those of Kaggle's competitions do."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from labelproof.data import rle
from labelproof.data.arrays import Floats, Ints
from labelproof.data.masks import Runs
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Row
from labelproof.formats.fields import Fields
from labelproof.formats.format import Format, Input, Recognised, SingleFile
from labelproof.formats.geometry import set_masks
from labelproof.formats.records.base import RecordEdit
from labelproof.formats.records.csv_header import SUFFIXES, header_in
from labelproof.formats.records.csv_table import Cells, TableSource, described_cells, filled
from labelproof.formats.records.values import Invalid, Shape, coordinates, score_of
from labelproof.formats.safe_writing import backup_of
from labelproof.formats.source import canonical
from labelproof.formats.syntax.coordinate_text import corner_texts, pixel_text
from labelproof.formats.syntax.csv_text import CsvRow, read_rows
from labelproof.formats.syntax.text_rows import number

_NOTHING = ("", "no_box", "[]", "-1", "nan")
_IMAGE_AND_CLASS = ("imageidclassid", "imagelabel")
_SIZED = ("x", "y", "width", "height")
_BY_ROWS = "csv-packed-rows"
_MASKS_TRIED = 200
_CLEARLY_ROUGHER = 1.5


class _Packing(NamedTuple):
    """How a cell holds boxes."""

    piece: str
    """A pattern for the text of one."""
    fields: tuple[str, ...]
    template: str
    """For a new one's fields."""
    separator: str | None = None
    """None if a cell holds only one."""
    cell: str = "{}"
    empty: str = ""


_CORNERS = ("x", "y", "right", "bottom")
_LIST = _Packing(r".+", _SIZED, "[{}, {}, {}, {}]")
_STRING = _Packing(r"[^;\s][^;]*", _CORNERS, "{} {} {} {}", ";", empty="no_box")
_RECORDS = _Packing(
    r"\{[^{}]*\}", _SIZED, "{{'x': {}, 'y': {}, 'width': {}, 'height': {}}}", ", ", "[{}]", "[]"
)
_SCORED = _Packing(r"\S+(?:\s+\S+){0,4}", ("score", *_SIZED), "{} {} {} {} {}", " ")
_CLASSED = _Packing(r"\S+(?:\s+\S+){0,5}", ("label", "score", *_CORNERS), "{} {} {} {} {} {}", " ")


class PackedSource(TableSource):
    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        self._pieces: list[re.Match[str]] = []
        """For each box, its text in its cell."""
        self._runs: list[Ints] = []
        super().__init__(given, listing, progress)
        self.format = _BY_ROWS if given.format == _BY_ROWS else "csv-packed"
        self.holds_masks = self._packing is None
        self.as_written.set_flag(Flag.MASKED, self.holds_masks)

    def find_file(self, path: Path, listing: list[str]) -> Path:
        return _FILE.find(path, listing)

    def survey(self, rows: list[CsvRow]) -> None:
        if self.header.form != "packed":
            raise InputError(tr("{path} has no column that holds whole shapes.", path=self.path))
        cells = self._full_cells(rows) or self._full_cells(self._rows_before_saving())
        self._packing = packing = _packing_of(self.header.key("packed"), cells)
        self._row_fields, self._is_shared = self.others, bool(packing and packing.separator)
        if self._is_shared:  # the other cells are about the image
            self.others, self.writable = {}, self.classless
        if packing is _CLASSED:
            pieces = [piece.split() for cell in cells for piece in re.findall(_CLASSED.piece, cell)]
            self.classless = False
            self.numbers_classes_by = "id" if all(p[0].isdecimal() for p in pieces) else "name"
            self.normalised = all(number(value) <= 1.05 for piece in pieces for value in piece[2:])
            self.writable &= not self.normalised
        if self.header.key("image") in _IMAGE_AND_CLASS:
            self.classless = self.writable = False

    def _full_cells(self, rows: Iterable[CsvRow]) -> list[str]:
        column = self.header.columns["packed"]
        cells = (row.cells[column].strip() for row in rows if column < len(row.cells))
        return [cell for cell in cells if cell.lower() not in _NOTHING]

    def _rows_before_saving(self) -> Iterator[CsvRow]:
        """A save may have emptied every cell that showed how they are packed."""
        if (backup := backup_of(self.path)).is_file():
            data = files.read_bytes(backup, files.MAX_FILE_BYTES)
            text = files.decode(data, backup, encoding=self.encoding)
            yield from read_rows(text, self.header.delimiter, backup, self.header.line + 1)

    def find_capacity(self) -> Capacity:
        capacity = super().find_capacity()
        if self._packing is None:
            return replace(capacity, masks="any")
        if self._is_shared:
            return replace(capacity, flags=0, scores="score" in self._packing.fields)
        return capacity

    def cell(self, row: CsvRow, meaning: str) -> str:
        if meaning in ("image", "label") and self.header.key("image") in _IMAGE_AND_CLASS:
            return super().cell(row, "image").rpartition("_")[0 if meaning == "image" else 2]
        return super().cell(row, meaning)

    def read_shapes(self, image: int, row: CsvRow, cells: list[str]) -> None:
        if cells[0].lower() in _NOTHING:
            return
        if self._packing is None:
            runs = _read_runs(cells[0])
            self.add(image, self.described(row), row)
            self._runs.append(runs)
            return
        for piece in re.finditer(self._packing.piece, cells[0]):
            with self.reading(self.path, row.line):
                self.add(image, self._read_box(self._packing, piece[0], self.described(row)), row)
                self._pieces.append(piece)

    def _read_box(self, packing: _Packing, text: str, shape: Shape) -> Shape:
        if packing is _RECORDS:
            own = dict(re.findall(r"""["'](\w+)["']\s*:\s*([^,}\s]+)""", text))
        elif len(words := re.findall(r"[^\s,\[\]()]+", text)) == len(packing.fields):
            own = dict(zip(packing.fields, words, strict=True))
        else:
            raise Invalid(tr("A cell has a box with too few or too many numbers"))
        x, y, a, b = coordinates(map(own.get, packing.fields[-4:]))
        shape.box = [x, y, a, b] if "right" in own else [x, y, x + a, y + b]
        if "score" in own:
            shape.score = score_of(own["score"])
        if "label" in own:
            shape.label = (
                own["label"] if self.numbers_classes_by == "name" else canonical(own["label"])
            )
        return shape

    def in_pixels(self, sizes: Ints) -> Objects:
        """Runs mean nothing until the image's height is known."""
        objects, masks = super().in_pixels(sizes), {}
        if self._runs and self.format != _BY_ROWS:
            self._choose_direction(sizes[objects.image])
        for record, flips in enumerate(self._runs):
            own = objects.image[record]
            width, height = sizes[own].tolist()
            if (image := self.binding.image_of[own]) >= 0 and not self.known_size(image):
                raise InputError(
                    tr(
                        "{path} has run-length masks, which need the size of each image. Give the "
                        "folder of photos (--images), or columns named width and height.",
                        path=self.path,
                    )
                )
            if image < 0 or flips[-1] <= width * height:
                masks[record] = (
                    _transposed(Runs.from_flips(flips, (height, width)))
                    if self.format == _BY_ROWS
                    else Runs.from_flips(flips, (width, height))
                )
            else:
                self.faults.invalid(
                    tr("The runs of a mask go beyond its image"), self.place(record)
                )
        set_masks(objects, masks)
        if len(masks) < len(self._runs):
            self.records = np.fromiter(masks, np.int64)
            objects = objects[self.records]
        return objects

    def _choose_direction(self, sizes: Ints) -> None:
        """Counted the wrong way, a mask falls into stripes, unless its image is square."""
        tried = slice(None, None, len(self._runs) // _MASKS_TRIED + 1)
        by_rows, by_columns = np.sum([*map(_edge_pixels, self._runs[tried], sizes[tried])], axis=0)
        if by_columns > _CLEARLY_ROUGHER * by_rows:
            self.format = _BY_ROWS
        elif by_rows <= _CLEARLY_ROUGHER * by_columns and self.input.format is None:
            self.rival_format = _BY_ROWS

    def fields_of_image(self, own_image: int) -> Fields:
        cells = self.rows_of_image[own_image][0].cells
        return {name: cells[at] for name, at in self._row_fields.items() if self._is_shared}

    def text_of_record(self, record: int) -> str | None:
        return self._pieces[record][0] if self._is_shared else super().text_of_record(record)

    def cannot_hold(self, row: Row) -> Iterator[str]:
        yield from super().cannot_hold(row)
        if self._packing is None and not isinstance(row.mask, Runs):
            yield tr("This table holds only run-length masks")
        if self._packing and "score" in self._packing.fields and row.score is None:
            yield tr("This table needs a confidence for every object")
        if self._packing is _CLASSED and len(self.spelled(row).name.split()) > 1:
            yield tr("This table cannot hold a class name with spaces")

    def object_cells(self, rows: list[Row]) -> Iterator[Cells]:
        for row in rows:
            text = _piece(self._packing, row) if self._packing else self._runs_text(row)
            yield described_cells(self.header, row) | {self.header.columns["packed"]: text}

    def _runs_text(self, row: Row) -> str:
        assert isinstance(row.mask, Runs)
        mask = _transposed(row.mask) if self.format == _BY_ROWS else row.mask
        lengths = rle.decode([mask.counts])[0]
        runs = np.column_stack([lengths.cumsum() - lengths + 1, lengths])[1::2]
        return " ".join(map(str, runs.ravel().tolist()))

    def rewrite(self, changes: Changes) -> dict[Path, bytes]:
        if not (self._packing and self._packing.separator):
            return super().rewrite(changes)
        packing, column = self._packing, self.header.columns["packed"]
        new, added = dict[int, list[str]](), []
        for image, own in changes.by_image():
            edited, more = defaultdict[int, dict[int, str]](dict), list[str]()
            for edit in self.edits(own):
                if (record := edit.record) is None:
                    more.append(_edited_piece(packing, edit, ""))
                else:
                    piece, own_row = self._pieces[record], edited[self.handles[record].start]
                    own_row[piece.start()] = _edited_piece(packing, edit, piece[0])
            rows = self.rows_of_image.get(self.own_images.get(image, -1), [])
            for row in rows:
                last, cell = more if row is rows[-1] else [], self.cell(row, "packed")
                if row.start in edited or last:
                    found = re.finditer(packing.piece, "" if cell.lower() in _NOTHING else cell)
                    pieces = [edited[row.start].get(piece.start(), piece[0]) for piece in found]
                    new[row.start] = filled(row.cells, {column: _cell(packing, pieces + last)})
            if not rows:
                added.append(filled(self.blank(image), {column: _cell(packing, more)}))
        return self.with_rows(new, added)


def _packing_of(heading: str, cells: list[str]) -> _Packing | None:
    """None for run-length masks."""
    if heading == "encodedpixels":
        return None
    if heading == "predictionstring":  # which has a confidence, and perhaps a class before it
        words = [cell.split() for cell in cells]
        fits = [len(own) % 5 == 0 and all(0 <= number(n) <= 1 for n in own[::5]) for own in words]
        return _SCORED if 2 * sum(fits) >= len(fits) else _CLASSED
    if heading == "annotations" or any("{" in cell for cell in cells[:1]):
        return _RECORDS
    return _STRING if heading.endswith("string") else _LIST


def _piece(packing: _Packing, row: Row) -> str:
    own = dict(zip(_SIZED, map(pixel_text, row.xywh.tolist()), strict=True))
    own |= zip(_CORNERS, corner_texts(row.xywh), strict=True)
    own |= {"label": row.name, "score": repr(row.score)}
    return packing.template.format(*map(own.get, packing.fields))


def _edited_piece(packing: _Packing, edit: RecordEdit, present: str) -> str:
    """Only the words that differ are rewritten."""
    _, before, after, first = edit
    new, text = _piece(packing, after) if after else "", first or present
    if not (before and new and text):
        return new
    old = _piece(packing, before._replace(name=text.split()[0]))
    if old == new:
        return text
    if packing is _RECORDS or len(text.split()) != len(packing.fields):
        return new
    words = zip(text.split(), old.split(), new.split(), strict=True)
    return " ".join(word if was == now else now for word, was, now in words)


def _cell(packing: _Packing, pieces: list[str]) -> str:
    text = (packing.separator or "").join(filter(None, pieces))
    return packing.cell.format(text) if text else packing.empty


def _read_runs(cell: str) -> Ints:
    """Where a mask begins and ends. A cell has starts and lengths, counted from 1."""
    words = cell.split()
    if len(words) % 2 == 0 and all(word.isdecimal() and len(word) < 15 for word in words):
        starts, lengths = np.array(list(map(int, words))).reshape(-1, 2).T
        flips: Ints = np.column_stack([starts, starts + lengths]).ravel() - 1
        if (np.diff(flips, prepend=0) >= 0).all():
            return flips
    raise Invalid(tr("A mask is not ascending pairs of a start and a length"))


def _edge_pixels(flips: Ints, strides: Ints) -> Floats:
    """For lines of each length, the mask's pixels that have none beside them in the next line."""
    inside = np.diff(flips, prepend=0) * (np.arange(len(flips)) % 2)
    before = np.interp(flips + strides[:, None], flips, inside.cumsum())
    return np.asarray(inside.sum() - (before[:, 1::2] - before[:, ::2]).sum(axis=1))


def _transposed(mask: Runs) -> Runs:
    patch, left, top = mask.patch()
    return Runs.from_patch(patch.T, top, left, mask.size[::-1])


def _guess(file: Path) -> Recognised | None:
    if not (header := header_in(file)) or header.form != "packed":
        return None
    scored = header.key("packed").startswith("pred") or "score" in header.columns
    return Recognised(
        tr("CSV table with packed cells"), "predictions" if scored else "ground_truth"
    )


_FILE = SingleFile("CSV", SUFFIXES, _guess)
PACKED = Format(
    tr("A CSV table with whole boxes or masks in its cells"), PackedSource, _FILE.recognise
)
BY_ROWS = Format(tr("A CSV table with masks whose pixels count row by row"), PackedSource)

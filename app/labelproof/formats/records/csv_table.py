"""A CSV table with a header and a row per box."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from labelproof.data import boxes
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.formats import files
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Row
from labelproof.formats.class_lists import read_class_list
from labelproof.formats.class_numbers import ClassNumbers
from labelproof.formats.exporting.draft import Draft, Export
from labelproof.formats.fields import Fields
from labelproof.formats.format import Format, Input, Recognised, SingleFile
from labelproof.formats.geometry import MAX_FRACTION
from labelproof.formats.records.base import RecordSource
from labelproof.formats.records.csv_cells import (
    SWITCHES,
    blank_cells,
    filled,
    object_cells,
    render_table,
)
from labelproof.formats.records.csv_header import SUFFIXES, Header, find_header, header_in
from labelproof.formats.records.values import (
    Invalid,
    Shape,
    Unscored,
    coordinates,
    score_of,
    size_of,
)
from labelproof.formats.source import ImageEntry, canonical
from labelproof.formats.syntax.csv_text import CsvRow, read_rows, row_text
from labelproof.formats.syntax.text_rows import is_on, number

_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


class TableSource(RecordSource[CsvRow]):
    """A row that names an image and has no box lists that image as empty."""

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("csv", self.find_file(given.path, listing))
        self._text = files.decode(self.files.read(self.path, files.MAX_FILE_BYTES), self.path)
        self.header = _required_header(self._text, self.path)
        rows = list(read_rows(self._text, self.header.delimiter, self.path, self.header.line + 1))
        rows = [row for row in rows if row.cells != self.header.headings]  # joined tables
        for row in rows:
            row.cells.extend([""] * (len(self.header.headings) - len(row.cells)))
        self.survey(rows)
        columns = self.header.columns
        flags = sum(flag for meaning, flag in SWITCHES.items() if meaning in columns)
        self.capacity = Capacity("This table", flags, "score" in columns)
        self._image_index: dict[str, int] = {}
        self._rows_of_image = Counter[int]()
        for row in files.tracked(rows, f"Reading {self.path.name}", progress):
            with self.reading(self.path, f"line {row.line}"):
                self._read_row(row)
        self.finish(given)
        if self.numbers_classes_by != "name" and given.classes:
            self.class_names = read_class_list(given.classes, self.files).names

    def find_file(self, path: Path, listing: list[str]) -> Path:
        return _FILE.find(path, listing)

    def survey(self, rows: list[CsvRow]) -> None:
        """Settle what only the table as a whole tells."""
        cells = [row.cells[at].strip() for row in rows for at in self.header.box]
        self._decimal_comma = any("," in cell and not _THOUSANDS.fullmatch(cell) for cell in cells)
        largest = np.reshape(list(map(number, cells)), (-1, 4)).max(axis=1)
        self.normalised = bool((largest <= 1.05).sum() > (largest > 1.05).sum())
        labels = [self.cell(row, "label").isdecimal() for row in rows if self.cell(row, "label")]
        if 2 * sum(labels) > len(labels):
            self.numbers_classes_by = "id"

    def cell(self, row: CsvRow, meaning: str) -> str:
        column = self.header.columns.get(meaning)
        return "" if column is None else row.cells[column].strip()

    def _read_row(self, row: CsvRow) -> None:
        if not (name := self.cell(row, "image").replace("\\", "/")):
            raise Invalid("A row has no image")
        if "".join(row.cells[len(self.header.headings) :]).strip():
            raise Invalid("A row has more cells than the header")
        cells = [row.cells[at].strip() for at in self.header.box]
        if name.lower() in ("total", "totals") or (name.startswith("#") and not any(cells)):
            raise Invalid("A row is a comment or a total")
        image = self._image_for(name, row)
        self._rows_of_image[image] += 1
        if not any(cells):
            if self.cell(row, "label"):
                raise Unscored("Labels without a box")
            return
        if not self._decimal_comma and any(map(_THOUSANDS.fullmatch, cells)):
            raise Invalid("A number such as 1,234 may have a decimal comma or a thousands comma")
        label = self.cell(row, "label")
        shape = Shape(
            label if self.numbers_classes_by == "name" else canonical(label),
            self._corners(cells),
            score=score_of(self.cell(row, "score")),
            flags=sum(flag for meaning, flag in SWITCHES.items() if is_on(self.cell(row, meaning))),
        )
        self.add(image, shape, row)

    def _image_for(self, name: str, row: CsvRow) -> int:
        if name not in self._image_index:
            self._image_index[name] = len(self.images)
            size = size_of(self.cell(row, "image width"), self.cell(row, "image height"))
            by_id = name.isdecimal() and "id" in self._heading("image")
            self.images.append(
                ImageEntry(None, canonical(name), size) if by_id else ImageEntry(name, size=size)
            )
        return self._image_index[name]

    def _heading(self, meaning: str) -> str:
        return self.header.headings[self.header.columns[meaning]]

    def _corners(self, cells: list[str]) -> list[float]:
        x, y, a, b = coordinates(cells, MAX_FRACTION if self.normalised else boxes.MAX_COORDINATE)
        if self.header.form == "centre":
            return [x - a / 2, y - b / 2, x + a / 2, y + b / 2]
        return [x, y, a, b] if self.header.form == "corners" else [x, y, x + a, y + b]

    def fields_of_record(self, record: int) -> Fields:
        pairs = enumerate(zip(self.header.headings, self.handles[record].cells, strict=False))
        read = self.header.columns.values()
        return {name.strip(): cell.strip() for at, (name, cell) in pairs if name and at not in read}

    def cannot_hold(self, row: Row) -> Iterator[str]:
        yield from super().cannot_hold(row)
        if self.numbers_classes_by != "name" and row.name not in self.binding.key_of:
            yield from ClassNumbers(self, None).obstacles(row.name)

    def rewrite(self, changes: Changes) -> dict[Path, bytes]:
        new, added = dict(self._edited(changes)), []
        for image, own in changes.by_image():
            new |= {record: [] for record in own.deleted}
            if own.added:
                added += [filled(self._blank(image), cells) for cells in self._cells(own.added)]
            elif len(own.deleted) == self._rows_of_image[self.own_images[image]]:
                new[min(own.deleted)] = self._blank(image)  # or the image would no longer count
        edits = []
        for record, cells in new.items():
            _, _, start, end = self.handles[record]
            end = start + len(self._text[start:end].rstrip("\r\n")) if cells else end
            edits.append((start, end, row_text(cells, self.header.delimiter)))
        lines = [row_text(cells, self.header.delimiter) for cells in added]
        text = files.with_lines(
            files.spliced(self._text, edits), lines, files.newline_of(self._text)
        )
        return {self.path: files.encode_like(self.files.originals[self.path], text)}

    def _blank(self, image: int) -> list[str]:
        if image in self.own_images:
            name = self._own_names[self.own_images[image]]
        elif any(entry.id is not None for entry in self.images):
            name = str(self.binding.image_ids[image])
        else:
            name = self.binding.images.names[image]
        return blank_cells(self.header, name, self.known_size(image))

    @cached_property
    def _own_names(self) -> list[str]:
        return list(self._image_index)

    def _cells(self, rows: Iterable[Row]) -> Iterator[dict[int, str]]:
        sizes = self.binding.images.sizes if self.normalised else None
        return object_cells(self.header, list(map(self.spelled, rows)), sizes, self._decimal_comma)

    def _edited(self, changes: Changes) -> Iterator[tuple[int, list[str]]]:
        """Records with their new cells. Only those that differ are rewritten, but a box whole."""
        cells = self._cells(chain.from_iterable(changes.edited.values()))
        for record in files.tracked(list(changes.edited), "Applying the edits", changes.progress):
            (before, after), old, new = changes.edited[record], next(cells), next(cells)
            box = [] if after.has_shape_of(before) else self.header.box
            changed = {at: text for at, text in new.items() if text != old[at] or at in box}
            yield record, filled(self.handles[record].cells, changed)


def _required_header(text: str, path: Path) -> Header:
    if not (header := find_header(text)):
        example = "filename, class, xmin, ymin, xmax, ymax"
        raise InputError(f"{path}, line 1: no header names the columns of a box, as in {example}.")
    for meaning, example in (("image", "filename"), ("label", "class")):
        if meaning not in header.columns:
            place = f"{path}, line {header.line + 1}"
            raise InputError(f'{place}: no column gives the {meaning}. Call it "{example}".')
    return header


def _render(draft: Draft) -> dict[str, bytes]:
    headings = "filename width height class xmin ymin xmax ymax iscrowd difficult"
    return render_table(draft, dict.fromkeys(headings.split(), ""), draft.images.names)


def _guess(file: Path) -> Recognised | None:
    if not (header := header_in(file)) or header.is_open_images:
        return None
    return Recognised("CSV table", "predictions" if "score" in header.columns else "ground_truth")


def _recognise(path: Path, listing: list[str]) -> Recognised | None:
    if path.suffix.lower() in SUFFIXES and path.is_file():
        _required_header(files.peek(path), path)
    return _FILE.recognise(path, listing)


_FILE = SingleFile("CSV", SUFFIXES, _guess)
CSV = Format("A CSV table of boxes, with a header", TableSource, _recognise)
EXPORT = Export(".csv", Capacity("CSV", sum(SWITCHES.values())), _render, fields=True)

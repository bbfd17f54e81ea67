"""A CSV table with a row per box."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from labelproof.data import boxes
from labelproof.data.arrays import Ints
from labelproof.data.columns import ATTRIBUTES, LAYER, TRACK
from labelproof.data.masks import Size
from labelproof.data.objects import Flag
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Key, Row
from labelproof.formats.class_lists import read_class_list
from labelproof.formats.class_numbers import ClassNumbers
from labelproof.formats.exporting.draft import Draft, Export
from labelproof.formats.fields import describes
from labelproof.formats.format import Format, Input, Recognised, SingleFile
from labelproof.formats.geometry import MAX_FRACTION
from labelproof.formats.names import is_photo
from labelproof.formats.records.base import RecordEdit, RecordSource
from labelproof.formats.records.csv_header import (
    SUFFIXES,
    BoxForm,
    CsvHeader,
    find_header,
    has_meaning,
    header_in,
)
from labelproof.formats.records.values import (
    FLAGS,
    LAYER_FIELD,
    TRACK_FIELD,
    UNNAMED,
    Invalid,
    Shape,
    Unscored,
    Values,
    changed_values,
    coordinates,
    score_of,
    size_of,
    typed,
    value_text,
    values_of,
)
from labelproof.formats.source import ImageEntry, canonical
from labelproof.formats.syntax.coordinate_text import fraction_lines, pixel_text
from labelproof.formats.syntax.csv_text import CsvRow, read_rows, row_text, table_text
from labelproof.formats.syntax.text_rows import is_on, number

Cells = dict[int, str]
"""By column."""
_SWITCHES = {"crowd": Flag.CROWD, "difficult": Flag.DIFFICULT}
_WHOLE = re.compile(r"(\d+)(?:[.,]0+)?")  # pandas gives a column with gaps decimals
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


class TableSource(RecordSource[CsvRow]):
    """A row that names an image and has no box lists that image as empty."""

    unknown = ""
    """What a cell holds when its attribute has no value."""

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("csv", given, self.find_file(given.path, listing))
        data = self.files.read(self.path, files.MAX_FILE_BYTES)
        self._text = files.decode(data, self.path, encoding=self.encoding)
        self.header = header = _required_header(self._text, self.path)
        rows = list(read_rows(self._text, header.delimiter, self.path, header.line + 1))
        rows = [row for row in rows if row.cells != header.headings]  # joined tables
        self._notes = {row.start for row in rows if len(row.cells) == 1}
        for row in rows:
            row.cells.extend([""] * (len(header.headings) - len(row.cells)))
        self.others = header.others
        """The columns of attributes and bookkeeping, by name."""
        self.classless, self._decimal_comma = "label" not in header.columns, False
        self._number_column: int | None = None
        """That of the class's number, in a table that has its name too."""
        if _are_numbers(rows, column := header.columns.get("label")):
            if (named := header.column_of_names()) is None or _are_numbers(rows, named):
                self.numbers_classes_by = "id"
            else:
                self._number_column, header.columns["label"] = column, named
                self.others = {n: at for n, at in self.others.items() if at != named}
        self.survey(rows)
        self.capacity = self.find_capacity()
        self.image_index: dict[str, int] = {}
        self.rows_of_image = defaultdict[int, list[CsvRow]](list)
        for row in self.tracked(rows, progress):
            with self.reading(self.path, row.line):
                self._read_row(row)
        self.finish()
        if self.numbers_classes_by != "name" and given.classes:
            self.class_names = read_class_list(given.classes, self.files, self.encoding).names

    def find_file(self, path: Path, listing: list[str]) -> Path:
        return _FILE.find(path, listing)

    def survey(self, rows: list[CsvRow]) -> None:
        """Settle what only the table as a whole tells."""
        if self.header.form == "packed":
            raise InputError(
                tr("{path} has whole shapes in its cells: read it as csv-packed.", path=self.path)
            )
        cells = [row.cells[at].strip() for row in rows for at in self.header.box]
        self._decimal_comma = any("," in cell and not _THOUSANDS.fullmatch(cell) for cell in cells)
        largest = np.reshape(list(map(number, cells)), (-1, 4)).max(axis=1)
        self.normalised = bool((largest <= 1.05).sum() > (largest > 1.05).sum())

    def find_capacity(self) -> Capacity:
        columns, others = self.header.columns, self.others
        return Capacity(
            tr("This table"),
            sum(flag for meaning, flag in _SWITCHES.items() if meaning in columns),
            "score" in columns,
            attributes=tuple(others),
            tracks=TRACK_FIELD in others,
            layers=LAYER_FIELD in others,
        )

    def cell(self, row: CsvRow, meaning: str) -> str:
        column = self.header.columns.get(meaning)
        return "" if column is None else row.cells[column].strip()

    def _read_row(self, row: CsvRow) -> None:
        if not (name := self.cell(row, "image").replace("\\", "/")):
            raise Invalid(tr("A row has no image"))
        if "".join(row.cells[len(self.header.headings) :]).strip():
            raise Invalid(tr("A row has more cells than the header"))
        cells = [row.cells[at].strip() for at in self.header.box]
        is_note = name.startswith("#") or (row.start in self._notes and not is_photo(name))
        if name.lower() in ("total", "totals") or (is_note and not any(cells)):
            raise Invalid(tr("A row is a comment or a total"))
        image = self.image_for(name, row)
        self.rows_of_image[image].append(row)
        self.read_shapes(image, row, cells)

    def read_shapes(self, image: int, row: CsvRow, cells: list[str]) -> None:
        if not any(cells):
            if self.cell(row, "label"):
                raise Unscored(tr("Labels without a box"))
            return
        if not self._decimal_comma and any(map(_THOUSANDS.fullmatch, cells)):
            raise Invalid(
                tr("A number such as 1,234 may have a decimal comma or a thousands comma")
            )
        shape = self.described(row)
        x, y, a, b = coordinates(cells, MAX_FRACTION if self.normalised else boxes.MAX_COORDINATE)
        if self.header.form == "centre":
            shape.box = [x - a / 2, y - b / 2, x + a / 2, y + b / 2]
        else:
            shape.box = [x, y, a, b] if self.header.form == "corners" else [x, y, x + a, y + b]
        self.add(image, shape, row)

    def described(self, row: CsvRow) -> Shape:
        """A row's object, yet without a box."""
        label = UNNAMED if self.classless else self.cell(row, "label")
        return Shape(
            label if self.numbers_classes_by == "name" else _key_in(label),
            score=score_of(self.cell(row, "score")),
            flags=sum(flag for name, flag in _SWITCHES.items() if is_on(self.cell(row, name))),
            fields=self.values_in(row) if self.others else None,
            id=self.cell(row, "id") or None,
        )

    def values_in(self, row: CsvRow) -> Values:
        cells = ((name, row.cells[at].strip()) for name, at in self.others.items())
        return {name: typed(cell) for name, cell in cells if cell not in ("", self.unknown)}

    def image_for(self, name: str, row: CsvRow) -> int:
        if name not in self.image_index:
            self.image_index[name] = len(self.images)
            size = size_of(self.cell(row, "image width"), self.cell(row, "image height"))
            entry = ImageEntry(name, size=size, split=self.cell(row, "split"))
            by_id = (
                _WHOLE.fullmatch(name)
                and "id" in self.header.headings[self.header.columns["image"]]
            )
            self.images.append(entry._replace(name=None, id=_key_in(name)) if by_id else entry)
        return self.image_index[name]

    def row_in_file(self, record: int) -> int:
        return self.handles[record].line

    def text_of_record(self, record: int) -> str | None:
        return row_text(self.handles[record].cells)

    def cannot_hold(self, row: Row) -> Iterator[str]:
        yield from super().cannot_hold(row)
        if self.classless and self.spelled(row).name != UNNAMED:
            yield tr("This table has no column for the class")
        elif self.numbers_classes_by != "name" and row.name not in self.binding.key_of:
            yield from ClassNumbers(self, None).obstacles(row.name)

    def cannot_rename(self, key: Key, name: str) -> Iterator[str]:
        if self.numbers_classes_by != "name":
            yield tr('This table has only a number for the class "{name}".', name=name)

    def rewrite(self, changes: Changes) -> dict[Path, bytes]:
        new, added = dict(self._edited(changes)), list[list[str]]()
        for image, own in changes.by_image():
            new |= {self.handles[record].start: [] for record in own.deleted}
            rows, blank = (
                self.rows_of_image.get(self.own_images.get(image, -1), []),
                self.blank(image),
            )
            if own.added and len(rows) == 1 and rows[0].cells == blank:
                new[rows[0].start] = next(fresh := iter(self._added(own, blank)))
                added += fresh
            elif own.added:
                added += self._added(own, blank)
            elif len(own.deleted) == len(rows):
                new[rows[0].start] = blank  # or the image would no longer count
        return self.with_rows(new, added)

    def with_rows(self, new: dict[int, list[str]], added: list[list[str]]) -> dict[Path, bytes]:
        """`new` has the cells for the row that starts at each place. With none, it is removed."""
        edits, delimiter = [], self.header.delimiter
        for _, _, start, end in chain.from_iterable(self.rows_of_image.values()):
            if (cells := new.get(start)) is not None:
                end = start + len(self._text[start:end].rstrip("\r\n")) if cells else end
                edits.append((start, end, row_text(cells, delimiter)))
        lines, newline = (
            [row_text(cells, delimiter) for cells in added],
            files.newline_of(self._text),
        )
        text = files.with_lines(files.spliced(self._text, edits), lines, newline)
        original = self.files.originals[self.path]
        return {self.path: files.encode_like(original, text, encoding=self.encoding)}

    def blank(self, image: int) -> list[str]:
        if image in self.own_images:
            name = self._own_names[self.own_images[image]]
        elif any(entry.id is not None for entry in self.images):
            name = str(self.binding.image_ids[image])
        else:
            name = self.binding.images.names[image]
        split = self.images[self.own_images[image]].split if image in self.own_images else ""
        return _blank_cells(self.header, name, self.known_size(image), split)

    @cached_property
    def _own_names(self) -> list[str]:
        return list(self.image_index)

    def object_cells(self, rows: list[Row]) -> Iterator[Cells]:
        sizes = self.binding.images.sizes if self.normalised else None
        found = _object_cells(self.header, rows, sizes, self._decimal_comma)
        if (at := self._number_column) is None:
            return found
        numbers = {self.cell(row, "label"): row.cells[at] for row in self.handles}
        return (own | {at: numbers.get(row.name, "")} for row, own in zip(rows, found, strict=True))

    def _added(self, changes: Changes, blank: list[str]) -> list[list[str]]:
        edits = [self.edit(None, None, row) for row in changes.added]
        return list(self._rewritten(edits, [blank] * len(edits)))

    def _edited(self, changes: Changes) -> Iterator[tuple[int, list[str]]]:
        edits = [self.edit(record, *states) for record, states in changes.edited.items()]
        rows = [self.handles[record] for record in changes.edited]
        cells = self._rewritten(edits, [row.cells for row in rows])
        starts = files.tracked(
            [row.start for row in rows], tr("Applying the edits"), changes.progress
        )
        return zip(starts, cells, strict=True)

    def _rewritten(self, edits: list[RecordEdit], present: list[list[str]]) -> Iterator[list[str]]:
        """Only the cells that differ are rewritten, but a box whole."""
        states = [(edit.before, edit.after) for edit in edits if edit.after]
        spelled = self.object_cells(
            [row for before, after in states for row in (before or after, after)]
        )
        for (before, after), edit, cells in zip(states, edits, present, strict=True):
            if edit.text:
                cells = next(read_rows(edit.text, ",", self.path)).cells
            old, new = next(spelled), next(spelled)
            if before:
                box = [] if after.has_shape_of(before) else self.header.box
                new = {at: text for at, text in new.items() if text != old[at] or at in box}
            elif self.unknown:
                new |= {at: self.unknown for n, at in self.others.items() if describes(n)}
            for name, value in changed_values(before, after).items():
                if (at := self.others.get(name)) is not None:
                    new[at] = value_text(value, cells[at] or self.unknown) or self.unknown
            yield filled(cells, new)


def _are_numbers(rows: list[CsvRow], column: int | None) -> bool:
    cells = [] if column is None else [row.cells[column].strip() for row in rows]
    return 2 * sum(map(bool, map(_WHOLE.fullmatch, cells))) > len(cells) - cells.count("")


def _key_in(cell: str) -> Key:
    return canonical(whole[1] if (whole := _WHOLE.fullmatch(cell)) else cell)


def filled(cells: list[str], new: Cells) -> list[str]:
    return [new.get(at, cell) for at, cell in enumerate(cells)]


def cells_by_column(header: CsvHeader, values: Mapping[str, str]) -> Cells:
    return {header.columns[key]: text for key, text in values.items() if key in header.columns}


def _blank_cells(header: CsvHeader, name: str, size: Size | None, split: str) -> list[str]:
    sides = {"image width": str(size[0]), "image height": str(size[1])} if size else {}
    own = cells_by_column(header, {"image": name, "split": split} | sides)
    return filled([""] * len(header.headings), own)


def described_cells(header: CsvHeader, row: Row) -> Cells:
    values = {meaning: "01"[row.has(flag)] for meaning, flag in _SWITCHES.items()}
    values["label"], values["score"] = row.name, "" if row.score is None else repr(row.score)
    return cells_by_column(header, values)


def _object_cells(
    header: CsvHeader, rows: list[Row], image_sizes: Ints | None, comma: bool = False
) -> Iterator[Cells]:
    """With `image_sizes`, boxes are in fractions of them."""
    box_columns = header.box
    numeric = [*box_columns, *cells_by_column(header, {"score": ""})] if comma else []
    for row, box in zip(rows, _box_texts(header.form, rows, image_sizes), strict=True):
        cells = dict(zip(box_columns, box, strict=True)) | described_cells(header, row)
        for at in numeric:  # a fourth decimal keeps 1,234 from looking like a thousand
            cells[at] = re.sub(r",\d{3}$", r"\g<0>0", cells[at].replace(".", ","))
        yield cells


def _box_texts(form: BoxForm, rows: list[Row], image_sizes: Ints | None) -> Iterable[Iterable[str]]:
    start, extent = np.hsplit(np.reshape([row.xywh for row in rows], (-1, 4)), 2)
    forms = {"corners": [start, start + extent], "centre": [start + extent / 2, extent]}
    pixels = np.hstack(forms.get(form, [start, extent]))
    if image_sizes is None and form != "centre":
        return (map(pixel_text, box) for box in pixels.tolist())
    sizes = None if image_sizes is None else image_sizes[[row.image for row in rows]]
    if sizes is not None and form == "corners":
        return map(str.split, fraction_lines(pixels, np.full(len(rows), 2), sizes))
    exact = pixels if sizes is None else pixels / np.tile(sizes, 2)
    return (map(repr, box) for box in exact.tolist())  # sums of these must be exact


def _required_header(text: str, path: Path) -> CsvHeader:
    if not (header := find_header(text, headless=True)):
        raise InputError(
            tr(
                "{path}, line 1: no header names the columns of a box, as in "
                "filename, class, xmin, ymin, xmax, ymax.",
                path=path,
            )
        )
    if "image" not in header.columns:
        raise InputError(
            tr(
                '{path}, line {line}: no column gives the image. Call it "filename".',
                path=path,
                line=header.line + 1,
            )
        )
    return header


def render_table(draft: Draft, defaults: dict[str, str], names: list[str]) -> dict[str, bytes]:
    """`defaults` gives the headings, each with what its column holds if nothing is known."""
    defaults = defaults | dict.fromkeys(["Score"] * bool(draft.count(Flag.SCORED)), "")
    defaults |= dict.fromkeys(["split"] * bool(draft.splits), "")
    header = CsvHeader.of(list(defaults))
    assert header
    if "Score" not in defaults:
        header.columns.pop("score", None)  # Open Images' "Confidence" is not one
    objects, fields = draft.objects, dict.fromkeys(draft.source.object_fields())
    fields |= dict.fromkeys(chain.from_iterable(filter(None, objects.cells(ATTRIBUTES))))
    fields |= {
        n: None for n, own in ((TRACK_FIELD, TRACK), (LAYER_FIELD, LAYER)) if own in objects.extra
    }
    # An attribute must not be taken for a column that is read.
    heading_of = {
        n: f"{n} attribute" if has_meaning(n) and not defaults.get(n) else n for n in fields
    }
    defaults |= {heading: "" for heading in heading_of.values() if heading not in defaults}
    header.headings, usual = list(defaults), list(defaults.values())
    column_of = {name: header.headings.index(heading) for name, heading in heading_of.items()}
    sizes = draft.images.sizes if draft.export.normalised else None
    pieces, images = [table_text([header.headings]).encode()], iter(range(len(names)))
    for batch in draft.in_batches():
        own_cells, table = _object_cells(header, list(chain(*batch)), sizes), []
        for rows, image in zip(batch, images, strict=False):
            blank = _blank_cells(header, names[image], draft.size(image), draft.split_of(image))
            known = [cell or text for cell, text in zip(blank, usual, strict=True)]
            for row in rows:
                values = {**draft.fields(row.id), **values_of(row)} if fields else {}
                cells = {
                    at: value_text(value, usual[at])
                    for name, value in values.items()
                    if (at := column_of.get(name)) is not None
                }
                table.append(filled(known, cells | next(own_cells)))
            table += [] if rows else [blank]
        pieces.append(table_text(table).encode())
    return {"": b"".join(pieces)}


def table_export(capacity: Capacity, render: Callable[[Draft], dict[str, bytes]]) -> Export:
    """Any attribute gets a column."""
    capacity = replace(capacity, attributes=True, tracks=True, layers=True)
    return Export(".csv", capacity, render, fields=True, splits=True)


def _render(draft: Draft) -> dict[str, bytes]:
    headings = "filename width height class xmin ymin xmax ymax iscrowd difficult"
    return render_table(draft, dict.fromkeys(headings.split(), ""), draft.written_names())


def _guess(file: Path) -> Recognised | None:
    if not (header := header_in(file)) or header.is_open_images or header.form == "packed":
        return None
    return Recognised(
        tr("CSV table"), "predictions" if "score" in header.columns else "ground_truth"
    )


def _recognise(path: Path, listing: list[str]) -> Recognised | None:
    if path.suffix.lower() in SUFFIXES and path.is_file():
        _required_header(files.peek(path), path)
    return _FILE.recognise(path, listing)


_FILE = SingleFile("CSV", SUFFIXES, _guess)
CSV = Format(tr("A CSV table of boxes"), TableSource, _recognise)
EXPORT = table_export(Capacity("CSV", FLAGS), _render)

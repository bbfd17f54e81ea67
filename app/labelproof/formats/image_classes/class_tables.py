"""CSV tables of image classes: a column of labels, or a column per class of marks or scores."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, count, islice, zip_longest
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import Floats
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Key, Row
from labelproof.formats.class_lists import is_class_list
from labelproof.formats.exporting.draft import Draft, Export
from labelproof.formats.faults import Place
from labelproof.formats.fields import Fields
from labelproof.formats.format import Format, Input, Recognised, SeveralFiles
from labelproof.formats.image_classes.class_source import (
    ClassSource,
    Label,
    class_losses,
    classes_by_image,
)
from labelproof.formats.image_classes.table_layout import (
    HEADINGS,
    OF_SCORES,
    TableLayout,
    cell_of,
    key_of_heading,
    labels_in,
    number_in_cell,
    separator_in,
    whole_number_in,
)
from labelproof.formats.names import MAP_FOLDER, is_photo
from labelproof.formats.records.csv_header import header_in
from labelproof.formats.safe_writing import backup_of
from labelproof.formats.source import ImageEntry, canonical
from labelproof.formats.syntax.csv_text import CsvRow, read_rows, row_text, table_text

SUFFIXES = ".csv", ".tsv"
_ROWS_AT_ONCE = 500  # so few that they are freed before the garbage collector walks them
_MOST_TRIED = 200
_MISSING = "", "nan", "na", "n/a", "#n/a", "null"  # among labels that are numbers


class ClassTableSource(ClassSource):
    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("class-csv", given.path, given, progress)
        self._candidates = _tables_in(given.path, listing)

    def read(self) -> None:
        self.path = _chosen(self.given.path, self._candidates, is_truth=self.truth is None)
        data = self.files.read(self.path, files.MAX_FILE_BYTES)
        self._text = files.decode(data, self.path, encoding=self.encoding)
        if not (layout := TableLayout.of(self._text, is_truth=self.truth is None)):
            raise InputError(
                tr(
                    "{path} has neither a column of labels nor a column per class. Head the "
                    "columns with image and label.",
                    path=self.path,
                )
            )
        self._layout, self._separator = layout, ""
        if layout.rival:
            message = tr(
                'The columns "{first}" and "{second}" both have classes. Head the one that is '
                'to be scored with "prediction".',
                first=layout.headings[layout.columns["label"]],
                second=layout.rival,
            )
            self.faults.add("class-mapping", "error", message, (str(self.path), ""), blocking=True)
        self.capacity = Capacity(tr("This table"), scores="score" in layout.columns)
        texts, numbers = self._read_columns()
        self._image_of_row = self._read_images(texts, len(numbers))
        if layout.classes:
            self._read_class_columns(numbers)
        else:
            self._read_labels(texts["label"], numbers)

    def _read_columns(self) -> tuple[dict[str, list[str]], Floats]:
        """The columns of text by their meaning, and those of classes or the score as numbers."""
        layout, lines = self._layout, io.StringIO(self._text, newline="")
        numeric = layout.classes or [at for name, at in layout.columns.items() if name == "score"]
        texts = {name: list[str]() for name in layout.columns if name != "score"}
        reader = csv.reader(
            islice(lines, layout.line, None),
            delimiter=layout.delimiter,
            skipinitialspace=True,
            strict=True,
        )
        rows = islice((row for row in reader if "".join(row).strip()), bool(layout.headings), None)
        width, parts = 1 + max([*layout.columns.values(), *numeric]), [np.empty((0, len(numeric)))]
        try:
            while batch := list(islice(rows, _ROWS_AT_ONCE)):
                self.progress(
                    tr("Reading {name}", name=self.path.name), lines.tell() / len(self._text)
                )
                cells = list(zip_longest(*batch, [""] * width, fillvalue=""))
                for name, own in texts.items():
                    own += map(str.strip, cells[layout.columns[name]][:-1])
                done = (len(parts) - 1) * _ROWS_AT_ONCE
                columns = [self._numbers(cells[at][:-1], done) for at in numeric]
                parts.append(np.reshape(columns, (len(numeric), len(batch))).T)
        except csv.Error as error:
            message = tr(
                "{path}, line {line}: not valid CSV ({error}).",
                path=self.path,
                line=layout.line + reader.line_num,
                error=error,
            )
            raise InputError(message) from error
        return texts, np.concatenate(parts)

    def _numbers(self, cells: Sequence[str], first_row: int) -> Floats:
        try:
            return np.fromiter(map(float, cells), np.float64, len(cells))
        except ValueError:
            numbers = [number_in_cell(cell, self._layout.delimiter) for cell in cells]
        if None in numbers:
            place = self._place_of_row(first_row + numbers.index(None))
            self.faults.invalid(tr("A score is not a number"), place, numbers.count(None))
        return np.array(numbers, np.float64)

    def _read_images(self, texts: dict[str, list[str]], rows: int) -> NDArray[np.int64]:
        """Returns the image of each row, or -1."""
        if "image" not in texts:
            self.images = self.images_in_order(rows)
            return np.arange(rows)
        names, splits = texts["image"], texts.get("split") or [""] * rows
        keys = dict.fromkeys(zip(names, splits, strict=True))
        keys = {key: None for key in keys if key[0]} if "" in names else keys
        self.images = [ImageEntry(name.replace("\\", "/"), split=split) for name, split in keys]
        if all(name.isdecimal() and str(canonical(name)) == name for name, _ in keys):
            self.images = [e._replace(name=None, id=canonical(e.name or "")) for e in self.images]
        if len(keys) == rows:
            return np.arange(rows)
        place = dict(zip(keys, count(), strict=False))
        images = np.array([place.get(key, -1) for key in zip(names, splits, strict=True)], np.int64)
        if unnamed := np.count_nonzero(images < 0):
            where = self._place_of_row(int(images.argmin()))
            self.faults.invalid(tr("A row has no image"), where, int(unnamed))
        return images

    def _read_labels(self, cells: list[str], scores: Floats) -> None:
        heading = (self._layout.headings or [""] * 3)[self._layout.columns["label"]]
        distinct = set(cells)
        self._separator = separator_in(distinct, heading) or separator_in(
            self._first_cells(), heading
        )
        by_cell = {cell: labels_in(cell, self._separator) for cell in distinct}
        numbers = {cell: whole_number_in(cell) for cell in distinct if cell.lower() not in _MISSING}
        if numbers and all(numbers.values()):
            by_cell = {cell: [numbers[cell]] if cell in numbers else [] for cell in distinct}
        own = list(map(by_cell.__getitem__, cells))
        for row in np.flatnonzero(self._image_of_row < 0).tolist():
            own[row] = []
        rows = self._row_of = np.repeat(np.arange(len(own)), list(map(len, own)))
        confidences = scores[rows, 0] if scores.shape[1] else None
        self.take_labels(self._image_of_row[rows], list(chain.from_iterable(own)), confidences)

    def _first_cells(self) -> set[str]:
        """Of the backup, since saves may have left too few labels to tell what parts them."""
        if not (backup := backup_of(self.path)).is_file():
            return set()
        text = files.decode(
            files.read_bytes(backup, files.MAX_FILE_BYTES), backup, "replace", self.encoding
        )
        layout, at = self._layout, self._layout.columns["label"]
        rows = csv.reader(
            text.splitlines()[layout.line :], delimiter=layout.delimiter, skipinitialspace=True
        )
        return {row[at].strip() for row in islice(rows, bool(layout.headings), None) if row[at:]}

    def _read_class_columns(self, values: Floats) -> None:
        layout, is_named = self._layout, self._image_of_row >= 0
        names = [layout.headings[at] for at in layout.classes] if layout.headings else []
        if all(map(OF_SCORES.match, names)):
            names = [OF_SCORES.sub("", name) for name in names]
        is_numbered = names == list(map(str, range(len(names))))
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise InputError(
                tr('{path} has two columns called "{name}".', path=self.path, name=twice)
            )
        is_binary = len(names) == 1 and key_of_heading(names[0]) in HEADINGS["score"].split()
        if not np.isin(values[~np.isnan(values)], (-1, 0, 1)).all():
            by_image = np.full((len(self.images), values.shape[1]), np.nan)
            by_image[self._image_of_row[is_named]] = values[is_named]
            self.take_scores(by_image, None if is_numbered or is_binary else names)
            self._row_of = is_named.nonzero()[0][
                np.unique(self._image_of_row[is_named], return_index=True)[1]
            ][self.as_written.image]
            return
        self._row_of, columns = ((values == 1) & is_named[:, None]).nonzero()
        self._off = "-1" if (values == -1).any() and not (values == 0).any() else "0"
        keys: list[Key] = [*(range(values.shape[1]) if is_numbered else names)]
        self._column_of = dict(zip(keys, layout.classes, strict=True))
        labels = columns if is_numbered else [names[at] for at in columns.tolist()]
        self.take_labels(self._image_of_row[self._row_of], labels, None, names)

    # Rows with their places, which only messages and saves need

    @cached_property
    def _rows(self) -> list[CsvRow]:
        rows = list(read_rows(self._text, self._layout.delimiter, self.path, self._layout.line))
        for row in rows:
            row.cells.extend([""] * (len(rows[0].cells) - len(row.cells)))
        return rows

    def _row(self, number: int) -> CsvRow:
        return self._rows[number + bool(self._layout.headings)]

    def _place_of_row(self, number: int) -> Place:
        return str(self.path), tr("line {number}", number=self._row(number).line)

    def place(self, record: int) -> Place:
        return self._place_of_row(int(self._row_of[record]))

    def row_in_file(self, record: int) -> int:
        return int(self._row_of[record]) + 1 + bool(self._layout.headings) + self._layout.line

    def record_text(self, object_id: int) -> str | None:
        if self._layout.classes or self._separator:
            return None  # its row stays, whatever becomes of it
        return row_text(self._row(int(self._row_of[self.records[object_id]])).cells)

    def fields_of_record(self, record: int) -> Fields:
        if not self._other_columns:
            return {}
        cells = self._row(int(self._row_of[record])).cells
        return {name: cells[at].strip() for name, at in self._other_columns.items() if cells[at]}

    @cached_property
    def _other_columns(self) -> dict[str, int]:
        read = {*self._layout.columns.values(), *self._layout.classes}
        return {
            name: at for at, name in enumerate(self._layout.headings) if name and at not in read
        }

    # Saving

    def cannot_hold(self, row: Row) -> Iterator[str]:
        yield from super().cannot_hold(row)
        separator, layout = self._separator, self._layout
        is_named = self.numbers_classes_by == "name"
        if is_named and not layout.classes and labels_in(row.name, separator) != [row.name]:
            yield tr('This table cannot hold the class name "{name}"', name=row.name)
        if (
            layout.classes
            and not is_named
            and self.binding.key_of.get(row.name) not in self._column_of
        ):
            yield tr('This table has no column for the class "{name}"', name=row.name)

    def render(self, changes: Changes) -> dict[Path, bytes]:
        keys, lists = self.keys_for(changes)
        layout, rows_of = self._layout, defaultdict(list)
        after = dict(self.labels_after(changes))
        for row in np.flatnonzero(np.isin(self._image_of_row, [*after])).tolist():
            rows_of[self._image_of_row.item(row)].append(row)
        new: dict[int, list[list[str]]] = {}
        """By its number, the rows that take a row's place. The header is -1."""
        columns = self._with_class_columns(changes, keys, new) if layout.classes else {}
        for own, labels in after.items():
            first = rows_of[own][0]
            by_row = {row: list[Label]() for row in rows_of[own]}
            for label in labels:
                by_row[first if label.record is None else self._row_of.item(label.record)].append(
                    label
                )
            for row, held in by_row.items():
                cells = (new.get(row) or [self._row(row).cells])[0]
                if layout.classes:
                    on = {columns[keys[label.row.name]] for label in held}
                    new[row] = [self._marked(cells, columns, on)]
                else:
                    new[row] = self._labelled(
                        cells, held, keys, is_needed=row == first and not labels
                    )
        return {self.path: self._spliced(new)} | lists

    def _with_class_columns(
        self, changes: Changes, keys: dict[str, Key], new: dict[int, list[list[str]]]
    ) -> dict[Key, int]:
        """The column of each class. Puts renamed and further ones into the `new` rows."""
        if self.numbers_classes_by != "name":
            return self._column_of
        columns = {changes.renamed.get(key, key): at for key, at in self._column_of.items()}
        header = self._rows[0].cells.copy()
        for key, at in self._column_of.items():
            header[at] = header[at].replace(str(key), changes.renamed.get(key, str(key)))
        added = list(dict.fromkeys(r.name for r in changes.written if keys[r.name] not in columns))
        new[-1] = [header + added]
        if added:
            new |= {at: [r.cells + [self._off] * len(added)] for at, r in enumerate(self._rows[1:])}
        return columns | dict(zip(added, count(len(header)), strict=False))

    def _marked(self, cells: list[str], columns: dict[Key, int], on: set[int]) -> list[str]:
        """Only the cells that differ are rewritten."""
        marked = cells.copy()
        for at in columns.values():
            if (number_in_cell(cells[at], self._layout.delimiter) == 1) != (at in on):
                words = ("False", "True") if cells[at].strip().isalpha() else (self._off, "1")
                marked[at] = words[at in on]
        return marked

    def _labelled(
        self, cells: list[str], labels: list[Label], keys: dict[str, Key], is_needed: bool
    ) -> list[list[str]]:
        """A row for each label, unless a cell holds several. One `is_needed` to list the image."""
        columns, separator = self._layout.columns, self._separator

        def filled(base: list[str], text: str, score: float | None) -> list[str]:
            new = dict(enumerate(base)) | {columns["label"]: text}
            if "score" in columns and number_in_cell(base[columns["score"]], ";") != score:
                new[columns["score"]] = "" if score is None else repr(score)
            return list(new.values())

        texts = [str(keys[label.row.name]) for label in labels]
        if separator or not labels:
            if not labels and not is_needed and cells[columns["label"]].strip():
                return []
            text = cell_of(texts, separator)
            return [filled(cells, text, labels[0].row.score if labels else None)]
        rows = []
        for (record, row), text in zip(labels, texts, strict=True):
            base = cells
            if row.former and row.former.record:
                base = next(read_rows(row.former.record, ",", self.path)).cells
            elif record is None and cells[columns["label"]].strip():
                kept = {columns.get("image"), columns.get("split")}
                base = [cell if at in kept else "" for at, cell in enumerate(cells)]
            rows.append(filled(base if len(base) == len(cells) else cells, text, row.score))
        return rows

    def _losses(self, changes: Changes) -> list[str]:
        layout, losses = self._layout, super()._losses(changes)
        if layout.classes:
            return losses + self.repeated_classes(changes)
        is_bare = "image" not in layout.columns and not self._separator
        if is_bare and any(len(labels) != 1 for _, labels in self.labels_after(changes)):
            losses.append(tr("This table names no images, so each row needs exactly one label."))
        return losses

    def _spliced(self, new: dict[int, list[list[str]]]) -> bytes:
        edits, newline, delimiter = [], files.newline_of(self._text), self._layout.delimiter
        for number, rows in new.items():
            cells, _, start, end = self._row(number)
            if rows != [cells]:
                old = self._text[start:end]
                spaced = delimiter + " " * (f"{delimiter} " in old and '"' not in old)
                lines = (row_text(row, delimiter) for row in rows)
                text = newline.join(
                    ln if '"' in ln else ln.replace(delimiter, spaced) for ln in lines
                )
                edits.append((start, start + len(old.rstrip("\r\n")) if rows else end, text))
        text = files.spliced(self._text, edits)
        return files.encode_like(self.files.originals[self.path], text, encoding=self.encoding)


def _guess(file: Path) -> Recognised | None:
    if header_in(file):
        return None  # it has boxes
    try:
        layout = TableLayout.of(files.peek(file), is_truth=True)
    except csv.Error:
        return None
    if not layout or layout.may_be_boxes:
        return None
    if file.suffix.lower() not in SUFFIXES and (layout.delimiter != " " or layout.classes):
        return None
    is_predicted = layout.has_fractions or "score" in layout.columns
    is_predicted |= layout.columns.get("label", -1) == layout.columns.get("prediction")
    return Recognised(
        tr("Table of image classes"), "predictions" if is_predicted else "ground_truth"
    )


def _tables_in(path: Path, listing: list[str]) -> list[Path]:
    if not path.is_dir():
        return [path]
    return [path / name for name in listing if name.lower().endswith(SUFFIXES)][:_MOST_TRIED]


def _chosen(path: Path, tables: list[Path], is_truth: bool) -> Path:
    if not path.is_dir():
        return path
    found = {file: guess for file in tables if (guess := _guess(file))}
    role = "ground_truth" if is_truth else "predictions"
    found = {file: guess for file, guess in found.items() if guess.role == role} or found
    if len(found) > 1:
        raise SeveralFiles(path, "CSV", found)
    if not found:
        raise InputError(tr("{path} holds no {format} file.", path=path, format="CSV"))
    return next(iter(found))


def _recognise(path: Path, listing: list[str]) -> Recognised | None:
    """In a folder, only if it has no other labels, of which the table might be a mere index."""
    if not path.is_dir():
        return _guess(path) if path.suffix.lower() in (*SUFFIXES, ".txt") else None
    others = (Path(name) for name in listing if name.lower().endswith((".json", ".xml", ".txt")))
    folders = {path.absolute().name, *(name.partition("/")[0] for name in listing if "/" in name)}
    if any(map(MAP_FOLDER.fullmatch, folders)) and any(map(is_photo, listing)):
        return None
    if any(not is_class_list(file) and "readme" not in file.name.lower() for file in others):
        return None
    tables = _tables_in(path, listing)
    named = (
        f
        for f in tables
        if (layout := TableLayout.of(files.peek(f), True))
        and layout.headings
        and "image" in layout.columns
        and layout.headings[layout.columns["image"]].lower() != "name"
    )
    return min(filter(None, map(_guess, named)), key=lambda guess: guess.role, default=None)


def _render(draft: Draft) -> dict[str, bytes]:
    """A row per label. An image without one has a row with a blank label."""
    labels = list(classes_by_image(draft))
    is_scored = any(row.score is not None for rows in labels for row in rows)
    fields = list(draft.source.object_fields())
    headings = ["image", "label", *["score"] * is_scored, *["split"] * bool(draft.splits)]
    table = [headings + fields]
    for image, (name, rows) in enumerate(zip(draft.written_names(), labels, strict=True)):
        split = [draft.split_of(image)] * bool(draft.splits)
        for row in rows:
            score, own = "" if row.score is None else repr(row.score), draft.fields(row.id)
            table.append(
                [name, row.name, *[score] * is_scored, *split, *(own.get(f, "") for f in fields)]
            )
        if not rows:
            table.append([name, "", *[""] * is_scored, *split, *[""] * len(fields)])
    return {"": table_text(table).encode()}


def _cell_name(name: str) -> str:
    """One that is not read as several."""
    return re.sub(r"[;|]|^\[", "_", Capacity("").spelling(name))


TABLE = Format("a table of the classes of images", ClassTableSource, _recognise)
EXPORT = Export(
    ".csv",
    Capacity("CSV", spelling=_cell_name),
    _render,
    normalised=True,
    fields=True,
    splits=True,
    own_losses=class_losses,
    image_labels=True,
)

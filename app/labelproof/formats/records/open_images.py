"""Open Images: a CSV table of normalised boxes, whose class codes another table may name."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from labelproof.data.declarations import Federation
from labelproof.data.objects import Flag
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Key, Row
from labelproof.formats.exporting.draft import Draft
from labelproof.formats.format import Format, Input, Recognised, SingleFile
from labelproof.formats.names import without_extension
from labelproof.formats.records.csv_header import SUFFIXES, header_in
from labelproof.formats.records.csv_table import Cells, TableSource, render_table, table_export
from labelproof.formats.records.values import Values, label_of
from labelproof.formats.syntax.csv_text import CsvRow, read_rows, row_text
from labelproof.formats.syntax.json_text import JsonFile, as_dict, content
from labelproof.formats.syntax.text_rows import is_on, number

_SWITCHES = ("IsOccluded", "IsTruncated", "IsGroupOf", "IsDepiction", "IsInside")
_DESCRIPTIONS = "class-descriptions"


class OpenImagesSource(TableSource):
    unknown = "-1"
    _verified: int | None = None
    """The column that says that a person has checked the label."""

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__(given, listing, progress)
        self.format = "open-images"
        self._described = described = self._descriptions()
        self._codes = {name: code for code, name in described.items()}
        self._checked = [] if "score" in self.header.columns else self._image_labels()
        self._ancestors = _ancestors_in(given.hierarchy, self.class_keys) if given.hierarchy else {}
        self.class_names |= {code: str(code) for own in self._ancestors.values() for code in own}
        if described:
            self.class_names = {key: described.get(n, n) for key, n in self.class_names.items()}
        elif all(str(key).startswith("/m/") for key in self.class_names):
            self.class_names = {}  # the other side may name these codes

    def find_file(self, path: Path, listing: list[str]) -> Path:
        return _FILE.find(path, listing)

    def survey(self, rows: list[CsvRow]) -> None:
        """In a ground truth, "Confidence" says only that a person verified the label."""
        super().survey(rows)
        self.normalised, self.numbers_classes_by = True, "name"
        stated = {self.cell(row, "score") for row in rows if self.cell(row, "label")}
        verified = all(number(cell) in (0, 1) for cell in stated - {""})
        if verified and "Score" not in self.header.headings:
            self._verified = self.header.columns.pop("score", None)

    def values_in(self, row: CsvRow) -> Values:
        values = super().values_in(row).items()
        return {
            n: is_on(v) if n in _SWITCHES else v for n, v in values if not n.startswith("XClick")
        }

    def other_fields(self) -> list[str]:
        return [name for name in self.others if name.startswith("XClick")]

    def object_cells(self, rows: list[Row]) -> Iterator[Cells]:
        verified = {} if self._verified is None else {self._verified: "1"}
        return (cells | verified for cells in super().object_cells(rows))

    def spelled(self, row: Row) -> Row:
        if (key := self.binding.key_of.get(row.name)) is None:
            code = self._codes.get(row.name, row.name)
            is_renamed = code in self.binding.keys.values()
            return row if is_renamed else row._replace(name=code)
        return row._replace(name=str(key)) if key in self._described else super().spelled(row)

    def federation(self) -> Federation | None:
        if not (self._checked or self._ancestors):
            return None
        labels = {key: label for label, key in self.binding.keys.items()}
        rows = [
            (self.binding.image_of[own], labels.get(code, -1), on)
            for own, code, on in self._checked
        ]
        known = np.array([row for row in rows if min(row) >= 0], np.int64).reshape(-1, 3)
        ancestors = {
            labels[code]: [labels[n] for n in own]
            for code, own in self._ancestors.items()
            if code in labels
        }
        return Federation(known[known[:, 2] == 0, :2], known[known[:, 2] == 1, :2], {}, ancestors)

    def render(self, changes: Changes) -> dict[Path, bytes]:
        """A class with a code is renamed in the tables that describe it."""
        named = {key: name for key, name in changes.renamed.items() if key not in self._described}
        written = super().render(replace(changes, renamed=named))
        for path, data in self.files.originals.items() if changes.renamed else ():
            if _DESCRIPTIONS in path.name and path != self.path:
                text = files.decode(data, path, encoding=self.encoding)
                edits = [
                    (start, start + len(text[start:end].rstrip("\r\n")), row_text([code, name]))
                    for (code, *_), _, start, end in read_rows(text, ",", path)
                    if (name := changes.renamed.get(code))
                ]
                text = files.spliced(text, edits)
                written[path] = files.encode_like(data, text, encoding=self.encoding)
        return written

    def _descriptions(self) -> dict[str, str]:
        """Names by code, from the `class-descriptions` tables beside the boxes."""
        tables = [name for name in self._tables_beside() if _DESCRIPTIONS in name]
        return {row[0]: row[1] for name in tables for row in self._rows_of(name) if any(row[1:2])}

    def _image_labels(self) -> list[tuple[int, str, bool]]:
        """The classes that people checked images for, and whether they found them.

        An image that has none of the boxes' classes is an empty image of the set.
        """
        part = re.split(r"-annotations|-detection|-?bbox", self.path.stem)[0]
        tables = [
            n for n in self._tables_beside() if "human-imagelabels" in n and n.startswith(part)
        ]
        if not tables:
            return []
        headings, *rows = self._rows_of(max(tables, key=lambda name: "boxable" in name)) or [[]]
        records = [dict(zip(headings, row, strict=False)) for row in rows]
        checked = [
            (own.get("ImageID", ""), own.get("LabelName", ""), number(own.get("Confidence")) > 0)
            for own in records
        ]
        boxed = set(self.class_keys)
        occupied = {image for image, code, on in checked if on and code in boxed}
        for image, code, _ in checked:
            if image and image not in occupied and code in boxed:
                self.image_for(image, CsvRow([""] * len(self.header.headings), 0, 0, 0))
        index = self.image_index
        return [(index[image], code, on) for image, code, on in checked if image in index]

    def _tables_beside(self) -> list[str]:
        return [
            name for name in files.list_folder(self.path.parent)[0] if name.lower().endswith(".csv")
        ]

    def _rows_of(self, name: str) -> list[list[str]]:
        data = self.files.read(path := self.path.parent / name, files.MAX_FILE_BYTES)
        return [
            row.cells
            for row in read_rows(files.decode(data, path, encoding=self.encoding), ",", path)
        ]


def _ancestors_in(path: Path, used: list[Key]) -> dict[Key, list[Key]]:
    """For the used classes and those above them. A class may have several parents."""
    root = as_dict(content(JsonFile(files.read_bytes(path), path).root))
    if not isinstance(root.get("Subcategory"), list):
        raise InputError(tr('{path} is not a hierarchy: it has no "Subcategory".', path=path))
    found = defaultdict[Key, dict[Key, None]](dict)
    pending = [(node, list[Key]()) for node in root["Subcategory"]]
    while pending:
        node, above = pending.pop()
        if code := label_of(as_dict(node).get("LabelName")):
            found[code] |= dict.fromkeys(above)
            below = node.get("Subcategory")
            pending += [(own, [*above, code]) for own in below] if isinstance(below, list) else []
    needed = {*used, *(code for key in used for code in found[key])}
    return {
        code: [n for n in own if n in needed]
        for code, own in found.items()
        if code in needed and own
    }


def _render(draft: Draft) -> dict[str, bytes]:
    columns = {"ImageID": "", "Source": "", "LabelName": "", "Confidence": "1"}
    columns |= dict.fromkeys(("XMin", "XMax", "YMin", "YMax"), "")
    columns |= dict.fromkeys(_SWITCHES, OpenImagesSource.unknown)
    stems = list(map(without_extension, names := draft.written_names()))
    return render_table(draft, columns, stems if len(set(stems)) == len(stems) else names)


def _guess(file: Path) -> Recognised | None:
    if not (header := header_in(file)) or not header.is_open_images:
        return None
    scored = "Score" in header.headings
    return Recognised(tr("Open Images boxes"), "predictions" if scored else "ground_truth")


_FILE = SingleFile("Open Images", SUFFIXES, _guess)
OPEN_IMAGES = Format(tr("Open Images boxes, as CSV"), OpenImagesSource, _FILE.recognise)
EXPORT = replace(
    table_export(Capacity("Open Images", Flag.CROWD), _render), normalised=True, sizes=False
)

"""Open Images: a CSV table of normalised boxes, whose class codes another table may name."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from labelproof.data.objects import Flag
from labelproof.data.progress import Progress
from labelproof.formats import files
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Row
from labelproof.formats.exporting.draft import Draft
from labelproof.formats.format import Format, Input, Recognised, SingleFile
from labelproof.formats.names import without_extension
from labelproof.formats.records.csv_header import SUFFIXES, header_in
from labelproof.formats.records.csv_table import Cells, TableSource, render_table, table_export
from labelproof.formats.records.values import Values
from labelproof.formats.syntax.csv_text import CsvRow, read_rows, row_text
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
            return row._replace(name=self._codes.get(row.name, row.name))
        return row._replace(name=str(key)) if key in self._described else super().spelled(row)

    def rewrite(self, changes: Changes) -> dict[Path, bytes]:
        """A class with a code is renamed in the tables that describe it."""
        written = super().rewrite(changes)
        for path in self.files.originals if changes.renamed else ():
            if _DESCRIPTIONS in path.name and path != self.path:
                text = files.decode(
                    data := self.files.originals[path], path, encoding=self.encoding
                )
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
        described: dict[str, str] = {}
        for name in files.list_folder(self.path.parent)[0]:
            if _DESCRIPTIONS in name and name.lower().endswith(".csv"):
                path = self.path.parent / name
                rows = read_rows(
                    files.decode(self.files.read(path), path, encoding=self.encoding), ",", path
                )
                described |= {row.cells[0]: row.cells[1] for row in rows if any(row.cells[1:2])}
        return described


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
    return Recognised("Open Images boxes", "predictions" if scored else "ground_truth")


_FILE = SingleFile("Open Images", SUFFIXES, _guess)
OPEN_IMAGES = Format("Open Images boxes, as CSV", OpenImagesSource, _FILE.recognise)
EXPORT = replace(
    table_export(Capacity("Open Images", Flag.CROWD), _render), normalised=True, sizes=False
)

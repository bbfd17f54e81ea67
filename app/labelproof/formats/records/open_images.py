"""Open Images: a CSV table of normalised boxes, whose class codes another table may name."""

from pathlib import Path

from labelproof.data.objects import Flag
from labelproof.data.progress import Progress
from labelproof.formats import files
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Row
from labelproof.formats.exporting.draft import Draft, Export
from labelproof.formats.format import Format, Input, Recognised, SingleFile
from labelproof.formats.names import without_extension
from labelproof.formats.records.csv_cells import render_table
from labelproof.formats.records.csv_header import SUFFIXES, header_in
from labelproof.formats.records.csv_table import TableSource
from labelproof.formats.syntax.csv_text import CsvRow, read_rows
from labelproof.formats.syntax.text_rows import number


class OpenImagesSource(TableSource):
    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__(given, listing, progress)
        self.format = "open-images"
        described = self._descriptions()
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
            self.header.columns.pop("score", None)

    def spelled(self, row: Row) -> Row:
        if row.name in self.binding.key_of:
            return super().spelled(row)
        return row._replace(name=self._codes.get(row.name, row.name))

    def _descriptions(self) -> dict[str, str]:
        """Names by code, from the `class-descriptions` tables beside the boxes."""
        described: dict[str, str] = {}
        for name in files.list_folder(self.path.parent)[0]:
            if "class-descriptions" in name and name.lower().endswith(".csv"):
                path = self.path.parent / name
                rows = read_rows(files.decode(self.files.read(path), path), ",", path)
                described |= {row.cells[0]: row.cells[1] for row in rows if any(row.cells[1:2])}
        return described


def _render(draft: Draft) -> dict[str, bytes]:
    columns = {"ImageID": "", "Source": "", "LabelName": "", "Confidence": "1"}
    columns |= dict.fromkeys(("XMin", "XMax", "YMin", "YMax"), "")
    switches = ("IsOccluded", "IsTruncated", "IsGroupOf", "IsDepiction", "IsInside")
    columns |= dict.fromkeys(switches, "-1")  # not known
    stems = list(map(without_extension, draft.images.names))
    return render_table(
        draft, columns, stems if len(set(stems)) == len(stems) else draft.images.names
    )


def _guess(file: Path) -> Recognised | None:
    if not (header := header_in(file)) or not header.is_open_images:
        return None
    scored = "Score" in header.headings
    return Recognised("Open Images boxes", "predictions" if scored else "ground_truth")


_FILE = SingleFile("Open Images", SUFFIXES, _guess)
OPEN_IMAGES = Format("Open Images boxes, as CSV", OpenImagesSource, _FILE.recognise)
EXPORT = Export(
    ".csv", Capacity("Open Images", Flag.CROWD), _render, normalised=True, sizes=False, fields=True
)

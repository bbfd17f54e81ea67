"""The choice of the field that tells the annotators of one file apart."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from textwrap import shorten

from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.formats import Input
from labelproof.formats.fields import as_columns, scalars
from labelproof.formats.people.authorship import MOST_AUTHORS
from labelproof.formats.table import read
from labelproof.gui.jobs import Cancelled, run_job
from labelproof.gui.widgets import Choice

_NONE, _NO_FIELDS = "None", "None: no field divides these files"
_FEW = 10  # values; a field with more must repeat them, as a date or an address does not


class AnnotatorField(Choice):
    """The files are read when the list is opened, which most reviews never need."""

    def __init__(self, paths: Callable[[], list[Path]]) -> None:
        super().__init__(16)
        self._paths = paths
        self.setToolTip("Splits one file into a set for each value of this field.")
        self.setAccessibleName("Annotator field")
        self._listed: list[Path] | None = None
        self.addItem(_NONE)

    def showPopup(self) -> None:
        with suppress(Cancelled):
            if (paths := self._paths()) != self._listed:
                self._list(run_job(self, "Looking for fields", partial(_fields, paths)))
                self._listed = paths
            super().showPopup()

    def _list(self, fields: dict[str, list[str]]) -> None:
        chosen = self.currentData()
        self.clear()
        self.addItem(_NONE if fields else _NO_FIELDS)
        for name, values in fields.items():
            self.addItem(f"{name}: {shorten(', '.join(values), 40, placeholder=' …')}", name)
        self.setCurrentIndex(max(self.findData(chosen), 0))
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 30)


def _fields(paths: list[Path], progress: Progress) -> dict[str, list[str]]:
    """Those that could name people, with their values, fewest values first."""
    found: dict[str, list[str]] = {}
    for path in paths:
        with suppress(InputError):  # opening it will say what is wrong
            found |= dict(_fields_of(path, progress))
    return dict(sorted(found.items(), key=lambda field: len(field[1])))


def _fields_of(path: Path, progress: Progress) -> Iterator[tuple[str, list[str]]]:
    source = read(Input(path), 0, progress)
    images = [*map(source.fields_of_image, range(len(source.images)))]
    for rows in images, [*map(source.fields_of_record, source.records.tolist())]:
        for name, column in as_columns(enumerate(map(scalars, rows)), len(rows)).items():
            values = {value for value in column if value is not None}
            if 2 <= len(values) <= min(MOST_AUTHORS, max(len(rows) // 2, _FEW)):
                yield name, sorted(values)

"""Choosing what to open, with what was recognised shown as it is chosen."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QComboBox, QDialog, QFileDialog, QGridLayout, QLineEdit, QWidget

from labelproof.data.problems import AmbiguousInput, InputError, LabelproofError
from labelproof.data.progress import Progress
from labelproof.data.words import tr, tr_later
from labelproof.formats import Input, Recognised, read, recognise, summarise
from labelproof.formats.fields import as_columns, scalars
from labelproof.formats.people.authorship import MOST_AUTHORS
from labelproof.formats.splits import ALL
from labelproof.formats.summary import Opened
from labelproof.gui.jobs import Background, Cancelled, Lookup, run_job
from labelproof.gui.recent import Request
from labelproof.gui.widgets import (
    STRETCH,
    Choice,
    button,
    column,
    dialog_buttons,
    label,
    row,
    set_role,
)
from labelproof.metrics.protocols import PROTOCOLS
from labelproof.review.store import places

_ENCODINGS = "", "gbk", "big5", "shift_jis", "euc_kr", "cp1251", "cp1252"
_TYPING_PAUSE = 150  # ms
_FEW = 10  # values; a field with more must repeat them, as a date or an address does not


class AnnotatorField(Choice):
    """The files are read when the list is opened, which most reviews never need."""

    def __init__(self, paths: Callable[[], list[Path]]) -> None:
        super().__init__(16)
        self._paths = paths
        self.setToolTip(tr("Splits one file into a set for each value of this field."))
        self.setAccessibleName(tr("Annotator field"))
        self._listed: list[Path] | None = None
        self.addItem(tr("None"))

    def showPopup(self) -> None:
        with suppress(Cancelled):
            if (paths := self._paths()) != self._listed:
                self._list(run_job(self, tr("Looking for fields"), partial(_fields, paths)))
                self._listed = paths
            super().showPopup()

    def _list(self, fields: dict[str, list[str]]) -> None:
        chosen = self.currentData()
        self.clear()
        self.addItem(tr("None") if fields else tr("None: no field divides these files"))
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
        for name, cells in as_columns(enumerate(map(scalars, rows)), len(rows)).items():
            values = {value for value in cells if value is not None}
            if 2 <= len(values) <= min(MOST_AUTHORS, max(len(rows) // 2, _FEW)):
                yield name, sorted(values)


_ROLES: dict[str, dict[str, bool]] = {
    tr_later("Whatever the data suggests"): {},
    tr_later("Labels and predictions"): {"people": False},
    tr_later("Annotators"): {"people": True},
    tr_later("A gold set and annotators"): {"people": True, "gold": True},
}


class Job(NamedTuple):
    """Something that people come to do, as the start page offers it."""

    title: str
    pitch: str
    icon: str
    fields: tuple[str, ...]
    """The titles of the sets that it needs."""
    options: dict[str, bool]
    """An entry of the roles."""
    first_command: str = ""


def _recognise(path: Path) -> Recognised:
    if places.is_review_file(path) and path.is_file():
        return Recognised(tr("A review file, which names its own sources"), "ground_truth")
    return recognise(path)


def dropped_paths(event: QDropEvent) -> list[Path]:
    return [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]


def _typed_path(edit: QLineEdit) -> Path | None:
    """Quotes, as file managers add when copying a path, are dropped."""
    text = edit.text().strip().strip("\"'")
    return Path(os.path.expanduser(text)) if text else None  # noqa: PTH111 (never raises)


def _typing_pause(parent: QWidget, then: Callable[[], None]) -> QTimer:
    timer = QTimer(parent, singleShot=True, interval=_TYPING_PAUSE)
    timer.timeout.connect(then)
    return timer


class PathField(QWidget):
    changed = Signal()

    def __init__(self, title: str, hint: str, for_photos: bool = False) -> None:
        super().__init__()
        self._title, self._hint, self._for_photos = title, hint, for_photos
        self.title = label(title, "strong")
        self.edit, self.status = QLineEdit(), label(hint, "muted", wrap=True)
        self.edit.setAcceptDrops(False)  # the dialog takes them
        self.usable = False
        self._lookup, self._pause = Lookup(self), _typing_pause(self, self._recognise)
        self._lookup.answered.connect(self._show_answer)
        self._lookup.failed.connect(lambda error: self._say(str(error), "problem", usable=False))
        self.edit.textChanged.connect(self._forget)
        buttons = [button(tr("File…"), self._pick_file)] if not for_photos else []
        buttons.append(button(tr("Folder…"), self._pick_folder))
        self.setLayout(column(self.title, row(self.edit, *buttons), self.status, spacing=4))

    @property
    def path(self) -> Path | None:
        return _typed_path(self.edit)

    def _pick_file(self) -> None:
        self._take(QFileDialog.getOpenFileName(self, self._title, self.edit.text())[0])

    def _pick_folder(self) -> None:
        self._take(QFileDialog.getExistingDirectory(self, self._title, self.edit.text()))

    def _take(self, path: str) -> None:
        if path:
            self.edit.setText(path)

    def _forget(self) -> None:
        self._lookup.cancel()
        self._say(tr("Looking…") if self.path else self._hint, "muted", usable=False)
        self._pause.start()

    def _recognise(self) -> None:
        if path := self.path:
            self._lookup.ask(lambda _: _recognise(path))

    def _show_answer(self, found: Recognised) -> None:
        if found.role == "photos" and not self._for_photos:
            self._say(
                tr("{found}, but no annotations.", found=found.description), "problem", usable=False
            )
        else:
            self._say(f"✓ {found.description}", "success", usable=True)

    def _say(self, text: str, role: str, usable: bool) -> None:
        self.usable = usable
        self.status.setText(text)
        set_role(self.status, role)
        self.changed.emit()


class ReadingOptions(QWidget):
    """How the labels are read, above a line on what that gives."""

    changed = Signal()

    def __init__(self, others: dict[str, QWidget]) -> None:
        """`others` are further controls for its grid, by title."""
        super().__init__()
        self.classes = QLineEdit(placeholderText=tr("From the files"))
        self.ignored = QLineEdit(placeholderText=tr("In label maps, such as 0, 255"))
        self.splits, self.encoding = Choice(10), QComboBox(editable=True)
        self.splits.addItem(tr("Automatic"))
        self.encoding.addItems(_ENCODINGS)
        self.encoding.setCompleter(None)  # type: ignore[arg-type]
        if typed := self.encoding.lineEdit():
            typed.setPlaceholderText("UTF-8")
        self.summary = label(role="muted", wrap=True)
        self.is_usable = True
        self._labels: Path | None = None
        self._lookup, self._pause = Lookup(self), _typing_pause(self, self._summarise)
        self._lookup.answered.connect(self._show_summary)
        self._lookup.failed.connect(self._show_failure)
        for edited in (
            self.classes.textChanged,
            self.ignored.textChanged,
            self.encoding.currentTextChanged,
            self.splits.activated,
        ):
            edited.connect(self._forget)

        grid = QGridLayout()
        grid.setSpacing(8)
        controls = {title: row(control) for title, control in others.items()} | {
            tr("Class list"): row(self.classes, button(tr("File…"), self._pick_classes)),
            tr("Split"): row(self.splits),
            tr("Ignored values"): row(self.ignored),
            tr("Encoding"): row(self.encoding),
        }
        for place, (title, control) in enumerate(controls.items()):
            grid.addWidget(label(title), place // 2, 2 * (place % 2))
            grid.addLayout(control, place // 2, 2 * (place % 2) + 1)
        grid.setColumnStretch(1, 1)
        grid.setColumnStretch(3, 1)
        self.setLayout(column(grid, self.summary, spacing=10))

    @property
    def options(self) -> dict[str, Any]:
        """Raises `ValueError` if the ignored values are no numbers."""
        return {
            "gt_classes": _typed_path(self.classes),
            "split": self.splits.currentData(),
            "ignore": [*map(int, self.ignored.text().replace(",", " ").split())] or None,
            "encoding": self.encoding.currentText().strip() or None,
        }

    def take(self, labels: Path, options: dict[str, Any]) -> None:
        """Those of the review that is open."""
        self._labels = labels
        self.classes.setText(options.get("gt_classes", ""))
        self.ignored.setText(", ".join(map(str, np.ravel(options.get("ignore", [])))))
        self.encoding.setCurrentText(options.get("encoding", ""))
        if isinstance(split := options.get("split"), str):
            self._offer_splits([split])
            self.splits.setCurrentIndex(1)
        self._forget()

    def follow(self, labels: Path | None) -> None:
        """Other labels start without the split and the class list of the last."""
        if labels != self._labels:
            if self._labels is not None:
                self.classes.clear()
                self.ignored.clear()
            self._labels = labels
            self._offer_splits([])
            self._forget()

    def stop(self) -> None:
        self._pause.stop()
        self._lookup.cancel()

    def _pick_classes(self) -> None:
        if path := QFileDialog.getOpenFileName(self, tr("Class list"), self.classes.text())[0]:
            self.classes.setText(path)

    def _forget(self) -> None:
        self._lookup.cancel()
        self._pause.start()
        try:
            _ = self.options
        except ValueError:
            self._say(tr("Ignored values are whole numbers, such as 0, 255."), "problem", False)
        else:
            self._say("", "muted")

    def _summarise(self) -> None:
        labels = self._labels
        if labels and self.is_usable and labels.exists() and not places.is_review_file(labels):
            options = self.options
            ignored = tuple(options["ignore"] or ())
            given = Input(
                labels, None, options["gt_classes"], encoding=options["encoding"], ignore=ignored
            )
            self._say(tr("Reading the labels…"), "muted")
            self._lookup.ask(partial(summarise, given, options["split"]))

    def _show_summary(self, opened: Opened) -> None:
        self._offer_splits([*opened.splits_offered, ALL] if opened.splits_offered[1:] else [])
        self._say(opened.line, "strong")

    def _show_failure(self, error: LabelproofError) -> None:
        if isinstance(error, AmbiguousInput):
            self._say(tr("The labels can be read in several ways. Opening asks which."), "muted")
        else:
            self._say(str(error), "problem")

    def _offer_splits(self, names: list[str]) -> None:
        chosen = self.splits.currentData()
        while self.splits.count() > 1:
            self.splits.removeItem(1)
        for name in names:
            self.splits.addItem(name, name)
        self.splits.setCurrentIndex(max(self.splits.findData(chosen), 0))

    def _say(self, text: str, role: str, is_usable: bool = True) -> None:
        self.is_usable = is_usable
        self.summary.setText(text)
        set_role(self.summary, role)
        self.changed.emit()


class OpenDialog(QDialog):
    def __init__(self, parent: QWidget, previous: Request | None, job: Job | None) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Open a review"))
        self.setAcceptDrops(True)
        self.fields = {
            "ground_truth": PathField(
                tr("Ground truth"), tr("A file, a folder or a zip of labels, or a review file.")
            ),
            "predictions": PathField(
                tr("Predictions"), tr("Optional. Without them, the labels are checked.")
            ),
            "photos": PathField(
                tr("Photos"), tr("Optional. They are looked for near the labels."), True
            ),
        }
        self._more = column(spacing=12)
        self.more_button = button(tr("Add another set"), self.add_field, "compact")
        self.roles, self.by = QComboBox(), AnnotatorField(self._paths)
        for text, options in _ROLES.items():
            self.roles.addItem(tr(text), options)
        self.protocol = QComboBox()
        self.protocol.addItem(tr("Automatic"))
        for name in PROTOCOLS:
            self.protocol.addItem(name, name)
        compares = job is None or len(job.fields) > 1
        roles: dict[str, QWidget] = {tr("The sets are"): self.roles, tr("Annotator field"): self.by}
        self.reading = ReadingOptions(roles if compares else {})
        protocol = (label(tr("Protocol")), self.protocol) if compares else ()
        footer, self.open_button = dialog_buttons(self, tr("Open"), *protocol)
        truth, predictions, photos = self.fields.values()
        parts = truth, predictions, self._more, row(self.more_button, STRETCH), photos
        self.setLayout(column(*parts, self.reading, STRETCH, footer, margins=(22, 18), spacing=10))
        self.resize(680, 400)

        self._background = Background(self)
        self._background.finished.connect(self._place_dropped)
        self._dropped: dict[Path, Future[Recognised]] = {}
        for field in self.fields.values():
            field.changed.connect(self._check)
        self.reading.changed.connect(self._check)
        self.finished.connect(self.reading.stop)
        self._check()
        if previous:
            paths = [*previous.paths, ""][:2]
            for field, path in zip(
                self.fields.values(), [*paths, previous.options.get("images", "")], strict=True
            ):
                field.edit.setText(path)
            for path in previous.paths[2:]:
                self.add_field().edit.setText(path)
            self.protocol.setCurrentText(previous.options.get("protocol", ""))
            self.reading.take(Path(previous.paths[0]), previous.options)
        if job:
            self.setWindowTitle(tr(job.title))
            self.roles.setCurrentIndex([*_ROLES.values()].index(job.options))
            for field, title in zip((truth, predictions), job.fields, strict=False):
                field.title.setText(tr(title))
            for part in predictions, self.more_button:
                part.setVisible(compares)
        truth.edit.textChanged.connect(lambda: self.reading.follow(truth.path))

    @property
    def request(self) -> Request:
        paths = self._paths()
        options = {
            "protocol": self.protocol.currentData(),
            "images": self.fields["photos"].path,
            "by": self.by.currentData(),
            **self.roles.currentData(),
            **self.reading.options,
        }
        return Request.of(paths, {name: v for name, v in options.items() if v is not None})

    def _paths(self) -> list[Path]:
        return [
            field.path for name, field in self.fields.items() if name != "photos" and field.path
        ]

    def add_field(self) -> PathField:
        field = PathField(tr("Another model or annotator"), tr("Optional."))
        self.fields[f"set {len(self.fields)}"] = field
        field.changed.connect(self._check)
        self._more.addWidget(field)
        return field

    def add_paths(self, paths: list[Path]) -> None:
        """Put each path into the field that its contents suggest."""
        self._dropped = {path: self._background.start(_recognise, path) for path in paths}

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(dropped_paths(event)))

    def dropEvent(self, event: QDropEvent) -> None:
        self.add_paths(dropped_paths(event))

    def _place_dropped(self) -> None:
        if not all(answer.done() for answer in self._dropped.values()):
            return
        dropped, self._dropped = self._dropped, {}
        taken: set[str] = set()
        for path, answer in dropped.items():
            role: str = "ground_truth" if answer.exception() else answer.result().role
            if (
                role == "ground_truth"
                and self.fields[role].path
                and not self.fields["predictions"].path
            ):
                role = "predictions"
            field = self.add_field() if role in taken - {"photos"} else self.fields[role]
            field.edit.setText(str(path))
            taken.add(role)

    def _check(self) -> None:
        fields = self.fields.values()
        ready = self.reading.is_usable and all(field.usable for field in fields if field.path)
        self.open_button.setEnabled(ready and self.fields["ground_truth"].usable)

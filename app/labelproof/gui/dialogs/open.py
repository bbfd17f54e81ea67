"""Choosing what to open, with what was recognised shown as it is chosen."""

import os
from concurrent.futures import Future
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QComboBox, QDialog, QFileDialog, QLineEdit, QWidget

from labelproof.data.problems import InputError
from labelproof.formats import Recognised, recognise
from labelproof.gui.jobs import Background
from labelproof.gui.recent import Request
from labelproof.gui.sets.annotator_field import AnnotatorField
from labelproof.gui.widgets import STRETCH, button, column, label, row, set_role
from labelproof.metrics.protocols import PROTOCOLS
from labelproof.review.store import places

_ROLES: dict[str, dict[str, bool]] = {
    "Whatever the data suggests": {},
    "Labels and predictions": {"people": False},
    "Annotators": {"people": True},
    "A gold set and annotators": {"people": True, "gold": True},
}


def _recognise(path: Path) -> Recognised:
    if places.is_review_file(path) and path.is_file():
        return Recognised("A review file, which names its own sources", "ground_truth")
    return recognise(path)


def dropped_paths(event: QDropEvent) -> list[Path]:
    return [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]


class PathField(QWidget):
    changed = Signal()

    def __init__(self, title: str, hint: str, for_photos: bool = False) -> None:
        super().__init__()
        self._title, self._hint, self._for_photos = title, hint, for_photos
        self.edit, self.status = QLineEdit(), label(hint, "muted", wrap=True)
        self.edit.setAcceptDrops(False)  # the dialog takes them
        self.usable = False
        self._answer: Future[Recognised] | None = None
        self._background = Background(self)
        self._background.finished.connect(self._show_answer)
        self._pause = QTimer(self, singleShot=True, interval=150)  # lets the user finish typing
        self._pause.timeout.connect(self._recognise)
        self.edit.textChanged.connect(self._forget)
        buttons = [button("File…", self._pick_file)] if not for_photos else []
        buttons.append(button("Folder…", self._pick_folder))
        self.setLayout(
            column(label(title, "strong"), row(self.edit, *buttons), self.status, spacing=4)
        )

    @property
    def path(self) -> Path | None:
        """Quotes, as file managers add when copying a path, are dropped."""
        text = self.edit.text().strip().strip("\"'")
        return Path(os.path.expanduser(text)) if text else None  # noqa: PTH111 (never raises)

    def _pick_file(self) -> None:
        self._take(QFileDialog.getOpenFileName(self, self._title, self.edit.text())[0])

    def _pick_folder(self) -> None:
        self._take(QFileDialog.getExistingDirectory(self, self._title, self.edit.text()))

    def _take(self, path: str) -> None:
        if path:
            self.edit.setText(path)

    def _forget(self) -> None:
        self._answer = None
        self._say("Looking…" if self.path else self._hint, "muted", usable=False)
        self._pause.start()

    def _recognise(self) -> None:
        if self.path:
            self._answer = self._background.start(_recognise, self.path)

    def _show_answer(self) -> None:
        if self._answer is None or not self._answer.done():
            return
        try:
            found = self._answer.result()
        except InputError as error:
            self._say(str(error), "problem", usable=False)
            return
        if found.role == "photos" and not self._for_photos:
            self._say(f"{found.description}, but no annotations.", "problem", usable=False)
        else:
            self._say(f"✓ {found.description}", "success", usable=True)

    def _say(self, text: str, role: str, usable: bool) -> None:
        self.usable = usable
        self.status.setText(text)
        set_role(self.status, role)
        self.changed.emit()


class OpenDialog(QDialog):
    def __init__(self, parent: QWidget, previous: Request | None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Open a review")
        self.setAcceptDrops(True)
        self.fields = {
            "ground_truth": PathField(
                "Ground truth", "A file or a folder of labels, or a review file."
            ),
            "predictions": PathField(
                "Predictions", "Optional. Without them, the labels are checked."
            ),
            "photos": PathField("Photos", "Optional. They are looked for near the labels.", True),
        }
        self._more = column(spacing=12)
        self.more_button = button("Add another set", self.add_field, "compact")
        self.roles, self.by = QComboBox(), AnnotatorField(self._paths)
        for text, options in _ROLES.items():
            self.roles.addItem(text, options)
        self.protocol = QComboBox()
        for name in PROTOCOLS:
            self.protocol.addItem(name.upper(), name)
        self.open_button = button("Open", self.accept, "primary")
        self.open_button.setDefault(True)
        footer = label("Protocol"), self.protocol, STRETCH, button("Cancel", self.reject)
        truth, predictions, photos = self.fields.values()
        roles = row(label("The sets are"), self.roles, 8, label("Annotator field"), self.by)
        parts = truth, predictions, self._more, row(self.more_button, STRETCH), photos, roles
        buttons = row(*footer, self.open_button, spacing=8)
        self.setLayout(column(*parts, STRETCH, buttons, margins=(22, 20), spacing=12))
        self.resize(680, 400)

        self._background = Background(self)
        self._background.finished.connect(self._place_dropped)
        self._dropped: dict[Path, Future[Recognised]] = {}
        for field in self.fields.values():
            field.changed.connect(self._check)
        self._check()
        if previous:
            paths = [*previous.paths, ""][:2]
            for field, path in zip(
                self.fields.values(), [*paths, previous.options.get("images", "")], strict=True
            ):
                field.edit.setText(path)
            for path in previous.paths[2:]:
                self.add_field().edit.setText(path)
            self.protocol.setCurrentText(previous.options.get("protocol", "coco").upper())

    @property
    def request(self) -> Request:
        paths = self._paths()
        options = {
            "protocol": self.protocol.currentData(),
            "images": self.fields["photos"].path,
            "by": self.by.currentData(),
            **self.roles.currentData(),
        }
        if places.is_review_file(paths[0]):
            del options["protocol"]
        return Request.of(paths, {name: v for name, v in options.items() if v is not None})

    def _paths(self) -> list[Path]:
        return [
            field.path for name, field in self.fields.items() if name != "photos" and field.path
        ]

    def add_field(self) -> PathField:
        field = PathField("Another model or annotator", "Optional.")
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
        ready = all(field.usable for field in fields if field.path)
        self.open_button.setEnabled(ready and self.fields["ground_truth"].usable)

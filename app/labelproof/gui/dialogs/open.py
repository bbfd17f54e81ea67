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
from labelproof.gui.widgets import STRETCH, button, column, label, row, set_role
from labelproof.metrics.protocols import PROTOCOLS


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
            self._answer = self._background.start(recognise, self.path)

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
            "ground_truth": PathField("Ground truth", "A file or a folder of labels."),
            "predictions": PathField(
                "Predictions", "Optional. Without them, the labels are checked."
            ),
            "photos": PathField("Photos", "Optional. They are looked for near the labels.", True),
        }
        self.protocol = QComboBox()
        for name in PROTOCOLS:
            self.protocol.addItem(name.upper(), name)
        self.open_button = button("Open", self.accept, "primary")
        self.open_button.setDefault(True)
        footer = label("Protocol"), self.protocol, STRETCH, button("Cancel", self.reject)
        parts = *self.fields.values(), STRETCH, row(*footer, self.open_button, spacing=8)
        self.setLayout(column(*parts, margins=(22, 20), spacing=16))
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
            self.protocol.setCurrentText(previous.options.get("protocol", "coco").upper())

    @property
    def request(self) -> Request:
        truth, predictions, photos = (field.path for field in self.fields.values())
        options = {"protocol": self.protocol.currentData()} | ({"images": photos} if photos else {})
        return Request.of([path for path in (truth, predictions) if path], options)

    def add_paths(self, paths: list[Path]) -> None:
        """Put each path into the field that its contents suggest."""
        self._dropped = {path: self._background.start(recognise, path) for path in paths}

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(dropped_paths(event)))

    def dropEvent(self, event: QDropEvent) -> None:
        self.add_paths(dropped_paths(event))

    def _place_dropped(self) -> None:
        if not all(answer.done() for answer in self._dropped.values()):
            return
        dropped, self._dropped = self._dropped, {}
        for path, answer in dropped.items():
            role = "ground_truth" if answer.exception() else answer.result().role
            if (
                role == "ground_truth"
                and self.fields[role].path
                and not self.fields["predictions"].path
            ):
                role = "predictions"
            self.fields[role].edit.setText(str(path))

    def _check(self) -> None:
        fields = self.fields.values()
        ready = all(field.usable for field in fields if field.path)
        self.open_button.setEnabled(ready and self.fields["ground_truth"].usable)

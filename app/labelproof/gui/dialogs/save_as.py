"""Choosing a set and a format, with what that would lose shown before anything is written."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Event

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QFormLayout, QPlainTextEdit, QWidget

from labelproof.data.problems import LabelproofError
from labelproof.data.progress import Progress
from labelproof.formats import EXPORTS
from labelproof.gui.jobs import Background, Cancelled
from labelproof.gui.widgets import STRETCH, button, column, label, row


class SaveAsDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        names: list[str],
        chosen: int,
        format: str,
        losses: Callable[[int, str, Progress], list[str]],
    ) -> None:
        """`losses` takes a place among the `names` of sets, and a format."""
        super().__init__(parent)
        self.setWindowTitle("Save as")
        self._losses = losses
        self.sets, self.formats = QComboBox(), QComboBox(maxVisibleItems=20)
        self.sets.addItems(names)
        self.sets.setCurrentIndex(chosen)
        for name, export in EXPORTS.items():
            self.formats.addItem(export.description, name)
        self.formats.setCurrentIndex(self.formats.findData(format))
        self.losses = QPlainTextEdit(readOnly=True)
        self.losses.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.continue_button = button("Continue…", self.accept, "primary")
        self.continue_button.setDefault(True)
        form = QFormLayout()
        form.addRow("Set", self.sets)
        form.addRow("Format", self.formats)
        footer = row(STRETCH, button("Cancel", self.reject), self.continue_button)
        parts = form, label("What the new files would lose", "strong"), self.losses, footer
        self.setLayout(column(*parts, margins=(20, 18), spacing=10))
        self.resize(620, 380)

        self._answer: Future[list[str]]
        self._is_stale = Event()
        self._background = Background(self)
        self._background.finished.connect(self._show_losses)
        for choice in self.sets, self.formats:
            choice.currentIndexChanged.connect(self._find_losses)
        self._find_losses()

    @property
    def format(self) -> str:
        return str(self.formats.currentData())

    def done(self, result: int) -> None:
        self._is_stale.set()
        super().done(result)

    def _find_losses(self) -> None:
        def progress(step: str, done: float | None) -> None:
            if is_stale.is_set():
                raise Cancelled

        self._is_stale.set()
        self._is_stale = is_stale = Event()
        self.continue_button.setEnabled(False)
        self.losses.setPlainText("Looking…")
        asked = self.sets.currentIndex(), self.format, progress
        self._answer = self._background.start(self._losses, *asked)

    def _show_losses(self) -> None:
        if self._answer.done() and not self._is_stale.is_set():
            try:
                self.losses.setPlainText("\n\n".join(self._answer.result()) or "Nothing.")
                self.continue_button.setEnabled(True)
            except LabelproofError as error:
                self.losses.setPlainText(str(error))

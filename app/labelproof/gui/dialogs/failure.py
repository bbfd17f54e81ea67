"""What the user sees of an exception that nothing expected."""

import platform
import sys
import traceback
from types import TracebackType

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit, QWidget

from labelproof.data.problems import LabelproofError
from labelproof.gui.widgets import STRETCH, button, column, label, row

_ADVICE = (
    "Your finished edits and verdicts are still there, and your annotation files are untouched. "
    "If you report this, please include the details."
)


class FailureDialog(QDialog):
    """It is not modal, and there is only one, since a failure in painting repeats itself."""

    _failed = Signal(str, str)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.setWindowTitle("Labelproof")
        self._headline = label(role="heading", wrap=True)
        self.details = QPlainTextEdit(readOnly=True)
        self.details.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.copy_button = button("Copy the Details", self._copy)
        footer = row(STRETCH, self.copy_button, button("Continue", self.accept, "primary"))
        parts = self._headline, label(_ADVICE, wrap=True), self.details, footer
        self.setLayout(column(*parts, margins=(20, 18), spacing=10))
        self.resize(700, 420)
        self._failed.connect(self._present, Qt.ConnectionType.QueuedConnection)

    def report(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        """For `sys.excepthook`."""
        from importlib.metadata import version  # it would slow every start

        system = f"Python {platform.python_version()}, {platform.platform()}"
        text = "".join(traceback.format_exception(kind, error, trace))
        print(text, file=sys.stderr)
        headline = str(error) if isinstance(error, LabelproofError) else "Something went wrong."
        self._failed.emit(headline, f"Labelproof {version('labelproof')}, {system}\n\n{text}")

    def _present(self, headline: str, details: str) -> None:
        if not self.isVisible():
            self._headline.setText(headline)
            self.details.setPlainText(details)
            self.show()

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.details.toPlainText())

"""Starting Qt and the main window, and what the user sees of an unexpected exception."""

import os
import platform
import signal
import sys
import traceback
from pathlib import Path
from types import TracebackType
from typing import Any

from PySide6.QtCore import Qt, QTimer, QtMsgType, Signal, qInstallMessageHandler
from PySide6.QtGui import QFontDatabase, QIcon
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit, QWidget

from labelproof.data.problems import LabelproofError
from labelproof.data.resources import resource
from labelproof.gui.jobs import favour_the_window
from labelproof.gui.recent import Request
from labelproof.gui.widgets import STRETCH, button, column, label, row
from labelproof.gui.window import MainWindow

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


def run(paths: list[Path], options: dict[str, Any], demo: str | None, no_platform: str) -> int:
    application = _start_qt(no_platform)
    application.setWindowIcon(QIcon(str(resource("icon.svg"))))
    window = MainWindow()
    sys.excepthook = FailureDialog(window).report
    window.showMaximized()
    favour_the_window()
    if demo:
        QTimer.singleShot(0, lambda: window.opening.open_demo(demo))
    elif paths:
        QTimer.singleShot(0, lambda: window.opening.open(Request.of(paths, options)))
    # Ctrl+C closes like the button does. Python only sees a signal while Python code runs.
    signal.signal(signal.SIGINT, lambda *_: QTimer.singleShot(0, window.close))
    pulse = QTimer(window, interval=250)
    pulse.timeout.connect(lambda: None)
    pulse.start()
    return application.exec()


def _start_qt(no_platform: str) -> QApplication:
    """Qt aborts when it has no usable display. Say what to do about it instead."""

    def on_message(kind: QtMsgType, _: object, __: str) -> None:
        if kind == QtMsgType.QtFatalMsg:
            print(f"labelproof: {no_platform}", file=sys.stderr, flush=True)
            os._exit(2)

    qInstallMessageHandler(on_message)
    application = QApplication(["Labelproof"])
    qInstallMessageHandler(None)
    return application

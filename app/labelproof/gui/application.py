"""Starting Qt and the main window, and what the user sees of an unexpected exception."""

import os
import platform
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import TracebackType
from typing import Any

from PySide6.QtCore import (
    QEvent,
    QEventLoop,
    Qt,
    QTimer,
    QtMsgType,
    Signal,
    qInstallMessageHandler,
)
from PySide6.QtGui import QFontDatabase, QIcon
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit, QWidget

from labelproof.data.problems import LabelproofError
from labelproof.data.resources import resource
from labelproof.data.words import tr, tr_later
from labelproof.gui import language
from labelproof.gui.jobs import SWITCH_INTERVAL, favour_the_window
from labelproof.gui.recent import Request
from labelproof.gui.theme import restyling
from labelproof.gui.widgets import STRETCH, button, column, dispose, label, row
from labelproof.gui.window import MainWindow
from labelproof.review import Review

_ADVICE = tr_later(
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
        self.copy_button = button(tr("Copy the Details"), self._copy)
        footer = row(STRETCH, self.copy_button, button(tr("Continue"), self.accept, "primary"))
        parts = self._headline, label(tr(_ADVICE), wrap=True), self.details, footer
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
        headline = str(error) if isinstance(error, LabelproofError) else tr("Something went wrong.")
        self._failed.emit(headline, f"Labelproof {version('labelproof')}, {system}\n\n{text}")

    def _present(self, headline: str, details: str) -> None:
        if not self.isVisible():
            self._headline.setText(headline)
            self.details.setPlainText(details)
            self.show()

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.details.toPlainText())


def run(paths: list[Path], options: dict[str, Any], demo: str | None, no_platform: str) -> None:
    application = _start_qt(no_platform)
    with _shown_window() as window:
        favour_the_window()
        if demo:
            QTimer.singleShot(0, lambda: window.opening.open_demo(demo))
        elif paths:
            QTimer.singleShot(0, lambda: window.opening.open(Request.of(paths, options)))
        application.exec()


def show(review: Review, no_platform: str) -> None:
    """As a guest in the process: in a loop of its own, and leaving everything as it was."""
    application = _start_qt(no_platform)
    with ExitStack() as leaving:
        leaving.callback(QApplication.sendPostedEvents, None, QEvent.Type.DeferredDelete)
        leaving.enter_context(_style_kept(application))
        leaving.callback(
            application.setQuitOnLastWindowClosed, application.quitOnLastWindowClosed()
        )
        leaving.callback(sys.setswitchinterval, sys.getswitchinterval())
        application.setQuitOnLastWindowClosed(False)
        sys.setswitchinterval(SWITCH_INTERVAL)
        window, loop = leaving.enter_context(_shown_window()), QEventLoop()
        leaving.callback(dispose, window)
        window.closed.connect(loop.quit)
        QTimer.singleShot(0, lambda: window.opening.borrow(review))
        loop.exec()


@contextmanager
def _shown_window() -> Iterator[MainWindow]:
    """Meanwhile unexpected exceptions are shown in a dialog, and Ctrl+C closes the window."""
    window, hook = MainWindow(), sys.excepthook
    window.setWindowIcon(QIcon(str(resource("icon.svg"))))
    sys.excepthook = FailureDialog(window).report
    handler = signal.signal(signal.SIGINT, lambda *_: QTimer.singleShot(0, window.close))
    pulse = QTimer(window, interval=250)  # Python only sees a signal while Python code runs
    pulse.timeout.connect(lambda: None)
    pulse.start()
    try:
        window.showMaximized()
        yield window
    finally:
        sys.excepthook = hook
        signal.signal(signal.SIGINT, handler or signal.SIG_DFL)


@contextmanager
def _style_kept(application: QApplication) -> Iterator[None]:
    sheet, palette = application.styleSheet(), application.palette()
    with restyling():
        application.setStyleSheet("")  # under a sheet, the style has no name
    style = application.style().name()
    try:
        yield
    finally:
        with restyling():
            application.setStyleSheet("")
            application.setStyle(style)
            application.setPalette(palette)
            application.setStyleSheet(sheet)


def _start_qt(no_platform: str) -> QApplication:
    """Qt aborts when it has no usable display. Say what to do about it instead."""

    def on_message(kind: QtMsgType, _: object, __: str) -> None:
        if kind == QtMsgType.QtFatalMsg:
            print(f"labelproof: {no_platform}", file=sys.stderr, flush=True)
            os._exit(2)

    if isinstance(running := QApplication.instance(), QApplication):
        return running
    if running or threading.current_thread() is not threading.main_thread():
        raise LabelproofError(tr("The window needs the main thread, and Qt's widgets."))
    qInstallMessageHandler(on_message)
    application = QApplication(["Labelproof"])
    qInstallMessageHandler(None)
    language.translate_qt(application)
    return application

"""Starting Qt and the main window."""

import os
import signal
import sys
from pathlib import Path
from typing import Any

from PySide6.QtCore import QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from labelproof.data.resources import resource
from labelproof.gui.dialogs.failure import FailureDialog
from labelproof.gui.jobs import favour_the_window
from labelproof.gui.recent import Request
from labelproof.gui.window import MainWindow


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

"""Work that runs off the window's thread."""

import gc
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QDialog, QProgressBar, QWidget

from labelproof.data.progress import Progress
from labelproof.gui.widgets import STRETCH, button, column, label, row

Result = TypeVar("Result")

_UNNOTICED = 0.04  # seconds; work that ends sooner shows no dialog
_workers = ThreadPoolExecutor(3, "labelproof")


class Cancelled(Exception):
    """The user stopped the work."""


def favour_the_window() -> None:
    """Call once the window exists."""
    gc.freeze()  # or each full collection walks all of Qt's and NumPy's objects
    sys.setswitchinterval(0.001)  # the window waits this long for a worker, at every call into Qt


def run_job(
    parent: QWidget, title: str, work: Callable[[Progress], Result], can_cancel: bool = True
) -> Result:
    """Run `work` behind a progress dialog, and return its result or raise its error."""
    dialog = ProgressDialog(parent, title, can_cancel)
    future = _workers.submit(work, dialog.report)
    if not wait([future], _UNNOTICED).done:
        dialog.follow(future)
    dialog.deleteLater()
    return future.result()


class ProgressDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, can_cancel: bool) -> None:
        super().__init__(parent)
        self.setWindowTitle("Labelproof")
        self._can_cancel, self._cancelled = can_cancel, False
        self._state: tuple[str, float | None] = "Working", None
        self._step, self._bar = label(role="muted"), QProgressBar(textVisible=False)
        self.cancel_button = button("Cancel", self.reject)
        parts = label(title, "heading"), self._step, self._bar, row(STRETCH, self.cancel_button)
        self.setLayout(column(*parts, margins=(20, 18), spacing=10))
        self.cancel_button.setVisible(can_cancel)
        self.setFixedWidth(440)

    def report(self, step: str, done: float | None) -> None:
        """Called on the worker's thread."""
        if self._cancelled:
            raise Cancelled
        self._state = step, done

    def follow(self, future: Future[Any]) -> None:
        def show_state() -> None:
            step, done = ("Cancelling", None) if self._cancelled else self._state
            self._step.setText(f"{step}…")
            self._bar.setRange(0, 0 if done is None else 1000)
            self._bar.setValue(round(1000 * (done or 0)))
            if future.done():
                self.accept()

        timer = QTimer(self, interval=20)
        timer.timeout.connect(show_state)
        timer.start()
        self.exec()
        timer.stop()
        if self._cancelled:
            raise Cancelled

    def reject(self) -> None:
        """The dialog stays until the worker has stopped."""
        self._cancelled = self._can_cancel


class Background(QObject):
    """Runs small jobs, and says on the window's thread when one has ended."""

    finished = Signal()
    _ended = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._ended.connect(self.finished, Qt.ConnectionType.QueuedConnection)

    def start(self, work: Callable[..., Result], *arguments: object) -> Future[Result]:
        future = _workers.submit(work, *arguments)
        future.add_done_callback(self._announce)
        return future

    def _announce(self, _: Future[Any]) -> None:
        with suppress(RuntimeError):  # the widget that asked may be gone
            self._ended.emit()

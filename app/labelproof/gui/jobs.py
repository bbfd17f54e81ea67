"""Work that runs off the window's thread."""

import gc
import sys
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from threading import Event
from typing import Any, TypeVar

from PySide6.QtCore import QEvent, QEventLoop, QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QDialog, QProgressBar, QWidget
from shiboken6 import Shiboken

from labelproof.data.problems import LabelproofError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.gui.widgets import STRETCH, button, column, label, row

Result = TypeVar("Result")

SWITCH_INTERVAL = 0.0002  # seconds that the window waits for a worker, at every call into Qt
_UNNOTICED = 0.03  # seconds; work that ends sooner shows no dialog
_POLL = 20  # ms
_YOUNG_OBJECTS = 5000
_workers = ThreadPoolExecutor(3, "labelproof")


class Cancelled(Exception):
    """The user stopped the work."""


def favour_the_window() -> None:
    """Call once the window exists, in a process that is there for nothing else."""
    gc.freeze()  # or each full collection walks all of Qt's and NumPy's objects
    gc.set_threshold(_YOUNG_OBJECTS, 10, 100)  # a full collection stops every thread
    sys.setswitchinterval(SWITCH_INTERVAL)


def breathe() -> None:
    """Between two long steps: let the window paint and timers run. Input waits its turn."""
    QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)


def run_job(
    parent: QWidget, title: str, work: Callable[[Progress], Result], can_cancel: bool = True
) -> Result:
    """Run `work` behind a progress dialog, and return its result or raise its error."""
    dialog = ProgressDialog(parent, title, can_cancel)
    breathe()
    # A repaint that is already due would take place even on a page that is held still.
    QApplication.sendPostedEvents(None, QEvent.Type.UpdateRequest)
    future = _workers.submit(work, dialog.report)
    try:
        if not wait([future], _UNNOTICED).done:
            with ExitStack() as stack:
                for page in filter(Page.isVisible, parent.window().findChildren(Page)):
                    stack.enter_context(page.held_still())
                dialog.follow(future)
        return future.result()
    finally:
        dialog.deleteLater()
        del future  # it holds any error, whose traceback holds this frame and the review


class Page(QWidget):
    """Painting it reads a review, which must not happen while a job has that review."""

    @contextmanager
    def held_still(self) -> Iterator[None]:
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)  # or it would be painted over
        self.setUpdatesEnabled(False)
        try:
            yield
        finally:
            self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent, False)
            self.setUpdatesEnabled(True)


class Later(QTimer):
    """Calls `act` when the time that `start` was given is up, but never during a job."""

    def __init__(self, parent: QObject, act: Callable[[], object]) -> None:
        super().__init__(parent, singleShot=True)
        self._act = act
        self.timeout.connect(self._call)

    def call_now(self) -> None:
        """If a call is due."""
        if self.isActive():
            self.stop()
            self._act()

    def _call(self) -> None:
        if isinstance(QApplication.activeModalWidget(), ProgressDialog):
            self.start(_POLL)
        else:
            self._act()


class ProgressDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, can_cancel: bool) -> None:
        super().__init__(parent)
        self.setWindowTitle("Labelproof")
        self._can_cancel, self._cancelled = can_cancel, False
        self._state: tuple[str, float | None] = tr("Working"), None
        self._step, self._bar = label(role="muted"), QProgressBar(textVisible=False)
        self.cancel_button = button(tr("Cancel"), self.reject)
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
            step, done = (tr("Cancelling"), None) if self._cancelled else self._state
            self._step.setText(f"{step}…")
            self._bar.setRange(0, 0 if done is None else 1000)
            self._bar.setValue(round(1000 * (done or 0)))
            if future.done():
                self.accept()

        timer, background = QTimer(self, interval=_POLL), Background(self)
        timer.timeout.connect(show_state)
        timer.start()
        background.finished.connect(show_state)
        background.watch(future)
        self.exec()
        timer.stop()
        if self._cancelled:
            raise Cancelled

    def reject(self) -> None:
        """The dialog stays until the worker has stopped."""
        self._cancelled = self._can_cancel


class _Relay(QObject):
    """Takes the end of a job to the window's thread.

    It lives for ever: a worker that emitted from the job's own `Background` could do so just
    while the window's thread deletes that.
    """

    ended = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.ended.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def _deliver(self, asker: "weakref.ref[Background]") -> None:
        if (background := asker()) and Shiboken.isValid(background):
            background.finished.emit()


_relay = cache(_Relay)


class Background(QObject):
    """Runs small jobs, and says on the window's thread when one has ended."""

    finished = Signal()

    def start(self, work: Callable[..., Result], *arguments: object) -> Future[Result]:
        self.watch(future := _workers.submit(work, *arguments))
        return future

    def watch(self, future: Future[Any]) -> None:
        relay, asker = _relay(), weakref.ref(self)

        def announce(_: Future[Any]) -> None:
            with suppress(RuntimeError):  # the interpreter is ending
                relay.ended.emit(asker)

        future.add_done_callback(announce)


class Lookup(Background):
    """Answers a dialog's latest question in the background. An earlier one is cancelled."""

    answered = Signal(object)
    failed = Signal(object)
    """With the `LabelproofError`."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._answer: Future[Any] | None = None
        self._is_stale = Event()
        self.finished.connect(self._deliver)

    def ask(self, work: Callable[[Progress], object]) -> None:
        def progress(step: str, done: float | None) -> None:
            if is_stale.is_set():
                raise Cancelled

        self.cancel()
        self._is_stale = is_stale = Event()
        self._answer = self.start(work, progress)

    def cancel(self) -> None:
        self._is_stale.set()
        self._answer = None

    def _deliver(self) -> None:
        if (answer := self._answer) and answer.done():
            self._answer = None
            try:
                self.answered.emit(answer.result())
            except LabelproofError as error:
                self.failed.emit(error)

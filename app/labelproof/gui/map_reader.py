"""Scores label maps in the background while the user already looks at the first ones."""

from concurrent.futures import Future
from itertools import islice

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from labelproof.gui.jobs import Background
from labelproof.gui.session import Session
from labelproof.review.scanning import ImageScan

_BATCH = 48  # images; taking this many in holds the window for a few milliseconds only


class MapReader(Background):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self._batch: Future[list[ImageScan]] | None = None
        self.finished.connect(self._take_in)
        self._read_on()

    def _read_on(self) -> None:
        scanner = self._session.review.scanner
        images = list(islice(scanner.pending, _BATCH))
        self._batch = self.start(scanner.scan, images) if images else None

    def _take_in(self) -> None:
        if QApplication.activeModalWidget():  # a job behind a dialog may be using the review
            QTimer.singleShot(100, self, self._take_in)
        elif self._batch:
            self._session.review.absorb(self._batch.result())
            self._read_on()
            if self._batch:
                self._session.note_change()
            else:
                self._session.note_rescored()

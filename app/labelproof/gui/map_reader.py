"""Scores label maps in the background while the user already looks at the first ones."""

from concurrent.futures import Future
from itertools import islice

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from labelproof.formats.maps.scans import ImageScan
from labelproof.gui.jobs import Background
from labelproof.gui.session import Session

_BATCH = 48  # images; taking this many in holds the window for a few milliseconds only


class MapReader(Background):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self._scans = session.review.scanner.scan([*session.review.scanner.pending])
        self._batch: Future[list[ImageScan]] | None = None
        self.finished.connect(self._take_in)
        self._read_on()

    def _read_on(self) -> None:
        if self._session.review.scanner.pending:
            self._batch = self.start(list, islice(self._scans, _BATCH))
        else:
            self._batch = None
            self.start(self._scans.close)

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

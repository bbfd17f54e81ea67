"""What these panels share: they follow edits while in view, and never during a drag."""

from abc import abstractmethod
from typing import Generic, TypeVar

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QFrame

from labelproof.data.progress import Progress
from labelproof.gui.jobs import Cancelled
from labelproof.gui.session import Session

Facts = TypeVar("Facts")

_REST = 80  # ms without a change, so that a slider is never held up


class LivePanel(QFrame, Generic[Facts]):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.review = session, session.review
        self._timer = QTimer(self, singleShot=True, interval=_REST)
        self._timer.timeout.connect(self.refresh)
        session.changed.connect(self._timer.start)

    @abstractmethod
    def work_out(self, progress: Progress) -> Facts:
        """Runs off the window's thread."""

    @abstractmethod
    def present(self, facts: Facts) -> None: ...

    @property
    def pending(self) -> bool:
        return self._timer.isActive()

    def refresh(self) -> None:
        self._timer.stop()
        if QApplication.activeModalWidget():  # a job behind a dialog may be using the review
            self._timer.start()
        elif self.isVisible() and not self.session.in_gesture:
            self.session.finish_refreshing()
            try:
                self.present(self.session.job("Comparing the sets", self.work_out))
            except Cancelled:  # what the panel shows is out of date
                self.session.show_side_panel("objects")

    def showEvent(self, event: QShowEvent) -> None:
        self._timer.start()

"""What these panels are built from."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QFrame

from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.gui.jobs import Cancelled
from labelproof.gui.session import Session
from labelproof.gui.tables import Column, Table, alphabetical, number
from labelproof.review.summaries import Row

Facts = TypeVar("Facts")

_REST = 80  # ms without a change, so that a slider is never held up


class LivePanel(QFrame, Generic[Facts]):
    """It follows edits while it is in view, and never during a drag."""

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
                self.present(self.session.job(tr("Comparing the sets"), self.work_out))
            except Cancelled:  # what the panel shows is out of date
                self.session.show_side_panel("objects")

    def showEvent(self, event: QShowEvent) -> None:
        self._timer.start()


class RowTable(Table):
    """Of a list of dictionaries. Each column is a key, a title and a width."""

    def __init__(self, *columns: tuple[str, str, float], text: Sequence[str] = ()) -> None:
        """The first column and those named in `text` hold text, and the others numbers."""
        self.rows: list[Row] = []
        texts = columns[0][0], *text
        super().__init__([self._column(*each, each[0] in texts) for each in columns])

    def show_table(self, rows: list[Row]) -> None:
        self.rows = rows
        self.show_rows(np.arange(len(rows)))

    def show_at_most(self, rows: int) -> None:
        self.setFixedHeight((rows + 1) * self.verticalHeader().defaultSectionSize() + 14)

    def on_pick(self, act: Callable[[Row], object]) -> None:
        self.row_picked.connect(lambda index: act(self.rows[index]))

    def _column(self, key: str, title: str, width: float, is_text: bool) -> Column:
        if is_text:
            return Column(
                title,
                lambda i: self.rows[i][key],
                lambda: alphabetical([row[key] for row in self.rows]),
                width,
            )
        return Column(
            title,
            lambda i: number(self.rows[i][key], 3),
            lambda: np.array([row[key] for row in self.rows], np.float64),
            width,
            numeric=True,
        )

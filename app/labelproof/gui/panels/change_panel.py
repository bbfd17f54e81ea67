"""The change log, beside the figures on the original and on the corrected ground truth."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QFrame

from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.gui.jobs import Cancelled, Later
from labelproof.gui.panels.figure_titles import figure_title
from labelproof.gui.session import Session
from labelproof.gui.tables import AS_FILE, Column, Table, change, number
from labelproof.gui.widgets import column, divider, label, row
from labelproof.metrics.comparison import Figures
from labelproof.review import ReviewObject
from labelproof.review.change_log import LogEntry

_RETRY = 100  # ms


class ChangePanel(QFrame):
    cancelled = Signal()
    """The user would not wait, so what it shows is out of date."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._log: list[LogEntry] = []
        self._figures: list[tuple[str, str, str, str]] = []
        self.log = Table(
            [
                Column(tr("Change"), lambda i: self._log[i].action, width=27),
                Column(tr("Class"), lambda i: self._log[i].label),
                Column(tr("Image"), lambda i: self._log[i].image, cut=AS_FILE),
                Column(tr("Copied from"), lambda i: self._log[i].copied_from or ""),
            ]
        )
        self.log.empty_text = tr("Your edits are listed here. The files change only when you save.")
        self.log.row_picked.connect(self._reveal)
        self.figures = Table(
            [
                Column(tr("Labels:"), lambda i: self._figures[i][0]),
                Column(tr("Original"), lambda i: self._figures[i][1], width=9, numeric=True),
                Column(tr("Corrected"), lambda i: self._figures[i][2], width=10, numeric=True),
                Column("", lambda i: self._figures[i][3], width=9, numeric=True),
            ]
        )
        self.figures.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 42)
        self.caution = label(role="muted", wrap=True)
        self.caution.setContentsMargins(8, 3, 8, 3)
        self.setLayout(row(column(self.log, self.caution), divider(), self.figures, spacing=0))
        self._due = Later(self, self.refresh)
        session.rested.connect(self.refresh)
        session.withheld_changed.connect(lambda: self._due.start(0))

    @property
    def count(self) -> int:
        """Of the rows of the log, which has one for each image that an edit touched."""
        changes = (each for edit in self._session.review.history.done for each in edit.changes)
        return sum(1 if each.is_repair else len(np.unique(each.after.image)) for each in changes)

    def refresh(self) -> None:
        session, review = self._session, self._session.review
        if not self.isVisible():
            return
        if QApplication.mouseButtons():  # a dialog would take a slider out of the user's hand
            self._due.start(_RETRY)
            return
        try:
            self._log, original = session.job(tr("Scoring the original labels"), self._work_out)
        except Cancelled:
            self.cancelled.emit()
            return
        self.log.show_rows(np.arange(len(self._log)))
        copied = sum(entry.copied_from is not None for entry in self._log)
        self.caution.setText(
            tr(
                "{copied:,} of {total:,} were copied from the set being scored. Those flatter it.",
                copied=copied,
                total=len(self._log),
            )
        )
        self.caution.setVisible(copied > 0)
        self.figures.setVisible(session.scored and session.shows_figures)
        if session.scored:
            now = review.metrics | review.overall
            names = dict.fromkeys([*review.comparison.headline, *review.metrics])
            self._figures = [
                _cells(figure_title(name, review), original[name], now[name])
                for name in names
                if name in now
            ]
            self.figures.show_rows(np.arange(len(self._figures)))

    def showEvent(self, event: QShowEvent) -> None:
        self._due.start(0)

    def step(self, step: int) -> None:
        if self._log:
            self._reveal(place := (self.log.currentIndex().row() + step) % len(self._log))
            self.log.highlight([place])

    def _work_out(self, progress: Progress) -> tuple[list[LogEntry], Figures]:
        review = self._session.review
        figures = review.figures_on_original_labels(progress) if self._session.scored else {}
        return review.change_log[::-1], figures

    def _reveal(self, index: int) -> None:
        session, entry = self._session, self._log[index]
        owner = next(each for each in session.review.sets if each.name == entry.set)
        for target in (ReviewObject(owner, id_) for id_ in entry.objects[:1]):
            session.show_image(target.image_index)
            if target.deleted:
                session.zoom_requested.emit([target.box])
            else:
                session.reveal(target)


def _cells(title: str, original: float | None, now: float | None) -> tuple[str, str, str, str]:
    return title, number(original, 3), number(now, 3), change(now, original)[0]

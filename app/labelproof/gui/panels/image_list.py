"""The list of images."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPoint
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QFrame, QLineEdit

from labelproof.data.arrays import descending_order
from labelproof.data.columns import EXCLUDED
from labelproof.data.words import tr
from labelproof.gui.icons import icon
from labelproof.gui.panels.figure_titles import heading
from labelproof.gui.panels.filters import ClassFilter
from labelproof.gui.session import Session
from labelproof.gui.tables import AS_FILE, Column, Table, number_column
from labelproof.gui.theme import theme
from labelproof.gui.widgets import STRETCH, Segmented, column, label, row
from labelproof.metrics.tallies import Tally
from labelproof.review.explanations import explanation
from labelproof.review.selection import Query


class ImageList(QFrame):
    """Counts follow edits at once. The order does not, so that A and D stay predictable."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        names = session.review.images.names
        self._by_name = session.image_order
        self._tally = self._count()

        name = Column(
            tr("Image"), names.__getitem__, lambda: self._by_name, icon=self._mark, cut=AS_FILE
        )
        self.table = Table([name, *self._figure_columns()])
        self.table.empty_text = tr("No image fits the search and the filters.")
        self.search = QLineEdit(placeholderText=tr("Search"), clearButtonEnabled=True)
        self.classes = ClassFilter(session)
        self.order = Segmented([tr("Worst first"), tr("By name")])
        self._shown = label(f"{len(names):,}", "muted")
        self._shown.setMinimumWidth(self._shown.sizeHint().width())  # or the panel's would vary
        title = row(label(tr("Images"), "title"), self._shown, STRETCH, self.order)
        top = column(title, row(self.search, self.classes), margins=(10, 8), spacing=6)
        self.setLayout(column(top, self.table))
        self.order.setVisible(session.scored)

        self.search.textChanged.connect(self.rearrange)
        self.search.returnPressed.connect(self._open_first)
        self.order.chosen.connect(self._choose_order)
        self.table.row_picked.connect(session.show_image)
        self.table.menu_requested.connect(self._offer_menu)
        self.table.resorted.connect(lambda: self.table.highlight([session.image], scroll=False))
        session.image_changed.connect(lambda: self.table.highlight([session.image]))
        session.filter_changed.connect(self.rearrange)
        session.rescored.connect(self._note_rescored)
        session.refreshed.connect(self._refresh)
        self._order_is_stale = False
        self.rearrange()

    def neighbour(self, step: int) -> int:
        """The image that many rows on, going round at the ends."""
        order, image = self.table.order, self._session.image
        if not len(order):
            return image
        places = (order == image).nonzero()[0]
        return int(order[(places[0] + step) % len(order) if len(places) else 0])

    def rearrange(self) -> None:
        session = self._session
        self._tally = tally = self._count()
        text = self.search.text().strip().casefold()
        query = replace(session.query, label=None)
        fits = np.zeros(len(session.review.images), bool)
        if session.query.label is not None and query == Query():  # the counts tell, and sooner
            fits = tally.tp + tally.fp + tally.fn > 0
        else:
            fits[session.query.chosen_images(session.review)] = True
        if text:
            fits &= np.array(
                [text in name.casefold() for name in session.review.images.names], bool
            )
        rows = np.argsort(self._by_name)
        rows = rows[fits[rows]]
        if session.scored and self.order.index == 0:
            rows = rows[descending_order((tally.fp + tally.fn)[rows].astype(np.float64))]
        self.table.show_rows(rows)
        self.table.highlight([session.image], scroll=not text)
        self._shown.setText(f"{len(rows):,}")
        self._order_is_stale = False

    def _figure_columns(self) -> list[Column]:
        review = self._session.review

        def figure(name: str, title: str, tip: str, width: float) -> Column:
            return number_column(title, lambda: getattr(self._tally, name), width, tip)

        if not self._session.scored:
            return [
                figure(
                    "fn", tr("Pixels") if review.task_spec.counts_pixels else tr("Labels"), "", 8
                )
            ]
        if review.task_spec.counts_pixels:
            return [
                figure("recall", tr("Right"), explanation("pixel_accuracy", review), 6),
                figure(
                    "fn",
                    tr("Wrong"),
                    tr("Labelled pixels that the other set gives another class"),
                    8,
                ),
            ]
        return [figure(name, *heading(name, review), 4.5) for name in ("tp", "fp", "fn")]

    def _mark(self, image: int) -> QIcon | None:
        review = self._session.review
        if review.images.extra.value(EXCLUDED, image):
            return icon("ignore", theme().muted)
        return icon("check-circle", theme().good) if image in review.triage.reviewed else None

    def _count(self) -> Tally:
        return self._session.review.comparison.by_image(self._session.query.label)

    def _note_rescored(self) -> None:
        self._order_is_stale = True

    def _refresh(self) -> None:
        if self._order_is_stale:
            self.rearrange()
        else:
            self._tally = self._count()
            self.table.viewport().update()

    def _choose_order(self) -> None:
        self.table.unsort()
        self.rearrange()
        self.table.scrollToTop()

    def _offer_menu(self, at: QPoint) -> None:
        self._session.select([])
        self._session.menu_requested.emit(at)

    def _open_first(self) -> None:
        if len(self.table.order):
            self._session.show_image(int(self.table.order[0]))
            self.table.setFocus()

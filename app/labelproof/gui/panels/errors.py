"""The panels along the bottom: the lists of errors with their filters, findings and changes."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QSizePolicy,
    QStackedWidget,
    QTabBar,
    QWidget,
)

from labelproof.data.arrays import Ints
from labelproof.gui.jobs import run_job
from labelproof.gui.panels.changes import Changes
from labelproof.gui.panels.error_table import ErrorTable
from labelproof.gui.panels.findings import FindingTable
from labelproof.gui.panels.listings import Listing, listings_of, picked_listing
from labelproof.gui.panels.suppression import SuppressionBar
from labelproof.gui.session import Session
from labelproof.gui.verdicts import VERDICTS, verdict_caption
from labelproof.gui.widgets import STRETCH, Choice, Segmented, column, framed, row
from labelproof.metrics.errors import Errors
from labelproof.metrics.protocols import SIZE_NAMES


class ErrorPanels(QFrame):
    listed = Signal()
    """The rows of the present list changed, or another list is in front."""
    visited = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.tabs = QTabBar(expanding=False, drawBase=False, usesScrollButtons=True)
        self._stack = QStackedWidget()
        self._panels: list[ErrorTable | FindingTable | Changes] = []
        self.tables: dict[str, ErrorTable] = {}
        self._listed: dict[ErrorTable, Errors] = {}
        """Before filtering, and until something changes."""
        self.suppression = SuppressionBar(session)
        self.suppression.setParent(self)
        review = session.review
        for listing in listings_of(review):
            self._add_table(listing)
        self.suppression.setVisible(
            "duplicates" in self.tables
            and review.pair[-1].is_model
            and not review.pair[-1].annotations.is_map
        )
        self.findings, self.changes = FindingTable(session), Changes(session)
        for panel in self.findings, self.changes:
            self._add(panel, panel)

        self.scope = Segmented(["Dataset", "Image"])
        self.classes, self.sizes, self.kinds = Choice(5), Choice(4), Choice(4)
        self.verdicts = Choice(6)
        choices = self.classes, self.sizes, self.kinds, self.verdicts
        self._filters = framed(row(STRETCH, *choices, self.scope, margins=(6, 3), spacing=4), "")
        self._header = row(self.tabs, self._filters, spacing=0)
        self.setLayout(column(self._header, self._stack))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

        self.classes.activated.connect(lambda: session.filter_class(self.classes.currentData()))
        self.sizes.activated.connect(lambda: session.filter_size(self.sizes.currentData()))
        self.kinds.activated.connect(self._choose_kind)
        self.tabs.currentChanged.connect(self._stack.setCurrentIndex)
        for signal in self.verdicts.activated, self.tabs.currentChanged, session.rested:
            signal.connect(self.refresh_all)
        self.tabs.currentChanged.connect(self._follow_selection)
        self.scope.chosen.connect(self._relist)
        session.changed.connect(self._listed.clear)
        session.refreshed.connect(self.refresh)
        session.filter_changed.connect(self.refresh_all)
        session.image_changed.connect(lambda: self._relist() if self.scope.index else None)
        session.selection_changed.connect(self._follow_selection)
        self.refresh_all()

    @property
    def table(self) -> ErrorTable | None:
        """The list of errors that is in front, if one is."""
        return self._current if isinstance(self._current, ErrorTable) else None

    def step(self, step: int) -> None:
        self.catch_up()
        self._current.step(step)

    def next_list(self) -> None:
        self.tabs.setCurrentIndex((self.tabs.currentIndex() + 1) % self.tabs.count())

    def show_list(self, name: str) -> None:
        self.tabs.setCurrentIndex(self._panels.index(self.tables[name]))

    def show_picked(self, errors: Errors, title: str) -> None:
        self.show_extra(picked_listing(self._session.review, errors, title))

    def show_extra(self, listing: Listing) -> None:
        """A list that was asked for elsewhere. It takes the last tab, from the one before it."""
        if self._panels[-1] is not self.changes:
            self.tabs.setCurrentIndex(0)
            old = self._panels.pop()
            self._listed.clear()
            self.tables = {name: table for name, table in self.tables.items() if table is not old}
            self.tabs.removeTab(len(self._panels))
            self._stack.removeWidget(old)
            old.deleteLater()
        self._add_table(listing)
        self.show_list(listing.name)

    def refresh(self) -> None:
        """A costly list waits until the user pauses, unless it was just asked for."""
        for table in self.tables.values():
            if not table.listing.is_costly or table in self._listed:
                self._fill(table)
        self._show_filters()
        self._arrange()
        self.listed.emit()

    def refresh_all(self) -> None:
        session, table = self._session, self.table
        if session.in_gesture:
            return
        if table and table.listing.is_costly and table not in self._listed:
            title, image = f"Working out: {table.listing.title}", self._image
            self._listed[table] = run_job(self, title, lambda _: table.listing.errors(image), False)
        for each in self.tables.values():
            if each.listing.is_costly and each not in self._listed:
                self._set_title(each, each.listing.title)
        self.findings.refresh(self._image, session.class_filter, session.size_filter)
        self._set_count(
            self.findings, "Format", len(session.review.findings), len(self.findings.order)
        )
        count = self.changes.refresh(shown=self._current is self.changes)
        self._set_title(self.changes, f"Changes  {count:,}")
        self.refresh()

    def catch_up(self) -> None:
        """Bring the list in front up to date, before its rows are acted on."""
        self._session.refresh_now()
        if self.table not in self._listed:
            self._session.finish_refreshing()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    @property
    def _current(self) -> ErrorTable | FindingTable | Changes:
        return self._panels[self.tabs.currentIndex()]

    def _add_table(self, listing: Listing) -> None:
        table = self.tables[listing.name] = ErrorTable(self._session, listing)
        table.visited.connect(self.visited)
        table.resorted.connect(self.listed)
        with_bar = listing.name == "duplicates"
        self._add(table, framed(column(self.suppression, table), "") if with_bar else table)

    def _add(self, panel: ErrorTable | FindingTable | Changes, page: QWidget) -> None:
        self._panels.append(panel)
        self._stack.addWidget(page)
        self.tabs.addTab("")

    @property
    def _image(self) -> int | None:
        return self._session.image if self.scope.index else None

    def _follow_selection(self) -> None:
        if self.table:
            self.table.follow_selection()

    def _relist(self) -> None:
        self._listed.clear()
        self.refresh_all()

    def _fill(self, table: ErrorTable) -> None:
        session, listing, wanted = self._session, table.listing, self.verdicts.currentData()
        if table not in self._listed:
            self._listed[table] = listing.errors(self._image)
        errors, shown = self._listed[table], table is self._current
        rows = errors.matching(session.class_filter, session.size_filter)
        if table.kind is not None:
            rows = rows[listing.kinds_of(errors)[rows] == table.kind]
        verdicts: Ints = (
            listing.verdicts(errors) if shown or wanted is not None else np.empty(0, int)
        )
        if wanted is not None:
            rows = rows[verdicts[rows] == wanted]
        self._set_count(table, listing.title, len(errors), len(rows))
        if shown:
            where = "on this image" if self.scope.index else "in the dataset"
            table.empty_text = (
                "None fit the filters." if len(errors) else f"There are none {where}."
            )
            table.show_errors(errors, verdicts, rows)

    def _set_count(
        self, panel: ErrorTable | FindingTable, title: str, total: int, shown: int
    ) -> None:
        self._set_title(panel, f"{title}  {shown:,}" + (f" of {total:,}" if shown < total else ""))

    def _set_title(self, panel: ErrorTable | FindingTable | Changes, title: str) -> None:
        index, text = self._panels.index(panel), title.replace("&", "&&")
        if self.tabs.tabText(index) != text:
            self.tabs.setTabText(index, text)

    def _show_filters(self) -> None:
        session, panel = self._session, self._current
        self.classes.offer("All classes", session.class_choices(), session.class_filter)
        sizes = {index: name.capitalize() for index, name in enumerate(SIZE_NAMES)}
        self.sizes.offer("All sizes", sizes, session.size_filter)
        verdicts = (verdict_caption(v, session.review) or "No verdict" for v in VERDICTS)
        self.verdicts.offer("Any verdict", dict(enumerate(verdicts)), self.verdicts.currentData())
        self._filters.setEnabled(not isinstance(panel, Changes))
        if not isinstance(panel, Changes):
            self.kinds.offer("All kinds", panel.kind_captions, panel.kind)

    def _arrange(self) -> None:
        """The filters go under the tabs when there is no room beside them."""
        needed = self.tabs.sizeHint().width() + self._filters.sizeHint().width()
        directions = QBoxLayout.Direction
        if needed > self.width():
            self._header.setDirection(directions.TopToBottom)
        elif needed + 60 < self.width():  # so that a changing count cannot make them jump about
            self._header.setDirection(directions.LeftToRight)

    def _choose_kind(self) -> None:
        if not isinstance(panel := self._current, Changes):
            panel.kind = self.kinds.currentData()
        self.refresh_all()

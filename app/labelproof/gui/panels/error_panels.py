"""The panels along the bottom: the lists of errors with their filters, findings and changes."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDoubleSpinBox, QFrame, QSizePolicy, QStackedWidget, QTabBar, QWidget

from labelproof.data.arrays import Ints
from labelproof.data.problems import Finding
from labelproof.data.words import tr
from labelproof.gui.jobs import Cancelled
from labelproof.gui.panels.change_panel import ChangePanel
from labelproof.gui.panels.error_table import ErrorTable
from labelproof.gui.panels.filters import ErrorFilters
from labelproof.gui.panels.finding_table import FindingTable
from labelproof.gui.panels.flag_list import FlagList
from labelproof.gui.panels.listings import Listing, listings_of, picked_listing, whole_listings
from labelproof.gui.panels.look_bar import LookBar
from labelproof.gui.session import Session
from labelproof.gui.tables import number
from labelproof.gui.widgets import ShortLabel, button, column, framed, label, row
from labelproof.metrics.comparison import TUNING_WARNING
from labelproof.metrics.outcomes import Errors
from labelproof.review.repairs import Suppression
from labelproof.review.workspace import Watch


class SuppressionBar(QFrame):
    preview_requested = Signal(float)
    apply_requested = Signal(float)

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self.iou = QDoubleSpinBox(minimum=0.05, maximum=0.95, singleStep=0.05, value=0.5)
        self.iou.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.preview = button(
            tr("Preview"), lambda: self.preview_requested.emit(self.iou.value()), "compact"
        )
        self.apply = button(
            tr("Apply"), lambda: self.apply_requested.emit(self.iou.value()), "compact"
        )
        self.result = label(role="muted", wrap=True)
        layout = row(
            label(tr("NMS at IoU")), self.iou, self.preview, self.result, self.apply, margins=(8, 3)
        )
        layout.setStretchFactor(self.result, 1)
        self.setLayout(layout)
        self.iou.valueChanged.connect(self._forget)
        session.changed.connect(self._forget)
        self._forget()

    def show_preview(self, found: Suppression) -> None:
        name = next(iter(found.before))
        fewer = {
            key: int((found.before[key] or 0) - (found.after[key] or 0)) for key in ("fp", "tp")
        }
        effect = tr(
            "Removes {removed:,}. False positives fall by {fp:,}, and matches by {tp:,}.",
            removed=found.removed,
            **fewer,
        )
        figure = f"{name} {number(found.before[name], 3)} → {number(found.after[name], 3)}."
        self.result.setText(" ".join([effect, figure, tr(TUNING_WARNING)]))
        self.apply.setEnabled(found.removed > 0)

    def _forget(self) -> None:
        self.result.setText(
            " ".join([tr("See what suppression would remove and gain."), tr(TUNING_WARNING)])
        )
        self.apply.setEnabled(False)


Panel = ErrorTable | FindingTable | FlagList | ChangePanel

_LONG = 10_000  # rows


class ErrorPanels(QFrame):
    """Lists follow every step, but costly ones and long ones out of sight wait for a pause."""

    listed = Signal()
    """The rows of the present list changed, or another list is in front."""
    visited = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, review = session, session.review
        self.tabs = QTabBar(expanding=False, drawBase=False, usesScrollButtons=True)
        self.filters, self._stack = ErrorFilters(session), QStackedWidget()
        self.setLayout(column(row(self.tabs, self.filters, 4, spacing=0), self._stack))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._panels: list[Panel] = []
        self._listed: dict[ErrorTable, Errors] = {}
        """Before filtering, and until an object or a threshold changes."""
        self._watch = Watch(review.workspace)
        self.suppression = SuppressionBar(session, self)
        self.look_bar = LookBar(session, self)
        self.look_bar.setVisible(review.appearance.applies)
        self.look_bar.looked.connect(self._listed.clear)
        self.look_bar.looked.connect(self.refresh_all)
        self.hit_rate = ShortLabel("muted")
        self.hit_rate.setParent(self)
        self.hit_rate.setContentsMargins(8, 0, 8, 0)
        self.hit_rate.hide()
        wholes = whole_listings(review)
        first, last = ([], wholes) if session.scored else (wholes, [])
        for listing in first + listings_of(review):
            self._add_table(listing)
        self.suppression.setVisible(session.scored and review.comparison.can_suppress)
        self.findings, self.changes = FindingTable(session), ChangePanel(session)
        self.flags = FlagList(session)
        for panel in self.findings, self.flags, self.changes:
            self._add(panel, panel)
        for listing in last:
            self._add_table(listing)
        self._lasting = len(self._panels)

        self.findings.opened.connect(self._show_finding)
        session.photos_checked.connect(self.refresh_all)
        self.changes.cancelled.connect(self._leave_tab)
        self.filters.kinds.activated.connect(self._choose_kind)
        self.tabs.currentChanged.connect(self._stack.setCurrentIndex)
        for signal in self.filters.scope.chosen, self.tabs.currentChanged, session.filter_changed:
            signal.connect(self.refresh_all)
        self.tabs.currentChanged.connect(self._follow_selection)
        session.refreshed.connect(self.refresh)
        session.rested.connect(self._finish_refreshing)
        session.image_changed.connect(self._follow_image)
        session.selection_changed.connect(self._follow_selection)

    @property
    def tables(self) -> dict[str, ErrorTable]:
        return {each.listing.name: each for each in self._panels if isinstance(each, ErrorTable)}

    @property
    def table(self) -> ErrorTable | None:
        """The list of errors that is in front, if one is."""
        return self._current if isinstance(self._current, ErrorTable) else None

    def step(self, step: int) -> None:
        self.catch_up()
        if not isinstance(panel := self._current, ChangePanel) and not len(panel.order):
            self._session.said.emit(tr("This list is empty. L goes to the next one."))
        panel.step(step)

    def next_list(self) -> None:
        shown = [index for index in range(self.tabs.count()) if self.tabs.isTabVisible(index)]
        self.tabs.setCurrentIndex(shown[(shown.index(self.tabs.currentIndex()) + 1) % len(shown)])

    def show_list(self, name: str) -> None:
        self.tabs.setCurrentIndex(self._panels.index(self.tables[name]))

    def show_picked(self, errors: Errors, title: str) -> None:
        self.show_extra(picked_listing(self._session.review, errors, title))

    def show_extra(self, listing: Listing) -> None:
        """A list that was asked for elsewhere. It takes the last tab, from the one before it."""
        if len(self._panels) > self._lasting and isinstance(old := self._panels[-1], ErrorTable):
            self.tabs.setCurrentIndex(0)
            self._listed.pop(old, None)
            self._panels.pop()
            self.tabs.removeTab(len(self._panels))
            self._stack.removeWidget(old)
            old.deleteLater()
        self._add_table(listing)
        self.show_list(listing.name)

    def refresh(self) -> None:
        if self._session.in_gesture and self.table and self.table.length >= _LONG:
            return  # a long list waits for the end of a drag
        self._forget_outdated()
        for table in filter(self._is_at_hand, self.tables.values()):
            if table is self._current:
                self._fill(table)
            elif table.length < _LONG:
                self._count(table)
        self.filters.setEnabled(self._current is not self.changes)
        if not isinstance(panel := self._current, ChangePanel):
            self.filters.offer(panel.kind_captions, panel.kind)
        self.listed.emit()

    def refresh_all(self) -> None:
        self.refresh()
        self._finish_refreshing()

    def catch_up(self) -> None:
        """Bring the list in front up to date, before its rows are acted on."""
        self._session.refresh_now()
        if self.table not in self._listed:
            self._session.finish_refreshing()

    @property
    def _current(self) -> Panel:
        return self._panels[self.tabs.currentIndex()]

    def _add_table(self, listing: Listing) -> None:
        table = ErrorTable(self._session, listing)
        table.visited.connect(self.visited)
        table.resorted.connect(self.listed)
        page: QWidget = table
        if listing.name == "duplicates":
            page = framed(column(self.suppression, table), "")
        elif listing.name == "suspects":
            (above := row(self.hit_rate, self.look_bar)).setStretch(0, 1)
            page = framed(column(above, table), "")
        self._add(table, page)

    def _add(self, panel: Panel, page: QWidget) -> None:
        self._panels.append(panel)
        self._stack.addWidget(page)
        self.tabs.addTab("")

    def _show_finding(self, finding: Finding) -> None:
        """What it is about, in the gallery."""
        name = ("labels", "predictions")[finding.side or 0]
        if name in self.tables and not len(finding.images):
            self.show_list(name)
        self._session.narrow(finding=finding.code)
        self._session.set_view(gallery=True, tiles="images" if len(finding.images) else "objects")

    def _leave_tab(self) -> None:
        """For the first that shows without a job."""
        cheap = (table for table in self.tables.values() if not table.listing.prepare)
        self.tabs.setCurrentIndex(self._panels.index(next(cheap, self.findings)))

    def _follow_image(self) -> None:
        if self.filters.image is not None:
            self.refresh_all()

    def _follow_selection(self) -> None:
        if self.table:
            self.table.follow_selection()

    def _choose_kind(self) -> None:
        if not isinstance(panel := self._current, ChangePanel):
            panel.kind = self.filters.kinds.currentData()
        self.refresh_all()

    def _forget_outdated(self) -> None:
        review = self._session.review
        edited = self._watch.edited_images(review.pair, review.iou, review.conf, self.filters.image)
        if edited is None or len(edited):
            self._listed.clear()

    def _is_at_hand(self, table: ErrorTable) -> bool:
        return table in self._listed or not table.listing.prepare

    def _finish_refreshing(self) -> None:
        """What `refresh` leaves out."""
        session, front, image = self._session, self.table, self.filters.image
        if session.in_gesture:
            return
        if front and front not in self._listed and (prepare := front.listing.prepare):
            try:
                session.job(tr("Working out: {list}", list=front.listing.title), prepare)
            except Cancelled:
                self._leave_tab()
                return
            self._listed[front] = front.listing.errors(image)
            self.refresh()
        for table in self.tables.values():
            if not self._is_at_hand(table):
                self._set_title(table, table.listing.title)
            elif table is not front and table.length >= _LONG:
                self._count(table)
        findings, flags = self.findings, self.flags
        flags.refresh(replace(session.query, image=image))
        self._set_count(flags, tr("Flags"), count := len(session.review.flags), len(flags.order))
        self.tabs.setTabVisible(self._panels.index(flags), count > 0 or flags is self._current)
        findings.refresh(replace(session.query, image=image))
        self._set_count(findings, tr("Findings"), len(findings.findings), len(findings.order))
        self._set_count(self.changes, tr("Changes"), count := self.changes.count, count)

    def _fill(self, table: ErrorTable) -> None:
        errors, rows = self._count(table)
        none = (
            tr("There are none in the dataset.")
            if self.filters.image is None
            else tr("There are none on this image.")
        )
        table.empty_text = tr("None fit the filters.") if len(errors) else none
        table.show_errors(errors, table.listing.verdicts(errors), rows)
        if table.listing.learns and not (suspects := self._session.review.suspects).obstacle:
            rate = suspects.hit_rate()
            self.hit_rate.setText(rate.text)
            self.hit_rate.setVisible(rate.judged > 0)

    def _count(self, table: ErrorTable) -> tuple[Errors, Ints]:
        """Put its size in a list's tab. Returns the list, and its rows that fit the filters."""
        session, listing = self._session, table.listing
        if table not in self._listed or listing.learns:
            self._listed[table] = listing.errors(self.filters.image)
        errors = self._listed[table]
        table.length = len(errors)
        rows = listing.fitting(errors, session.query)
        if table.kind is not None:
            rows = rows[listing.kinds_of(errors)[rows] == table.kind]
        self._set_count(table, listing.title, len(errors), len(rows))
        return errors, rows

    def _set_count(self, panel: Panel, title: str, total: int, shown: int) -> None:
        count = (
            tr("{shown:,} of {total:,}", shown=shown, total=total)
            if shown < total
            else f"{shown:,}"
        )
        self._set_title(panel, f"{title}  {count}")

    def _set_title(self, panel: Panel, title: str) -> None:
        index, text = self._panels.index(panel), title.replace("&", "&&")
        if self.tabs.tabText(index) != text:
            self.tabs.setTabText(index, text)

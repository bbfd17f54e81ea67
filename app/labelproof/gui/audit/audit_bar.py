"""The strip above the canvas that follows an audit while its sample is being checked."""

from collections.abc import Mapping

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QAction, QColor, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QWidget

from labelproof.data.words import tr
from labelproof.gui.jobs import Later
from labelproof.gui.pens import pen
from labelproof.gui.session import Session
from labelproof.gui.theme import theme
from labelproof.gui.widgets import ShortLabel, button, label, row, set_role, tooltip
from labelproof.review.audit import Result

ROLES = {"accept": "success", "reject": "problem", "more": "strong"}
"""Of the style sheet, by decision."""


class Gauge(QWidget):
    """The accuracy and its interval on a line that ends at 100%, with the pass mark across it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.setMinimumSize(width, 22)
        self._result: Result | None = None

    def show_result(self, result: Result) -> None:
        self._result = result
        self.setToolTip(tooltip(result.summary))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (result := self._result):
            return
        colours, middle = theme(), self.height() / 2
        start = max(min(1 - 3 * (1 - result.pass_mark), (result.accuracy or 1) - 0.05), 0)

        def x(value: float) -> float:
            return 5 + (self.width() - 10) * max(value - start, 0) / (1 - start)

        ink = {"accept": colours.good, "reject": colours.bad}.get(result.decision, colours.accent)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(pen(colours.faint, 1))
            painter.drawLine(QPointF(x(start), middle), QPointF(x(1), middle))
            if result.accuracy is not None:
                (band := QColor(ink)).setAlpha(110)
                low, high = map(x, result.interval)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(band)
                painter.drawRoundedRect(QRectF(low, middle - 4, high - low, 8), 3, 3)
                painter.setBrush(QColor(ink))
                painter.drawEllipse(QPointF(x(result.accuracy), middle), 4.5, 4.5)
            painter.setPen(pen(colours.text, 1.5))
            mark = x(result.pass_mark)
            painter.drawLine(QPointF(mark, middle - 8), QPointF(mark, middle + 8))


class AuditBar(QFrame):
    """It is there only while the review has a sample, or a share of images for this reviewer."""

    appeared = Signal()

    def __init__(self, session: Session, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self.setProperty("role", "strip")
        self._session, self._is_warm = session, False
        self.place, self.advice = label(role="strong"), label()
        self.summary, self.gauge = ShortLabel("muted"), Gauge(150)
        keys = actions["audit_next"].shortcut().toString()
        self.next = button(tr("Reviewed, Next ({keys})", keys=keys), actions["audit_next"].trigger)
        self.next.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        parts = self.place, self.advice, self.summary, self.gauge, self.next
        self.setLayout(layout := row(*parts, margins=(14, 3), spacing=12))
        layout.setStretchFactor(self.summary, 1)
        session.rested.connect(self.refresh)
        session.image_changed.connect(self._show_place)
        self.hide()
        self._first_refresh = Later(self, self.refresh)
        self._first_refresh.start(0)

    def refresh(self) -> None:
        session, work = self._session, self._session.review.workspace
        if session.in_gesture:
            return
        tables = work.notebook.tables
        self.setVisible(bool(tables["sample"] or tables["assigned"]))
        if self.isHidden():
            return
        self._show_place()
        has_figures = bool(tables["sample"]) and not work.dataset.scanner.pending
        for part in self.gauge, self.advice:
            part.setVisible(has_figures)
        if has_figures:
            audit, is_warm, self._is_warm = session.review.audit, self._is_warm, True
            title = tr("Counting the mistakes")  # the first time, it looks for the annotators
            result = (
                audit.result() if is_warm else session.job(title, lambda _: audit.result(), False)
            )
            self.gauge.show_result(result)
            self.advice.setText(result.advice)
            set_role(self.advice, ROLES[result.decision])
            self.summary.setText(result.summary)

    def step(self, step: int) -> None:
        """Go to the next or previous label of this image."""
        session = self._session
        labels = [own for owner in session.review.pair for own in owner.objects(session.image)]
        here = next((at for at, own in enumerate(labels) if own in session.selection), None)
        if labels:
            session.reveal(labels[(min(step, 0) if here is None else here + step) % len(labels)])

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self.appeared.emit()

    def _show_place(self) -> None:
        if self.isHidden():
            return
        audit = self._session.review.audit
        own, left = audit.own_images, audit.to_review
        text = tr("Audit: {done:,} of {all:,} reviewed", done=len(own) - len(left), all=len(own))
        if self._session.image not in own:
            text = tr("{progress}. This image is not among them", progress=text)
        self.place.setText(text)

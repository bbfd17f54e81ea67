"""What all plots share: axes, a pointer that mouse and keys move, and its read-out.

pyqtgraph draws axes and data. Names go on an overlay above it, where they stay plain text.
"""

import html
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFocusEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
    QShowEvent,
)
from PySide6.QtWidgets import QWidget

from labelproof.gui.theme import LIGHT, theme
from labelproof.metrics.analysis.charts import Chart, Tone, Unit
from labelproof.report.analysis import TONES
from labelproof.report.chart_layout import compact, ticks

Item = tuple[int, int]
"""The arguments of `Chart.objects`."""
Drawn = TypeVar("Drawn", bound=Chart)
Align = Qt.AlignmentFlag

ARROWS = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
    Qt.Key.Key_PageUp: (0, -10),
    Qt.Key.Key_PageDown: (0, 10),
}
PICK_KEYS = Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space
_FAR = 1e6  # beyond either end of an axis that rules cross


def colour(tone: Tone) -> QColor:
    """The tones are made for dark backgrounds, and pale on white."""
    return QColor(TONES[tone]).darker(112 if theme() is LIGHT else 100)


class _Overlay(QWidget):
    def __init__(self, parent: QWidget, paint: Callable[[QPainter], None]) -> None:
        super().__init__(parent)
        self._paint = paint

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint(painter)


class Plot(QWidget, Generic[Drawn]):
    picking = Signal()
    """The last chance to bring the chart up to date before `picked`."""
    picked = Signal(int, int)

    def __init__(self, chart: Drawn) -> None:
        super().__init__()
        self.chart = chart
        self.pointer: Item | None = None
        # A `PlotWidget` would bring dozens of hidden widgets, which each theme has to style.
        self._graphics = pg.GraphicsLayoutWidget(self)
        self._graphics.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._view = self._graphics.addViewBox(0, 1, enableMenu=False)
        self._view.disableAutoRange()
        self._axes = {side: pg.AxisItem(side, linkView=self._view) for side in ("bottom", "left")}
        self._graphics.addItem(self._axes["left"], 0, 0)
        self._graphics.addItem(self._axes["bottom"], 1, 1)
        self._grid = self._graphics.ci.layout
        self._grid.setSpacing(0)
        # An axis that draws its own grid leaves out the numbers at its ends.
        self._rules = {side: pg.PlotCurveItem(connect="pairs") for side in self._axes}
        self._overlay = _Overlay(self, self._paint)
        for layer in self._graphics, self._overlay:
            layer.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setMinimumSize(200, 120)

    # Each kind of plot fills these in

    def name(self, item: Item) -> str:
        raise NotImplementedError

    def figures(self, item: Item) -> list[str]:
        """The lines of the read-out below the name."""
        raise NotImplementedError

    def outline(self, item: Item) -> QRectF:
        """Where an item is, in pixels."""
        raise NotImplementedError

    def _shape(self) -> Item:
        """One past the last item."""
        raise NotImplementedError

    def _item_at(self, place: QPointF) -> Item | None:
        raise NotImplementedError

    def _stepped(self, item: Item, right: int, down: int) -> Item:
        return item[0] + down, item[1] + right

    def _draw(self) -> None:
        raise NotImplementedError

    def _fit(self) -> None:
        """Adapt to the widget's size."""

    def _annotate(self, painter: QPainter) -> None:
        raise NotImplementedError

    # Drawing

    def show_chart(self, chart: Drawn) -> None:
        self.chart, colours = chart, theme()
        self.setAccessibleName(chart.title)
        self._view.clear()
        self._graphics.setBackground(colours.panel)
        for side, caption in ("bottom", chart.x_caption), ("left", chart.y_caption):
            axis = self._axes[side]
            axis.enableAutoSIPrefix(False)
            axis.setPen(colours.line)
            axis.setTextPen(colours.muted)
            axis.setStyle(tickFont=self.font(), tickLength=0, tickTextOffset=5)
            axis.setStyle(hideOverlappingLabels=False)
            axis.setLabel(html.escape(caption), color=colours.muted)
            self._rules[side].setPen(colours.line)
            self._add(self._rules[side])
        self._draw()
        self._fit()
        self.point_at(self.pointer and self._clamped(self.pointer))

    def _scale(self, side: str, unit: Unit, low: float, high: float, pixels: float) -> None:
        """Rule an axis with round numbers, as many as there is room for."""
        most = max(pixels / (70 if side == "bottom" else 40), 2)
        places = [tick for tick in ticks(low, high, unit, most) if low <= tick <= high + 1e-9]
        self._axes[side].setTicks([[(tick, compact(tick)) for tick in places]])
        along, across = [tick for tick in places for _ in "ab"], [-_FAR, _FAR] * len(places)
        self._rules[side].setData(*((along, across) if side == "bottom" else (across, along)))
        (self._view.setXRange if side == "bottom" else self._view.setYRange)(low, high, padding=0)

    def _margins(self, left: float, right: float, bottom: float) -> None:
        """The room around the data, for ticks and names. Captions get theirs on top of it."""
        line = self.fontMetrics().height() + 4
        self._axes["left"].setWidth(left + line * bool(self.chart.y_caption))
        self._axes["bottom"].setHeight(bottom + line * bool(self.chart.x_caption))
        self._grid.setContentsMargins(4, 9, right, 4)
        self._grid.activate()

    @property
    def _frame(self) -> QRectF:
        return QRectF(self._view.mapRectToScene(self._view.rect()))

    def _pixel(self, x: float, y: float) -> QPointF:
        return QPointF(self._view.mapViewToScene(QPointF(x, y)))

    def _value(self, place: QPointF) -> QPointF:
        return QPointF(self._view.mapSceneToView(place))

    def _add(self, item: Any) -> None:
        self._view.addItem(item)

    def _write(self, painter: QPainter, box: QRectF, text: str, align: Align) -> None:
        fitting = painter.fontMetrics().elidedText(
            text, Qt.TextElideMode.ElideMiddle, int(box.width())
        )
        flags = align | Align.AlignVCenter | Qt.TextFlag.TextSingleLine | Qt.TextFlag.TextDontClip
        painter.drawText(box, flags, fitting)

    def _widest(self, texts: list[str]) -> int:
        longest = sorted(texts, key=len)[-20:]
        return max(map(self.fontMetrics().horizontalAdvance, longest), default=0) + 2

    def _paint(self, painter: QPainter) -> None:
        painter.setPen(theme().text)
        self._annotate(painter)
        if self.pointer is None or (outline := self.outline(self.pointer)).isNull():
            return
        painter.setFont(self.font())
        painter.setPen(QPen(QColor(theme().text), 1.5))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRoundedRect(outline, 2, 2)

        lines, line = self.read_out, self.fontMetrics().height() + 2
        size = QSizeF(min(self._widest(lines) + 16, self.width() - 2), line * len(lines) + 10)
        x, y = outline.right() + 8, outline.top() - size.height() - 6
        x = x if x + size.width() < self.width() else outline.right() - size.width() - 8
        y = y if y > 0 else min(outline.bottom() + 6, self.height() - size.height() - 1)
        bubble = QRectF(QPointF(max(round(x), 1) + 0.5, round(y) + 0.5), size)
        painter.setPen(theme().faint)
        painter.setBrush(QColor(theme().raised))
        painter.drawRoundedRect(bubble, 6, 6)
        for index, text in enumerate(lines):
            painter.setPen(theme().muted if index else theme().text)
            box = QRectF(bubble.x() + 8, bubble.y() + 5 + index * line, size.width() - 16, line)
            self._write(painter, box, text, Align.AlignLeft)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._graphics.resize(self.size())
        self._overlay.resize(self.size())
        self._fit()

    def showEvent(self, event: QShowEvent) -> None:
        self._fit()  # only now do the axes know their size

    # Pointing

    @property
    def is_empty(self) -> bool:
        return not all(self._shape())

    @property
    def read_out(self) -> list[str]:
        if self.pointer is None:
            return []
        return [self.name(self.pointer), *filter(None, self.figures(self.pointer))]

    def point_at(self, item: Item | None) -> None:
        self.pointer = item
        self.setCursor(Qt.CursorShape.PointingHandCursor if item else Qt.CursorShape.ArrowCursor)
        self.setAccessibleDescription(", ".join(self.read_out))
        self._overlay.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (item := self._item_at(event.position())) != self.pointer:
            self.point_at(item)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.picking.emit()
            self.point_at(self._item_at(event.position()))
            self._pick()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in ARROWS:
            moved = self._stepped(self.pointer, *ARROWS[key]) if self.pointer else (0, 0)
            self.point_at(self._clamped(moved))
        elif key in PICK_KEYS:
            self.picking.emit()
            self._pick()
        else:
            event.ignore()

    def focusInEvent(self, event: QFocusEvent) -> None:
        if event.reason() in (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason):
            self.point_at(self._clamped((0, 0)))

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.point_at(None)

    def leaveEvent(self, event: QEvent) -> None:
        self.point_at(None)

    def _pick(self) -> None:
        if self.pointer is not None:
            self.picked.emit(*self.pointer)

    def _clamped(self, item: Item) -> Item | None:
        first, second = self._shape()
        if self.is_empty:
            return None
        return min(max(item[0], 0), first - 1), min(max(item[1], 0), second - 1)

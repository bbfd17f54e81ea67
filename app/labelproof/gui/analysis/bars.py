"""Bars: a histogram, or rows that scroll."""

import math

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QWheelEvent
from PySide6.QtWidgets import QApplication, QScrollBar

from labelproof.gui.analysis.plot import Align, Item, Plot, colour
from labelproof.gui.theme import theme
from labelproof.metrics.analysis.charts import Bars, written

_GAP = 8  # pixels between a bar and its texts
_TALLEST_ROW = 80


class BarsPlot(Plot[Bars]):
    """Group `n` takes the stretch from `n` to `n + 1`, and its bars share the middle of that."""

    def __init__(self, chart: Bars) -> None:
        super().__init__(chart)
        self._values = self._ends = np.empty((0, 0))
        self._rows = 1.0
        """How many groups fit."""
        self.scroll_bar = QScrollBar(Qt.Orientation.Vertical, self)
        self.scroll_bar.setCursor(Qt.CursorShape.ArrowCursor)
        self.scroll_bar.valueChanged.connect(self._scroll)

    def name(self, item: Item) -> str:
        chart = self.chart
        series = f", {chart.series[item[0]].name}" if len(chart.series) > 1 else ""
        return chart.names[item[1]] + series

    def figures(self, item: Item) -> list[str]:
        series = self.chart.series[item[0]]
        value = written(series.values[item[1]], self.chart.unit)
        named = f"{series.name} {value}" if len(self.chart.series) == 1 else value
        return [named, series.details(item[1])]

    def outline(self, item: Item) -> QRectF:
        if item[1] not in self._in_view:
            return QRectF()
        start, end = self._lane(item[0]) + item[1], self._ends[item]
        corners = (end - self._values[item], start), (end, start + self._thickness)
        first, second = (self._pixel(*(c[::-1] if self.chart.upright else c)) for c in corners)
        return QRectF(first, second).normalized().adjusted(-1, -1, 1, 1)

    def point_at(self, item: Item | None) -> None:
        if item and item[1] not in self._in_view:
            above = item[1] < self._in_view.start
            self.scroll_bar.setValue(item[1] if above else item[1] + 1 - int(self._rows))
        super().point_at(item)

    def wheelEvent(self, event: QWheelEvent) -> None:
        QApplication.sendEvent(self.scroll_bar, event)
        self.point_at(self._item_at(event.position()))

    def _shape(self) -> Item:
        return len(self.chart.series), len(self.chart.names)

    def _stepped(self, item: Item, right: int, down: int) -> Item:
        if self.chart.upright:
            return item[0] - down, item[1] + right
        return item[0] + right, item[1] + down

    def _item_at(self, place: QPointF) -> Item | None:
        value = self._value(place)
        along, across = (value.y(), value.x()) if self.chart.upright else (value.x(), value.y())
        if (bar := math.floor(across)) not in self._in_view:
            return None
        if self.chart.stacked:  # the part under the mouse, or else the nearest that has a length
            halves = self._values[:, bar] / 2
            distances = np.abs(self._ends[:, bar] - halves - along) - halves
            return int(np.where(halves > 0, distances, np.inf).argmin()), bar
        lane = math.floor((across - bar - self._lane(0)) / self._thickness)
        return min(max(lane, 0), self._lanes - 1), bar

    @property
    def _lanes(self) -> int:
        return 1 if self.chart.stacked else len(self.chart.series)

    @property
    def _thickness(self) -> float:
        return (0.9 if self.chart.upright else 0.76) / self._lanes

    def _lane(self, series: int) -> float:
        """Where a series's bar starts within its group."""
        return 0.5 + self._thickness * (series % self._lanes - self._lanes / 2)

    @property
    def _in_view(self) -> range:
        first = self.scroll_bar.value()
        return range(first, min(first + int(self._rows), len(self.chart.names)))

    def _draw(self) -> None:
        chart = self.chart
        self._values = np.nan_to_num([series.values for series in chart.series])
        self._ends = self._values.cumsum(axis=0) if chart.stacked else self._values
        along, across = "yx" if chart.upright else "xy"
        for index, series in enumerate(chart.series):
            if len(bars := self._values[index].nonzero()[0]):
                starts, ends = bars + self._lane(index), self._ends[index, bars]
                edges = {f"{along}0": ends - self._values[index, bars], f"{along}1": ends}
                edges |= {f"{across}0": starts, f"{across}1": starts + self._thickness}
                own = [colour(chart.tones[bar]) for bar in bars] if chart.tones else None
                brush, pen = colour(series.tone), pg.mkPen(None)
                self._add(pg.BarGraphItem(**edges, brush=brush, brushes=own, pen=pen))
        self._view.invertY(not chart.upright)
        self._axes["bottom" if chart.upright else "left"].setTicks([[]])

    def _fit(self) -> None:
        chart, line = self.chart, self.fontMetrics().height()
        count, longest = len(chart.names), self._ends.max(initial=0)
        top = 1 if chart.unit == "fraction" else longest * 1.02 or 1
        if chart.upright:
            self._rows = count
            self._margins(3 * line, 14, line + _GAP)
            self._scale("left", chart.unit, 0, top, self._frame.height())
            self._view.setXRange(0, count, padding=0)
        else:
            names = min(self._widest([*chart.names]), self.width() * 0.55) + _GAP
            self._margins(names, self._widest([written(top, chart.unit)]) + 3 * _GAP, line + _GAP)
            self._scale("bottom", chart.unit, 0, top, self._frame.width())
            height, least = self._frame.height(), (line + 5) * self._lanes
            self._rows = max(
                min(max(count, height // max(least, _TALLEST_ROW)), height // least), 1
            )
        self.scroll_bar.setRange(0, max(count - int(self._rows), 0))
        self.scroll_bar.setPageStep(int(self._rows))
        self.scroll_bar.setVisible(count > self._rows)
        self.scroll_bar.setGeometry(self.width() - 10, 0, 10, int(self._frame.bottom()))
        self._scroll()

    def _scroll(self) -> None:
        if not self.chart.upright:
            first = self.scroll_bar.value()
            self._view.setYRange(first, first + self._rows, padding=0)
        self._sheet.update()

    def _annotate(self, painter: QPainter) -> None:
        chart, frame, line = self.chart, self._frame, self.fontMetrics().height()
        if chart.upright:
            self._annotate_edges(painter)
            return
        for bar in self._in_view:
            box = QRectF(0, self._pixel(0, bar + 0.5).y() - line / 2, frame.left() - _GAP, line)
            painter.setPen(theme().text)
            self._write(painter, box, chart.names[bar], Align.AlignRight)
            painter.setPen(theme().muted)
            for index, series in enumerate(() if chart.stacked else chart.series):
                box = self.outline((index, bar))
                box = QRectF(box.right() + _GAP / 2, box.top(), self.width(), box.height())
                self._write(painter, box, written(series.values[bar], chart.unit), Align.AlignLeft)

    def _annotate_edges(self, painter: QPainter) -> None:
        chart, frame, line = self.chart, self._frame, self.fontMetrics().height()
        width = self._widest([*chart.names]) + 2 * _GAP
        painter.setPen(theme().muted)
        for bar in self._in_view[:: math.ceil(width * len(chart.names) / max(frame.width(), 1))]:
            box = QRectF(self._pixel(bar, 0).x() - width / 2, frame.bottom() + 5, width, line)
            self._write(painter, box, chart.names[bar], Align.AlignHCenter)

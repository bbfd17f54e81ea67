"""The plots of bars, lines and confusion matrices."""

import math

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QWheelEvent
from PySide6.QtWidgets import QApplication, QScrollBar

from labelproof.data.words import tr
from labelproof.gui.analysis.plot_base import Align, Item, Plot, colour
from labelproof.gui.theme import theme
from labelproof.metrics.analysis.charts import Bars, Lines, Matrix, written
from labelproof.report.chart_layout import BarLayout, cell_strengths, compact, line_ranges
from labelproof.report.look import INK

_GAP = 8  # pixels between a bar and its texts
_TALLEST_ROW = 80
_REACH = 40  # pixels from a point within which the mouse is on it
_NAME_GAP = 6
_SLANT = 40  # degrees


class BarsPlot(Plot[Bars]):
    """A histogram, or rows that scroll."""

    def __init__(self, chart: Bars) -> None:
        super().__init__(chart)
        self._bars = BarLayout(chart)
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
        bars, near = self._bars, self._bars.lane(item[0]) + item[1]
        corners = (bars.starts[item], near), (bars.ends[item], near + bars.thickness)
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
            halves = (self._bars.ends - self._bars.starts)[:, bar] / 2
            distances = np.abs(self._bars.ends[:, bar] - halves - along) - halves
            return int(np.where(halves > 0, distances, np.inf).argmin()), bar
        lane = math.floor((across - bar - self._bars.lane(0)) / self._bars.thickness)
        return min(max(lane, 0), self._bars.lanes - 1), bar

    @property
    def _in_view(self) -> range:
        first = self.scroll_bar.value()
        return range(first, min(first + int(self._rows), len(self.chart.names)))

    def _draw(self) -> None:
        chart = self.chart
        self._bars = layout = BarLayout(chart)
        along, across = "yx" if chart.upright else "xy"
        for index, series in enumerate(chart.series):
            starts, ends = layout.starts[index], layout.ends[index]
            if len(bars := (starts != ends).nonzero()[0]):
                near = bars + layout.lane(index)
                edges = {f"{along}0": starts[bars], f"{along}1": ends[bars]}
                edges |= {f"{across}0": near, f"{across}1": near + layout.thickness}
                own = [colour(chart.tones[bar]) for bar in bars] if chart.tones else None
                brush, pen = colour(series.tone), pg.mkPen(None)
                self._add(pg.BarGraphItem(**edges, brush=brush, brushes=own, pen=pen))
        self._view.invertY(not chart.upright)
        self._axes["bottom" if chart.upright else "left"].setTicks([[]])

    def _fit(self) -> None:
        chart, line = self.chart, self.fontMetrics().height()
        count, (low, top) = len(chart.names), self._bars.range
        if chart.upright:
            self._rows = count
            self._margins(3 * line, 14, line + _GAP)
            self._scale("left", chart.unit, low, top, self._frame.height())
            self._view.setXRange(0, count, padding=0)
        else:
            names = min(self._widest([*chart.names]), self.width() * 0.55) + _GAP
            self._margins(names, self._widest([written(top, chart.unit)]) + 3 * _GAP, line + _GAP)
            self._scale("bottom", chart.unit, low, top, self._frame.width())
            height, least = self._frame.height(), (line + 5) * self._bars.lanes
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
        self._overlay.update()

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
            lanes = range(len(chart.series))
            if chart.stacked:  # only counts add up to something
                lanes = lanes[-1:] if chart.unit == "count" else range(0)
            for index in lanes:
                box, bars = self.outline((index, bar)), self._bars
                box = QRectF(box.right() + _GAP / 2, box.top(), self.width(), box.height())
                value = bars.ends[index, bar] if bars.known[index, bar] else math.nan
                self._write(painter, box, written(value, chart.unit), Align.AlignLeft)

    def _annotate_edges(self, painter: QPainter) -> None:
        chart, frame, line = self.chart, self._frame, self.fontMetrics().height()
        width = self._widest([*chart.names]) + 2 * _GAP
        painter.setPen(theme().muted)
        for bar in self._in_view[:: math.ceil(width * len(chart.names) / max(frame.width(), 1))]:
            box = QRectF(self._pixel(bar, 0).x() - width / 2, frame.bottom() + 5, width, line)
            self._write(painter, box, chart.names[bar], Align.AlignHCenter)


class LinesPlot(Plot[Lines]):
    def name(self, item: Item) -> str:
        line, caption = self.chart.series[item[0]], self.chart.x_caption.lower()
        return tr("{line} at {axis} {x:.2f}", line=line.name, axis=caption, x=line.x[item[1]])

    def figures(self, item: Item) -> list[str]:
        line = self.chart.series[item[0]]
        value = written(line.y[item[1]], self.chart.unit)
        return [f"{self.chart.y_caption or line.name} {value}", line.details(item[1])]

    def outline(self, item: Item) -> QRectF:
        line = self.chart.series[item[0]]
        centre = self._pixel(*np.nan_to_num([line.x[item[1]], line.y[item[1]]]))
        return QRectF(centre - QPointF(5, 5), centre + QPointF(5, 5))

    def _shape(self) -> Item:
        lines = self.chart.series
        return len(lines), min((len(line.x) for line in lines), default=0)

    def _stepped(self, item: Item, right: int, down: int) -> Item:
        x = self.chart.series[item[0]].x
        return item[0] + down, item[1] + (-right if x[0] > x[-1] else right)

    def _item_at(self, place: QPointF) -> Item | None:
        at, unit = self._value(place), self._pixel(1, 1) - self._pixel(0, 0)
        near = [
            (distance, (index, point))
            for index, line in enumerate(self.chart.series)
            for point, distance in enumerate(
                np.hypot((line.x - at.x()) * unit.x(), (line.y - at.y()) * unit.y())
            )
            if distance < _REACH
        ]
        return min(near)[1] if near else None

    def _draw(self) -> None:
        chart = self.chart
        if chart.diagonal:
            pen = pg.mkPen(theme().faint, style=Qt.PenStyle.DashLine)
            self._add(pg.PlotCurveItem([0, 1], [0, 1], pen=pen, antialias=True))
        for line in chart.series:
            pen = pg.mkPen(colour(line.tone), width=2)
            self._add(pg.PlotCurveItem(line.x, line.y, pen=pen, connect="finite", antialias=True))

    def _fit(self) -> None:
        chart, line = self.chart, self.fontMetrics().height()
        across, (low, high) = line_ranges(chart)
        self._margins(2.2 * line, 16, line + 8)
        self._scale("bottom", "fraction", *across, self._frame.width())
        self._scale("left", chart.unit, low, 1.01 * high, self._frame.height())

    def _annotate(self, painter: QPainter) -> None:
        for line in self.chart.series if self.chart.dots else ():
            painter.setPen(QPen(QColor(theme().panel), 1.5))
            painter.setBrush(colour(line.tone))
            for x, y in zip(line.x, line.y, strict=True):
                painter.drawEllipse(self._pixel(x, y), 4.5, 4.5)
        if (marker := self.chart.marker) is None:
            return
        frame = self._frame
        at = self._pixel(marker.x, 1 if marker.y is None else marker.y)
        if not frame.left() - 1 <= at.x() <= frame.right() + 1:
            return
        painter.setBrush(Qt.BrushStyle.NoBrush)
        if marker.y is None:
            painter.setPen(QPen(QColor(theme().text), 1, Qt.PenStyle.DashLine))
            painter.drawLine(at, QPointF(at.x(), frame.bottom()))
        else:
            painter.setPen(QPen(QColor(theme().text), 2))
            painter.drawEllipse(at, 5, 5)


class MatrixPlot(Plot[Matrix]):
    def name(self, item: Item) -> str:
        return f"{self.chart.rows[item[0]]} → {self.chart.columns[item[1]]}"

    def figures(self, item: Item) -> list[str]:
        count, share = self.chart.counts[item], self.chart.shades[item]
        if len(self.chart.right) == self.chart.counts.size:  # a heat map, with no rows to share
            return [f"{count:,}"]
        return [tr("{count:,}, or {share:.1%} of the row", count=count, share=share)]

    def outline(self, item: Item) -> QRectF:
        row, column = item
        return QRectF(self._pixel(column, row), self._pixel(column + 1, row + 1))

    def _shape(self) -> Item:
        return len(self.chart.rows), len(self.chart.columns)

    def _item_at(self, place: QPointF) -> Item | None:
        value = self._value(place)
        item = math.floor(value.y()), math.floor(value.x())
        return item if item == self._clamped(item) else None

    def _draw(self) -> None:
        chart = self.chart
        strength = cell_strengths(chart)[..., None]
        colours = QColor(theme().raised), colour("false"), colour("match")
        blank, wrong, right = (np.array(each.getRgb()) for each in colours)
        full = np.tile(wrong, (*chart.counts.shape, 1))
        for cell in chart.right:
            full[cell] = right
        pixels = (blank + (full - blank) * strength).astype(np.uint8)
        if pixels.size:
            self._add(pg.ImageItem(pixels, axisOrder="row-major", levels=(0, 255)))
        self._view.invertY(True)
        for side in "left", "bottom":
            self._axes[side].setTicks([[]])

    @property
    def _name_width(self) -> float:
        return min(self._widest([*self.chart.columns]), self.width() * 0.28, self.height() * 0.28)

    def _fit(self) -> None:
        rows, columns = self._shape()
        slanted = self._name_width * math.sin(math.radians(_SLANT)) + self.fontMetrics().height()
        self._margins(self._name_width + 2 * _NAME_GAP, 8, slanted)
        self._view.setRange(xRange=(0, columns), yRange=(0, max(rows, 1)), padding=0)

    def _annotate(self, painter: QPainter) -> None:
        chart, frame, width = self.chart, self._frame, self._name_width
        line = self.fontMetrics().height()
        for row, name in enumerate(chart.rows):
            cell = self.outline((row, 0))
            painter.setPen(theme().panel)
            painter.drawLine(cell.topLeft(), QPointF(frame.right(), cell.top()))
            painter.setPen(theme().text)
            box = QRectF(frame.left() - _NAME_GAP - width, cell.top(), width, cell.height())
            self._write(painter, box, name, Align.AlignRight)
        for column, name in enumerate(chart.columns):
            cell = self.outline((0, column))
            painter.setPen(theme().panel)
            painter.drawLine(cell.topLeft(), QPointF(cell.left(), frame.bottom()))
            painter.save()
            painter.setPen(theme().text)
            painter.translate(cell.center().x() + 2, frame.bottom() + _NAME_GAP + 2)
            painter.rotate(-_SLANT)
            self._write(painter, QRectF(-width, -line / 2, width, line), name, Align.AlignRight)
            painter.restore()

        font = self.font()
        font.setPixelSize(self.fontInfo().pixelSize() - 2)
        painter.setFont(font)
        first, metrics = self.outline((0, 0)), painter.fontMetrics()
        for row, column in np.argwhere(chart.counts).tolist():
            cell = first.translated(column * first.width(), row * first.height())
            if metrics.horizontalAdvance(text := compact(chart.counts[row, column])) < cell.width():
                painter.setPen(INK if chart.shades[row, column] > 0.4 else theme().text)
                painter.drawText(cell, Qt.AlignmentFlag.AlignCenter, text)

"""Lines, with the slider's place marked."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from labelproof.gui.analysis.plot import Item, Plot, colour
from labelproof.gui.theme import theme
from labelproof.metrics.analysis.charts import Lines, written

_REACH = 40  # pixels from a point within which the mouse is on it


class LinesPlot(Plot[Lines]):
    def name(self, item: Item) -> str:
        line, caption = self.chart.series[item[0]], self.chart.x_caption.lower()
        return f"{line.name} at {caption} {line.x[item[1]]:.2f}"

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
        x = np.nan_to_num(np.concatenate([[0, 1], *(each.x for each in chart.series)]))
        self._margins(2.2 * line, 16, line + 8)
        self._scale("bottom", chart.unit, x.min(), x.max(), self._frame.width())
        self._scale("left", chart.unit, 0, 1.01, self._frame.height())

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

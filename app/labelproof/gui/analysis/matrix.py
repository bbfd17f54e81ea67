"""A confusion matrix."""

import math

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from labelproof.gui.analysis.plot import Align, Item, Plot, colour, short
from labelproof.gui.theme import theme
from labelproof.metrics.analysis.charts import Matrix
from labelproof.report.look import INK

_GAP = 6
_SLANT = 40  # degrees


class MatrixPlot(Plot[Matrix]):
    def name(self, item: Item) -> str:
        return f"{self.chart.rows[item[0]]} → {self.chart.columns[item[1]]}"

    def figures(self, item: Item) -> list[str]:
        return [f"{self.chart.counts[item]:,}, or {self.chart.shades[item]:.1%} of the row"]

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
        # The square root keeps a small share visible.
        strength = np.where(chart.counts > 0, 0.16 + 0.84 * np.sqrt(chart.shades), 0)[..., None]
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
        self._margins(self._name_width + 2 * _GAP, 8, slanted)
        self._view.setRange(xRange=(0, columns), yRange=(0, max(rows, 1)), padding=0)

    def _annotate(self, painter: QPainter) -> None:
        chart, frame, width = self.chart, self._frame, self._name_width
        line = self.fontMetrics().height()
        for row, name in enumerate(chart.rows):
            cell = self.outline((row, 0))
            painter.setPen(theme().panel)
            painter.drawLine(cell.topLeft(), QPointF(frame.right(), cell.top()))
            painter.setPen(theme().text)
            box = QRectF(frame.left() - _GAP - width, cell.top(), width, cell.height())
            self._write(painter, box, name, Align.AlignRight)
        for column, name in enumerate(chart.columns):
            cell = self.outline((0, column))
            painter.setPen(theme().panel)
            painter.drawLine(cell.topLeft(), QPointF(cell.left(), frame.bottom()))
            painter.save()
            painter.setPen(theme().text)
            painter.translate(cell.center().x() + 2, frame.bottom() + _GAP + 2)
            painter.rotate(-_SLANT)
            self._write(painter, QRectF(-width, -line / 2, width, line), name, Align.AlignRight)
            painter.restore()

        font = self.font()
        font.setPixelSize(self.fontInfo().pixelSize() - 2)
        painter.setFont(font)
        first, metrics = self.outline((0, 0)), painter.fontMetrics()
        for row, column in np.argwhere(chart.counts).tolist():
            cell = first.translated(column * first.width(), row * first.height())
            if metrics.horizontalAdvance(text := short(chart.counts[row, column])) < cell.width():
                painter.setPen(INK if chart.shades[row, column] > 0.4 else theme().text)
                painter.drawText(cell, Qt.AlignmentFlag.AlignCenter, text)

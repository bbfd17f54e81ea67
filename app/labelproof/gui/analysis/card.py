"""One chart with its title, explanation and legend."""

import html
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from labelproof.gui.analysis.bars import BarsPlot
from labelproof.gui.analysis.lines import LinesPlot
from labelproof.gui.analysis.matrix import MatrixPlot
from labelproof.gui.analysis.plot import Plot, colour
from labelproof.gui.theme import theme
from labelproof.gui.widgets import column, label, row
from labelproof.metrics.analysis.charts import Bars, Chart, Lines, Matrix

_PLOTS: dict[type[Chart], type[Plot[Any]]] = {Bars: BarsPlot, Lines: LinesPlot, Matrix: MatrixPlot}


class Card(QWidget):
    picking = Signal()
    objects_chosen = Signal(object, str)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.plot: Plot[Any] | None = None
        self.stale = True
        self.title = label(role="strong")
        self.explanation = label(role="muted", wrap=True)
        self.note = label(wrap=True)
        self.legend = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.message = label(role="muted", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.heading = row(self.title, spacing=10)
        texts = self.explanation, self.note, self.legend
        self._column = column(self.heading, *texts, margins=(12, 4), spacing=3)
        self._column.addWidget(self.message, 1)
        self.setLayout(self._column)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def show_chart(self, chart: Chart) -> None:
        if self.plot is None:
            self.plot = _PLOTS[type(chart)](chart)
            self.plot.picking.connect(self.picking)
            self.plot.picked.connect(self._pick)
            self._column.addWidget(self.plot, 1)
        self.plot.show_chart(chart)
        self.title.setText(chart.title)
        message = "Nothing to show here." if self.plot.is_empty else ""
        legend = "" if message else _legend(chart)
        self._show_texts(chart.explanation, chart.note, legend, message)

    def show_message(self, text: str) -> None:
        self._show_texts("", "", "", text)

    def _show_texts(self, *texts: str) -> None:
        labels = self.explanation, self.note, self.legend, self.message
        for widget, text in zip(labels, texts, strict=True):
            widget.setText(text)
            widget.setVisible(bool(text))
        if self.plot is not None:
            self.plot.setVisible(self.message.isHidden())

    def _pick(self, first: int, second: int) -> None:
        assert self.plot is not None
        chart = self.plot.chart
        title = f"{chart.title}: {self.plot.name((first, second))}"
        self.objects_chosen.emit(chart.objects(first, second), title)


def _legend(chart: Chart) -> str:
    """As HTML that only wraps between entries."""
    series = chart.series if isinstance(chart, Bars | Lines) and len(chart.series) > 1 else ()
    entries = [("■", colour(each.tone).name(), each.name) for each in series]
    if isinstance(chart, Lines) and (marker := chart.marker):
        entries.append(("¦" if marker.y is None else "○", theme().text, marker.caption))
    return "&nbsp;&nbsp; ".join(
        f'<span style="color: {ink}">{sign}</span>&nbsp;{html.escape(name).replace(" ", "&nbsp;")}'
        for sign, ink, name in entries
    )

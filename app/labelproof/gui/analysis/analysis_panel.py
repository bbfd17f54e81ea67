"""The Analysis view: a topic's charts side by side or, where room is short, one at a time."""

import html
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QBoxLayout, QLabel, QSizePolicy, QTabBar, QWidget

from labelproof.data.problems import Finding
from labelproof.data.words import tr, tr_later
from labelproof.gui.analysis.chart_filters import Pick, narrowed
from labelproof.gui.analysis.chart_plots import BarsPlot, LinesPlot, MatrixPlot
from labelproof.gui.analysis.plot_base import ARROWS, PICK_KEYS, Plot, colour
from labelproof.gui.jobs import Background, Later
from labelproof.gui.panels.filters import ClassFilter, SizeFilter
from labelproof.gui.session import Session
from labelproof.gui.theme import theme
from labelproof.gui.widgets import STRETCH, Choice, Segmented, column, label, row
from labelproof.metrics.analysis.analyses import Analysis
from labelproof.metrics.analysis.charts import Bars, Chart, Lines, Matrix
from labelproof.metrics.outcomes import Errors
from labelproof.report.analysis import sliced
from labelproof.report.statistics import Statistics
from labelproof.review import ObjectSet
from labelproof.review.selection import Query
from labelproof.review.slices import Field, fields

_PLOTS: dict[type[Chart], type[Plot[Any]]] = {Bars: BarsPlot, Lines: LinesPlot, Matrix: MatrixPlot}
TOPICS = {
    tr_later("Errors"): {
        "costs": tr_later("Cost of errors"),
        "class_costs": tr_later("Costs by class"),
        "kinds": tr_later("Disagreements"),
    },
    tr_later("Joints"): {
        "joints": tr_later("Points by joint"),
        "joint_kinds": tr_later("How points fail"),
    },
    tr_later("Confusion"): {
        "confusion": tr_later("Confusion matrix"),
        "confused_pairs": tr_later("Confused pairs"),
    },
    tr_later("Curves"): {
        "precision_recall": tr_later("Precision and recall"),
        "confidence": tr_later("Confidence"),
        "reliability": tr_later("Reliability"),
    },
    tr_later("Quality"): {
        "classes": tr_later("Score by class"),
        "iou": tr_later("{measure} histogram"),
        "sizes": tr_later("Object sizes"),
    },
    tr_later("Slices"): {"slices": tr_later("Slices")},
}
LABEL_TOPICS = {
    tr_later("Classes"): {
        "labels": tr_later("Labels per class"),
        "together": tr_later("Classes that occur together"),
    },
    tr_later("Shapes"): {
        "label_sizes": tr_later("Sizes of labels"),
        "aspects": tr_later("Aspect ratios"),
        "positions": tr_later("Positions"),
    },
    tr_later("Images"): {
        "per_image": tr_later("Labels per image"),
        "image_sizes": tr_later("Image sizes"),
    },
    tr_later("Attributes"): {"attribute": tr_later("Attributes")},
}
"""These need no predictions."""
_OF_LABELS = {key for keys in LABEL_TOPICS.values() for key in keys}
_MOST_REMARKS = 5
_WIDE, _TALL = (1000, 520), (700, 760)  # sizes from which a whole topic fits
_FILTERS = 260  # pixels that they need
_REST = 80  # ms without a change before charts follow, so that a slider is never held up
_OWN_KEYS = {*ARROWS, *PICK_KEYS, Qt.Key.Key_Tab, Qt.Key.Key_Backtab}


class ChartCard(QWidget):
    """One chart with its title, explanation and legend."""

    picking = Signal()
    picked = Signal(object, str)
    """The `Errors` behind a bar, cell or point, and its name."""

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
        message = tr("Nothing to show here.") if self.plot.is_empty else ""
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
        self.picked.emit(self.plot.chart.objects(first, second), self.plot.name((first, second)))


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


class AnalysisView(QWidget):
    objects_chosen = Signal(object, str)
    """The `Errors` behind a bar, cell or point, and a plain-text title for them."""
    filtered = Signal()
    """A chart of the labels has set the filter."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._theme = session, theme()
        self._analysis: Analysis | None = None
        self._statistics: dict[Query, dict[str, Callable[[], Chart]]] = {}
        self._pick: Pick | None = None
        self._made: dict[str, Chart] = {}
        """Worked out, and not drawn yet."""
        self._search: Future[list[Field]] | None = None
        self._searched: object = None
        self._fields: dict[ObjectSet, list[Field]] = {}
        self._background = Background(self)
        self._timer = Later(self, self._draw_next)

        offered = {*session.review.analysis().makers(), "slices"} if session.scored else set()
        statistics = self._label_charts(Query())
        offered |= _OF_LABELS if statistics is None else {k.partition(":")[0] for k in statistics}
        titles = TOPICS | LABEL_TOPICS
        topics = {name: [key for key in keys if key in offered] for name, keys in titles.items()}
        self._topics = {name: keys for name, keys in topics.items() if keys}
        self.cards = {key: self._card(key) for keys in self._topics.values() for key in keys}
        self.tabs = QTabBar(expanding=False, usesScrollButtons=False)
        self.subject = Segmented([tr("Comparison"), tr("Labels")])
        self.chooser, self.field, self.attribute = Choice(12), Choice(14), Choice(14)
        self.classes, self.sizes = ClassFilter(session, 8), SizeFilter(session, 6)
        for name, keys in self._topics.items():
            self.tabs.addTab(tr(name))
            for key in keys:
                self.chooser.addItem(
                    tr(titles[name][key], measure=session.review.task_spec.measure), key
                )
        self.chooser.setAccessibleName(tr("Chart"))
        self.field.setAccessibleName(tr("Slice by"))
        self.attribute.setAccessibleName(tr("Attribute"))
        self.chooser.setMaximumWidth(220)
        for part in self.chooser, self.classes, self.sizes:
            part.setMinimumWidth(80)
        self._choices = {"slices": self.field, "attribute": self.attribute}
        """The cards that choose among several charts, with the choice as their title."""
        for key in self._choices.keys() & self.cards.keys():
            self.cards[key].heading.addWidget(self._choices[key])
            self.cards[key].heading.addStretch()
            self._choices[key].hide()
            self._choices[key].activated.connect(self._choose_again)
        self._rest = column()
        self._halves = row(self._rest)
        header = row(
            self.subject,
            self.tabs,
            self.chooser,
            STRETCH,
            self.classes,
            self.sizes,
            margins=(10, 4),
        )
        header.setStretchFactor(self.chooser, 10)
        layout = column(header, self._halves)
        layout.setStretchFactor(self._halves, 1)
        self.setLayout(layout)
        self.setAutoFillBackground(True)

        self.tabs.currentChanged.connect(self._show_topic)
        self.chooser.currentIndexChanged.connect(self._arrange)
        self.subject.chosen.connect(self._show_subject)
        self._background.finished.connect(self._choose_again)
        for signal in session.changed, session.refreshed, session.rescored, session.filter_changed:
            signal.connect(self.refresh)
        self._arrange()

    @property
    def pending(self) -> bool:
        """Whether a chart in view is out of date."""
        return any(card.stale and card.isVisible() for card in self.cards.values())

    def show_chart(self, key: str) -> None:
        self.chooser.setCurrentIndex(self.chooser.findData(key))

    def refresh(self) -> None:
        self._analysis = None
        self._statistics.clear()
        self._made.clear()
        for card in self.cards.values():
            card.stale = True
        self._timer.start(_REST)

    def event(self, event: QEvent) -> bool:
        """Keeps the keys that plots need from the window's shortcuts."""
        asked = event.type() == QEvent.Type.ShortcutOverride
        if asked and isinstance(event, QKeyEvent) and event.key() in _OWN_KEYS:
            event.accept()
            return True
        return super().event(event)

    def changeEvent(self, event: QEvent) -> None:
        if theme() is not self._theme:
            self._theme = theme()
            self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if matrix := self.cards.get("confusion"):  # it shows as many classes as there is room for
            matrix.stale = True
        self._made.clear()
        self._arrange()
        self._timer.start(_REST)

    def _card(self, key: str) -> ChartCard:
        card = ChartCard(self)
        card.picking.connect(partial(self._draw, key))
        card.picked.connect(partial(self._filter if key in _OF_LABELS else self._list, key))
        return card

    def _list(self, key: str, objects: Errors, name: str) -> None:
        self.objects_chosen.emit(objects, f"{self.cards[key].title.text()}: {name}")

    def _filter(self, key: str, labels: Errors, name: str) -> None:
        """A second click on the same bar takes its filter away."""
        session, plot, before = self._session, self.cards[key].plot, self._query_of(key)
        assert plot is not None
        if before != session.query and self._pick and self._pick.name == name:
            after = before
        else:
            after = narrowed(before, session.review, plot.chart, labels, name)
        self._pick = Pick(key, name, before, after)
        session.narrow(**vars(after))
        self.filtered.emit()

    def _query_of(self, key: str) -> Query:
        """A chart is not narrowed by its own click, so that its other bars stay to be chosen."""
        pick, query = self._pick, self._session.query
        return pick.before if pick and (pick.key, pick.after) == (key, query) else query

    def _show_subject(self, of_labels: int) -> None:
        self.show_chart(next(key for key in self.cards if (key in _OF_LABELS) == of_labels))

    def _show_topic(self) -> None:
        keys = [*self._topics.values()][self.tabs.currentIndex()]
        if self.chooser.currentData() not in keys:
            self.show_chart(keys[0])

    def _arrange(self) -> None:
        """A topic's first chart takes one half, and the others share the rest."""
        wide, tall = (self.width() >= w and self.height() >= h for w, h in (_WIDE, _TALL))
        roomy, current = wide or tall, self.chooser.currentData()
        topic, keys = next((n, k) for n, k in enumerate(self._topics.values()) if current in k)
        of_labels = current in _OF_LABELS
        with QSignalBlocker(self.tabs):
            for number, name in enumerate(self._topics):
                self.tabs.setTabVisible(number, (name in LABEL_TOPICS) == of_labels)
            self.tabs.setCurrentIndex(topic)
        self.tabs.setMinimumWidth(self.tabs.sizeHint().width())
        self.subject.buttons[of_labels].setChecked(True)
        self.subject.setVisible(roomy and self._session.scored)
        self.tabs.setVisible(roomy)
        self.chooser.setVisible(not roomy)
        self.setFocusProxy(self.tabs if roomy else self.chooser)
        first, *others = shown = keys if roomy else [current]
        directions = QBoxLayout.Direction.LeftToRight, QBoxLayout.Direction.TopToBottom
        self._halves.setDirection(directions[not wide])
        self._rest.setDirection(directions[wide])
        for key, card in self.cards.items():
            self._halves.removeWidget(card)
            self._rest.removeWidget(card)
            card.setVisible(key in shown)
            card.title.setVisible(roomy and key not in self._choices)
        self._halves.insertWidget(0, self.cards[first], 3 if first == "confusion" else 2)
        self._halves.setStretch(1, 2 if others else 0)
        for key in others:
            self._rest.addWidget(self.cards[key], 1)
        self._timer.start(0)

    def _choose_again(self) -> None:
        for key in self._choices.keys() & self.cards.keys():
            self.cards[key].stale = True
        self._timer.start(0)

    def _draw_next(self) -> None:
        """Work out or draw one chart a turn, so that the window answers in between."""
        session = self._session
        if session.in_gesture or not self.isVisible():
            return
        self._show_filters()
        for key, card in self.cards.items():
            if card.stale and card.isVisible():
                if key == "slices" or key in _OF_LABELS or key in self._made:
                    self._draw(key)
                else:
                    self._made[key] = self._make(key)
                self._timer.start(0)
                return

    def _show_filters(self) -> None:
        """Other panels have them too, so a narrow view only shows those in force."""
        parts = filter(QWidget.isVisible, (self.subject, self.tabs, self.chooser))
        session, taken = self._session, sum(part.sizeHint().width() for part in parts)
        wide = self.width() >= taken + _FILTERS
        self.classes.setVisible(wide or session.query.label is not None)
        self.sizes.setVisible("sizes" in self.cards and (wide or session.query.size is not None))

    @property
    def _present_analysis(self) -> Analysis:
        session = self._session
        if self._analysis is None:
            self._analysis = session.review.analysis(session.query.label, session.query.size)
        return self._analysis

    def _make(self, key: str) -> Chart:
        analysis, card = self._present_analysis, self.cards[key]
        cell = 36 if analysis.scope.unit == "pixel" else 26  # wide enough for its count
        room = min((card.height() - 180) // 19, (card.width() - 160) // cell)
        return analysis.makers(matrix_classes=max(room - 2, 4))[key]()

    def _draw(self, key: str) -> None:
        if (card := self.cards[key]).stale:
            card.stale = False
            if key == "slices":
                self._draw_slices(card)
            elif key in _OF_LABELS:
                self._draw_statistics(card, key)
            else:
                card.show_chart(self._made.pop(key) if key in self._made else self._make(key))

    def _label_charts(self, query: Query) -> dict[str, Callable[[], Chart]] | None:
        """None while label maps are still being read."""
        review = self._session.review
        if query not in self._statistics and not review.workspace.dataset.scanner.pending:
            self._statistics[query] = Statistics(review, query).makers()
        return self._statistics.get(query)

    def _draw_statistics(self, card: ChartCard, key: str) -> None:
        if (makers := self._label_charts(self._query_of(key))) is None:
            card.show_message(tr("Label maps are still being read…"))
            return
        keys = [each for each in makers if each.partition(":")[0] == key]
        if choice := self._choices.get(key):
            _offer(choice, [each.partition(":")[2] for each in keys])
        if not keys:
            card.show_message(tr("Nothing to show here."))
            return
        chart = makers[keys[choice.currentIndex() if choice else 0]]()
        if key == "labels":
            remarks = self._session.review.health.findings[:_MOST_REMARKS]
            chart = replace(chart, note="\n".join(map(_remark, remarks)))
        card.show_chart(chart)

    def _present_fields(self) -> list[Field] | None:
        """An edit may change attributes. The earlier fields serve until the new ones are found."""
        review, truth = self._session.review, self._session.review.ground_truth
        state = truth, [*map(id, review.history.done[-1:])], len(review.history.done)
        if state != self._searched and not review.workspace.dataset.scanner.pending:
            self._searched, self._search = state, self._background.start(fields, review)
        if self._search and self._search.done():
            self._fields[truth], self._search = self._search.result(), None
        return self._fields.get(truth)

    def _draw_slices(self, card: ChartCard) -> None:
        found = self._present_fields()
        _offer(self.field, [tr("By {field}", field=field.name) for field in found or ()])
        if found:
            card.show_chart(sliced(self._present_analysis, found[self.field.currentIndex()]))
        elif found is None:
            card.show_message(tr("Looking for fields to slice by…"))
        else:
            card.show_message(
                tr("No folder, image field or attribute divides this data into groups.")
            )


def _remark(finding: Finding) -> str:
    """The sentences about boxes speak of one."""
    return f"•  {finding.message}" + f" (× {finding.count:,})" * finding.code.endswith("-box")


def _offer(choice: Choice, captions: list[str]) -> None:
    """What was chosen stays so."""
    if captions != [*map(choice.itemText, range(choice.count()))]:
        chosen = choice.currentText()
        choice.clear()
        choice.addItems(captions)
        choice.setCurrentText(chosen)
    choice.setVisible(bool(captions))

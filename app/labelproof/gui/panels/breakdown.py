"""Figures per class and per size, the task's full list, and the confused classes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QTabWidget

from labelproof.data.arrays import Floats, Ints
from labelproof.data.words import tr
from labelproof.gui.icons import icon
from labelproof.gui.panels.figure_titles import figure_title, heading
from labelproof.gui.panels.filters import SIZES
from labelproof.gui.session import Session
from labelproof.gui.tables import (
    AS_NAME,
    Column,
    Table,
    alphabetical,
    change,
    number,
    number_column,
)
from labelproof.gui.theme import theme
from labelproof.gui.view import class_colour
from labelproof.gui.widgets import Segmented, framed, row
from labelproof.metrics import comparison
from labelproof.metrics.analysis.scope import FEW_LABELS
from labelproof.metrics.outcomes import NOBODY
from labelproof.review import Review
from labelproof.review.explanations import explanation

_EYE = 30  # pixels at the left of a class's row that toggle it


class Breakdown(QTabWidget):
    def __init__(self, session: Session) -> None:
        super().__init__(documentMode=True)
        self.scope = Segmented([tr("Dataset"), tr("Image")])
        self.setCornerWidget(framed(row(self.scope, margins=(8, 3)), ""))
        self.classes = ClassFigures(session, self.scope)
        tabs: dict[str, ClassFigures | SizeTable | Confusion | Totals] = {
            tr("Classes"): self.classes
        }
        if session.scored:
            if session.has_sizes:
                tabs[tr("Sizes")] = SizeTable(session)
            else:
                tabs[tr("Confusion")] = Confusion(session)
            tabs[tr("Totals")] = Totals(session)
        self._tables = [*tabs.values()]
        for title, table in tabs.items():
            self.addTab(table, title)
        for signal in self.scope.chosen, self.currentChanged, session.refreshed:
            signal.connect(self.refresh)
        session.image_changed.connect(lambda: self.refresh() if self.scope.index else None)
        self.refresh()

    def refresh(self) -> None:
        self.scope.setEnabled(self.currentWidget() is self.classes)
        self._tables[self.currentIndex()].refresh()


class ClassFigures(Table):
    def __init__(self, session: Session, scope: Segmented) -> None:
        self._session, self._scope, review = session, scope, session.review
        self._values, classes = review.comparison.class_table(), review.classes
        tip = tr("Click an eye to hide a class. Double-click a row to filter by it.")
        name = Column(
            tr("Class"),
            classes.__getitem__,
            lambda: alphabetical(classes),
            icon=self._eye,
            tip=tip,
            cut=AS_NAME,
        )
        if session.scored:
            first, *figures = _figure_columns(review, lambda: self._values)
            figures.insert(0, replace(first, key=self._rank))
            if not review.task_spec.counts_pixels:
                figures.insert(1, number_column(tr("Labels"), self._label_counts, 7))
        else:
            unit = tr("Pixels") if review.task_spec.counts_pixels else tr("Labels")
            figures = [number_column(unit, lambda: self._values["fn"], 9)]
        super().__init__([name, *figures], least=14)
        self.sort_by(int(session.scored), descending=False)  # worst first, or else by name
        self.empty_text = tr("There is nothing here.")
        self.clicked.connect(self._toggle_class)
        self.doubleClicked.connect(self._filter_class)
        session.view_changed.connect(self.viewport().update)

    def refresh(self) -> None:
        image = self._session.image if self._scope.index else None
        self._values = values = self._session.review.comparison.class_table(image)
        self.show_rows(np.flatnonzero(values["tp"] + values["fp"] + values["fn"]))

    def show_rows(self, rows: Ints) -> None:
        """The highlight follows its class to its new place."""
        chosen = [int(self.order[index.row()]) for index in self.selectionModel().selectedRows()]
        super().show_rows(rows)
        if chosen:
            self.highlight(chosen, scroll=False)

    def _label_counts(self) -> Ints:
        return np.asarray(self._values["tp"] + self._values["fn"], np.int64)

    def _rank(self) -> Floats:
        """By the first figure, but a class of few labels goes last: its figure says little."""
        figure = next(iter(self._values.values()))
        last = -2.0 if self.source.descending else 2.0
        return np.asarray(figure + last * (self._label_counts() < FEW_LABELS), np.float64)

    def _eye(self, label: int) -> QIcon:
        session = self._session
        if label in session.view.hidden_classes:
            return icon("eye-off", theme().faint)
        if session.view.colour_by_class or session.review.task_spec.scores_stuff:
            return icon("eye", class_colour(session.review, session.review.classes[label]))
        return icon("eye", theme().muted)

    def _on_eye(self, index: QModelIndex) -> bool:
        return index.column() == 0 and self.pressed_at.x() - self.visualRect(index).left() < _EYE

    def _toggle_class(self, index: QModelIndex) -> None:
        if self._on_eye(index):
            label = int(self.order[index.row()])
            self._session.set_view(hidden_classes=self._session.view.hidden_classes ^ {label})

    def _filter_class(self, index: QModelIndex) -> None:
        if not self._on_eye(index):
            label = int(self.order[index.row()])
            self._session.narrow(label=None if label == self._session.query.label else label)


class SizeTable(Table):
    def __init__(self, session: Session) -> None:
        self._review = session.review
        self._values = self._review.comparison.size_table()
        size = Column(tr("Size"), lambda i: tr(SIZES[i]))
        super().__init__([size, *_figure_columns(self._review, lambda: self._values)], least=9)

    def refresh(self) -> None:
        self._values = self._review.comparison.size_table()
        self.show_rows(np.arange(len(SIZES)))


class Totals(Table):
    def __init__(self, session: Session) -> None:
        self._review = session.review
        self._names: list[str] = []
        self._values: list[float | None] = []
        width = max(len(figure_title(name, self._review)) for name in ("", *self._review.metrics))
        super().__init__(
            [
                Column(
                    tr("Metric"),
                    lambda i: figure_title(self._names[i], self._review),
                    width=max(width + 1, 8),
                ),
                Column(tr("Value"), lambda i: number(self._values[i], 4), width=8, numeric=True),
                Column(tr("Change"), self._since_opening, width=9, numeric=True),
                Column(tr("Meaning"), lambda i: explanation(self._names[i], self._review)),
            ]
        )

    def refresh(self) -> None:
        metrics = self._review.metrics
        self._names, self._values = [*metrics], [*metrics.values()]
        self.show_rows(np.arange(len(metrics)))

    def _since_opening(self, index: int) -> str:
        return change(self._values[index], self._review.opening_figures.get(self._names[index]))[0]


class Confusion(Table):
    def __init__(self, session: Session) -> None:
        self._session = session
        self._cells: list[Ints] = []
        """The labelled class, the predicted class and the pixels of each."""
        unit = tr("Pixels") if session.review.task_spec.counts_pixels else tr("Count")
        pixels = number_column(unit, lambda: self._cells[2], 9)
        sides = map(self._side, map(tr, session.review.roles.side_columns), (0, 1))
        super().__init__([*sides, pixels], sort=2)
        self.empty_text = tr("No class is taken for another.")
        self.row_picked.connect(lambda i: session.narrow(label=self._labelled(i)))

    def refresh(self) -> None:
        if not self._session.in_gesture:
            self._cells = list(self._session.review.comparison.confusion())
            self.show_rows((self._cells[0] != self._cells[1]).nonzero()[0])

    def _labelled(self, index: int) -> int:
        """The labelled class or, where nothing is labelled, the predicted one."""
        labelled, predicted = (self._cells[part].item(index) for part in (0, 1))
        return predicted if labelled == NOBODY else labelled

    def _side(self, title: str, part: int) -> Column:
        classes = self._session.review.classes
        return Column(
            title,
            lambda i: (
                tr("(nothing)") if (label := self._cells[part][i]) == NOBODY else classes[label]
            ),
            lambda: alphabetical(classes)[self._cells[part]],
        )


def _figure_columns(review: Review, values: Callable[[], comparison.Table]) -> list[Column]:
    large_counts = len(review.images) > 300 or review.task_spec.counts_pixels

    def figure(name: str) -> Column:
        title, tip = heading(name, review)
        width = 7.4 if large_counts and name in ("tp", "fp", "fn") else max(0.93 * len(title), 5.2)
        return number_column(title, lambda: values()[name], width, tip)

    return [figure(name) for name in sorted(values(), key=lambda name: name == "f1")]

"""Figures per class and per size, the task's full list, and the confused classes."""

from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QTabWidget

from labelproof.data.arrays import Ints
from labelproof.gui.icons import icon
from labelproof.gui.panels.columns import Column, alphabetical, change, number, number_column
from labelproof.gui.panels.explanations import EXPLANATIONS, heading
from labelproof.gui.panels.table import Table
from labelproof.gui.session import Session
from labelproof.gui.theme import theme
from labelproof.gui.view import class_colour
from labelproof.gui.widgets import Segmented, framed, row
from labelproof.metrics.comparison import Figures
from labelproof.metrics.links import NOBODY
from labelproof.metrics.protocols import SIZE_NAMES
from labelproof.review.summaries import caption

_EYE = 30  # pixels at the left of a class's row that toggle it


class Breakdown(QTabWidget):
    def __init__(self, session: Session) -> None:
        super().__init__(documentMode=True)
        self._session = session
        comparison, classes = session.review.comparison, session.review.classes
        self._values = comparison.class_table()
        self._metrics: Figures = {}
        self._cells: list[Ints] = []

        tip = "Click an eye to hide a class. Double-click a row to filter by it."
        name = Column(
            "Class", classes.__getitem__, lambda: alphabetical(classes), icon=self._eye, tip=tip
        )
        unit = "Pixels" if session.review.task == "semantic" else "Labels"
        count = number_column(unit, lambda: self._values["fn"], 9)
        figures = self._figures(self._values) if session.scored else [count]
        self.classes = Table([name, *figures], sort=0, least=14.4)
        if session.scored:
            self.classes.sort_by(1, descending=False)  # worst first
        self.classes.empty_text = "No labels or predictions here."
        size = Column("Size", lambda i: SIZE_NAMES[i].capitalize())
        self.sizes = Table([size, *self._figures(comparison.size_table())], least=9)
        self.metrics = Table(self._metric_columns())
        self.confusion = Table(self._confusion_columns(), sort=2)
        self.confusion.empty_text = "No class is taken for another."
        self.addTab(self.classes, "Classes")
        if session.scored:
            semantic = session.review.task == "semantic"
            self.addTab(*((self.confusion, "Confusion") if semantic else (self.sizes, "Sizes")))
            self.addTab(self.metrics, "Totals")
        self.scope = Segmented(["Dataset", "Image"])
        self.setCornerWidget(framed(row(self.scope, margins=(8, 3)), ""))

        self.classes.clicked.connect(self._toggle_class)
        self.classes.doubleClicked.connect(self._filter_class)
        self.confusion.row_picked.connect(lambda i: session.filter_class(int(self._cells[0][i])))
        self.scope.chosen.connect(self.refresh)
        self.currentChanged.connect(self.refresh)
        session.refreshed.connect(self.refresh)
        session.image_changed.connect(lambda: self.refresh() if self.scope.index else None)
        session.view_changed.connect(self.classes.viewport().update)
        self.refresh()

    def refresh(self) -> None:
        review, table = self._session.review, self.currentWidget()
        self.scope.setEnabled(table is self.classes)
        if table is self.classes:
            self._values = review.comparison.class_table(
                self._session.image if self.scope.index else None
            )
            self.classes.show_rows(
                np.flatnonzero(self._values["tp"] + self._values["fp"] + self._values["fn"])
            )
        elif table is self.sizes:
            self._values = review.comparison.size_table()
            self.sizes.show_rows(np.arange(len(SIZE_NAMES)))
        elif table is self.metrics:
            self._metrics = review.metrics
            self.metrics.show_rows(np.arange(len(self._metrics)))
        elif not self._session.in_gesture:
            self._cells = list(review.comparison.confusion())
            self.confusion.show_rows((self._cells[0] != self._cells[1]).nonzero()[0])

    def _figures(self, names: Iterable[str]) -> list[Column]:
        review = self._session.review
        large_counts = len(review.images) > 300 or review.task == "semantic"

        def figure(name: str) -> Column:
            title, tip = heading(name, review.people)
            width = 7.4 if large_counts and name in ("tp", "fp", "fn") else max(len(title), 5.2)
            return number_column(title, lambda: self._values[name], width, tip)

        return [figure(name) for name in sorted(names, key=lambda name: name == "f1")]

    def _metric_columns(self) -> list[Column]:
        review = self._session.review

        def name(index: int) -> str:
            return list(self._metrics)[index]

        def since_opening(index: int) -> str:
            return change(self._metrics[name(index)], review.opening_figures.get(name(index)))[0]

        return [
            Column(
                "Metric", lambda i: caption(name(i)), width=14 if self._session.shows_maps else 8
            ),
            Column("Value", lambda i: number(self._metrics[name(i)], 4), width=8, numeric=True),
            Column("Change", since_opening, width=9, numeric=True),
            Column("Meaning", lambda i: EXPLANATIONS[name(i)]),
        ]

    def _confusion_columns(self) -> list[Column]:
        classes = self._session.review.classes

        def name(label: int) -> str:
            return "(nothing)" if label == NOBODY else classes[label]

        def side(title: str, part: int) -> Column:
            return Column(
                title,
                lambda i: name(self._cells[part][i]),
                lambda: alphabetical(classes)[self._cells[part]],
            )

        pixels = number_column("Pixels", lambda: self._cells[2], 9)
        return [side("Labelled", 0), side("Predicted", 1), pixels]

    def _eye(self, label: int) -> QIcon:
        session = self._session
        if label in session.view.hidden_classes:
            return icon("eye-off-outline", theme().faint)
        if session.view.colour_by_class or session.shows_maps:
            return icon("eye", class_colour(session.review, session.review.classes[label]))
        return icon("eye", theme().muted)

    def _on_eye(self, index: QModelIndex) -> bool:
        x = self.classes.pressed_at.x() - self.classes.visualRect(index).left()
        return index.column() == 0 and x < _EYE

    def _toggle_class(self, index: QModelIndex) -> None:
        if self._on_eye(index):
            label = int(self.classes.order[index.row()])
            self._session.set_view(hidden_classes=self._session.view.hidden_classes ^ {label})

    def _filter_class(self, index: QModelIndex) -> None:
        if not self._on_eye(index):
            label = int(self.classes.order[index.row()])
            self._session.filter_class(None if label == self._session.class_filter else label)

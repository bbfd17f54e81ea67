"""Figures per class and per size, and the protocol's full list."""

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QTabWidget

from labelproof.data.arrays import Floats, Ints
from labelproof.gui.panels.explanations import EXPLANATIONS
from labelproof.gui.panels.headline import change
from labelproof.gui.panels.table import Column, Table, alphabetical, number, number_column
from labelproof.gui.session import Session
from labelproof.gui.theme import icon, theme
from labelproof.gui.widgets import Segmented, framed, row
from labelproof.metrics.protocols import SIZE_NAMES
from labelproof.report import look
from labelproof.review.summaries import Figures

_FIGURES = {
    "AP": "AP",
    "tp": "TP",
    "fp": "FP",
    "fn": "FN",
    "precision": "Prec.",
    "recall": "Rec.",
    "mean_iou": "IoU",
    "f1": "F1",
}


class Breakdown(QTabWidget):
    def __init__(self, session: Session) -> None:
        super().__init__(documentMode=True)
        self._session = session
        self._values: dict[str, Ints | Floats] = {}
        self._metrics: Figures = {}
        classes = session.review.classes
        figures = [self._figure(name, title) for name, title in _FIGURES.items()]
        if not session.scored:
            figures = [number_column("Labels", lambda: self._values["fn"], 9)]
        tip = "Click an eye to hide a class. Double-click a row to filter the lists by it."
        name = Column(
            "Class", classes.__getitem__, lambda: alphabetical(classes), icon=self._eye, tip=tip
        )
        self.classes = Table([name, *figures], sort=0, least=14.4)
        self.classes.empty_text = "No labels or predictions here."
        self.addTab(self.classes, "Classes")
        self.sizes = Table([Column("Size", lambda i: SIZE_NAMES[i].capitalize()), *figures])
        self.metrics = Table(self._metric_columns())
        if session.scored:
            self.addTab(self.sizes, "Sizes")
            self.addTab(self.metrics, session.review.protocol.name.upper())
        self.scope = Segmented(["Dataset", "Image"])
        self.setCornerWidget(framed(row(self.scope, margins=(8, 3)), ""))

        self.classes.clicked.connect(self._toggle_class)
        self.classes.doubleClicked.connect(self._filter_class)
        self.scope.chosen.connect(self.refresh)
        self.currentChanged.connect(self.refresh)
        for signal in session.refreshed, session.image_changed, session.view_changed:
            signal.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        review, table = self._session.review, self.currentWidget()
        comparison = review.comparison
        self.scope.setEnabled(table is self.classes)
        if table is self.classes:
            image = self._session.image if self.scope.index else None
            tally = comparison.by_class(image)
            self._values = tally.columns() | {"AP": comparison.ap_by_class(image)}
            self.classes.show_rows((tally.tp + tally.fp + tally.fn).nonzero()[0])
        elif table is self.sizes:
            self._values = comparison.by_size().columns() | {"AP": comparison.ap_by_size()}
            self.sizes.show_rows(np.arange(len(SIZE_NAMES)))
        else:
            self._metrics = review.metrics
            self.metrics.show_rows(np.arange(len(self._metrics)))

    def _figure(self, name: str, title: str) -> Column:
        width = (
            5.2 if name not in ("tp", "fp", "fn") or len(self._session.review.images) < 300 else 7
        )
        return number_column(title, lambda: self._values[name], width, EXPLANATIONS[name])

    def _metric_columns(self) -> list[Column]:
        review = self._session.review

        def name(index: int) -> str:
            return list(self._metrics)[index]

        def since_opening(index: int) -> str:
            return change(self._metrics[name(index)], review.opening_figures[name(index)])[0]

        return [
            Column("Metric", name, width=8),
            Column("Value", lambda i: number(self._metrics[name(i)], 4), width=8, numeric=True),
            Column("Change", since_opening, width=10, numeric=True),
            Column("Meaning", lambda i: EXPLANATIONS[name(i)]),
        ]

    def _eye(self, label: int) -> QIcon:
        view = self._session.view
        if label in view.hidden_classes:
            return icon("eye-off-outline", theme().faint)
        return icon("eye", look.class_colour(label) if view.colour_by_class else theme().muted)

    def _on_eye(self, index: QModelIndex) -> bool:
        x = self.classes.pressed_at.x() - self.classes.visualRect(index).left()
        return index.column() == 0 and x < 28

    def _toggle_class(self, index: QModelIndex) -> None:
        if self._on_eye(index):
            label = int(self.classes.order[index.row()])
            self._session.set_view(hidden_classes=self._session.view.hidden_classes ^ {label})

    def _filter_class(self, index: QModelIndex) -> None:
        if not self._on_eye(index):
            label = int(self.classes.order[index.row()])
            self._session.filter_class(None if label == self._session.class_filter else label)

"""Choosing a confidence threshold for each class."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PySide6.QtWidgets import QDialog, QDoubleSpinBox, QWidget

from labelproof.data.arrays import Floats
from labelproof.data.words import tr, tr_count
from labelproof.gui.flows.flow import Flow
from labelproof.gui.tables import NOTHING, Column, Table, alphabetical, number_column
from labelproof.gui.widgets import STRETCH, Segmented, button, column, dialog_buttons, label, row
from labelproof.report.threshold_files import write_thresholds
from labelproof.review import Review
from labelproof.review.threshold_table import TUNED, ThresholdTable

_GOALS = None, "precision", "recall"


class ThresholdDialog(QDialog):
    def __init__(
        self, parent: QWidget, review: Review, export: Callable[[ThresholdTable], None]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Confidence Thresholds per Class"))
        self._review, self.found = review, review.thresholds.table()
        self.goal = Segmented([tr("Best F1"), tr("Wanted precision"), tr("Wanted recall")])
        self.wanted = QDoubleSpinBox(minimum=0.01, maximum=1, singleStep=0.05, value=0.9)
        self.wanted.setKeyboardTracking(False)
        self.wanted.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self._figures: dict[str, Floats] = {}
        names = [each["class"] for each in self.found.rows]
        labels = np.array([each["labels"] for each in self.found.rows], np.int64)
        self.table = Table(
            [
                Column(tr("Class"), names.__getitem__, lambda: alphabetical(names)),
                number_column(tr("Labels"), lambda: labels, 9),
                Column(tr("Threshold"), self._threshold, self._column("threshold"), 11, True),
                number_column(tr("Precision"), self._column("precision"), 11),
                number_column(tr("Recall"), self._column("recall"), 9),
                number_column("F1", self._column("f1"), 7),
                Column("", lambda at: self.found.remark(self.found.rows[at]), width=14),
            ],
            sort=1,
        )
        self.export_button = button(tr("Export…"), lambda: export(self.found))
        self.reset_button = button(tr("One for All Classes"), self._reset)
        self.reset_button.setEnabled(bool(review.thresholds.applied))
        footer, self.apply_button = dialog_buttons(
            self, tr("Apply"), self.export_button, self.reset_button
        )
        parts = row(self.goal, self.wanted, STRETCH), self.table, label(tr(TUNED), "muted", True)
        self.setLayout(column(*parts, footer, margins=(18, 16), spacing=10))
        self.resize(720, 520)
        self.goal.chosen.connect(self._choose)
        self.wanted.valueChanged.connect(self._choose)
        self._show()

    def _column(self, name: str) -> Callable[[], Floats]:
        return lambda: self._figures[name]

    def _threshold(self, at: int) -> str:
        value = self.found.rows[at]["threshold"]
        return (
            NOTHING
            if value is None
            else f"{value:.2f}"
            if round(value, 2) == value
            else f"{value:g}"
        )

    def _choose(self, _: Any) -> None:
        goal = _GOALS[self.goal.index]
        self.found = self._review.thresholds.table(**({goal: self.wanted.value()} if goal else {}))
        self._show()

    def _show(self) -> None:
        for name in ("threshold", "precision", "recall", "f1"):
            self._figures[name] = np.array([each[name] for each in self.found.rows], np.float64)
        self.wanted.setVisible(self.goal.index > 0)
        self.table.show_rows(np.arange(len(self.found.rows)))
        self.table.viewport().update()

    def _reset(self) -> None:
        self.found = self.found._replace(rows=[])
        self.table.show_rows(np.arange(0))
        self.accept()


class ThresholdFlow(Flow):
    def choose_thresholds(self) -> None:
        review, session = self.review, self.host.session
        with self.reporting(tr("The thresholds could not be chosen.")):
            self.job(tr("Choosing thresholds"), review.comparison.prepare)
            self.run(dialog := ThresholdDialog(self.window, review, self._export))
            review.thresholds.apply(dialog.found)
            session.note_rescored()
            if count := len(review.thresholds.applied):
                message = tr_count(
                    "{count:,} class has its own threshold, until the slider is moved.",
                    "{count:,} classes have their own thresholds, until the slider is moved.",
                    count,
                )
                self.host.say(message)

    def _export(self, table: ThresholdTable) -> None:
        with self.reporting(tr("The thresholds could not be written.")):
            suggested = self.review.pair[-1].path.with_name("thresholds.csv")
            path = self.ask_path(tr("Export the Thresholds"), suggested)
            self.host.say(tr("Wrote {path}.", path=write_thresholds(self.review, table, path)))

"""The table in which a person says which predicted class is which."""

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QDialog, QWidget

from labelproof.checks.mismatches import ClassSuggestion
from labelproof.gui.dialogs.class_picker import ClassPicker
from labelproof.gui.panels.columns import Column, alphabetical, number_column
from labelproof.gui.panels.table import Table
from labelproof.gui.widgets import STRETCH, button, column, label, row

_LEAVE_OUT = "(leave out)"


class ClassMapDialog(QDialog):
    def __init__(
        self, parent: QWidget, classes: list[str], suggestions: list[ClassSuggestion]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Map the predicted classes")
        self._classes, self._suggestions = classes, suggestions
        self._names = names = [classes[entry.label] for entry in suggestions]
        self._targets = [*names]
        counts = np.array([entry.count for entry in suggestions], np.int64)
        self.table = Table(
            [
                Column("Predicted as", names.__getitem__, lambda: alphabetical(names)),
                number_column("Count", lambda: counts, 9),
                Column("Mostly lies on", self._evidence),
                Column("Score it as", lambda i: f"→ {self._targets[i]}"),
            ],
            sort=1,
        )
        self.table.show_rows(np.arange(len(suggestions)))
        self.table.activated.connect(self._ask)
        advice = label(
            "Double-click a row, or press Enter, to choose its class. The files are not changed.",
            "muted",
        )
        buttons = (
            button("Take all suggestions", self._take_suggestions),
            STRETCH,
            button("Cancel", self.reject),
        )
        footer = row(*buttons, button("Apply", self.accept, "primary"))
        self.setLayout(column(advice, self.table, footer, margins=(18, 16), spacing=10))
        self.resize(760, 480)

    @property
    def mapping(self) -> dict[str, str | None]:
        pairs = zip(self._names, self._targets, strict=True)
        return {name: None if target == _LEAVE_OUT else target for name, target in pairs}

    def _evidence(self, index: int) -> str:
        entry = self._suggestions[index]
        if entry.suggested is None:
            return "–"
        return f"{self._classes[entry.suggested]} ({entry.support:,} of {entry.overlapping:,})"

    def _take_suggestions(self) -> None:
        for index, entry in enumerate(self._suggestions):
            if entry.suggested is not None:
                self._targets[index] = self._classes[entry.suggested]
        self.table.viewport().update()

    def _ask(self, cell: QModelIndex) -> None:
        index = int(self.table.order[cell.row()])

        def answer(name: str | None) -> None:
            self._targets[index] = name or self._targets[index]
            self.table.viewport().update()

        picker = ClassPicker(
            self, [*self._classes, _LEAVE_OUT], self._targets[index], may_add=False
        )
        picker.answered.connect(answer)
        picker.pop_up(
            self.table.viewport().mapToGlobal(
                self.table.visualRect(cell.siblingAtColumn(3)).topLeft()
            )
        )

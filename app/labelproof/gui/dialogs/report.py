"""Choosing what kind of report to export, and of which errors."""

from pathlib import Path

from PySide6.QtWidgets import QComboBox, QDialog, QFileDialog, QFormLayout, QLineEdit, QWidget

from labelproof.gui.widgets import STRETCH, button, column, label, row

_KINDS = {
    ".html": "HTML: one page with crops, to mail or print",
    ".csv": "CSV: one row per error, for spreadsheets",
    ".json": "JSON: everything, for programs and later comparisons",
}


class ReportDialog(QDialog):
    def __init__(self, parent: QWidget, current_list: str | None, only: str | None) -> None:
        """`only` is the title of a report whose kind and errors are not to be chosen."""
        super().__init__(parent)
        self.setWindowTitle("Export a report")
        self.kinds, self.scope = QComboBox(), QComboBox()
        for suffix, text in _KINDS.items():
            self.kinds.addItem(text, suffix)
        self.scope.addItem("Every error")
        if current_list:
            self.scope.addItem(f"The list as it is filtered now ({current_list})")
        self.earlier = QLineEdit(placeholderText="Optional: an earlier JSON report")
        self.earlier.setToolTip("Errors are then marked as fixed, still open or new.")
        self.continue_button = button("Export…", self.accept, "primary")
        self.continue_button.setDefault(True)
        form = QFormLayout(verticalSpacing=10, horizontalSpacing=14)
        if not only:
            form.addRow("Format", self.kinds)
            form.addRow("Errors", self.scope)
        form.addRow("Compare with", row(self.earlier, button("File…", self._pick_earlier)))
        footer = row(STRETCH, button("Cancel", self.reject), self.continue_button, spacing=8)
        self.setLayout(
            column(
                label(only or "Export a report", "heading"),
                form,
                footer,
                margins=(22, 20),
                spacing=16,
            )
        )
        self.setMinimumWidth(560)

    @property
    def since(self) -> Path | None:
        return Path(text) if (text := self.earlier.text().strip()) else None

    def _pick_earlier(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "An earlier report", "", "*.json")[0]:
            self.earlier.setText(path)

"""The bar in the Duplicates panel that tries non-maximum suppression."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDoubleSpinBox, QFrame, QWidget

from labelproof.data.words import counted
from labelproof.gui.panels.columns import number
from labelproof.gui.session import Session
from labelproof.gui.widgets import button, label, row
from labelproof.review.repairs import TUNING_WARNING, Suppression


class SuppressionBar(QFrame):
    preview_requested = Signal(float)
    apply_requested = Signal(float)

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self.iou = QDoubleSpinBox(minimum=0.05, maximum=0.95, singleStep=0.05, value=0.5)
        self.iou.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.preview = button(
            "Preview", lambda: self.preview_requested.emit(self.iou.value()), "compact"
        )
        self.apply = button("Apply", lambda: self.apply_requested.emit(self.iou.value()), "compact")
        self.result = label(role="muted", wrap=True)
        layout = row(
            label("NMS at IoU"), self.iou, self.preview, self.result, self.apply, margins=(8, 3)
        )
        layout.setStretchFactor(self.result, 1)
        self.setLayout(layout)
        self.iou.valueChanged.connect(self._forget)
        session.changed.connect(self._forget)
        self._forget()

    def show_preview(self, found: Suppression) -> None:
        name = next(iter(found.before))
        fewer = {
            key: int((found.before[key] or 0) - (found.after[key] or 0)) for key in ("fp", "tp")
        }
        self.result.setText(
            f"Removes {counted(found.removed, 'prediction')}: {fewer['fp']:,} fewer false "
            f"positives, {fewer['tp']:,} fewer matches, {name} {number(found.before[name], 3)} → "
            f"{number(found.after[name], 3)}. {TUNING_WARNING}"
        )
        self.apply.setEnabled(found.removed > 0)

    def _forget(self) -> None:
        self.result.setText(f"See what suppression would remove and gain. {TUNING_WARNING}")
        self.apply.setEnabled(False)

"""Repairing mismatches, and trying non-maximum suppression."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QDialog, QWidget

from labelproof.checks.mismatches import ClassSuggestion
from labelproof.data.progress import Progress
from labelproof.data.words import tr, tr_later
from labelproof.gui.class_picker import ClassPicker
from labelproof.gui.flows.flow import Flow
from labelproof.gui.flows.preview_dialog import PreviewDialog
from labelproof.gui.panels.error_panels import SuppressionBar
from labelproof.gui.session import prepare
from labelproof.gui.tables import Column, Table, alphabetical, number_column
from labelproof.gui.widgets import STRETCH, button, column, label, row
from labelproof.review import Review

_LEAVE_OUT = tr_later("(leave out)")


class ClassMapDialog(QDialog):
    def __init__(
        self, parent: QWidget, classes: list[str], suggestions: list[ClassSuggestion]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Map the predicted classes"))
        self._classes, self._suggestions = classes, suggestions
        self._names = names = [classes[entry.label] for entry in suggestions]
        self._targets = [*names]
        counts = np.array([entry.count for entry in suggestions], np.int64)
        self.table = Table(
            [
                Column(tr("Predicted as"), names.__getitem__, lambda: alphabetical(names)),
                number_column(tr("Count"), lambda: counts, 9),
                Column(tr("Mostly lies on"), self._evidence),
                Column(tr("Score it as"), lambda i: f"→ {self._targets[i]}"),
            ],
            sort=1,
        )
        self.table.show_rows(np.arange(len(suggestions)))
        self.table.activated.connect(self._ask)
        advice = label(
            tr("Double-click a row, or press Enter, to choose its class. No file changes."),
            "muted",
        )
        buttons = (
            button(tr("Take all suggestions"), self._take_suggestions),
            STRETCH,
            button(tr("Cancel"), self.reject),
        )
        footer = row(*buttons, button(tr("Apply"), self.accept, "primary"))
        self.setLayout(column(advice, self.table, footer, margins=(18, 16), spacing=10))
        self.resize(760, 480)

    @property
    def mapping(self) -> dict[str, str | None]:
        pairs = zip(self._names, self._targets, strict=True)
        return {name: None if target == tr(_LEAVE_OUT) else target for name, target in pairs}

    def _evidence(self, index: int) -> str:
        entry = self._suggestions[index]
        if entry.suggested is None:
            return "–"
        return tr(
            "{name} ({support:,} of {total:,})",
            name=self._classes[entry.suggested],
            support=entry.support,
            total=entry.overlapping,
        )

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
            self, [*self._classes, tr(_LEAVE_OUT)], self._targets[index], may_add=False
        )
        picker.answered.connect(answer)
        picker.pop_up(
            self.table.viewport().mapToGlobal(
                self.table.visualRect(cell.siblingAtColumn(3)).topLeft()
            )
        )


class RepairFlow(Flow):
    def preview(self) -> None:
        review = self.review
        repairable = [mismatch for mismatch in review.repairs.mismatches if mismatch.apply]

        def repaired(progress: Progress) -> Review:
            trial = review.copy()
            for mismatch in repairable:
                trial.repairs.apply(mismatch)
            prepare(trial, trial.task, progress)
            return trial

        with self.reporting(tr("The repair could not be tried.")):
            remedy = "; ".join(mismatch.repair or "" for mismatch in repairable)
            readings = {
                tr("As written"): review,
                remedy: self.job(tr("Trying the repair"), repaired),
            }
            message, image = " ".join(m.message for m in repairable), repairable[0].example_image
            self.run(
                PreviewDialog(
                    self.window,
                    tr("Repair the mismatch?"),
                    message,
                    readings,
                    image,
                    ["", tr("Repair")],
                )
            )
            self.repair()

    def repair(self) -> None:
        self._change(tr("Repairing"), lambda review, _: review.repairs.apply_all())

    def map_classes(self) -> None:
        review = self.review
        with self.reporting(tr("The classes could not be compared.")):
            suggestions = self.job(
                tr("Comparing classes"), lambda _: review.repairs.suggest_classes()
            )
            self.run(dialog := ClassMapDialog(self.window, review.classes, suggestions))
            mapping = dialog.mapping
            self._change(
                tr("Mapping classes"), lambda review, _: review.repairs.map_classes(mapping)
            )

    def preview_suppression(self, bar: SuppressionBar, iou: float) -> None:
        with self.reporting(tr("Suppression could not be tried.")):
            found = self.job(
                tr("Trying NMS"), partial(self.review.repairs.preview_suppression, iou)
            )
            bar.show_preview(found)

    def suppress(self, iou: float) -> None:
        self._change(
            tr("Applying NMS"), lambda review, progress: review.repairs.suppress(iou, progress)
        )

    def _change(self, title: str, change: Callable[[Review, Progress], None]) -> None:
        session, review, steps = self.host.session, self.review, len(self.review.history.done)
        with self.reporting(tr("The repair could not be made.")):
            session.finish_refreshing()
            session.edit_in_job(title, partial(change, review))
            if len(review.history.done) > steps:
                self.host.say(
                    tr("Done, in this review only: the files are as they were. Ctrl+Z undoes it.")
                )
        session.note_rescored()

"""Several readings of the same files side by side, each on a canvas with its figures."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtWidgets import QDialog, QGridLayout, QWidget

from labelproof.data.words import tr, tr_count
from labelproof.gui.canvas.pane import PreviewPane
from labelproof.gui.panels.figure_titles import figure_title
from labelproof.gui.session import Session
from labelproof.gui.tables import number
from labelproof.gui.widgets import STRETCH, button, column, label, row
from labelproof.review import Review


def _summary(review: Review) -> str:
    if review.predictions is None:
        faults = sum(f.count for f in review.findings if f.severity != "note")
        return tr(
            "Labels: {labels:,}. Faults: {faults:,}.",
            labels=len(review.ground_truth),
            faults=faults,
        )
    count = review.counts["tp"]
    if review.task_spec.counts_pixels:
        agreeing = tr_count("{count:,} pixel agrees", "{count:,} pixels agree", count)
    else:
        agreeing = tr_count("{count:,} match", "{count:,} matches", count)
    if review.blocking:
        return agreeing
    name, value = next(iter(review.metrics.items()))
    return f"{figure_title(name, review)} {number(value, 3)}, {agreeing}"


class PreviewDialog(QDialog):
    """`chosen` is the position of the reading that the user took."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        message: str,
        readings: Mapping[str, Review],
        image: int,
        buttons: list[str],
    ) -> None:
        """`buttons` has a text for each reading, or "" for one that cannot be chosen."""
        super().__init__(parent)
        self.setWindowTitle(title)
        self.chosen = 0
        self._sessions: list[Session] = []
        grid, across = QGridLayout(), 2 if len(readings) in (2, 4) else 3
        grid.setSpacing(14)
        for index, ((caption, review), text) in enumerate(
            zip(readings.items(), buttons, strict=True)
        ):
            footer = row(label(_summary(review), "strong"), STRETCH)
            footer.addWidget(take := button(text, partial(self._choose, index), "primary"))
            keep_room = take.sizePolicy()
            keep_room.setRetainSizeWhenHidden(True)
            take.setSizePolicy(keep_room)
            cell = column(
                label(caption, "muted", wrap=True), pane := self._pane(review), footer, spacing=6
            )
            cell.setStretchFactor(pane, 1)
            grid.addLayout(cell, *divmod(index, across))
            grid.setColumnStretch(index % across, 1)
            take.setHidden(not text)
        self._name = label(role="muted")
        steps = (
            button(tr("Previous image"), lambda: self._step(-1)),
            button(tr("Next image"), lambda: self._step(1)),
        )
        footer = row(*steps, self._name, STRETCH, button(tr("Cancel"), self.reject))
        layout = column(
            label(title, "heading"),
            label(message, wrap=True),
            grid,
            footer,
            margins=(20, 16),
            spacing=10,
        )
        layout.setStretchFactor(grid, 1)
        self.setLayout(layout)
        self.resize(parent.size() * 0.85)
        self._image = image
        self._step(0)

    def _pane(self, review: Review) -> PreviewPane:
        self._sessions.append(session := Session(review))
        session.setParent(self)
        return PreviewPane(session)

    def _step(self, step: int) -> None:
        self._image += step
        for session in self._sessions:
            session.show_image(self._image % len(session.review.images))
            self._name.setText(session.review.images.names[session.image])

    def _choose(self, index: int) -> None:
        self.chosen = index
        self.accept()

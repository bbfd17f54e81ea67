"""The warnings across the window: work is not being stored, or the figures mean nothing."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QPushButton

from labelproof.data.objects import Flag
from labelproof.gui.session import Session
from labelproof.gui.widgets import button, label, row


class Banner(QFrame):
    def __init__(self, session: Session, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._session = session
        self.text = label(wrap=True)
        self.preview = button("Preview…", actions["preview_repair"].trigger)
        self.repair = button("Repair", actions["repair"].trigger, "primary")
        self.map_classes = button("Map classes…", actions["map_classes"].trigger)
        self.store = button("Save Review As…", actions["store_as"].trigger, "primary")
        buttons = self.map_classes, self.preview, self.repair, self.store
        layout = row(self.text, *buttons, margins=(14, 6), spacing=8)
        layout.setStretchFactor(self.text, 1)
        self.setLayout(layout)
        session.rested.connect(self.refresh)
        session.store_failed.connect(self.refresh_store)

    def refresh_store(self) -> None:
        """The review may be in use by a job, so this looks at nothing else."""
        if problem := self._session.review.journal.problem:
            self.text.setText(f"Your work is open, but is not being stored. {problem}")
            self._offer(self.store)
            self.show()

    def refresh(self) -> None:
        review = self._session.review
        if self._session.in_gesture:
            return
        blocking = [finding for finding in review.findings if finding.blocking]
        causes = dict.fromkeys(f"{Path(each.file).name}: {each.message}" for each in blocking)
        for owner in review.pair if review.task == "masks" else ():
            if len(owner) and not owner.annotations.objects.has(Flag.MASKED).any():
                causes[f"{owner.name} has no masks, so its boxes are scored as masks."] = None
        self.text.setText(" ".join(["These figures are not meaningful.", *causes]))
        offers = [self.preview, self.repair] if any(each.repair for each in blocking) else []
        if any(each.code == "class-mapping" for each in blocking):
            offers.append(self.map_classes)
        self._offer(*offers)
        self.setVisible(bool(causes or review.journal.problem))
        self.refresh_store()

    def _offer(self, *offered: QPushButton) -> None:
        for each in self.findChildren(QPushButton):
            each.setVisible(each in offered)

"""The warning across the window when the figures mean nothing, with the way out."""

from collections.abc import Mapping

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame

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
        layout = row(
            self.text, self.map_classes, self.preview, self.repair, margins=(14, 6), spacing=8
        )
        layout.setStretchFactor(self.text, 1)
        self.setLayout(layout)
        session.refreshed.connect(self.refresh)

    def refresh(self) -> None:
        if self._session.in_gesture:
            return
        blocking = [finding for finding in self._session.review.findings if finding.blocking]
        causes = dict.fromkeys(finding.message for finding in blocking)
        self.text.setText(" ".join(["These figures are not meaningful.", *causes]))
        for each in self.preview, self.repair:
            each.setVisible(any(finding.repair for finding in blocking))
        self.map_classes.setVisible(any(finding.code == "class-mapping" for finding in blocking))
        self.setVisible(bool(blocking))

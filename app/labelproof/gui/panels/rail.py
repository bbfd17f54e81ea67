"""The buttons down the left edge that choose what the centre and the right of the window show."""

from collections.abc import Mapping

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QSizePolicy, QToolButton

from labelproof.gui.session import Session
from labelproof.gui.side_panels import SIDE_PANELS
from labelproof.gui.widgets import STRETCH, column, framed, tool_button


def rail(session: Session, actions: Mapping[str, QAction]) -> QFrame:
    def button(name: str) -> QToolButton:
        made = tool_button(actions[name])
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        made.setIconSize(QSize(20, 20))
        made.setSizePolicy(QSizePolicy.Policy.Minimum, QSizePolicy.Policy.Fixed)
        return made

    centres = button("show_image"), button("show_gallery")
    sides = [button(f"show_{name}") for name, p in SIDE_PANELS.items() if p.applies(session.review)]
    layout = column(*centres, 14, *sides, STRETCH, button("export"), margins=(3, 6), spacing=2)
    return framed(layout, "rail")

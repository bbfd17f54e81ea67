"""What the window shows while no review is open."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QShortcut, QShowEvent
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem

from labelproof.data.resources import resource
from labelproof.gui.flows.opening import DEMOS, Opening
from labelproof.gui.recent import Request, recent_requests
from labelproof.gui.widgets import STRETCH, button, column, framed, label, row, set_role, tooltip


class StartPage(QFrame):
    def __init__(self, opening: Opening) -> None:
        super().__init__()
        self._requests: list[Request] = []
        logo = label()
        logo.setPixmap(QIcon(str(resource("icon.svg"))).pixmap(56))
        pitch = label(
            "See where a model and its labels disagree, and correct it with live metrics.", "muted"
        )
        title = row(logo, column(label("Labelproof", "brand"), pitch), STRETCH, spacing=16)

        self.open_button = button("Open…", opening.ask_and_open, "primary")
        self.demo_buttons = {
            task: button(text, partial(opening.open_demo, task)) for task, text in DEMOS.items()
        }
        demos = row(label("Try the demo", "title"), STRETCH, *self.demo_buttons.values(), spacing=8)
        invitation = label("Drop ground truth, predictions and photos here", "heading")
        formats = label(
            "COCO, YOLO, VOC, CVAT, LabelMe, label maps and more, as files or folders", "muted"
        )
        lines = (row(STRETCH, part, STRETCH) for part in (invitation, formats))
        buttons = row(STRETCH, self.open_button, STRETCH, spacing=10)
        self._drop_zone = framed(column(*lines, 14, buttons, margins=(24, 40), spacing=6), "drop")

        self._recent_title = label("Recent reviews", "title")
        self.recent = QListWidget()
        self.recent.setObjectName("recent")
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.setCursor(Qt.CursorShape.PointingHandCursor)
        self.recent.clicked.connect(lambda index: opening.open(self._requests[index.row()]))
        enter = QShortcut(Qt.Key.Key_Return, self.recent, context=Qt.ShortcutContext.WidgetShortcut)
        enter.activated.connect(lambda: opening.open(self._requests[self.recent.currentRow()]))

        parts = title, 24, self._drop_zone, 18, demos, 18, self._recent_title, 6, self.recent
        content = framed(column(*parts), "")
        content.setFixedWidth(640)
        self.setLayout(row(STRETCH, column(STRETCH, content, STRETCH, margins=(0, 16)), STRETCH))

    def show_drag(self, over: bool) -> None:
        set_role(self._drop_zone, "drop-active" if over else "drop")

    def showEvent(self, event: QShowEvent) -> None:
        self._requests = recent_requests()
        self.recent.clear()
        for request in self._requests:
            item = QListWidgetItem(f"{request.title}   —   {Path(request.paths[0]).parent}")
            item.setToolTip(tooltip("\n".join(request.paths)))
            self.recent.addItem(item)
        self.recent.setFixedHeight(self.recent.count() * max(self.recent.sizeHintForRow(0), 0) + 4)
        self.recent.setVisible(bool(self._requests))
        self._recent_title.setVisible(bool(self._requests))

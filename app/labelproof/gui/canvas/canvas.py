"""The centre of the window: one pane or two, their tool strip, and the legend."""

from collections.abc import Mapping

import numpy as np
from PySide6.QtCore import QPoint, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QAction, QContextMenuEvent
from PySide6.QtWidgets import QMenu, QWidget

from labelproof.gui.canvas.box_tool import BoxTool
from labelproof.gui.canvas.legend import Legend
from labelproof.gui.canvas.pane import Pane
from labelproof.gui.canvas.photos import Photos
from labelproof.gui.canvas.select_tool import SelectTool, move_within_image
from labelproof.gui.canvas.tool import Tool
from labelproof.gui.canvas.viewport import Viewport
from labelproof.gui.class_picker import ClassPicker
from labelproof.gui.session import Session
from labelproof.gui.widgets import STRETCH, column, divider, framed, label, row, slider, tool_button
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.review import ReviewObject

TOOLS: dict[str, type[Tool]] = {"select": SelectTool, "box": BoxTool}

_CONTEXT_MENU = "adopt", "change_class", "crowd", "delete", "zoom_selection", "fit"


class Canvas(QWidget):
    tool_changed = Signal()
    described = Signal(str)
    """What is under the pointer, or else how the tool works."""

    def __init__(self, session: Session, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._session, self._actions = session, actions
        self.viewport = Viewport(self)
        self.photos = Photos(session.review.images, self)
        self.tool_name = "select"
        self._tool = TOOLS[self.tool_name](session, self.viewport)
        self.panes = [Pane(session, self.viewport, self.photos, lambda: self._tool) for _ in "ab"]
        self._position = label(role="muted")
        self.opacity = slider(10, 100, 100)

        pictures = row(*self.panes, spacing=2)
        footer = row(legend := Legend(session), self._position, margins=(12, 0))
        footer.setStretchFactor(legend, 1)
        layout = column(self._tool_strip(), pictures, footer)
        layout.setStretchFactor(pictures, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.panes[0])

        for pane in self.panes:
            for signal in session.changed, session.selection_changed, session.view_changed:
                signal.connect(pane.invalidate)
            pane.pointed.connect(self._repaint)
        self.viewport.changed.connect(self._repaint)
        self.photos.finished.connect(self._repaint)
        session.view_changed.connect(self._arrange)
        session.image_changed.connect(self.show_image)
        session.zoom_requested.connect(self.zoom_to)
        session.class_requested.connect(self.ask_class)
        self._arrange()

    def _tool_strip(self) -> QWidget:
        def buttons(*names: str, with_text: bool = False) -> list[QWidget]:
            return [tool_button(self._actions[name], with_text) for name in names]

        self.opacity.setFixedWidth(64)
        self.opacity.setToolTip("Opacity of the overlay")
        self.opacity.valueChanged.connect(lambda value: self._session.set_view(opacity=value / 100))
        parts = [
            *buttons(*(f"{name}_tool" for name in TOOLS)),
            divider(),
            *buttons("undo", "redo", "save", "unlock"),
            STRETCH,
            *buttons("show_truth", "show_predictions", with_text=True),
            *buttons("show_matches", "show_labels"),
            divider(),
            *buttons("side_by_side", "colour_by_class", "fit"),
            4,
            self.opacity,
        ]
        return framed(row(*parts, margins=(8, 4), spacing=3), "strip")

    def set_tool(self, name: str) -> None:
        self.cancel_drag()
        self.tool_name, self._tool = name, TOOLS[name](self._session, self.viewport)
        self.setFocus()
        self.tool_changed.emit()
        self._repaint()

    def cancel_drag(self) -> None:
        self._tool.cancel()
        for pane in self.panes:
            pane.drop_drag()

    def escape(self) -> None:
        """Give up the drag, or else the tool, or else the selection."""
        if not self._session.in_gesture and self.tool_name == "select":
            self._session.select([])
        self.set_tool(self.tool_name if self._session.in_gesture else "select")

    def nudge(self, dx: int, dy: int) -> None:
        selection = self._session.selection
        self._session.edit(lambda review: move_within_image(review, selection, dx, dy))

    def select_all(self) -> None:
        shapes = self.panes[0].shapes
        shown = map(shapes.__getitem__, range(len(shapes)))
        self._session.select(target for target in shown if not target.owner.locked)

    def zoom_to(self, objects: list[ReviewObject]) -> None:
        corners = np.array([target.box for target in objects]).reshape(-1, 2)
        low, high = corners.min(axis=0), corners.max(axis=0)
        self.viewport.frame(QRectF(*low.tolist(), *(high - low).tolist()))

    def ask_class(self, at: QPoint | None = None) -> None:
        """Let the user name the selection. Declining also takes back a shape just drawn."""
        session, pane = self._session, self.panes[0]
        targets = session.selection

        def answer(name: str | None) -> None:
            named = name is not None and session.edit(lambda r: r.set_label(targets, name))
            if named:
                session.last_class = targets[0].label
            session.end_gesture(keep=named)

        picker = ClassPicker(self, session.review.classes, targets[0].label)
        picker.answered.connect(answer)
        picker.pop_up(at or pane.mapToGlobal(pane.rect().center()))

    def show_image(self) -> None:
        self.cancel_drag()
        self._tool.leave()
        self.viewport.set_image(*self._session.review.images.size(self._session.image))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addActions([self._actions[name] for name in _CONTEXT_MENU])
        menu.popup(event.globalPos())

    def _arrange(self) -> None:
        first, second = self.panes
        apart = self._session.view.side_by_side
        first.sides = [TRUTH] if apart or not self._session.scored else [TRUTH, PREDICTIONS]
        second.sides = [PREDICTIONS] if apart else []
        second.setVisible(apart)
        self.viewport.set_pane(QSizeF(first.size()))

    def _repaint(self) -> None:
        for pane in self.panes:
            pane.update()
        hovered = self._tool.hovered
        if hovered and not hovered.deleted and self._session.scored:
            self.described.emit(f"{hovered.label} #{hovered.id}: {hovered.reason}")
        else:
            self.described.emit(self._tool.hint)
        points = [f"{p.point.x():.0f}, {p.point.y():.0f}  ·  " for p in self.panes if p.point]
        self._position.setText(f"{''.join(points[:1])}{self.viewport.scale:.0%}")

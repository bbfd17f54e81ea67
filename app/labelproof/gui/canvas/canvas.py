"""The centre of the window: one pane or two, their tool strip, and the legend."""

from collections.abc import Callable, Mapping

import numpy as np
from PySide6.QtCore import QPoint, QRect, QRectF, QSize, QSizeF, Qt, Signal
from PySide6.QtGui import QAction, QContextMenuEvent, QPixmap
from PySide6.QtWidgets import QWidget

from labelproof.data.boxes import Box
from labelproof.data.objects import Objects
from labelproof.data.words import tr, tr_count
from labelproof.gui.canvas.drawing import drawing_of
from labelproof.gui.canvas.pane import KeyPointer, Pane
from labelproof.gui.canvas.photo_cache import Photos
from labelproof.gui.canvas.select_tool import move_within_image
from labelproof.gui.canvas.strips import Legend, OptionStrip, tool_column
from labelproof.gui.canvas.tool import Tool, Toolbox
from labelproof.gui.class_picker import ClassPicker
from labelproof.gui.session import Session
from labelproof.gui.widgets import PopupMenu, column, label, row
from labelproof.report.crops import shown_size
from labelproof.review import Review

_CONTEXT_MENU = (
    ("adopt", "change_class", "crowd", "merge", "delete"),
    ("copy", "paste"),
    ("flag", "tag", "comment"),
    ("zoom_selection", "fit"),
)


class Canvas(QWidget):
    tool_changed = Signal()
    described = Signal(str)
    """What is under the pointer, or else how the tool works."""

    def __init__(self, session: Session, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._session, self._actions = session, actions
        self._drawing = drawing_of(session.review)
        self.toolbox = Toolbox(session, self._drawing.select, self)
        self.viewport = self.toolbox.viewport
        self.viewport.reserved = self._drawing.reserved
        self.photos = Photos(session, self)
        self.panes = [Pane(self.toolbox, self.photos) for _ in "ab"]
        self._key_pointers = [KeyPointer(self.toolbox, pane) for pane in self.panes]
        self._copied: Objects | None = None
        self._position = label(role="muted")
        self.options = OptionStrip(session, actions)
        self.options.offer(())

        pictures = row(*self.panes, spacing=2)
        footer = row(legend := Legend(session), self._position, margins=(12, 0))
        footer.setStretchFactor(legend, 1)
        layout = column(self.options, pictures, footer)
        layout.setStretchFactor(pictures, 1)
        tools = tool_column(actions, self._drawing)
        self.setLayout(row(tools, layout, spacing=0))
        self.setFocusProxy(self.panes[0])

        for pane in self.panes:
            pane.pointed.connect(self._repaint)
        self.toolbox.changed.connect(self._follow_tool)
        session.refreshed.connect(self._repaint)
        session.selection_changed.connect(self._describe)
        self.viewport.changed.connect(self._show_position)
        session.rescored.connect(self._follow_size)
        session.view_changed.connect(self._arrange)
        session.pair_changed.connect(self._arrange)
        session.image_changed.connect(self.show_image)
        if self._drawing.has_shapes:
            session.zoom_requested.connect(self.zoom_to)
            session.sight_requested.connect(self.keep_in_sight)
        session.class_requested.connect(self._pick_class)
        self._arrange()

    @property
    def key_pointer(self) -> KeyPointer:
        return self._key_pointers[self.panes[1].hasFocus()]

    @property
    def tool(self) -> Tool:
        return self.toolbox.tool

    def escape(self) -> None:
        """Give up the drag, or else the tool, or else the selection."""
        in_hand, select = type(self.tool), self._drawing.select
        if not self.tool.busy and in_hand is select:
            self._session.select([])
        self.toolbox.take(in_hand if self.tool.busy else select)

    def nudge(self, dx: int, dy: int) -> None:
        selection = self._session.selection
        self._session.edit_selection("move", lambda r: move_within_image(r, selection, dx, dy))

    def stretch(self, dx: int, dy: int) -> None:
        tool = self._drawing.select(self._session, self.viewport)

        def resize(review: Review) -> None:
            for target in self._session.selection:
                tool.handles_of(target).stretch(dx, dy)

        self._session.edit_selection("resize", resize)

    def copy(self) -> None:
        """The objects are kept as they are now, until the task or the review changes."""
        self._copied = Objects.joined(*(target.state for target in self._session.selection))
        self._session.said.emit(
            tr_count("Copied {count} object.", "Copied {count:,} objects.", len(self._copied))
        )

    def paste(self) -> None:
        session, copied = self._session, self._copied
        if copied is None:
            session.refuse(tr("Copy some objects first."))
        else:
            session.edit(lambda review: session.select(review.editor.paste(copied, session.image)))

    def select_all(self) -> None:
        shapes = self.panes[0].shapes
        shown = map(shapes.__getitem__, range(len(shapes)))
        self._session.select(target for target in shown if not target.owner.locked)

    def zoom_to(self, boxes: list[Box]) -> None:
        corners = np.array(boxes).reshape(-1, 2)
        low, high = corners.min(axis=0), corners.max(axis=0)
        self.viewport.frame(QRectF(*low.tolist(), *(high - low).tolist()))

    def keep_in_sight(self, box: Box) -> None:
        left, top, right, bottom = self.viewport.to_pane(np.array(box))
        if right < 0 or bottom < 0 or left > self.panes[0].width() or top > self.panes[0].height():
            self.zoom_to([box])

    def picture(self) -> QPixmap:
        """What the panes and the legend show."""
        area = QRect(self.panes[0].pos(), self.rect().bottomRight())
        self._position.hide()
        picture = self.grab(area)
        self._position.show()
        return picture

    def _follow_tool(self) -> None:
        self.options.offer(self.tool.options)
        self.setFocus()
        self.tool_changed.emit()
        self._repaint()

    def _pick_class(
        self, current: str, at: QPoint | None, answer: Callable[[str | None], None]
    ) -> None:
        def answered(name: str | None) -> None:
            self._session.last_class = name or self._session.last_class
            answer(name)
            self._repaint()

        classes = [*self._session.review.offered_classes().values()]
        picker, pane = ClassPicker(self, classes, current), self.panes[0]
        picker.answered.connect(answered)
        picker.pop_up(at or pane.mapToGlobal(pane.rect().center()))

    def show_image(self) -> None:
        self.toolbox.cancel()
        self.tool.leave()
        self.viewport.set_image(*shown_size(self._session.review, self._session.image))

    def _follow_size(self) -> None:
        """A repair may give the image another."""
        size = shown_size(self._session.review, self._session.image)
        if self.viewport.image_rect.size().toTuple() != size:
            self.viewport.set_image(*size)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = PopupMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        own = [command.name for command in self._drawing.own_commands if command.icon]
        for names in own, *_CONTEXT_MENU:
            menu.addActions([self._actions[name] for name in names])
            menu.addSeparator()
        menu.popup(event.globalPos())

    def _arrange(self) -> None:
        shown = self._drawing.shapes.sets_by_pane(self._session)
        for pane, sets in zip(self.panes, [*shown, []], strict=False):
            pane.sets = sets
            pane.invalidate()
        self.panes[1].setVisible(bool(self.panes[1].sets))
        self.viewport.set_pane(QSizeF(self.panes[0].size()))

    def _repaint(self) -> None:
        for pane in self.panes:
            pane.update()
        self._describe()
        self._show_position()

    def _describe(self) -> None:
        said = [
            pane.shapes.describe(pane.point)
            for pane in self.panes
            if pane.point is not None and pane.sets
        ]
        self.described.emit(".   ".join(filter(None, [*said, self.tool.describe()])))

    def _show_position(self) -> None:
        points = [
            f"{p.point.x():.0f}, {p.point.y():.0f}  ·  " for p in self.panes if p.point is not None
        ]
        text = f"{''.join(points[:1])}{self.viewport.scale:.0%}"
        # At a fixed size, a new text does not make Qt lay out the whole window again.
        self._position.setFixedSize(self._position.fontMetrics().size(0, text) + QSize(2, 0))
        self._position.setText(text)

"""What a pane asks of a tool, and the toolbox that holds the one in hand."""

from dataclasses import dataclass
from typing import ClassVar

from PySide6.QtCore import QObject, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QPainter

from labelproof.data.masks import Size
from labelproof.data.words import tr
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.canvas.viewport import Viewport
from labelproof.gui.command import Command, Need
from labelproof.gui.session import Session
from labelproof.review import ObjectSet, ReviewObject

REACH = 5  # screen pixels within which an edge or a handle is hit


@dataclass(frozen=True)
class Pointer:
    """The mouse over a pane."""

    point: QPointF
    """In image coordinates."""
    in_pane: QPointF
    on_screen: QPoint
    modified: bool
    """Whether Shift or Ctrl is held."""
    shapes: Shapes
    owner: ObjectSet
    """The set that new objects drawn in this pane go to."""

    def under(self, reach: float) -> list[ReviewObject]:
        return self.shapes.at(self.point, reach)


class Tool:
    """A press is followed by `click`, or by `begin_drag`, `drag` and `end_drag`."""

    name: ClassVar[str]
    title: ClassVar[str]
    keys: ClassVar[str]
    icon: ClassVar[str]
    needs: ClassVar[tuple[Need, ...]] = ()
    options: ClassVar[tuple[str, ...]] = ()
    """Which controls of the option strip apply."""
    click_edits: ClassVar[bool] = False
    """Whether one click is enough to change the labels."""
    hint = ""
    """How it works, for the status bar. It goes through `tr`."""

    def __init__(self, session: Session, viewport: Viewport) -> None:
        self.session, self.viewport = session, viewport
        self.hovered: ReviewObject | None = None
        self.position: QPointF | None = None
        """The pointer in the pane, for tools that draw at it."""

    @property
    def reach(self) -> float:
        return REACH / self.viewport.scale

    @property
    def image_size(self) -> Size:
        return self.session.review.images.size(self.session.image)

    @property
    def busy(self) -> bool:
        """Whether Esc has something to give up."""
        return self.session.in_gesture

    def describe(self) -> str:
        """For the status bar."""
        return tr(self.hint) if self.hint else ""

    def on_image(self, point: QPointF) -> tuple[int, int]:
        """The nearest pixel corner within the image."""
        width, height = self.image_size
        return min(max(round(point.x()), 0), width), min(max(round(point.y()), 0), height)

    def hover(self, pointer: Pointer) -> Qt.CursorShape:
        self.position = pointer.in_pane
        return Qt.CursorShape.CrossCursor

    def leave(self) -> None:
        self.hovered = self.position = None

    def click(self, pointer: Pointer) -> None:
        pass

    def begin_drag(self, start: Pointer) -> bool:
        """False leaves the drag to pan the view."""
        return False

    def drag(self, start: Pointer, pointer: Pointer) -> None:
        pass

    def end_drag(self, pointer: Pointer) -> None:
        self.session.end_gesture()

    def finish(self) -> None:
        """Enter was pressed."""

    def cancel(self) -> None:
        if self.session.in_gesture:
            self.session.end_gesture(keep=False)

    def paint(self, painter: QPainter, shapes: Shapes) -> None:
        pass


class Toolbox(QObject):
    """Holds the tool in hand. A drawing's commands run on this."""

    changed = Signal()
    cancelled = Signal()
    """Whatever the tool was doing was given up."""

    def __init__(self, session: Session, tool: type[Tool], parent: QObject) -> None:
        super().__init__(parent)
        self.session, self.viewport = session, Viewport(self)
        self.tool = tool(session, self.viewport)

    def take(self, tool: type[Tool]) -> None:
        self.cancel()
        self.tool = tool(self.session, self.viewport)
        self.changed.emit()

    def finish(self) -> None:
        self.tool.finish()

    def cancel(self) -> None:
        self.tool.cancel()
        self.cancelled.emit()


def tool_command(tool: type[Tool]) -> Command[Toolbox]:
    return Command(
        f"{tool.name}_tool",
        tool.title,
        lambda toolbox: toolbox.take(tool),
        tool.keys,
        tool.icon,
        needs=tool.needs,
        checked=lambda toolbox: toolbox.tool.name == tool.name,
    )


def finish_command(text: str) -> Command[Toolbox]:
    return Command("finish", text, Toolbox.finish, "Return; Enter", on_canvas=True)


def paint_target(session: Session) -> ReviewObject | None:
    """What mask tools work on: the selection or, for a locked prediction, its label."""
    if len(session.selection) != 1:
        return None
    target = session.selection[0]
    if not target.owner.locked:
        return target
    other = target.counterpart
    return other if other and other.label == target.label and not other.crowd else None


def paint_class(session: Session) -> str:
    return session.selection[0].label if session.selection else session.last_class

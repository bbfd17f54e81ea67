"""What a pane asks of the tool in hand."""

from dataclasses import dataclass

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QPainter

from labelproof.data.masks import Size
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.canvas.viewport import Viewport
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

    hint = ""
    options: tuple[str, ...] = ()
    """Which controls of the option strip apply."""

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

"""Drawing a new box."""

from PySide6.QtCore import QLineF
from PySide6.QtGui import QPainter

from labelproof.data.boxes import Box, from_corners
from labelproof.gui import edits
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.canvas.tool import Pointer, Tool
from labelproof.gui.canvas.viewport import Viewport
from labelproof.gui.pens import pen, translucent
from labelproof.gui.session import Session
from labelproof.review import Review, ReviewObject


class BoxTool(Tool):
    """The box is a real object from its first pixel, so that the figures follow it."""

    hint = "Drag to draw a box, then choose its class. Esc goes back to selecting."

    def __init__(self, session: Session, viewport: Viewport) -> None:
        super().__init__(session, viewport)
        self._drawn: ReviewObject | None = None

    def begin_drag(self, start: Pointer) -> bool:
        self._drawn = self.position = None
        self.session.begin_gesture()
        return True

    def drag(self, start: Pointer, pointer: Pointer) -> None:
        corners = self.on_image(start.point), self.on_image(pointer.point)
        (left, right), (top, bottom) = map(sorted, zip(*corners, strict=True))
        if left < right and top < bottom:
            self.session.edit(lambda review: self._draw(review, start, (left, top, right, bottom)))

    def end_drag(self, pointer: Pointer) -> None:
        if self._drawn is None:
            self.session.end_gesture()
        else:
            edits.ask_class(self.session, pointer.on_screen)

    def paint(self, painter: QPainter, shapes: Shapes) -> None:
        if self.position is not None:
            x, y, far = round(self.position.x()), round(self.position.y()), 1e4
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            painter.setPen(pen(translucent("white", 0.6), 1))
            painter.drawLines([QLineF(x, 0, x, far), QLineF(0, y, far, y)])

    def _draw(self, review: Review, start: Pointer, box: Box) -> None:
        if self._drawn is None:
            self._drawn = review.add_box(
                self.session.image, self.session.last_class, box, start.owner
            )
            self.session.select([self._drawn])
        review.set_box(self._drawn, box)
        review.set_label(self._drawn, self.session.suggested_class(start.owner, from_corners(box)))

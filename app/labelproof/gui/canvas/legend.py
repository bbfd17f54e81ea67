"""The key to the overlay's lines and colours."""

from PySide6.QtCore import QLineF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from labelproof.gui.pens import pen
from labelproof.gui.session import Session
from labelproof.gui.theme import theme
from labelproof.gui.view import class_colour
from labelproof.metrics.pairing import TRUTH
from labelproof.report import look

_ROLES = ["Ground truth", "Prediction"]
_BETWEEN_PEOPLE = dict(
    zip(("Both", "Extra", "Missing", "Not counted"), look.OUTCOMES.values(), strict=True)
)


class Legend(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        for signal in (
            session.view_changed,
            session.image_changed,
            session.refreshed,
            session.filter_changed,
        ):
            signal.connect(self.update)

    def minimumSizeHint(self) -> QSize:
        return QSize(100, self.fontMetrics().height() + 10)

    def paintEvent(self, event: QPaintEvent) -> None:
        middle, x = self.height() // 2, 0.0
        line_width = look.LINE_WIDTH * self.devicePixelRatioF()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for caption, dashed in self._lines().items():
                painter.setPen(pen(theme().text, line_width, dashed))
                painter.drawLine(QLineF(x, middle, x + 16, middle))
                x = self._write(painter, x + 22, caption)
            for caption, colour in self._colours().items():
                if x + 15 + self.fontMetrics().horizontalAdvance(caption) > self.width():
                    break
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QColor(colour))
                painter.drawRoundedRect(QRectF(x, middle - 5, 10, 10), 3, 3)
                x = self._write(painter, x + 15, caption)

    def _write(self, painter: QPainter, x: float, caption: str) -> float:
        width = self.fontMetrics().horizontalAdvance(caption) + 14
        painter.setPen(QColor(theme().muted))
        painter.drawText(QRectF(x, 0, width, self.height()), Qt.AlignmentFlag.AlignVCenter, caption)
        return x + width

    def _lines(self) -> dict[str, bool]:
        """Whose lines are dashed, where that tells the sets apart."""
        session, review, mode = self._session, self._session.review, self._session.view.map_mode
        outlined = mode == "outlines" or (mode == "difference" and review.task == "panoptic")
        if session.view.colours_by_set(review) or (session.shows_maps and not outlined):
            return {}
        names = [owner.name for owner in review.pair] if review.people else _ROLES
        return {names[side]: side != TRUTH for side in range(len(review.pair))}

    def _colours(self) -> dict[str, str]:
        session, review = self._session, self._session.review
        outcomes = _BETWEEN_PEOPLE if review.people else look.OUTCOMES
        if session.view.colours_by_set(review) and not session.view.colour_by_class:
            return {owner.name: look.set_colour(owner.number) for owner in review.sets}
        mode = session.view.map_mode if session.shows_maps else ""
        by_outcome = review.task == "panoptic" and mode == "outlines"
        if mode == "difference" and session.scored and not session.view.side_by_side:
            by_pixel = review.task == "semantic" or session.class_filter is not None
            return look.PIXEL_OUTCOMES if by_pixel else outcomes
        if not session.view.colour_by_class and (by_outcome or not mode):
            return outcomes
        shown = review.pair[-1 if mode == "prediction" else 0].annotations
        objects = shown.objects[shown.rows([session.image])]
        largest_first = objects.label[(-objects.area).argsort(kind="stable")].tolist()
        names = (review.classes[label] for label in dict.fromkeys(largest_first))
        return {name: class_colour(review, name) for name in names}

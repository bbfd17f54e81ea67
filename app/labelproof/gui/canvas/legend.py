"""The key to the overlay's lines and colours."""

from PySide6.QtCore import QLineF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from labelproof.gui.canvas.painting import pen
from labelproof.gui.session import Session
from labelproof.gui.theme import theme
from labelproof.report import look


class Legend(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        for signal in session.view_changed, session.image_changed, session.refreshed:
            signal.connect(self.update)

    def minimumSizeHint(self) -> QSize:
        return QSize(100, self.fontMetrics().height() + 10)

    def paintEvent(self, event: QPaintEvent) -> None:
        lines = {"Ground truth": False} | ({"Prediction": True} if self._session.scored else {})
        middle, x = self.height() // 2, 0.0
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for caption, dashed in lines.items():
                painter.setPen(pen(theme().text, look.LINE_WIDTH, dashed))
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

    def _colours(self) -> dict[str, str]:
        session, review = self._session, self._session.review
        if not session.view.colour_by_class:
            return look.OUTCOMES
        truth = review.ground_truth.annotations
        labels = sorted(set(truth.objects.label[truth.rows([session.image])].tolist()))
        return {review.classes[label]: look.class_colour(label) for label in labels}

"""Lines and colours as `look` describes them."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPen

from labelproof.report import look


def pen(colour: str | QColor, width: float, dashed: bool = False) -> QPen:
    """The width is in the device's own pixels, whatever the zoom and the screen's density."""
    made = QPen(QColor(colour), width, c=Qt.PenCapStyle.FlatCap, j=Qt.PenJoinStyle.MiterJoin)
    made.setCosmetic(True)
    if dashed:
        made.setDashPattern(look.DASHES)
    return made


def translucent(colour: str, alpha: float) -> QColor:
    made = QColor(colour)
    made.setAlphaF(alpha)
    return made

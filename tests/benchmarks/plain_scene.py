"""The canvas's peer: Qt's graphics view at its defaults, with one item per shape."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPixmap, QPolygonF
from PySide6.QtWidgets import QGraphicsItem, QGraphicsScene, QGraphicsView

from labelproof.gui.pens import pen, translucent
from labelproof.gui.theme import theme
from labelproof.report import look


class PlainScene(QGraphicsView):
    """A pane's shapes in the same pens, at the same size and zoom.

    It does less than the pane: no smoothing of the photo, no tags, no scores.
    """

    def __init__(self, pane, scale, photo):
        super().__init__()
        self.setScene(scene := QGraphicsScene(self))
        picture = scene.addPixmap(QPixmap(str(photo))).boundingRect()
        scene.setBackgroundBrush(QColor(theme().backdrop))
        shapes = pane.shapes
        for index, colour in enumerate(shapes.colour.tolist()):
            line = pen(colour, 1, dashed=bool(shapes.side[index]))
            if rings := shapes[index].polygons:
                outline = QPolygonF([QPointF(*point) for point in rings[0]])
                item = scene.addPolygon(outline, line, translucent(colour, look.MASK_FILL))
            else:
                item = scene.addRect(QRectF(*shapes.objects.xywh[index]), line)
            item.setFlag(QGraphicsItem.GraphicsItemFlag.ItemIsMovable)
        width, height = picture.size().toTuple()
        scene.setSceneRect(picture.adjusted(-width, -height, width, height))  # room to pan
        self.setFrameShape(self.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.resize(pane.size())
        self.show()
        self.scale(scale, scale)
        self.centerOn(picture.center())
        assert self.viewport().size() == pane.size()

    def take_hand(self):
        """From now on, a drag pans."""
        self.setInteractive(False)
        self.setDragMode(self.DragMode.ScrollHandDrag)

    def wheelEvent(self, event):
        factor = 1.25 ** (event.angleDelta().y() / 120)
        self.scale(factor, factor)

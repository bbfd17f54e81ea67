"""The name tags beside shapes. A tag that would cover a small object is left out."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QFontMetricsF, QPainter, QPixmap

from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.gui.canvas.scene import Scene
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.pens import translucent
from labelproof.metrics.outcomes import FIRST_ERROR, Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.report import look

_MOST = 60
_SMALL = 56  # screen pixels: objects under this size are never covered
_GAP = 2
_SPOTS = 4  # places that a tag can take around its box


def draw_tags(painter: QPainter, scene: Scene) -> None:
    shapes, extent = scene.shapes, scene.extents
    pointed = (shapes.selected & (np.count_nonzero(shapes.selected) <= 3)) | scene.hovered
    chosen = _tagged(scene, pointed)
    if not len(chosen):
        return
    font, ratio = painter.font(), painter.device().devicePixelRatioF()
    measure = scene.session.review.task_spec.measure
    tags = [
        tag_picture(
            shapes.caption(index) + _overlap(shapes, index, measure if pointed[index] else ""),
            shapes.palette[shapes.paint[index]],
            bool(shapes.side[index] == TRUTH),
            font,
            ratio,
        )
        for index in chosen.tolist()
    ]
    sizes = np.array([tag.deviceIndependentSize().toTuple() for tag in tags])
    spots = _spots(scene.tag_anchors(chosen), sizes, scene.pane)
    small = scene.corners.T.compress(scene.visible & (extent < _SMALL), axis=1).T
    taken, rivals = np.asarray(_overlaps(spots, small).any(axis=1)), _overlaps(spots, spots)
    for number, (tag, insists) in enumerate(zip(tags, pointed[chosen].tolist(), strict=True)):
        own = range(_SPOTS * number, _SPOTS * (number + 1))
        if free := [spot for spot in own if not taken[spot]] or (insists and own):
            taken |= rivals[free[0]]
            painter.setOpacity(1 if insists else scene.session.view.opacity)
            painter.drawPixmap(QPointF(*spots[free[0], :2]), tag)
    painter.setOpacity(1)


def _tagged(scene: Scene, pointed: Bools) -> Ints:
    """The shapes that should have a tag, the most deserving first."""
    shapes, wanted = scene.shapes, scene.wants_tags(pointed)
    if TRUTH in shapes.side:  # a match needs only one
        wanted &= (shapes.kind != Kind.MATCH.value) | (shapes.side == TRUTH) | pointed
    rows = np.flatnonzero(wanted & scene.visible)
    is_right = shapes.kind[rows] < FIRST_ERROR
    ranks = -scene.extents[rows], is_right, ~shapes.related[rows], ~pointed[rows]
    return rows[np.lexsort(ranks)[:_MOST]]


@lru_cache(maxsize=1024)
def tag_picture(text: str, colour: str, solid: bool, usual: QFont, ratio: float) -> QPixmap:
    """Like their lines, labels' tags are solid and predictions' are hollow."""
    font = QFont(usual)
    font.setPointSizeF(font.pointSizeF() * 0.9)
    font.setWeight(QFont.Weight.DemiBold)
    metrics = QFontMetrics(font)
    text = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, 260)
    area = QRect(0, 0, metrics.horizontalAdvance(text) + 9, metrics.height() + 1)
    tag = QPixmap(area.size() * ratio)
    tag.setDevicePixelRatio(ratio)
    tag.fill(Qt.GlobalColor.transparent)
    with QPainter(tag) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour) if solid else translucent(look.INK, 0.85))
        painter.drawRoundedRect(area, 3, 3)
        painter.setFont(font)
        painter.setPen(QColor(look.INK if solid else colour))
        painter.drawText(area, Qt.AlignmentFlag.AlignCenter, text)
    return tag


def draw_title(painter: QPainter, title: str, pane: QRectF) -> None:
    """Which set a pane shows, or why it has no photo."""
    metrics = QFontMetricsF(painter.font())
    text = metrics.elidedText(title, Qt.TextElideMode.ElideMiddle, pane.width() - 30)
    tag = QRectF(6, 6, metrics.horizontalAdvance(text) + 14, metrics.height() + 6)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(translucent(look.INK, 0.85))
    painter.drawRoundedRect(tag, 4, 4)
    painter.setPen(QColor("white"))
    painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)


def _overlap(shapes: Shapes, index: int, measure: str) -> str:
    iou = shapes.iou(index) if measure else None
    return "" if iou is None else f" · {measure} {iou:.2f}"


def _spots(corners: Floats, sizes: Floats, pane: QRectF) -> Floats:
    """Where each tag may go, best first: above its box, then below, always within the pane."""
    (left, top, right, bottom), (width, height) = corners.T, sizes.T
    xs, ys = (left - 1, right + 1 - width), (top - height - _GAP, bottom + _GAP)
    starts = np.array([(x, y) for y in ys for x in xs]).transpose(2, 0, 1).round()
    starts = np.minimum(starts, (pane.size().toTuple() - sizes)[:, None]).clip(0)
    return np.concatenate([starts, starts + sizes[:, None]], axis=2).reshape(-1, 4)


def _overlaps(these: Floats, those: Floats) -> Bools:
    """Each with each. Pixels of a pane fit in 16 bits, which compare fastest."""
    a, b = (np.ascontiguousarray(c.T.round(), np.int16) for c in (these, those))
    a = a[..., None]
    return np.asarray((b[0] < a[2]) & (b[1] < a[3]) & (b[2] > a[0]) & (b[3] > a[1]))

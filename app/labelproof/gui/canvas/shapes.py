"""The objects that one pane shows, as columns: what is drawn is what can be picked."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainterPath, QPolygonF

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Ints
from labelproof.data.masks import Mask, Polygons
from labelproof.data.objects import Objects
from labelproof.gui.session import Session
from labelproof.metrics.kinds import Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.report import look
from labelproof.review import ReviewObject

Outlines = dict[int, tuple[Mask, QPainterPath]]
"""Paths by the identity of their mask, which the entry keeps alive."""


class Shapes:
    def __init__(self, session: Session, sides: Sequence[int], earlier: Outlines) -> None:
        review, view = session.review, session.view
        self._sets = review.pair
        self.outlines: Outlines = {}
        self._earlier = earlier
        self.as_masks = review.task != "boxes"
        related = [other for chosen in session.selection if (other := chosen.counterpart)]

        rows = [_shown_rows(session, side, [*session.selection, *related]) for side in sides]
        parts = list(zip(sides, rows, strict=True))
        self.side = np.repeat(sides, [len(ids) for ids in rows])
        self.id = np.concatenate(rows)
        self.objects = Objects.joined(*(self._sets[s].annotations.objects[ids] for s, ids in parts))
        self.corners = boxes.corners(self.objects.xywh)
        outcomes = review.comparison.outcomes
        self.kind = np.concatenate([outcomes[side].kind[ids] for side, ids in parts])
        self.selected = self.among(session.selection)
        self.related = self.among(related)
        if view.colour_by_class:
            colours = (session.class_colour(review.classes[n]) for n in self.objects.label)
        else:
            colours = (
                look.outcome_colour(*o)
                for o in zip(self.side.tolist(), self.kind.tolist(), strict=True)
            )
        self.colour = np.array(list(colours), str)

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, index: int) -> ReviewObject:
        return ReviewObject(self._sets[int(self.side[index])], int(self.id[index]))

    def among(self, objects: Sequence[ReviewObject]) -> Bools:
        count = len(self._sets)
        return np.isin(self.id * count + self.side, [o.id * count + o.owner.side for o in objects])

    def outline(self, index: int) -> QPainterPath | None:
        """The object's mask in image coordinates, if it has one."""
        mask = self.objects.mask[index]
        if mask is None:
            return None
        if id(mask) not in self.outlines:
            self.outlines[id(mask)] = self._earlier.get(id(mask)) or (mask, path_of(mask))
        return self.outlines[id(mask)][1]

    def at(self, point: QPointF, reach: float) -> list[ReviewObject]:
        """The objects under a point, likeliest first: by an edge within reach, then smallest."""
        left, top, right, bottom = self.corners.T
        x, y = point.x(), point.y()
        depth = np.minimum.reduce([x - left, right - x, y - top, bottom - y])
        under = (depth >= -reach).nonzero()[0]
        off_edge = np.where(np.abs(depth) <= reach, np.abs(depth) // (reach / 2), np.inf)
        if self.as_masks:
            spot = QRectF(x - reach, y - reach, 2 * reach, 2 * reach)
            under = under[[not (path := self.outline(i)) or path.intersects(spot) for i in under]]
            off_edge[:] = 0
        # A label goes before a prediction of about its size, since labels are what gets edited.
        size = boxes.areas(self.objects.xywh) * np.where(self.side == TRUTH, 0.6, 1)
        return [self[index] for index in under[np.lexsort((size[under], off_edge[under]))].tolist()]

    def describe(self, point: QPointF) -> str:
        """What there is to say of a pixel, beyond the object on it."""
        return ""

    def inside(self, area: QRectF) -> list[ReviewObject]:
        after = self.corners[:, :2] >= (area.left(), area.top())
        before = self.corners[:, 2:] <= (area.right(), area.bottom())
        return [self[index] for index in np.flatnonzero((after & before).all(axis=1)).tolist()]


def _shown_rows(session: Session, side: int, always: list[ReviewObject]) -> Ints:
    view, annotations = session.view, session.review.pair[side].annotations
    rows = annotations.rows([] if view.hidden else [session.image])
    kinds = session.review.comparison.outcomes[side].kind[rows]
    shown = kinds != Kind.ABSENT.value
    shown &= ~np.isin(annotations.objects.label[rows], list(view.hidden_classes))
    if not session.shows_maps:  # maps have views instead of layers
        shown &= view.truth if side == TRUTH else view.predictions
        shown &= view.matches or kinds > Kind.IGNORED.value
    shown |= np.isin(rows, [target.id for target in always if target.owner.side == side])
    return rows.compress(shown)


def path_of(mask: Mask) -> QPainterPath:
    path = QPainterPath()
    path.setFillRule(
        Qt.FillRule.WindingFill if isinstance(mask, Polygons) else Qt.FillRule.OddEvenFill
    )
    for ring in mask.outlines():
        path.addPolygon(QPolygonF([QPointF(x, y) for x, y in ring.tolist()]))
        path.closeSubpath()
    return path

"""The objects that one pane shows, as columns: what is drawn is what can be picked."""

from collections.abc import Iterable, Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainterPath, QPolygonF

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Bytes, Ints
from labelproof.data.masks import Mask, Polygons
from labelproof.data.objects import Objects
from labelproof.gui.session import Session
from labelproof.metrics.kinds import Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.report import look
from labelproof.review import ObjectSet, ReviewObject

Outlines = dict[int, tuple[Mask, QPainterPath]]
"""Paths by the identity of their mask, which the entry keeps alive."""


class Shapes:
    def __init__(self, session: Session, sets: Sequence[ObjectSet], earlier: Outlines) -> None:
        review, view = session.review, session.view
        self._sets = review.sets
        self.outlines: Outlines = {}
        self._earlier = earlier
        self.as_masks = review.task != "boxes"
        self.comparison = sets[min(len(sets), 2) - 1].comparison
        related = [other for chosen in session.selection if (other := chosen.counterpart)]

        kinds = [
            (self.comparison if s.side == TRUTH else s.comparison).outcomes[s.side].kind
            for s in sets
        ]
        always = [*session.selection, *related]
        rows = [_shown_rows(session, *entry, always) for entry in zip(sets, kinds, strict=True)]
        counts = [len(ids) for ids in rows]
        self.set = np.repeat([owner.number for owner in sets], counts)
        self.side = np.repeat([owner.side for owner in sets], counts)
        self.id = np.concatenate(rows)
        parts = (owner.annotations.objects[ids] for owner, ids in zip(sets, rows, strict=True))
        self.objects = Objects.joined(*parts)
        self.corners = boxes.corners(self.objects.xywh)
        self.kind = np.concatenate([kind[ids] for kind, ids in zip(kinds, rows, strict=True)])
        self.selected = self.among(session.selection)
        self.related = self.among(related)
        colours: Iterable[str]
        if view.colour_by_class:
            colours = (session.class_colour(review.classes[n]) for n in self.objects.label)
        elif session.colours_by_set:
            colours = np.repeat([session.set_colour(owner) for owner in sets], counts)
        else:
            colours = map(look.outcome_colour, self.side.tolist(), self.kind.tolist())
        self.colour = np.array(list(colours), str)

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, index: int) -> ReviewObject:
        return ReviewObject(self._sets[int(self.set[index])], int(self.id[index]))

    def among(self, objects: Sequence[ReviewObject]) -> Bools:
        count = len(self._sets)
        return np.isin(self.id * count + self.set, [o.id * count + o.owner.number for o in objects])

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


def _shown_rows(
    session: Session, owner: ObjectSet, kinds: Bytes, always: list[ReviewObject]
) -> Ints:
    view, annotations = session.view, owner.annotations
    rows = annotations.rows([] if view.hidden else [session.image])
    kinds = kinds[rows]
    shown = kinds != Kind.ABSENT.value
    shown &= ~np.isin(annotations.objects.label[rows], list(view.hidden_classes))
    if not session.shows_maps:  # maps have views instead of layers
        shown &= view.truth if owner.side == TRUTH else view.predictions
        shown &= view.matches or kinds > Kind.IGNORED.value
    shown |= np.isin(rows, [target.id for target in always if target.owner is owner])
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

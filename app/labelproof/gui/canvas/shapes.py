"""The objects that one pane shows, as columns: what is drawn is what can be picked."""

from collections.abc import Sequence
from itertools import count
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.columns import Points
from labelproof.data.masks import Mask
from labelproof.data.objects import Flag, Objects, outline_of
from labelproof.data.words import tr
from labelproof.gui.canvas.painting import path_of
from labelproof.gui.session import Session
from labelproof.gui.view import class_colour
from labelproof.metrics.outcomes import NOBODY, Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.report import look
from labelproof.review import ObjectSet, ReviewObject

_ID_BITS = 40
_SCORED, _CROWD = int(Flag.SCORED), int(Flag.CROWD)
_OUTCOME_COLOURS = [look.MATCH, look.IGNORED, look.FALSE_POSITIVE, look.MISS]  # errors on top
_OUTCOME_PAINT = np.array(
    [[_OUTCOME_COLOURS.index(look.outcome_colour(side, kind)) for kind in Kind] for side in (0, 1)]
)
_serials = count()


class Outlines:
    """Objects as Qt's rectangles and paths on the image. Being slow to make, they are kept."""

    def __init__(
        self, objects: Objects, keys: Ints, is_path: Bools, earlier: "Outlines | None"
    ) -> None:
        """Takes over the `earlier` outline of the same key, unless the object has changed."""
        self.objects, self._keys, self.is_path = objects, keys, is_path
        self.drawn = np.empty(len(keys), object)
        """A `QPainterPath`, or else the `QRectF` of the box."""
        self.bounds = np.empty((len(keys), 4), order="F")
        """The corners of what is drawn, which may reach beyond the object's box."""
        self.vertices = np.zeros(len(keys), np.int64)
        self.serial = np.full(len(keys), -1)
        """No two outlines ever have the same."""
        if earlier:
            self._take_over(earlier)
        self.make(np.flatnonzero(self.serial < 0))

    def make(self, rows: Ints) -> None:
        xywh, is_path = self.objects.xywh[rows], self.is_path[rows]
        self.serial[rows] = np.fromiter(_serials, np.int64, len(rows))
        # Sorted, since a box may be inside out.
        self.bounds[rows] = np.sort(boxes.corners(xywh).reshape(-1, 2, 2), axis=1).reshape(-1, 4)
        self.drawn[rows[~is_path]] = [*map(QRectF, *xywh[~is_path].T.tolist())]
        for row in rows[is_path].tolist():
            self.drawn[row] = path = path_of(self.ring_of(row))
            self.vertices[row] = path.elementCount()
            if area := path.controlPointRect():
                self.bounds[row] = area.left(), area.top(), area.right(), area.bottom()

    def ring_of(self, row: int) -> Mask:
        return outline_of(self.objects, row)

    def _take_over(self, earlier: "Outlines") -> None:
        _, here, there = np.intersect1d(self._keys, earlier._keys, True, return_indices=True)
        same = (self._made_of().take(here, 1) == earlier._made_of().take(there, 1)).all(axis=0)
        for column in self.objects.extra | earlier.objects.extra:
            if isinstance(column, Points):
                now, before = self.objects.cells(column), earlier.objects.cells(column)
                same &= ~column.differs(now[here], before[there])
        here, there = here[same], there[same]
        self.drawn[here], self.serial[here] = earlier.drawn[there], earlier.serial[there]
        self.vertices[here] = earlier.vertices[there]
        for edge, earlier_edge in zip(self.bounds.T, earlier.bounds.T, strict=True):
            edge[here] = earlier_edge[there]

    def _made_of(self) -> Ints:
        """A column for each outline: the bits of its box, and the identity of its mask."""
        masks = np.zeros(len(self.is_path), np.int64)
        masks[self.is_path] = [*map(id, self.objects.mask[self.is_path])]
        return np.vstack([self.objects.xywh.view(np.int64).T, masks])


class Shapes:
    """These are boxes. A drawing's own kind says what else is drawn, and how it is picked."""

    has_layers: ClassVar[bool] = True
    """Whether sets lie over each other, so that each can be shown or hidden."""
    outlines_type: ClassVar[type[Outlines]] = Outlines

    def __init__(
        self, session: Session, sets: Sequence[ObjectSet], earlier: "Shapes | None"
    ) -> None:
        """Making these scores the image, if it was edited. `earlier` shapes save work."""
        self.sets, self._all_sets = sets, session.review.sets
        self._classes = session.review.classes
        self.comparison = sets[min(len(sets), 2) - 1].comparison
        self._outcomes = {
            s.number: (self.comparison if s.side == TRUTH else s.comparison).outcomes[s.side]
            for s in sets
        }
        selection = [
            ReviewObject(owner, id_)
            for owner, ids in session.selected_sets.items()
            for id_ in ids[owner.annotations.objects.image[ids] == session.image].tolist()
        ]
        related = [*session.evidence, *filter(None, (chosen.counterpart for chosen in selection))]
        rows = {s: self._shown_rows(session, s, selection + related) for s in sets}
        counts = [len(ids) for ids in rows.values()]
        self.set = np.repeat([owner.number for owner in sets], counts)
        self.side = np.repeat([owner.side for owner in sets], counts)
        self.id = np.concatenate([*rows.values()])
        self.key = self.set << _ID_BITS | self.id
        self.kind = np.concatenate([self._outcomes[s.number].kind[rows[s]] for s in sets])
        self.objects = Objects.joined(*(s.annotations.objects[rows[s]] for s in sets))
        self.selected, self.related = self.among(selection), self.among(related)
        self.palette, self.paint = self._colours(session)
        """Each shape's colour is `palette[paint]`."""
        self.outlines: Outlines = self.outlines_type(
            self.objects, self.key, self.have_paths(), None if earlier is None else earlier.outlines
        )

    @classmethod
    def sets_by_pane(cls, session: Session) -> list[list[ObjectSet]]:
        """Without layers, sets are compared two at a time, so several go side by side."""
        view, review = session.view, session.review
        truth, *chosen = review.pair
        others = [owner for owner in review.sets if owner not in review.pair]
        if not (view.all_sets and others):
            return [[owner] for owner in review.pair] if view.side_by_side else [[*review.pair]]
        if cls.colours_by_set(session):
            return [[truth, *chosen, *others]]
        numbers = [*view.beside]
        if chosen[0].number not in numbers or truth.number in numbers:
            numbers = sorted([chosen[0].number, others[0].number])
        return [[truth, review.sets[number]] for number in numbers]

    @classmethod
    def colours_by_set(cls, session: Session) -> bool:
        return cls.has_layers and session.view.all_sets and not session.view.side_by_side

    def have_paths(self) -> Bools:
        """Which are drawn by their outline, in place of their box."""
        return np.zeros(len(self), np.bool_)

    def follow_selection(self) -> bool:
        """Take the present geometry of the selection without scoring it, if that can be done."""
        for owner in self.sets:
            rows = np.flatnonzero(self.selected & (self.set == owner.number))
            self.objects[rows] = owner.annotations.objects[self.id[rows]]
        self.outlines.is_path = self.have_paths()
        self.outlines.make(np.flatnonzero(self.selected))
        return True

    @property
    def colour(self) -> NDArray[np.str_]:
        return np.array(self.palette, str)[self.paint]

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, index: int) -> ReviewObject:
        return ReviewObject(self._all_sets[int(self.set[index])], int(self.id[index]))

    def iou(self, index: int) -> float | None:
        """With its counterpart among this pane's sets, if it has one."""
        links, row = self._outcomes[self.set[index]].links, self.id[index]
        return None if links.other[row] == NOBODY else float(links.iou[row])

    def caption(self, index: int) -> str:
        """Its class and confidence. A matched label has that of its prediction."""
        objects = self.objects
        name, flags = self._classes[objects.label.item(index)], objects.flags.item(index)
        score = objects.score.item(index) if flags & _SCORED else self._match_score(index)
        text = name if score is None else f"{name} {score:.2f}"
        return tr("{name} (crowd)", name=text) if flags & _CROWD else text

    def _match_score(self, index: int) -> float | None:
        if self.side.item(index) != TRUTH or self.kind.item(index) != Kind.MATCH:
            return None
        other = self._outcomes[self.set[index]].links.other[self.id[index]]
        objects = self.comparison.pairing.predictions.objects
        return float(objects.score[other]) if objects.flags.item(other) & _SCORED else None

    def among(self, objects: Sequence[ReviewObject]) -> Bools:
        keys = [target.owner.number << _ID_BITS | target.id for target in objects]
        return np.isin(self.key, keys, kind="sort")

    def at(self, point: QPointF, reach: float) -> list[ReviewObject]:
        """The objects under a point, likeliest first: by an edge within reach, then smallest."""
        left, top, right, bottom = self.outlines.bounds.T
        x, y = point.x(), point.y()
        depth = np.minimum.reduce([x - left, right - x, y - top, bottom - y])
        near = np.flatnonzero(depth >= -reach)
        depth = self.depths(near, depth[near], point, reach)
        under, depth = near[depth >= -reach], np.abs(depth[depth >= -reach])
        off_edge = np.where(depth <= reach, depth.clip(max=reach) // (reach / 2), np.inf)
        # A label goes before a prediction of about its size, since labels are what gets edited.
        size = self.sizes(under) * np.where(self.side[under] == TRUTH, 0.6, 1)
        return [self[index] for index in under[np.lexsort((size, off_edge))].tolist()]

    def depths(self, rows: Ints, in_bounds: Floats, point: QPointF, reach: float) -> Floats:
        """How far a point lies inside some shapes, given how far it lies inside their bounds."""
        return in_bounds

    def sizes(self, rows: Ints) -> Floats:
        return boxes.areas(self.objects.xywh[rows])

    def inside(self, area: QRectF) -> list[ReviewObject]:
        after = self.outlines.bounds[:, :2] >= (area.left(), area.top())
        before = self.outlines.bounds[:, 2:] <= (area.right(), area.bottom())
        return [self[index] for index in np.flatnonzero((after & before).all(axis=1)).tolist()]

    def describe(self, point: QPointF) -> str:
        """What there is to say of a pixel, beyond the object on it."""
        return ""

    def _colours(self, session: Session) -> tuple[list[str], Ints]:
        if session.view.colour_by_class:
            labels, paint = np.unique(self.objects.label, return_inverse=True)
            return [class_colour(session.review, session.review.classes[n]) for n in labels], paint
        if self.colours_by_set(session):
            return [look.set_colour(owner.number) for owner in self._all_sets], self.set
        return _OUTCOME_COLOURS, _OUTCOME_PAINT[self.side, self.kind]

    def _shown_rows(self, session: Session, owner: ObjectSet, always: list[ReviewObject]) -> Ints:
        view, annotations = session.view, owner.annotations
        rows = annotations.rows([] if view.hidden else [session.image])
        kinds = self._outcomes[owner.number].kind[rows]
        shown = kinds != Kind.ABSENT.value
        labels = annotations.objects.label[rows]
        shown &= ~np.isin(labels, list(view.hidden_classes))
        if self.has_layers:
            shown &= view.truth if owner.side == TRUTH else view.predictions
            shown &= session.query.label is None or labels == session.query.label
            shown &= view.matches or kinds > Kind.IGNORED.value
        shown |= np.isin(rows, [target.id for target in always if target.owner is owner])
        return rows.compress(shown)

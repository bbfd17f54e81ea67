"""The objects that one pane shows, as columns: what is drawn is what can be picked."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Bytes, Ints
from labelproof.data.objects import Flag, Objects
from labelproof.gui.canvas.figures import Figures
from labelproof.gui.session import Session
from labelproof.gui.view import class_colour
from labelproof.metrics.outcomes import NOBODY, Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.report import look
from labelproof.review import ObjectSet, ReviewObject

_ID_BITS = 40
_OUTCOME_COLOURS = [look.MATCH, look.IGNORED, look.FALSE_POSITIVE, look.MISS]  # errors on top
_OUTCOME_PAINT = np.array(
    [[_OUTCOME_COLOURS.index(look.outcome_colour(side, kind)) for kind in Kind] for side in (0, 1)]
)


class Shapes:
    def __init__(
        self, session: Session, sets: Sequence[ObjectSet], earlier: "Shapes | None"
    ) -> None:
        """Making these scores the image, if it was edited. `earlier` shapes save work."""
        review = session.review
        self.sets, self._all_sets = sets, review.sets
        self.as_masks = review.task != "boxes"
        self.comparison = sets[min(len(sets), 2) - 1].comparison
        self._outcomes = {
            s.number: (self.comparison if s.side == TRUTH else s.comparison).outcomes[s.side]
            for s in sets
        }
        related = [other for chosen in session.selection if (other := chosen.counterpart)]
        always = [*session.selection, *related]
        rows = {s: _shown_rows(session, s, self._outcomes[s.number].kind, always) for s in sets}
        counts = [len(ids) for ids in rows.values()]
        self.set = np.repeat([owner.number for owner in sets], counts)
        self.side = np.repeat([owner.side for owner in sets], counts)
        self.id = np.concatenate([*rows.values()])
        self.key = self.set << _ID_BITS | self.id
        self.kind = np.concatenate([self._outcomes[s.number].kind[rows[s]] for s in sets])
        self.objects = Objects.joined(*(s.annotations.objects[rows[s]] for s in sets))
        self.selected, self.related = self.among(session.selection), self.among(related)
        self.palette, self.paint = self._colours(session)
        """Each shape's colour is `palette[paint]`."""
        masked = self.objects.has(Flag.MASKED) & (self.as_masks and not session.shows_maps)
        self.figures: Figures = Figures(
            self.objects, self.key, masked, None if earlier is None else earlier.figures
        )

    def follow_selection(self) -> None:
        """Take the present geometry of the selection, without scoring it."""
        for owner in self.sets:
            rows = np.flatnonzero(self.selected & (self.set == owner.number))
            self.objects[rows] = owner.annotations.objects[self.id[rows]]
        self.figures.make(np.flatnonzero(self.selected))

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

    def among(self, objects: Sequence[ReviewObject]) -> Bools:
        keys = [target.owner.number << _ID_BITS | target.id for target in objects]
        return np.isin(self.key, keys, kind="sort")

    def at(self, point: QPointF, reach: float) -> list[ReviewObject]:
        """The objects under a point, likeliest first: by an edge within reach, then smallest."""
        left, top, right, bottom = self.figures.bounds.T
        x, y = point.x(), point.y()
        depth = np.minimum.reduce([x - left, right - x, y - top, bottom - y])
        under = (depth >= -reach).nonzero()[0]
        off_edge = np.where(np.abs(depth) <= reach, np.abs(depth) // (reach / 2), np.inf)
        if self.as_masks:
            spot = QRectF(x - reach, y - reach, 2 * reach, 2 * reach)
            vertices, drawn = self.figures.vertices, self.figures.drawn
            under = under[[not vertices[i] or drawn[i].intersects(spot) for i in under]]
            off_edge[:] = 0
        # A label goes before a prediction of about its size, since labels are what gets edited.
        size = boxes.areas(self.objects.xywh) * np.where(self.side == TRUTH, 0.6, 1)
        return [self[index] for index in under[np.lexsort((size[under], off_edge[under]))].tolist()]

    def inside(self, area: QRectF) -> list[ReviewObject]:
        after = self.figures.bounds[:, :2] >= (area.left(), area.top())
        before = self.figures.bounds[:, 2:] <= (area.right(), area.bottom())
        return [self[index] for index in np.flatnonzero((after & before).all(axis=1)).tolist()]

    def describe(self, point: QPointF) -> str:
        """What there is to say of a pixel, beyond the object on it."""
        return ""

    def _colours(self, session: Session) -> tuple[list[str], Ints]:
        if session.view.colour_by_class:
            labels, paint = np.unique(self.objects.label, return_inverse=True)
            return [class_colour(session.review, session.review.classes[n]) for n in labels], paint
        if session.view.colours_by_set(session.review):
            return [look.set_colour(owner.number) for owner in self._all_sets], self.set
        return _OUTCOME_COLOURS, _OUTCOME_PAINT[self.side, self.kind]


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

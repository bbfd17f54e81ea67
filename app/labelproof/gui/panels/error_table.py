"""One list of errors. The gallery shows the same rows as crops."""

import numpy as np
from PySide6.QtCore import Signal

from labelproof.data.arrays import Bytes, Ints
from labelproof.data.words import tr, tr_later
from labelproof.gui.icons import comment_icon, object_swatch, verdict_caption, verdict_icon
from labelproof.gui.panels.filters import SIZES
from labelproof.gui.panels.listings import Listing
from labelproof.gui.session import Session
from labelproof.gui.tables import (
    AS_FILE,
    AS_NAME,
    NOTHING,
    Column,
    Table,
    alphabetical,
    number_column,
)
from labelproof.metrics.outcomes import NOBODY, Errors
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.protocols import size_classes
from labelproof.review import ReviewObject
from labelproof.review.notes import VERDICTS

_SIZES = *SIZES, NOTHING
_STRENGTH = tr_later(
    "How strongly it is suspected, from 0 to 1. It orders the list, and is no probability."
)
_LOOK_AHEAD = 200  # rows; one correction never mends more of those that follow it


class ErrorTable(Table):
    visited = Signal()
    """A row was gone to."""

    def __init__(self, session: Session, listing: Listing) -> None:
        self.listing, self._session = listing, session
        self.kind: int | None = None
        self.errors = session.review.comparison.listed(0, np.empty(0, np.int64))
        self.verdicts: Bytes = np.empty(0, np.uint8)
        self.length = 0
        """Of the whole list, when it was last counted."""
        self.unjudged = 0
        """How many of the rows on screen have no verdict."""
        self._cursor = 0
        self._visited = NOBODY
        """The key of the error last gone to."""
        self._reasons: dict[int, str] = {}
        self._selected: tuple[object, object, Ints] = None, None, self.errors.id
        """A list and a selection, and its rows. Several panels ask for them at each step."""
        self._is_outdated = False
        """Until the rows follow a change, asking for a new reason would score that change."""
        columns = self._columns()
        for name in self._hidden():
            del columns[name]
        names = [*columns]
        sort = names.index(listing.sort) if listing.sort in columns else None
        super().__init__([*columns.values()], sort, multi=True)
        self.picked.connect(self.choose)
        self.menu_requested.connect(session.menu_requested)
        self.resorted.connect(self.follow_selection)
        if listing.learns:
            self.verticalScrollBar().valueChanged.connect(self.hold_view)
            self.visited.connect(self.hold_view)
        session.changed.connect(self._outdate)

    @property
    def kind_captions(self) -> dict[int, str]:
        return self.listing.kind_captions

    @property
    def upcoming_image(self) -> int | None:
        """The next one that Tab leads to, if it led to the present one."""
        images = self.errors.image[self.order[self._cursor :][:_LOOK_AHEAD]].tolist()
        if self._visited == NOBODY or images[:1] != [self._session.image]:
            return None
        return next((image for image in images if image != images[0]), None)

    def show_errors(self, errors: Errors, verdicts: Bytes, rows: Ints) -> None:
        by_verdict = self.source.sorted_by == 0
        is_in_order = errors is self.errors and np.array_equal(rows, self._rows) and not by_verdict
        self.errors, self.verdicts = errors, verdicts
        self.unjudged = len(rows) - int(np.count_nonzero(verdicts[rows]))
        if not is_in_order:
            self.show_rows(rows)
        self.viewport().update()
        self.follow_selection(scroll=False)
        self._is_outdated = False
        in_view = self.order[[*self.places_in(self.viewport().rect())]].tolist()
        self._reasons = {index: self.listing.reason(errors, index) for index in in_view}
        if self.listing.learns:
            self.hold_view()

    def hold_view(self) -> None:
        """The rows in view, and the one that Tab leads to, stay put when the list learns."""
        in_view = self.order[[*self.places_in(self.viewport().rect())]]
        following = self.order[self._cursor : self._cursor + 2]
        self.listing.hold(self.errors.keys[np.append(in_view, following)])

    def step(self, step: int) -> None:
        """Go to the next or previous row. A row that was mended has made way for the next."""
        if len(self.order):
            here = self.selected()
            places = self.places_of(here if len(here) else self._rows_of(self._visited))
            place = (
                int(places[-1 if step > 0 else 0]) + step
                if len(places)
                else self._cursor + min(step, 0)
            )
            self.reveal(int(self.order[place % len(self.order)]))

    def keys_after(self, rows: Ints) -> Ints:
        """Of the errors that follow these on screen."""
        last = self.places_of(rows).max(initial=-1)
        return self.errors.keys[self.order[last + 1 : last + 1 + _LOOK_AHEAD]]

    def go_to_first_of(self, keys: Ints) -> bool:
        """Returns whether any of these errors is still shown."""
        for key in keys.tolist():
            if len(places := self.places_of(self._rows_of(key))):
                self.reveal(self.order.item(places[0]))
                return True
        return False

    def follow_selection(self, scroll: bool = True) -> None:
        self.highlight(self.selected(), scroll)

    def selected(self) -> Ints:
        """The rows of the selected objects or regions."""
        session, errors = self._session, self.errors
        if errors.are_regions:
            return session.rows_of_regions(errors)
        if self._selected[0] is not errors or self._selected[1] is not session.selected_sets:
            self._selected = errors, session.selected_sets, self._rows_of_objects()
        return self._selected[2]

    def _rows_of_objects(self) -> Ints:
        session, errors = self._session, self.errors
        models, chosen = errors.models, np.zeros(len(errors), bool)
        for owner, ids in session.selected_sets.items():
            rows = np.flatnonzero(errors.id == ids[0] if len(ids) == 1 else np.isin(errors.id, ids))
            rows = rows[errors.side[rows] == owner.side]
            if models is None:
                chosen[rows] |= owner in session.review.pair
            elif owner.side != TRUTH:
                chosen[rows] |= models[rows] == owner.number
            else:  # a label may be listed for several models, and one alone is the chosen one's
                in_pair = models[rows] == session.review.pair[-1].number
                chosen[rows] |= in_pair | (len(session.selection) > 1)
        return chosen.nonzero()[0][: 1 if len(session.selection) == 1 else None]

    def choose(self, rows: Ints | list[int]) -> None:
        """Select the objects or regions of these rows. A single one is gone to."""
        if len(rows) == 1:
            self.reveal(int(rows[0]))
            return
        errors, review = self.errors[np.array(rows, np.int64)], self._session.review
        models = errors.models
        others = review.pair[-1].number if models is None else models
        numbers = np.where(errors.side == TRUTH, review.ground_truth.number, others)
        self._session.select_rows(errors, numbers)

    def reveal(self, index: int) -> None:
        errors, session = self.errors, self._session
        self._visited, self._cursor = int(errors.keys[index]), self.places_of([index]).item()
        if not session.choose(self.listing.model_of(errors, index)):
            return
        target = ReviewObject(session.review.pair[errors.side.item(index)], errors.id.item(index))
        session.reveal(target, errors.seed_of(index), self.listing.evidence(errors, index))
        self.visited.emit()

    def reason(self, index: int) -> str:
        """After the user's comment, if there is one."""
        comment = self.listing.note(self.errors, index).comment
        if index not in self._reasons and not self._is_outdated:
            self._reasons[index] = self.listing.reason(self.errors, index)
        reason = self._reasons.get(index, "")
        return f"“{comment}”  {reason}" if comment else reason

    def _outdate(self) -> None:
        self._is_outdated = True

    def _rows_of(self, key: int) -> Ints:
        return np.flatnonzero(self.errors.keys == key)

    def _hidden(self) -> set[str]:
        session, listing = self._session, self.listing
        thresholds, of_maps = (
            session.review.comparison.thresholds,
            session.review.task_spec.scores_stuff,
        )
        applies = {
            "score": session.review.roles.has_confidence and not of_maps,
            "strength": listing.learns,
            "iou": "iou" in thresholds,
            "size": session.has_sizes and not of_maps,
            "pixels": of_maps,
        }
        return listing.hidden | {name for name, shown in applies.items() if not shown}

    def _columns(self) -> dict[str, Column]:
        review, listing = self._session.review, self.listing
        names, classes = review.images.names, review.classes
        return {
            "verdict": Column(
                "✓",
                lambda i: verdict_caption(VERDICTS[self.verdicts[i]], review),
                lambda: self.verdicts,
                4,
                icon=lambda i: verdict_icon(v) if (v := VERDICTS[self.verdicts[i]]) else None,
                tip=tr("Your verdict"),
                icon_only=True,
            ),
            "kind": Column(
                tr("Kind"),
                lambda i: listing.caption(self.errors, i),
                lambda: listing.kinds_of(self.errors),
                19,
                icon=lambda i: object_swatch(self.errors.side[i], self.errors.kind[i]),
            ),
            "class": Column(
                tr("Class"),
                lambda i: classes[self.errors.label[i]],
                lambda: alphabetical(classes)[self.errors.label],
                24 if "reason" in listing.hidden else 12,
                cut=AS_NAME,
            ),
            "score": number_column(
                tr("Conf."), lambda: self.errors.score, 7, tr("The prediction's confidence")
            ),
            "strength": number_column(
                tr("Strength"),
                lambda: getattr(self.errors, "strength", self.errors.score),
                10,
                tr(_STRENGTH),
            ),
            "iou": number_column(
                review.task_spec.measure,
                lambda: self.errors.iou,
                6,
                tr("With the object in the reason"),
            ),
            "size": Column(
                tr("Size"),
                lambda i: tr(_SIZES[size_classes(self.errors.area[i])]),
                lambda: self.errors.area,
                9,
            ),
            "pixels": Column(
                tr("Pixels"),
                lambda i: f"{self.errors.area[i]:,.0f}",
                lambda: self.errors.area,
                10,
                numeric=True,
            ),
            "image": Column(
                tr("Image"),
                lambda i: names[self.errors.image[i]],
                lambda: self._session.image_order[self.errors.image],
                0 if "reason" in listing.hidden else 17,
                cut=AS_FILE,
            ),
            "reason": Column(
                tr("Reason"),
                self.reason,
                icon=lambda i: comment_icon() if listing.note(self.errors, i).comment else None,
                tip=tr(review.roles.reasons_explained),
            ),
        }

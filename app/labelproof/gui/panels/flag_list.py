"""The list of flags."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEvent, QModelIndex, Qt
from PySide6.QtGui import QCursor, QKeyEvent

from labelproof.data.arrays import Bools
from labelproof.data.words import tr
from labelproof.gui.canvas.flagging import amend_flag
from labelproof.gui.session import Session
from labelproof.gui.tables import Column, Table, alphabetical
from labelproof.review import ReviewObject
from labelproof.review.flags import KINDS, Flagged
from labelproof.review.selection import Query

_AROUND_SPOT = 0.06  # of the image's longer side
_DELETING = Qt.Key.Key_Delete, Qt.Key.Key_Backspace


class FlagList(Table):
    def __init__(self, session: Session) -> None:
        self.kind: int | None = None
        self.kind_captions = dict(enumerate(map(tr, KINDS.values())))
        self._session = session
        self._flags: list[Flagged] = []
        names = session.review.images.names
        super().__init__(
            [
                self._column(tr("Image"), lambda flag: names[flag.image], 26),
                self._column(tr("Kind"), lambda flag: flag.caption, 17),
                self._column(tr("On"), _subject, 20),
                self._column(tr("Comment"), lambda flag: flag.comment, 0),
                self._column(tr("Reviewer"), lambda flag: flag.reviewer, 14),
            ],
            multi=True,
        )
        self.row_picked.connect(self._reveal)
        self.doubleClicked.connect(self._amend)

    def refresh(self, query: Query) -> None:
        self._flags = list(self._session.review.flags)
        self.empty_text = (
            tr("None fit the filters.")
            if self._flags
            else tr("Flag a label, a spot, a region or an image, and it is listed here.")
        )
        self.show_rows(np.flatnonzero(self._fitting(query)))

    def step(self, step: int) -> None:
        if len(self.order):
            chosen = self.selectionModel().hasSelection()
            place = (self.currentIndex().row() + step) % len(self.order) if chosen else 0
            self.highlight([index := int(self.order[place])])
            self._reveal(index)

    def remove_chosen(self) -> None:
        places = self.selectionModel().selectedRows()
        chosen = [self._flags[self.order[place.row()]] for place in places]
        self.clearSelection()
        self._session.edit(lambda review: review.flags.remove(chosen))

    def event(self, event: QEvent) -> bool:
        """Here Del removes flags, and must not delete the labels that they are on."""
        deletes = isinstance(event, QKeyEvent) and event.key() in _DELETING
        if deletes and event.type() == QEvent.Type.KeyPress:
            self.remove_chosen()
        elif deletes:
            event.accept()
        return deletes or super().event(event)

    def _column(self, title: str, text: Callable[[Flagged], str], width: int) -> Column:
        return Column(
            title,
            lambda index: text(self._flags[index]),
            lambda: alphabetical(list(map(text, self._flags))),
            width,
        )

    def _fitting(self, query: Query) -> Bools:
        """A flag that is on no label shows only while no filter on objects is set."""
        review, flags = self._session.review, self._flags
        fits = query.images(review)[[flag.image for flag in flags]]
        if self.kind is not None:
            fits &= np.array([flag.kind == list(KINDS)[self.kind] for flag in flags], np.bool_)
        if replace(query, image=None, split=None, excluded=None, reviewed=None) == Query():
            return fits
        fitting = set()
        for side, owner in enumerate(review.pair):
            ids = np.unique([f.target.id for f in flags if f.target and f.target.owner is owner])
            rows = query.rows(review, review.comparison.listed(side, ids.astype(np.int64)))
            fitting |= {ReviewObject(owner, row) for row in ids[rows].tolist()}
        return fits & np.array([flag.target in fitting for flag in flags], np.bool_)

    def _reveal(self, index: int) -> None:
        session, flag = self._session, self._flags[index]
        if flag.target and not flag.target.deleted and flag.target.owner in session.review.pair:
            session.reveal(flag.target)
            return
        session.look_at(flag.image, [])
        width, height = session.review.images.size(flag.image)
        left, top, right, bottom = flag.box or (0, 0, width, height)
        margin = _AROUND_SPOT * max(width, height) * (left == right)
        session.zoom_requested.emit(
            [(left - margin, top - margin, right + margin, bottom + margin)]
        )

    def _amend(self, index: QModelIndex) -> None:
        amend_flag(self._session, self._flags[self.order[index.row()]], QCursor.pos())


def _subject(flag: Flagged) -> str:
    if flag.target:
        return flag.target.label
    if flag.box is None:
        return tr("The whole image")
    return tr("A spot") if flag.box[:2] == flag.box[2:] else tr("A region")

"""Giving verdicts: on which errors, and where to go next."""

from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.gui.gallery.gallery import Gallery
from labelproof.gui.panels.errors import ErrorPanels
from labelproof.gui.panels.listings import Listing
from labelproof.gui.session import Session
from labelproof.metrics.errors import Errors
from labelproof.metrics.kinds import FIRST_ERROR
from labelproof.review.triage import Subject, Verdict


class Targets(NamedTuple):
    listing: Listing
    errors: Errors

    @property
    def subjects(self) -> list[Subject]:
        triage, errors = self.listing.review.triage, self.errors
        return [s for rows in self.listing.by_model(errors) for s in triage.subjects(errors[rows])]


class Triaging:
    def __init__(self, session: Session, panels: ErrorPanels, gallery: Gallery) -> None:
        self._session, self._panels, self._gallery = session, panels, gallery

    @property
    def targets(self) -> Targets:
        """The chosen rows of the list in front or, without any, the errors among the selection."""
        if (table := self._panels.table) and len(rows := self._rows):
            return Targets(table.listing, table.errors[rows])
        plain = Listing(self._session.review, "selection", "", lambda *_: self._selected_errors())
        return Targets(plain, plain.errors(None))

    def judge(self, verdict: Verdict | None) -> None:
        session = self._session
        self._panels.catch_up()
        (listing, errors), table, rows = self.targets, self._panels.table, self._rows
        if not len(errors):
            session.said.emit("Choose an error first. Tab goes to the next one.")
            return
        following = table.keys_after(rows) if table and len(rows) else None
        if session.edit_many("Judging", len(errors), lambda _: listing.judge(errors, verdict)):
            self._panels.catch_up()
            if table and verdict and following is not None and not table.go_to_first_of(following):
                session.said.emit("That was the last one in this list.")

    def comment(self, targets: Targets, text: str) -> None:
        self._session.edit_many(
            "Commenting", len(targets.errors), lambda r: r.triage.comment(targets.subjects, text)
        )

    @property
    def _rows(self) -> Ints:
        if self._session.view.gallery and len(rows := self._gallery.rows):
            return rows
        return table.selected() if (table := self._panels.table) else np.empty(0, np.int64)

    def _selected_errors(self) -> Errors:
        session, comparison = self._session, self._session.review.comparison
        if session.region:
            regions = comparison.misses(session.image)
            return regions[session.rows_of_region(regions)]
        judged = session.scored and session.review.task != "semantic"
        selection, parts = session.selection if judged else [], []
        for owner in session.review.pair:
            ids = [target.id for target in selection if target.owner is owner]
            parts.append(comparison.listed(owner.side, np.array(ids, np.int64)))
        errors = sum(parts[1:], parts[0])
        return errors[errors.kind >= FIRST_ERROR]

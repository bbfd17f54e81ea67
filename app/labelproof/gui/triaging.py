"""Giving verdicts: on which errors, and where to go next."""

from functools import partial
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.progress import Progress
from labelproof.gui.gallery.gallery import Gallery
from labelproof.gui.panels.errors import ErrorPanels
from labelproof.gui.panels.listings import Listing
from labelproof.gui.session import Session
from labelproof.metrics.outcomes import FIRST_ERROR, Errors
from labelproof.review.triage import Verdict


class Targets(NamedTuple):
    """Some rows of a list."""

    listing: Listing
    among: Errors
    rows: Ints

    @property
    def keys(self) -> Ints:
        return self.among.keys[self.rows]

    def judge(self, verdict: Verdict | None, progress: Progress) -> None:
        self.listing.judge(self.among[self.rows], verdict, progress)

    def comment(self, text: str) -> None:
        review, errors = self.listing.review, self.among[self.rows]
        by_model = self.listing.by_model(errors)
        subjects = [each for rows in by_model for each in review.triage.subjects(errors[rows])]
        review.triage.comment(subjects, text)


class Triaging:
    def __init__(self, session: Session, panels: ErrorPanels, gallery: Gallery) -> None:
        self._session, self._panels, self._gallery = session, panels, gallery

    @property
    def targets(self) -> Targets:
        """The chosen rows of the list in front or, without any, the errors among the selection."""
        if table := self._panels.table:
            in_gallery = self._session.view.gallery and self._gallery.chosen.any()
            if len(rows := self._gallery.rows if in_gallery else table.selected()):
                return Targets(table.listing, table.errors, rows)
        errors = self._selected_errors()
        plain = Listing(self._session.review, "selection", "", lambda *_: errors)
        return Targets(plain, errors, np.arange(len(errors)))

    def judge(self, verdict: Verdict | None) -> None:
        session = self._session
        self._panels.catch_up()
        targets, table = self.targets, self._panels.table
        if not len(targets.rows):
            session.said.emit("Choose an error first. Tab goes to the next one.")
            return
        following = None
        if table and verdict and targets.listing is table.listing:
            following = table.keys_after(targets.rows)
        if session.edit_many("Judging", len(targets.rows), partial(targets.judge, verdict)):
            self._panels.catch_up()
            if table and following is not None and not table.go_to_first_of(following):
                session.said.emit("That was the last one in this list.")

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

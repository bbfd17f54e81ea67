"""Giving verdicts and comments: on which errors or objects, and where to go next."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QLineEdit, QSizePolicy, QToolButton

from labelproof.data.arrays import Ints
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.gui.icons import verdict_caption, verdict_icon
from labelproof.gui.jobs import Later
from labelproof.gui.panels.error_panels import ErrorPanels
from labelproof.gui.panels.listings import Listing
from labelproof.gui.session import Session
from labelproof.gui.widgets import ShortLabel, column, row, tooltip
from labelproof.metrics.outcomes import FIRST_ERROR, Errors
from labelproof.review.notes import Note, Verdict


class Chosen(NamedTuple):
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


_TYPING_PAUSE = 1500  # ms after which a comment is stored, finished or not


class VerdictBar(QFrame):
    def __init__(
        self, session: Session, panels: ErrorPanels, actions: Mapping[str, QAction]
    ) -> None:
        super().__init__()
        self._session, self._panels = session, panels
        self._commented = self._chosen()
        self.buttons: dict[Verdict, QToolButton] = {}
        for verdict in Verdict:
            action, button = actions[verdict], QToolButton()
            button.setCheckable(True)
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
            button.clicked.connect(action.trigger)
            button.clicked.connect(self.refresh)
            self.buttons[verdict] = button
        self._keys = {verdict: actions[verdict].shortcut().toString() for verdict in Verdict}
        self.comment = QLineEdit(
            placeholderText=tr("Comment  ({key})", key=actions["comment"].shortcut().toString())
        )
        self.comment.editingFinished.connect(self._store_comment)
        pause = Later(self, self._store_comment)
        self.comment.textEdited.connect(lambda: pause.start(_TYPING_PAUSE))
        self.comment.returnPressed.connect(self.comment.clearFocus)
        self.hint = ShortLabel("muted")
        buttons = row(*self.buttons.values(), spacing=4)
        self.setLayout(column(buttons, self.hint, self.comment, spacing=4))
        self.hint.setVisible(session.scored)
        for signal in session.selection_changed, session.refreshed, session.view_changed:
            signal.connect(self.refresh)
        for signal in panels.visited, panels.listed:
            signal.connect(self.refresh)
        for signal in session.pair_changed, session.view_changed:
            signal.connect(self._word_buttons)
        self._word_buttons()
        self.refresh()

    def judge(self, verdict: Verdict | None) -> None:
        session = self._session
        self._panels.catch_up()
        chosen, table = self._errors_among(self._chosen()), self._panels.table
        if not len(chosen.rows):
            session.refuse(tr("Choose an error first. Tab goes to the next one."))
            return
        following = None
        if table and verdict and chosen.listing is table.listing:
            following = table.keys_after(chosen.rows)
        if session.edit_many(tr("Judging"), len(chosen.rows), partial(chosen.judge, verdict)):
            self._panels.catch_up()
            if table and following is not None and not table.go_to_first_of(following):
                session.said.emit(tr("That was the last one in this list."))

    def start_comment(self) -> None:
        self.refresh()
        if self.comment.isEnabled():
            self.comment.setFocus()
            self.comment.end(False)
        else:
            self._session.refuse(tr("Comments are for the two sets that are being compared."))

    def refresh(self) -> None:
        if self._session.in_gesture:
            return
        listing, errors, rows = chosen = self._chosen()
        if self.comment.hasFocus() and np.array_equal(chosen.keys, self._commented.keys):
            return  # the user is typing
        self._store_comment()
        self._commented, judged = chosen, self._errors_among(chosen).rows
        note, hint = listing.note(errors, rows.item()) if len(rows) == 1 else Note(), ""
        if len(judged) > 1:
            hint = tr("{count:,} errors chosen", count=len(judged))
        elif len(judged):
            hint = f"{self._keys[Verdict.LABEL_WRONG]}: {listing.correction(errors, judged.item())}"
        self.hint.setText(hint)
        self.comment.setEnabled(len(rows) > 0)
        self.comment.setText(note.comment)
        self.comment.setCursorPosition(0)
        for verdict, button in self.buttons.items():
            button.setEnabled(len(judged) > 0)
            button.setVisible(self._session.scored or len(judged) > 0)
            button.setChecked(verdict == note.verdict)

    def _chosen(self) -> Chosen:
        """The selection, as rows of the list in front if that has all of it."""
        session, table = self._session, self._panels.table
        if table and len(rows := table.selected()) >= max(session.selection_size, 1):
            return Chosen(table.listing, table.errors, rows)
        comparison = session.review.comparison
        if session.has_regions:
            regions = comparison.misses(session.image if session.region else None)
            found = regions[session.rows_of_regions(regions)]
        else:
            parts = []
            for owner in session.review.pair:
                ids = session.selected_sets.get(owner, np.empty(0, np.int64))
                parts.append(comparison.listed(owner.side, ids))
            found = sum(parts[1:], parts[0])
        plain = Listing(session.review, "selection", "", lambda *_: found, errors_only=False)
        return Chosen(plain, found, np.arange(len(found)))

    def _errors_among(self, chosen: Chosen) -> Chosen:
        """Any object can have a comment, but only an error can have a verdict."""
        session, (listing, errors, rows) = self._session, chosen
        if listing.errors_only or session.has_regions:
            return chosen
        are_judged = session.scored and not session.review.task_spec.counts_pixels
        return Chosen(listing, errors, rows[(errors.kind[rows] >= FIRST_ERROR) & are_judged])

    def _word_buttons(self) -> None:
        for verdict, button in self.buttons.items():
            text = verdict_caption(verdict, self._session.review)
            short = text if len(text) <= 14 else f"{text[:6]}…{text[-7:]}"
            button.setText(f"{short}  {self._keys[verdict]}".replace("&", "&&"))
            button.setToolTip(tooltip(text))
            button.setIcon(verdict_icon(verdict))

    def _store_comment(self) -> None:
        """On the errors that were chosen while it was typed."""
        if self.comment.isModified():
            self.comment.setModified(False)
            targets, text = self._commented, self.comment.text()
            self._session.edit_many(
                tr("Commenting"), len(targets.rows), lambda _: targets.comment(text)
            )

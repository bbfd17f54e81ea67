"""The verdict and the comment of the chosen errors."""

from collections.abc import Mapping

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QLineEdit, QSizePolicy, QToolButton

from labelproof.data.words import counted
from labelproof.gui.jobs import Later
from labelproof.gui.session import Session
from labelproof.gui.triaging import Targets, Triaging
from labelproof.gui.verdicts import verdict_caption, verdict_icon
from labelproof.gui.widgets import ShortLabel, column, row, tooltip
from labelproof.review.triage import Note, Verdict

_TYPING_PAUSE = 1500  # ms after which a comment is stored, finished or not


class VerdictBar(QFrame):
    def __init__(
        self, session: Session, triaging: Triaging, actions: Mapping[str, QAction]
    ) -> None:
        super().__init__()
        self._session, self._triaging = session, triaging
        self._targets: Targets = triaging.targets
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
            placeholderText=f"Comment  ({actions['comment'].shortcut().toString()})"
        )
        self.comment.editingFinished.connect(self._store_comment)
        pause = Later(self, self._store_comment)
        self.comment.textEdited.connect(lambda: pause.start(_TYPING_PAUSE))
        self.comment.returnPressed.connect(self.comment.clearFocus)
        self.hint = ShortLabel("muted")
        below = row(self.comment, self.hint, spacing=8)
        below.setStretch(0, 1)
        below.setStretch(1, 1)
        self.setLayout(column(row(*self.buttons.values(), spacing=4), below, spacing=5))
        for signal in session.selection_changed, session.refreshed, session.view_changed:
            signal.connect(self.refresh)
        for signal in session.pair_changed, session.view_changed:
            signal.connect(self._word_buttons)
        self._word_buttons()
        self.refresh()

    def refresh(self) -> None:
        if self._session.in_gesture:
            return
        listing, errors, rows = targets = self._triaging.targets
        if self.comment.hasFocus() and np.array_equal(targets.keys, self._targets.keys):
            return  # the user is typing
        self._store_comment()
        self._targets, note = targets, Note()
        if len(rows) == 1:
            index = rows.item()
            note, correction = listing.note(errors, index), listing.correction(errors, index)
            self.hint.setText(f"{self._keys[Verdict.LABEL_WRONG]}: {correction}")
        else:
            self.hint.setText(f"{counted(len(rows), 'error')} chosen" if len(rows) else "")
        self.setEnabled(len(rows) > 0)
        self.comment.setText(note.comment)
        self.comment.setCursorPosition(0)
        for verdict, button in self.buttons.items():
            button.setChecked(verdict == note.verdict)

    def _word_buttons(self) -> None:
        for verdict, button in self.buttons.items():
            text = verdict_caption(verdict, self._session.review)
            short = text if len(text) <= 12 else text.removesuffix(" wrong")
            short = short if len(short) <= 12 else f"…{short[-11:]}"
            button.setText(f"{short}  {self._keys[verdict]}".replace("&", "&&"))
            button.setToolTip(tooltip(text))
            button.setIcon(verdict_icon(verdict))

    def _store_comment(self) -> None:
        """On the errors that were chosen while it was typed."""
        if self.comment.isModified():
            self.comment.setModified(False)
            targets, text = self._targets, self.comment.text()
            self._session.edit_many(
                "Commenting", len(targets.rows), lambda _: targets.comment(text)
            )

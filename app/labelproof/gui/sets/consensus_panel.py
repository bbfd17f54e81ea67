"""The queue of objects that the annotators dispute, where one key picks a version."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QPushButton

from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.gui.icons import swatch
from labelproof.gui.session import Session
from labelproof.gui.sets.live_panel import LivePanel
from labelproof.gui.tables import Column, Table
from labelproof.gui.widgets import STRETCH, Choice, button, column, framed, label, row
from labelproof.report import look
from labelproof.review.history import Edit
from labelproof.review.notes import ObjectKey
from labelproof.review.team import Dispute

_MOST_VERSIONS = 100


class ConsensusPanel(LivePanel[list[Dispute]]):
    def __init__(self, session: Session, actions: Mapping[str, QAction]) -> None:
        super().__init__(session)
        self._consensus, names = self.review.team.consensus, self.review.images.names
        self._disputes: list[Dispute] = []
        self._places: dict[ObjectKey, int] = {}
        self._place: int | None = None
        """The dispute that the canvas shows."""
        self._last: int | None = None
        self.table = Table(
            [
                Column(tr("Image"), lambda i: names[self._disputes[i].image], width=18),
                Column(tr("Dispute"), lambda i: self._disputes[i].reason),
                Column(tr("Chosen"), lambda i: self._decision(self._disputes[i]), width=15),
            ]
        )
        self.table.empty_text = tr("No object is disputed.")
        if self.review.task_spec.counts_pixels:
            self.table.empty_text = tr("Semantic maps have no queue: each pixel is voted on.")
        annotators = self.review.team.annotators
        self.quorum, self.count = Choice(10), label(role="muted")
        self._votes = {
            votes: tr("{votes} of {all}", votes=votes, all=len(annotators))
            for votes in range(1, len(annotators) + 1)
        }
        self.with_open = QCheckBox(tr("Export unsettled images too"))
        self.with_open.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.with_open.setChecked(self._consensus.with_open_disputes)
        self.with_open.toggled.connect(partial(setattr, self._consensus, "with_open_disputes"))
        self.buttons: dict[int, QPushButton] = {}
        for number in *range(1, len(annotators) + 1), 0:
            self.buttons[number] = button("", partial(self.pick, number), "version")
        for number, owner in enumerate(annotators, 1):
            self.buttons[number].setIcon(swatch(look.set_colour(owner.number)))
        self.buttons[0].setText("0   " + tr("Leave it out"))
        self.keep_each = button(
            "Y   " + tr("They are separate objects: keep each"), self.keep_apart, "version"
        )
        for each in *self.buttons.values(), self.keep_each:
            each.setCheckable(True)
        self._hint = label(role="muted", wrap=True)
        export = button(tr("Export Consensus…"), actions["consensus"].trigger, "primary")
        top = row(
            label(tr("Quorum")),
            self.quorum,
            self.count,
            STRETCH,
            margins=(10, 6),
            spacing=8,
        )
        card = framed(
            column(self._hint, *self.buttons.values(), self.keep_each, margins=(10, 8), spacing=4),
            "card",
        )
        self.setLayout(
            column(
                top,
                self.table,
                column(card, row(self.with_open, STRETCH, export), margins=(8, 8), spacing=8),
            )
        )

        self.table.row_picked.connect(self._go_to)
        session.stepped.connect(self._follow_step)
        session.selection_changed.connect(self._follow_selection)
        self.quorum.activated.connect(self._set_quorum)
        self._show_versions()

    def work_out(self, progress: Progress) -> list[Dispute]:
        self.review.read_maps(progress=progress)
        return self._consensus.disputes

    def present(self, facts: list[Dispute]) -> None:
        self._disputes = facts
        self._places = {key: place for place, each in enumerate(facts) for key in each.key}
        self.table.show_rows(np.arange(len(facts)))
        self.quorum.offer(tr("Majority"), self._votes, self._consensus.quorum)
        self.count.setText(
            tr("{open:,} of {all:,} open", open=len(self._consensus.undecided), all=len(facts))
        )
        self._follow_selection()

    def step(self, step: int) -> None:
        self.refresh()
        if self._disputes:
            self._go_to(0 if self._last is None else (self._last + step) % len(self._disputes))

    def _follow_selection(self) -> None:
        """The keys rule on the dispute of what is selected on the canvas, and on no other."""
        session = self.session
        keys = [(each.owner.number, each.id) for each in session.selection[:_MOST_VERSIONS]]
        places = {self._places.get(key) for key in keys}
        place = places.pop() if len(places) == 1 else None
        is_shown = place is not None and self._disputes[place].image == session.image
        self._place = place if is_shown else None
        self._last = self._place if is_shown else self._last
        if self.isVisible():
            self.table.highlight([] if self._place is None else [self._place])
            self._show_versions()

    def pick(self, number: int) -> None:
        """Take the version with that number, or with 0 none."""
        if dispute := self._current():
            version = next((each for each in dispute.versions if each.number == number), None)
            if version or not number:
                self.session.edit(lambda _: self._consensus.decide(dispute, version))
                self._go_on()
            else:
                self.session.refuse(
                    tr("There is no version {number} here. 0 leaves the object out.", number=number)
                )

    def keep_apart(self) -> None:
        if dispute := self._current():
            if len(dispute.parts) > 1:
                self.session.edit(lambda _: self._consensus.keep_apart(dispute))
                self._go_on()
            else:
                self.session.refuse(tr("These versions are of one object, so choose one of them."))

    def _current(self) -> Dispute | None:
        self.refresh()
        if self._place is None:
            self.session.refuse(tr("Choose a dispute first. Tab goes to the next one."))
            return None
        return self._disputes[self._place]

    def _go_on(self) -> None:
        """To the next open dispute."""
        place = self._place or 0
        for later in *range(place + 1, len(self._disputes)), *range(place):
            if not self._consensus.is_decided(self._disputes[later]):
                self._go_to(later)
                return
        self._show_versions()
        self.session.said.emit(tr("Every dispute is settled."))

    def _go_to(self, place: int) -> None:
        dispute = self._disputes[place]
        self.session.look_at(dispute.image, [version.object for version in dispute.versions])
        self.session.zoom_to_selection()

    def _follow_step(self, edit: Edit) -> None:
        keys = [mark.key for mark in edit.marks if mark.table == "decisions"]
        for place, dispute in enumerate(self._disputes if keys and self.isVisible() else []):
            if any(part.key == keys[0] for part in dispute.parts):
                self._go_to(place)

    def _show_versions(self) -> None:
        dispute = None if self._place is None else self._disputes[self._place]
        versions = dispute.versions if dispute else []
        labels = {version.number: version.object.label for version in versions}
        for number, owner in enumerate(self.review.team.annotators, 1):
            said = f": {labels.get(number, tr('nothing'))}" if versions else ""
            self.buttons[number].setText(f"{number}   {owner.name}{said}".replace("&", "&&"))
            self.buttons[number].setEnabled(number in labels)
        self.buttons[0].setEnabled(bool(versions))
        self.keep_each.setEnabled(dispute is not None and len(dispute.parts) > 1)
        self._mark_choice(dispute)
        self._hint.setText(dispute.reason if dispute else tr("Tab goes to the first dispute."))

    def _mark_choice(self, dispute: Dispute | None) -> None:
        is_decided = dispute is not None and self._consensus.is_decided(dispute)
        taken = [each.number for each in self._consensus.taken(dispute)] if dispute else []
        for number, each in self.buttons.items():
            each.setChecked(is_decided and (taken or [0]) == [number])
        self.keep_each.setChecked(len(taken) > 1)

    def _decision(self, dispute: Dispute) -> str:
        taken = " + ".join(version.set.name for version in self._consensus.taken(dispute))
        return taken or tr("Left out") * self._consensus.is_decided(dispute)

    def _set_quorum(self) -> None:
        self._consensus.quorum = self.quorum.currentData()
        self.refresh()

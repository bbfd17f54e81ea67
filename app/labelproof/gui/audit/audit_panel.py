"""An audit in full: the decision, the annotators, the mistakes and the reviewers' disputes."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QPushButton, QStackedWidget

from labelproof.data.boxes import Box
from labelproof.data.objects import Flag
from labelproof.data.progress import Progress
from labelproof.data.words import tr, without_access_key
from labelproof.gui.audit.audit_bar import ROLES, Gauge
from labelproof.gui.session import Session
from labelproof.gui.sets.live_panel import LivePanel, RowTable
from labelproof.gui.tables import AS_FILE, Column, Table
from labelproof.gui.widgets import (
    STRETCH,
    Segmented,
    button,
    column,
    framed,
    label,
    row,
    set_role,
)
from labelproof.metrics.versions import CHANGES
from labelproof.review import ReviewObject
from labelproof.review.audit import Result
from labelproof.review.mistakes import Mistake
from labelproof.review.recheck import FATES, Recheck
from labelproof.review.teamwork import Conflict, ReviewerVersion

_MOST_ANNOTATORS_SHOWN = 4


class _Line(NamedTuple):
    """A row of a list, and where it leads."""

    image: int
    what: str
    detail: str
    box: Box | None
    target: ReviewObject | None = None


class _Lines(Table):
    def __init__(self, session: Session, what: str, detail: str, empty_text: str) -> None:
        self.lines: list[_Line] = []
        self._session, names = session, session.review.images.names
        super().__init__(
            [
                Column(tr("Image"), lambda i: names[self.lines[i].image], width=17, cut=AS_FILE),
                Column(what, lambda i: self.lines[i].what, width=17),
                Column(detail, lambda i: self.lines[i].detail),
            ]
        )
        self.empty_text = empty_text
        self.row_picked.connect(self._go_to)

    def show_lines(self, lines: list[_Line]) -> None:
        self.lines = lines
        self.show_rows(np.arange(len(lines)))

    def _go_to(self, index: int) -> None:
        image, _, _, box, target = self.lines[index]
        self._session.look_at(image, [target] if target and not target.deleted else [])
        if box:
            self._session.zoom_requested.emit([box])


class _Facts(NamedTuple):
    result: Result
    rework: list[Mistake]
    conflicts: list[Conflict]


class AuditPanel(LivePanel[_Facts]):
    def __init__(self, session: Session, actions: Mapping[str, QAction]) -> None:
        super().__init__(session)
        self._conflicts: list[Conflict] = []
        self._conflict: Conflict | None = None
        self.advice, self.summary = label(role="heading", wrap=True), label(role="muted", wrap=True)
        self.gauge = Gauge(200)
        self.draw = button(tr("Draw a Sample…"), actions["audit_draw"].trigger, "primary")
        self.more = button(tr("Draw More"), actions["audit_more"].trigger)
        top = row(self.advice, self.more, self.draw)
        top.setStretchFactor(self.advice, 1)
        card = framed(column(top, self.summary, self.gauge, margins=(12, 10), spacing=6), "card")
        self.annotators = RowTable(
            ("annotator", tr("Annotator"), 0),
            ("images", tr("Images"), 8),
            ("objects", tr("Labels"), 8),
            ("mistakes", tr("Mistakes"), 10),
            ("accuracy", tr("Accuracy"), 10),
        )
        self.mistakes = _Lines(
            session, tr("Mistake"), tr("Details"), tr("Each correction or flag is listed here.")
        )
        self.disputes = _Lines(
            session, tr("Class"), tr("Reviewers"), tr("No two reviewers have changed one object.")
        )
        self.second = _Lines(session, tr("Now"), tr("Details"), tr("Nothing was to be fixed."))
        self.tabs, self._lists = (
            Segmented(["", "", tr("Since the first delivery")]),
            QStackedWidget(),
        )
        for each in self.mistakes, self.disputes, self.second:
            self._lists.addWidget(each)
        self.versions: list[QPushButton] = []
        self.keep = button(tr("Keep What Is Shown"), self._settle, "primary")
        self._hint = label(tr("Show each reviewer's version, and keep one."), "muted", wrap=True)
        self._choices = column(self._hint, row(STRETCH, self.keep), margins=(10, 8), spacing=4)
        self._dispute_card = framed(self._choices, "card")
        self._second_summary = label(role="strong", wrap=True)
        footer = (
            button(without_access_key(actions[name].text()), actions[name].trigger, "compact")
            for name in ("rework", "audit_second", "audit_merge")
        )
        self.setLayout(
            column(
                column(card, margins=(8, 8)),
                self.annotators,
                row(self.tabs, STRETCH, margins=(8, 6)),
                self._lists,
                column(
                    self._second_summary,
                    self._dispute_card,
                    row(*footer, STRETCH),
                    margins=(8, 8),
                    spacing=8,
                ),
            )
        )
        self.tabs.chosen.connect(self._show_list)
        self.disputes.row_picked.connect(self._choose_conflict)
        earlier = self.review.audit.earlier
        self.tabs.buttons[2].setVisible(earlier is not None)
        if earlier:
            self.second.show_lines(_second_lines(earlier))
            self._second_summary.setText(earlier.summary)
        self.show_list(2 if earlier else 0)

    def show_list(self, index: int) -> None:
        self.tabs.buttons[index].setChecked(True)
        self._show_list(index)

    def work_out(self, progress: Progress) -> _Facts:
        self.review.read_maps(progress=progress)
        audit = self.review.audit
        return _Facts(audit.result(), audit.rework(), self.review.teamwork.conflicts)

    def present(self, facts: _Facts) -> None:
        result, has_sample = facts.result, bool(self.review.audit.sample)
        invitation = tr(
            "Check a random sample of the images. Each correction or flag counts as a mistake, "
            "and the decision follows as you go."
        )
        self.advice.setText(result.advice if has_sample else tr("Accept or reject these labels"))
        set_role(self.summary, ROLES[result.decision] if result.decision != "more" else "muted")
        self.summary.setText(result.summary if has_sample else invitation)
        self.gauge.show_result(result)
        self.gauge.setVisible(has_sample)
        self.draw.setVisible(not has_sample or result.is_outdated)
        self.more.setVisible(
            self.draw.isHidden() and result.decision == "more" and not result.images_left
        )
        tallies = result.per_annotator.items()
        self.annotators.show_table(
            [{"annotator": name, **vars(own), "accuracy": own.accuracy} for name, own in tallies]
        )
        self.annotators.show_at_most(min(len(tallies), _MOST_ANNOTATORS_SHOWN))
        self.annotators.setVisible(bool(tallies))
        self.mistakes.show_lines(
            [_Line(m.image, m.caption, self._details(m), m.box, m.target) for m in facts.rework]
        )
        self._conflicts = facts.conflicts
        self.disputes.show_lines(list(map(_conflict_line, facts.conflicts)))
        self.tabs.buttons[0].setText(tr("Mistakes {count:,}", count=len(facts.rework)))
        self.tabs.buttons[1].setText(tr("Disputes {count:,}", count=len(facts.conflicts)))
        open_keys = [conflict.key for conflict in facts.conflicts]
        if not (self._conflict and self._conflict.key in open_keys):
            self._choose_conflict(None)

    def _details(self, mistake: Mistake) -> str:
        name = mistake.label
        if mistake.kind == "wrong_class" and mistake.delivered and mistake.corrected:
            name = f"{self.review.classes[mistake.delivered.label[0]]} → {name}"
        return _joined(name, mistake.comment, mistake.reviewer)

    def _show_list(self, index: int) -> None:
        self._lists.setCurrentIndex(index)
        self._dispute_card.setVisible(index == 1 and self._conflict is not None)
        self._second_summary.setVisible(index == 2)

    def _choose_conflict(self, index: int | None) -> None:
        self._conflict = None if index is None else self._conflicts[index]
        for each in self.versions:
            each.hide()
            each.deleteLater()
        versions = self._conflict.versions if self._conflict else []
        self.versions = [
            button(self._caption(version).replace("&", "&&"), partial(self._try, at), "version")
            for at, version in enumerate(versions)
        ]
        for at, each in enumerate(self.versions, 1):
            self._choices.insertWidget(at, each)
        self._show_list(self.tabs.index)

    def _caption(self, version: ReviewerVersion) -> str:
        objects, name = version.objects, version.reviewer or tr("This review")
        if len(objects) > 1:
            return tr("{name}: the whole map", name=name)
        if objects.flags[0] & Flag.DELETED:
            return tr("{name}: deleted", name=name)
        x, y, width, height = objects.xywh[0].tolist()
        return tr(
            "{name}: {label}, {width:.0f} × {height:.0f} at {x:.0f}, {y:.0f}",
            name=name,
            label=self.review.classes[objects.label[0]],
            x=x,
            y=y,
            width=width,
            height=height,
        )

    def _try(self, version: int) -> None:
        if conflict := self._conflict:
            self.session.edit(lambda review: review.teamwork.try_version(conflict, version))
            shown = [target for target in conflict.targets[:1] if not target.deleted]
            self.session.look_at(conflict.image, shown)

    def _settle(self) -> None:
        if conflict := self._conflict:
            self.session.edit(lambda review: review.teamwork.settle(conflict))


def _joined(*parts: str | None) -> str:
    return "  ·  ".join(filter(None, parts)).replace("\n", " ")


def _conflict_line(conflict: Conflict) -> _Line:
    target, names = (
        conflict.targets[0],
        (v.reviewer or tr("This review") for v in conflict.versions),
    )
    is_one = len(conflict.targets) == 1
    what = target.label if is_one else tr("Label map")
    return _Line(conflict.image, what, ", ".join(names), target.box if is_one else None, target)


def _second_lines(found: Recheck) -> list[_Line]:
    """What needs another look comes first."""
    worst_first = sorted(found.mistakes, key=lambda each: -[*FATES].index(each[1]))
    lines = [
        _Line(m.image, tr(FATES[fate]), _joined(m.caption, m.label, m.comment), m.box)
        for m, fate in worst_first
    ]
    lines += [
        _Line(image, ", ".join(tr(CHANGES[kind]) for kind in kinds), name, box)
        for image, kinds, name, box in found.other_changes
    ]
    moved = (line._replace(image=found.in_second.item(line.image)) for line in lines)
    return [line for line in moved if line.image >= 0]

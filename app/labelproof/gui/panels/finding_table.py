"""The list of findings: about the files, the dataset as a whole, and the photos."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import QModelIndex, Signal
from PySide6.QtGui import QIcon

from labelproof.data.arrays import Ints
from labelproof.data.problems import SEVERITIES, Finding
from labelproof.data.words import tr
from labelproof.gui.icons import icon
from labelproof.gui.session import Session
from labelproof.gui.tables import AS_NAME, Column, Table, alphabetical, number_column
from labelproof.gui.theme import theme
from labelproof.review import ReviewObject
from labelproof.review.selection import Query, all_findings


class FindingTable(Table):
    opened = Signal(object)
    """The user wants to see all that this finding is about."""

    def __init__(self, session: Session) -> None:
        self.kind: int | None = None
        self.kind_captions = dict(enumerate((tr("Errors"), tr("Warnings"), tr("Notes"))))
        self._session = session
        self.findings: list[Finding] = []
        self._subjects: list[Ints] = []
        """Per finding, the objects or else the images that it is about and that fit the filters."""
        self._counts = np.empty(0, np.int64)
        super().__init__(
            [
                Column(
                    tr("Finding"),
                    lambda i: self.findings[i].code,
                    lambda: alphabetical([finding.code for finding in self.findings]),
                    25,
                    icon=self._icon,
                    tip=tr("Double-click a finding to see what it is about, or to repair it."),
                ),
                number_column(tr("Count"), lambda: self._counts, 8),
                Column(tr("First place"), self._place, width=30, cut=AS_NAME),
                Column(tr("Message"), self._message),
            ]
        )
        self.empty_text = tr("No findings here.")
        self.doubleClicked.connect(self._open)
        self.row_picked.connect(self._reveal)

    def refresh(self, query: Query) -> None:
        """Findings about whole files show only while no filter is set."""
        query = replace(query, verdicts=None, commented=None, finding=None)
        self.findings = sorted(
            all_findings(self._session.review),
            key=lambda each: (not each.blocking, SEVERITIES.index(each.severity)),
        )
        self._subjects = [self._fitting(finding, query) for finding in self.findings]
        counts = [
            finding.count if query == Query() else len(subjects)
            for finding, subjects in zip(self.findings, self._subjects, strict=True)
        ]
        self._counts = np.array(counts, np.int64)
        severity = np.array([SEVERITIES.index(finding.severity) for finding in self.findings])
        self.show_rows(
            np.flatnonzero((self._counts > 0) & (self.kind is None or severity == self.kind))
        )

    def step(self, step: int) -> None:
        """Go through what the chosen finding is about, and then on to the next finding."""
        if not len(self.order):
            return
        place = self.currentIndex().row() if self.selectionModel().hasSelection() else None
        if place is not None:
            index, session = int(self.order[place]), self._session
            ids, finding = self._subjects[index], self.findings[index]
            selected = [o.id for o in session.selection[:1] if o.owner.side == finding.side]
            for current in [session.image] if len(finding.images) else selected:
                if len(beyond := ids[ids > current] if step > 0 else ids[ids < current][::-1]):
                    self._reveal(index, int(beyond[0]))
                    return
        index = int(self.order[0 if place is None else (place + step) % len(self.order)])
        self.highlight([index])
        self._reveal(index)

    def _fitting(self, finding: Finding, query: Query) -> Ints:
        rows, review = finding.objects, self._session.review
        if len(images := finding.images):
            return (
                images if query == Query() else np.intersect1d(images, query.chosen_images(review))
            )
        if finding.side is None or query == Query():
            return rows
        return rows[query.rows(review, review.comparison.listed(finding.side, rows))]

    def _reveal(self, index: int, subject: int | None = None) -> None:
        finding, session = self.findings[index], self._session
        for chosen in self._subjects[index][:1].tolist() if subject is None else [subject]:
            if len(finding.images):
                session.show_image(chosen)
            elif finding.side is not None:
                target = ReviewObject(session.review.pair[finding.side], chosen)
                if not target.deleted:
                    session.reveal(target)

    def _message(self, index: int) -> str:
        finding = self.findings[index]
        return " ".join([finding.message, *[tr("Double-click to repair.")] * bool(finding.repair)])

    def _open(self, index: QModelIndex) -> None:
        finding = self.findings[self.order[index.row()]]
        if finding.repair:
            self._session.repair_requested.emit()
        elif len(finding.objects) or len(finding.images):
            self.opened.emit(finding)

    def _place(self, index: int) -> str:
        finding = self.findings[index]
        return ", ".join(filter(None, [Path(finding.file).name, finding.where]))

    def _icon(self, index: int) -> QIcon:
        name, colour = {
            "error": ("alert-circle", theme().bad),
            "warning": ("alert", theme().warning),
            "note": ("info", theme().muted),
        }[self.findings[index].severity]
        return icon(name, colour)

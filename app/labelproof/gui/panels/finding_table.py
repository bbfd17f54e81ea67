"""The list of format findings."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtGui import QIcon

from labelproof.data.arrays import Ints
from labelproof.data.problems import SEVERITIES, Finding
from labelproof.gui.icons import icon
from labelproof.gui.session import Session
from labelproof.gui.tables import Column, Table, alphabetical, number_column
from labelproof.gui.theme import theme
from labelproof.review import ReviewObject
from labelproof.review.selection import Query


class FindingTable(Table):
    def __init__(self, session: Session) -> None:
        self.kind: int | None = None
        self.kind_captions = {
            index: f"{name.capitalize()}s" for index, name in enumerate(SEVERITIES)
        }
        self._session = session
        self._findings: list[Finding] = []
        self._objects: list[Ints] = []
        """Per finding, the objects that it is about and that fit the filters."""
        self._counts = np.empty(0, np.int64)
        super().__init__(
            [
                Column(
                    "Finding",
                    lambda i: self._findings[i].code,
                    lambda: alphabetical([finding.code for finding in self._findings]),
                    21,
                    icon=self._icon,
                ),
                number_column("Count", lambda: self._counts, 8),
                Column("First place", self._place, width=34),
                Column("Message", self._message),
            ]
        )
        self.empty_text = "No format findings here."
        self.doubleClicked.connect(self._offer_repair)
        self.row_picked.connect(self._reveal)

    def refresh(self, query: Query) -> None:
        """Findings about whole files show only while no filter on objects is set."""
        self._findings = self._session.review.findings
        self._objects = [self._fitting(finding, query) for finding in self._findings]
        filtered = query != Query()
        counts = [
            len(objects) if filtered else finding.count
            for finding, objects in zip(self._findings, self._objects, strict=True)
        ]
        self._counts = np.array(counts, np.int64)
        severity = np.array([SEVERITIES.index(finding.severity) for finding in self._findings])
        self.show_rows(
            np.flatnonzero((self._counts > 0) & (self.kind is None or severity == self.kind))
        )

    def step(self, step: int) -> None:
        """Go through the objects of the chosen finding, and then on to the next finding."""
        if not len(self.order):
            return
        place = self.currentIndex().row() if self.selectionModel().hasSelection() else None
        if place is not None:
            index = int(self.order[place])
            ids, side = self._objects[index], self._findings[index].side
            for current in (o.id for o in self._session.selection[:1] if o.owner.side == side):
                if len(beyond := ids[ids > current] if step > 0 else ids[ids < current][::-1]):
                    self._reveal(index, int(beyond[0]))
                    return
        index = int(self.order[0 if place is None else (place + step) % len(self.order)])
        self.highlight([index])
        self._reveal(index)

    def _fitting(self, finding: Finding, query: Query) -> Ints:
        rows, review = finding.objects, self._session.review
        if finding.side is None or query == Query():
            return rows
        return rows[query.rows(review, review.comparison.listed(finding.side, rows))]

    def _reveal(self, index: int, object_id: int | None = None) -> None:
        side, ids = self._findings[index].side, self._objects[index]
        if side is not None and len(ids):
            chosen = int(ids[0]) if object_id is None else object_id
            if not (target := ReviewObject(self._session.review.pair[side], chosen)).deleted:
                self._session.reveal(target)

    def _message(self, index: int) -> str:
        finding = self._findings[index]
        return f"{finding.message} Double-click to repair." if finding.repair else finding.message

    def _offer_repair(self, index: QModelIndex) -> None:
        if self._findings[self.order[index.row()]].repair:
            self._session.repair_requested.emit()

    def _place(self, index: int) -> str:
        finding = self._findings[index]
        return ", ".join(filter(None, [Path(finding.file).name, finding.where]))

    def _icon(self, index: int) -> QIcon:
        name, colour = {
            "error": ("alert-circle", theme().bad),
            "warning": ("alert", theme().warning),
            "note": ("info", theme().muted),
        }[self._findings[index].severity]
        return icon(name, colour)

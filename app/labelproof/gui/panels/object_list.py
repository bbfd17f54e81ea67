"""The objects on this image, and the explanation of the selected one."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QIcon
from PySide6.QtWidgets import QFrame, QWidget

from labelproof.data.arrays import Floats, Ints, joined
from labelproof.data.objects import Flag
from labelproof.data.words import tr, tr_count
from labelproof.gui.icons import comment_icon, object_swatch, swatch
from labelproof.gui.panels.attribute_editor import AttributeEditor
from labelproof.gui.session import Session
from labelproof.gui.tables import AS_NAME, Column, Table, alphabetical, number_column
from labelproof.gui.view import class_colour
from labelproof.gui.widgets import STRETCH, ShortLabel, column, framed, label, row, tool_button
from labelproof.metrics.outcomes import FIRST_ERROR, NOBODY, Kind
from labelproof.review import ReviewObject

_ACTIONS = "adopt", "change_class", "crowd", "delete"


class ObjectList(QFrame):
    def __init__(self, session: Session, actions: Mapping[str, QAction], verdicts: QWidget) -> None:
        super().__init__()
        self._session = session
        self._side: Ints
        self._id: Ints
        self._label: Ints
        self._kind: Ints
        self._score: Floats
        self._iou: Floats
        self._letters = session.review.roles.letters
        classes = session.review.classes
        columns = [
            Column(
                tr("Object"),
                self._caption,
                lambda: alphabetical(classes)[self._label],
                icon=self._icon,
                cut=AS_NAME,
                tip=tr(session.review.roles.letters_explained) if session.scored else "",
            )
        ]
        if session.scored:
            columns += [
                Column(
                    tr("Outcome"), self._outcome, lambda: self._kind, 18, icon=self._comment_mark
                ),
                number_column(
                    tr("Conf."), lambda: self._score, 6.5, tr("The prediction's confidence")
                ),
                number_column(
                    session.review.task_spec.measure,
                    lambda: self._iou,
                    6,
                    tr("With its match, or the closest object"),
                ),
            ]
        self.table = Table(columns, multi=True)
        task, roles = session.review.task_spec, session.review.roles
        self.table.setColumnHidden(2, task.scores_stuff or not roles.has_confidence)
        self.table.setColumnHidden(3, not (session.has_sizes or task.compares_pixels))
        self.table.empty_text = tr("Nothing on this image. The tools beside it add labels.")
        self._count = ShortLabel("muted")

        self._name, self._geometry = ShortLabel("strong"), label(role="muted")
        self.reason = label(wrap=True)
        self.reason.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.reason.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 2)
        heading = row(self._name, self._geometry)
        heading.setStretchFactor(self._name, 1)
        buttons = row(
            *(tool_button(actions[name], True) for name in _ACTIONS[not session.scored :]),
            STRETCH,
            spacing=2,
        )
        self.attributes = AttributeEditor(session)
        parts = heading, self.reason, self.attributes, buttons, 2, verdicts
        card = framed(column(*parts, margins=(10, 7), spacing=3), "card")
        title = row(label(tr("This image"), "title"), self._count, margins=(10, 8))
        title.setStretchFactor(self._count, 1)
        self.setLayout(layout := column(title, self.table, column(card, margins=(8, 8))))
        layout.setStretchFactor(self.table, 1)

        self.table.picked.connect(lambda rows: session.select(map(self._object, rows)))
        self.table.doubleClicked.connect(lambda: session.zoom_to_selection())
        self.table.menu_requested.connect(session.menu_requested)
        self.table.resorted.connect(self._follow_selection)
        session.refreshed.connect(self.refresh)
        session.image_changed.connect(self.refresh)
        session.selection_changed.connect(self._follow_selection)
        self.refresh()
        self.attributes.refresh()

    def refresh(self) -> None:
        review, parts = self._session.review, []
        for owner, outcomes in zip(review.pair, review.comparison.outcomes, strict=False):
            objects, rows = owner.annotations.objects, owner.annotations.rows([self._session.image])
            rows = rows[outcomes.kind[rows] != Kind.ABSENT.value]
            score = np.where(objects.has(Flag.SCORED, rows), objects.score[rows], np.nan)
            iou = np.where(outcomes.links.other[rows] == NOBODY, np.nan, outcomes.links.iou[rows])
            side = np.full(len(rows), owner.side)
            parts.append((side, rows, objects.label[rows], outcomes.kind[rows], score, iou))
        columns = joined(parts)
        self._side, self._id, self._label, self._kind, self._score, self._iou = columns
        self.table.show_rows(np.arange(len(self._id)))
        sizes = zip(review.pair, (len(rows) for rows, *_ in parts), strict=True)
        counts = (review.roles.object_count(owner.side, owner.name, n) for owner, n in sizes)
        self._count.setText(", ".join(counts))
        self._follow_selection()

    def _object(self, index: int) -> ReviewObject:
        return ReviewObject(self._session.review.pair[int(self._side[index])], int(self._id[index]))

    def _caption(self, index: int) -> str:
        letter = self._letters[self._side[index]] if self._session.scored else ""
        target = self._object(index)
        return f"{target.label} {letter}#{target.cited}"

    def _icon(self, index: int) -> QIcon:
        if self._session.scored:
            return object_swatch(self._side[index], self._kind[index])
        return swatch(class_colour(self._session.review, self._object(index).label), "solid")

    def _comment_mark(self, index: int) -> QIcon | None:
        triage = self._session.review.triage
        note = triage.notes and triage.notes.get(triage.subject(self._object(index)))
        return comment_icon() if note and note.comment else None

    def _outcome(self, index: int) -> str:
        if self._session.review.task_spec.counts_pixels and self._kind[index] == Kind.MATCH:
            return tr(self._session.review.roles.side_columns[self._side.item(index)])
        match = self._object(index).match if self._kind[index] == Kind.MATCH.value else None
        if match is None:
            return Kind(self._kind[index]).caption
        return tr("Match: {other}", other=f"{self._letters[1 - self._side[index]]}#{match.cited}")

    def _follow_selection(self) -> None:
        selection = self._session.selection
        chosen = np.zeros(len(self._id), bool)
        for side, owner in enumerate(self._session.review.pair):
            if (ids := self._session.selected_sets.get(owner)) is not None:
                chosen |= (self._side == side) & np.isin(self._id, ids)
        self.table.highlight(chosen.nonzero()[0])
        texts = tr("Nothing selected"), "", tr("Click an object. Tab goes through the list below.")
        if (count := self._session.selection_size) == 1:
            texts = self._explain(selection[0])
        elif images := len(self._session.selected_images):
            title = tr_count("{count:,} image selected", "{count:,} images selected", images)
            texts = title, "", tr("The Dataset menu tags or excludes them.")
        elif count:
            images = len(self._session.images_in_hand)
            spread = tr_count("on {count:,} image", "on {count:,} images", images)
            texts = tr("{count:,} selected", count=count), spread, tr("Edits apply to all of them.")
        for widget, text in zip((self._name, self._geometry, self.reason), texts, strict=True):
            widget.setText(text)

    def _explain(self, target: ReviewObject) -> tuple[str, str, str]:
        left, top, right, bottom = target.box
        if region := self._session.region:
            return tr("Wrong region"), "", region.reason
        size, name = (
            f"{right - left:.0f} × {bottom - top:.0f} px",
            f"{target.label} #{target.cited}",
        )
        size = size if self._session.has_sizes or target.has_mask else ""
        if not self._session.scored:
            file, place = target.owner.source.locate(target.id)
            return name, size, ", ".join(filter(None, [Path(file).name, place]))
        measured = self._session.review.task_spec.compares_pixels and not self._session.in_gesture
        if measured and (boundary := target.boundary_iou) is not None:
            size = tr("Boundary IoU {iou:.2f}", iou=boundary)
        owner, is_error = target.owner, target.kind >= FIRST_ERROR
        role = self._session.review.roles.object_title(owner.side, owner.name, is_error)
        return f"{role}: {name}", size, target.reason

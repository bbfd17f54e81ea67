"""The controls of the session's query, which narrows down the lists, the images and the gallery."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFormLayout, QFrame, QToolButton

from labelproof.data.words import tr, tr_later
from labelproof.gui.icons import icon, verdict_caption
from labelproof.gui.panels.attribute_editor import value_text
from labelproof.gui.session import Session
from labelproof.gui.tables import natural
from labelproof.gui.widgets import STRETCH, Choice, Segmented, framed, row, set_role, tooltip
from labelproof.review.notes import VERDICTS
from labelproof.review.selection import Query, all_findings, attribute_values, by_shape

SIZES = tr_later("Small"), tr_later("Medium"), tr_later("Large")
_SHAPES = {
    "box": tr_later("Upright box"),
    "rotated": tr_later("Rotated box"),
    "mask": tr_later("Mask"),
    "pose": tr_later("Pose"),
}
_CONFIDENCES = 0.0, 0.25, 0.5, 0.75, 0.9, 1.0
_MOST_VALUES = 30  # an attribute with more, such as a serial number, is not offered

Options = Mapping[Any, str]
"""Captions, by the value that a field of the query would get."""


def _classes(session: Session) -> Options:
    return dict(sorted(session.review.offered_classes().items(), key=lambda each: natural(each[1])))


def _splits(session: Session) -> Options:
    opened = session.review.summary.sets[0].splits
    return {name: name for name in opened if len(opened) > 1}


def _sizes(session: Session) -> Options:
    has_sizes = session.has_sizes or session.review.task_spec.counts_pixels
    return dict(enumerate(map(tr, SIZES))) if has_sizes else {}


def _shapes(session: Session) -> Options:
    session.review.read_maps()
    labels = session.review.comparison.pairing.truth
    exists = ~labels.objects.has(labels.absent)
    found = [kind for kind, has in by_shape(labels.objects).items() if (has & exists).any()]
    return {kind: tr(_SHAPES[kind]) for kind in found if len(found) > 1}


def _attributes(session: Session) -> Options:
    found = attribute_values(session.review.ground_truth.annotations.objects)
    few = (name for name, values in found.items() if len(values) <= _MOST_VALUES)
    pairs = ((name, value) for name in few for value in (*found[name], None))
    return {(name, value): f"{name}: {value_text(value)}" for name, value in pairs}


def _confidences(session: Session) -> Options:
    bands = pairwise(_CONFIDENCES) if session.scored and session.review.roles.has_confidence else ()
    return {(low, high): f"{low:.2f} – {high:.2f}" for low, high in bands}


def _findings(session: Session) -> Options:
    found = all_findings(session.review)
    return {each.code: each.code for each in found if len(each.objects) or len(each.images)}


def _among(session: Session) -> Options:
    return {among: among.caption} if (among := session.query.among) else {}


def _verdicts(session: Session) -> Options:
    captions = (verdict_caption(verdict, session.review) for verdict in VERDICTS)
    return {
        frozenset([v]): text or tr("No verdict") for v, text in zip(VERDICTS, captions, strict=True)
    }


def _either(yes: str, no: str) -> Callable[[Session], Options]:
    return lambda _: {True: tr(yes), False: tr(no)}


class FilterField(NamedTuple):
    title: str
    options: Callable[[Session], Options]
    """It is not shown without any."""
    is_costly: bool = False
    """Whether its options are collected only when the filters are opened."""


FIELDS = {
    "label": FilterField(tr_later("Class"), _classes),
    "among": FilterField(tr_later("Chart"), _among),
    "split": FilterField(tr_later("Split"), _splits, True),
    "size": FilterField(tr_later("Size"), _sizes),
    "shape": FilterField(tr_later("Shape"), _shapes, True),
    "attribute": FilterField(tr_later("Attribute"), _attributes, True),
    "confidence": FilterField(tr_later("Confidence"), _confidences),
    "tag": FilterField(
        tr_later("Tag"), lambda s: {tag: tag for tag in s.review.curation.tags}, True
    ),
    "finding": FilterField(tr_later("Finding"), _findings, True),
    "verdicts": FilterField(tr_later("Verdict"), _verdicts),
    "commented": FilterField(
        tr_later("Comment"), _either(tr_later("With a comment"), tr_later("Without a comment"))
    ),
    "reviewed": FilterField(
        tr_later("Progress"), _either(tr_later("Reviewed images"), tr_later("Images to review"))
    ),
    "excluded": FilterField(
        tr_later("Exclusion"), _either(tr_later("Excluded images"), tr_later("Included images"))
    ),
}
"""By their names in `Query`."""


class FieldFilter(Choice):
    """Chooses the value of one field of the query."""

    def __init__(self, session: Session, name: str, anything: str = "", width: int = 18) -> None:
        super().__init__(width)
        self._session, self._name, self._anything = session, name, anything or tr("Any")
        self._options: Options = {}
        self.setAccessibleName(tr(FIELDS[name].title))
        self.activated.connect(self._choose)
        session.filter_changed.connect(self._follow)
        self._follow() if FIELDS[name].is_costly else self.collect()

    def collect(self) -> None:
        self._options = FIELDS[self._name].options(self._session)
        self._follow()

    def _choose(self) -> None:
        place = self.currentData()
        self._session.narrow(**{self._name: None if place is None else [*self._options][place]})

    def _follow(self) -> None:
        value = getattr(self._session.query, self._name)
        if value is not None and value not in self._options:  # it was chosen elsewhere
            self._options = {value: str(value), **FIELDS[self._name].options(self._session)}
        place = None if value is None else [*self._options].index(value)
        self.offer(self._anything, dict(enumerate(self._options.values())), place)


class ClassFilter(FieldFilter):
    def __init__(self, session: Session, width: int = 5) -> None:
        super().__init__(session, "label", tr("All classes"), width)
        self._known = session.review.offered_classes()
        session.refreshed.connect(self._take_new_classes)

    def _take_new_classes(self) -> None:
        if self._known != (classes := self._session.review.offered_classes()):
            self._known = classes
            self.collect()


class SizeFilter(FieldFilter):
    def __init__(self, session: Session, width: int = 4) -> None:
        super().__init__(session, "size", tr("All sizes"), width)


class ErrorFilters(QFrame):
    """A button that says which filters are in force, and opens all of them."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.classes, self.sizes = ClassFilter(session), SizeFilter(session)
        made = {"label": self.classes, "size": self.sizes}
        self.fields = {name: made.get(name) or FieldFilter(session, name) for name in FIELDS}
        self.kinds = Choice(18)
        """This one is of the list in front."""
        self.scope = Segmented([tr("Dataset"), tr("Image")])
        self._form = form = QFormLayout(horizontalSpacing=12, verticalSpacing=5)
        form.addRow(tr("List"), self.scope)
        form.addRow(tr("Kind"), self.kinds)
        for name, choice in self.fields.items():
            form.addRow(tr(FIELDS[name].title), choice)
        self.controls = framed(form, "popup")
        self.controls.setParent(self, Qt.WindowType.Popup)
        self.button, self.clear_button = QToolButton(), QToolButton()
        self.button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.clear_button.setToolTip(tr("Clear the filters"))
        self.setLayout(row(STRETCH, self.button, self.clear_button, spacing=0))
        self.button.clicked.connect(self.take_keyboard)
        self.clear_button.clicked.connect(self.clear)
        session.view_changed.connect(self._describe)

    @property
    def image(self) -> int | None:
        """The one image that the lists are about, if they are."""
        return self._session.image if self.scope.index else None

    @property
    def description(self) -> str:
        """Of those in force."""
        choices = *self.fields.values(), self.kinds
        in_force = [choice.currentText() for choice in choices if choice.currentIndex() > 0]
        return ", ".join(in_force + [tr("This image")] * self.scope.index)

    def offer(self, kinds: dict[int, str], kind: int | None) -> None:
        self.kinds.offer(tr("All kinds"), kinds, kind)
        self._describe()

    def take_keyboard(self) -> None:
        for choice in self.fields.values():
            choice.collect()
        for each in *self.fields.values(), self.kinds:
            self._form.setRowVisible(each, each.count() > 1)
        self.controls.adjustSize()
        corner = self.mapToGlobal(QPoint(self.width(), -2)) - self.controls.rect().bottomRight()
        self.controls.move(corner.x(), max(corner.y(), self.screen().availableGeometry().top()))
        self.controls.show()
        self.classes.setFocus()

    def clear(self) -> None:
        self.scope.buttons[0].setChecked(True)
        self.kinds.setCurrentIndex(0)
        self.kinds.activated.emit(0)
        self._session.narrow(**vars(Query()))

    def _describe(self) -> None:
        summary = self.description
        short = self.fontMetrics().elidedText(summary, Qt.TextElideMode.ElideRight, 130)
        self.button.setText(short.replace("&", "&&") or tr("Filter"))
        self.button.setToolTip(tooltip(summary or tr("By class, size, attribute, tag and more")))
        self.button.setIcon(icon("filter"))
        self.clear_button.setIcon(icon("cross"))
        self.clear_button.setVisible(bool(summary))
        set_role(self.button, "filtering" if summary else "")

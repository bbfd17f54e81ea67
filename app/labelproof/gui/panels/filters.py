"""The drop-down lists that narrow down what the panels show."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import QFrame, QToolButton

from labelproof.data.columns import ATTRIBUTES
from labelproof.data.declarations import AttributeValue
from labelproof.data.words import tr
from labelproof.gui.icons import icon, verdict_caption
from labelproof.gui.panels.attribute_editor import value_text
from labelproof.gui.session import Session
from labelproof.gui.widgets import STRETCH, Choice, Segmented, framed, row, set_role, tooltip
from labelproof.metrics.protocols import SIZE_NAMES
from labelproof.review.notes import VERDICTS
from labelproof.review.selection import attribute_values

_COMMENTED = len(VERDICTS)  # the choice that follows the verdicts
_MOST_VALUES = 30  # an attribute with more, such as a serial number, is not offered


class ClassFilter(Choice):
    def __init__(self, session: Session, width: int = 5) -> None:
        super().__init__(width)
        self._session, self._known = session, list[str]()
        self.activated.connect(lambda: session.narrow(label=self.currentData()))
        session.filter_changed.connect(self._follow)
        session.refreshed.connect(self._take_new_classes)
        self._follow()

    def _take_new_classes(self) -> None:
        if self._known != self._session.review.classes:
            self._follow()

    def _follow(self) -> None:
        classes = self._session.review.classes
        by_name = sorted(enumerate(classes), key=lambda entry: entry[1].casefold())
        self.offer("All classes", dict(by_name), self._session.query.label)
        self._known = [*classes]


class SizeFilter(Choice):
    def __init__(self, session: Session, width: int = 4) -> None:
        super().__init__(width)
        self._session = session
        self.activated.connect(lambda: session.narrow(size=self.currentData()))
        session.filter_changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        sizes = dict(enumerate(map(str.capitalize, SIZE_NAMES)))
        self.offer("All sizes", sizes, self._session.query.size)


class AttributeFilter(Choice):
    """The values in use are collected when the list is opened, which most reviews never need."""

    def __init__(self, session: Session) -> None:
        super().__init__(8)
        self._session = session
        self._offered: list[tuple[str, AttributeValue | None]] = []
        self.activated.connect(self._choose)
        session.filter_changed.connect(self._follow)
        self._follow()

    def showPopup(self) -> None:
        self._collect()
        super().showPopup()

    def focusInEvent(self, event: QFocusEvent) -> None:
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self._collect()
        super().focusInEvent(event)

    def _collect(self) -> None:
        found = attribute_values(self._session.review.ground_truth.annotations.objects)
        few = (name for name, values in found.items() if len(values) <= _MOST_VALUES)
        self._offered = [(name, value) for name in few for value in (*found[name], None)]
        self._follow()

    def _choose(self) -> None:
        place = self.currentData()
        self._session.narrow(attribute=None if place is None else self._offered[place])

    def _follow(self) -> None:
        chosen = self._session.query.attribute
        if chosen and chosen not in self._offered:
            self._offered.append(chosen)
        captions = (f"{name}: {value_text(value)}" for name, value in self._offered)
        place = self._offered.index(chosen) if chosen else None
        self.offer(tr("Any attribute"), dict(enumerate(captions)), place)


class ErrorFilters(QFrame):
    """The filters of the lists of errors. Where room is short, they fold into a button."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.classes, self.sizes = ClassFilter(session), SizeFilter(session)
        self.kinds, self.verdicts = Choice(4), Choice(6)
        self.scope = Segmented(["Dataset", "Image"])
        self.attributes = AttributeFilter(session)
        self._choices = self.classes, self.sizes, self.attributes, self.kinds, self.verdicts
        self.controls = framed(row(*self._choices, self.scope, margins=(6, 3), spacing=4), "")
        self.button = QToolButton()
        self.button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.setLayout(row(STRETCH, self.controls, self.button, spacing=0))
        self.button.hide()
        self.button.clicked.connect(self.take_keyboard)
        self.verdicts.activated.connect(self._choose_verdict)
        review = session.review
        truth = review.ground_truth
        self.sizes.setVisible(session.has_sizes or review.task_spec.counts_pixels)
        self.attributes.setVisible(
            bool(truth.annotations.objects.have(ATTRIBUTES).any())
            or any(map(truth.attributes_of, review.classes))
        )
        session.view_changed.connect(self._describe)

    @property
    def image(self) -> int | None:
        """The one image that the lists are about, if they are."""
        return self._session.image if self.scope.index else None

    def offer(self, kinds: dict[int, str], kind: int | None) -> None:
        self.kinds.offer("All kinds", kinds, kind)
        review = self._session.review
        verdicts = [verdict_caption(verdict, review) or "No verdict" for verdict in VERDICTS]
        captions = dict(enumerate([*verdicts, "With a comment"]))
        query = self._session.query
        chosen = VERDICTS.index(next(iter(query.verdicts))) if query.verdicts else None
        self.verdicts.offer("Any verdict", captions, _COMMENTED if query.commented else chosen)
        self._describe()

    def fit(self, room: int) -> None:
        is_folded = self.controls.isWindow()
        margin = 60 * is_folded  # so that a changing count cannot make them come and go
        if is_folded != (fold := room < self.controls.sizeHint().width() + margin):
            self.controls.setWindowFlags(Qt.WindowType.Popup if fold else Qt.WindowType.Widget)
            set_role(self.controls, "popup" if fold else "")
            self.controls.setVisible(not fold)
            self.button.setVisible(fold)

    def take_keyboard(self) -> None:
        if self.controls.isWindow():
            self.controls.adjustSize()
            corner = self.button.mapToGlobal(QPoint(self.button.width(), -2))
            self.controls.move(corner - self.controls.rect().bottomRight())
            self.controls.show()
        self.classes.setFocus()

    def _choose_verdict(self) -> None:
        place = self.verdicts.currentData()
        verdicts = None if place in (None, _COMMENTED) else frozenset([VERDICTS[place]])
        self._session.narrow(verdicts=verdicts, commented=place == _COMMENTED or None)

    def _describe(self) -> None:
        in_force = [choice.currentText() for choice in self._choices if choice.currentIndex() > 0]
        summary = ", ".join(in_force + ["This image"] * self.scope.index)
        short = self.fontMetrics().elidedText(summary, Qt.TextElideMode.ElideRight, 110)
        self.button.setText(short.replace("&", "&&") or "Filter")
        self.button.setToolTip(tooltip(summary or tr("By class, size, attribute, kind or verdict")))
        self.button.setIcon(icon("filter"))
        set_role(self.button, "filtering" if summary else "")

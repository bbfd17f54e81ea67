"""The drop-down lists that narrow down what the panels show."""

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QFrame, QToolButton

from labelproof.gui.icons import icon, verdict_caption
from labelproof.gui.session import Session
from labelproof.gui.widgets import STRETCH, Choice, Segmented, framed, row, set_role, tooltip
from labelproof.metrics.protocols import SIZE_NAMES
from labelproof.review.triage import VERDICTS

COMMENTED = len(VERDICTS)
"""The choice that follows the verdicts."""


class ClassFilter(Choice):
    def __init__(self, session: Session, width: int = 5) -> None:
        super().__init__(width)
        self._session, self._known = session, 0
        self.activated.connect(lambda: session.filter_class(self.currentData()))
        session.filter_changed.connect(self._follow)
        session.refreshed.connect(self._take_new_classes)
        self._follow()

    def _take_new_classes(self) -> None:
        if self._known != len(self._session.review.classes):
            self._follow()

    def _follow(self) -> None:
        classes = self._session.review.classes
        by_name = sorted(enumerate(classes), key=lambda entry: entry[1].casefold())
        self.offer("All classes", dict(by_name), self._session.class_filter)
        self._known = len(classes)


class SizeFilter(Choice):
    def __init__(self, session: Session, width: int = 4) -> None:
        super().__init__(width)
        self._session = session
        self.activated.connect(lambda: session.filter_size(self.currentData()))
        session.filter_changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        sizes = dict(enumerate(map(str.capitalize, SIZE_NAMES)))
        self.offer("All sizes", sizes, self._session.size_filter)


class ErrorFilters(QFrame):
    """The filters of the lists of errors. Where room is short, they fold into a button."""

    changed = Signal()
    """Of the verdict or the scope. Class and size are the session's, and the kind is a list's."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.classes, self.sizes = ClassFilter(session), SizeFilter(session)
        self.kinds, self.verdicts = Choice(4), Choice(6)
        self.scope = Segmented(["Dataset", "Image"])
        self._choices = self.classes, self.sizes, self.kinds, self.verdicts
        self.controls = framed(row(*self._choices, self.scope, margins=(6, 3), spacing=4), "")
        self.button = QToolButton()
        self.button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.setLayout(row(STRETCH, self.controls, self.button, spacing=0))
        self.button.hide()
        self.button.clicked.connect(self.take_keyboard)
        self.verdicts.activated.connect(self.changed)
        self.scope.chosen.connect(self.changed)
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
        self.verdicts.offer("Any verdict", captions, self.verdicts.currentData())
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

    def _describe(self) -> None:
        in_force = [choice.currentText() for choice in self._choices if choice.currentIndex() > 0]
        summary = ", ".join(in_force + ["This image"] * self.scope.index)
        short = self.fontMetrics().elidedText(summary, Qt.TextElideMode.ElideRight, 110)
        self.button.setText(short.replace("&", "&&") or "Filter")
        self.button.setToolTip(tooltip(summary or "By class, size, kind, verdict or image"))
        self.button.setIcon(icon("filter"))
        set_role(self.button, "filtering" if summary else "")

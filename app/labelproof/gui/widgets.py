"""Small building blocks. Text from users' files passes through these, and stays text."""

import html
from collections.abc import Callable, Iterable

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QButtonGroup,
    QComboBox,
    QDialog,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QMessageBox,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QSlider,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from labelproof.data.words import tr

STRETCH = None
Part = QWidget | QLayout | int | None
"""In a row or column, a number is a gap in pixels and STRETCH takes the spare room."""


def row(*parts: Part, margins: tuple[int, int] = (0, 0), spacing: int = 6) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, margins, spacing)


def column(*parts: Part, margins: tuple[int, int] = (0, 0), spacing: int = 0) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margins, spacing)


def _filled(
    layout: QBoxLayout, parts: Iterable[Part], margins: tuple[int, int], spacing: int
) -> QBoxLayout:
    layout.setContentsMargins(*margins, *margins)
    layout.setSpacing(spacing)
    for part in parts:
        if part is STRETCH:
            layout.addStretch()
        elif isinstance(part, int):
            layout.addSpacing(part)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        elif isinstance(part, QWidget):
            layout.addWidget(part)
    return layout


class Form(QFormLayout):
    """A dialog's fields, each level with its caption."""

    def __init__(self) -> None:
        super().__init__(verticalSpacing=8, horizontalSpacing=14)

    def add(self, caption: str, field: QWidget | QLayout) -> None:
        self.addRow(label(caption, "field"), field)


def framed(layout: QLayout, role: str) -> QFrame:
    frame = QFrame()
    frame.setProperty("role", role)
    frame.setLayout(layout)
    return frame


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setProperty("role", role)
    return made


def set_role(widget: QWidget, role: str) -> None:
    """Choose which rules of the style sheet apply."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().polish(widget)


def tooltip(text: str) -> str:
    """Tooltips render HTML, so theirs is escaped."""
    return f"<qt>{html.escape(text).replace(chr(10), '<br>')}</qt>" if text else ""


def button(text: str, on_click: Callable[[], object], role: str = "") -> QPushButton:
    made = QPushButton(text, autoDefault=False)
    made.setProperty("role", role)
    made.clicked.connect(lambda: on_click())
    return made


def action_button(text: str, action: QAction) -> QPushButton:
    made = button(text, action.trigger)
    made.setEnabled(action.isEnabled())
    action.enabledChanged.connect(made.setEnabled)
    return made


def dialog_buttons(dialog: QDialog, text: str, *before: Part) -> tuple[QBoxLayout, QPushButton]:
    """The row at the foot of a dialog, and its button that accepts."""
    accept = button(text, dialog.accept, "primary")
    accept.setDefault(True)
    return row(*before, STRETCH, button(tr("Cancel"), dialog.reject), accept, spacing=8), accept


def tool_button(action: QAction, with_text: bool = False) -> QToolButton:
    made = QToolButton()
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.setDefaultAction(action)
    if with_text:
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return made


def slider(lowest: int, highest: int, value: int) -> QSlider:
    made = QSlider(Qt.Orientation.Horizontal)
    made.setRange(lowest, highest)
    made.setPageStep(5)
    made.setValue(value)
    return made


def show_progress(bar: QProgressBar, done: int, total: int) -> None:
    """`setValue` alone paints the window at once, while its panels are half refreshed."""
    bar.setUpdatesEnabled(False)
    bar.setRange(0, max(total, 1))
    bar.setValue(done)
    bar.setUpdatesEnabled(True)


def divider() -> QFrame:
    line = QFrame()
    line.setProperty("role", "divider")
    line.setFixedWidth(1)
    return line


def message_box(parent: QWidget, headline: str, details: str) -> QMessageBox:
    box = QMessageBox(parent)
    box.setWindowTitle("Labelproof")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{headline}\n\n{details}")
    box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return box


def dispose(widget: QWidget) -> None:
    """Delete a widget together with what its parts hold.

    Qt deletes only its own half of each part. The Python halves refer to each other through
    their callbacks, and would keep a closed review until the next full garbage collection.
    """
    held = [vars(part) for part in (widget, *widget.findChildren(QObject))]

    def clear() -> None:
        while held:
            held.pop().clear()

    widget.destroyed.connect(lambda: QTimer.singleShot(0, clear))
    widget.deleteLater()


class PopupMenu(QMenu):
    """While it is open, letters pick its items, and do not act on the image behind it."""

    def event(self, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ShortcutOverride:
            return super().event(event)
        event.accept()
        return True


class ShortLabel(QLabel):
    """One line that takes the room it is given. What does not fit is left to its tooltip."""

    def __init__(self, role: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def setText(self, text: str) -> None:
        if text != self.text():
            super().setText(text)
            self.setToolTip(tooltip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
        with QPainter(self) as painter:
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, text)


class Choice(QComboBox):
    """A drop-down list of values, which does not grow with its longest caption."""

    def __init__(self, width: int) -> None:
        super().__init__(maxVisibleItems=20, minimumContentsLength=width)
        self._captions: dict[int | None, str] = {}
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    def paintEvent(self, event: QPaintEvent) -> None:
        self.initStyleOption(option := QStyleOptionComboBox())
        middle = Qt.TextElideMode.ElideMiddle
        text = option.currentText or self.placeholderText()
        option.currentText = self.fontMetrics().elidedText(text, middle, self.width() - 28)
        with (painter := QStylePainter(self)):
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)

    def offer(self, anything: str, choices: dict[int, str], chosen: int | None) -> None:
        """The first entry, `anything`, stands for None."""
        captions: dict[int | None, str] = dict([(None, anything), *choices.items()])
        if captions != self._captions:
            self._captions = captions
            self.clear()
            for value, caption in captions.items():
                self.addItem(caption, value)
            self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 30, 400))
        self.setCurrentIndex(list(captions).index(chosen))
        set_role(self, "" if chosen is None else "filtering")


class Segmented(QFrame):
    """A row of buttons, of which one is down."""

    chosen = Signal(int)

    def __init__(self, captions: Iterable[str]) -> None:
        super().__init__()
        self.buttons: list[QToolButton] = []
        self._group = QButtonGroup(self)
        for index, caption in enumerate(captions):
            self.buttons.append(each := QToolButton())
            each.setText(caption)
            each.setCheckable(True)
            self._group.addButton(each, index)
        self._group.idClicked.connect(self.chosen)
        self.setLayout(row(*self.buttons, margins=(2, 2), spacing=2))
        self.buttons[0].setChecked(True)

    @property
    def index(self) -> int:
        return self._group.checkedId()

"""What surrounds the panes: the tools beside them, options above and the legend below."""

import math
from collections.abc import Mapping

from PySide6.QtCore import QEvent, QLineF, QRectF, QSize, Qt
from PySide6.QtGui import QAction, QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QComboBox, QFormLayout, QFrame, QToolButton, QWidget

from labelproof.data.words import tr
from labelproof.formats.photos import is_deep
from labelproof.gui.canvas.drawing import NEW_LINE, Drawing, LegendEntry, drawing_of
from labelproof.gui.canvas.tool import paint_class, paint_target
from labelproof.gui.icons import icon, swatch
from labelproof.gui.pens import pen
from labelproof.gui.session import Session
from labelproof.gui.theme import theme
from labelproof.gui.view import Exposure, class_colour
from labelproof.gui.widgets import (
    STRETCH,
    button,
    column,
    divider,
    framed,
    label,
    row,
    set_role,
    slider,
    tool_button,
)
from labelproof.report import look

_WIDE = 760  # pixels; in a narrower strip, the spare buttons make way for a tool's options
_SPARE = "show_matches", "show_labels", "colour_by_class", "fit"
_FINE = 1000  # steps of the sliders of a deep photo's window
_LEGEND_MARGIN = 4
_LINES = "solid", "dashed"


def tool_column(actions: Mapping[str, QAction], drawing: Drawing) -> QFrame:
    buttons = [
        tool_button(actions[command.name]) if command else 8
        for command in drawing.commands
        if command is None or command.icon
    ]
    names = "reviewed", "undo", "redo", "save", "unlock"
    edits = [tool_button(actions[name]) for name in names]
    return framed(column(*buttons, STRETCH, *edits, margins=(4, 4), spacing=1), "strip")


def _view_buttons(session: Session, actions: Mapping[str, QAction]) -> list[QWidget]:
    def buttons(*names: str, with_text: bool = False) -> list[QWidget]:
        return [tool_button(actions[name], with_text) for name in names]

    several = len(session.review.workspace.candidates) > 1
    last = *["all_sets"] * several, "fit", "enlarge"
    has_layers = drawing_of(session.review).has_layers
    if not session.scored:
        return buttons(*["show_labels"] * has_layers, *last)
    if not has_layers:
        return buttons("side_by_side", *last)
    return [
        *buttons("show_truth", "show_predictions", with_text=True),
        *buttons("show_matches", "show_labels"),
        divider(),
        *buttons("side_by_side", "colour_by_class", *last),
    ]


class ExposurePopup(QFrame):
    """Sliders for how photos are shown."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        set_role(self, "popup")
        self._session = session
        brightness, contrast, gamma, (black, white) = session.view.exposure
        self.sliders = {
            tr("Brightness"): slider(-100, 100, round(200 * brightness)),
            tr("Contrast"): slider(-100, 100, round(50 * math.log2(contrast))),
            tr("Gamma"): slider(-100, 100, round(50 * math.log2(gamma))),
            tr("Black point"): slider(0, _FINE - 1, round(_FINE * black)),
            tr("White point"): slider(1, _FINE, round(_FINE * white)),
        }
        path = session.review.images.photos[session.image]
        has_levels = (black, white) != (0, 1) or bool(path and is_deep(path))
        form = QFormLayout(self)
        for place, (caption, each) in enumerate(self.sliders.items()):
            each.setMinimumWidth(180)
            each.valueChanged.connect(self._adjust)
            form.addRow(caption, each)
            form.setRowVisible(place, place < 3 or has_levels)
        form.addRow(row(STRETCH, button(tr("Reset"), self._reset, "compact")))
        self.setFocusProxy(next(iter(self.sliders.values())))

    def _adjust(self) -> None:
        brightness, contrast, gamma, black, white = (s.value() for s in self.sliders.values())
        levels = black / _FINE, max(white, black + 1) / _FINE
        exposure = Exposure(brightness / 200, 2 ** (contrast / 50), 2 ** (gamma / 50), levels)
        self._session.set_view(exposure=exposure)

    def _reset(self) -> None:
        for each, value in zip(self.sliders.values(), (0, 0, 0, 0, _FINE), strict=True):
            each.setValue(value)


class OptionStrip(QFrame):
    def __init__(self, session: Session, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._session, modes = session, drawing_of(session.review).modes(session.review)
        self._modes = [*modes]
        self.paint_class = button("", self._choose_class, "compact")
        self.paint_class.setToolTip(tr("What the tool paints. Click to start on another class."))
        self.brush_size = slider(1, 200, session.view.brush_size)
        self.brush_size.setFixedWidth(70)
        self.brush_size.setToolTip(tr("Size of the brush"))
        self.brush_size.valueChanged.connect(lambda size: session.set_view(brush_size=size))
        self._size_text = label(role="muted")
        self._options: dict[str, list[QWidget]] = {
            "class": [self.paint_class],
            "size": [self.brush_size, self._size_text],
        }
        self.opacity = slider(10, 100, round(100 * session.view.opacity))
        self.opacity.setFixedWidth(56)
        self.opacity.setToolTip(tr("Opacity of the overlay"))
        self.opacity.valueChanged.connect(lambda value: session.set_view(opacity=value / 100))
        self.mode = QComboBox(self)
        self.mode.addItems([*modes.values()])
        self.mode.setMaximumWidth(150)
        self.mode.activated.connect(lambda index: session.set_view(map_mode=[*modes][index]))
        self.mode.setVisible(bool(modes) and session.scored)

        self.exposure = QToolButton()
        self.exposure.setCheckable(True)
        self.exposure.setToolTip(tr("Brightness, contrast and gamma"))
        self.exposure.clicked.connect(self.show_adjustments)

        layers = self.mode, *_view_buttons(session, actions), self.exposure
        spare = [actions[name] for name in _SPARE]
        self._spare = [
            b for b in layers if isinstance(b, QToolButton) and b.defaultAction() in spare
        ]
        options = self.paint_class, 4, self.brush_size, self._size_text
        self.setLayout(row(*options, STRETCH, *layers, 4, self.opacity, margins=(8, 4), spacing=3))
        for signal in session.view_changed, session.selection_changed, session.refreshed:
            signal.connect(self._refresh)
        self._refresh()

    def show_adjustments(self) -> None:
        popup = ExposurePopup(self._session, self)
        popup.adjustSize()
        popup.move(self.mapToGlobal(self.rect().bottomRight()) - popup.rect().topRight())
        popup.show()
        popup.setFocus()
        self._refresh()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self.exposure.setIcon(icon("brightness"))

    def offer(self, options: tuple[str, ...]) -> None:
        for each in self._spare:
            each.setVisible(not options or self.width() >= _WIDE)
        for name, widgets in self._options.items():
            for widget in widgets:
                widget.setVisible(name in options)

    def _refresh(self) -> None:
        session, target = self._session, paint_target(self._session)
        name = paint_class(session)
        short = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, 70)
        if not session.review.ground_truth.is_stuff(name):
            short = f"{short} #{target.cited}" if target else tr("New {name}", name=short)
        self.paint_class.setText(short.replace("&", "&&"))
        self.paint_class.setIcon(swatch(class_colour(session.review, name)))
        self.exposure.setChecked(session.view.exposure != Exposure())
        self.exposure.setIcon(icon("brightness"))
        self.brush_size.setValue(session.view.brush_size)
        self._size_text.setText(f"{session.view.brush_size}")
        for index, title in enumerate(drawing_of(session.review).modes(session.review).values()):
            self.mode.setItemText(index, title)
        if self._modes:
            self.mode.setCurrentIndex(self._modes.index(session.view.map_mode))

    def _choose_class(self) -> None:
        def answer(name: str | None) -> None:
            if name is not None:
                self._session.select([])
                self._refresh()

        below = self.paint_class.mapToGlobal(self.paint_class.rect().bottomLeft())
        self._session.class_requested.emit(paint_class(self._session), below, answer)


class Legend(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._lines = 1 + self.entries.count(NEW_LINE)
        self._line_height = self.fontMetrics().height() + 2
        for signal in (
            session.view_changed,
            session.image_changed,
            session.refreshed,
            session.filter_changed,
        ):
            signal.connect(self.update)

    def minimumSizeHint(self) -> QSize:
        return QSize(100, self._lines * self._line_height + 2 * _LEGEND_MARGIN)

    @property
    def entries(self) -> list[LegendEntry]:
        return drawing_of(self._session.review).legend(self._session)

    def paintEvent(self, event: QPaintEvent) -> None:
        x, top, height = 0.0, _LEGEND_MARGIN, self._line_height
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for entry in self.entries:
                mark = QRectF(x, top + height // 2 - 5, 16 if entry.mark in _LINES else 10, 10)
                width = self.fontMetrics().horizontalAdvance(entry.caption)
                text = QRectF(mark.right() + 5, top, width + 14, height)
                x = text.right()
                if entry is NEW_LINE:
                    x, top = 0, top + height
                elif text.left() + width <= self.width():
                    self._draw_mark(painter, entry, mark)
                    painter.setPen(QColor(theme().muted))
                    painter.drawText(text, Qt.AlignmentFlag.AlignVCenter, entry.caption)

    def _draw_mark(self, painter: QPainter, entry: LegendEntry, box: QRectF) -> None:
        colour, middle = entry.colour or theme().text, box.center().y()
        width = look.LINE_WIDTH * self.devicePixelRatioF()
        painter.setPen(pen(colour, width, entry.mark == "dashed"))
        painter.setBrush(
            Qt.BrushStyle.NoBrush if entry.mark in ("hollow", "ring") else QColor(colour)
        )
        if entry.mark in _LINES:
            painter.drawLine(QLineF(box.left(), middle, box.right(), middle))
        else:
            rounding = {"patch": 2, "square": 0}.get(entry.mark, 5)
            inset = {"patch": 1, "ring": 0}.get(entry.mark, 2)
            painter.drawRoundedRect(box.adjusted(inset, inset, -inset, -inset), rounding, rounding)

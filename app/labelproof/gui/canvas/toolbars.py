"""The tools beside the canvas, and the strip of options above it."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QFrame, QWidget

from labelproof.gui.icons import swatch
from labelproof.gui.session import Session
from labelproof.gui.view import MAP_MODES, class_colour
from labelproof.gui.widgets import (
    STRETCH,
    button,
    column,
    divider,
    framed,
    label,
    row,
    slider,
    tool_button,
)


def tool_column(actions: Mapping[str, QAction], tools: list[str]) -> QFrame:
    buttons = [tool_button(actions[f"{name}_tool"]) for name in tools]
    names = "reviewed", "undo", "redo", "save", "unlock"
    edits = [tool_button(actions[name]) for name in names]
    return framed(column(*buttons, STRETCH, *edits, margins=(4, 4), spacing=1), "strip")


def _view_buttons(session: Session, actions: Mapping[str, QAction]) -> list[QWidget]:
    def buttons(*names: str, with_text: bool = False) -> list[QWidget]:
        return [tool_button(actions[name], with_text) for name in names]

    several = len(session.review.sets) > 2 or session.review.people
    last = ("all_sets", "fit") if several else ("fit",)
    if session.shows_maps:
        return buttons("side_by_side", *last)
    return [
        *buttons("show_truth", "show_predictions", with_text=True),
        *buttons("show_matches", "show_labels"),
        divider(),
        *buttons("side_by_side", "colour_by_class", *last),
    ]


class OptionStrip(QFrame):
    def __init__(self, session: Session, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._session = session
        self.paint_class = button("", self._choose_class, "compact")
        self.paint_class.setToolTip("What the tool paints. Click to start on another class.")
        self.brush_size = slider(1, 200, session.view.brush_size)
        self.brush_size.setFixedWidth(70)
        self.brush_size.setToolTip("Size of the brush")
        self.brush_size.valueChanged.connect(lambda size: session.set_view(brush_size=size))
        self._size_text = label(role="muted")
        self._options: dict[str, list[QWidget]] = {
            "class": [self.paint_class],
            "size": [self.brush_size, self._size_text],
        }
        self.opacity = slider(10, 100, round(100 * session.view.opacity))
        self.opacity.setFixedWidth(56)
        self.opacity.setToolTip("Opacity of the overlay")
        self.opacity.valueChanged.connect(lambda value: session.set_view(opacity=value / 100))
        self.mode = QComboBox(self)
        self.mode.addItems(list(MAP_MODES.values()))
        self.mode.activated.connect(lambda index: session.set_view(map_mode=[*MAP_MODES][index]))
        self.mode.setVisible(session.shows_maps and session.scored)

        layers = self.mode, *_view_buttons(session, actions)
        options = self.paint_class, 4, self.brush_size, self._size_text
        self.setLayout(row(*options, STRETCH, *layers, 4, self.opacity, margins=(8, 4), spacing=3))
        for signal in session.view_changed, session.selection_changed, session.refreshed:
            signal.connect(self._refresh)
        self._refresh()

    def offer(self, options: tuple[str, ...]) -> None:
        for name, widgets in self._options.items():
            for widget in widgets:
                widget.setVisible(name in options)

    def _refresh(self) -> None:
        session, target = self._session, self._session.paint_target
        name = session.paint_class
        short = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, 70)
        if not session.review.ground_truth.is_stuff(name):
            short = f"{short} #{target.id}" if target else f"New {short}"
        self.paint_class.setText(short.replace("&", "&&"))
        self.paint_class.setIcon(swatch(class_colour(session.review, name)))
        self.brush_size.setValue(session.view.brush_size)
        self._size_text.setText(f"{session.view.brush_size}")
        self.mode.setCurrentIndex([*MAP_MODES].index(session.view.map_mode))

    def _choose_class(self) -> None:
        def answer(name: str | None) -> None:
            if name is not None:
                self._session.select([])
                self._refresh()

        below = self.paint_class.mapToGlobal(self.paint_class.rect().bottomLeft())
        self._session.class_requested.emit(self._session.paint_class, below, answer)

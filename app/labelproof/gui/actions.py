"""The commands as Qt actions and menus."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from labelproof.gui.command import Command
from labelproof.gui.icons import icon
from labelproof.gui.menus import MENUS
from labelproof.gui.session import Session

if TYPE_CHECKING:
    from labelproof.gui.window import MainWindow

_LAYERS = {"show_truth": ("Truth", "Solid"), "show_predictions": ("Predictions", "Dashed")}


def plain_text(command: Command) -> str:
    return command.text.replace("&", "").rstrip("…")


class Actions(Mapping[str, QAction]):
    def __init__(self, window: "MainWindow") -> None:
        self._window = window
        self._commands = [command for menu in MENUS.values() for command in menu if command]
        self._actions = {command.name: self._make(command) for command in self._commands}
        menus: dict[str, QMenu] = {}
        for path, commands in MENUS.items():
            above, _, title = path.rpartition("/")
            menu = menus[path] = (menus[above] if above else window.menuBar()).addMenu(title)
            for command in commands:
                menu.addAction(self[command.name]) if command else menu.addSeparator()

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._actions)

    def __len__(self) -> int:
        return len(self._actions)

    def attach(self, canvas: QWidget) -> None:
        canvas.addActions([self[command.name] for command in self._commands if command.on_canvas])

    def paint_icons(self) -> None:
        for command in self._commands:
            if command.icon:
                self[command.name].setIcon(icon(command.icon))

    def update(self, session: Session | None) -> None:
        for command in self._commands:
            action, available = self[command.name], command.enabled is None
            if session is not None:
                available = command.enabled is None or bool(command.enabled(session))
            action.setEnabled(available)
            if command.name in _LAYERS:  # between people, there is neither truth nor prediction
                action.setIconText(_LAYERS[command.name][bool(session and session.review.people)])
            if command.checked and (session is not None or command.enabled is None):
                action.setChecked(command.checked(self._window))

    def _make(self, command: Command) -> QAction:
        action = QAction(command.text, self._window, checkable=command.checked is not None)
        action.setShortcuts(QKeySequence.listFromString(command.keys) if command.keys else [])
        keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(plain_text(command) + (f" ({keys})" if keys else ""))
        action.setIconText(command.short or plain_text(command))
        action.setIconVisibleInMenu(False)
        if command.on_canvas:
            action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        action.triggered.connect(partial(self._run, command))
        return action

    def _run(self, command: Command, _checked: bool = False) -> None:
        """A key pressed in the middle of a drag does nothing, unless it is meant for that."""
        session = self._window.open_session
        if command.during_drag or session is None or not session.in_gesture:
            command.run(self._window)
        self.update(self._window.open_session)

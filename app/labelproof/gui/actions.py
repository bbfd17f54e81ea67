"""The commands as Qt actions: their menus and keys, and what happens to other keys."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QMainWindow,
    QMenu,
    QWidget,
)

from labelproof.data.words import tr
from labelproof.gui.icons import icon, verdict_caption
from labelproof.gui.key_dialogs import keys_of
from labelproof.gui.menus import DRAW, MENUS, SUBMENUS, Item, Workspace, draw_menu
from labelproof.gui.widgets import tooltip
from labelproof.review import Review
from labelproof.review.notes import Verdict

_TYPING_PAUSE = 2000  # ms without a key, after which keys are commands again
_Key, _Modifier = Qt.Key, Qt.KeyboardModifier
_ARROWS = _Key.Key_Left, _Key.Key_Right, _Key.Key_Up, _Key.Key_Down
_FOR_MODELS = "map_classes", "show_models"


def _is_typing(event: QKeyEvent) -> bool:
    """Whether the key is one of those that people use in a line of text."""
    held = event.modifiers() & (_Modifier.ControlModifier | _Modifier.MetaModifier)
    leaves = event.key() in (_Key.Key_Escape, _Key.Key_Tab, _Key.Key_Backtab)
    return not (held or leaves or _Key.Key_F1 <= event.key() <= _Key.Key_F35)


def _name(action: QAction, command: Item) -> None:
    action.setText(tr(command.text))
    action.setShortcuts(keys_of(command))
    keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    action.setToolTip(tooltip(command.plain_text + (f" ({keys})" if keys else "")))
    action.setIconText(tr(command.short) if command.short else command.plain_text)


def _between_peers(command: Item, review: Review) -> Item:
    """People's sets are neither truth nor prediction, and go by their names."""
    texts = {
        "show_truth": (tr("The &Solid Set"), tr("Solid")),
        "show_predictions": (tr("The &Dashed Set"), tr("Dashed")),
        "adopt": (tr("Copy into the &Solid Set"), tr("Copy")),
    }
    for verdict in Verdict.MODEL_WRONG, Verdict.LABEL_WRONG:
        caption = verdict_caption(verdict, review)
        texts[verdict] = caption.replace("&", "&&").replace("{", "{{").replace("}", "}}"), ""
    text, short = texts.get(command.name, (command.text, command.short))
    return replace(command, text=text, short=short)


class TypingGuard(QObject):
    """Says why a key cannot act. The next ones are then probably text, and are no commands
    until a pause, a click, Esc, Tab or a key with Ctrl.
    """

    said = Signal(str)

    def __init__(self, window: QWidget, why_not: Callable[[QKeyEvent], str | None]) -> None:
        super().__init__(window)
        self._window, self._why_not, self._reason = window, why_not, ""
        self.typing = QTimer(self, singleShot=True, interval=_TYPING_PAUSE)
        """It runs while keys are taken for text."""
        self._letter = QTimer(self, singleShot=True, interval=0)
        """It runs while a letter is being handled."""
        window.installEventFilter(self)

    def refuse(self, reason: str) -> None:
        self._reason = reason
        self.said.emit(reason)
        if self._letter.isActive():
            self.typing.start()
            self._window.windowHandle().installEventFilter(self)  # it hears of every click

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The window hears of a key before its shortcut does, and again if nothing took it."""
        kind = event.type()
        if kind == QEvent.Type.MouseButtonPress:
            self.typing.stop()
        elif watched is self._window and isinstance(event, QKeyEvent):
            if kind == QEvent.Type.ShortcutOverride:
                return self._holds_back(event)
            is_idle = kind == QEvent.Type.KeyPress and not self.typing.isActive()
            if is_idle and event.key() not in _ARROWS and (reason := self._why_not(event)):
                self.refuse(reason)
        return False

    def _holds_back(self, event: QKeyEvent) -> bool:
        self._letter.stop()
        if not _is_typing(event):
            self.typing.stop()
        elif self.typing.isActive():
            self.typing.start()
            advice = tr("Typing is ignored until you pause or press Esc.")
            self.said.emit(f"{self._reason}  {advice}")
            event.accept()
        elif event.text().strip():
            self._letter.start()
        return self.typing.isActive()


class Actions(QObject):
    def __init__(self, window: QMainWindow, workspace: Workspace) -> None:
        super().__init__(window)
        self._workspace = workspace
        self.by_name: dict[str, QAction] = {}
        self.commands: dict[str, list[Item]] = {}
        """By the title of their menu."""
        self._menus: dict[str, QMenu] = {}
        for title, commands in MENUS.items():
            above = self._menus[SUBMENUS[title]] if title in SUBMENUS else window.menuBar()
            self._menus[title] = above.addMenu(tr(title))
            self._fill(title, commands)
        self.guard = TypingGuard(window, self._why_not)

    @property
    def _commands(self) -> list[Item]:
        return [command for menu in self.commands.values() for command in menu]

    def offer_tools(self, review: Review | None) -> None:
        """Those of its task, in place of the last one's."""
        for command in self.commands[DRAW]:
            (action := self.by_name.pop(command.name)).setEnabled(False)
            action.deleteLater()
        self._fill(DRAW, draw_menu(review) if review else [])
        if review:
            self.paint_icons()

    def name_commands(self) -> None:
        """After a change of keys, or of the sets that they speak of."""
        session = self._workspace.open_session
        review = session.review if session and session.review.roles.are_peers else None
        for command in self._commands:
            action = self.by_name[command.name]
            action.setVisible(not (review and command.name in _FOR_MODELS))
            _name(action, _between_peers(command, review) if review else command)

    def attach(self, canvas: QWidget) -> None:
        canvas.addActions([self.by_name[each.name] for each in self._commands if each.on_canvas])

    def paint_icons(self) -> None:
        for command in self._commands:
            if command.icon:
                self.by_name[command.name].setIcon(icon(command.icon))

    def update(self) -> None:
        session = self._workspace.open_session
        holds = cache(lambda need: session and need.holds(session))  # many commands share one
        for command in self._commands:
            action = self.by_name[command.name]
            action.setEnabled(
                all(map(holds, command.needs)) if session else not command.needs_review
            )
            if command.checked and (session or not command.needs_review):
                action.setChecked(command.checked(self._workspace))

    def _why_not(self, event: QKeyEvent) -> str | None:
        if (session := self._workspace.open_session) is None:
            return None
        pressed = QKeySequence(event.keyCombination())
        for command in self._commands:
            if pressed in self.by_name[command.name].shortcuts():
                return command.obstacle(session) or tr("That key works on the image.")
        if _is_typing(event) and event.text().strip() and event.text().isprintable():
            return tr("{key} does nothing here. F1 lists the keys.", key=event.text().upper())
        return None

    def _fill(self, title: str, commands: list[Item | None]) -> None:
        menu, self.commands[title] = self._menus[title], [*filter(None, commands)]
        self.by_name |= {command.name: self._make(command) for command in self.commands[title]}
        menu.clear()
        menu.setEnabled(bool(commands))
        for command in commands:
            menu.addAction(self.by_name[command.name]) if command else menu.addSeparator()

    def _make(self, command: Item) -> QAction:
        action = QAction(self, checkable=command.checked is not None)
        _name(action, command)
        action.setIconVisibleInMenu(False)
        if command.on_canvas:
            action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        action.triggered.connect(partial(self._run, command))
        return action

    def _run(self, command: Item, _checked: bool = False) -> None:
        """A key pressed in the middle of a drag does nothing, unless it is meant for that."""
        session = self._workspace.open_session
        if command.during_drag or session is None or not session.in_gesture:
            command.run(self._workspace)
        if command.checked:  # Qt has ticked it, whatever came of it
            self.update()

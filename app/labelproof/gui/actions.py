"""The commands as Qt actions: their menus and keys, and what happens to other keys."""

from dataclasses import replace
from functools import cache, partial

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QMainWindow,
    QMenu,
    QWidget,
)

from labelproof.data.words import tr
from labelproof.gui.icons import icon, verdict_caption
from labelproof.gui.key_dialogs import keys_of
from labelproof.gui.menus import DRAW, MENUS, SUBMENUS, CommandTarget, Item, draw_menu
from labelproof.gui.selection_edits import undo
from labelproof.gui.typing_guard import Stroke, TypingGuard, is_typing
from labelproof.gui.widgets import PopupMenu, tooltip
from labelproof.review import Review
from labelproof.review.notes import Verdict


def _name(action: QAction, command: Item) -> None:
    action.setText(tr(command.text))
    action.setShortcuts(keys_of(command))
    keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    action.setToolTip(tooltip(command.plain_text + (f" ({keys})" if keys else "")))
    action.setIconText(tr(command.short) if command.short else command.plain_text)


def _worded(command: Item, review: Review) -> Item:
    if command.name not in review.roles.commands:
        return command
    text, short = review.roles.commands[command.name]
    if command.name in set(Verdict):
        caption = verdict_caption(Verdict(command.name), review)
        text = caption.replace("&", "&&").replace("{", "{{").replace("}", "}}")
    return replace(command, text=text, short=short)


class Actions(QObject):
    def __init__(self, window: QMainWindow, workspace: CommandTarget) -> None:
        super().__init__(window)
        self._workspace = workspace
        self.by_name: dict[str, QAction] = {}
        self.commands: dict[str, list[Item]] = {}
        """By the title of their menu."""
        self._menus: dict[str, QMenu] = {}
        for title, commands in MENUS.items():
            above = self._menus[SUBMENUS[title]] if title in SUBMENUS else window.menuBar()
            self._menus[title] = PopupMenu(tr(title), above)
            above.addMenu(self._menus[title])
            self._fill(title, commands)
        self.guard = TypingGuard(window, self._why_not, self._stroke_of)

    @property
    def _commands(self) -> list[Item]:
        return [command for menu in self.commands.values() for command in menu]

    def offer_tools(self, review: Review | None) -> None:
        """Those of its task, in place of the last one's."""
        self.guard.reset()
        for command in self.commands[DRAW]:
            (action := self.by_name.pop(command.name)).setEnabled(False)
            action.deleteLater()
        self._fill(DRAW, draw_menu(review) if review else [])
        if review:
            self.paint_icons()

    def name_commands(self) -> None:
        """After a change of keys, or of the sets that they speak of."""
        session = self._workspace.open_session
        for command in self._commands:
            action = self.by_name[command.name]
            action.setVisible(
                not (session and command.name in session.review.roles.hidden_commands)
            )
            _name(action, _worded(command, session.review) if session else command)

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
        if is_typing(event) and event.text().strip() and event.text().isprintable():
            return tr("{key} does nothing here. F1 lists the keys.", key=event.text().upper())
        return None

    def _stroke_of(self, event: QKeyEvent) -> Stroke | None:
        if (session := self._workspace.open_session) is None:
            return None
        history, toolbox = session.review.history, self._workspace.page.canvas.toolbox
        steps, view, tool = len(history.done), session.view, type(toolbox.tool)
        image, selection = session.image, session.selection

        def take_back() -> bool:
            if (count := len(history.done) - steps) > 0:
                toolbox.take(tool)
                for _ in range(count):
                    undo(session)
                session.set_view(**vars(view))
                session.look_at(image, selection)
            return count > 0

        pressed = QKeySequence(event.keyCombination())
        return Stroke(
            event.text().lower(),
            any(pressed in self.by_name[verdict].shortcuts() for verdict in Verdict),
            lambda: any(edit.changes for edit in history.done[steps:]),
            take_back,
        )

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
            self.guard.check_word()
        if command.checked:  # Qt has ticked it, whatever came of it
            self.update()

"""The keys of the commands: the list that F1 shows, and the dialog that changes them."""

import numpy as np
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QGridLayout, QKeySequenceEdit, QLayout, QWidget

from labelproof.data.words import tr, tr_later, without_access_key
from labelproof.gui.menus import Item
from labelproof.gui.recent import settings
from labelproof.gui.tables import Column, Table
from labelproof.gui.widgets import STRETCH, button, column, label, row

_NATIVE = QKeySequence.SequenceFormat.NativeText
_COLUMNS = ("&Go", "&Triage", "&File"), ("&Edit", "&Draw"), ("&View",), ("Data&set", "&Audit")
_MOUSE = {
    tr_later("Zoom at the pointer"): tr_later("Wheel"),
    tr_later("Pan"): tr_later("Middle or Space drag"),
    tr_later("Pick what lies below"): tr_later("Click again"),
    tr_later("Add to the selection"): tr_later("Shift+click"),
    tr_later("Select an area"): tr_later("Shift+drag"),
    tr_later("Take a disputed version"): tr_later("1 to 9, 0"),
    tr_later("Keep each version"): "Y",
    tr_later("Nudge by 1 pixel"): tr_later("Arrows"),
    tr_later("Nudge by 10 pixels"): tr_later("Shift+arrows"),
    tr_later("Resize by 1 pixel"): tr_later("Alt+arrows"),
    tr_later("Move the pointer"): tr_later("Ctrl+arrows"),
    tr_later("Move it by 1 pixel"): tr_later("Ctrl+Shift+arrows"),
    tr_later("Click, or let go"): "J",
    tr_later("Hold, to drag"): "Shift+J",
}


def keys_of(command: Item) -> list[QKeySequence]:
    """The user's, or else the usual ones that the user has not given away in another task."""
    (stored := settings()).beginGroup("keys")
    chosen = {name: _parsed(str(stored.value(name))) for name in stored.childKeys()}
    stored.endGroup()
    taken = [keys for own in chosen.values() for keys in own]
    return chosen.get(command.name, [keys for keys in _parsed(command.keys) if keys not in taken])


def _parsed(keys: str) -> list[QKeySequence]:
    return QKeySequence.listFromString(keys) if keys else []


class KeysDialog(QDialog):
    def __init__(self, parent: QWidget, commands: dict[str, list[Item]]) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Keys and mouse"))
        groups = [[_menu(title, commands) for title in titles] for titles in _COLUMNS]
        mouse = {tr(what): tr(how) for what, how in _MOUSE.items()}
        groups[-1].insert(0, _group(tr("Mouse and canvas"), mouse))
        columns = (column(*group, STRETCH, spacing=18) for group in groups)
        self.setLayout(row(*columns, margins=(24, 20), spacing=26))


def _menu(title: str, commands: dict[str, list[Item]]) -> QLayout:
    keys = {
        command.plain_text: keys_of(command)[0].toString(_NATIVE)
        for command in commands[title]
        if keys_of(command)
    }
    return _group(without_access_key(tr(title)) if keys else "", keys)


def _group(title: str, keys: dict[str, str]) -> QLayout:
    grid = QGridLayout()
    grid.setHorizontalSpacing(16)
    grid.setVerticalSpacing(3)
    grid.addWidget(label(title, "title"), 0, 0)
    for line, (text, key) in enumerate(keys.items(), start=1):
        grid.addWidget(label(text), line, 0)
        grid.addLayout(row(STRETCH, label(key, "key")), line, 1)
    return grid


class RebindDialog(QDialog):
    """Changes take effect at once. The Draw menu's are those of the task that is open."""

    def __init__(self, parent: QWidget, commands: dict[str, list[Item]]) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Change the keys"))
        self._commands = [command for menu in commands.values() for command in menu]
        menus = [without_access_key(tr(title)) for title, menu in commands.items() for _ in menu]
        self.table = Table(
            [
                Column(tr("Menu"), menus.__getitem__, width=12),
                Column(tr("Command"), lambda i: self._commands[i].plain_text),
                Column(tr("Keys"), self._keys_text, width=24),
            ]
        )
        self.table.show_rows(np.arange(len(menus)))
        self.table.highlight([0])
        self.keys, self.effect = QKeySequenceEdit(), label(role="muted", wrap=True)
        self.keys.setMaximumSequenceLength(1)
        self.keys.keySequenceChanged.connect(self._take_keys)
        self.table.clicked.connect(self.keys.setFocus)
        buttons = button(tr("No Key"), lambda: self._bind("")), button(tr("Reset All"), self._reset)
        footer = row(
            label(tr("New key")), self.keys, *buttons, button(tr("Close"), self.accept, "primary")
        )
        self.effect.setText(tr("Choose a command, and press its new key."))
        self.setLayout(column(self.table, self.effect, footer, margins=(18, 16), spacing=10))
        self.resize(680, 520)

    def _keys_text(self, index: int) -> str:
        return ", ".join(keys.toString(_NATIVE) for keys in keys_of(self._commands[index]))

    def _take_keys(self, keys: QKeySequence) -> None:
        if not keys.isEmpty():
            if keys.toString() != "Esc":  # which backs out
                self._bind(keys.toString())
            self.keys.clear()
            self.table.setFocus()

    def _bind(self, keys: str) -> None:
        """A command that had the key loses it."""
        chosen, wanted = self._commands[self.table.currentIndex().row()], QKeySequence(keys)
        self.effect.setText("")
        for other in self._commands:
            if other is not chosen and wanted in (own := keys_of(other)):
                own.remove(wanted)
                settings().setValue(f"keys/{other.name}", QKeySequence.listToString(own))
                self.effect.setText(tr("“{command}” has lost that key.", command=other.plain_text))
        settings().setValue(f"keys/{chosen.name}", keys)
        self.table.viewport().update()

    def _reset(self) -> None:
        settings().remove("keys")
        self.effect.setText(tr("All keys are as they were at first."))
        self.table.viewport().update()

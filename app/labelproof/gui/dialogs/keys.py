"""The list of keys that F1 shows."""

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QGridLayout, QLayout, QWidget

from labelproof.gui.actions import plain_text
from labelproof.gui.menus import MENUS
from labelproof.gui.widgets import STRETCH, column, label, row

_MOUSE = {
    "Zoom at the pointer": "Wheel",
    "Pan": "Middle or Space drag",
    "Pick what lies below": "Click again",
    "Add to the selection": "Shift+click",
    "Select an area": "Shift+drag",
    "Take a disputed version": "1 to 9, 0",
    "Keep each version": "Y",
    "Nudge by 1 pixel": "Arrows",
    "Nudge by 10 pixels": "Shift+arrows",
    "Resize by 1 pixel": "Alt+arrows",
    "Move the pointer": "Ctrl+arrows",
    "Move it by 1 pixel": "Ctrl+Shift+arrows",
    "Click, or let go": "J",
    "Hold, to drag": "Shift+J",
}


class KeysDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keys and mouse")
        file, edit, triage, view, go = map(_menu, ("&File", "&Edit", "&Triage", "&View", "&Go"))
        groups = (go, triage, file), (edit,), (view,), (_group("Mouse and canvas", _MOUSE),)
        columns = (column(*group, STRETCH, spacing=18) for group in groups)
        self.setLayout(row(*columns, margins=(24, 20), spacing=26))


def _menu(title: str) -> QLayout:
    native = QKeySequence.SequenceFormat.NativeText
    keys = {
        plain_text(command): QKeySequence.listFromString(command.keys)[0].toString(native)
        for path in MENUS
        if path.startswith(title) and not path.endswith(("Nudge", "Resi&ze", "P&ointer", "Dispute"))
        for command in MENUS[path]
        if command and command.keys
    }
    return _group(title.replace("&", ""), keys)


def _group(title: str, keys: dict[str, str]) -> QLayout:
    grid = QGridLayout()
    grid.setHorizontalSpacing(16)
    grid.setVerticalSpacing(3)
    grid.addWidget(label(title, "title"), 0, 0)
    for line, (text, key) in enumerate(keys.items(), start=1):
        grid.addWidget(label(text), line, 0)
        grid.addLayout(row(STRETCH, label(key, "key")), line, 1)
    return grid

"""Choosing a class by typing, and renaming one."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import (
    QDialog,
    QLineEdit,
    QListWidget,
    QWidget,
)

from labelproof.data.words import loose_name, tr, tr_count
from labelproof.gui.list_popup import ListPopup
from labelproof.gui.tables import natural
from labelproof.gui.widgets import Choice, Form, column, dialog_buttons, label


class ClassPicker(ListPopup):
    answered = Signal(object)
    """The chosen name, or None."""

    def __init__(
        self, parent: QWidget, classes: list[str], current: str, may_add: bool = True
    ) -> None:
        hint = tr("Find or add a class") if may_add else tr("Find a class")
        super().__init__(parent, search := QLineEdit(placeholderText=hint), found := QListWidget())
        self.search, self._list = search, found
        self._classes = sorted(classes, key=lambda name: (name != current, natural(name)))
        self._offered: list[str] = []
        self._answer: str | None = None
        self._may_add = may_add
        self._list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setLayout(column(self.search, self._list, margins=(6, 6), spacing=6))
        self.resize(230, 260)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._accept)
        self._list.clicked.connect(self._accept)
        self._filter("")

    def hideEvent(self, event: QHideEvent) -> None:
        self.answered.emit(self._answer)

    def _filter(self, text: str) -> None:
        typed = text.strip().casefold()
        found = [name for name in self._classes if typed in name.casefold()]
        if typed:
            found.sort(key=lambda name: (name.casefold().index(typed), len(name)))
        new = (
            [text.strip()]
            if self._may_add and typed and typed not in map(str.casefold, found)
            else []
        )
        self._offered = found + new
        self._list.clear()
        self._list.addItems(found + [tr("Add class “{name}”", name=name) for name in new])
        self._list.setCurrentRow(0)

    def _accept(self) -> None:
        if self._offered:
            self._answer = self._offered[self._list.currentRow()]
            self.close()


class RenameDialog(QDialog):
    def __init__(self, parent: QWidget, counts: dict[str, int], current: str) -> None:
        """`counts` has the number of labels of each class."""
        super().__init__(parent)
        self.setWindowTitle(tr("Rename a class"))
        self._counts = counts
        self.old, self.new, self._effect = Choice(24), QLineEdit(), label(role="muted", wrap=True)
        self.old.addItems(sorted(counts, key=natural))
        self.old.setCurrentText(current)
        form = Form()
        form.add(tr("Class"), self.old)
        form.add(tr("New name"), self.new)
        footer, self.rename_button = dialog_buttons(self, tr("Rename"))
        self.setLayout(column(form, self._effect, footer, margins=(20, 18), spacing=12))
        self.old.currentTextChanged.connect(self._describe)
        self.new.textChanged.connect(self._describe)
        self.new.setFocus()
        self._describe()

    @property
    def merges(self) -> bool:
        others = (name for name in self._counts if name != self.old.currentText())
        return loose_name(self.new.text()) in map(loose_name, others)

    def _describe(self) -> None:
        self.rename_button.setEnabled(bool(self.new.text().strip()))
        self.rename_button.setText(tr("Merge") if self.merges else tr("Rename"))
        effect = tr_count(
            "{count:,} label changes, in the files when you save.",
            "{count:,} labels change, in the files when you save.",
            self._counts[self.old.currentText()],
        )
        merged = tr("That class exists, so the two become one.")
        self._effect.setText("\n".join([effect, merged * self.merges]))

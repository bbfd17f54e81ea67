"""The attributes of the selected objects, each with the control that suits its declaration."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent, QWheelEvent
from PySide6.QtWidgets import QCheckBox, QCompleter, QGridLayout, QLineEdit, QScrollArea

from labelproof.data.arrays import Ints
from labelproof.data.columns import ATTRIBUTES
from labelproof.data.declarations import Attribute, AttributeValue
from labelproof.data.words import tr
from labelproof.gui.session import Session
from labelproof.gui.widgets import Choice, ShortLabel, framed, tooltip
from labelproof.review import ObjectSet, ReviewObject

Values = set[AttributeValue | None]
"""What the selected objects have. None stands for one that lacks the attribute."""
Store = Callable[[AttributeValue | None], None]

_ACROSS, _ROWS_IN_VIEW = 2, 3


def value_text(value: AttributeValue | None) -> str:
    if isinstance(value, bool):
        return tr("yes") if value else tr("no")
    return tr("(not set)") if value is None else str(value)


class SwitchField(QCheckBox):
    def __init__(self, attribute: Attribute, store: Store) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._store = store

    def show_values(self, values: Values) -> None:
        states = {bool(value) for value in values}
        if len(states) > 1:
            self.setCheckState(Qt.CheckState.PartiallyChecked)
        else:
            self.setCheckState(Qt.CheckState.Checked if states.pop() else Qt.CheckState.Unchecked)

    def nextCheckState(self) -> None:
        self._store(self.checkState() != Qt.CheckState.Checked)


class ChoiceField(Choice):
    def __init__(self, attribute: Attribute, store: Store) -> None:
        super().__init__(4)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._choices = attribute.choices
        self.addItems([*map(value_text, self._choices)])
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 30, 400))
        self.activated.connect(lambda index: store(attribute.choices[index]))

    def show_values(self, values: Values) -> None:
        value, *others = values
        self.setPlaceholderText(tr("(mixed)") if others else value_text(value))
        is_offered = not others and value is not None and value in self._choices
        self.setCurrentIndex(self._choices.index(value) if is_offered else -1)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling must not edit

    def event(self, event: QEvent) -> bool:
        """Letters pick a choice here, and are no commands."""
        held = Qt.KeyboardModifier.ControlModifier
        text = event.text() if isinstance(event, QKeyEvent) and not event.modifiers() & held else ""
        if event.type() == QEvent.Type.ShortcutOverride and text.isalnum():
            event.accept()
            return True
        return super().event(event)


class TextField(QLineEdit):
    def __init__(self, attribute: Attribute, store: Store) -> None:
        super().__init__()
        self._is_number, self._store = attribute.kind == "number", store
        if attribute.choices and not self._is_number:
            self.setCompleter(QCompleter([*map(str, attribute.choices)], self))
        self.editingFinished.connect(self.finish)
        self.returnPressed.connect(self.clearFocus)

    def show_values(self, values: Values) -> None:
        value, *others = values
        if not self.isModified():
            self.setPlaceholderText(tr("(mixed)") if others else value_text(None))
            self.setText("" if others or value is None else str(value))
            self.setCursorPosition(0)

    def finish(self) -> None:
        if self.isModified():
            self.setModified(False)
            text = self.text().strip()
            self._store((_number(text) if self._is_number else text) if text else None)


def _number(text: str) -> AttributeValue:
    """Text that is no number stays text, for the review to refuse."""
    for kind in int, float:
        with suppress(ValueError):
            return kind(text)
    return text


Field = SwitchField | ChoiceField | TextField
_FIELDS: dict[str, type[Field]] = {"switch": SwitchField, "choice": ChoiceField}


def attributes_of(selected: dict[ObjectSet, Ints]) -> dict[Attribute, Values]:
    """Those that all of their classes declare, and any other that one of them has."""
    cells: list[dict[str, AttributeValue]] = []
    declarations = []
    for owner, ids in selected.items():
        objects = owner.annotations.objects
        given = [*filter(None, objects.extra.take(ids).cells(ATTRIBUTES, len(ids)).tolist())]
        cells += given + [{}] * (len(given) < len(ids))
        labels = np.unique(objects.label[ids]).tolist()
        declarations += [owner.attributes_of(owner.classes[label]) for label in labels]
    first, *others = declarations or [[]]
    shared = {own.name: own for own in first if all(own in other for other in others)}
    declared = {own.name for each in (first, *others) for own in each}
    for cell in cells:
        for name in cell.keys() - declared - shared.keys():
            kinds = {bool: Attribute(name, "switch"), str: Attribute(name)}
            shared[name] = kinds.get(type(cell[name]), Attribute(name, "number"))
    return {own: {cell.get(name) for cell in cells} for name, own in shared.items()}


class AttributeEditor(QScrollArea):
    def __init__(self, session: Session) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(self.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._session = session
        self._targets: list[ReviewObject] = []
        self._attributes: list[Attribute] = []
        self.fields: dict[str, Field] = {}
        for signal in session.selection_changed, session.refreshed:
            signal.connect(self.refresh)

    def take_keyboard(self) -> None:
        if self.fields:
            next(iter(self.fields.values())).setFocus(Qt.FocusReason.TabFocusReason)
        else:
            self._session.refuse(tr("The selection has no attributes."))

    def refresh(self) -> None:
        session = self._session
        if session.in_gesture:
            return
        if session.selection is not self._targets:
            for typed in self.findChildren(TextField):
                typed.finish()  # on the objects that were selected while it was typed
        self._targets = session.selection
        attributes = attributes_of(session.selected_sets)
        if [*attributes] != self._attributes:
            self._build([*attributes])
        for field, values in zip(self.fields.values(), attributes.values(), strict=True):
            field.show_values(values)
            field.setEnabled(not any(owner.locked for owner in session.selected_sets))
        self.setVisible(bool(attributes))

    def _build(self, attributes: list[Attribute]) -> None:
        self._attributes, self.fields = attributes, {}
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(6)
        grid.setVerticalSpacing(3)
        for place, attribute in enumerate(attributes):
            name, (line, across) = attribute.name, divmod(place, _ACROSS)
            field = _FIELDS.get(attribute.kind, TextField)(attribute, partial(self._store, name))
            field.setAccessibleName(name)
            field.setToolTip(tooltip(name))
            (caption := ShortLabel("muted")).setText(name)
            grid.addWidget(caption, line, 2 * across)
            grid.addWidget(field, line, 2 * across + 1)
            self.fields[name] = field
        for section in range(2 * _ACROSS):
            grid.setColumnStretch(section, 1)
        if old := self.takeWidget():  # one of its fields may be in the middle of an event
            old.deleteLater()
        self.setWidget(content := framed(grid, ""))
        content.setAutoFillBackground(False)
        lines = max(grid.rowCount(), 1)
        self.setFixedHeight(grid.sizeHint().height() * min(lines, _ROWS_IN_VIEW) // lines)

    def _store(self, name: str, value: AttributeValue | None) -> None:
        session, targets = self._session, self._targets
        session.edit_many(
            tr("Changing the attribute"),
            len(targets),
            lambda _: session.review.set_attribute(targets, name, value),
        )
        self.refresh()

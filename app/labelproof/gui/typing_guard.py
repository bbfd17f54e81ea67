"""Keeps text that is typed outside a text field from running as commands."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from labelproof.data.words import tr

_TYPING_PAUSE = 2000  # ms without a key, after which keys are commands again
_WORD_PAUSE = 600  # ms; keys that follow each other faster may be a word
_LONGEST = 6  # keys that are taken back at most
_WORDLIKE = {*"aeiouyr\b"}  # a word has one of these early on, and a run of commands rarely
_Key, _Modifier = Qt.Key, Qt.KeyboardModifier
_ARROWS = _Key.Key_Left, _Key.Key_Right, _Key.Key_Up, _Key.Key_Down


def is_typing(event: QKeyEvent) -> bool:
    """Whether the key is one of those that people use in a line of text."""
    held = event.modifiers() & (_Modifier.ControlModifier | _Modifier.MetaModifier)
    leaves = event.key() in (_Key.Key_Escape, _Key.Key_Tab, _Key.Key_Backtab)
    return not (held or leaves or _Key.Key_F1 <= event.key() <= _Key.Key_F35)


class Stroke(NamedTuple):
    """A key that was pressed, with the way back to the moment before it."""

    letter: str
    is_verdict: bool
    labels_changed: Callable[[], bool]
    take_back: Callable[[], bool]
    """Returns whether there was a step to undo."""


def _are_mixed(strokes: Iterable[Stroke]) -> bool:
    """One key over and over is no word, and neither is a row of verdicts."""
    return len({each.is_verdict or each.letter for each in strokes}) > 1


class TypingGuard(QObject):
    """Keys are text once one of them cannot act, or once they look like a word that edits.

    What the first letters did is then taken back. The next ones are no commands until a pause,
    a click, Esc, Tab or a key with Ctrl.
    """

    said = Signal(str)

    def __init__(
        self,
        window: QWidget,
        why_not: Callable[[QKeyEvent], str | None],
        stroke_of: Callable[[QKeyEvent], Stroke | None],
    ) -> None:
        super().__init__(window)
        self._window, self._why_not, self._stroke_of = window, why_not, stroke_of
        self._reason, self._strokes = "", deque[Stroke](maxlen=_LONGEST)
        self.typing = QTimer(self, singleShot=True, interval=_TYPING_PAUSE)
        """It runs while keys are taken for text."""
        self.word = QTimer(self, singleShot=True, interval=_WORD_PAUSE)
        """It runs while another key would belong to the same word."""
        self.word.timeout.connect(self._strokes.clear)
        self._letter = QTimer(self, singleShot=True, interval=0)
        """It runs while a letter is being handled."""
        window.installEventFilter(self)

    def reset(self) -> None:
        self.typing.stop()
        self._strokes.clear()

    def refuse(self, reason: str) -> None:
        self._reason = reason
        if self._letter.isActive():
            if _are_mixed(self._strokes) and self._strokes[0].take_back():
                self._reason = tr("That looked like text, so what its keys did was undone.")
            self._strokes.clear()
            self.typing.start()
        self.said.emit(self._reason)

    def check_word(self) -> None:
        """Before and after each command."""
        letters = [each for each in self._strokes if each.letter.isalpha() or each.letter == "\b"]
        is_word = _are_mixed(letters) and any(each.letter in _WORDLIKE for each in letters)
        if is_word and self._strokes[0].labels_changed():
            self._letter.start()
            self.refuse("")
        self.word.start()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The window hears of a key before its shortcut does, and again if nothing took it."""
        kind = event.type()
        if kind == QEvent.Type.MouseButtonPress:
            self.reset()
        elif watched is self._window and isinstance(event, QKeyEvent):
            if kind == QEvent.Type.ShortcutOverride:
                return self._holds_back(event)
            is_idle = kind == QEvent.Type.KeyPress and not self.typing.isActive()
            if is_idle and event.key() not in _ARROWS and (reason := self._why_not(event)):
                self.refuse(reason)
        return False

    def _holds_back(self, event: QKeyEvent) -> bool:
        self._letter.stop()
        self._window.windowHandle().installEventFilter(self)  # it hears of every click
        if not is_typing(event):
            self.reset()
        elif self.typing.isActive():
            advice = tr("Typing is ignored until you pause or press Esc.")
            self.said.emit(f"{self._reason}  {advice}")
        elif event.text().strip():
            self._letter.start()
            self._strokes.extend(filter(None, [self._stroke_of(event)]))
            self.check_word()
        if self.typing.isActive():
            self.typing.start()
            event.accept()
        return self.typing.isActive()

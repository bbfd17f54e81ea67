"""Someone who presses, clicks and drags at random must never meet an exception."""

import gc
import os
import random
import weakref

import pytest
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QAbstractItemView, QApplication, QComboBox, QWidget

from labelproof.demo import DEMOS
from labelproof.gui.jobs import ProgressDialog
from tests.gui.user import LEFT, PLAIN, SHIFT, is_freed

STEPS = int(os.environ.get("LABELPROOF_RANDOM_STEPS", "130"))
SEED = os.environ.get("LABELPROOF_RANDOM_SEED", "0")
LEAVING = {"open", "close", "quit"}
RESERVED = {
    "Ctrl+H",
    "Ctrl+M",
    "Ctrl+Space",
    "Ctrl+`",
    "Ctrl+Shift+Q",
    "Ctrl+Shift+3",
    "Ctrl+Shift+4",
}
CONTROL = Qt.KeyboardModifier.ControlModifier


class Monkey:
    def __init__(self, user, seed):
        self.user, self.window, self.random = user, user.window, random.Random(seed)
        self.is_holding = False

    def step(self):
        if popup := QApplication.activePopupWidget():
            self.use_popup(popup)
        else:
            self.window.activateWindow()
            acts = self.command, self.next_error, self.drag, self.click, self.type
            self.random.choices(acts, (8, 3, 4, 5, 1))[0]()
        QApplication.processEvents()
        if self.random.random() < 0.3 and not self.is_holding:
            self.user.session.finish_refreshing()

    def command(self):
        """Mostly one that can act."""
        actions = [a for name, a in self.window.commands.items() if name not in LEAVING]
        if self.random.random() < 0.9:
            actions = [action for action in actions if action.isEnabled()]
            self.user.page.parts.centre.currentWidget().setFocus()
            self.press(QKeySequence("Ctrl+Shift+F12"))  # no command, but it ends any typing
        self.press(self.random.choice([a.shortcut() for a in actions if a.shortcuts()]))

    def next_error(self):
        for keys in "Tab", self.random.choice(["W", "G", "Del", "Ctrl+E", "Right", "Q", "Z"]):
            self.press(QKeySequence(keys))

    def type(self):
        QTest.keyClicks(self.window.focusWidget() or self.window, "a 1")

    def press(self, keys):
        QTest.keySequence(self.window.focusWidget() or self.window, keys)

    def drag(self):
        """The button may stay down while other things happen."""
        page, handle = self.user.page, self.window.windowHandle()
        centre = page.parts.centre.currentWidget()
        target = page.canvas.panes[0] if centre is page.canvas else centre
        start, stop = self.point_in(target), self.point_in(target)
        selection = self.user.session.selection
        if selection and centre is page.canvas and self.random.random() < 0.6:
            start = self.user.at(*selection[0].box[:2])
        if not self.is_holding:
            QTest.mousePress(handle, LEFT, self.random.choice([PLAIN, PLAIN, SHIFT]), start)
        for place in (start + stop) / 2, stop:
            QTest.mouseMove(handle, place)
        self.is_holding = self.random.random() < 0.1
        if not self.is_holding:
            QTest.mouseRelease(handle, LEFT, PLAIN, stop)

    def click(self):
        if self.is_holding:
            self.drag()
            return
        leaves = [w for w in self.user.page.findChildren(QWidget) if self.is_target(w)]
        click = self.random.choice([QTest.mouseClick] * 4 + [QTest.mouseDClick])
        modifiers = self.random.choice([PLAIN, PLAIN, SHIFT, CONTROL])
        click(
            self.window.windowHandle(), LEFT, modifiers, self.point_in(self.random.choice(leaves))
        )

    def is_target(self, widget):
        is_control = isinstance(widget, QAbstractButton | QComboBox | QAbstractItemView)
        is_large = widget.width() > 150 and not widget.findChildren(QWidget)
        return widget.isVisible() and widget.window() is self.window and (is_control or is_large)

    def point_in(self, widget):
        x, y = (self.random.randrange(max(side, 1)) for side in (widget.width(), widget.height()))
        return widget.mapTo(self.window, QPoint(x, y))

    def use_popup(self, popup):
        keys = Qt.Key.Key_Down, Qt.Key.Key_Up, Qt.Key.Key_Return, Qt.Key.Key_Escape, Qt.Key.Key_Z
        QTest.keyClick(popup.focusWidget() or popup, self.random.choice(keys))


def clashing_keys(actions):
    """Those that two commands have at once, or that macOS keeps for itself."""
    keys = [
        keys.toString() for action in actions if action.isEnabled() for keys in action.shortcuts()
    ]
    return {each for each in keys if keys.count(each) > 1 or each in RESERVED}


def leave_dialog():
    dialog = QApplication.activeModalWidget()
    if dialog and not isinstance(dialog, ProgressDialog):
        dialog.close()


@pytest.mark.parametrize("demo", [*DEMOS, "masks"])
def test_random_input_raises_nothing_is_undone_and_leaves_nothing_behind(user, demo):
    """pytest-qt fails a test for any exception in Qt's event loop."""
    user.window.opening.open_demo(demo)
    user.qtbot.waitUntil(lambda: not user.page.headline.progress.isVisible(), timeout=60_000)
    review, monkey = user.review, Monkey(user, f"{demo} {SEED}")
    before = review.task, review.protocol, review.pair, review.iou, review.conf
    figures = review.metrics
    assert not clashing_keys(user.window.commands.values())
    timer = QTimer(interval=20, timeout=leave_dialog)
    timer.start()
    panels = [
        f"show_{name}" for name in ("objects", "analysis", "models", "team", "consensus", "audit")
    ]
    for step in range(STEPS):
        if step % 20 == 19:  # every panel gets its turn, whatever the seed
            user.window.commands[panels[step // 20 % len(panels)]].trigger()
        monkey.step()
    QTest.mouseRelease(user.window.windowHandle(), LEFT, PLAIN, QPoint(1, 1))
    while popup := QApplication.activePopupWidget():
        popup.close()
    user.press("Esc")
    timer.stop()

    assert review.history.done or review.history.undone
    while review.undo():
        pass
    task, protocol, pair, review.iou, review.conf = before
    review.set_task(task)
    if review.protocol.name != protocol.name:
        review.set_protocol(protocol.name)
    review.choose(*reversed(pair))
    assert review.metrics == pytest.approx(figures)

    held = weakref.ref(review)
    del review, pair, before
    user.window.opening.discard_review()

    def is_unreachable():
        """Which jobs fail or are cancelled depends on timing, and some leave cycles."""
        gc.collect()
        return is_freed(held)

    user.qtbot.waitUntil(is_unreachable, timeout=30_000)

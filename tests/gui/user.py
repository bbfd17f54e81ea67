"""Drives the window with the events that a mouse and a keyboard send."""

import threading
from contextlib import contextmanager
from itertools import pairwise
from unittest import mock

from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLineEdit

from labelproof.gui.jobs import ProgressDialog
from labelproof.gui.recent import Request
from labelproof.gui.typing_guard import TypingGuard
from tests.reviews import write_pair

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier


class User:
    def __init__(self, qtbot, window):
        self.qtbot, self.window = qtbot, window

    page = property(lambda self: self.window.page)
    session = property(lambda self: self.window.session)
    review = property(lambda self: self.window.session.review)
    table = property(lambda self: self.window.page.errors.table)
    selected = property(lambda self: [(o.owner.side, o.id) for o in self.session.selection])

    def open(self, *paths, **options):
        assert self.window.opening.open(Request.of(list(paths), options))
        self.settle()

    def open_pair(self, folder, labels, predictions, images=1, **options):
        scored = [
            (name, box, {"score": score, **dict(*rest)}) for name, box, score, *rest in predictions
        ]
        paths = write_pair(folder, labels, scored, images)
        self.open(*paths, **options)
        return paths

    def settle(self):
        """Let the panels catch up."""
        QApplication.processEvents()
        if self.window.open_session:
            self.qtbot.waitUntil(
                lambda: not (self.session._refresh.isActive() or self.session._rest.isActive())
            )
        if not (QApplication.activeModalWidget() or QApplication.activePopupWidget()):
            self.window.activateWindow()  # as a window manager does after a slow job's dialog
        QApplication.processEvents()

    def figure(self, name):
        shown = self.page.headline.figures[name]
        return shown.value.text(), shown.change.text()

    def tab_titles(self):
        return [self.page.errors.tabs.tabText(i) for i in range(self.page.errors.tabs.count())]

    @staticmethod
    def cells(table, title):
        (column,) = [i for i, c in enumerate(table.source.columns) if c.title == title]
        return [table.source.index(row, column).data() for row in range(table.source.rowCount())]

    def at(self, x, y, pane=0):
        """The place in the window of a point on the image."""
        canvas = self.page.canvas
        return canvas.panes[pane].mapTo(
            self.window, canvas.viewport.transform.map(QPointF(x, y)).toPoint()
        )

    def colours_at(self, x, y):
        """Within a screen pixel or two of a point on the image."""
        screen, place = self.window.grab().toImage(), self.at(x, y)
        return {screen.pixelColor(place + QPoint(dx, 0)).name() for dx in range(-2, 3)}

    def hover(self, x, y):
        QTest.mouseMove(self.window.windowHandle(), self.at(x, y))

    def click(self, x, y, modifiers=PLAIN):
        self.hover(x, y)
        QTest.mouseClick(self.window.windowHandle(), LEFT, modifiers, self.at(x, y))
        self.settle()

    @contextmanager
    def dragging(self, *points, button=LEFT, modifiers=PLAIN):
        """Press at the first image point and move through the others. Releases on leaving."""
        handle, places = self.window.windowHandle(), [self.at(*point) for point in points]
        QTest.mouseMove(handle, places[0])
        QTest.mousePress(handle, button, modifiers, places[0])
        for start, stop in pairwise(places):
            for step in range(1, 5):
                QTest.mouseMove(handle, start + (stop - start) * (step / 4))
        self.settle()
        yield
        QTest.mouseRelease(handle, button, modifiers, places[-1])
        self.settle()

    def drag(self, *points, **options):
        with self.dragging(*points, **options):
            pass

    def press(self, *keys):
        """Each on its own, as a command. `type` is for keys at the pace of a word."""
        for key in keys:
            self.window.findChild(TypingGuard).word.timeout.emit()
            QTest.keySequence(self._keyboard(), QKeySequence(key))
            self.settle()

    def type(self, text):
        QTest.keyClicks(self._keyboard(), text)
        self.settle()

    def click_on(self, widget, point=None):
        QTest.mouseClick(widget, LEFT, PLAIN, point or widget.rect().center())
        self.settle()

    def click_row(self, table, row, x=60):
        self.click_on(table.viewport(), QPoint(x, table.rowViewportPosition(row) + 8))

    def click_tab(self, title):
        (index,) = [i for i, text in enumerate(self.tab_titles()) if text.startswith(title)]
        self.click_on(self.page.errors.tabs, self.page.errors.tabs.tabRect(index).center())

    def click_header(self, table, section):
        header = table.horizontalHeader()
        x = header.sectionViewportPosition(section) + header.sectionSize(section) // 2
        self.click_on(header.viewport(), QPoint(x, 8))

    def choose(self, combo, text):
        for _ in range(combo.count()):
            if combo.currentText() != text:
                later = combo.findText(text) > combo.currentIndex()
                QTest.keyClick(combo, Qt.Key.Key_Down if later else Qt.Key.Key_Up)
        self.settle()

    def pick(self, combo, value):
        """From its open list, in one step."""
        self.click_on(combo)
        view = combo.view()
        for _ in range(abs(steps := combo.findData(value) - view.currentIndex().row())):
            QTest.keyClick(view, Qt.Key.Key_Down if steps > 0 else Qt.Key.Key_Up)
        QTest.keyClick(view, Qt.Key.Key_Return)
        self.settle()

    def choose_task(self, name):
        self.pick(self.page.opened.tasks, name)

    @contextmanager
    def answering(self, *answers):
        """Answer each dialog in turn: with a button's text, a path to type, or a function.

        Yields the list of the dialogs' texts.
        """
        pending, texts, busy = list(answers), [], []

        def answer():
            dialog = QApplication.activeModalWidget()
            if dialog is None or dialog in busy or isinstance(dialog, ProgressDialog):
                return
            texts.append(dialog.text() if hasattr(dialog, "text") else dialog.windowTitle())
            busy.append(dialog)
            try:
                assert pending, f"An unexpected dialog: {texts[-1]}"
                _reply(dialog, pending.pop(0))
            except BaseException:
                dialog.done(0)
                raise
            finally:
                busy.remove(dialog)

        timer = QTimer(interval=10)
        timer.timeout.connect(lambda: QTimer.singleShot(0, answer))
        timer.start()
        try:
            yield texts
            self.qtbot.waitUntil(lambda: not pending and not QApplication.activeModalWidget())
        finally:
            timer.stop()
        self.settle()

    @contextmanager
    def cancelling(self, owner, name):
        """Hold up a function of a job until Cancel is pressed in the job's dialog."""
        pressed, work = threading.Event(), getattr(owner, name)

        def held_up(*arguments):
            assert pressed.wait(20)
            return work(*arguments)

        def cancel():
            dialog = QApplication.activeModalWidget()
            if isinstance(dialog, ProgressDialog) and dialog.cancel_button.isVisible():
                QTest.mouseClick(dialog.cancel_button, LEFT)
                pressed.set()

        timer = QTimer(interval=10, timeout=cancel)
        timer.start()
        try:
            with mock.patch.object(owner, name, held_up):
                yield
                self.qtbot.waitUntil(
                    lambda: pressed.is_set() and not QApplication.activeModalWidget()
                )
        finally:
            timer.stop()
        self.settle()

    def proceed(self, dialog):
        """An answer for the Save As dialog."""
        self.qtbot.waitUntil(dialog.continue_button.isEnabled)
        QTest.mouseClick(dialog.continue_button, LEFT)

    def _keyboard(self):
        top = QApplication.activePopupWidget() or QApplication.activeModalWidget() or self.window
        if top is self.window:
            top.activateWindow()
            self.qtbot.waitUntil(top.isActiveWindow)
        return top.focusWidget() or top


def is_freed(reference):
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    return reference() is None


def _reply(dialog, reply):
    if callable(reply):
        reply(dialog)
    elif isinstance(reply, str):
        buttons = dialog.findChildren(QAbstractButton)
        (button,) = [b for b in buttons if b.text().replace("&", "").startswith(reply)]
        QTest.mouseClick(button, LEFT)
    else:
        name = dialog.findChild(QLineEdit, "fileNameEdit")
        name.setText(str(reply))
        QTest.keyClick(name, Qt.Key.Key_Return)

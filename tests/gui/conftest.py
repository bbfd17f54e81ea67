import gc

import pytest
from PySide6.QtCore import QEvent, QSettings, QTimer
from PySide6.QtWidgets import QApplication

from labelproof.gui.jobs import ProgressDialog
from labelproof.gui.window import MainWindow
from tests.gui.user import User

PATIENCE = 15_000  # ms


def give_up_dialog():
    """A dialog that no test answers would wait for ever."""
    dialog = QApplication.activeModalWidget()
    if dialog and dialog.property("waited") and not isinstance(dialog, ProgressDialog):
        dialog.done(0)
        pytest.fail(f"Nobody answered: {getattr(dialog, 'text', dialog.windowTitle)()}")
    elif dialog:
        dialog.setProperty("waited", True)


@pytest.fixture
def user(qtbot, tmp_path):
    """Someone at a fresh window. The test fails if it leaves a dialog open."""
    formats, scopes = QSettings.Format, QSettings.Scope
    QSettings.setPath(formats.IniFormat, scopes.UserScope, str(tmp_path / "settings"))
    window = MainWindow()
    window.resize(1366, 768)
    with qtbot.waitActive(window):
        window.show()
        window.activateWindow()
    watchdog = QTimer(interval=PATIENCE, timeout=give_up_dialog)
    watchdog.start()
    yield User(qtbot, window)
    watchdog.stop()
    left_open = [w for w in QApplication.topLevelWidgets() if w.isVisible() and w is not window]
    window.opening.discard_review()
    window.hide()
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not left_open


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()

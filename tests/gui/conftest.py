import pytest
from PySide6.QtCore import QEvent, QSettings
from PySide6.QtWidgets import QApplication

from labelproof.gui.window import MainWindow
from tests.gui.user import User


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
    yield User(qtbot, window)
    left_open = [w for w in QApplication.topLevelWidgets() if w.isVisible() and w is not window]
    window.opening.discard_review()
    window.hide()
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not left_open

"""`labelproof.show`, as a guest in somebody else's program."""

import gc
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import QSettings, QTimer
from PySide6.QtWidgets import QApplication

import labelproof
from labelproof.gui.theme import restyling
from labelproof.gui.window import MainWindow
from tests.gui.user import User
from tests.reviews import open_pair

SCRIPT = """
import labelproof, sys
from labelproof.gui.review_page import ReviewPage
from PySide6.QtCore import QTimer
ReviewPage.showEvent = lambda page, _: QTimer.singleShot(300, page.window().close)
review = labelproof.open(*sys.argv[1:])
labelproof.show(review)
labelproof.show(review)
print(review.metrics["AP"])
"""


@pytest.fixture
def show(qtbot, tmp_path):
    """Shows a review, has a user do something with it, and closes the window."""
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path))

    def show(review, act, *closing):
        failures = []

        def work():
            (window,) = [w for w in QApplication.topLevelWidgets() if isinstance(w, MainWindow)]
            if not window.opening.is_borrowed:
                QTimer.singleShot(20, work)
                return
            try:
                (user := User(qtbot, window)).settle()
                act(user)
                with user.answering(*closing):
                    window.close()
            except BaseException as error:
                failures.append(error)
                window.closed.emit()

        QTimer.singleShot(0, work)
        labelproof.show(review)
        if failures:
            raise failures[0]

    return show


def process_state():
    application = QApplication.instance()
    return (
        sys.excepthook,
        signal.getsignal(signal.SIGINT),
        round(sys.getswitchinterval(), 5),
        (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        (application.styleSheet(), application.palette(), application.quitOnLastWindowClosed()),
        [widget for widget in application.topLevelWidgets() if isinstance(widget, MainWindow)],
    )


def test_edits_stay_in_the_review_and_the_process_is_as_it_was(show, tmp_path):
    predicted = [("cat", [100, 20, 60, 60], 0.9)]
    review = open_pair(tmp_path, [("cat", [20, 20, 60, 60])], predicted)
    with restyling():
        QApplication.instance().setStyleSheet("")  # as `apply_theme` explains
        QApplication.instance().setStyleSheet("QLabel { color: red; }")
    before = process_state()
    show(review, lambda user: user.drag((50, 50), (130, 50)), "Not Now")
    assert process_state() == before
    assert (review.metrics["AP"], review.modified) == (1, True)
    show(review, lambda user: user.press("Ctrl+Z"))
    assert (review.metrics["AP"], review.redo()) == (0, True)


def test_closing_asks_about_edits_of_data_in_memory(show):
    review = labelproof.open([{"boxes": np.array([[10, 10, 50, 50]]), "labels": np.array([1])}])
    show(review, lambda user: user.press("Ctrl+A", "Del"), "Not Now")
    assert len(review.ground_truth) == 0


def test_saving_data_in_memory_leads_to_save_as(show, tmp_path):
    targets = [{"boxes": np.array([[10, 10, 50, 50]]), "labels": np.array([1])}]
    review, path = (
        labelproof.open(targets, [targets[0] | {"scores": np.ones(1)}]),
        tmp_path / "a.json",
    )

    def save(user):
        assert "asks where" in user.window.windowTitle()
        with user.answering(user.proceed, path):
            user.press("Ctrl+S")
        assert f"writes to {path}" in user.window.windowTitle()

    show(review, save)
    assert labelproof.open(path).ground_truth.objects(0)[0].box == (10, 10, 50, 50)


def test_a_script_shows_a_review_twice_and_goes_on(tmp_path):
    open_pair(tmp_path, [("cat", [20, 20, 60, 60])], [("cat", [20, 20, 60, 60], 1)])
    ended = subprocess.run(
        [sys.executable, "-c", SCRIPT, tmp_path / "gt.json", tmp_path / "pred.json"],
        env=os.environ | {"QT_QPA_PLATFORM": "offscreen", "XDG_CONFIG_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (ended.returncode, float(ended.stdout)) == (0, 1), ended.stderr

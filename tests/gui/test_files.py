import json
import os
import subprocess
import sys
import threading

import pytest
from PIL import Image
from PySide6.QtCore import QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import labelproof
from labelproof.gui.flows import open_flow
from labelproof.gui.recent import Request
from tests.reviews import write_pair

LABELS, PREDICTIONS = [("cat", [20, 20, 60, 60])], [("cat", [100, 20, 60, 60], 0.9)]


@pytest.fixture
def edited(user, tmp_path):
    paths = user.open_pair(tmp_path, LABELS, PREDICTIONS)
    user.drag((50, 50), (130, 50))
    return paths


def test_the_demo_opens_with_every_kind_of_error(user):
    user.click_on(user.window.start_page.demo_buttons["boxes"])
    kinds = set(user.cells(user.table, "Kind"))
    assert kinds == {kind.caption for kind in user.review.comparison.false_positive_kinds}
    assert all(user.review.images.photos)
    assert "Duplicate label" in {
        labelproof.Kind(k).caption for k in user.review.comparison.duplicates().kind
    }


def test_dropped_files_are_recognised_in_any_order(user, tmp_path):
    truth, predictions = write_pair(tmp_path, LABELS, [("cat", [20, 20, 60, 60], {"score": 1})])
    (tmp_path / "elsewhere").mkdir()
    Image.new("RGB", (240, 200)).save(tmp_path / "elsewhere/1.jpg")
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(p) for p in (predictions, tmp_path / "elsewhere", truth)])
    how = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    seen = []

    def read_and_open(dialog):
        user.qtbot.waitUntil(dialog.open_button.isEnabled)
        seen.extend(field.status.text() for field in dialog.fields.values())
        QTest.mouseClick(dialog.open_button, Qt.MouseButton.LeftButton)

    with user.answering(read_and_open):
        QApplication.sendEvent(user.window, QDragEnterEvent(QPointF(9, 9), *how))
        QApplication.sendEvent(user.window, QDropEvent(QPointF(9, 9), *how))
    assert seen == ["✓ COCO dataset", "✓ COCO results", "✓ Photos, 1 file"]
    assert (user.figure("AP")[0], user.review.images.photos) == (
        "1.000",
        [tmp_path / "elsewhere/1.jpg"],
    )


def test_ground_truth_opens_alone(user, tmp_path):
    user.open(write_pair(tmp_path, LABELS * 2, [])[0])
    assert user.tab_titles()[:2] == ["Labels  2", "Duplicates  1"]
    user.click_tab("Duplicates")
    user.press("Tab", "Del")
    assert user.tab_titles()[1] == "Duplicates  0"


@pytest.mark.parametrize(
    ("answer", "stays", "left"),
    [("Cancel", True, 20), ("Discard", False, 20), ("Save", False, 100)],
)
def test_closing_with_unsaved_edits_asks(user, edited, answer, stays, left):
    with user.answering(answer) as asked:
        user.press("Ctrl+Q")
    assert "Save your edits to gt.json?" in asked[0]
    assert user.window.isVisible() == stays
    assert json.loads(edited[0].read_text())["annotations"][0]["bbox"][0] == left


def test_a_failed_load_says_why_and_keeps_the_open_work(user, edited, tmp_path):
    broken = tmp_path / "broken.json"
    broken.write_text(edited[0].read_text()[:-30])
    with user.answering("Discard", "OK") as said:
        assert not user.window.opening.open(Request.of([broken], {}))
    assert "broken.json" in said[1]
    assert (user.review.modified, user.figure("AP")[0]) == (True, "1.000")


def test_loading_can_be_cancelled(user, edited, monkeypatch):
    user.press("Ctrl+S")
    review, stopped = user.review, threading.Event()

    def endless(*paths, progress, **options):
        while not stopped.wait(0.005):
            progress("Reading", 0.5)

    def cancel():
        if dialog := QApplication.activeModalWidget():
            QTest.mouseClick(dialog.cancel_button, Qt.MouseButton.LeftButton)

    monkeypatch.setattr(open_flow, "open_review", endless)
    timer = QTimer(interval=20, timeout=cancel)
    timer.start()
    assert not user.window.opening.open(Request.of(list(edited), {}))
    timer.stop()
    stopped.set()
    assert user.review is review


def test_saving_can_be_cancelled(user, edited, monkeypatch):
    before, cancelled = sorted(edited[0].parent.iterdir()), threading.Event()

    def cancel():
        if dialog := QApplication.activeModalWidget():
            QTest.mouseClick(dialog.cancel_button, Qt.MouseButton.LeftButton)
            cancelled.set()

    with monkeypatch.context() as slow_disk:
        slow_disk.setattr(os, "fsync", lambda _: cancelled.wait(20))
        timer = QTimer(interval=20, timeout=cancel)
        timer.start()
        user.press("Ctrl+S")
        timer.stop()
    assert (user.window.isWindowModified(), sorted(edited[0].parent.iterdir())) == (True, before)
    assert labelproof.open(*edited, as_is=True).metrics["AP"] == 0
    user.press("Ctrl+S")
    assert labelproof.open(*edited).metrics["AP"] == 1


def test_a_failed_save_says_why_keeps_the_edits_and_offers_a_copy(user, edited, tmp_path):
    edited[0].write_text(theirs := edited[0].read_text() + "\n")
    with user.answering("Cancel") as said:
        user.press("Ctrl+S")
    assert "gt.json" in said[0]
    assert (user.window.isWindowModified(), edited[0].read_text()) == (True, theirs)
    with user.answering("Save As", user.proceed, tmp_path / "mine.json"):
        user.press("Ctrl+S")
    assert labelproof.open(tmp_path / "mine.json", edited[1]).metrics["AP"] == 1
    assert not user.window.isWindowModified()


def test_an_edit_that_yolo_cannot_hold_is_named_before_anything_is_written(user, tmp_path):
    (folder := tmp_path / "labels").mkdir()
    Image.new("RGB", (240, 200)).save(folder / "1.jpg")
    (folder / "1.txt").write_text("0 0.5 0.5 0.5 0.5\n")
    user.open(folder)
    user.click(120, 100)
    user.press("C")
    with user.answering("Save As", user.proceed, tmp_path / "copy.json") as said:
        user.press("Ctrl+S")
    assert "crowd" in said[0]
    assert (folder / "1.txt").read_text() == "0 0.5 0.5 0.5 0.5\n"
    user.press("Right", "Ctrl+S")
    (saved,) = labelproof.open(tmp_path / "copy.json").ground_truth.objects(0)
    assert (saved.crowd, saved.box) == (True, (61, 50, 181, 150))


@pytest.mark.skipif(sys.platform != "linux", reason="the advice is for Linux")
@pytest.mark.parametrize(
    ("environment", "prelude", "advice"),
    [
        ({}, "", "xvfb-run"),
        ({"QT_QPA_PLATFORM": "xcb"}, "", "libxcb-cursor0"),
        ({"QT_QPA_PLATFORM": "offscreen"}, "sys.modules['PySide6.QtGui'] = None", "libegl1"),
    ],
)
def test_one_message_says_what_the_window_lacks(environment, prelude, advice):
    inherited = {k: v for k, v in os.environ.items() if "DISPLAY" not in k and "QT_" not in k}
    code = f"import sys\n{prelude}\nfrom labelproof.cli import main\nsys.exit(main([]))"
    ended = subprocess.run(
        [sys.executable, "-c", code],
        env=inherited | environment,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert ended.returncode == 2
    assert ended.stderr.startswith("labelproof: The window cannot open")
    assert advice in ended.stderr

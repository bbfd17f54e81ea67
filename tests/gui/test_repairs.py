from PIL import Image
from PySide6.QtCore import QEvent, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QPushButton

import labelproof
from labelproof.review.store.database import Database
from tests.gui.user import LEFT
from tests.reviews import write_corner_results


def texts_of(dialog):
    return [label.text() for label in dialog.findChildren(QLabel)]


def test_a_mismatch_is_previewed_repaired_and_undone(user, tmp_path):
    paths = write_corner_results(tmp_path)
    user.open(*paths)
    banner, seen = user.page.banner, []
    assert "x1,y1,x2,y2" in banner.text.text()

    def look_and_repair(dialog):
        seen.extend(texts_of(dialog))
        (repair,) = [b for b in dialog.findChildren(QPushButton) if b.text() == "Repair"]
        QTest.mouseClick(repair, LEFT)

    with user.answering(look_and_repair):
        user.click_on(banner.preview)
    assert {"0 matches", "AP 1.000, 60 matches"} <= {t.split(" from")[0] for t in seen}
    assert (user.figure("AP")[0], banner.isVisible(), user.window.isWindowModified()) == (
        "1.000",
        False,
        False,
    )
    user.press("Ctrl+Z")
    user.click_on(banner.repair)
    assert user.window.focusWidget() in (user.page.canvas, *user.page.canvas.panes)
    with user.answering("Write repairs"):
        user.press("Ctrl+S")
    assert labelproof.open(*paths).metrics["AP"] == 1


def test_a_failure_to_store_is_shown_after_a_preview_too(user, tmp_path, monkeypatch):
    def refuse(*_):
        raise labelproof.SaveError("The disk is full.")

    user.open(*write_corner_results(tmp_path))
    with user.answering(lambda dialog: dialog.reject()):
        user.click_on(user.page.banner.preview)
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    monkeypatch.setattr(Database, "write", refuse)
    user.press("Tab", "Q")
    assert user.page.banner.text.text().endswith("is not being stored. The disk is full.")
    assert len(user.review.triage.notes) == 1


def test_a_person_maps_classes_in_a_table(user, tmp_path):
    user.open_pair(tmp_path, [("cat", [0, 0, 50, 50])], [("dog", [0, 0, 50, 50], 0.9)])

    def choose_cat(dialog):
        user.click_row(dialog.table, 0)
        QTest.keyClick(dialog.table, Qt.Key.Key_Return)
        user.type("cat")
        user.press("Return")
        dialog.accept()

    with user.answering(choose_cat):
        user.window.commands["map_classes"].trigger()
    assert user.figure("AP")[0] == "1.000"


def test_suppression_is_previewed_in_the_duplicates_panel(user, tmp_path):
    box = [0, 0, 50, 50]
    user.open_pair(tmp_path, [("cat", box)], [("cat", box, 0.9), ("cat", box, 0.8)])
    user.click_tab("Duplicates")
    bar = user.page.errors.suppression
    user.click_on(bar.preview)
    assert bar.result.text().startswith("Removes 1. False positives fall by 1, and matches by 0.")
    assert ("inflates" in bar.result.text(), user.tab_titles()[2]) == (True, "Duplicates  1")
    with user.cancelling(user.review, "set_task"):
        user.click_on(bar.apply)
    assert (user.tab_titles()[2], user.review.repairs.applied) == ("Duplicates  1", [])
    user.click_on(bar.preview)
    user.click_on(bar.apply)
    assert user.tab_titles()[2] == "Duplicates  0"


def test_an_unclear_layout_is_asked_for_with_a_preview(user, tmp_path):
    (folder := tmp_path / "boxes").mkdir()
    Image.new("RGB", (240, 200)).save(folder / "1.jpg")
    (folder / "1.txt").write_text("cat 10 20 60 80\n")

    def take_last(dialog):
        *_, last = (b for b in dialog.findChildren(QPushButton) if b.text() == "Use this")
        QTest.mouseClick(last, LEFT)

    with user.answering(take_last) as asked:
        user.open(folder)
    assert (asked, user.review.ground_truth.objects(0)[0].box) == (
        ["Which layout is right?"],
        (10, 20, 70, 100),
    )


def test_save_as_lists_the_losses_first(user, tmp_path):
    user.open_pair(tmp_path, [("cat", [0, 0, 50, 50], {"iscrowd": 1}), ("dog", [60, 60, 9, 9])], [])
    seen = []

    def choose_voc(dialog):
        dialog.formats.setCurrentIndex(dialog.formats.findData("voc"))
        user.proceed(dialog)
        seen.append(dialog.losses.toPlainText())

    with user.answering(choose_voc, tmp_path / "voc"):
        user.press("Ctrl+Shift+S")
    assert ("crowd" in seen[0], (tmp_path / "voc/1.xml").exists()) == (True, True)

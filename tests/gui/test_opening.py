"""What the window says and asks on opening: splits, doubts, earlier work and moved files."""

import shutil

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

import labelproof
from labelproof.gui.flows import open_flow
from labelproof.gui.recent import Request
from tests.gui.user import LEFT
from tests.reviews import write_corner_results, write_pair

CAT = [20, 20, 60, 60]


@pytest.fixture
def yolo(tmp_path):
    folder = tmp_path / "set"
    for split, count in ("train", 3), ("val", 2):
        for kind in "images", "labels":
            (folder / kind / split).mkdir(parents=True)
        for number in range(count):
            Image.fromarray(np.zeros((200, 240), np.uint8)).save(
                folder / f"images/{split}/{split}{number}.jpg"
            )
            (folder / f"labels/{split}/{split}{number}.txt").write_text("0 0.5 0.5 0.5 0.5\n")
    (folder / "data.yaml").write_text("train: images/train\nval: images/val\nnames: [cat]\n")
    return folder / "data.yaml"


def test_the_open_dialog_says_what_would_be_opened_and_takes_options(user, yolo, tmp_path):
    (names := tmp_path / "names.txt").write_bytes("猫\n".encode("gbk"))

    def fill_in(dialog):
        reading = dialog.reading
        QTest.keyClicks(dialog.fields["ground_truth"].edit, str(yolo))
        user.qtbot.waitUntil(lambda: reading.splits.findText("train") > 0)
        user.choose(reading.splits, "train")
        QTest.keyClicks(reading.classes, str(names))
        QTest.keyClicks(reading.encoding, "gbk")
        user.qtbot.waitUntil(lambda: "3 images" in reading.summary.text())
        assert "names.txt" in reading.summary.text()
        QTest.keyClicks(reading.ignored, "x")
        assert not dialog.open_button.isEnabled()
        QTest.keyClick(reading.ignored, Qt.Key.Key_Backspace)
        user.qtbot.waitUntil(dialog.open_button.isEnabled)
        QTest.mouseClick(dialog.open_button, LEFT)

    with user.answering(fill_in):
        user.press("Ctrl+O")
    assert (user.review.classes, len(user.review.images)) == (["猫"], 3)
    assert "split train" in user.page.opened.summary.text()


def test_a_split_is_chosen_and_its_edits_are_kept(user, yolo):
    user.open(yolo, split="val")
    user.click(120, 100)
    user.press("Del")
    with user.answering("Keep for Later"):
        user.pick(user.page.opened.splits, "train")
    assert (len(user.review.ground_truth), user.review.modified) == (3, False)
    user.pick(user.page.opened.splits, "all")
    assert (len(user.review.images), len(user.review.ground_truth)) == (5, 4)


def test_any_doubt_is_asked_from_its_answers(user, tmp_path, monkeypatch):
    def doubting(*paths, **options):
        if "iou" not in options:
            raise labelproof.AmbiguousInput(
                "Which?", {"Loose": {"iou": 0.3}, "Tight": {"iou": 0.8}}
            )
        return labelproof.open(*paths, **options)

    def take_second(dialog):
        QTest.keyClick(dialog.answers, Qt.Key.Key_Down)
        QTest.mouseClick(dialog.continue_button, LEFT)

    monkeypatch.setattr(open_flow, "open_review", doubting)
    with user.answering(take_second):
        user.open_pair(tmp_path, [("cat", CAT)], [("cat", CAT, 0.9)])
    assert user.review.iou == 0.8


@pytest.fixture
def worked_on(user, tmp_path):
    (folder := tmp_path / "data").mkdir()
    user.open_pair(folder, [("cat", CAT), ("dog", [99, 99, 50, 50])], [("cat", CAT, 0.9)])
    user.click(120, 120)
    user.press("Del")
    return folder


def test_earlier_work_is_offered_after_the_folder_was_renamed(user, worked_on):
    with user.answering("Keep for Later"):
        user.press("Ctrl+W")
    folder = worked_on.rename(worked_on.with_name("renamed"))
    with user.answering("Continue") as asked:
        user.open(folder / "gt.json", folder / "pred.json")
    assert (asked[0], len(user.review.ground_truth)) == ("Go on with earlier work?", 1)


def test_a_review_file_asks_where_its_sources_went(user, worked_on, tmp_path):
    with user.answering(stored := tmp_path / "work.labelproof"):
        user.window.commands["store_as"].trigger()
    with user.answering("Keep for Later"):
        user.press("Ctrl+W")
    (tmp_path / "far/away").mkdir(parents=True)
    folder = shutil.move(worked_on, tmp_path / "far/away/other")
    with user.answering("Choose a File", folder / "gt.json", "Restore") as asked:
        user.open(stored)
    assert "Where is gt.json now?" in asked[0]
    assert (len(user.review.ground_truth), user.review.predictions.path.parent) == (1, folder)


def test_the_title_says_where_save_writes_and_what_is_unsaved(user, worked_on, tmp_path):
    title = user.window.windowTitle
    assert "(unsaved)" in title()
    assert f"Ctrl+S writes to {worked_on / 'gt.json'}" in title()
    with user.answering(user.proceed, copy := tmp_path / "copy.json"):
        user.press("Ctrl+Shift+S")
    assert ("(unsaved)" in title(), f"writes to {copy}" in title()) == (False, True)
    user.press("Ctrl+W")
    with user.answering("Continue", "Restore"):
        user.open(worked_on / "gt.json", worked_on / "pred.json")
    assert f"writes to {worked_on / 'gt.json'}" in title()


def test_save_as_brings_the_photos_along(user, yolo, tmp_path):
    user.open(yolo, split="val")

    def with_photos(dialog):
        user.choose(dialog.photos, "Copy them along")
        user.proceed(dialog)

    (out := tmp_path / "out").mkdir()
    with user.answering(with_photos, out / "labels.json"):
        user.press("Ctrl+Shift+S")
    photos = labelproof.open(out / "labels.json").images.photos
    assert [photo.is_relative_to(out) for photo in photos] == [True, True]


def test_no_figure_stands_beside_a_blocking_mismatch(user, tmp_path):
    user.open(*write_corner_results(tmp_path))
    user.press("F4")
    shown = [each.value.text() for each in user.page.headline.figures.values()]
    assert set(shown) == {"–"}
    assert (user.page.breakdown.isVisible(), user.session.view.side_panel) == (False, "objects")
    user.click_on(user.page.banner.insist)
    assert (user.figure("AP")[0], user.page.banner.isVisible()) == ("0.000", True)


def test_a_protocol_is_chosen_and_states_a_changed_limit(user, tmp_path):
    paths = write_pair(tmp_path, [("cat", CAT)], [("cat", CAT, {"score": 0.9})])
    assert user.window.opening.open(Request.of([*paths], {"max_dets": 7}))
    assert "7" in user.page.opened.protocols.currentText()
    user.press("O")
    user.pick(user.page.opened.protocols, "ultralytics")
    assert next(iter(user.page.headline.figures.values())).value.text() == "0.995"
    assert user.review.triage.reviewed


def test_the_window_fits_a_small_screen_with_every_control(user):
    user.window.opening.open_demo("annotators")
    user.settle()
    assert user.window.minimumSizeHint().width() <= 1366
    assert user.window.minimumSizeHint().height() <= 700
    assert not any("{" in each.text() for each in user.page.findChildren(QLabel))


def test_the_reviewed_images_alone_are_saved_and_later_saves_stay(user, yolo, tmp_path):
    user.open(yolo, split="train")
    user.press("O")

    def only_reviewed(dialog):
        QTest.keyClick(dialog.only_reviewed, Qt.Key.Key_Space)
        user.proceed(dialog)

    with user.answering(only_reviewed, part := tmp_path / "part.json"):
        user.press("Ctrl+Shift+S")
    assert (len(labelproof.open(part).images), user.review.ground_truth.copy) == (1, None)


def test_a_zip_opens_from_the_dialog_and_save_leads_to_save_as(user, yolo, tmp_path):
    archive = shutil.make_archive(str(tmp_path / "export"), "zip", yolo.parent)

    def fill_in(dialog):
        QTest.keyClicks(dialog.fields["ground_truth"].edit, archive)
        user.qtbot.waitUntil(lambda: "5 images" in dialog.reading.summary.text())
        user.qtbot.waitUntil(dialog.open_button.isEnabled)
        QTest.mouseClick(dialog.open_button, LEFT)

    with user.answering(fill_in):
        user.press("Ctrl+O")
    user.click(120, 100)
    with user.answering(user.proceed, copy := tmp_path / "copy.json"):
        user.press("Del", "Ctrl+S")
    assert len(labelproof.open(copy).ground_truth) == 4


def test_yolo_files_come_with_a_line_on_the_training_log(user, yolo, tmp_path):
    (predictions := tmp_path / "predictions").mkdir()
    for number in range(2):
        (predictions / f"val{number}.txt").write_text("0 0.5 0.5 0.5 0.5 0.9\n")
    user.open(yolo, predictions)
    assert "training log" in user.page.opened.notes.text()


def test_saving_a_folder_per_class_says_first_which_files_move(user, tmp_path):
    for shade, name in enumerate(("cat/a", "cat/b", "dog/c", "dog/d")):
        (path := tmp_path / "pets" / f"{name}.jpg").parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (40, 40), 60 * shade).save(path)
    user.open(tmp_path / "pets")
    user.click_row(user.table, 0)
    user.press("Ctrl+E")
    user.type("dog")
    user.press("Return")
    with user.answering("Cancel") as asked:
        user.press("Ctrl+S")
    assert ("cat/a.jpg  →  dog/a.jpg" in asked[0], (tmp_path / "pets/cat/a.jpg").exists()) == (
        True,
        True,
    )
    with user.answering("Move and Save"):
        user.press("Ctrl+S")
    assert (tmp_path / "pets/dog/a.jpg").exists()

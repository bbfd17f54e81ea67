import csv
import json
import sqlite3

import pytest
from PIL import Image
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import labelproof
from labelproof import Verdict
from labelproof.gui.recent import Request
from labelproof.report import look
from tests.gui.user import LEFT, SHIFT

LABELS = [("cat", [20, 20, 60, 60]), ("dog", [150, 120, 50, 50])]
PREDICTIONS = [
    ("bird", [20, 20, 60, 60], 0.9),
    ("dog", [100, 10, 30, 30], 0.8),
    ("cat", [10, 150, 30, 30], 0.7),
    ("dog", [150, 120, 50, 50], 0.6),
]


@pytest.fixture
def paths(user, tmp_path):
    Image.new("RGB", (240, 200), "green").save(tmp_path / "1.jpg")
    return user.open_pair(tmp_path, LABELS, PREDICTIONS)


def verdicts(user):
    return [note and note.verdict for note in user.review.triage.notes_for(user.table.errors)]


def labels(review):
    return [o.label for o in review.ground_truth.objects(0)]


def test_one_key_judges_and_goes_on_to_the_next_error(user, paths):
    user.press("Tab")
    assert user.page.verdicts.hint.text() == "W: Change the label to bird"
    user.press("W")
    assert (labels(user.review), user.selected) == (["bird", "dog"], [(1, 1)])
    user.press("Q", "U", "O")
    assert verdicts(user) == [Verdict.MODEL_WRONG, Verdict.UNSURE]
    assert (
        user.window.progress.text.text()
        == "3 judged, 0 to go in this list  ·  1 of 1 images reviewed"
    )
    user.choose(user.page.errors.filters.fields["verdicts"], "Unsure")
    assert user.cells(user.table, "Class") == ["cat"]
    user.press("Ctrl+Z", "Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    assert (labels(user.review), user.review.triage.notes) == (["cat", "dog"], {})


def test_a_comment_goes_to_the_error_it_was_typed_for(user, paths):
    user.press("Tab", "T")
    user.type("<b>quite</b> odd")
    user.press("Tab")
    assert user.page.verdicts.comment.text() == ""
    user.press("Shift+Tab")
    assert user.page.verdicts.comment.text() == "<b>quite</b> odd"
    assert [*user.review.triage.notes] == [(1, 0, 0, -1)]


def test_a_comment_shows_in_its_row_and_can_be_filtered_for(user, paths):
    user.press("Tab", "Tab", "T")
    user.type("a toy")
    user.press("Return")
    reason = user.table.source.columns[-1]
    assert [reason.icon(row) is not None for row in user.table.order] == [False, True, False]
    assert user.cells(user.table, "Reason")[1].startswith("“a toy”")
    user.choose(user.page.errors.filters.fields["commented"], "With a comment")
    assert user.cells(user.table, "Class") == ["dog"]


def test_hundreds_of_errors_are_judged_at_once_and_taken_back(user, tmp_path):
    spots = [[11 * (n % 20), 11 * (n // 20), 9, 9] for n in range(300)]
    user.open_pair(tmp_path, [("cat", spots[0])], [("cat", box, 0.9) for box in spots])
    user.press("F3", "Ctrl+A", "W")
    assert (len(user.review.ground_truth), user.tab_titles()[0]) == (300, "False positives  0")
    user.press("Ctrl+Z")
    assert (len(user.review.ground_truth), user.review.triage.notes) == (1, {})
    assert user.tab_titles()[0] == "False positives  299"


def test_painting_a_list_does_not_ask_about_each_selected_row(user, tmp_path, monkeypatch):
    spots = [[11 * (n % 20), 11 * (n // 20), 9, 9] for n in range(300)]
    user.open_pair(tmp_path, [("cat", spots[0])], [("cat", box, 0.9) for box in spots])
    asked = []
    monkeypatch.setattr(user.table.source, "rowCount", lambda *_: asked.append(1) or 299)
    user.press("F3", "Ctrl+A")
    asked.clear()
    user.table.grab()
    assert 0 < len(asked) < 299
    assert len(user.table.selectionModel().selectedRows()) == 299


@pytest.mark.parametrize("step", ["adopt", "set_task"], ids=["correcting", "scoring"])
@pytest.mark.parametrize("tab", ["False positives", "Suspects"])
def test_cancelling_a_large_verdict_takes_all_of_it_back(user, tmp_path, tab, step):
    spots = [[11 * (n % 20), 11 * (n // 20), 9, 9] for n in range(360)]
    labels = [("cat", box) for box in spots[:250]]
    paths = user.open_pair(tmp_path, labels, [("cat", box, 0.9) for box in spots])
    user.click_tab(tab)
    user.press("F3", "Ctrl+A")
    titles = user.tab_titles()
    with user.cancelling(user.review.editor if step == "adopt" else user.review, step):
        user.press("W")
    assert (len(user.review.ground_truth), user.review.triage.notes) == (250, {})
    assert (user.review.modified, user.tab_titles()) == (False, titles)
    stored = labelproof.open(*paths, review_file=user.review.journal.path, read_only=True)
    assert len(stored.ground_truth) == 250


def test_corrected_and_original_figures_stand_side_by_side(user, paths):
    user.press("Tab", "W")
    user.click_tab("Changes")
    changes = user.page.errors.changes
    user.qtbot.waitUntil(lambda: len(changes.figures.order) > 0)
    assert user.cells(changes.log, "Copied from") == ["pred.json"]
    assert [user.cells(changes.figures, title)[0] for title in ("Original", "Corrected")] == [
        "0.250",
        "0.750",
    ]
    assert "flatter" in changes.caution.text()


def test_the_gallery_shows_the_filtered_list_and_judges_several_at_once(user, paths):
    user.press("F3")
    gallery = user.page.gallery
    user.qtbot.waitUntil(lambda: (gallery.viewport().repaint(), not gallery.pictures.busy)[1])
    picture = gallery.viewport().grab(gallery.cell(1)).toImage()
    across = {picture.pixelColor(x, gallery.side // 2).name() for x in range(gallery.side)}
    assert look.FALSE_POSITIVE in across
    user.click_on(gallery.viewport(), gallery.cell(1).center())
    assert user.selected == [(1, 1)]
    QTest.mouseClick(gallery.viewport(), LEFT, SHIFT, gallery.cell(2).center())
    user.press("W")
    assert (labels(user.review), len(gallery.chosen)) == (["cat", "dog", "dog", "cat"], 1)
    user.press("Ctrl+Z")
    user.click_on(gallery.viewport(), gallery.cell(0).center())
    user.press("W", "Ctrl+Z")  # the next key is for the error whose verdict was taken back
    assert (gallery.chosen.tolist(), user.selected) == ([True, False, False], [(1, 0)])
    user.choose(user.page.errors.filters.classes, "cat")
    assert len(gallery.chosen) == 1
    QTest.mouseDClick(gallery.viewport(), LEFT, pos=gallery.cell(0).center())
    assert (user.page.canvas.isVisible(), user.selected) == (True, [(1, 2)])


def test_the_gallery_draws_only_what_is_in_view(user, tmp_path):
    predictions = [("cat", [n % 200, n % 170, 9, 9], n / 3000) for n in range(3000)]
    user.open_pair(tmp_path, LABELS, predictions)
    user.press("F3", "Right", "End")
    gallery = user.page.gallery
    assert len(gallery.chosen) - 1 in gallery.in_view()
    assert len(gallery.in_view()) < 40
    assert user.session.selection[0].score == 0.25


def test_a_suspect_is_corrected_with_one_key(user, tmp_path):
    spots = [[10 + 45 * (n % 5), 10 + 45 * (n // 5), 35, 35] for n in range(20)]
    user.open_pair(tmp_path, [("cat", b) for b in spots[1:]], [("cat", b, 0.9) for b in spots])
    user.click_tab("Suspects")
    assert user.cells(user.table, "Kind")[0] == "Missing label"
    user.press("Tab", "W")
    assert (len(user.review.ground_truth), user.figure("AP")[0]) == (20, "1.000")


@pytest.mark.parametrize(("answer", "first"), [("Restore", "bird"), ("Discard", "cat")])
def test_unsaved_work_is_offered_when_the_same_files_are_opened(user, paths, answer, first):
    user.press("Tab", "W", "Q")
    user.window.opening.discard_review()  # as a kill would
    with user.answering(answer) as asked:
        user.open(*paths)
    assert "not in gt.json" in asked[0]
    assert labels(user.review)[0] == first
    assert user.review.triage.counts()[Verdict.MODEL_WRONG] == 1
    assert labels(labelproof.open(*paths))[0] == "cat"


def test_edits_discarded_on_closing_do_not_come_back(user, paths):
    user.press("Tab", "W")
    with user.answering("Discard"):
        user.press("Ctrl+W")
    user.open(*paths)
    assert (labels(user.review), len(user.review.triage.notes)) == (["cat", "dog"], 1)


def test_the_review_is_saved_beside_the_data_and_found_there(user, paths, tmp_path, reviews_folder):
    user.press("Tab", "Q")
    assert len([*reviews_folder.glob("*.labelproof")]) == 1
    with user.answering(tmp_path / "mine.labelproof"):
        user.window.commands["store_as"].trigger()
    user.press("U", "Ctrl+W")
    assert not [*reviews_folder.glob("*.labelproof")]
    for sources in paths, [tmp_path / "mine.labelproof"]:
        user.open(*sources)
        assert verdicts(user) == [Verdict.MODEL_WRONG, Verdict.UNSURE, None]


def test_a_second_window_is_told_and_overwrites_nothing(user, paths):
    user.press("Tab", "Q")
    place = user.review.journal.path
    user.press("Ctrl+W")
    other = labelproof.open(place)
    other.triage.mark_reviewed(0)
    with user.answering("Open Anyway") as said:
        assert user.window.opening.open(Request.of(list(paths), {}))
    assert "open in another window" in said[0]
    user.press("Tab", "U")
    assert "not being stored" in user.page.banner.text.text()
    assert [note.verdict for note in labelproof.open(place).triage.notes.values()] == [
        Verdict.MODEL_WRONG
    ]


def test_a_failing_disk_is_shown_until_the_review_is_saved_elsewhere(
    user, paths, tmp_path, monkeypatch
):
    user.press("Tab", "Q")

    def full(*_, **__):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", full)
        user.press("Q")
    assert user.page.banner.isVisible()
    assert "disk is full" in user.page.banner.text.text()
    with user.answering(tmp_path / "rescued.labelproof"):
        user.click_on(user.page.banner.store)
    assert not user.page.banner.isVisible()
    assert len(labelproof.open(tmp_path / "rescued.labelproof").triage.notes) == 2


def test_reports_of_everything_and_of_the_filter(user, paths, tmp_path):
    def choosing(kind, scope):
        def choose(dialog):
            dialog.kinds.setCurrentIndex(dialog.kinds.findData(kind))
            dialog.scope.setCurrentIndex(scope)
            user.proceed(dialog)

        return choose

    user.press("Tab", "Q")
    user.choose(user.page.errors.filters.classes, "bird")
    with user.answering(choosing(".json", 0), tmp_path / "all.json"):
        user.press("Ctrl+R")
    assert len(json.loads((tmp_path / "all.json").read_text())["errors"]) == 4
    with user.answering(choosing(".csv", 1), tmp_path / "birds.csv"):
        user.press("Ctrl+R")
    (row,) = csv.DictReader((tmp_path / "birds.csv").read_text("utf-8-sig").splitlines())
    assert (row["class"], row["verdict"]) == ("bird", "model_wrong")


def test_the_canvas_is_copied_and_exported(user, paths, tmp_path):
    user.press("Ctrl+C")
    with user.answering(tmp_path / "shot.png"):
        user.window.commands["export_picture"].trigger()
    with Image.open(tmp_path / "shot.png") as shot:
        assert shot.size == QApplication.clipboard().image().size().toTuple()
        assert {(0, 128, 1), (255, 77, 141)} <= {c for _, c in shot.convert("RGB").getcolors(10**6)}

import time
import weakref

import numpy as np
import pytest
from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from labelproof.demo import DEMOS
from labelproof.gui.panels.breakdown import Breakdown
from labelproof.gui.session import Session
from labelproof.gui.tables import alphabetical, sorted_order
from tests.benchmarks.generate import generate
from tests.gui.user import is_freed
from tests.map_reviews import random_semantic
from tests.reviews import write_corner_results

CAT = [20, 20, 60, 60]
PREDICTIONS = [("cat", CAT, 0.9), ("dog", [150, 20, 12, 12], 0.8), ("dog", [99, 99, 70, 70], 0.7)]


@pytest.fixture
def opened(user, tmp_path):
    user.open_pair(tmp_path, [("cat", CAT)], PREDICTIONS)
    return user


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("count", [0, 9, 5000])
def test_columns_sort_stably_with_unknown_values_last(count, descending):
    rng = np.random.default_rng(count)
    numbers = rng.choice([np.nan, -1e9, -0.5, 0, 1e-9, 0.25, 0.25001, 10**8, 10**8 + 1], count)
    for values in numbers, rng.integers(0, 9, count).astype(np.uint8):
        expected = np.argsort(values.astype(float) * (-1 if descending else 1), kind="stable")
        assert sorted_order(values, descending).tolist() == expected.tolist()


def test_the_objects_table_says_whose_number_it_gives(opened):
    table = opened.page.objects.table
    assert opened.cells(table, "Object")[:2] == ["cat L#1", "cat P#1"]
    assert opened.cells(table, "Outcome")[:2] == ["Match: P#1", "Match: L#1"]


def test_a_button_says_which_filters_are_in_force_and_another_clears_them(opened):
    filters = opened.page.errors.filters
    assert (filters.button.text(), filters.clear_button.isVisible()) == ("Filter", False)
    opened.click_on(filters.button)
    assert not filters.fields["attribute"].isVisible()
    opened.choose(filters.sizes, "Small")
    opened.choose(filters.fields["confidence"], "0.75 – 0.90")
    filters.controls.close()
    assert (filters.description, opened.cells(opened.table, "Conf.")) == (
        "Small, 0.75 – 0.90",
        ["0.80"],
    )
    opened.click_on(filters.clear_button)
    assert opened.cells(opened.table, "Conf.") == ["0.80", "0.70"]


def test_long_lists_out_of_sight_are_counted_after_a_change(user, tmp_path):
    user.open(*generate(tmp_path, 0, images=150), conf=0)
    user.click_tab("Misses")
    before = user.tab_titles()[0]
    user.page.headline.confidence.slider.setValue(1)
    user.settle()
    count = user.review.counts["fp"]
    assert count > 10_000
    assert before != user.tab_titles()[0] == f"False positives  {count:,}"


def test_the_page_leaves_the_review_alone_while_a_job_has_it(opened, monkeypatch):
    reads, meanwhile = [], []
    monkeypatch.setattr(opened.table.listing, "caption", lambda *_: reads.append("paint") or "")
    opened.session.refreshed.connect(lambda: reads.append("refresh"))

    def disturb():
        if QApplication.activeModalWidget() and not meanwhile:
            reads.clear()
            opened.session.note_change()
            opened.window.repaint()
            opened.table.viewport().update()
            QTimer.singleShot(200, lambda: meanwhile.append([*reads]))
            timer.stop()

    def work(_):
        while not meanwhile:
            time.sleep(0.01)

    timer = QTimer(interval=5, timeout=disturb)
    timer.start()
    opened.session.job("Working", work)
    opened.settle()
    assert (meanwhile, set(reads)) == ([[]], {"paint", "refresh"})


def test_painting_a_list_does_not_score_an_edit(opened, monkeypatch):
    reasons, asked = opened.cells(opened.table, "Reason"), []
    opened.session.edit(lambda review: review.add_box(0, "dog", (99, 99, 169, 169)))
    with monkeypatch.context() as patch:
        patch.setattr(opened.table.listing, "reason", lambda *_: asked.append(1) or "")
        opened.table.viewport().repaint()
        assert (opened.cells(opened.table, "Reason"), asked) == (reasons, [])
    opened.settle()
    assert opened.cells(opened.table, "Reason") == reasons[:1] != [""]


def test_a_class_filter_leaves_the_canvas_its_width(user, tmp_path):
    user.open_pair(tmp_path, [("cat", CAT)], PREDICTIONS, images=100)
    width = user.page.canvas.width()
    user.choose(user.page.images.classes, "cat")
    assert (len(user.page.images.table.order), user.page.canvas.width()) == (1, width)


@pytest.mark.parametrize("shown", ["labels", "model", "models", "people", "semantic"])
def test_a_closed_review_is_freed_without_a_collection(user, tmp_path, no_collector, shown):
    if shown == "semantic":
        paths = random_semantic(tmp_path, 2)
    else:
        paths = [*generate(tmp_path, 0, images=5), generate(tmp_path / "other", 0, images=5)[1]]
        paths = paths[: {"labels": 1, "model": 2}.get(shown, 3)]
    user.open(*paths, people=shown == "people")
    held = user.review, user.review.comparison, user.review.ground_truth.annotations.objects.xywh
    held = [*map(weakref.ref, held)]
    user.press("Tab", "F3", "F4", "F5", "F6", "F7")
    user.window.opening.discard_review()
    user.qtbot.waitUntil(lambda: all(map(is_freed, held)))


def test_a_review_that_was_only_previewed_goes_with_its_dialog(user, tmp_path, no_collector):
    user.open(*write_corner_results(tmp_path))
    trials = []

    def look_and_leave(dialog):
        trials.append(weakref.ref(dialog.findChildren(Session)[-1].review))
        assert trials[0]() is not user.review
        dialog.reject()

    with user.answering(look_and_leave):
        user.click_on(user.page.banner.preview)
    user.qtbot.waitUntil(lambda: is_freed(trials[0]))


def test_one_key_gives_the_image_the_window(opened):
    pane = opened.page.canvas.panes[0]
    before = pane.size()
    opened.press("Shift+F")
    assert (pane.width() > 1250, pane.height() > 550) == (True, True)
    opened.press("Shift+F")
    assert pane.size() == before


def test_a_key_is_rebound_and_taken_from_the_command_that_had_it(opened):
    def rebind(dialog):
        row = opened.cells(dialog.table, "Command").index("Image Is Reviewed")
        dialog.table.scrollTo(dialog.table.source.index(row, 0))
        opened.click_row(dialog.table, row)
        QTest.keyClick(dialog.keys, Qt.Key.Key_H)
        assert "Hide the Overlay" in dialog.effect.text()
        dialog.accept()

    with opened.answering(rebind):
        opened.window.commands["rebind"].trigger()
    opened.press("H")
    assert (bool(opened.review.triage.reviewed), opened.session.view.hidden) == (True, False)


def test_a_key_that_was_given_away_in_another_task_acts_and_esc_is_not_taken(user, tmp_path):
    def rebind(dialog):
        row = user.cells(dialog.table, "Command").index("Image Is Reviewed")
        dialog.table.scrollTo(dialog.table.source.index(row, 0))
        for key in Qt.Key.Key_R, Qt.Key.Key_Escape:
            user.click_row(dialog.table, row)
            QTest.keyClick(dialog.keys, key)
        dialog.accept()

    with user.answering(rebind):  # while no task has R for its boxes
        user.window.commands["rebind"].trigger()
    user.open_pair(tmp_path, [("cat", CAT)], [])
    user.press("R")
    assert user.review.triage.reviewed


def test_the_worst_classes_are_not_led_by_one_of_a_single_label(user, tmp_path):
    spots = [[22 * n, 100, 20, 20] for n in range(6)]
    labels = [("dog", CAT), *(("cat", box) for box in spots)]
    user.open_pair(tmp_path, labels, [("cat", spots[0], 0.9)])
    table = user.page.breakdown.classes
    assert (user.cells(table, "Class"), user.cells(table, "Labels")) == (["cat", "dog"], ["6", "1"])


def test_numbered_names_sort_as_numbers():
    assert alphabetical(["10", "b2", "3", "B10"]).tolist() == [1, 2, 0, 3]


def test_the_list_of_keys_fits_a_small_screen(opened):
    def measure(dialog):
        assert (dialog.width() <= 1366, dialog.height() <= 720) == (True, True)
        dialog.reject()

    with opened.answering(measure):
        opened.press("F1")


@pytest.mark.parametrize("demo", DEMOS)
def test_the_classes_of_one_image_have_the_columns_of_the_dataset(user, demo):
    user.window.opening.open_demo(demo)
    user.qtbot.waitUntil(lambda: not user.page.headline.progress.isVisible(), timeout=60_000)
    breakdown = user.page.findChild(Breakdown)
    table, whole = breakdown.classes, len(breakdown.classes.order)
    user.click_on(breakdown.scope.buttons[1])
    assert 0 < len(table.order) <= whole
    assert all(column.text(table.order[0]) for column in table.source.columns)


def test_an_open_menu_claims_its_letters(opened):
    """Or J would click the image. Without a screen, Qt does not ask the menu by itself."""
    opened.press("Alt+A")
    menu, plain = QApplication.activePopupWidget(), Qt.KeyboardModifier.NoModifier
    assert menu
    question = QKeyEvent(QEvent.Type.ShortcutOverride, Qt.Key.Key_J, plain, "j")
    QApplication.sendEvent(menu, question)
    menu.close()
    assert question.isAccepted()


def test_nothing_is_painted_from_a_review_that_a_job_has(opened, monkeypatch):
    pane, events = opened.page.canvas.panes[0], []
    monkeypatch.setattr(pane._cache, "draw", lambda *_: events.append("painted"))

    def work(_):
        events.append("begun")
        time.sleep(0.2)
        events.append("ended")

    QTimer.singleShot(0, pane.update)  # as a thumbnail that is ready at the last moment
    opened.session.job("Working", work)
    assert events[events.index("begun") + 1] == "ended"


def test_the_status_line_does_not_explain_an_object_of_the_last_image(user, tmp_path):
    user.open_pair(tmp_path, [("cat", CAT)], PREDICTIONS, images=2)
    said = []
    user.page.canvas.described.connect(said.append)
    user.hover(50, 22)
    assert "cat #" in said[-1]
    user.press("D")
    assert "cat #" not in said[-1]

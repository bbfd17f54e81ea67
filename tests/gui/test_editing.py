import json

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from labelproof.report import look
from tests.gui.user import LEFT, PLAIN, SHIFT

LABELS = [("cat", [20, 20, 60, 60]), ("dog", [150, 120, 50, 50])]
PREDICTIONS = [("cat", [100, 20, 60, 60], 0.9), ("dog", [150, 120, 50, 50], 0.8)]


def box_of(user, index, side=0):
    return user.review.sets[side].objects(0)[index].box


def test_drag_a_label_onto_a_prediction_undo_save_and_reopen(user, tmp_path):
    paths = user.open_pair(tmp_path, LABELS, PREDICTIONS)
    original = paths[0].read_bytes()
    assert user.tab_titles()[:2] == ["False positives  1", "Misses  1"]
    assert user.figure("AP") == ("0.500", "")
    assert look.MISS in user.colours_at(20, 35)

    with user.dragging((50, 50), (130, 50)):  # all of this holds before the button is let go
        assert user.tab_titles()[:2] == ["False positives  0", "Misses  0"]
        assert user.cells(user.table, "Class") == []
        assert user.figure("AP") == ("1.000", "▲.500")
        assert look.MATCH in user.colours_at(100, 35)
        assert "IoU 1.00" in user.page.objects.reason.text()
    assert box_of(user, 0) == (100, 20, 160, 80)
    assert user.window.isWindowModified()

    user.press("Ctrl+Z")
    assert user.tab_titles()[:2] == ["False positives  1", "Misses  1"]
    assert (user.figure("AP"), user.window.isWindowModified()) == (("0.500", ""), False)

    user.press("Ctrl+Shift+Z", "Ctrl+S")
    assert json.loads(paths[0].read_text())["annotations"][0]["bbox"] == [100, 20, 60, 60]
    assert (tmp_path / "gt.json.labelproof.bak").read_bytes() == original

    user.press("Ctrl+W")
    user.click_on(user.window.start_page.recent.viewport())
    assert (user.figure("AP"), user.tab_titles()[1]) == (("1.000", "▲.500"), "Misses  0")


def test_a_long_list_waits_for_the_end_of_a_drag(user, tmp_path, monkeypatch):
    monkeypatch.setattr("labelproof.gui.panels.error_panels._LONG", 1)
    user.open_pair(tmp_path, LABELS, PREDICTIONS)
    with user.dragging((50, 50), (130, 50)):
        assert (user.figure("AP")[0], user.cells(user.table, "Class")) == ("1.000", ["cat"])
    assert user.cells(user.table, "Class") == []


def test_a_handle_resizes_and_may_cross_the_other_side(user, tmp_path):
    user.open_pair(tmp_path, LABELS, PREDICTIONS)
    user.click(50, 50)
    user.drag((80, 80), (90, 100))
    assert box_of(user, 0) == (20, 20, 90, 100)
    user.drag((20, 60), (110, 70))
    assert box_of(user, 0) == (90, 20, 110, 100)
    assert len(user.review.history.done) == 2


def test_escape_gives_up_a_drag_and_other_keys_wait(user, tmp_path):
    user.open_pair(tmp_path, LABELS, PREDICTIONS)
    with user.dragging((50, 50), (70, 90)):
        user.press("Del")
        assert box_of(user, 0) == (40, 60, 100, 120)
        user.press("Esc")
    assert (box_of(user, 0), user.review.history.done) == ((20, 20, 80, 80), [])


def test_drags_and_nudges_stop_at_the_edge(user, tmp_path):
    user.open_pair(tmp_path, LABELS, PREDICTIONS)
    user.drag((70, 70), (5, 70))
    user.press("Left", "Down", "Shift+Right")
    assert box_of(user, 0) == (10, 21, 70, 81)


def test_alt_and_the_arrows_resize(user, tmp_path):
    user.open_pair(tmp_path, LABELS, PREDICTIONS)
    user.click(50, 50)
    user.press("Alt+Right", "Alt+Right", "Alt+Up")
    assert box_of(user, 0) == (20, 20, 82, 79)


def test_undo_brings_its_object_into_view(user, tmp_path):
    user.open_pair(tmp_path, [("cat", [2, 2, 8, 8]), ("dog", [200, 180, 8, 8])], [])
    user.click(6, 6)
    user.press("Right")
    canvas = user.page.canvas
    canvas.zoom_to([box_of(user, 1)])
    assert not canvas.panes[0].rect().contains(user.at(6, 6))
    user.press("Ctrl+Z")
    assert canvas.panes[0].rect().contains(user.at(6, 6))


def test_the_highlighted_class_stays_so_when_an_edit_moves_its_row(user, tmp_path):
    user.open_pair(tmp_path, LABELS, PREDICTIONS)
    classes = user.page.breakdown.classes
    user.click_row(classes, 0)
    assert user.cells(classes, "Class") == ["cat", "dog"]
    user.drag((50, 50), (130, 50))
    user.drag((175, 145), (60, 145))
    assert user.cells(classes, "Class") == ["dog", "cat"]
    assert [index.row() for index in classes.selectionModel().selectedRows()] == [1]


def test_a_small_object_under_a_large_one_can_be_picked(user, tmp_path):
    labels = [("cat", [90, 90, 12, 12]), ("dog", [10, 10, 200, 180])]
    user.open_pair(tmp_path, labels, [])
    user.click(40, 40)
    assert user.selected == [(0, 1)]
    user.click(96, 96)
    assert user.selected == [(0, 0)]
    user.click(96, 96)
    assert user.selected == [(0, 1)]


def test_a_drawn_box_takes_the_class_of_the_prediction_under_it(user, tmp_path):
    user.open_pair(tmp_path, [], [("dog", [100, 20, 60, 60], 0.9)])
    user.press("R")
    with user.dragging((100, 20), (160, 80)):
        assert user.figure("recall")[0] == "1.000"
    user.press("Return")
    (drawn,) = user.review.ground_truth.objects(0)
    assert (drawn.label, drawn.box, len(user.review.history.done)) == ("dog", (100, 20, 160, 80), 1)

    user.drag((10, 100), (60, 150))
    user.press("Esc")
    assert (len(user.review.ground_truth), len(user.review.history.done)) == (1, 1)


def test_a_box_is_drawn_with_the_keys_alone(user, tmp_path):
    user.open_pair(tmp_path, [], [])
    user.press("R", "Shift+J", *["Ctrl+Right"] * 8, *["Ctrl+Down"] * 5, "Ctrl+Shift+Down", "J")
    user.type("dog")
    user.press("Return")
    (drawn,), scale = user.review.ground_truth.objects(0), user.page.canvas.viewport.scale
    assert drawn.label == "dog"
    assert drawn.box == pytest.approx((120, 100, 120 + 80 / scale, 100 + 51 / scale), abs=1)

    user.press("Shift+J", *["Ctrl+Left", "Ctrl+Up"] * 3, "Esc")
    assert (len(user.review.ground_truth), len(user.review.history.done)) == (1, 1)
    assert user.page.canvas.key_pointer.isVisible()
    user.hover(30, 30)
    assert not user.page.canvas.key_pointer.isVisible()


def test_several_objects_are_relabelled_flagged_and_deleted_at_once(user, tmp_path):
    user.open_pair(tmp_path, LABELS, [])
    user.drag((5, 5), (230, 190), modifiers=SHIFT)
    user.press("Ctrl+E")
    user.type("<b>fox")
    user.press("Return", "C")
    assert [(o.label, o.crowd) for o in user.review.ground_truth.objects(0)] == [
        ("<b>fox", True)
    ] * 2
    user.click(50, 50, SHIFT)
    assert user.selected == [(0, 1)]
    labels = user.page.findChildren(type(user.page.objects.reason))
    assert {label.textFormat() for label in labels if not label.buddy()} == {
        Qt.TextFormat.PlainText
    }
    tip = user.page.objects.table.source.index(0, 0).data(Qt.ItemDataRole.ToolTipRole)
    assert "&lt;b&gt;fox" in tip
    user.press("Ctrl+A", "Del")
    assert len(user.review.ground_truth) == 0


def test_a_prediction_is_adopted_and_is_edited_only_once_unlocked(user, tmp_path):
    user.open_pair(tmp_path, LABELS, PREDICTIONS)
    user.click(130, 50)
    user.press("Del", "Right")
    assert not user.review.modified
    user.press("G")
    assert (user.selected, user.tab_titles()[0]) == ([(0, 2)], "False positives  0")
    user.press("Ctrl+Z", "Ctrl+L")
    user.drag((130, 50), (50, 50))
    assert (box_of(user, 0, side=1), user.figure("AP")[0]) == ((20, 20, 80, 80), "1.000")


def test_a_mask_moves_with_its_object_and_mask_ap_follows(user, tmp_path):
    def triangle(x):
        return {"segmentation": [[x, 20, x + 60, 20, x, 80]]}

    user.open_pair(
        tmp_path, [("cat", [20, 20, 60, 60], triangle(20))], [("cat", None, 0.9, triangle(100))]
    )
    assert (user.review.task, user.figure("AP")[0]) == ("masks", "0.000")
    user.click(75, 75)  # inside the box, outside the mask
    assert user.selected == []
    user.drag((30, 30), (110, 30))
    assert user.figure("AP")[0] == "1.000"
    user.choose_task("boxes")
    assert (user.review.task, user.figure("AP")) == ("boxes", ("1.000", "▲1.000"))


@pytest.mark.parametrize("key", ["Ctrl+Z", "Ctrl+Y"])
def test_undo_and_redo_go_to_the_image_they_change(user, tmp_path, key):
    user.open_pair(tmp_path, LABELS, PREDICTIONS, images=2)
    user.drag((50, 50), (60, 60))
    user.press(*(["Ctrl+Z"] if key == "Ctrl+Y" else []), "D")
    assert user.session.image == 1
    user.press(key)
    assert (user.session.image, user.selected) == (0, [(0, 0)])


def test_commands_act_on_all_that_is_chosen_in_the_gallery(user, tmp_path):
    user.open_pair(tmp_path, [*LABELS, ("cat", [5, 150, 30, 30])], [], images=2)
    user.click_tab("Misses")
    user.press("F3")
    gallery = user.page.gallery
    for place, modifiers in (0, PLAIN), (2, Qt.KeyboardModifier.ControlModifier):
        QTest.mouseClick(gallery.viewport(), LEFT, modifiers, gallery.cell(place).center())
    user.press("Ctrl+E")
    user.type("fox")
    user.press("Return")
    assert [o.label for o in user.review.ground_truth.objects(0)] == ["fox", "dog", "fox"]
    assert gallery.chosen.tolist() == [True, False, True]
    user.press("Del")
    assert (len(user.review.ground_truth), gallery.chosen.tolist()) == (1, [False])
    user.press("Ctrl+Z")
    assert len(user.review.ground_truth) == 3


def test_objects_are_copied_to_the_next_image(user, tmp_path):
    user.open_pair(tmp_path, LABELS, PREDICTIONS, images=2)
    user.press("Ctrl+A", "Ctrl+C", "Del", "D", "Ctrl+V")
    pasted = user.review.ground_truth.objects(1)
    assert [(o.label, o.box) for o in pasted] == [
        ("cat", (20, 20, 80, 80)),
        ("dog", (150, 120, 200, 170)),
    ]
    assert (user.session.selection, len(user.review.history.done)) == (pasted, 2)


def test_a_right_click_selects_and_offers_the_commands(user, tmp_path):
    user.open_pair(tmp_path, LABELS, PREDICTIONS)
    pane = user.page.canvas.panes[0]
    place = pane.mapFrom(user.window, user.at(50, 50))
    event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, place, pane.mapToGlobal(place))
    QApplication.sendEvent(pane, event)
    menu = QApplication.activePopupWidget()
    user.click_on(menu, menu.actionGeometry(user.window.commands["delete"]).center())
    assert [label.label for label in user.review.ground_truth.objects(0)] == ["dog"]

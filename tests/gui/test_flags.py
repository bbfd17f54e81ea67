"""Flagging on the canvas, the list of flags, and exporting rework."""

from PySide6.QtWidgets import QApplication

from labelproof.gui.canvas.flagging import COLOUR

CAT, DOG = ("cat", (10, 10, 30, 30)), ("dog", (50, 50, 40, 40))


def open_labels(user, folder):
    user.open_pair(folder, [CAT, DOG], [(*CAT, 0.9)], images=2)
    user.session.show_image(0)
    user.settle()


def flags_of(user):
    return [(flag.kind, flag.comment, flag.box) for flag in user.review.flags]


def test_a_spot_and_a_region_are_flagged_without_an_edit(user, tmp_path):
    open_labels(user, tmp_path)
    user.press("Shift+G")
    user.click(70, 20)
    user.type("a bad dog")
    user.press("Return")
    user.drag((10, 60), (30, 80))
    user.press("Up", "Return")
    assert flags_of(user) == [
        ("missing", "a bad dog", (70, 20, 70, 20)),
        ("other", "", (10, 60, 30, 80)),
    ]
    assert COLOUR in user.colours_at(10, 70)
    assert not user.review.modified
    user.press("Ctrl+Z")
    assert len(user.review.flags) == 1


def test_escape_leaves_no_flag(user, tmp_path):
    open_labels(user, tmp_path)
    user.press("Shift+G")
    user.drag((10, 60), (30, 80))
    user.press("Esc")
    user.qtbot.waitUntil(lambda: COLOUR not in user.colours_at(10, 70))
    assert flags_of(user) == []


def test_a_label_and_an_image_are_flagged_and_a_click_changes_a_flag(user, tmp_path):
    open_labels(user, tmp_path)
    user.press("Shift+T", "Return")
    user.click(50, 70)
    user.press("Shift+T", "Return")
    assert flags_of(user) == [("other", "", None), ("wrong_class", "", (50, 50, 90, 90))]
    user.press("Shift+G")
    user.click(90, 70)
    user.press("Down", "Return")
    assert flags_of(user)[1][0] == "shape"
    user.click(90, 70)
    user.click_on(QApplication.activePopupWidget().remove_button)
    assert len(user.review.flags) == 1


def test_the_list_leads_to_a_flag_and_del_removes_only_that(user, tmp_path):
    open_labels(user, tmp_path)
    dog = user.review.ground_truth.objects(0)[1]
    user.session.edit(lambda review: review.flags.add(dog, "extra", "<b>toy</b>"))
    user.session.edit(lambda review: review.flags.add(1, "missing", at=(5, 5)))
    user.settle()
    user.click_tab("Flags")
    table = user.page.errors.flags
    assert user.cells(table, "On") == ["dog", "A spot"]
    user.click_row(table, 1)
    assert user.session.image == 1
    user.click_row(table, 0)
    assert user.session.selection == [dog]
    user.press("Del")
    assert (user.cells(table, "On"), dog.deleted) == (["A spot"], False)


def test_rework_is_exported_from_the_window(user, tmp_path):
    open_labels(user, tmp_path)
    user.press("Shift+T", "Return")
    with user.answering("Continue", tmp_path):
        user.page.commands["rework"].trigger()
    assert 'label="FIX"' in (tmp_path / "rework/annotations.xml").read_text()

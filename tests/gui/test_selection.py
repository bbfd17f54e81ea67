"""Keys and commands on what is selected: on the canvas, in lists and in the gallery."""

import json
from itertools import cycle

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

import labelproof
from labelproof.gui.typing_guard import TypingGuard
from tests.gui.user import LEFT, SHIFT
from tests.map_reviews import write_semantic

CAT, DOG = [20, 20, 60, 60], [120, 20, 60, 60]
CVAT = """<annotations><version>1.1</version><meta><task><labels><label><name>car</name><attributes>
<attribute><name>colour</name><input_type>select</input_type><default_value>red</default_value>
<values>red\nblue\n&lt;b&gt;green</values></attribute>
<attribute><name>parked</name><input_type>checkbox</input_type><default_value>false</default_value>
<values>false</values></attribute></attributes></label></labels></task></meta>
<image id="0" name="1.jpg" width="240" height="200">{}</image></annotations>"""
CAR = """<box label="car" xtl="{0}" ytl="20" xbr="{1}" ybr="80" occluded="0">
<attribute name="colour">{2}</attribute><attribute name="parked">false</attribute></box>"""


def test_a_correct_label_takes_a_comment(user, tmp_path):
    user.open_pair(tmp_path, [("cat", CAT)], [("cat", CAT, 0.9)])
    (cat,) = user.review.ground_truth.objects(0)
    user.session.select([cat])
    user.press("T")
    user.type("bad class")
    user.press("Return")
    assert user.review.triage.notes[user.review.triage.subject(cat)].comment == "bad class"
    assert not user.review.modified
    user.press("Q")
    assert [note.verdict for note in user.review.triage.notes.values()] == [None]


@pytest.mark.parametrize(
    ("first", "reason"),
    [("g", "Only predictions"), ("q", "Choose an error"), ("b", "B does nothing"), ("m", "masks")],
)
def test_letters_after_a_key_that_cannot_act_change_nothing(user, tmp_path, first, reason):
    user.open_pair(tmp_path, [("cat", CAT)], [("cat", CAT, 0.9)])
    user.session.select(user.review.ground_truth.objects(0))
    user.type(f"{first}co wrong")
    user.press("Backspace", "Left")
    assert reason in user.window.statusBar().currentMessage()
    assert not user.review.history.done
    user.press("Ctrl+F", "C")
    assert user.review.ground_truth.objects(0)[0].crowd


WORDS = "wrong", "what", "cat", "crowd", "wow", "good", "cup", "shadow", "extra", "ok.", "ok\b"


@pytest.mark.parametrize("task", ["rotated", "keypoints", "classes", "panoptic"])
def test_no_word_changes_the_labels(user, task):
    user.window.opening.open_demo(task)
    for word, name in zip(WORDS, cycle(("false_positives", "misses"))):
        user.page.errors.show_list(name)
        user.press("Tab")
        user.type(word)
        assert not user.review.modified, word
        user.press("Esc")


def test_a_word_is_taken_back_whole_but_quick_verdicts_stay(user, tmp_path):
    misses = [("cat", [10 + 50 * n, 20, 40, 40]) for n in range(4)]
    user.open_pair(tmp_path, misses, [("dog", DOG, 0.9, {"image_id": 2})], images=2)
    user.click_tab("Misses")
    user.press("Tab")
    selected = user.selected
    user.type("how")
    assert "looked like text" in user.window.statusBar().currentMessage()
    assert not user.review.history.done
    assert (user.selected, user.session.view.hidden) == (selected, False)
    user.press("Ctrl+F")
    user.type("qwuw")
    assert (len(user.review.history.done), len(user.review.ground_truth)) == (4, 2)


def test_keys_act_again_after_a_click(user, tmp_path):
    user.open_pair(tmp_path, [("cat", CAT)], [])
    user.type("t")
    user.click(50, 50)
    user.type("c")
    assert user.review.ground_truth.objects(0)[0].crowd


def test_keys_act_again_after_a_pause(user, tmp_path):
    user.open_pair(tmp_path, [("cat", CAT)], [])
    user.window.findChild(TypingGuard).typing.setInterval(30)
    user.type("t")
    assert "Nothing is selected" in user.window.statusBar().currentMessage()
    user.qtbot.wait(80)
    user.type("o")
    assert user.review.triage.reviewed


@pytest.mark.parametrize("where", ["list", "gallery"])
def test_commands_act_on_all_chosen_rows_across_images(user, tmp_path, where):
    labels = [("cat", CAT, {"image_id": image}) for image in (1, 2, 3)]
    user.open_pair(tmp_path, labels, [("dog", DOG, 0.9)], images=3)
    user.click_tab("Misses")
    if where == "list":
        user.click_row(user.table, 0)
        below = QPoint(60, user.table.rowViewportPosition(1) + 8)
        QTest.mouseClick(user.table.viewport(), LEFT, SHIFT, below)
    else:
        user.press("F3", "Home", "Shift+Right")
    chosen = [*user.session.selection]
    user.press("Ctrl+E")
    user.type("bird")
    user.press("Return")
    assert [(o.image, o.label) for o in chosen] == [("1.jpg", "bird"), ("2.jpg", "bird")]
    user.press("O")
    assert len(user.review.triage.reviewed) == 2
    user.press("Del")
    assert len(user.review.ground_truth) == 1
    user.press("Ctrl+Z")
    assert len(user.review.ground_truth) == 3


def test_several_wrong_regions_are_adopted_and_no_more(user, tmp_path):
    truth, predicted = np.ones((40, 40), np.uint8), np.ones((40, 40), np.uint8)
    predicted[:10, :10] = predicted[20:28, 20:28] = predicted[35:, 35:] = 2
    user.open(*(write_semantic(tmp_path / n, [m]) for n, m in (("a", truth), ("b", predicted))))
    user.click_row(user.table, 0)
    below = QPoint(60, user.table.rowViewportPosition(1) + 8)
    QTest.mouseClick(user.table.viewport(), LEFT, SHIFT, below)
    user.press("G")
    assert (user.cells(user.table, "Pixels"), len(user.review.history.done)) == (["25"], 1)


@pytest.fixture
def cars(user, tmp_path):
    path = tmp_path / "annotations.xml"
    path.write_text(CVAT.format(CAR.format(20, 80, "red") + CAR.format(120, 180, "blue")))
    user.open(path)
    return path


def test_attributes_are_edited_with_the_declared_choices_undone_and_saved(user, cars):
    editor = user.page.objects.attributes
    assert not editor.isVisible()
    user.click(50, 50)
    colour = editor.fields["colour"]
    assert [*map(colour.itemText, range(colour.count()))] == ["red", "blue", "<b>green"]
    user.click(150, 50, SHIFT)
    assert (colour.currentIndex(), colour.placeholderText()) == (-1, "(mixed)")
    user.click_on(editor.fields["parked"], QPoint(6, editor.fields["parked"].height() // 2))
    user.press("Ctrl+I", "Ctrl+Tab")
    user.type("b")

    def values(review):
        return [
            (o.attributes["colour"], o.attributes["parked"]) for o in review.ground_truth.objects(0)
        ]

    assert values(user.review) == [("blue", True)] * 2
    user.press("Ctrl+Z")
    assert colour.currentIndex() == -1
    user.press("Ctrl+S")
    assert values(labelproof.open(cars)) == [("red", True), ("blue", True)]


def test_a_typed_attribute_goes_to_the_object_that_it_was_typed_for(user, tmp_path):
    labels = [("cat", box, {"attributes": {"age": age}}) for box, age in ((CAT, 1), (DOG, 2))]
    user.open_pair(tmp_path, labels, [])
    user.click(50, 50)
    user.press("Ctrl+I")
    user.type("7.5")
    user.click(150, 50)
    assert [o.attributes["age"] for o in user.review.ground_truth.objects(0)] == [7.5, 2]
    user.press("Ctrl+I")
    user.type("old")
    user.press("Return")
    assert user.page.objects.attributes.fields["age"].text() == "2"
    assert "age" in user.window.statusBar().currentMessage()


def test_lists_and_images_are_filtered_by_attribute(user, tmp_path):
    labels = [
        ("cat", CAT, {"attributes": {"hidden": True}}),
        ("dog", CAT, {"attributes": {"hidden": False}, "image_id": 2}),
    ]
    user.open_pair(tmp_path, labels, [("bird", DOG, 0.9)], images=2)
    user.click_tab("Misses")
    user.press("F8")
    user.pick(user.page.errors.filters.fields["attribute"], 1)
    user.page.errors.filters.controls.close()
    assert user.session.query.attribute == ("hidden", True)
    assert user.cells(user.table, "Class") == ["cat"]
    assert user.cells(user.page.images.table, "Image") == ["1.jpg"]


@pytest.mark.parametrize(("new", "names"), [("kitten", ["kitten", "dog"]), ("Dog", ["dog", "dog"])])
def test_a_class_is_renamed_or_merged(user, tmp_path, new, names):
    paths = user.open_pair(tmp_path, [("cat", CAT), ("dog", DOG)], [("cat", CAT, 0.9)])
    user.session.select(user.review.ground_truth.objects(0)[:1])

    def rename(dialog):
        QTest.keyClicks(dialog.new, new)
        assert dialog.rename_button.text() == ("Merge" if new == "Dog" else "Rename")
        QTest.keyClick(dialog.new, Qt.Key.Key_Return)

    with user.answering(rename):
        user.press("Ctrl+Shift+E")
    assert user.review.counts["tp"] == 1
    assert user.page.images.classes.findText(names[0]) > 0
    user.press("Ctrl+S")
    saved = json.loads(paths[0].read_text())
    name_of = {category["id"]: category["name"] for category in saved["categories"]}
    assert [name_of[each["category_id"]] for each in saved["annotations"]] == names

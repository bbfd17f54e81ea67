"""Several models, and several annotators, in one window."""

import json
import re
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QPushButton, QWidget

import labelproof
from labelproof.gui.application import FailureDialog
from labelproof.report import look
from labelproof.review import suspects
from labelproof.review.versus import Versus
from tests.people.teams import write_team
from tests.reviews import write_pair

CAT, DOG, BIRD = [20, 20, 60, 60], [150, 120, 50, 50], [150, 20, 40, 40]


def on_each(images, *objects):
    return [
        (name, box, {"image_id": image, **dict(*rest)})
        for image in range(1, images + 1)
        for name, box, *rest in objects
    ]


def panel(user, key):
    user.press(key)
    shown = user.page.parts.side.currentWidget()
    user.qtbot.waitUntil(lambda: not shown.pending)
    return shown


@pytest.fixture
def models(user, tmp_path):
    sure, paths = {"score": 0.9}, []
    for name, found in (
        ("old", [("cat", CAT, sure), ("bird", BIRD, sure)]),
        ("new", [("cat", CAT, sure), ("dog", DOG, sure)]),
    ):
        truth, results = write_pair(
            tmp_path, on_each(12, ("cat", CAT), ("dog", DOG)), on_each(12, *found), 12
        )
        paths.append(results.rename(tmp_path / f"{name}.json"))
    user.open(truth, *paths)


@pytest.fixture
def annotators(user, tmp_path):
    said = {
        "a": [("cat", CAT), ("dog", DOG)],
        "b": [("cat", CAT), ("bird", DOG)],
        "c": [("cat", CAT)],
    }
    paths = [
        write_pair(tmp_path, on_each(12, *labels), [], 12)[0].rename(tmp_path / f"{name}.json")
        for name, labels in said.items()
    ]
    user.open(*paths)
    return paths


def test_the_figures_follow_the_chosen_model(user, models):
    assert user.figure("AP")[0] == "0.500"
    user.choose(user.page.headline.sets.other, "new.json")
    assert (user.figure("AP")[0], user.tab_titles()[1]) == ("1.000", "Misses  0")


def test_choosing_a_set_can_be_cancelled(user, annotators):
    chooser, before = user.page.headline.sets.truth, (user.review.pair, user.tab_titles())
    with user.cancelling(user.review, "set_task"):
        QTest.keyClick(chooser, Qt.Key.Key_End)
    assert (user.review.pair, user.tab_titles()) == before
    assert chooser.currentText() == "a.json"
    QTest.keyClick(chooser, Qt.Key.Key_End)
    assert user.review.ground_truth.name == "c.json"


@pytest.mark.parametrize("tab", ["Suspects", "Changes"])
def test_a_slow_tab_can_be_cancelled_and_opened_again(user, models, tab):
    errors = user.page.errors
    slow, table = {
        "Suspects": ((suspects.Suspects, "_hear"), errors.tables["suspects"]),
        "Changes": ((user.review, "figures_on_original_labels"), errors.changes.figures),
    }[tab]
    user.session.edit(lambda review: review.delete(review.ground_truth.objects(0)[0]))
    with user.cancelling(*slow):
        user.click_tab(tab)
    assert (errors.tabs.currentIndex(), len(table.order)) == (0, 0)
    user.click_tab(tab)
    user.qtbot.waitUntil(lambda: len(table.order) > 0)


def test_comparing_models_can_be_cancelled(user, models):
    with user.cancelling(Versus, "split"):
        user.press("F5")
    assert user.session.view.side_panel == "objects"
    assert panel(user, "F5").buttons["fixed"].text() == "Fixed  24"


def test_two_models_are_compared_drawn_and_follow_edits(user, models):
    versus = panel(user, "F5")
    user.qtbot.waitUntil(lambda: "beyond noise" in versus.verdict.text())
    assert user.cells(versus.figures, "B − A")[0] == "0.500"
    assert [button.text() for button in versus.buttons.values()] == [
        "Fixed  24",
        "Regressed  0",
        "Wrong in both  0",
    ]
    colours = [set(pane.shapes.colour) for pane in user.page.canvas.panes]
    assert colours == [{look.MATCH, look.MISS, look.FALSE_POSITIVE}, {look.MATCH}]

    user.click_on(versus.buttons["fixed"])
    assert user.cells(user.table, "Reason")[0].endswith("(old.json)")
    user.press("Tab", "W")  # the dog that only the new model finds is no dog
    user.qtbot.waitUntil(lambda: versus.buttons["regressed"].text() == "Regressed  1")


def test_annotators_are_spoken_of_as_people(user, annotators):
    assert [*user.page.headline.figures] == ["precision", "recall", "f1", "mean_iou"]
    assert [title.split("  ")[0] for title in user.tab_titles()[:4]] == [
        "Extra",
        "Missing",
        "Loose fit",
        "Attributes",
    ]
    team = panel(user, "F6")
    assert "dog as bird" in team.habits.text()
    user.click_row(team.cards, 1)
    user.qtbot.waitUntil(lambda: not team.pending)
    assert (user.review.predictions.name, user.tab_titles()[1]) == ("c.json", "Missing  12")
    assert user.cells(team.matrix, "c.json")[0] == "0.667"
    user.click_on(team.swap)
    user.qtbot.waitUntil(lambda: not team.pending)
    assert team.swap.text() == "Judge c.json instead"
    assert (user.review.predictions.name, user.tab_titles()[0]) == ("a.json", "Extra  12")


def test_scorecards_against_gold_follow_edits_and_become_feedback(user, annotators, tmp_path):
    user.open(*annotators, gold=True)
    team = panel(user, "F6")
    assert user.cells(team.cards, "Decision") == ["Reject", "Reject"]
    user.press("Tab", "W")
    user.qtbot.waitUntil(lambda: not team.pending)
    assert user.cells(team.cards, "Accuracy") == ["0.542", "0.500"]
    (tmp_path / "notes.json").write_text("[1]")
    with user.answering(user.proceed, tmp_path / "notes.html", "OK") as said:
        user.click_on(team.feedback)
    assert ("would replace" in said[2], (tmp_path / "notes.json").read_text()) == (True, "[1]")
    with user.answering(user.proceed, tmp_path / "for-b.html"):
        user.click_on(team.feedback)
    assert "dog as bird" in (tmp_path / "for-b.html").read_text("utf-8")


def test_one_key_settles_a_dispute_and_the_sources_stay(user, annotators, tmp_path):
    before = [path.read_bytes() for path in annotators]
    queue = panel(user, "F7")
    assert len(set(user.page.canvas.panes[0].shapes.colour)) == 3
    user.press("Tab", "2", "3", "0", "1", "Ctrl+Z")
    user.qtbot.waitUntil(lambda: not queue.pending)
    assert user.cells(queue.table, "Chosen")[:3] == ["b.json", "Left out", ""]
    assert queue.table.currentIndex().row() == 2
    with user.answering("Export", user.proceed, tmp_path / "merged.json") as said:
        user.window.commands["consensus"].trigger()
    assert "10 disputes are still open" in said[0]
    merged = labelproof.open(tmp_path / "merged.json").ground_truth
    assert [[o.label for o in merged.objects(image)] for image in user.review.images.names[:2]] == [
        ["cat", "bird"],
        ["cat"],
    ]
    assert [path.read_bytes() for path in annotators] == before


def test_the_buttons_mark_the_version_in_force(user, annotators):
    def marked(row):
        user.qtbot.waitUntil(lambda: not queue.pending)
        user.click_row(queue.table, row)
        return [number for number, each in queue.buttons.items() if each.isChecked()]

    queue = panel(user, "F7")
    user.press("Tab")
    user.click_on(queue.buttons[2])
    user.press("0")
    assert [marked(row) for row in (2, 1, 0)] == [[], [0], [2]]
    user.click_on(queue.buttons[2])
    assert marked(0) == [2]


def test_loosely_overlapping_versions_are_settled_together(user, tmp_path):
    whole = [(image, "cat", [10, 10, 100, 50]) for image in (1, 2)]
    half = [(image, "cat", [10, 10, 40, 50]) for image in (1, 2)]
    user.open(*write_team(tmp_path, (1, 2), a=whole, b=half))
    queue = panel(user, "F7")
    user.press("Tab", "Y", "2")
    user.qtbot.waitUntil(lambda: not queue.pending)
    assert user.cells(queue.table, "Chosen") == ["a.json + b.json", "b.json"]
    assert user.review.team.consensus.objects().image.tolist() == [0, 0, 1]


def test_a_file_of_several_annotators_is_offered_split(user, tmp_path):
    labels = [("cat", CAT, {"rater_id": name}) for name in ("r1", "r2")]
    with user.answering("Compare"):
        user.open(write_pair(tmp_path, labels, [])[0])
    assert (user.review.workspace.dataset.names, user.figure("f1")[0]) == (["r1", "r2"], "1.000")
    assert user.page.verdicts.buttons[labelproof.Verdict.MODEL_WRONG].text() == "r2 wrong  Q"


def test_the_annotator_field_is_chosen_from_those_of_the_file(user, tmp_path):
    labels = [("cat", CAT, {"hand": "ab"[n % 2], "serial": n, "tool": "pen"}) for n in range(12)]
    offered = []

    def choose_and_open(dialog):
        QTest.keyClicks(
            dialog.fields["ground_truth"].edit, str(write_pair(tmp_path, labels, [])[0])
        )
        user.qtbot.waitUntil(dialog.open_button.isEnabled)
        QTest.keyClick(dialog.by, Qt.Key.Key_Space)
        offered.extend(map(dialog.by.itemText, range(dialog.by.count())))
        user.press("Down", "Return")
        user.click_on(dialog.open_button)

    with user.answering(choose_and_open):
        user.press("Ctrl+O")
    assert (offered, user.review.workspace.dataset.names) == (["None", "hand: a, b"], ["a", "b"])


def test_an_unexpected_exception_can_be_copied_and_loses_no_work(user, models, monkeypatch):
    user.click(50, 50)
    user.press("Del")
    dialog = FailureDialog(user.window)
    monkeypatch.setattr(sys, "excepthook", dialog.report)
    monkeypatch.setattr(user.page.canvas.viewport, "fit", lambda: json.loads("<b>"))
    user.press("Ctrl+F")
    user.click_on(dialog.copy_button)
    assert "JSONDecodeError" in QApplication.clipboard().text()
    dialog.close()
    assert (
        len(labelproof.open(user.review.journal.path).ground_truth)
        == len(user.review.ground_truth)
        == 23
    )


def test_the_keys_rule_only_on_the_dispute_that_the_canvas_shows(user, annotators):
    queue, consensus = panel(user, "F7"), user.review.team.consensus
    user.press("Tab", "F7", "Tab", "Tab", "Tab", "Q")
    shown = user.session.image
    panel(user, "F7")
    user.press("1")
    first = consensus.disputes[0]
    assert shown != first.image
    assert [d.image for d in consensus.disputes if consensus.is_decided(d)][-1] == shown
    user.session.select([])
    decided = len(consensus.undecided)
    user.press("1")
    assert (len(consensus.undecided), queue.buttons[1].isEnabled()) == (decided, False)


def test_a_copy_as_gold_and_the_attributes_that_count(user, tmp_path):
    gold = [(image, "cat", CAT, {"attributes": {"blurred": image < 5}}) for image in range(1, 61)]
    own = [(*label[:3], {"attributes": {"blurred": False}}) for label in gold]
    user.open(*write_team(tmp_path, range(1, 61), gold=gold, a=own), gold=True)
    team = panel(user, "F6")
    assert user.cells(team.cards, "Decision") == ["No decision yet"]
    user.click_on(team.confirm)
    user.click_on(team.attributes)
    QTest.keyClick(menu := QApplication.activePopupWidget(), Qt.Key.Key_Down)
    QTest.keyClick(menu, Qt.Key.Key_Return)
    user.qtbot.waitUntil(lambda: user.cells(team.cards, "Decision") == ["Accept"])
    assert not team.confirm.isVisible()
    user.press("Ctrl+Z")
    user.qtbot.waitUntil(lambda: user.cells(team.cards, "Accuracy") == ["0.933"])


def test_between_people_no_text_speaks_of_a_model(user, annotators):
    texts = []
    for key in "Tab", "Q", "F4", "F6", "F7":
        user.press(key)
        user.session.finish_refreshing()
        shown = [widget for widget in user.window.findChildren(QWidget) if widget.isVisible()]
        commands = user.window.commands.items()
        shown += [action for name, action in commands if action.isVisible() and "demo" not in name]
        texts += [each.toolTip() for each in shown]
        texts += [each.text() for each in shown if isinstance(each, QLabel | QPushButton | QAction)]
    assert any("b.json" in text for text in texts)
    assert {
        text for text in texts if re.search("(?i)model|predict", text.replace("&", ""))
    } == set()

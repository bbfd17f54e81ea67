import pytest
from PIL import Image
from PySide6.QtWidgets import QApplication, QListWidget

from labelproof.gui.canvas.drawings.class_drawing import card_of
from labelproof.report.crops import plan_crop, render_crop
from tests.gui.test_analysis import Analyst, cell

LABELS = "cat", "cat", "cat", "dog", "fox"
SCORES = "0.8,0.15,0.05", "0.1,0.7,0.2", "0.3,0.6,0.1", "0.1,0.8,0.1", "0.5,0.1,0.4"


def write_table(path, header, rows):
    lines = (f"{number}.png,{row}" for number, row in enumerate(rows))
    path.write_text("\n".join([header, *lines]) + "\n")
    return path


@pytest.fixture
def paths(tmp_path):
    for number in range(len(LABELS)):
        Image.new("RGB", (120, 60), "green").save(tmp_path / f"{number}.png")
    labels = write_table(tmp_path / "labels.csv", "image,label", LABELS)
    return labels, write_table(tmp_path / "scores.csv", "image,cat,dog,fox", SCORES)


def labels(user):
    truth = user.review.ground_truth
    return ["+".join(o.label for o in truth.objects(image)) for image in range(len(LABELS))]


def card(user):
    return card_of(user.session, user.page.canvas.panes[0].shapes)


def test_the_card_lists_labels_and_predictions_and_a_digit_takes_one(user, paths):
    user.open(*paths)
    user.session.show_image(1)
    assert [(line.key, line.text, line.score) for line, _ in card(user)] == [
        ("", "Ground truth", None),
        ("", "cat", None),
        ("", "Predictions", None),
        ("5", "dog", pytest.approx(0.7)),
        ("6", "fox", pytest.approx(0.2)),
        ("7", "cat", pytest.approx(0.1)),
    ]
    user.click_on(user.page.canvas.panes[0], card(user)[1][1].center().toPoint())
    assert user.selected == [(0, 1)]
    user.press("6")
    assert labels(user)[1] == "fox"
    user.press("5", "9")
    assert (labels(user)[1], user.figure("accuracy")[0]) == ("dog", "0.600")


def test_a_cell_of_the_matrix_opens_its_images_and_one_key_relabels_them(user, paths):
    user.open(*paths)
    analyst = Analyst(user)
    matrix = analyst.plot("confusion")
    errors, _ = analyst.click(matrix, cell(matrix, "cat", "dog"))
    assert (user.session.view.gallery, errors.image.tolist()) == (True, [1, 2])
    picture = render_crop(plan_crop(user.review, errors, 0), 100).crop((0, 25, 100, 75))
    assert picture.getcolors() == [(5000, (0, 128, 0))]
    user.press("Ctrl+A", "Ctrl+K", "Return")
    assert (labels(user), len(user.review.history.done)) == (["cat", "dog", "dog", "dog", "fox"], 1)


def test_chosen_predictions_relabel_their_images_and_a_class_is_added(user, paths):
    user.open(*paths)
    user.press("F3", "Ctrl+A", "5")
    assert labels(user) == ["cat", "dog", "dog", "dog", "cat"]
    user.session.show_image(3)
    user.press("Esc", "Ctrl+Shift+K")
    user.type("fox")
    user.press("Return")
    assert labels(user)[3] == "dog+fox"


@pytest.mark.parametrize("word", ["red", "Really", "r"])
def test_a_typed_word_changes_no_class(user, paths, word):
    user.open(*paths)
    user.type(word)
    user.press("Return")
    assert not user.review.history.done


def test_a_class_whose_adding_was_undone_is_no_longer_offered(user, paths):
    def offered():
        user.press("Ctrl+K")
        choices = QApplication.activePopupWidget().findChild(QListWidget)
        names = {choices.item(row).text() for row in range(choices.count())}
        user.press("Esc")
        return names

    user.open(*paths)
    before = offered()
    user.press("Ctrl+K")
    user.type("dgo")
    user.press("Return", "Ctrl+Z")
    assert offered() == before
    user.press("Ctrl+Y")
    assert offered() == before | {"dgo"}


def test_models_and_annotators_are_compared(user, paths, tmp_path):
    right = write_table(tmp_path / "right.csv", "image,label", LABELS)
    user.open(*paths, right, people=False)
    user.press("F5")
    panel = user.page.side_panels["models"]
    user.qtbot.waitUntil(lambda: panel.buttons["fixed"].text() == "Fixed  6")

    other = write_table(tmp_path / "other.csv", "image,label", ["dog", *LABELS[1:]])
    user.open(paths[0], right, other, people=True)
    user.press("F6")
    panel = user.page.side_panels["team"]
    user.qtbot.waitUntil(lambda: [row["accuracy"] for row in panel.cards.rows] == [1, 0.8])
    user.press("F7", "Tab", "3")
    assert [line.text for line, _ in card(user)][1::2] == ["cat", "cat", "dog"]
    assert not user.review.team.consensus.undecided

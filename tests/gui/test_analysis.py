import json
import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel

from labelproof.gui.analysis.analysis_panel import AnalysisView
from labelproof.gui.theme import DARK, LIGHT, apply_theme, theme
from labelproof.metrics.outcomes import Kind
from tests.benchmarks.generate import generate
from tests.gui.user import LEFT, PLAIN
from tests.map_reviews import random_panoptic, random_semantic, write_semantic
from tests.reviews import write_pair

CAT, DOG, BIRD = [20, 20, 60, 60], [120, 20, 60, 60], [20, 120, 20, 20]
LABELS = [("cat", CAT), ("dog", DOG), ("bird", BIRD)]
PREDICTIONS = [("cat", CAT, 0.8), ("cat", DOG, 0.6), ("cat", [150, 130, 40, 40], 0.9)]


class Analyst:
    """A user with the Analysis view open."""

    def __init__(self, user):
        self.user, self.chosen = user, []
        user.press("F4")
        self.view = user.window.findChild(AnalysisView)
        self.view.objects_chosen.connect(lambda *choice: self.chosen.append(choice))

    def plot(self, key):
        if not self.view.cards[key].isVisible():
            self.view.show_chart(key)
        self.user.settle()
        self.user.qtbot.waitUntil(lambda: not self.view.pending)
        self.user.settle()
        return self.view.cards[key].plot

    def hover(self, plot, item):
        place = plot.mapTo(self.user.window, plot.outline(item).center().toPoint())
        for at in place + QPoint(1, 0), place:  # the pointer may be there already
            QTest.mouseMove(self.user.window.windowHandle(), at)
        return place

    def click(self, plot, item):
        QTest.mouseClick(self.user.window.windowHandle(), LEFT, PLAIN, self.hover(plot, item))
        self.user.settle()
        if self.chosen:
            return self.chosen.pop()
        labels = self.user.session.query.objects(self.user.review)  # a chart of labels filters
        self.user.click_on(self.user.page.errors.filters.clear_button)
        return labels, ""


@pytest.fixture
def analyst(user, tmp_path):
    user.open_pair(tmp_path, LABELS, PREDICTIONS)
    return Analyst(user)


def cell(matrix, labelled, predicted):
    return matrix.chart.rows.index(labelled), matrix.chart.columns.index(predicted)


def test_a_bar_a_cell_and_a_point_give_their_objects(analyst):
    costs = analyst.plot("costs")
    bar = 0, costs.chart.names.index("Background")
    analyst.hover(costs, bar)
    assert costs.read_out == ["Background", "AP50 gained 0.167", "1 object"]
    errors, title = analyst.click(costs, bar)
    assert (errors.id.tolist(), errors.kind.tolist()) == ([2], [Kind.BACKGROUND])
    assert title.endswith("Background")

    matrix = analyst.plot("confusion")
    errors, title = analyst.click(matrix, cell(matrix, "dog", "cat"))
    assert (errors.side.tolist(), errors.id.tolist()) == ([0], [1])
    assert title.endswith("dog → cat")

    errors, _ = analyst.click(analyst.plot("confidence"), (0, 50))
    assert errors.score.tolist() == [0.9, 0.6]


@pytest.mark.parametrize("size", [(1366, 768), (1920, 1080)])
@pytest.mark.parametrize("task", ["boxes", "panoptic", "semantic", "people"])
def test_every_chart_is_drawn_and_answers_a_click(user, tmp_path, task, size):
    writers = {"panoptic": random_panoptic, "semantic": random_semantic}
    write = writers.get(task, lambda folder, seed: generate(folder, seed, images=20, classes=4))
    user.window.resize(*size)
    user.open(*write(tmp_path, 2), as_is=True, people=task == "people")
    analyst = Analyst(user)
    for key in analyst.view.cards.keys() - {"slices"}:
        if (plot := analyst.plot(key)).is_empty:
            assert analyst.view.cards[key].message.isVisible()
            continue
        assert plot.rect().contains(plot.outline((0, 0)).center().toPoint())
        analyst.hover(plot, (0, 0))
        expected = plot.chart.objects(*plot.pointer)
        assert analyst.click(plot, (0, 0))[0].keys.tolist() == expected.keys.tolist()


def test_charts_follow_edits_filters_and_sliders(analyst):
    session, review = analyst.user.session, analyst.user.review
    assert analyst.plot("confused_pairs").chart.names == ["dog → cat"]
    session.edit(lambda _: review.set_label(review.ground_truth.objects(0)[1], "bird"))
    assert analyst.plot("confused_pairs").chart.names == ["bird → cat"]

    session.set_thresholds(0.5, 0.7)
    assert analyst.plot("confidence").chart.marker.x == 0.7
    assert not analyst.plot("confused_pairs").isVisible()

    analyst.user.choose(analyst.view.sizes, "Small")
    assert analyst.plot("classes").chart.names == ["bird (1 label)"]
    session.narrow(size=None)
    session.narrow(label=0)
    assert analyst.plot("classes").chart.names[0].startswith("cat (")
    assert analyst.view.classes.currentText() == "cat"


def test_nothing_is_computed_during_a_drag_or_out_of_sight(analyst):
    user, plot = analyst.user, analyst.plot("costs")
    before = plot.chart
    user.click(21, 130)
    with user.dragging((30, 130), (70, 150)):
        QTest.qWait(200)
        assert plot.chart is before
    assert analyst.plot("costs").chart is not before
    assert [key for key, card in analyst.view.cards.items() if card.plot] == ["costs"]

    before = plot.chart
    user.press("F4", "Ctrl+Z")
    QTest.qWait(200)
    assert plot.chart is before


def test_a_click_straight_after_an_edit_sees_the_edit(analyst):
    matrix, review = analyst.plot("confusion"), analyst.user.review
    place = cell(matrix, "(background)", "cat")
    analyst.user.session.edit(lambda _: review.adopt(review.predictions.objects(0)[2:]))
    assert not len(analyst.click(matrix, place)[0])


def test_the_keyboard_reaches_every_bar(analyst):
    plot = analyst.plot("classes")
    analyst.view.setFocus()
    analyst.user.press("Tab", "Tab", "Tab")
    assert plot.hasFocus()
    analyst.user.press("Down", "Return")
    errors, title = analyst.chosen.pop()
    assert title.endswith(plot.chart.names[1])
    assert {f"{analyst.user.review.classes[label]} (1 label)" for label in errors.label} == {
        plot.chart.names[1]
    }


def test_many_classes_scroll(user, tmp_path):
    user.open(*generate(tmp_path, 0, images=100, per_image=20, classes=1200))
    analyst = Analyst(user)
    plot = analyst.plot("classes")
    at, none = QPointF(plot.rect().center()), Qt.MouseButton.NoButton
    wheel = QWheelEvent(at, at, QPoint(), QPoint(0, -1200), none, PLAIN, Qt.NoScrollPhase, False)
    QApplication.sendEvent(plot, wheel)

    first = plot.scroll_bar.value()
    assert first > 0
    assert analyst.click(plot, (0, first + 1))[1].endswith(f": {plot.chart.names[first + 1]}")


def test_slices_offer_their_fields_and_names_stay_text(user, tmp_path):
    paths = write_pair(tmp_path, LABELS, [("cat", CAT, {"score": 0.9})], images=4)
    dataset, name = json.loads(paths[0].read_text()), "<h1>weather</h1>"
    for image in dataset["images"]:
        image |= {name: f"<b>{image['id'] % 2}", "camera": "ab"[image["id"] // 3]}
    paths[0].write_text(json.dumps(dataset))
    user.open(*paths)
    analyst = Analyst(user)
    analyst.view.show_chart("slices")
    user.qtbot.waitUntil(analyst.view.field.isVisible)

    assert analyst.plot("slices").chart.names == ["<b>0 (2 images)", "<b>1 (2 images)"]
    for label in analyst.view.findChildren(QLabel):
        assert name not in label.text() or label.textFormat() == Qt.TextFormat.PlainText
    user.choose(analyst.view.field, "By camera")
    errors, title = analyst.click(analyst.plot("slices"), (2, 0))
    assert (len(errors), title) == (2, "By camera: a (2 images), Recall")


def test_plots_follow_the_theme(analyst):
    plot, was_light = analyst.plot("costs"), theme() is LIGHT
    for colours in (DARK, LIGHT) if was_light else (LIGHT, DARK):
        apply_theme(colours is LIGHT)
        assert analyst.plot("costs") is plot
        assert plot.grab().toImage().pixelColor(2, 2).name() == colours.panel


def test_the_window_starts_without_pyqtgraph():
    check = "import sys, labelproof.gui.window; sys.exit('pyqtgraph' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True, timeout=60)


def test_the_confusion_matrix_of_maps_follows_the_class_filter(user, tmp_path):
    truth = np.repeat(np.arange(6), 40)[None].repeat(80, axis=0)
    maps = ("gt", truth), ("pred", np.roll(truth, 10))
    user.open(*(write_semantic(tmp_path / name, [values]) for name, values in maps))
    analyst = Analyst(user)
    for label, name in enumerate(user.review.classes[:6]):
        user.session.narrow(label=label)
        matrix = analyst.plot("confusion")
        right = cell(matrix, name, name)
        assert (matrix.chart.counts[right], matrix.chart.counts[right[0]].sum()) == (2400, 3200)
        errors, _ = analyst.click(matrix, cell(matrix, name, user.review.classes[(label - 1) % 6]))
        assert errors.area.tolist() == [800]

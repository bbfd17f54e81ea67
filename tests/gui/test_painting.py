import json

import numpy as np
import pytest
from PIL import Image

import labelproof
from labelproof.gui import review_page
from labelproof.gui.flows import open_flow
from labelproof.gui.recent import Request
from tests.gui.user import SHIFT
from tests.map_reviews import write_panoptic, write_semantic


def street(person_width):
    """Sky over road, with one person from x = 40."""
    ids = np.full((120, 160), 300)
    ids[:30] = 400
    ids[50:90, 40 : 40 + person_width] = 101
    return ids


def open_maps(user, *paths):
    user.open(*paths)
    user.qtbot.waitUntil(lambda: not user.review.workspace.dataset.scanner.pending)
    user.settle()
    return paths


@pytest.fixture
def panoptic(user, tmp_path):
    return open_maps(
        user,
        write_panoptic(tmp_path / "gt.json", [street(10)]),
        write_panoptic(tmp_path / "pred.json", [street(40)]),
    )


@pytest.fixture
def semantic(user, tmp_path):
    truth, predicted = ([street(width) // 100 - 1] for width in (10, 40))
    return open_maps(
        user, write_semantic(tmp_path / "gt", truth), write_semantic(tmp_path / "pred", predicted)
    )


def labels(user):
    return sorted((o.label, int(o.mask.sum())) for o in user.review.ground_truth.objects(0))


def test_paint_a_missed_segment_until_it_matches_and_pq_rises(user, panoptic):
    before = float(user.figure("PQ")[0])
    user.press("L", "Tab")
    assert user.page.objects.reason.text().startswith("IoU 0.25 with prediction person #")
    user.press("Ctrl+F", "B")
    with user.dragging((56, 58), (56, 82), (70, 82), (70, 58)):
        assert user.tab_titles()[:2] == ["False positives  0", "Misses  0"]
        assert float(user.figure("PQ")[0]) > before + 0.25
    after = user.review.metrics
    user.press("Ctrl+Z")
    assert (float(user.figure("PQ")[0]), user.review.history.done) == (before, [])
    user.press("Ctrl+Y", "Ctrl+S")
    assert labelproof.open(*panoptic).metrics == after


def test_paint_a_class_and_its_iou_rises(user, semantic):
    classes = user.page.breakdown.classes

    def person_iou():
        return float(user.cells(classes, "IoU")[user.cells(classes, "Class").index("person")])

    assert user.cells(user.table, "Reason") == ["1,200 px of road predicted as person."]
    assert person_iou() == 0.25
    user.click(45, 70)
    user.press("B")
    with user.dragging((56, 58), (56, 82), (70, 82), (70, 58)):
        assert person_iou() > 0.8
        assert user.figure("mIoU")[1].startswith("▲")


def test_a_wrong_region_is_named_on_hover_and_adopted_with_one_key(user, semantic):
    said = []
    user.page.canvas.described.connect(said.append)
    user.hover(70, 70)
    assert said[-1].startswith("Labelled road, predicted person.")
    user.press("Tab", "G")
    assert (user.figure("mIoU")[0], user.tab_titles()[1]) == ("1.000", "Misses  0")


def test_a_wrong_region_alone_is_outlined(user, semantic):
    user.press("Tab")
    x, y, width, height = user.session.region.pixels.bounds().tolist()
    assert "#ffffff" in user.colours_at(x + width, y + height / 2)
    assert "#ffffff" not in user.colours_at(x + width / 2, y + height / 2)
    user.press("Esc")
    assert "#ffffff" not in user.colours_at(x + width, y + height / 2)


def test_each_view_shows_its_own_colours(user, semantic):
    seen = {}
    for key in "5678":
        user.press(key)
        seen[key] = [user.colours_at(x, 70) for x in (45, 65, 120)]  # right, wrong, right
    person, wrong, road = seen["6"]
    assert wrong == road != person
    assert seen["7"] == [person, person, road]
    assert seen["5"][0] == seen["5"][2] != seen["5"][1]
    assert seen["8"][0] == seen["8"][1] == seen["8"][2]


def test_eraser_fill_and_ignore(user, panoptic):
    user.click(45, 70)
    user.press("E")
    user.drag((45, 52), (45, 60))
    assert 0 < dict(labels(user))["person"] < 400
    user.press("F")
    user.click(45, 55)
    assert labels(user) == [("person", 400), ("road", 14000), ("sky", 4800)]
    user.press("I")
    user.drag((56, 58), (56, 82), (70, 82), (70, 58))
    assert user.tab_titles()[0] == "False positives  0"


def test_polygon_split_merge_and_relabel(user, panoptic):
    user.press("P")
    for corner in (100, 60), (140, 60), (140, 100), (100, 100), (100, 60):
        user.click(*corner)
    user.type("car")
    user.press("Return", "X")
    user.drag((110, 40), (110, 110))
    assert labels(user)[:2] == [("car", 400), ("car", 1200)]
    user.press("V")
    user.click(130, 80, SHIFT)
    user.press("M")
    assert labels(user)[:2] == [("car", 1600), ("person", 400)]
    user.press("Ctrl+E")
    user.type("road")
    user.press("Return")
    assert labels(user) == [("person", 400), ("road", 14000), ("sky", 4800)]


def test_polygon_and_brush_work_with_the_keys_alone(user, panoptic):
    user.press("P", "J", *["Ctrl+Right"] * 6, "J", *["Ctrl+Down"] * 6, "J", "Return")
    user.type("car")
    user.press("Return")
    side = 60 / user.page.canvas.viewport.scale
    assert labels(user)[0] == ("car", pytest.approx(side**2 / 2, abs=2 * side))
    before = labels(user)[0][1]
    user.press("B", "Shift+J", *["Ctrl+Right"] * 3, "J")
    assert (labels(user)[0][1] > before, len(user.review.history.done)) == (True, 2)


def test_panoptic_data_is_viewed_as_the_other_tasks(user, panoptic):
    for index, figure in enumerate(["AP", "AP", "mIoU", "PQ"]):
        user.choose_task(user.review.tasks[index])
        assert next(iter(user.page.headline.figures)) == figure
        assert len(user.cells(user.page.objects.table, "Object")) == (2 if figure == "AP" else 6)


def test_corners_of_a_polygon_are_moved_added_and_removed(user, tmp_path):
    triangle = {"segmentation": [[20, 20, 120, 20, 20, 120]]}
    square = {"segmentation": [[20, 20, 130, 20, 130, 120, 20, 120]]}
    user.open_pair(tmp_path, [("cat", [20, 20, 100, 100], triangle)], [("cat", None, 0.9, square)])
    user.click(40, 40)
    user.drag((120, 20), (130, 20))
    with user.dragging((75, 70), (130, 120)):
        assert user.figure("AP")[0] == "1.000"
    user.click(20, 20, SHIFT)
    (cat,) = user.review.ground_truth.objects(0)
    assert cat.polygons[0].tolist() == [[130, 20], [130, 120], [20, 120]]


def test_the_first_image_is_usable_before_the_rest_are_scored(user, tmp_path, monkeypatch):
    monkeypatch.setattr(review_page, "_BATCH", 1)
    monkeypatch.setattr(open_flow, "_HEAD_START", 0)
    paths = [write_panoptic(tmp_path / f"{name}.json", [street(10)] * 30) for name in "ab"]
    user.window.opening.open(Request.of(paths, {}))
    assert len(user.page.canvas.panes[0].shapes) == 6
    assert user.review.workspace.dataset.scanner.pending
    assert user.page.headline.progress.isVisible()
    user.qtbot.waitUntil(lambda: not user.page.headline.progress.isVisible())
    assert user.review.counts["tp"] == 90


@pytest.mark.parametrize("tool", "BEFI")
def test_the_pointers_letter_paints_nothing_unseen(user, panoptic, tool):
    user.click(45, 70)
    user.press(tool, "J", "J")
    assert not user.review.history.done


def test_polygons_are_drawn_as_the_map_that_a_semantic_model_is_held_to(user, tmp_path):
    shape = {"label": "road", "shape_type": "polygon", "points": [[20, 20], [140, 20], [20, 100]]}
    (tmp_path / "gt").mkdir()
    (tmp_path / "gt/0.json").write_text(
        json.dumps({"imagePath": "0.jpg", "imageWidth": 160, "imageHeight": 120, "shapes": [shape]})
    )
    predicted = np.zeros((120, 160), np.uint8)
    predicted[20:100, 20:140] = 1
    (tmp_path / "pred").mkdir()
    Image.fromarray(predicted).save(tmp_path / "pred/0.png")
    open_maps(user, tmp_path / "gt", tmp_path / "pred")
    assert user.review.task == "semantic"
    inside, beside, outside = (40, 40), (120, 80), (150, 110)
    assert user.colours_at(*inside) == user.colours_at(*outside) != user.colours_at(*beside)
    user.press("6")
    assert user.colours_at(*inside) != user.colours_at(*outside) == user.colours_at(*beside)
    user.click(*inside)
    assert [target.label for target in user.session.selection] == ["road"]


def test_taking_the_brush_does_not_resize_the_canvas(user, panoptic):
    user.choose_task("masks")
    width = user.page.canvas.width()
    user.press("B")
    assert user.page.canvas.width() == width

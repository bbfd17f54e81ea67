import json
import shutil

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest

from labelproof.gui.gallery.tiles import EMPTY
from labelproof.gui.view import class_colour
from tests.gui.user import LEFT, PLAIN, SHIFT

BOXES = {"a": [("cat", 20), ("dog", 60)], "b": [("cat", 90)], "c": [], "d": [("dog", 40)] * 3}


def write_dataset(folder):
    """Labels and photos, with no model. The photos of `b` and `d` are the same."""
    rng, classes = np.random.default_rng(0), ["cat", "dog"]
    for name in "abc":
        noise = Image.fromarray(rng.integers(0, 255, (12, 16, 3), np.uint8))
        noise.resize((240, 200), Image.Resampling.BICUBIC).save(folder / f"{name}.png")
    shutil.copy(folder / "b.png", folder / "d.png")
    shapes = [
        {"image_id": image, "category_id": classes.index(name), "bbox": [10 + 50 * n, 30, s, s]}
        for image, own in enumerate(BOXES.values())
        for n, (name, s) in enumerate(own)
    ]
    dataset = {
        "images": [
            {"id": n, "file_name": f"{name}.png", "width": 240, "height": 200}
            for n, name in enumerate(BOXES)
        ],
        "categories": [{"id": n, "name": name} for n, name in enumerate(classes)],
        "annotations": [
            shape | {"id": n, "attributes": {"asleep": n < 3}} for n, shape in enumerate(shapes, 1)
        ],
    }
    (path := folder / "labels.json").write_text(json.dumps(dataset))
    return path


@pytest.fixture
def gallery(user, tmp_path):
    user.open(write_dataset(tmp_path))
    user.session.set_view(gallery=True)
    user.settle()
    return user.page.gallery


def captions(gallery):
    return [None if i == EMPTY else gallery.tiles.caption(i) for i in gallery.tiles.order.tolist()]


def titles(gallery):
    return [caption and caption.title for caption in captions(gallery)]


def click(user, gallery, place, modifiers=PLAIN):
    QTest.mouseClick(gallery.viewport(), LEFT, modifiers, gallery.cell(place).center())
    user.settle()


def colours_of(user, gallery, place):
    user.qtbot.waitUntil(lambda: (gallery.viewport().repaint(), not gallery.pictures.busy)[1])
    picture, side = gallery.viewport().grab(gallery.cell(place)).toImage(), gallery.side
    return {picture.pixelColor(x, y).name() for x in range(side) for y in range(0, side, 8)}


def test_without_a_model_all_labels_show_and_follow_filter_sort_and_edits(user, gallery):
    assert sorted(titles(gallery)) == ["cat"] * 2 + ["dog"] * 4
    user.choose(gallery.bar.sort, "Sort by: Size")
    assert titles(gallery) == ["cat", "dog", "dog", "dog", "dog", "cat"]
    user.click_on(gallery.bar.reverse)
    assert [caption.detail for caption in captions(gallery)[:2]] == ["b.png", "a.png"]
    user.session.narrow(label=0)
    user.settle()
    assert class_colour(user.review, "cat") in colours_of(user, gallery, 0)
    user.session.narrow(label=None)
    gallery.setFocus()
    user.press("Ctrl+A", "Ctrl+E")
    user.type("dog")
    user.press("Return")
    assert titles(gallery) == ["dog"] * 6
    assert class_colour(user.review, "dog") in colours_of(user, gallery, 0)


def test_scrolling_and_choosing_leave_what_a_whole_repaint_would(user, gallery):
    user.qtbot.waitUntil(lambda: user.review.health.photos is not None)  # its bar moves the page
    user.settle()
    gallery.setFixedSize(2 * gallery.side + 60, gallery.side + 90)
    bar, screen = gallery.verticalScrollBar(), user.window.screen()
    for value in 37, bar.maximum(), bar.maximum() - 101:
        click(user, gallery, gallery.in_view()[value % 2])
        bar.setValue(value)
        user.settle()
        user.qtbot.waitUntil(lambda: not gallery.pictures.busy)
        user.settle()
        scrolled = screen.grabWindow(user.window.winId()).toImage()
        gallery.viewport().repaint()
        assert bar.value() == value
        assert scrolled == screen.grabWindow(user.window.winId()).toImage()


def test_whole_images_are_filtered_sorted_chosen_and_opened(user, gallery):
    user.click_on(gallery.bar.shown.buttons[1])
    assert [caption[:3] for caption in captions(gallery)[::2]] == [
        ("a.png", "2", "cat, dog"),
        ("c.png", "0", ""),
    ]
    user.choose(gallery.bar.sort, "Sort by: Labels")
    assert titles(gallery) == ["d.png", "a.png", "b.png", "c.png"]
    click(user, gallery, 1)
    click(user, gallery, 2, SHIFT)
    assert user.session.selected_images == [0, 1]
    user.session.edit(lambda review: review.curation.tag([0], "odd"))
    user.session.narrow(label=0)
    user.settle()
    assert [caption.detail for caption in captions(gallery)] == ["#odd", "cat"]
    QTest.mouseDClick(gallery.viewport(), LEFT, pos=gallery.cell(1).center())
    assert (user.session.view.gallery, user.session.image) == (False, 1)


def test_copies_lie_side_by_side_and_show_which_is_excluded(user, gallery):
    user.review.health.check_photos()
    user.click_on(gallery.bar.shown.buttons[2])
    assert [(c.title, c.detail) for c in captions(gallery)] == [
        ("b.png", "Kept"),
        ("d.png", "Extra copy"),
    ]
    user.session.edit(lambda review: review.health.exclude_extras())
    user.settle()
    assert [caption.is_faded for caption in captions(gallery)] == [False, True]


def test_ctrl_and_the_wheel_size_the_tiles(user, gallery):
    before, place = gallery.side, gallery.viewport().mapTo(user.window, QPoint(50, 50))
    control = Qt.KeyboardModifier.ControlModifier
    QTest.wheelEvent(user.window.windowHandle(), QPointF(place), QPoint(0, 480), QPoint(), control)
    assert gallery.side > 1.5 * before


def test_statistics_need_no_model_and_a_bar_filters(user, gallery):
    user.press("F4")
    view = user.page.side_panels["analysis"]
    for key in view.cards:
        view.show_chart(key)
        user.qtbot.waitUntil(lambda: not view.pending)
        assert not view.cards[key].plot.is_empty, key
    user.settle()
    plot = view.cards["attribute"].plot
    bar = 0, int(plot.chart.series[0].values.argmin())
    user.click_on(plot, plot.outline(bar).center().toPoint())
    assert titles(gallery) == ["cat", "dog"]
    assert user.session.query.attribute is not None


@pytest.mark.parametrize("key", ["labels", "label_sizes", "positions", "together"])
def test_a_click_on_the_statistics_sets_the_filter_and_another_clears_it(user, gallery, key):
    user.press("F4")
    (view := user.page.side_panels["analysis"]).show_chart(key)
    user.qtbot.waitUntil(lambda: not view.pending)
    user.settle()
    plot = view.cards[key].plot
    counts = plot.chart.counts if key in ("positions", "together") else plot.chart.series[0].values
    item = (0, *map(int, np.unravel_index(counts.argmax(), counts.shape)))[-2:]
    expected = plot.chart.objects(*item).id.tolist()
    user.click_on(plot, plot.outline(item).center().toPoint())
    assert user.session.query.objects(user.review).id.tolist() == expected
    assert user.page.errors.filters.description
    assert (user.table.listing.name, len(titles(gallery))) == ("labels", len(expected))
    user.click_on(plot, plot.outline(item).center().toPoint())
    assert not user.page.errors.filters.description


def test_chosen_images_are_flagged_together(user, gallery):
    user.click_on(gallery.bar.shown.buttons[1])
    user.press("Ctrl+A", "Shift+T", "Return")
    assert len(user.review.flags) == len(user.review.images) > 1

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, QRect, Qt
from PySide6.QtGui import QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QPushButton

from labelproof.report import look

ON_2 = {"image_id": 2}
LABELS = [
    ("cat", [20, 20, 60, 60]),
    ("dog", [150, 120, 10, 10], ON_2),
    ("dog", [9, 9, 99, 99], ON_2),
]
PREDICTIONS = [
    ("cat", [20, 20, 60, 40], 0.9),
    ("cat", [20, 20, 60, 38], 0.5),
    ("bird", [9, 9, 99, 99], 0.7, ON_2),
    ("dog", [200, 20, 12, 12], 0.3, ON_2),
]


@pytest.fixture
def opened(user, tmp_path):
    Image.new("RGB", (240, 200), "#336633").save(tmp_path / "1.jpg", quality=100, subsampling=0)
    user.open_pair(tmp_path, LABELS, PREDICTIONS, images=3)
    return user


def shown(user, pane=0):
    shapes = user.page.canvas.panes[pane].shapes
    return list(zip(shapes.side.tolist(), shapes.id.tolist(), strict=True))


def test_images_come_worst_first_and_can_be_searched_and_filtered(opened):
    images = opened.page.images
    assert opened.cells(images.table, "Image") == ["2.jpg", "1.jpg", "3.jpg"]
    assert opened.cells(images.table, "FN") == ["2", "0", "0"]
    opened.press("D")
    assert opened.session.image == 0
    opened.click_on(images.order.buttons[1])
    assert opened.cells(images.table, "Image") == ["1.jpg", "2.jpg", "3.jpg"]
    opened.choose(images.classes, "bird")
    assert (opened.cells(images.table, "Image"), opened.cells(images.table, "FP")) == (
        ["2.jpg"],
        ["1"],
    )
    opened.choose(images.classes, "All classes")
    opened.press("/")
    opened.type("3.J")
    opened.press("Return")
    assert opened.session.image == 2


def test_error_lists_sort_and_filter(opened):
    errors = opened.page.errors
    table = errors.table
    assert opened.cells(table, "Kind") == ["Wrong class", "Duplicate", "Background"]
    opened.click_header(table, 2)
    assert opened.cells(table, "Class") == ["bird", "cat", "dog"]
    opened.click_header(table, 2)
    assert opened.cells(table, "Class") == ["dog", "cat", "bird"]
    for combo, choice, left in (
        (errors.filters.sizes, "Small", "dog"),
        (errors.filters.kinds, "Duplicate", "cat"),
        (errors.filters.classes, "bird", "bird"),
    ):
        opened.choose(combo, choice)
        assert (opened.cells(table, "Class"), opened.tab_titles()[0]) == (
            [left],
            "False positives  1 of 3",
        )
        opened.choose(combo, combo.itemText(0))
    opened.click_on(errors.filters.scope.buttons[1])
    assert opened.tab_titles()[:3] == ["False positives  2", "Misses  2", "Duplicates  0"]
    opened.press("D")
    assert opened.tab_titles()[:3] == ["False positives  1", "Misses  0", "Duplicates  1"]


def test_a_row_zooms_to_its_object(opened):
    viewport = opened.page.canvas.viewport
    fitted = viewport.scale
    opened.press("D")
    opened.click_tab("Misses")
    opened.click_row(opened.table, 0)
    assert (opened.session.image, opened.selected) == (1, [(0, 1)])
    assert viewport.scale > 2 * fitted
    pane = opened.page.canvas.panes[0]
    assert pane.rect().contains(pane.mapFrom(opened.window, opened.at(155, 125)))
    opened.press("Ctrl+F")
    assert viewport.scale == fitted


def test_tab_skips_no_error_when_one_is_mended(opened):
    opened.press("Tab")
    assert opened.selected == [(1, 2)]
    opened.press("G", "Tab")
    assert opened.selected == [(1, 1)]
    opened.press("Tab", "Shift+Tab")
    assert opened.selected == [(1, 1)]


def test_sliders_move_counts_and_colours_but_not_ap(opened):
    opened.press("D")
    headline, ap = opened.page.headline, opened.figure("AP")
    assert look.MATCH in opened.colours_at(20, 70)
    for slider, key in [(headline.iou.slider, Qt.Key.Key_PageUp)] * 4:
        QTest.keyClick(slider, key)
    opened.settle()
    assert (opened.review.iou, look.MISS in opened.colours_at(20, 70)) == (0.7, True)
    assert opened.tab_titles()[:2] == ["False positives  4", "Misses  3"]
    QTest.keyClick(headline.confidence.slider, Qt.Key.Key_End)
    opened.settle()
    assert (opened.tab_titles()[0], shown(opened), opened.figure("AP")) == (
        "False positives  0",
        [(0, 0)],
        ap,
    )


def test_layers_classes_and_opacity(opened):
    opened.press("1")
    assert shown(opened) == [(1, 2), (1, 3)]
    opened.press("1", "2")
    assert shown(opened) == [(0, 1), (0, 2)]
    opened.press("2")
    classes = opened.page.breakdown.classes
    opened.click_row(classes, opened.cells(classes, "Class").index("dog"), x=12)
    assert shown(opened) == [(1, 2)]
    opened.press("H")
    assert shown(opened) == []
    opened.press("H", "D")
    QTest.keyClick(opened.page.canvas.options.opacity, Qt.Key.Key_Home)
    assert look.MATCH not in opened.colours_at(20, 70)
    assert opened.colours_at(150, 150) <= {"#336633", "#336632", "#336634", "#326633", "#346633"}


def test_side_by_side_panes_zoom_at_the_pointer_and_pan_together(opened):
    opened.press("S")
    assert (shown(opened, 0), shown(opened, 1)) == ([(0, 1), (0, 2)], [(1, 2), (1, 3)])
    pane, viewport = opened.page.canvas.panes[1], opened.page.canvas.viewport
    place, scale = opened.at(60, 150, pane=1), viewport.scale
    local = QPointF(pane.mapFrom(opened.window, place))
    buttons, keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    wheel = QWheelEvent(
        local, local, QPoint(), QPoint(0, 240), buttons, keys, Qt.ScrollPhase.NoScrollPhase, False
    )
    QApplication.sendEvent(pane, wheel)
    assert viewport.scale == pytest.approx(scale * 1.25**2)
    assert (opened.at(60, 150, pane=1) - place).manhattanLength() <= 2

    target = opened.at(80, 90)
    opened.drag((60, 100), (80, 90), button=Qt.MouseButton.MiddleButton)
    assert (opened.at(60, 100) - target).manhattanLength() <= 2
    QTest.keyPress(opened.page.canvas.panes[0], Qt.Key.Key_Space)
    target = opened.at(50, 95)
    opened.drag((60, 100), (50, 95))
    assert (opened.at(60, 100) - target).manhattanLength() <= 2
    assert not opened.review.modified


def test_hovering_explains_an_object(opened):
    opened.hover(155, 125)
    texts = [label.text() for label in opened.window.statusBar().findChildren(QLabel)]
    assert "dog #2: No dog is predicted here at confidence 0.25 or more." in texts


def test_a_finding_leads_to_its_object_and_goes_when_mended(user, tmp_path):
    user.open_pair(
        tmp_path,
        [("cat", [20, 20, 9, 9]), ("cat", [200, 20, 60, 60])],
        [("cat", [20, 20, 9, 9], 0.9)],
    )
    user.click_tab("Findings")
    assert user.cells(user.page.errors.findings, "Finding") == ["out-of-bounds"]
    user.click_row(user.page.errors.findings, 0)
    user.drag((220, 50), (190, 50))
    assert (user.selected, "Findings  0" in user.tab_titles()) == ([(0, 1)], True)


def test_each_key_means_one_thing_and_f1_lists_them(user):
    actions = [a for name, a in user.window.commands.items() if not name.startswith("version_")]
    keys = [key.toString() for action in actions for key in action.shortcuts()]
    assert len(keys) == len(set(keys)) > 30  # the versions' digits work only while disputes show
    listed = []
    with user.answering(
        lambda d: (listed.extend(w.text() for w in d.findChildren(QLabel)), d.reject())
    ):
        user.press("F1")
    assert {"Next Error", "Tab", "Ctrl+E"} <= set(listed)


def test_the_layout_and_the_view_are_remembered_until_reset(user, tmp_path):
    paths = user.open_pair(tmp_path, [("cat", [20, 20, 60, 60])], [])
    usual, handle = user.page.images.width(), user.page.parts.left.parent().handle(1)
    QTest.mousePress(handle, Qt.MouseButton.LeftButton)
    QTest.mouseMove(handle, handle.rect().center() + QPoint(80, 0))
    QTest.mouseRelease(handle, Qt.MouseButton.LeftButton)
    assert (dragged := user.page.images.width()) > usual
    user.press("4", "Ctrl+W")
    user.open(*paths)
    assert (user.page.images.width(), user.session.view.labels) == (dragged, False)
    user.window.commands["reset_layout"].trigger()
    assert user.page.images.width() == usual


def test_selecting_leaves_the_other_shapes_as_they_are(user, tmp_path):
    user.open_pair(tmp_path, [("cat", [20, 40, 60, 60]), ("dog", [150, 120, 50, 50])], [])
    around = QRect(user.at(130, 100), user.at(220, 190))
    before = user.window.grab(around).toImage()
    user.click(50, 70)
    assert user.window.grab(around).toImage() == before


def test_the_class_filter_applies_to_the_canvas(user, tmp_path):
    user.open_pair(tmp_path, [("cat", [20, 40, 60, 60]), ("dog", [150, 120, 50, 50])], [])
    user.session.narrow(label=user.review.classes.index("dog"))
    assert user.page.canvas.panes[0].shapes.id.tolist() == [1]


@pytest.mark.parametrize(
    ("caption", "key", "shade"),
    [("Brightness", "End", 192), ("Gamma", "End", 180), ("White point", "Home", 255)],
)
def test_a_deep_photo_is_adjusted_and_reset(user, tmp_path, caption, key, shade):
    samples = np.full((200, 240), 1000, np.uint16)
    samples[0, 0] = 4000
    Image.fromarray(samples).save(tmp_path / "1.png")
    user.open_pair(tmp_path, [("cat", [20, 40, 60, 60])], [])

    def shows(value):
        return user.colours_at(200, 150) == {"#" + f"{value:02x}" * 3}

    user.qtbot.waitUntil(lambda: shows(64))
    user.click_on(user.page.canvas.options.exposure)
    popup = QApplication.activePopupWidget()
    assert popup.sliders[caption].isVisible()
    QTest.keySequence(popup.sliders[caption], QKeySequence(key))
    user.qtbot.waitUntil(lambda: shows(shade))
    user.click_on(popup.findChild(QPushButton))
    user.qtbot.waitUntil(lambda: shows(64))
    popup.close()

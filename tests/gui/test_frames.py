"""What is on the screen, after piecemeal updates, equals what a new pane would paint."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, QRect, Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from labelproof.data.label_maps import LabelMap, Segment
from labelproof.data.run_maps import RunMap
from labelproof.gui.canvas import scene, viewport
from labelproof.gui.canvas.pane import Pane
from labelproof.report import look
from tests.gui.test_painting import open_maps, street
from tests.map_reviews import write_panoptic, write_semantic

MIDDLE = Qt.MouseButton.MiddleButton


def pixels(picture):
    image = picture.convertToFormat(QImage.Format.Format_RGB32)
    return np.array(image.constBits(), np.int16).reshape(image.height(), image.width(), 4)


def on_screen(user, index=0):
    """Without painting anything that was not asked for."""
    QApplication.processEvents()
    pane, window = user.page.canvas.panes[index], user.window
    corner, ratio = pane.mapTo(window, QPoint()), pane.devicePixelRatioF()
    whole = window.backingStore().paintDevice()
    return pixels(whole.copy(QRect(corner * ratio, pane.size() * ratio)))


def painted_anew(user, index=0):
    canvas = user.page.canvas
    twin = Pane(canvas.toolbox, canvas.photos)
    twin.resize(canvas.panes[index].size())
    twin.resizeEvent = lambda _: None  # it has no say in the viewport's size
    twin.sets = canvas.panes[index].sets
    return pixels(twin.grab().toImage())


def share_wrong(user, index=0, part=()):
    """Blending may round a little otherwise in a patch."""
    return np.mean(np.abs(on_screen(user, index) - painted_anew(user, index))[part].max(axis=2) > 8)


def rest(user):
    user.qtbot.waitUntil(lambda: not user.page.canvas.viewport.motion)
    user.settle()


def turn_wheel(user, x, y, notches):
    QTest.wheelEvent(user.window.windowHandle(), QPointF(user.at(x, y)), QPoint(0, 120 * notches))


def add_photo(folder):
    noise = np.random.default_rng(0).integers(0, 255, (5, 6, 3), np.uint8)
    Image.fromarray(noise).resize((240, 200)).save(folder / "1.jpg")


def open_shapes(user, folder, count, masks):
    """Small shapes all over, a label at (20, 20), and a prediction that it can be dragged onto."""
    rng = np.random.default_rng(count)

    def mask(x, y, width, height):
        return {"segmentation": [[x, y, x + width, y, x, y + height]]} if masks else {}

    def scattered():
        return [*rng.uniform((0, 0, 4, 4), (225, 185, 14, 14), (count, 4)).round(1).tolist()]

    labels = [("cat", [20, 20, 60, 60]), *(("dog", box) for box in scattered())]
    predictions = [("cat", [100, 20, 60, 60]), *(("dog", box) for box in scattered())]
    add_photo(folder)
    user.open_pair(
        folder,
        [(name, box, mask(*box)) for name, box in labels],
        [(name, box, rng.uniform(0.3, 1), mask(*box)) for name, box in predictions],
    )
    user.qtbot.waitUntil(lambda: not isinstance(user.page.canvas.photos.get(0), str))


@pytest.mark.parametrize("masks", [False, True])
@pytest.mark.parametrize("count", [8, 200])
def test_edits_leave_no_trace(user, tmp_path, count, masks):
    open_shapes(user, tmp_path, count, masks)
    for point in (25, 25), (110, 30), (235, 195):
        user.hover(*point)
        assert share_wrong(user) == 0
    user.session.select(user.review.ground_truth.objects(0)[:1])
    with user.dragging((30, 30), (60, 150), (110, 30)):
        assert user.session.selection[0].match
        assert share_wrong(user) == 0
    for key in "Ctrl+Z", "Ctrl+Y", "Del", "Ctrl+A", "Right", "Esc", "2", "2", "H", "H":
        user.press(key)
        assert share_wrong(user) == 0, key
    for key in Qt.Key.Key_PageUp, Qt.Key.Key_PageUp, Qt.Key.Key_End, Qt.Key.Key_Home:
        QTest.keyClick(user.page.headline.confidence.slider, key)
        assert share_wrong(user) == 0, key
    user.press("Ctrl+Z", "Ctrl+Z", "S")
    with user.dragging((120, 40), (40, 100)):
        assert share_wrong(user, 0) == share_wrong(user, 1) == 0
    assert len(user.review.history.done) == 2
    user.press("S", *["Ctrl++"] * 6)
    rest(user)
    user.press("Ctrl+Z", "Del", "Ctrl+Z", "Esc")  # out of view
    assert share_wrong(user) == 0


def test_a_drag_shows_before_it_is_scored(user, tmp_path):
    user.open_pair(tmp_path, [("cat", [20, 20, 60, 60])], [("cat", [100, 20, 60, 60], 0.9)])
    with user.dragging((50, 50), (50, 130)):
        user.hover(130, 50)
        assert user.page.canvas.panes[0].shapes.outlines.bounds[0].tolist() == [100, 20, 160, 80]
        user.qtbot.waitUntil(lambda: look.MATCH in user.colours_at(100, 35))


def test_a_mask_beyond_its_box_is_drawn_and_picked(user, tmp_path):
    triangle = {"segmentation": [[150, 120, 220, 120, 150, 190]]}
    user.open_pair(tmp_path, [("cat", [5, 5, 9, 9], triangle)], [("dog", None, 0.1, triangle)])
    turn_wheel(user, 160, 150, 5)
    rest(user)
    assert look.MISS in user.colours_at(150, 150)
    user.click(160, 150)
    assert user.selected == [(0, 0)]


@pytest.mark.parametrize("masks", [False, True])
def test_a_crowd_moves_roughly_and_is_sharp_at_rest(user, tmp_path, monkeypatch, masks):
    monkeypatch.setattr(viewport, "_REST", 10**6)
    open_shapes(user, tmp_path, 400, masks)
    user.press("4")
    view, fitted = user.page.canvas.viewport, on_screen(user)
    for notches in -2, 4:
        turn_wheel(user, 60, 60, notches)
        stretched = on_screen(user)
        view.rest()
        sharp = on_screen(user)
        assert share_wrong(user) == 0
        assert 0 < blurred_distance(stretched, sharp) < blurred_distance(fitted, sharp) / 2
    with user.dragging((100, 100), (120, 115), (90, 105), button=MIDDLE):
        # Dashes begin elsewhere on a shape that an edge of the pane has cut meanwhile.
        cut = round(35 * view.scale * user.window.devicePixelRatioF())
        assert share_wrong(user, part=np.s_[cut:-cut, cut:-cut]) < 0.005
    view.rest()
    assert share_wrong(user) == 0
    turn_wheel(user, 60, 60, -6)  # too far to stretch
    assert share_wrong(user) == 0


def blurred_distance(first, second):
    a, b = (Image.fromarray(each.astype(np.uint8)).reduce(16) for each in (first, second))
    return np.abs(np.subtract(a, b, dtype=int)).mean()


@pytest.mark.parametrize("task", ["panoptic", "semantic"])
def test_strokes_on_a_label_map_leave_no_trace(user, tmp_path, monkeypatch, task):
    monkeypatch.setattr(scene, "_QUICK", 0)
    maps = {"gt": street(10), "pred": street(40)}
    if task == "panoptic":
        open_maps(user, *(write_panoptic(tmp_path / f"{n}.json", [m]) for n, m in maps.items()))
    else:
        open_maps(user, *(write_semantic(tmp_path / n, [m // 100 - 1]) for n, m in maps.items()))
    user.click(45, 70)
    for tool, *points in (
        ("B", (56, 58), (56, 82), (70, 82), (70, 58)),
        ("E", (45, 52), (45, 60)),
        ("I", (150, 110), (159, 119), (0, 0)),
    ):
        user.press(tool)
        with user.dragging(*points):
            assert share_wrong(user) == 0, tool
    for key in "Ctrl+Z", "Ctrl+Z", "Ctrl+Z", "V", "Tab", "6", "8", "5":
        user.press(key)
        user.hover(65, 70)
        assert share_wrong(user) == 0, key
    turn_wheel(user, 60, 60, 2)
    user.drag((60, 60), (70, 75), button=MIDDLE)
    rest(user)
    assert share_wrong(user) == 0


@pytest.mark.parametrize("seed", range(40))
def test_a_segment_keeps_its_outline_when_it_becomes_a_mask(seed):
    def edges(mask):
        return sorted(sorted(np.hstack([ring[:-1], ring[1:]]).tolist()) for ring in mask.outlines())

    rng = np.random.default_rng(seed)
    runs = RunMap.of(rng.integers(0, 3, rng.integers(1, 12, 2)))
    for count in range(4):
        segment = Segment(LabelMap(lambda: runs), tuple(range(count)), runs.size, 0)
        assert edges(segment) == edges(segment.runs(runs.size))


def test_the_same_holds_on_a_dense_screen():
    """Qt reads the ratio only as it starts."""
    words = "-m", "pytest", "-n0", "-p", "no:cacheprovider", __file__, "-k", "trace or crowd"
    environment = os.environ | {"QT_SCALE_FACTOR": "2"}
    done = subprocess.run([sys.executable, *words], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

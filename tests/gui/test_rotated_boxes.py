import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

from labelproof.formats.geometry import as_rotated_box, rotated_corners
from labelproof.report import look
from labelproof.report.crops import plan_crop, render_crop
from tests.gui.test_frames import share_wrong
from tests.gui.user import LEFT, SHIFT

SIZE = 240, 200
KITE = np.array([[60, 50], [150, 60], [170, 130], [50, 110]])


def turned(degrees, xywh=(70, 80, 100, 40)):
    return rotated_corners(np.array(xywh, float), degrees, pivot=0.5)


def open_rotated(user, folder, labels, predictions):
    """As Ultralytics has them."""
    for name, shapes, score in ("labels", labels, ""), ("found", predictions, " 0.9"):
        rows = (" ".join(f"{v:.6f}" for v in (corners / SIZE).ravel()) for corners in shapes)
        (folder / name).mkdir()
        (folder / name / "1.txt").write_text("".join(f"0 {row}{score}\n" for row in rows))
    (folder / "images").mkdir()
    Image.new("RGB", SIZE, "grey").save(folder / "images/1.png")
    (folder / "classes.txt").write_text("ship\n")
    user.open(folder / "labels", folder / "found")
    assert user.review.task == "rotated"
    return user.review.ground_truth.objects(0)


def described(label):
    """Width, height and degrees, if it is a rectangle."""
    xywh, degrees = as_rotated_box(label.corners, pivot=0.5)
    return *xywh[2:], degrees


def knob(user, label):
    first, second = label.corners[:2]
    outward = (first + second) / 2 - label.corners.mean(axis=0)
    scale = user.page.canvas.viewport.scale
    return (first + second) / 2 + outward / np.hypot(*outward) * 24 / scale


def test_a_rotated_box_is_drawn_and_picked_by_its_own_outline(user, tmp_path):
    (label,) = open_rotated(user, tmp_path, [turned(45)], [turned(-45, (5, 5, 20, 10))])
    left, top, _, bottom = label.box
    assert look.MISS in user.colours_at(*label.corners[:2].mean(axis=0))
    assert look.MISS not in user.colours_at(left, bottom - 5)
    user.click(left + 5, bottom - 5)
    assert user.selected == []
    user.click(left + 22, top + 22)
    assert user.selected == [(0, 0)]


def test_the_handle_rotates_and_the_figures_follow(user, tmp_path):
    (label,) = open_rotated(user, tmp_path, [turned(20)], [turned(90)])
    user.click(85, 88)
    assert user.figure("AP")[0] == "0.000"
    with user.dragging(knob(user, label), (200, 100)):
        assert user.figure("AP")[0] == "1.000"
        assert share_wrong(user) == 0
    assert described(label) == pytest.approx((100, 40, 90), abs=0.6)
    user.press("Ctrl+Z")
    assert described(label) == pytest.approx((100, 40, 20), abs=0.001)


def test_shift_snaps_the_angle_and_keys_rotate(user, tmp_path):
    (label,) = open_rotated(user, tmp_path, [turned(20)], [turned(90)])
    user.click(85, 88)
    pane = user.page.canvas.panes[0]
    with user.dragging(knob(user, label), (180, 60)):
        place = QPointF(pane.mapFrom(user.window, user.at(185, 68)))
        move = QEvent.Type.MouseMove, place, pane.mapToGlobal(place), Qt.MouseButton.NoButton
        QApplication.sendEvent(pane, QMouseEvent(*move, LEFT, SHIFT))
    assert described(label)[2] == pytest.approx(60, abs=0.001)
    user.press(".", ".", ",", "Shift+,")
    assert described(label) == pytest.approx((100, 40, 46), abs=0.001)


@pytest.mark.parametrize("corner", range(4))
def test_a_rectangle_stays_one_and_its_opposite_corner_stays_put(user, tmp_path, corner):
    (label,) = open_rotated(user, tmp_path, [turned(30)], [turned(30)])
    user.session.select([label])
    before, wanted = label.corners, turned(30, (60, 72, 120, 56))
    user.drag(before[corner], wanted[corner])
    assert described(label) == pytest.approx((110, 48, 30), abs=0.001)
    assert label.corners[corner - 2] == pytest.approx(before[corner - 2], abs=0.001)
    user.drag(label.corners[corner], 2 * label.corners[corner - 2] - label.corners.mean(axis=0))
    assert described(label) == pytest.approx((1, 1, 30), abs=0.01)


def test_a_side_and_the_keys_resize_along_the_box(user, tmp_path):
    (label,) = open_rotated(user, tmp_path, [turned(30)], [turned(30)])
    user.session.select([label])
    user.drag(label.corners[1:3].mean(axis=0), turned(30, (55, 70, 130, 60))[1])
    assert described(label) == pytest.approx((115, 40, 30), abs=0.001)
    user.press("Alt+Left", "Alt+Down", "Alt+Down")
    assert described(label) == pytest.approx((114, 42, 30), abs=0.001)


def test_a_quadrilateral_moves_one_corner_and_never_twists(user, tmp_path):
    (tmp_path / "labelTxt").mkdir()
    path = tmp_path / "labelTxt/1.txt"
    path.write_text(" ".join(map(str, KITE.ravel())) + " ship 0\n")
    (tmp_path / "images").mkdir()
    Image.new("RGB", SIZE).save(tmp_path / "images/1.png")
    user.open(path.parent)
    user.click(100, 90)
    user.drag(KITE[1], (160, 40))
    user.press("Ctrl+S")
    assert [*map(float, path.read_text().split()[:8])] == [60, 50, 160, 40, 170, 130, 50, 110]
    user.drag((160, 40), (100, 50), (10, 90))
    assert user.session.selection[0].corners[1, 0] > 50


def test_new_boxes_are_of_the_sets_kind(user, tmp_path):
    open_rotated(user, tmp_path, [turned(30)], [turned(30)])
    user.press("R")
    user.drag((10, 10), (40, 30))
    user.press("Return", "P")
    user.drag((150, 150), (190, 120))
    user.click(182, 151)
    user.press("Return")
    assert described(user.session.selection[0]) == pytest.approx((50, 20, 323.13), abs=0.01)
    user.drag((10, 100), (30, 150))
    user.press("Esc", "Ctrl+S")
    rows = (tmp_path / "labels/1.txt").read_text().splitlines()
    assert ([len(row.split()) for row in rows], len(user.review.history.done)) == ([9] * 3, 2)


def test_a_crop_shows_the_rotated_outline(user, tmp_path):
    (label,) = open_rotated(user, tmp_path, [turned(45)], [turned(-45, (5, 5, 20, 10))])
    crop = plan_crop(user.review, user.review.comparison.misses(), 0)
    picture, (left, top, side) = render_crop(crop, 200), crop.window

    def colour_at(point):
        return "#" + bytes(picture.getpixel(tuple((point - (left, top)) * 200 // side))).hex()

    assert colour_at(label.corners.mean(axis=0)) == colour_at(np.array(label.box[:2])) == "#808080"
    assert colour_at(label.corners[:2].mean(axis=0)) == look.MISS


def test_among_upright_boxes_the_rest_of_an_object_is_seen_to_move(user, tmp_path):
    (label,) = open_rotated(user, tmp_path, [turned(45)], [turned(45, (5, 5, 20, 10))])
    user.choose_task("boxes")
    edge = label.corners[:2].mean(axis=0)
    with user.dragging((120, 100), (90, 100)):
        assert len(user.colours_at(*(edge - (30, 0)))) > 1
        assert len(user.colours_at(*edge)) == 1

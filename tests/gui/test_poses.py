import json

import numpy as np
import pytest

from labelproof.data.declarations import Skeleton
from labelproof.metrics.outcomes import PointKind
from labelproof.report import look
from labelproof.report.crops import plan_crop, render_crop
from tests.gui.test_frames import share_wrong
from tests.gui.user import SHIFT

NAMES = "head", "left_hand", "right_hand", "left_foot", "right_foot"
POSE = np.array([[100, 30, 2], [150, 80, 2], [50, 80, 1], [130, 170, 2], [70, 170, 2]], float)
MIRRORED = POSE[[0, 2, 1, 4, 3]]


def write_poses(path, poses, score=None):
    """A COCO dataset or, with a score, a list of results."""
    shared = {"image_id": 1, "category_id": 1, "bbox": [40, 20, 120, 160]}
    if score:
        guesses = (np.column_stack([pose[:, :2], np.ones(5)]) for pose in poses)
        content = [shared | {"keypoints": g.ravel().tolist(), "score": score} for g in guesses]
    else:
        limbs = [[1, 2], [1, 3], [1, 4], [1, 5]]
        content = {
            "images": [{"id": 1, "file_name": "1.jpg", "width": 240, "height": 200}],
            "categories": [{"id": 1, "name": "robot", "keypoints": NAMES, "skeleton": limbs}],
            "annotations": [
                shared | {"id": n, "keypoints": pose.ravel().tolist(), "area": 4000, "iscrowd": 0}
                for n, pose in enumerate(poses, 1)
            ],
        }
    path.write_text(json.dumps(content))
    return path


def open_poses(user, folder, labels, predictions):
    paths = (
        write_poses(folder / "gt.json", labels),
        write_poses(folder / "p.json", predictions, 0.9),
    )
    user.open(*paths, sigmas=[0.07] * 5)
    assert user.review.task == "keypoints"
    return user.review.ground_truth.objects(0)


def colours_around(user, x, y):
    step = 1 / user.page.canvas.viewport.scale
    around = np.arange(-8, 9) * step
    return set().union(*(user.colours_at(x + dx, y) for dx in around[::4]))


def test_left_and_right_differ_and_a_hidden_point_is_hollow(user, tmp_path):
    open_poses(user, tmp_path, [POSE], [POSE])
    user.press("2")
    assert user.colours_at(130, 170) >= {look.SIDES["l"]}
    assert user.colours_at(70, 170) >= {look.SIDES["r"]}
    assert look.INK in user.colours_at(50, 80)
    assert look.INK not in user.colours_at(70, 170)
    assert look.MATCH in user.colours_at(115, 100)


def test_sides_follow_the_mirror_where_names_do_not_tell():
    skeleton = Skeleton(("0", "1", "2"), ((0, 1), (0, 2)), mirrored=(0, 2, 1))
    pose = look.Pose.of([[1, 1, 2], [2, 2, 1], [0, 0, 0]], skeleton)
    assert pose == (((1, 1, "", False), (2, 2, "l", True)), ((1, 1, 2, 2),))


def test_a_point_is_dragged_at_once_and_the_figures_follow(user, tmp_path):
    wrong = POSE.copy()
    wrong[1, :2] = 200, 30
    (label,) = open_poses(user, tmp_path, [wrong], [POSE])
    assert look.POINT_ERRORS[PointKind.MISS] in colours_around(user, 150, 80)
    with user.dragging((200, 30), (150, 80)):
        assert user.figure("AP")[0] == "1.000"
        assert share_wrong(user) == 0
    assert label.keypoints == pytest.approx(POSE, abs=0.7)
    assert look.POINT_ERRORS[PointKind.MISS] not in colours_around(user, 150, 80)
    user.press("Ctrl+Z", "Esc")
    assert (label.keypoints.tolist(), share_wrong(user)) == (wrong.tolist(), 0)


def test_one_key_swaps_left_and_right(user, tmp_path):
    (label,) = open_poses(user, tmp_path, [MIRRORED], [POSE])
    assert look.POINT_ERRORS[PointKind.INVERSION] in colours_around(user, 130, 170)
    user.click(115, 100)
    user.press("X")
    assert (label.keypoints.tolist(), user.figure("AP")[0]) == (POSE.tolist(), "1.000")


def test_a_point_is_hidden_removed_and_placed_again(user, tmp_path):
    (label,) = open_poses(user, tmp_path, [POSE], [POSE])
    user.click(115, 100)
    user.press("I", "Esc")
    assert not user.review.modified
    user.click(115, 100)
    user.hover(150, 80)
    user.press("I", ".", "I")
    assert label.keypoints[:, 2].tolist() == [2, 1, 2, 2, 2]
    user.click(130, 170, SHIFT)
    assert label.keypoints[3].tolist() == [0, 0, 0]
    user.press(",", ".")
    user.click(140, 150)
    assert label.keypoints[3] == pytest.approx((140, 150, 2), abs=0.7)
    user.press("Ctrl+S")
    (saved,) = json.loads((tmp_path / "gt.json").read_text())["annotations"]
    assert saved["keypoints"] == label.keypoints.ravel().tolist()


def test_a_pose_is_added_point_by_point(user, tmp_path):
    open_poses(user, tmp_path, [POSE], [POSE])
    user.press("P")
    user.click(200, 20)
    user.press("Esc")
    user.click(210, 30)
    user.click(5, 5)
    user.press(",", ".")
    user.click(190, 60, SHIFT)
    assert len(user.review.ground_truth) == 1
    user.press("Return")
    (added,) = user.session.selection
    wanted = [[210, 30, 2], [0, 0, 0], [190, 60, 1], [0, 0, 0], [0, 0, 0]]
    assert added.keypoints == pytest.approx(np.array(wanted), abs=0.7)
    for x, y, _ in POSE:
        user.click(x + 9, y)
    assert (len(user.review.ground_truth), len(user.review.history.done)) == (3, 2)


def test_moving_a_pose_takes_its_points_along(user, tmp_path):
    (label,) = open_poses(user, tmp_path, [POSE], [POSE])
    with user.dragging((60, 130), (90, 140)):
        assert look.SIDES["l"] in user.colours_at(160, 180)
    assert (label.keypoints - POSE).tolist() == [[30, 10, 0]] * 5


def test_the_gallery_shows_skeletons_and_a_joint_opens_its_poses(user, tmp_path):
    open_poses(user, tmp_path, [POSE], [POSE[[0, 1, 2, 4, 3]]])
    user.press("F4")
    view = user.page.side_panels["analysis"]
    view.show_chart("joints")
    user.qtbot.waitUntil(lambda: not view.pending)
    plot = view.cards["joints"].plot
    item = PointKind.INVERSION - 1, plot.chart.names.index("left_foot")
    user.click_on(plot, plot.outline(item).center().toPoint())
    assert (user.session.view.gallery, len(user.table.errors)) == (True, 1)
    picture = render_crop(plan_crop(user.review, user.table.errors, 0), 200)
    colours = {"#" + bytes(colour).hex() for _, colour in picture.getcolors(200 * 200)}
    assert {*look.SIDES.values(), look.MATCH} <= colours


def test_models_and_annotators_are_compared(user, tmp_path):
    truth = write_poses(tmp_path / "gt.json", [POSE])
    models = (write_poses(tmp_path / f"{n}.json", [p], 0.9) for n, p in enumerate((MIRRORED, POSE)))
    user.open(truth, *models, sigmas=[0.07] * 5)
    user.press("F5")
    panel = user.page.side_panels["models"]
    user.qtbot.waitUntil(lambda: panel.buttons["fixed"].text() == "Fixed  2")

    people = (write_poses(tmp_path / f"{n}.json", [p]) for n, p in [("a", POSE), ("b", MIRRORED)])
    user.open(truth, *people, people=True, sigmas=[0.07] * 5)
    user.press("F6")
    panel = user.page.side_panels["team"]
    user.qtbot.waitUntil(lambda: [row["accuracy"] for row in panel.cards.rows] == [1, 0])
    user.press("F7", "Tab", "3")
    assert user.review.team.consensus.is_decided(user.review.team.consensus.disputes[0])

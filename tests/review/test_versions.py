"""Review files that earlier releases wrote open whole. The dumps and their sources never change."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import labelproof
from labelproof import Verdict
from labelproof.formats.safe_writing import backup_of
from labelproof.review.store import places
from tests.review.test_resuming import LABELS, PREDICTIONS, state
from tests.reviews import write_pair

HERE = Path(__file__).parent
CASES = sorted(path.name for path in (HERE / "version-1").iterdir() if path.is_dir())


def restored(dump, path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(dump.read_text("utf-8"))
    return path


def case(name, folder, version=1):
    shutil.copytree(HERE / f"version-{version}" / name, folder, dirs_exist_ok=True)
    return restored(folder / "work.sql", folder / "work.labelproof")


def labels(review, *names):
    def plain(value):
        return value.tolist() if isinstance(value, np.ndarray) else value

    return [tuple(plain(getattr(o, n)) for n in names) for o in review.ground_truth.objects(0)]


def undo_all(review):
    while review.undo():
        pass


def test_edits_notes_and_a_class_map(tmp_path):
    write_pair(tmp_path, LABELS, PREDICTIONS)
    review = labelproof.open(restored(HERE / "version-1.sql", tmp_path / "old.labelproof"))
    assert labels(review, "label", "box", "has_mask") == [
        ("cat", (12, 10, 62, 60), False),
        ("cat", (150, 20, 190, 60), False),
        ("dog", (20, 120, 60, 160), False),
        ("fox", (5, 5, 30, 30), True),
        ("fox", (0, 0, 240, 200), True),
    ]
    assert [*review.triage.notes.values()] == [(Verdict.LABEL_WRONG, "模糊")]
    assert review.triage.reviewed == {0: True}
    assert review.triage.decisions == {((0, 0), (1, 0)): (1, 0)}
    assert [entry.copied_from for entry in review.change_log][:4] == [None, None, "pred.json", None]
    assert [entry.action for entry in review.change_log][:2] == [
        "Move",
        "Map the predicted classes",
    ]
    assert (review.conf, review.modified, review.journal.notices) == (0.3, True, [])
    for _ in range(6):
        review.undo()
    assert [*review.triage.notes.values()] == [(Verdict.LABEL_WRONG, "")]


@pytest.mark.parametrize("name", CASES)
def test_a_file_is_rewritten_in_the_present_version_and_stays_the_same(tmp_path, name):
    review = labelproof.open(path := case(name, tmp_path))
    first = state(review), labels(review, "keypoints", "corners", "attributes"), review.modified
    assert not review.journal.notices
    review.journal.close()
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (2,)
    again = labelproof.open(path)
    assert (
        state(again),
        labels(again, "keypoints", "corners", "attributes"),
        again.modified,
    ) == first
    assert not again.journal.notices


@pytest.mark.parametrize("offset", [(38, 22), (37, 21)])
def test_a_fitted_repair_keeps_the_values_that_it_recorded(tmp_path, offset):
    """The true offset is half way between these, so a search could end at either."""
    path = case("fitted-repair", tmp_path)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE edits SET edit = replace(edit, '(38, 22)', ?)", [str(offset)])
    review = labelproof.open(path)
    assert review.repairs.applied[0].name == f"Undo an offset of {offset} pixels"
    assert review.predictions.objects(0)[1].box[:2] == (54.5 - offset[0], 125.5 - offset[1])
    assert (len(review.predictions), review.repairs.tuning) == (33, [0.05])
    if offset == (38, 22):
        assert review.metrics["AP"] == pytest.approx(0.7113083904544301, abs=1e-12)


@pytest.mark.parametrize("has_backup", [True, False])
def test_coco_keypoints_and_attributes_are_kept_and_follow_the_moves(tmp_path, has_backup):
    path, truth = case("coco-poses", tmp_path), tmp_path / "gt.json"
    original = json.loads(backup_of(truth).read_text())["annotations"]
    if not has_backup:
        backup_of(truth).write_text("not JSON")
    review = labelproof.open(path)
    assert labels(review, "label", "keypoints", "attributes") == [
        ("cat", [[20, 25, 2], [0, 0, 0]], {"hat": "a", "note": "a"}),
        ("cat", [[140, 29, 2], [0, 0, 0]], {"hat": "c", "note": "c"}),
        ("dog", [[200, 20, 2], [0, 0, 0]], {"hat": "d", "note": "d"}),
    ]
    undo_all(review)
    review.save()
    *stayed, back = json.loads(truth.read_text())["annotations"]
    assert stayed == [original[0], *original[2:]]
    assert back == original[1] if has_backup else back["bbox"] == original[1]["bbox"]


def test_yolo_keypoints_follow_only_the_moves_that_were_not_saved(tmp_path):
    path = case("yolo-poses", tmp_path)
    (config := tmp_path / "data.yaml").write_text(config.read_text().replace("dgo", "dog"))
    review = labelproof.open(path)
    assert labels(review, "label", "keypoints") == [("dog", [[30, 15, 2]]), ("dog", [[120, 50, 2]])]
    undo_all(review)
    assert labels(review, "keypoints")[:2] == [([[30, 15, 2]],), ([[100, 50, 2]],)]
    assert review.classes == ["cat", "dog"]


def test_rotated_boxes_that_were_masks_get_corners(tmp_path):
    review = labelproof.open(case("yolo-rotated", tmp_path))
    assert labels(review, "label", "has_mask", "corners") == [
        ("cat", False, [[40, 10], [60, 30], [40, 50], [20, 30]]),
        ("dog", False, [[90, 10], [110, 30], [90, 50], [70, 30]]),
    ]
    undo_all(review)
    review.save()
    saved = tmp_path / "labels/a.txt"
    assert np.loadtxt(saved).tolist() == np.loadtxt(backup_of(saved)).tolist()


def test_cvat_keeps_angles_attributes_and_layers(tmp_path):
    review = labelproof.open(case("cvat-rotated", tmp_path))
    before = (tmp_path / "gt.xml").read_text()
    review.save()
    expected = before.replace('xtl="10"', 'xtl="15"').replace('xbr="50"', 'xbr="55"')
    expected = expected.replace('"cat" occluded="0" xtl="70"', '"dog" occluded="0" xtl="70"')
    expected = expected.replace('"40" xbr="170" ybr="60"', '"45" xbr="170" ybr="65"')
    assert (tmp_path / "gt.xml").read_text().split() == expected.split()


def test_coco_boxes_whose_angle_was_not_read_keep_it(tmp_path):
    review = labelproof.open(case("coco-rotated", tmp_path))
    assert labels(review, "box") == [((25, 30, 45, 70),), ((90, 20, 110, 80),)]
    review.save()
    records = json.loads((tmp_path / "gt.json").read_text())["annotations"]
    assert [(record["bbox"], record["attributes"]) for record in records] == [
        ([15, 40, 40, 20], {"rotation": 90}),
        ([70, 40, 60, 20], {"rotation": 90}),
    ]


def test_label_maps(tmp_path):
    review = labelproof.open(case("maps", tmp_path))
    assert review.metrics["mIoU"] == pytest.approx(0.6871987661461345, abs=1e-12)
    assert review.ground_truth.source.ignored_values == (7,)
    assert review.triage.counts()[Verdict.UNSURE] == 1
    undo_all(review)
    review.save()
    saved = tmp_path / "gt/1.png"
    assert np.array_equal(Image.open(saved), Image.open(backup_of(saved)))


def test_a_copy_from_save_as(tmp_path):
    review = labelproof.open(case("saved-copy", tmp_path))
    assert review.ground_truth.path == tmp_path / "copy"
    assert labels(review, "box", "crowd") == [
        ((70, 10, 120, 60), True),
        ((131, 10, 181, 60), False),
    ]
    assert review.undo()
    assert not review.modified


def test_version_2(tmp_path):
    review = labelproof.open(case("everything", tmp_path, version=2))
    assert (review.journal.notices, review.classes, review.conf) == ([], ["cat", "dog"], 0.3)
    assert review.metrics["AP"] == pytest.approx(0.9252062706270628, abs=1e-12)
    assert labels(review, "keypoints", "attributes")[:2] == [
        ([[85, 99, 2]], {"hat": "red"}),
        ([[111, 73, 2]], {"hat": "blue"}),
    ]
    assert [(flag.kind, flag.comment, flag.reviewer) for flag in review.flags] == [
        ("shape", "loose", "Lea"),
        ("missing", "", "Lea"),
    ]
    result = review.audit.result()
    assert (result.images, len(result.mistakes), result.pass_mark) == (1, 5, 0.8)
    assert (review.curation.tagged("night")[0], review.curation.excluded[3]) == ([1], True)
    assert [v.reviewer for v in review.teamwork.conflicts[0].versions] == ["Lea", "bo"]
    undo_all(review)
    review.save()
    review.journal.close()
    truth = tmp_path / "gt.json"
    assert truth.read_bytes() == backup_of(truth).read_bytes()
    earlier = labelproof.open(
        truth, tmp_path / "first.json", review_file=tmp_path / "work.labelproof", as_is=True
    )
    assert [note.comment for note in earlier.triage.notes.values()] == ["waits"]


def test_the_place_in_the_data_folder_is_that_of_version_1(reviews_folder):
    paths = [Path("/no/such/gt"), Path("/no/such/pred")]
    if paths[0].resolve() == paths[0]:
        for options in {"ignore": 7}, {"ignore": [7], "split": None}:
            assert (
                places.usual_place(paths, options)
                == reviews_folder / "gt-06a52571a6e50474.labelproof"
            )

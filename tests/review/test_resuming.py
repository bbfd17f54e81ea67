"""A review that is opened again from its file is the review that was left."""

import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

import labelproof
from labelproof import Verdict
from labelproof.cli import main
from labelproof.data.columns import OpenColumn, Values
from labelproof.formats.safe_writing import backup_of
from labelproof.metrics.thresholds import ClassConfidence, own_thresholds
from labelproof.review.history import About, Change, Edit, Mark
from labelproof.review.notes import Subject
from tests.map_reviews import NAMES, random_panoptic, random_semantic, write_semantic
from tests.random_edits import edit_at_random, judge_at_random, paint_at_random
from tests.review.test_live import write_yolo
from tests.reviews import random_pair, write_corner_results, write_pair

LABELS = [("cat", [10, 10, 50, 50]), ("dog", [100, 100, 50, 50]), ("cat", [150, 20, 40, 40])]
PREDICTIONS = [
    ("cat", [10, 10, 50, 50], {"score": 0.9}),
    ("bird", [20, 120, 40, 40], {"score": 0.8}),
]


def described(target):
    pixels = target.runs.counts if target.has_mask and not target.deleted else b""
    shape = () if target.deleted else (target.label, target.box, target.score or 0, target.crowd)
    return target.owner.number, target.image, shape, pixels


def state(review):
    """Everything that a user could tell two reviews apart by, other than ids."""
    objects = [o for s in review.sets for name in review.images.names for o in s.objects(name)]
    notes = [
        (described(labelproof.ReviewObject(review.sets[s.set], s.id)), s.seed, str(note))
        for s, note in review.triage.notes.items()
    ]
    figures = review.metrics, review.figures_on_original_labels()
    return {
        "objects": sorted(map(described, objects)),
        "notes": sorted(notes),
        "reviewed": sorted(review.triage.reviewed),
        "counts": [review.counts["ground_truth"], review.counts["predictions"]],
        "semantic": [f.get("mIoU") and round(f["mIoU"], 9) for f in figures],
        "log": [(e.action, e.image, e.copied_from) for e in review.change_log],
    }


def reopened(review):
    path = review.journal.path
    review.journal.close()
    again = labelproof.open(path, as_is=True)
    again.predictions.locked = False
    return again


def kept(tmp_path, paths=None, **options):
    paths = paths or write_pair(tmp_path, LABELS, PREDICTIONS)
    review = labelproof.open(*paths, review_file=tmp_path / "work.labelproof", **options)
    review.predictions.locked = False
    return review


@pytest.mark.parametrize("seed", range(32))
def test_any_work_is_resumed_and_can_be_undone_to_the_start(tmp_path, seed):
    rng = np.random.default_rng(seed)
    make = [random_panoptic, random_semantic, random_pair, lambda *a: random_pair(*a, True)]
    review = kept(tmp_path, make[seed % 4](tmp_path, seed), as_is=True)
    start = state(review)
    review.triage.mark_reviewed(0)
    for _ in range(4):
        for _ in range(10):
            if rng.random() < 0.25:
                judge_at_random(review, rng)
            elif rng.random() < 0.15:
                review.save()
            elif review.ground_truth.annotations.is_map:
                paint_at_random(review, rng, list(NAMES.values()))
            else:
                edit_at_random(review, rng)
        left, settings = state(review), (review.modified, review.iou, review.conf)
        review = reopened(review)
        assert not review.journal.notices
        assert state(review) == left
        assert (review.modified, review.iou, review.conf) == settings
    review.save()
    saved = labelproof.open(*review.saver.origin.paths, as_is=True)
    assert state(saved)["objects"] == state(review)["objects"]
    while review.undo():
        pass
    assert state(review) == start


def test_annotation_files_change_only_on_save_and_nothing_is_written_before_work(tmp_path):
    review = kept(tmp_path)
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert len(files) == 2
    review.delete(review.ground_truth.objects(0))
    assert {path: path.read_bytes() for path in files} == files
    assert len(reopened(review).ground_truth) == 0


def test_of_two_identical_labels_the_right_one_stays_deleted(tmp_path):
    twins = [("cat", [10, 10, 50, 50], {"by": name}) for name in "abc"]
    review = kept(tmp_path, write_pair(tmp_path, twins, PREDICTIONS))
    review.delete(review.ground_truth.objects(0)[1])
    reopened(review).save()
    assert [a["by"] for a in json.loads((tmp_path / "gt.json").read_text())["annotations"]] == [
        "a",
        "c",
    ]


@pytest.mark.parametrize("written", [False, True])
def test_repairs_are_resumed_once(tmp_path, written):
    review = kept(tmp_path, write_corner_results(tmp_path), as_is=True)
    review.triage.judge(review.comparison.false_positives()[np.arange(1)], Verdict.UNSURE)
    review.repairs.apply_all()
    review.repairs.map_classes({"cat": "dog", "dog": "cat"})
    review.move(review.predictions.objects(0)[0], 1, 0)
    if written:
        review.save(repairs=True)
    left = state(review)
    review = reopened(reopened(review))
    assert state(review) == left
    assert (review.modified, review.predictions.repaired) == (not written, not written)
    assert sum(iter(review.undo, False)) == (1 if written else 4)


def test_undoing_a_deletion_of_an_earlier_run_brings_back_the_whole_record(tmp_path):
    twins = [("cat", [10, 10, 50, 50], {"keypoints": [20, 20, 2], "note": n}) for n in "ab"]
    paths = write_pair(tmp_path, twins, PREDICTIONS)
    records = json.loads(paths[0].read_text())["annotations"]
    review = kept(tmp_path, paths)
    review.move(label := review.ground_truth.objects(0)[1], 5, 0)
    review.delete(label)
    review.save()
    backup_of(paths[0]).unlink()

    review = reopened(review)
    review.undo()
    review.add_box(0, "dog", (1, 1, 9, 9))
    review.save()
    first, back, added = json.loads(paths[0].read_text())["annotations"]
    assert first == records[0]
    assert back == records[1] | {"bbox": [15, 10, 50, 50], "keypoints": [25, 20, 2]}
    assert added["id"] not in (first["id"], back["id"])


def test_a_repair_is_resumed_from_its_values_with_no_search(tmp_path, monkeypatch):
    review = kept(tmp_path, write_corner_results(tmp_path), fix=True)
    left = state(review)
    monkeypatch.setattr("labelproof.review.repairs.diagnose", None)
    assert state(reopened(review)) == left


def test_columns_tables_and_settings_that_no_code_knows_outlast_a_rewrite(tmp_path):
    review, column = kept(tmp_path), Values("weather")
    review.history.reviewer, review.journal.extra["sample"] = "Ada", {"images": ["1.jpg"]}
    review.delete(review.ground_truth.objects(0)[0])
    review.save()
    rows, objects = np.array([2]), review.ground_truth.annotations.objects
    (after := objects[rows]).put(column, column.of(["rain"]))
    flag = Mark("flags", About(objects=((0, 2),), image=0, label=1), None, {"kind": "blur"})
    tags = Mark("images", ("weather", 0), None, ["fog"])
    review.history.do(Edit("flag", [Change(0, rows, objects[rows], after)], [flag, tags]))
    del OpenColumn.named["weather"]
    for _ in range(2):
        review = reopened(review)
        review.journal.write()
    column = OpenColumn.named.pop("weather")
    assert review.journal.extra == {"sample": {"images": ["1.jpg"]}}
    assert review.workspace.notebook.tables["flags"] == {About(((0, 1),), 0, 1): {"kind": "blur"}}
    assert review.ground_truth.annotations.objects.extra.value(column, 1) == "rain"
    assert review.images.extra.value(column, 0) == ["fog"]
    assert [edit.reviewer for edit in review.history.done] == ["Ada", "Ada"]


def test_thresholds_by_class_are_resumed_unless_another_confidence_is_given(tmp_path):
    review = kept(tmp_path)
    review.conf = ClassConfidence(0.3, {2: 0.95})
    assert own_thresholds(reopened(review).conf) == {2: 0.95}
    assert own_thresholds(labelproof.open(tmp_path / "work.labelproof", conf=0.5).conf) == {}


def test_the_file_holds_no_sentences(tmp_path):
    review = kept(tmp_path, write_corner_results(tmp_path), fix=True)
    review.repairs.suppress(0.1)
    review.set_crowd(review.ground_truth.objects(0)[0])
    review.save_as(tmp_path / "copy", format="voc")
    with closing(sqlite3.connect(review.journal.path)) as connection:
        texts = connection.execute("SELECT settings FROM review UNION SELECT edit FROM edits")
        assert " " not in "".join(text for (text,) in texts).replace(str(tmp_path), "")


def test_discarding_edits_keeps_verdicts_and_repairs(tmp_path):
    review = kept(tmp_path, write_corner_results(tmp_path), fix=True)
    review.delete(review.ground_truth.objects(0)[0])
    review.save()
    saved = state(review)["objects"]
    review.undo()
    review.delete(review.ground_truth.objects(1)[0])
    review.triage.judge(review.comparison.false_positives(), Verdict.LABEL_WRONG)
    review.discard_edits()
    for each in review, reopened(review):
        assert state(each)["objects"] == saved
        assert not each.modified
        assert each.triage.counts()[Verdict.LABEL_WRONG] == 1


def test_a_review_moves_with_its_data_and_serves_the_command_line(tmp_path, capsys):
    (old := tmp_path / "old").mkdir()
    review = labelproof.open(*write_pair(old, LABELS, PREDICTIONS), conf=0.85)
    review.delete(review.ground_truth.objects(0)[1:])
    review.journal.store_as(old / "审核.labelproof")
    new = shutil.move(old, tmp_path / "new") / "审核.labelproof"
    assert main(["eval", str(new), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["metrics"]["AP"], result["conf"], result["counts"]["fp"]) == (1, 0.85, 0)
    assert labelproof.open(new, conf=0.5).counts["fp"] == 1
    new.with_name("pred.json").unlink()
    assert main(["eval", str(new)]) == 2
    assert str(new.with_name("pred.json")) in capsys.readouterr().err


def test_a_source_changed_by_another_program_keeps_its_changes_and_ours(tmp_path):
    review = kept(tmp_path)
    first, second, third = review.ground_truth.objects(0)
    review.set_label(first, "bird")
    review.move(second, 5, 0)
    review.triage.comment([review.triage.subject(third)], "blurred")
    write_pair(
        tmp_path,
        [("dog", [0, 0, 9, 9]), LABELS[2], ("dog", [90, 90, 50, 50]), LABELS[0]],
        PREDICTIONS,
    )

    review = reopened(review)
    changed, lost = review.journal.notices
    assert "gt.json was changed by another program" in changed
    assert lost.startswith("Your work on 1 object no longer fits")
    assert [(o.label, o.box[0]) for o in review.ground_truth.objects(0)] == [
        ("dog", 0),
        ("cat", 150),
        ("dog", 90),
        ("bird", 10),
    ]
    assert review.triage.notes == {Subject(0, 1, 1): (None, "blurred")}
    review.undo()
    (copy,) = tmp_path.glob("work-until-*.labelproof")
    write_pair(tmp_path, LABELS, PREDICTIONS)
    assert labelproof.open(copy).ground_truth.objects(0)[1].box[0] == 105


def rewrite(path, change):
    content = json.loads(path.read_text())
    change(content["annotations"])
    path.write_text(json.dumps(content))


@pytest.mark.parametrize(
    "theirs",
    [{"iscrowd": 1}, {"bbox": [11, 10, 50, 50]}, {"segmentation": [[10, 10, 60, 10, 60, 60]]}],
)
def test_another_programs_change_to_an_edited_object_is_never_reverted(tmp_path, theirs):
    review = kept(tmp_path)
    review.set_label(first := review.ground_truth.objects(0)[0], "bird")
    review.triage.comment([review.triage.subject(first)], "mine")
    rewrite(tmp_path / "gt.json", lambda annotations: annotations[0].update(theirs))
    review = reopened(review)
    assert "1 object no longer fits" in review.journal.notices[1]
    assert (review.modified, len(review.triage.notes)) == (False, 1)


def test_strokes_are_not_laid_over_a_map_that_another_program_painted(tmp_path):
    truth = np.zeros((2, 32, 40))
    truth[:, :8] = 1
    paths = [write_semantic(tmp_path / name, truth) for name in ("gt", "pred")]
    review = kept(tmp_path, paths)
    for image in 0, 1:
        review.add_mask(image, "sky", np.indices((32, 40))[0] > 27)
    truth[0, 15, 5:9] = 1
    Image.fromarray(truth[0].astype(np.uint8)).save(paths[0] / "1.png")
    review = reopened(review)
    assert "no longer fits" in review.journal.notices[1]
    review.save()
    saved = [np.asarray(Image.open(paths[0] / f"{number}.png")) for number in (1, 2)]
    assert (np.array_equal(saved[0], truth[0]), saved[1][-1, 0]) == (True, 3)


def test_objects_that_came_into_the_file_meanwhile_are_not_doubled(tmp_path):
    review = kept(tmp_path)
    review.delete(review.ground_truth.objects(0)[0])
    review.save()
    shutil.copy(tmp_path / "gt.json.labelproof.bak", tmp_path / "gt.json")
    review = reopened(review)
    review.undo()
    review.add_box(0, "bird", (1, 1, 9, 9))
    labelproof.open(review.journal.path, read_only=True).save()
    assert len(reopened(review).ground_truth) == 4


def test_annotators_are_found_by_name_even_if_one_has_gone(tmp_path):
    labels = [("cat", [10, 10, 50, 50], {"rater": name}) for name in "abc"]
    review = kept(tmp_path, write_pair(tmp_path, labels, [])[:1], by="rater")
    review.sets[2].locked = False
    review.delete(review.sets[0].objects(0))
    review.save()
    review.add_box(0, "dog", (1, 1, 9, 9), to=review.sets[2])
    assert {owner.name: len(owner) for owner in reopened(review).sets} == {"b": 1, "c": 2}


def test_a_settled_dispute_stays_with_its_object_when_ids_shift(tmp_path):
    boxes = [("cat", [10, 10, 50, 50]), ("dog", [100, 100, 50, 50]), ("bird", [150, 20, 40, 40])]
    labels = [(*each, {"rater": "a"}) for each in boxes] + [(*boxes[0], {"rater": "b"})]
    review = kept(tmp_path, write_pair(tmp_path, labels, [])[:1], by="rater")
    consensus = review.team.consensus
    (dog,) = [d for d in consensus.disputes if d.versions[0].object.label == "dog"]
    consensus.decide(dog, dog.versions[0])
    review.delete(review.sets[0].objects(0)[0])
    review.save()
    review = reopened(review)
    assert [review.classes[n] for n in review.team.consensus.objects().label] == ["dog"]


def test_yolo_edits_survive_the_loss_of_the_photos(tmp_path):
    source = labelproof.open(*write_pair(tmp_path, LABELS, PREDICTIONS))
    write_yolo(folder := tmp_path / "labels", source, source.ground_truth)
    review = labelproof.open(folder, review_file=tmp_path / "work.labelproof")
    review.set_box(review.ground_truth.objects(0)[0], (0, 0, 120, 50))
    review.journal.close()
    (folder / "1.jpg").unlink()
    review = labelproof.open(tmp_path / "work.labelproof")
    review.save()
    assert not review.journal.notices
    assert np.loadtxt(folder / "1.txt")[0].tolist() == [0, 0.25, 0.125, 0.5, 0.25]


def test_saves_keep_going_to_the_copy_unless_another_program_changed_it(tmp_path):
    review, original = kept(tmp_path), (tmp_path / "gt.json").read_bytes()
    review.delete(review.ground_truth.objects(0)[0])
    copy = review.save_as(tmp_path / "copy.json")
    review = reopened(review)
    assert not review.modified
    review.delete(review.ground_truth.objects(0)[0])
    assert (review.save(), (tmp_path / "gt.json").read_bytes()) == ([copy], original)
    rewrite(copy, list.clear)
    review.undo()
    with pytest.raises(labelproof.SaveError, match="another program"):
        review.save()
    assert "copy.json is gone or was changed" in reopened(review).journal.notices[0]


def test_a_class_map_is_not_laid_over_new_predictions(tmp_path):
    review = kept(tmp_path)
    review.repairs.map_classes({"cat": "bird", "bird": "cat"})
    write_pair(tmp_path, LABELS, PREDICTIONS[:1])
    review = reopened(review)
    assert "not made again" in review.journal.notices[1]
    assert review.counts["tp"] == 1


def test_a_second_writer_is_refused_and_overwrites_nothing(tmp_path):
    first, second = kept(tmp_path), kept(tmp_path)
    first.triage.mark_reviewed(0)
    with pytest.raises(labelproof.ReviewInUse, match="another window"):
        second.delete(second.ground_truth.objects(0))
    first.journal.release()
    with pytest.raises(labelproof.SaveError, match="changed by another program"):
        second.add_box(0, "cat", (0, 0, 5, 5))
    assert (
        len(labelproof.open(second.journal.store_as(tmp_path / "b.labelproof")).ground_truth) == 1
    )
    assert len(labelproof.open(tmp_path / "work.labelproof").ground_truth) == 3


def test_a_full_disk_is_named_and_the_next_write_catches_up(tmp_path, monkeypatch):
    review, connect = kept(tmp_path), sqlite3.connect
    review.triage.mark_reviewed(0)

    def with_no_room(*arguments, **options):
        (connection := connect(*arguments, **options)).execute("PRAGMA max_page_count = 1")
        return connection

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", with_no_room)
        with pytest.raises(labelproof.SaveError, match=r"work\.labelproof: .*disk is full"):
            review.triage.comment([Subject(0, 0, 1)], "long " * 9000)
    review.delete(review.ground_truth.objects(0)[1])
    assert state(reopened(review)) == state(review)


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    review = labelproof.open(*write_pair(tmp_path, LABELS, PREDICTIONS))
    with pytest.raises(labelproof.SaveError, match="Cannot write the review file"):
        review.journal.store_as(tmp_path / "gt.json" / "work.labelproof")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("PRAGMA user_version = 3", "later Labelproof"),
        ("PRAGMA application_id = 5", "not a Labelproof review file"),
        ("UPDATE edits SET edit = '{'", "Cannot read the review file"),
        ("UPDATE edits SET edit = replace(edit, '\"flags\":0', '\"flags\":8')", "mask is damaged"),
        ("UPDATE review SET settings = json_set(settings, '$.options.iou', 'x')", "Cannot read"),
        ("DROP TABLE objects", "Cannot read the review file"),
    ],
)
def test_a_damaged_review_file_gets_a_message(tmp_path, damage, message):
    review = kept(tmp_path)
    review.move(review.ground_truth.objects(0), 1, 1)
    connection = sqlite3.connect(review.journal.path, isolation_level=None)
    connection.execute(damage)
    connection.close()
    with pytest.raises(labelproof.InputError, match=message):
        labelproof.open(review.journal.path)


def test_a_review_that_is_only_looked_at_is_not_written_again(tmp_path):
    review = kept(tmp_path)
    review.delete(review.ground_truth.objects(0)[0])
    review = reopened(review)
    stored = (path := review.journal.path).read_bytes()
    review = reopened(review)
    assert path.read_bytes() == stored
    review.conf = 0.85
    assert reopened(review).conf == 0.85


def test_a_cancelled_save_leaves_the_edits_unsaved(tmp_path):
    def cancel(step, done):
        if step == "Writing files":
            raise TimeoutError

    review = kept(tmp_path)
    review.delete(review.ground_truth.objects(0)[0])
    with pytest.raises(TimeoutError):
        review.save(progress=cancel)
    assert review.modified
    review.journal.flush()
    with sqlite3.connect(review.journal.path) as connection:
        [(settings,)] = connection.execute("SELECT settings FROM review")
    connection.close()
    assert not json.loads(settings)["sets"][0].get("saving")
    again = reopened(review)
    assert (again.modified, again.journal.notices, len(again.ground_truth)) == (True, [], 2)

import json
import subprocess
import sys

import numpy as np
import pytest

import labelproof
from labelproof.data.columns import TRACK
from labelproof.data.masks import Polygons, Runs
from labelproof.data.objects import Flag
from labelproof.data.problems import InputError
from labelproof.formats import recognise
from tests.formats.samples import (
    annotation,
    dataset,
    findings,
    opened,
    result,
    summary,
    write,
)

CAT = ("a.jpg", "cat", (10, 20, 30, 40))
RUNS = Runs.from_lengths([44 + 32 * 12, 44, 19528], (200, 100))


@pytest.fixture
def truth(tmp_path):
    return lambda *records: opened(write(tmp_path / "gt.json", dataset(records)))


@pytest.mark.parametrize(
    "record",
    [
        annotation("1", "1", bbox=["10", "20.0", 30, 40], area="1200"),
        annotation(1.0, 1.0, id=2**70, iscrowd=None, area=None),
        annotation(iscrowd="0", segmentation=[]),
        annotation(iscrowd=False, segmentation=[[]], loss=float("-inf"), note='"NaN", NaN]'),
        annotation(segmentation=None, id=1.5),
        annotation(segmentation={}),
        annotation(segmentation=""),
    ],
)
def test_spellings_of_a_plain_box(truth, record):
    project = truth(record)
    objects = project.sides[0].objects
    assert summary(project) == [CAT]
    assert (objects.flags[0], objects.area[0]) == (0, 1200)
    assert {finding.severity for finding in project.sides[0].findings} <= {"note"}


@pytest.mark.parametrize("counts", [[428, 44, 19528], RUNS.counts.decode(), str(RUNS.counts)])
def test_spellings_of_run_lengths(truth, counts):
    record = annotation(bbox=[], iscrowd="1", segmentation={"size": [100, 200], "counts": counts})
    objects = truth(record).sides[0].objects
    assert (objects.mask[0], objects.area[0]) == (RUNS, 44)
    assert objects.xywh[0].tolist() == [4, 28, 1, 44]
    assert objects.flags[0] == Flag.MASKED | Flag.BOX_FROM_MASK | Flag.CROWD


@pytest.mark.parametrize(
    "record",
    [
        annotation(bbox=[float("nan")] * 4),
        annotation(bbox=[0, 0, float("inf"), 1]),
        annotation(bbox=[0, 0, "nan", 1]),
        annotation(bbox=[0, 0, 1e7, 1]),
        annotation(bbox=[1, 2, 3]),
        annotation(bbox=None),
        annotation(score=float("nan")),
        annotation(None),
        annotation(segmentation=[[0, 0, 1e9, 0, 5, 5]]),
        annotation(segmentation={"size": [100, 200], "counts": "12"}),
        annotation(segmentation={"size": [100, 200], "counts": [1, 2]}),
        annotation(segmentation={"size": [0, 0], "counts": ""}),
        "text",
    ],
)
def test_invalid_records_are_reported_and_the_rest_is_read(truth, record):
    project = truth(annotation(), record, record)
    [finding] = findings(project, "invalid-record")
    assert (finding.where, finding.count) == ("annotations[1]", 2)
    assert summary(project) == [CAT]


def test_short_polygon_parts_are_dropped(truth):
    project = truth(annotation(404), annotation(segmentation=[[1, 2, 3, 4], [0, 0, 4, 0, 0, 4, 9]]))
    assert project.sides[0].objects.mask[0] == Polygons([[0, 0, 4, 0, 0, 4]])
    assert findings(project, "degenerate-shape")[0].objects.tolist() == [0]
    assert project.sides[0].left_out == 1


def test_quirks_are_reported(truth):
    project = truth(
        annotation(id=0),
        annotation(id=5, keypoints=[1, 2, 2, 4, 5]),
        annotation(id=5, category_id=9),
    )
    found = {(f.code, f.severity, f.count) for f in project.sides[0].findings}
    assert found == {
        ("duplicate-id", "warning", 2),
        ("duplicate-id", "note", 1),
        ("unscored-shape", "warning", 1),
        ("unknown-class", "warning", 1),
    }
    assert project.classes == ["cat", "dog", "9"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_encodings(tmp_path, encoding):
    content = dataset([annotation()], {1: "照片\\猫.JPG"}, {1: "猫"})
    path = write(tmp_path / "标注.JSON", json.dumps(content, ensure_ascii=False).encode(encoding))
    assert summary(opened(path)) == [("照片/猫.JPG", "猫", CAT[2])]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"images": [\n{"id": 1,}]}', "line 2, column"),
        ('{"images": [{"id": 1', "truncated"),
        (b'{"images": [], "caf\xe9": 1}', "line 1: not UTF-8"),
        ({"images": [], "annotations": {"a": 1}}, "must be lists"),
        (dataset([{"image_id": 1, "caption": "A cat"}]), "no COCO boxes or masks"),
        ("", "is empty"),
        ({"shapes": []}, "Tried: coco"),
        ([result()], "cannot be read alone"),
        ([], "lists no images"),
    ],
)
def test_unreadable_files_say_why(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        opened(write(tmp_path / "gt.json", content))


def test_recognition(tmp_path):
    def guess(content):
        found = recognise(write(tmp_path / "any.json", content))
        return found.description, found.role

    assert guess(dataset([annotation()])) == ("COCO dataset", "ground_truth")
    assert guess([result()]) == guess([]) == ("COCO results", "predictions")
    assert guess(dataset([result()])) == ("COCO dataset with scores", "predictions")


def test_results_before_their_ground_truth(tmp_path):
    with pytest.raises(InputError, match="ground truth first"):
        opened(write(tmp_path / "pred.json", [result()]), write(tmp_path / "gt.json", dataset()))


@pytest.mark.parametrize(
    ("invalid", "valid", "blocks"), [(3, 0, True), (2, 0, False), (10, 1, False)]
)
def test_predictions_that_are_all_invalid_forbid_a_score(tmp_path, invalid, valid, blocks):
    results = [result(score="90%")] * (invalid - 1) + [result(bbox=[1])] + [result()] * valid
    truth = write(tmp_path / "gt.json", dataset([annotation()]))
    project = opened(truth, write(tmp_path / "pred.json", results))
    assert [f.blocking for f in findings(project, "invalid-record", side=1)] == [blocks] * 2


def test_reading_coco_imports_no_other_format(tmp_path):
    code = "import sys, labelproof; labelproof.open(*sys.argv[1:]); print(*sys.modules)"
    paths = write(tmp_path / "gt.json", dataset()), write(tmp_path / "pred.json", [result()])
    loaded = subprocess.check_output([sys.executable, "-c", code, *paths], text=True).split()
    others = ["yolo", "records.voc", "records.csv_table", "maps.png", "maps.semantic"]
    unwanted = {"PIL", "lxml", "yaml", *(f"labelproof.formats.{name}" for name in others)}
    assert not unwanted.intersection(loaded)


def reviewed(tmp_path, records, results=None, content=None, **options):
    paths = [write(tmp_path / "gt.json", (content or dataset()) | {"annotations": records})]
    paths += [] if results is None else [write(tmp_path / "pred.json", results)]
    return labelproof.open(*paths, **options)


def saved(review, owner=None):
    review.save()
    content = json.loads((owner or review.ground_truth).path.read_text())
    return content["annotations"] if isinstance(content, dict) else content


def posed(names=("nose", "left_ear", "right_ear"), **fields):
    content = dataset()
    content["categories"][0] |= {"keypoints": list(names), "skeleton": [[1, 2], [1, 9]]} | fields
    return content


POINTS = [15, 25, 2, 0, 0, 0, 20.2, 30, 1]


def test_attributes_are_saved_where_the_file_keeps_them(tmp_path):
    nested = {"occluded": False, "annotator": "a", "track_id": 7, "parts": [1]}
    record = annotation(id=1, colour="red", created_by="x", attributes=nested)
    review = reviewed(tmp_path, [record, annotation(id=2)])
    first, second = review.ground_truth.objects("a.jpg")
    assert first.attributes == {"occluded": False, "colour": "red"}
    assert first.state.extra.value(TRACK, 0) == 7
    for label in (first, second):
        review.set_attribute(label, "occluded", True)
        review.set_attribute(label, "colour", "blue")
    expected = [
        record | {"colour": "blue", "attributes": nested | {"occluded": True}},
        annotation(id=2, colour="blue", attributes={"occluded": True}),
    ]
    assert saved(review) == expected
    review.save_as(tmp_path / "new.json", format="coco")
    exported = json.loads((tmp_path / "new.json").read_text())["annotations"][0]
    assert (exported["colour"], exported["created_by"], exported["track_id"]) == ("blue", "x", 7)
    assert exported["attributes"] == {"occluded": True, "annotator": "a", "parts": [1]}


def test_a_removed_attribute_leaves_no_trace(tmp_path):
    review = reviewed(tmp_path, [annotation(colour="red", attributes={"occluded": True})])
    for name in ("colour", "occluded"):
        review.set_attribute(review.ground_truth.objects("a.jpg"), name, None)
    assert saved(review) == [annotation()]


def test_rotation_is_read_scored_and_saved(tmp_path):
    records = [annotation(bbox=[50, 40, 60, 10], attributes={"rotation": 90.0})]
    records.append(annotation(2, attributes={"rotation": 0.0}))
    review = reviewed(tmp_path, records, [result(bbox=[75, 15, 10, 60]), result(2)])
    assert (review.task, review.metrics["AP"]) == ("rotated", pytest.approx(1))
    [turned], [upright] = map(review.ground_truth.objects, ("a.jpg", "b.jpg"))
    assert (turned.box, turned.attributes, upright.corners) == ((75, 15, 85, 75), {}, None)
    review.rotate(turned, -60)
    review.move(turned, 5, 0)
    record = saved(review)[0]
    assert record["bbox"] == pytest.approx([55, 40, 60, 10], abs=1e-5)
    assert record["attributes"] == {"rotation": pytest.approx(30, abs=1e-5)}


@pytest.mark.parametrize("fields", [("poly",), ("rbox",), ("poly", "rbox")])
def test_rotated_results_of_ultralytics(tmp_path, fields):
    shapes = {"rbox": [80, 45, 60, 10, np.pi / 2], "poly": [85, 15, 85, 75, 75, 75, 75, 15]}
    record = {"image_id": 1, "category_id": 1, "score": 0.5} | {k: shapes[k] for k in fields}
    truth = [annotation(bbox=[50, 40, 60, 10], attributes={"rotation": 90})]
    review = reviewed(tmp_path, truth, [record])
    assert review.metrics["AP"] == pytest.approx(1)
    review.predictions.locked = False
    review.move(review.predictions.objects("a.jpg"), 1, 0)
    [again] = saved(review, review.predictions)
    assert again.keys() == record.keys()
    assert [again[name][0] - record[name][0] for name in fields] == pytest.approx([1] * len(fields))


def test_skeletons_and_sigmas_come_from_the_category(tmp_path):
    review = reviewed(tmp_path, [annotation(keypoints=POINTS)], None, posed(sigmas=[0.1, 0.2, 0.2]))
    skeleton = review.ground_truth.skeleton_of("cat")
    assert skeleton == (("nose", "left_ear", "right_ear"), ((0, 1),), (0.1, 0.2, 0.2), ())


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (POINTS, POINTS),
        ([POINTS[:3], POINTS[3:6], POINTS[6:]], POINTS),
        ([15, 25, 2, None, float("nan"), 0, 20.2, 30, 1], POINTS),
        ([15, 25, 0, 0, 20.2, 30], [15, 25, 2, 0, 0, 0, 20.2, 30, 2]),
    ],
)
def test_spellings_of_keypoints(tmp_path, written, read):
    results = [{"image_id": 1, "category_id": 1, "score": 1, "keypoints": written}]
    review = reviewed(tmp_path, [annotation(keypoints=written)], results, posed())
    for owner in review.sets:
        assert owner.objects("a.jpg")[0].keypoints.ravel().tolist() == read
    assert review.predictions.objects("a.jpg")[0].box == (0, 0, 20.2, 30)
    review.move(review.ground_truth.objects("a.jpg"), 1, 0)
    assert np.shape(saved(review)[0]["keypoints"]) == np.shape(written)


def test_keypoints_go_with_a_move_and_stay_on_a_resize(tmp_path):
    review = reviewed(tmp_path, [annotation(keypoints=POINTS, num_keypoints=2)], None, posed())
    [label] = review.ground_truth.objects("a.jpg")
    review.move(label, 2.1, -3)
    moved = [17.1, 22, 2, 0, 0, 0, 22.3, 27, 1]
    assert saved(review)[0]["keypoints"] == moved
    review.set_box(label, (12, 17, 50, 57))
    assert saved(review)[0]["keypoints"] == moved
    review.set_keypoints(label, [[1, 2, 2], [3, 4, 1], [5, 6, 2]])
    review.add_box("b.jpg", "cat", (1, 2, 3, 4))
    counted = [(len(record["keypoints"]), record["num_keypoints"]) for record in saved(review)]
    assert counted == [(9, 3), (9, 0)]


def test_undoing_a_saved_deletion_restores_the_record(tmp_path):
    record = annotation(id=4, keypoints=POINTS, num_keypoints=2, notes={"by": ["x"]})
    other = annotation(2, id=1, keypoints=POINTS)
    review = reviewed(
        tmp_path, [other, record], None, posed(), review_file=tmp_path / "r.labelproof"
    )
    review.delete(review.ground_truth.objects("a.jpg"))
    assert saved(review) == [other]
    review.journal.close()
    review = labelproof.open(tmp_path / "r.labelproof")
    review.undo()
    assert saved(review) == [other, record]


def test_renaming_a_class_changes_its_category_alone(tmp_path):
    review = reviewed(tmp_path, [annotation(1, 2)], [result(1, 2)])
    review.rename_class("dog", "wolf")
    review.save()
    expected = dataset([annotation(1, 2)], categories={1: "cat", 2: "wolf"})
    assert json.loads((tmp_path / "gt.json").read_text()) == expected


def test_results_are_paired_by_their_file_names(tmp_path):
    content = dataset(images={2: "001.jpg", 1: "002.jpg", 3: "1.png"})
    records = [annotation(at, bbox=[at * 30, 0, 20, 20]) for at in (1, 2, 3)]
    named = [(2, "002.jpg"), (1, "001.jpg"), (1, "1.png")]
    results = [
        result(own_id, file_name=name, bbox=record["bbox"])
        for (own_id, name), record in zip(named, records, strict=True)
    ]
    assert reviewed(tmp_path, records, results, content).metrics["AP"] == pytest.approx(1)

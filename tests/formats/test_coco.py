import json
import subprocess
import sys

import pytest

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
    set_box,
    summary,
    write,
)
from tests.sources import save_source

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
        annotation(id=0), annotation(id=5, keypoints=[1, 2, 2]), annotation(id=5, category_id=9)
    )
    found = {(f.code, f.severity, f.count) for f in project.sides[0].findings}
    assert found == {
        ("duplicate-id", "warning", 2),
        ("duplicate-id", "note", 1),
        ("unscored-shape", "note", 1),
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
    ("invalid", "valid", "blocks"), [(10, 0, True), (9, 0, False), (10, 1, False)]
)
def test_predictions_that_are_all_invalid_forbid_a_score(tmp_path, invalid, valid, blocks):
    results = [result(score="90%")] * (invalid - 1) + [result(bbox=[1])] + [result()] * valid
    truth = write(tmp_path / "gt.json", dataset([annotation()]))
    project = opened(truth, write(tmp_path / "pred.json", results))
    assert [f.blocking for f in findings(project, "invalid-record", side=1)] == [blocks] * 2


@pytest.mark.parametrize(
    ("corners", "saved"),
    [
        ((12.1, 17, 42.1, 57), [17.1, 22, 2, 0, 0, 0, 22.3, 27, 1]),
        ((12, 17, 50, 57), [15, 25, 2, 0, 0, 0, 20.2, 30, 1]),
    ],
)
def test_keypoints_follow_a_move_but_not_a_resize(truth, corners, saved):
    project = truth(annotation(keypoints=[15, 25, 2, 0, 0, 0, 20.2, 30, 1]))
    side = project.sides[0]
    set_box(side.objects, 0, corners)
    for _ in range(2):
        save_source(side.source, side.objects, project.classes)
        assert json.loads(side.source.path.read_text())["annotations"][0]["keypoints"] == saved


def test_reading_coco_imports_no_other_format(tmp_path):
    code = "import sys, labelproof; labelproof.open(*sys.argv[1:]); print(*sys.modules)"
    paths = write(tmp_path / "gt.json", dataset()), write(tmp_path / "pred.json", [result()])
    loaded = subprocess.check_output([sys.executable, "-c", code, *paths], text=True).split()
    others = ["yolo", "records.voc", "records.csv_table", "maps.png", "maps.semantic"]
    unwanted = {"PIL", "lxml", "yaml", *(f"labelproof.formats.{name}" for name in others)}
    assert not unwanted.intersection(loaded)

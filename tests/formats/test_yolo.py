import pytest

from labelproof.data.objects import Flag
from labelproof.data.problems import AmbiguousFormat, InputError
from labelproof.formats import Input, Recognised, recognise
from tests.formats.samples import findings, opened, photo, summary, write
from tests.sources import save_source

ROW, BOX = "1 0.5 0.5 0.2 0.4", (80, 30, 40, 40)


@pytest.fixture
def labels(tmp_path):
    photo(tmp_path / "images/a.jpg")
    write(tmp_path / "labels/classes.txt", "cat\n\ndog\n")
    return lambda text: write(tmp_path / "labels/a.TXT", text).parent


@pytest.mark.parametrize(
    "text",
    [
        ROW,
        f"\ufeff\r\n{ROW} \r\n\r\n",
        f"{ROW}\n".encode("utf-16"),
        f"# comment\r{ROW} # dog\r",
        "1\t0.5\t0.5\t0.2\t0.4",
        "1,0.5,0.5,0.2,0.4",
        "1, 0.5, 0.5, 0.2, 0.4",
        "1 0,5 0,5 0,2 0,4",
        "1;0,5;0,5;0,2;0,4",
        "1.0 5e-1 .5 .2 .4",
    ],
)
def test_spellings_of_a_row(labels, text):
    project = opened(labels(text))
    assert summary(project) == [("a.jpg", "dog", BOX)]
    assert not project.sides[0].findings


@pytest.mark.parametrize(
    "row",
    ["0 .5 .5", "cat .5 .5 .1 .1", "0 nan .5 .1 .1", "-1 .5 .5 .1 .1", "0 1e9 .5 .1 .1", "\udcff"],
)
def test_invalid_rows(labels, row):
    project = opened(labels(f"{ROW}\n{row}\n".encode(errors="surrogateescape")))
    assert [finding.where for finding in findings(project, "invalid-record")] == ["line 2"]
    assert summary(project) == [("a.jpg", "dog", BOX)]


def test_boxes_polygons_and_confidences_mix(labels):
    side = opened(labels(f"{ROW} 0.9\n0 0 0 1.001 0 0 1\n0 0 0 .5 0 0 .5 0.3\n")).sides[0]
    assert side.objects.score.tolist() == [0.9, 1, 0.3]
    assert side.objects.has(Flag.SCORED).tolist() == [True, False, True]
    assert side.objects.xywh[1:].tolist() == [[0, 0, 200.2, 100], [0, 0, 100, 50]]
    assert side.objects.area[2] == 2500
    assert side.source.holds_masks


def test_six_columns_are_asked_about_unless_the_numbers_settle_it(labels):
    with pytest.raises(AmbiguousFormat, match="--gt-format yolo-score-second") as caught:
        opened(labels("0 .5 .5 .4 .3 .2"))
    assert (caught.value.side, list(caught.value.choices)) == (0, ["yolo", "yolo-score-second"])
    for form, score in [("yolo", 0.2), ("yolo-score-second", 0.5)]:
        assert opened(Input(labels("0 .5 .5 .4 .3 .2"), form)).sides[0].objects.score[0] == score
    assert summary(opened(labels("1 .95 .5 .5 .2 .4\n" * 5)))[0][2] == BOX


def test_pose_rows_are_never_taken_for_polygons(labels):
    project = opened(labels(f"{ROW} .5 .5 2 0 0 0 .45 .6 1"))
    assert summary(project) == [("a.jpg", "dog", BOX)]
    assert findings(project, "unscored-shape")
    assert findings(opened(Input(project.sides[0].source.path, "yolo")), "box-convention")
    unclear = labels(f"{ROW} .5 .5 .9 .45 .6 .8 .7")
    with pytest.raises(AmbiguousFormat, match="yolo-pose"):
        opened(unclear)
    assert opened(Input(unclear, "yolo-pose")).sides[0].objects.score[0] == 0.7


def test_polygons_in_pixels_are_refused(labels):
    with pytest.raises(InputError, match="line 1: these look like pixels"):
        opened(labels("0 10 20 30 40 50 60"))


@pytest.mark.parametrize(
    ("split", "labels", "photos"),
    [
        ("images/val", "labels/val", "images/val"),
        ("../valid/images", "valid/labels", "valid/images"),
        ("C:\\Users\\me\\set\\valid\\images", "valid/labels", "valid/images"),
        ("val.txt", "obj", "obj"),
    ],
)
def test_layouts(tmp_path, split, labels, photos):
    config = write(tmp_path / "data.yaml", f"train: gone\nval: {split}\nnames: [yes, no]\n")
    write(tmp_path / "val.txt", "data/obj/a.jpg\n")
    write(tmp_path / "README.txt", "About this set")
    write(tmp_path / "__MACOSX/labels/a.txt", b"\0\5")
    write(tmp_path / labels / "._a.txt", b"\0\5")
    write(tmp_path / labels / "a.txt", ROW)
    photo(tmp_path / photos / "a.jpg")
    photo(tmp_path / photos / "empty.PNG")
    for path in (config, tmp_path, tmp_path / labels):
        project = opened(path)
        assert project.images.names == ["a.jpg", "empty.PNG"]
        assert summary(project) == [("a.jpg", "no", BOX)]
        assert recognise(path) == Recognised("YOLO labels, 1 file", "ground_truth")


def test_a_class_list_that_is_too_short(labels):
    project = opened(labels("4 .5 .5 .1 .1"))
    assert project.classes == ["cat", "dog", "4"]
    assert findings(project, "unknown-class")[0].objects[0] == 0


def test_a_set_opens_again_after_its_last_object_is_deleted(labels):
    folder = labels(ROW)
    side = opened(folder).sides[0]
    side.objects.flags[0] |= Flag.DELETED
    save_source(side.source, side.objects, ["cat", "dog"])
    assert summary(opened(folder)) == []


def test_an_empty_folder_is_no_predictions(labels, tmp_path):
    (tmp_path / "pred").mkdir()
    assert summary(opened(labels(ROW), tmp_path / "pred"), 1) == []

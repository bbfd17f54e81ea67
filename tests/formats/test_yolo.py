import json

import pytest

import labelproof
from labelproof.data.columns import KEYPOINTS, TRACK
from labelproof.data.objects import Flag
from labelproof.data.problems import AmbiguousFormat, InputError
from labelproof.formats import Input, Recognised, recognise
from tests.formats.samples import findings, opened, photo, snapshot, summary, write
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
    assert project.sides[0].objects.cells(KEYPOINTS).tolist() == [
        [[100, 50, 2], [0, 0, 0], [90, 60, 1]]
    ]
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
    write(tmp_path / "val.txt", "data/obj/a.jpg\ndata/obj/empty.PNG\n")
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


def filled(root, texts):
    """Label files and their photos, and any other files."""
    for name, text in texts.items():
        write(root / name, text)
        if "labels/" in name and name.endswith(".txt"):
            photo(root / name.replace("labels/", "images/").replace(".txt", ".jpg"))
    return root


def ap(*paths, **options):
    return round(labelproof.open(*paths, **options).metrics["AP"], 6)


@pytest.mark.parametrize("given", ["set/data.yaml", "set", "set/labels"])
@pytest.mark.parametrize("train", ["train.txt", "images"])
def test_split_lists_say_which_images_count(tmp_path, given, train):
    filled(tmp_path, {f"set/labels/{name}.txt": ROW for name in "abcd"})
    photo(tmp_path / "set/images/empty.jpg")
    texts = {
        "set/data.yaml": f"train: {train}\nval: val.txt\nnames: [cat, dog]",
        "set/train.txt": "./images/a.jpg\n./images/b.jpg\n",
        "set/val.txt": "/gone/set/images/c.jpg\r\n./images/d.jpg\r\nimages/empty.jpg",
        "pred/c.txt": f"{ROW} .9",
        "pred/d.txt": f"{ROW} .9",
    }
    review = labelproof.open(filled(tmp_path, texts) / given, tmp_path / "pred")
    assert (review.images.names, review.splits) == (
        ["c.jpg", "d.jpg", "empty.jpg"],
        ["train", "val"],
    )
    assert review.metrics["AP"] == pytest.approx(1)
    review.add_box("empty.jpg", "cat", (0, 0, 100, 50))
    assert review.save() == [tmp_path / "set/labels/empty.txt"]


@pytest.mark.parametrize(
    ("config", "text"),
    [
        ("data/mask.yaml", "train: sets/m/images/train\nval: sets/m/images/val\nnames: [cat, dog]"),
        ("data/m.yaml", "path: sets/m\ntrain: images/train\nval: images/val\nnames: [cat, dog]"),
        ("sets/m/data.yaml", "train: images/train\nval: images/val\nnc: 2"),
    ],
)
def test_configs_of_yolov5_and_without_names(tmp_path, config, text):
    texts = {config: text, "sets/m/labels/train/a.txt": ROW, "sets/m/labels/val/b.txt": ROW}
    filled(tmp_path, texts | {"pred/b.txt": f"{ROW} .9"})
    review = labelproof.open(tmp_path / config, tmp_path / "pred")
    assert (len(review.images), review.metrics["AP"]) == (1, pytest.approx(1))
    assert review.classes[-1] == ("dog" if "names" in text else "1")


def test_predictions_for_a_split_of_several_folders(tmp_path):
    rows = {"day": ROW, "night": "0 .2 .2 .1 .1"}
    texts = {"set/data.yaml": "train: images/t\nval: [images/day, images/night]\nnames: [a, b]"}
    for time, row in rows.items():
        texts |= {f"set/labels/{time}/im.txt": row, f"pred/{time}_im.txt": f"{row} .9"}
    filled(tmp_path, texts | {"set/labels/t/x.txt": ROW})
    assert ap(tmp_path / "set/data.yaml", tmp_path / "pred") == 1


def test_equal_names_in_splits(tmp_path):
    texts = {"set/data.yaml": "train: images/train\nval: images/val\nnames: [a, b]"}
    texts |= {f"set/labels/{name}.txt": ROW for name in ("train/0", "train/1", "val/0")}
    filled(tmp_path, texts | {"pred/0.txt": f"{ROW} .9"})
    assert ap(tmp_path / "set/data.yaml", tmp_path / "pred") == 1


@pytest.mark.parametrize("score", ["", " 0.9"])
@pytest.mark.parametrize(
    "shape", [".5 .5 .2 .4", ".1 .1 .5 .1 .3 .6", ".1 .1 .3 .1 .3 .6 .1 .6", ".5 .5 .2 .4 .5 .5 2"]
)
def test_track_ids_come_last(tmp_path, shape, score):
    texts = {"labels/a.txt": f"0 {shape}\n1 {shape}", "classes.txt": "cat\ndog"}
    filled(tmp_path, texts | {"pred/a.txt": f"0 {shape}{score} 1\n1 {shape}{score} 3\n"})
    review = labelproof.open(tmp_path / "labels", tmp_path / "pred", people=False)
    first, second = review.predictions.objects("a.jpg")
    assert (second.state.extra.value(TRACK, 0), second.score) == (3, 0.9 if score else None)
    assert review.metrics["AP"] == pytest.approx(1)
    review.predictions.locked = False
    review.set_label(first, "dog")
    review.save()
    assert (tmp_path / "pred/a.txt").read_text().startswith(f"1 {shape}{score} 1\n")


def test_whole_numbers_that_may_be_percentages(labels):
    with pytest.raises(AmbiguousFormat, match="yolo-tracks"):
        opened(labels(f"{ROW} 87\n{ROW} 60"))
    assert opened(labels(f"{ROW} 87\n{ROW} 87")).sides[0].objects.score.tolist() == [87, 87]


@pytest.mark.parametrize("given", ["seg", "seg/labels"])
def test_a_config_of_another_set_decides_nothing(tmp_path, given):
    texts = {"pose.yaml": "names: [person]\nkpt_shape: [3, 2]", "classes.txt": "stray"}
    filled(tmp_path, texts | {"seg/labels/a.txt": "0 .1 .1 .5 .1 .6 .4 .5 .6 .1 .6"})
    project = opened(tmp_path / given)
    assert (project.classes, project.sides[0].source.holds_masks) == (["0"], True)


def test_the_config_that_leads_to_the_labels_is_theirs(tmp_path):
    texts = {f"{name}.yaml": f"val: sets/{name}/images\nnames: [x, {name}]" for name in "ab"}
    filled(tmp_path, texts | {"sets/a/labels/1.txt": ROW, "sets/b/labels/1.txt": ROW})
    project = opened(tmp_path / "sets/b/labels")
    assert (project.classes, project.sides[0].source.class_file.name) == (["x", "b"], "b.yaml")


@pytest.mark.parametrize(
    ("number", "name", "is_doubtful"),
    [(0, "cat", False), (1, "dog", False), (2, "bird", True), (3, "bird", False)],
)
def test_blank_lines_in_a_class_list(tmp_path, number, name, is_doubtful):
    filled(tmp_path, {"classes.txt": "cat\n\ndog\nbird\n", "labels/a.txt": f"{number} .5 .5 .2 .4"})
    project = opened(tmp_path / "labels")
    assert summary(project)[0][1] == name
    assert [f.where for f in findings(project, "unknown-class")] == ["line 2"] * is_doubtful


def test_the_labels_settle_what_long_rows_of_predictions_are(tmp_path):
    texts = {"set/labels/a.txt": f"{ROW} .5 .5 2 .45 .6 2", "set/classes.txt": "cat\ndog"}
    for points in (".5 .5 .9 .45 .6 .8", ".5 .5 .45 .6"):
        filled(tmp_path, texts | {"runs/1/a.txt": f"{ROW} {points} .7"})
        [pose] = labelproof.open(tmp_path / "set", tmp_path / "runs/1").predictions.objects("a.jpg")
        assert (pose.keypoints[:, :2].tolist(), pose.score) == ([[100, 50], [90, 60]], 0.7)


def test_poses_keep_their_points(tmp_path):
    config = "names: [a, b]\nkpt_shape: [2, 2]\nflip_idx: [1, 0]\nkpt_oks_sigmas: [0.1, 0.2]\n"
    filled(tmp_path, {"data.yaml": config, "labels/a.txt": f"{ROW} .5 .5 -1 -1\n"})
    review = labelproof.open(tmp_path / "labels")
    assert review.ground_truth.skeleton_of("b") == (("1", "2"), (), (0.1, 0.2), (1, 0))
    [pose] = review.ground_truth.objects("a.jpg")
    review.move(pose, 20, 0)
    review.add_box("a.jpg", "a", (0, 0, 100, 50))
    review.save()
    moved, new = map(str.split, (tmp_path / "labels/a.txt").read_text().splitlines())
    assert (moved[5:], new[5:]) == (["0.600000", "0.500000", "-1", "-1"], ["-0.001"] * 4)
    review.set_keypoints(pose, [[300, 50, 2], [0, 0, 0]])
    with pytest.raises(labelproof.LossySave, match="outside"):
        review.save()


def test_undoing_saved_edits_in_a_later_run_restores_the_rows(tmp_path):
    rows = [f"{ROW} .5 .51234567891 2 0 0 0\n", "0\t.2 .2 .1 .1 .2 .2 1 .22 .22 2\n"]
    filled(
        tmp_path, {"data.yaml": "names: [a, b]\nkpt_shape: [2, 3]", "labels/a.txt": "".join(rows)}
    )
    review = labelproof.open(tmp_path / "labels", review_file=tmp_path / "r.labelproof")
    first, second = review.ground_truth.objects("a.jpg")
    review.move(first, 3, 1)
    review.delete(second)
    review.save()
    review.journal.close()
    review = labelproof.open(tmp_path / "r.labelproof")
    while review.undo():
        review.save()
    assert (tmp_path / "labels/a.txt").read_text() == "".join(rows)


def test_a_save_never_mixes_boxes_and_polygons(labels):
    review = labelproof.open(labels(ROW))
    review.add_polygon("a.jpg", "cat", [(0, 0), (50, 0), (0, 50)])
    with pytest.raises(labelproof.LossySave, match="both boxes and polygons"):
        review.save()


def test_a_save_removes_the_cache_of_ultralytics(tmp_path):
    filled(tmp_path, {"labels/val/a.txt": ROW, "labels/val.cache": "old", "classes.txt": "a\nb"})
    review = labelproof.open(tmp_path)
    review.save()
    assert (tmp_path / "labels/val.cache").exists()
    review.set_label(review.ground_truth.objects(0), "a")
    review.save()
    assert not (tmp_path / "labels/val.cache").exists()


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("classes.txt", "cat\r\ndgo \r\n", "cat\r\ndog \r\n"),
        ("data.yaml", "names: ['cat', 'dgo']  # two\n", "names: ['cat', 'dog']  # two\n"),
        ("data.yaml", "names:\n  0: cat\n  1: dgo\n", "names:\n  0: cat\n  1: dog\n"),
        ("data.yaml", "val: x\nnc: 2", 'val: x\nnc: 2\nnames:\n  0: "0"\n  1: "dog"\n'),
        ("labels/classes.txt", None, "0\ndog\n"),
    ],
)
def test_renaming_a_class_changes_the_list_alone(tmp_path, name, before, after):
    filled(tmp_path, {"labels/a.txt": ROW} | ({name: before} if before else {}))
    review, first = labelproof.open(tmp_path / "labels"), snapshot(tmp_path)
    review.rename_class(review.classes[-1], "dog")
    review.save()
    assert snapshot(tmp_path) == first | {tmp_path / name: after.encode()}
    review.undo()
    review.save()
    assert snapshot(tmp_path) == first


@pytest.mark.parametrize(
    ("task", "key", "row"),
    [
        ("detect", "boxes", [1, 0.5, 0.5, 0.2, 0.4]),
        ("segment", "segments", [1, 0.4, 0.3, 0.6, 0.3, 0.5, 0.7]),
        ("obb", "obb", [1, 0.5, 0.3, 0.6, 0.5, 0.5, 0.7, 0.4, 0.5]),
        ("pose", "pose", [1, 0.5, 0.5, 0.2, 0.4, 0.5, 0.5, 2]),
    ],
)
def test_ndjson(tmp_path, task, key, row):
    image = {"type": "image", "file": "a.jpg", "width": 200, "height": 100, "split": "val"}
    lines = [{"type": "dataset", "task": task, "class_names": {"0": "cat", "1": "dog"}}]
    lines += [image | {"annotations": {key: [row, ["x"]]}}, image | {"split": "train"}, "rubbish"]
    path = write(tmp_path / "set.ndjson", "\n".join(map(json.dumps, lines)))
    project = opened(path)
    assert (summary(project), project.splits) == ([("val/a.jpg", "dog", BOX)], ["train", "val"])
    assert sum(finding.count for finding in findings(project, "invalid-record")) == 2
    review = labelproof.open(path)
    review.set_label(review.ground_truth.objects("val/a.jpg"), "fox")
    review.save()
    lines[0]["class_names"]["2"], row[0] = "fox", 2
    assert path.read_text() == "\n".join(map(json.dumps, lines))


def test_a_folder_of_several_sets_is_refused(tmp_path):
    for name in "ab":
        filled(tmp_path / name, {"data.yaml": f"names: [x, {name}]", "val/labels/1.txt": ROW})
    with pytest.raises(InputError, match="Choose one: a, b"):
        opened(tmp_path)


@pytest.mark.parametrize(("name", "path"), [("pets", "."), ("other", "../datasets/pets  # root")])
def test_a_config_beside_the_folder_that_it_names(tmp_path, name, path):
    config = f"path: {path}\nval: images/a\nnames: [cat, dog]"
    filled(tmp_path, {f"{name}.yaml": config, "pets/labels/a/1.txt": ROW})
    project = opened(tmp_path / "pets")
    assert (project.classes, project.splits) == (["cat", "dog"], ["val"])


def test_a_split_list_wins_over_the_name_of_a_folder(tmp_path):
    texts = {"data.yaml": "val: val.txt\nnames: [a, b]", "val.txt": "./images/val/a.jpg"}
    filled(tmp_path, texts | {f"labels/{name}.txt": ROW for name in ("val/a", "val/b", "test/c")})
    project = opened(tmp_path, split="val")
    assert (project.images.names, project.splits) == (["a.jpg"], ["test", "val"])


def test_every_copy_of_the_class_list_is_kept_alike(tmp_path):
    for split in ("test", "valid"):
        filled(tmp_path / split, {"_darknet.labels": "cat\ndgo\n", f"{split}_1.txt": ROW})
    review = labelproof.open(tmp_path)
    review.rename_class("dgo", "dog")
    review.save()
    assert [path.read_text() for path in tmp_path.glob("*/*.labels")] == ["cat\ndog\n"] * 2

"""Perfect predictions score 1 on files as tools and people's own scripts write them."""

import json

import numpy as np
import pytest
import tifffile
from PIL import Image

import labelproof
from labelproof.cli import main
from labelproof.formats.names import match_names
from tests.formats.samples import annotation, dataset, photo, result, voc, voc_object, write

BOXES = [[30, 20, 20, 30], [80, 30, 30, 40], [140, 40, 40, 24], [70, 50, 16, 20], [110, 30, 24, 36]]
ROW = "0 .125 .4 .15 .4"
"""The box of `annotation`, as YOLO has it."""


def named_results(folder, *names):
    records = [result(name.partition(".")[0], file_name=name) for name in names]
    return write(folder / "results.json", records)


@pytest.mark.parametrize("is_weak", [False, True])
def test_ids_in_another_order_get_no_score_and_a_weak_model_does(tmp_path, is_weak):
    rng = np.random.default_rng(0)
    images = {key: f"{key}.jpg" for key in range(1, 13)}
    labels, guesses = rng.uniform((0, 0, 10, 10), (150, 60, 40, 40), (2, 12, 4, 4)).tolist()
    truth = dataset([annotation(k, bbox=box) for k in images for box in labels[k - 1]], images)
    predicted = guesses if is_weak else labels[::-1]
    results = [result(key, bbox=box) for key in images for box in predicted[key - 1]]
    paths = write(tmp_path / "gt.json", truth), write(tmp_path / "results.json", results)
    if is_weak:
        assert labelproof.open(*paths).metrics["AP"] < 0.1
    else:
        with pytest.raises(labelproof.MeaninglessScore, match="another order"):
            labelproof.open(*paths)


def test_labels_of_a_deleted_photo_are_no_misses_and_keep_their_edits(tmp_path):
    for name in "a", "b", "c", "absent", "deleted":
        write(tmp_path / f"labels/{name}.txt", ROW)
        write(tmp_path / f"predicted/{name}.txt", f"{ROW} 0.9")
    (tmp_path / "predicted/deleted.txt").unlink()
    for name in "abc":
        photo(tmp_path / f"images/{name}.jpg")
    labels, stored = tmp_path / "labels", tmp_path / "work.labelproof"
    alone = labelproof.open(labels, review_file=stored)
    alone.delete(alone.ground_truth.objects("deleted"))
    alone.journal.close()
    review = labelproof.open(labels, tmp_path / "predicted", review_file=stored)
    assert (review.counts["tp"], review.counts["fn"]) == (4, 0)
    assert any("Labels have no photo" in finding.message for finding in review.findings)
    review.move(review.ground_truth.objects("a")[0], 1, 0)
    review.save()
    review.journal.close()
    assert (labels / "deleted.txt").read_text() == ROW
    assert not labelproof.open(labels, review_file=stored).ground_truth.objects("deleted")


def test_a_run_that_was_appended_to_an_earlier_one_is_named(tmp_path):
    write(tmp_path / "labels/a.txt", ROW)
    write(tmp_path / "predicted/a.txt", f"{ROW} 0.9\n{ROW} 0.8\n{ROW} 0.9\n")
    review = labelproof.open(tmp_path / "labels", tmp_path / "predicted")
    assert [f.objects.tolist() for f in review.findings if f.code == "repeated-prediction"] == [[2]]


def test_ids_that_are_stems_pair_so_although_some_are_the_ids_too(tmp_path):
    stems = [1, 2, 3, 5, 4]
    images = {key: f"{stem:04}.jpg" for key, stem in enumerate(stems, 1)}
    boxes = {key: [BOXES[key - 1], [2 * key * 15, 2, 12, 12]] for key in images}
    truth = dataset([annotation(key, bbox=box) for key in images for box in boxes[key]], images)
    results = [result(stems[key - 1], bbox=box) for key in images for box in boxes[key]]
    assert labelproof.open(truth, results).metrics["AP"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "text"), [("data.yaml", "names: [dog, cat]"), ("model.names", "dog\ncat\n")]
)
def test_ultralytics_results_take_the_list_that_the_model_was_trained_with(tmp_path, name, text):
    write(tmp_path / "voc/a.xml", voc(voc_object("dog")))
    listed = write(tmp_path / "model" / name, text)
    review = labelproof.open(
        tmp_path / "voc", named_results(tmp_path, "a.jpg"), pred_classes=listed
    )
    assert review.metrics["AP"] == pytest.approx(1)
    review.predictions.locked = False
    review.rename_class("dog", "hound")
    review.save()
    assert listed.read_text() == text.replace("dog", "hound")


def test_a_split_list_may_lie_among_the_photos(tmp_path):
    for stem in "ab":
        photo(tmp_path / f"images/all/{stem}.jpg")
        write(tmp_path / f"labels/all/{stem}.txt", ROW)
    write(tmp_path / "images/autosplit_val.txt", "./all/b.jpg\n")
    config = write(tmp_path / "data.yaml", "val: images/autosplit_val.txt\nnames: [cat]")
    review = labelproof.open(config, named_results(tmp_path, "b.jpg"))
    assert (review.images.names, review.metrics["AP"]) == (["b.jpg"], pytest.approx(1))


def test_cvat_calls_the_splits_of_darknet_as_its_user_did(tmp_path):
    for split, stem in ("Day", "a"), ("Night", "b"):
        write(tmp_path / f"obj_{split}_data/{stem}.txt", ROW)
        write(tmp_path / f"{split}.txt", f"data/obj_{split}_data/{stem}.jpg\n")
    write(tmp_path / "obj.names", "cat\n")
    settings = "Day = data/Day.txt\nNight = data/Night.txt\nnames = data/obj.names\n"
    review = labelproof.open(write(tmp_path / "obj.data", settings), split="Night")
    assert len(review.images) == 1
    assert review.ground_truth.objects("b")[0].label == "cat"


def test_the_prefix_of_an_upload_may_happen_to_be_all_digits():
    assert match_names(["a.jpg", "b.jpg"], ["40917735-b.jpg", "9c01be77-a.jpg"]) == [1, 0]
    assert match_names(["a.jpg", "b.jpg"], ["20240101-b.jpg", "20240102-a.jpg"]) == [-1, -1]


def test_label_studio_on_windows_quotes_its_backslashes(tmp_path):
    task = {"data": {"image": "/data/local-files/?d=my%20set%5Ca.jpg"}, "annotations": [{"id": 1}]}
    assert labelproof.open(write(tmp_path / "t.json", [task])).images.names == ["my set/a.jpg"]


@pytest.mark.parametrize(
    "text",
    [
        "file,label,x0,y0,x1,y1\na.jpg,cat,10,20,40,60\n",
        "a.jpg,cat,10,20,40,60\n",
        "a.jpg,10,20,40,60\n",
    ],
)
def test_tables_that_scripts_write(tmp_path, text):
    review = labelproof.open(write(tmp_path / "gt.csv", text))
    assert [tuple(each.box) for each in review.ground_truth.objects("a")] == [(10, 20, 40, 60)]


def test_a_score_in_words_is_an_attribute(tmp_path):
    box = (
        '<box label="cat" xtl="1" ytl="2" xbr="9" ybr="9"><attribute name="score">good</attribute>'
    )
    text = f'<annotations><image name="a.jpg">{box}</box></image></annotations>'
    review = labelproof.open(path := write(tmp_path / "cvat.xml", text))
    (label,) = review.ground_truth.objects("a")
    assert label.score is None
    review.move(label, 1, 0)
    review.save()
    assert ">good<" in path.read_text()


def test_dota_rows_may_end_with_a_confidence(tmp_path):
    write(tmp_path / "gt/a.txt", "10 0 20 10 10 20 0 10 ship 0\n")
    rows = "60 0 70 10 60 20 50 10 ship 0.30\n10 0 20 10 10 20 0 10 ship 1\n"
    path = write(tmp_path / "found/a.txt", rows)
    review = labelproof.open(tmp_path / "gt", path.parent)
    assert review.metrics["AP"] == pytest.approx(1)
    review.predictions.locked = False
    review.move(review.predictions.objects("a")[0], 1, 0)
    review.save()
    assert path.read_text().startswith("61 0 71 10 61 20 51 10 ship 0.30\n")


@pytest.mark.parametrize("slip", [-0.5, 0.5])
def test_a_corner_that_was_converted_as_a_centre_is_found(tmp_path, slip):
    objects = [voc_object("cat", (x, y, x + w, y + h)) for x, y, w, h in BOXES]
    write(tmp_path / "gt/a.xml", voc(*objects))
    moved = [(x + slip * w, y + slip * h, w, h) for x, y, w, h in BOXES]
    scored = [voc_object("cat", (x, y, x + w, y + h), "<score>.5</score>") for x, y, w, h in moved]
    paths = tmp_path / "gt", write(tmp_path / "found/a.xml", voc(*scored)).parent
    with pytest.raises(labelproof.MeaninglessScore):
        labelproof.open(*paths)
    assert labelproof.open(*paths, fix=True).metrics["AP"] == pytest.approx(1)


def test_pictures_of_fractions_beside_maps_get_their_cause_named(tmp_path):
    photo(tmp_path / "masks/a.png", mode="L")
    photo(path := tmp_path / "found/a.tif", mode="F")
    Image.new("F", (200, 100), 0.25).save(path)
    with pytest.raises(labelproof.InputError, match="fractions"):
        labelproof.open(tmp_path / "masks", path.parent)


def test_an_export_to_label_studio_has_the_keypoints(tmp_path):
    truth = dataset([annotation(keypoints=[12, 22, 2, 0, 0, 0, 30, 50, 1])])
    truth["categories"][0]["keypoints"] = ["nose", "ear", "tail"]
    review = labelproof.open(write(tmp_path / "coco.json", truth))
    codes = {loss.code for loss in review.losses(review.ground_truth, "label-studio")}
    assert codes >= {"hidden-keypoints", "skeletons"}
    again = labelproof.open(review.save_as(tmp_path / "tasks.json", format="label-studio"))
    assert again.ground_truth.skeleton_of("cat").names == ("nose", "tail")
    assert again.ground_truth.objects("a")[0].keypoints.tolist() == [[12, 22, 2], [30, 50, 2]]


def test_pandas_writes_whole_numbers_with_decimals(tmp_path):
    truth = write(tmp_path / "gt.json", dataset([annotation(2, 2)]))
    text = "image_id,class,score,xmin,ymin,xmax,ymax\n2.0,2.0,0.5,10.0,20.0,40.0,60.0\n"
    assert labelproof.open(truth, write(tmp_path / "p.csv", text)).metrics["AP"] == pytest.approx(1)


def test_the_scores_of_image_classes_may_be_text(tmp_path):
    truth = write(tmp_path / "gt.csv", "image,label\na.jpg,cat\n")
    found = write(tmp_path / "p.json", [{"image": "a.jpg", "label": "cat", "score": "0.75"}])
    assert labelproof.open(truth, found).predictions.objects("a")[0].score == 0.75


def test_a_report_on_relative_paths_names_no_folder_above_them(tmp_path, monkeypatch):
    write(tmp_path / "labels/a.txt", "1 .5 .5 .2 .2")
    write(tmp_path / "classes.txt", "\ncat\ndog\n")
    monkeypatch.chdir(tmp_path)
    labelproof.write_report(labelproof.open("labels"), "report.json")
    text = (tmp_path / "report.json").read_text()
    assert '"classes.txt"' in text
    assert tmp_path.name not in text


def test_merge_counts_its_disputes_in_json(tmp_path, capsys):
    labels = write(tmp_path / "gt.json", dataset([annotation()]))
    paths = [str(tmp_path / f"{name}.labelproof") for name in ("ann", "bo", "all")]
    for dx, path in enumerate(paths[:2], 1):
        review = labelproof.open(labels, review_file=path)
        review.move(review.ground_truth.objects("a"), 5 * dx, 0)
        review.journal.close()
    assert main(["merge", *paths[:2], "-o", paths[2], "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {"output": paths[2], "disputes": 1}


def test_results_that_call_their_score_otherwise_get_none():
    with pytest.raises(labelproof.MeaninglessScore, match='"confidence" where COCO has "score"'):
        labelproof.open(dataset([annotation()]), [annotation(confidence=0.5)])


@pytest.mark.parametrize(
    ("layout", "text"),
    [
        ("AutoML CSV", "TRAIN,gs://bucket/a.jpg,cat,0.1,0.2,,,0.3,0.4,,\n"),
        ("Open Images masks", "MaskPath,ImageID,LabelName,BoxID\na_1.png,a,/m/01,f3\n"),
        ("Label Studio CSV", 'image,label\na.jpg,"[{""x"":1,""rectanglelabels"":[""cat""]}]"\n'),
    ],
)
def test_tables_of_shapes_that_are_not_read_do_not_pass_for_classes(tmp_path, layout, text):
    with pytest.raises(labelproof.InputError, match=layout):
        labelproof.open(write(tmp_path / "gt.csv", text))


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.json", '{"labels": [0], "scores": [0.9], "bboxes": [[1, 2, 3, 4]]}', "MMDetection"),
        ("a.json", '[{"class": 0, "confidence": 0.9, "box": {"x1": 1}}]', "Ultralytics to_json"),
        ("a.json", '{"image_id": 1, "bbox": [1, 2, 3, 4]}\n' * 2, "JSON Lines"),
        ("a.manifest", '{"source-ref": "a.jpg", "annotations": []}\n' * 2, "SageMaker"),
        ("a.txt", "120,80,30,20,1,4,0,0\n" * 2, "VisDrone"),
        ("a.csv", "image,x1,y1,x2,y2,x3,y3,x4,y4\na.jpg,1,1,9,2,9,9,1,8\n", "x4,y4"),
        ("a.xlsx", "PK", "Excel"),
        ("a.tar.gz", "?", "Unpack"),
        ("best.pt", "PK", "file of a model"),
    ],
)
def test_a_file_that_is_not_read_is_named_for_what_it_is(tmp_path, name, text, said):
    with pytest.raises(labelproof.InputError, match=said):
        labelproof.open(write(tmp_path / name, text))


def test_a_log_and_a_spreadsheet_may_lie_beside_a_folder_per_class(tmp_path):
    for name in "cat/a", "cat/b", "dog/a":
        photo(tmp_path / f"{name}.jpg")
    write(tmp_path / "log.jsonl", '{"step": 1}\n' * 2)
    write(tmp_path / "notes.xlsx", "PK")
    assert labelproof.open(tmp_path).classes == ["cat", "dog"]


@pytest.mark.parametrize(
    ("row", "is_refused"),
    [
        ("{x} 20 {right} 90 {label}", True),
        ("{x} 20 {right} 90 0.9 {label}", True),
        ("0.9 {label} {x} 20 {right} 90", True),
        ("{x} {x} 200 32 32", False),  # many classes, and boxes of one size
        ("{x} {x} 200 32 40 1", False),
    ],
)
def test_text_rows_whose_class_is_not_first_get_no_score(tmp_path, row, is_refused):
    rows = (row.format(x=x, right=x + 30, label=x % 3) for x in range(100, 120))
    path = write(tmp_path / "a.txt", "\n".join(rows))
    if is_refused:
        with pytest.raises(labelproof.InputError, match="Put the class first"):
            labelproof.open(path)
    else:
        assert len(labelproof.open(path).ground_truth) == 20


def test_photos_beside_a_layout_that_is_not_read_do_not_pass_for_classes(tmp_path):
    for scene in "parade", "picnic":
        photo(tmp_path / scene / f"{scene}.jpg")
    write(tmp_path / "faces.txt", "parade/parade.jpg\n1\n9 9 20 20 0 0 0 0 0 0\n")
    with pytest.raises(labelproof.InputError, match="WIDER FACE"):
        labelproof.open(tmp_path)


def test_the_class_table_is_not_said_to_be_left_aside(tmp_path, monkeypatch):
    photo(tmp_path / "set/masks/a.png", mode="L")
    write(tmp_path / "set/label_colors.txt", "0 0 0 sky\n9 9 200 sea\n")
    monkeypatch.chdir(tmp_path)
    (opened,) = labelproof.open("set").summary.sets
    assert (opened.class_list, opened.left_aside) == ("label_colors.txt", [])


def test_a_table_in_the_terminal_ends_and_says_so(tmp_path, capsys):
    names = {key: f"kind{key}" for key in range(2001)}
    truth = dataset(
        [annotation(1, key, bbox=[key % 50, key // 50, 1, 1]) for key in names], None, names
    )
    main(["inspect", str(write(tmp_path / "gt.json", truth))])
    assert "first 2,000" in capsys.readouterr().out


def test_label_studio_exports_image_classes_as_a_table(tmp_path):
    text = "annotation_id,annotator,choice,id,image,lead_time\n7,1,cat,12,/data/upload/a.jpg,3.5\n"
    assert labelproof.open(write(tmp_path / "export.csv", text)).classes == ["cat"]


def rows_of(boxes, first_class=0, end=""):
    fractions = ((x + w / 2, y + h / 2, w, h) / np.array([200, 100] * 2) for x, y, w, h in boxes)
    numbered = enumerate(fractions, first_class)
    return "".join(f"{key} {' '.join(map(str, box))}{end}\n" for key, box in numbered)


def test_photos_of_many_bands_are_not_damaged(tmp_path, capsys):
    write(tmp_path / "labels/a.txt", ROW)
    bands = np.random.default_rng(0).integers(0, 4000, (40, 60, 5), np.uint16)
    tifffile.imwrite(
        tmp_path / "labels/a.tif", bands, photometric="minisblack", planarconfig="contig"
    )
    assert main(["inspect", str(tmp_path / "labels"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["damaged"] == []


def test_labels_that_count_from_one_beside_their_list_get_no_score(tmp_path):
    write(tmp_path / "set/classes.txt", "cat\ndog\nowl\n")
    truth = write(tmp_path / "set/labels/a.txt", rows_of(BOXES[:3], 1)).parent
    found = write(tmp_path / "run/found/a.txt", rows_of(BOXES[:3], 0, " 0.5")).parent
    with pytest.raises(labelproof.MeaninglessScore, match="one too low"):
        labelproof.open(truth, found)


def test_results_in_pixels_choose_among_splits_of_fractions_with_the_same_names(tmp_path):
    for split, boxes in ("train", BOXES[3:]), ("val", BOXES[:3]):
        photo(tmp_path / f"set/images/{split}/a.jpg")
        write(tmp_path / f"set/labels/{split}/a.txt", rows_of(boxes))
    results = [
        result("a", key, file_name="a.jpg", bbox=box) for key, box in enumerate(BOXES[:3], 1)
    ]
    review = labelproof.open(tmp_path / "set", write(tmp_path / "p.json", results))
    assert review.metrics["AP"] == pytest.approx(1)

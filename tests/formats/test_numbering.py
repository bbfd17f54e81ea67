"""Sets that have only class numbers are read as the tools that wrote them number classes."""

import pytest

import labelproof
from tests.formats.samples import annotation, dataset, photo, result, write

COCO_IDS = [at for at in range(1, 91) if at not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]


def box(place):
    return [place * 40, 20, 20, 40]


def rows(classes, score=""):
    return "".join(f"{c} {at * 0.2 + 0.05} .4 .1 .4{score}\n" for at, c in enumerate(classes))


def yolo_truth(folder, classes, names):
    photo(folder / "set/images/a.jpg")
    if names:
        write(folder / "set/data.yaml", f"val: images\nnames: {names}")
    return write(folder / "set/labels/a.txt", rows(classes)).parent


def coco_truth(folder, ids, names, parent=None):
    records = [annotation(7, key, bbox=box(at)) for at, key in enumerate(ids)]
    content = dataset(records, {7: "a.jpg"}, names)
    for category in content["categories"] if parent else ():
        category["supercategory"] = parent if category["id"] else "none"
    return write(folder / "gt.json", content)


def results(folder, ids, **fields):
    records = [result("a", key, bbox=box(at), **fields) for at, key in enumerate(ids)]
    return write(folder / "predictions.json", records)


def ap(*paths):
    return round(labelproof.open(*paths).metrics["AP"], 6)


@pytest.mark.parametrize("names", [["a", "b", "c", "d"], None])
@pytest.mark.parametrize("classes", [[1], [1, 2], [0, 3]])
@pytest.mark.parametrize(("shift", "fields"), [(0, {}), (1, {}), (1, {"file_name": "a.jpg"})])
def test_results_of_a_model_trained_on_yolo_labels(tmp_path, names, classes, shift, fields):
    predicted = results(tmp_path, [c + shift for c in classes], **fields)
    assert ap(yolo_truth(tmp_path, classes, names), predicted) == 1


def test_a_known_numbering_outweighs_a_few_mistakes(tmp_path):
    truth = yolo_truth(tmp_path, [2, 2], ["a", "b", "c", "d"])
    assert ap(truth, results(tmp_path, [2, 2], file_name="a.jpg")) == 0


def test_two_numberings_that_fit_alike_forbid_a_score(tmp_path):
    truth = yolo_truth(tmp_path, [1, 1], ["a", "b", "c", "d"])
    with pytest.raises(labelproof.MeaninglessScore, match="--pred-classes"):
        labelproof.open(truth, results(tmp_path, [1, 2]))


@pytest.mark.parametrize("ids", [[1, 14, 90], [1, 14, 40]])
def test_the_ids_of_coco_itself(tmp_path, ids):
    names = ["person", *(f"class{at}" for at in range(1, 80))]
    truth = yolo_truth(tmp_path, map(COCO_IDS.index, ids), names)
    assert ap(truth, results(tmp_path, ids, file_name="a.jpg")) == 1


@pytest.mark.parametrize("fields", [{}, {"file_name": "a.jpg"}])
@pytest.mark.parametrize("ids", [[1, 14, 90], [1, 14, 40], [1, 13, 36]])
def test_a_list_of_80_names_follows_the_numbering_of_the_results(tmp_path, ids, fields):
    names = ["person", *(f"class{at}" for at in range(1, 80))]
    used = [0, 12, 79 if 90 in ids else 35]
    truth = coco_truth(tmp_path, used, {at: names[at] for at in used})
    listed = write(tmp_path / "model.txt", "\n".join(names))
    review = labelproof.open(truth, results(tmp_path, ids, **fields), pred_classes=listed)
    assert review.metrics["AP"] == pytest.approx(1)
    review.predictions.locked = False
    review.rename_class("class12", "meter")
    review.save()
    assert listed.read_text().split() == [*names[:12], "meter", *names[13:]]


@pytest.mark.parametrize(("first", "parent"), [("pets", "pets"), ("_background_", None)])
def test_a_placeholder_has_no_yolo_index(tmp_path, first, parent):
    truth = coco_truth(tmp_path, [1, 2], {0: first, 1: "cat", 2: "dog"}, parent)
    assert ap(truth, write(tmp_path / "pred/a.txt", rows([0, 1], " .9")).parent) == 1
    assert ap(truth, results(tmp_path, [1, 2], file_name="a.jpg")) == 1


@pytest.mark.parametrize("ids", [[0, 1, 2], [1, 2, 3], [2, 3, 9]])
def test_results_of_ultralytics_against_coco_labels(tmp_path, ids):
    truth = coco_truth(tmp_path, ids[:2], dict(zip(ids, "abc", strict=True)))
    assert ap(truth, results(tmp_path, [1, 2], file_name="a.jpg")) == 1


@pytest.mark.parametrize("fields", [{}, {"area": 800, "segmentation": []}])
def test_results_that_name_their_classes(tmp_path, fields):
    truth = coco_truth(tmp_path, [1, 2], {1: "cat", 2: "dog"})
    named = enumerate(["cat", "dog"])
    records = [result(7, at, bbox=box(at), category_name=name, **fields) for at, name in named]
    assert ap(truth, write(tmp_path / "results.json", records)) == 1

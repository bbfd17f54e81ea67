import re
import subprocess
import sys

import pytest

from labelproof.data.problems import InputError
from labelproof.formats import Input
from labelproof.formats.names import match_names
from tests.formats.samples import (
    annotation,
    dataset,
    findings,
    opened,
    photo,
    result,
    summary,
    voc,
    voc_object,
    with_added,
    write,
)
from tests.sources import save_source

ROW = "0 .5 .5 .2 .4"


@pytest.fixture
def pair(tmp_path):
    return lambda truth, other: opened(
        write(tmp_path / "gt.json", truth), write(tmp_path / "p.json", other)
    )


@pytest.mark.parametrize(
    ("wanted", "offered", "expected"),
    [
        (["a", "b.rf.1", "c"], ["b.rf.1.jpg", "x/A.PNG"], [1, 0, -1]),
        (["val/1", "train/1"], ["images/train/1.jpg", "images/val/1.jpg"], [1, 0]),
        (["1"], ["train/1.jpg", "val/1.jpg"], [-1]),
        (["train/1", "test/1"], ["train/1.jpg", "val/1.jpg"], [0, -1]),
        (["C:/set/a.png", "C:/set/a.jpg"], ["a.jpg", "a.png"], [1, 0]),
        (["139", "0"], ["000.jpg", "000139.jpg"], [1, 0]),
        (["1", "sub/1"], ["sub/1.jpg", "1.jpg"], [1, 0]),
    ],
)
def test_matching_names(wanted, offered, expected):
    assert match_names(wanted, offered) == expected


@pytest.mark.parametrize("image_id", [12, "12", "000139", 139, "000139.jpg"])
def test_results_pair_by_id_or_by_stem(pair, image_id):
    project = pair(dataset(images={12: "000139.jpg", 3: "b.jpg"}), [result(image_id)])
    assert project.images.names == ["b.jpg", "000139.jpg"]
    assert summary(project, 1)[0][0] == "000139.jpg"


def test_text_ids_are_ordered_as_text(pair):
    assert pair(dataset(images={"9": "a", "10": "b"}), []).images.names == ["b", "a"]


def test_datasets_pair_by_name(pair):
    other = dataset([result(1, 1), result(5, 7)], {1: "x/b.png", 5: "c.jpg"}, {1: "DOG ", 7: "owl"})
    project = pair(dataset(), other)
    assert [row[:2] for row in summary(project, 1)] == [("b.jpg", "dog")]
    assert project.classes == ["cat", "dog", "owl"]
    assert project.sides[1].left_out == 1
    assert [f.severity for f in findings(project, "image-pairing", 1)] == ["warning", "note"]
    assert findings(project, "unknown-class", 1)


def test_repeated_names_stay_apart(pair):
    names = {"images": {1: "a.jpg", 2: "a.jpg"}, "categories": {0: "cat", 1: "cat"}}
    project = pair(dataset(**names), dataset([result(1, 0), result(2, 1)], **names))
    expected = [("a.jpg (id 1)", "cat (0)"), ("a.jpg", "cat")]
    assert [row[:2] for row in summary(project, 1)] == expected


def test_no_pair_no_score(pair):
    with pytest.raises(InputError, match=r"image id 77.*a\.jpg \(id 1\)"):
        pair(dataset(), [result(77)])


def test_swapped_sides(pair):
    with pytest.raises(InputError, match="look swapped"):
        pair(dataset([result()]), dataset([annotation()]))


def test_yolo_predictions_take_sizes_and_names_from_the_ground_truth(tmp_path):
    truth = write(tmp_path / "gt.json", dataset(categories={90: "dog", 4: "cat"}))
    write(tmp_path / "pred/b.txt", f"{ROW} .9")
    assert summary(opened(truth, tmp_path / "pred"), 1) == [("b.jpg", "cat", (80, 30, 40, 40))]
    own = Input(tmp_path / "pred", classes=write(tmp_path / "mine.txt", "dog\ncat"))
    assert summary(opened(truth, own), 1)[0][1] == "dog"


def test_numbers_against_a_ground_truth_without_a_list_are_flagged(tmp_path):
    write(tmp_path / "gt/a.xml", voc(voc_object("dog"), voc_object("cat")))
    write(tmp_path / "pred/a.txt", f"{ROW} .9")
    project = opened(tmp_path / "gt", tmp_path / "pred")
    assert summary(project, 1)[0][1] == "cat"
    assert findings(project, "unknown-class", 1)[0].severity == "warning"


def test_yolo_without_photos_counts_the_images_of_either_side(tmp_path):
    for name in ("gt/b.txt", "pred/a.txt", "pred/b.txt"):
        write(tmp_path / name, ROW)
    project = opened(tmp_path / "gt", tmp_path / "pred")
    assert project.images.names == ["a", "b"]
    assert not project.images.in_pixels.any()
    assert [f.severity for f in findings(project, "image-size")] == ["note"]
    truth = project.sides[0]
    assert save_source(truth.source, with_added(truth.objects, 0), ["0"]) == [tmp_path / "gt/a.txt"]

    photo(tmp_path / "images/b.jpg")
    project = opened(tmp_path / "gt", tmp_path / "pred")
    assert project.images.size_known.tolist() == [False, True]


def test_yolo_with_photos_leaves_out_predictions_on_other_images(tmp_path):
    for name in ("gt/b.txt", "pred/a.txt", "pred/b.txt"):
        write(tmp_path / name, ROW)
    photo(tmp_path / "gt/b.jpg")
    assert opened(tmp_path / "gt", tmp_path / "pred").sides[1].left_out == 1


def test_pixels_against_fractions_need_a_size(tmp_path):
    write(tmp_path / "gt/1.txt", ROW)
    project = opened(tmp_path / "gt", write(tmp_path / "p.json", [result(1, 0)]))
    assert findings(project, "image-size")[0].blocking


def test_objects_added_where_equal_stems_meet_keep_their_image(tmp_path):
    images = {1: "x/1.jpg", 2: "y/1.jpg", 3: "x/2.jpg"}
    paths = write(tmp_path / "gt.json", dataset(images=images)), tmp_path / "pred"
    write(tmp_path / "pred/2.txt", ROW)
    side = opened(*paths).sides[1]
    save_source(side.source, with_added(with_added(side.objects, 0), 1), ["cat", "dog"])
    assert sorted(row[0] for row in summary(opened(*paths), 1)) == sorted(images.values())


def test_opening_coco_imports_nothing_that_only_other_work_needs(tmp_path):
    truth = write(tmp_path / "gt.json", dataset([annotation()]))
    results = write(tmp_path / "p.json", [result()])
    script = "import sys, labelproof; labelproof.open(*sys.argv[1:]).metrics; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, truth, results], text=True)
    unused = r"^(PIL|lxml|yaml|sqlite3)|formats\.(records|yolo|export|people)|store\.(?!places)"
    assert "formats.coco.coco_source" in loaded
    assert not [name for name in loaded.split() if re.search(unused, name)]


@pytest.mark.parametrize("given", ["set/data.yaml", "set"])
def test_only_the_splits_that_predictions_touch_are_scored(given, tmp_path):
    write(tmp_path / "set/data.yaml", "train: images/train\nval: images/val\nnames: [cat]")
    for name in ("train/a", "train/b", "val/b", "val/c"):
        write(tmp_path / f"set/labels/{name}.txt", ROW)
    for name in "bc":
        write(tmp_path / f"pred/{name}.txt", f"{ROW} .9")
    project = opened(tmp_path / given, tmp_path / "pred")
    assert [row[0] for row in summary(project) + summary(project, 1)] == list("bcbc")
    assert "touch are scored: val." in findings(project, "image-pairing")[0].message
    assert len(opened(tmp_path / given).images) == 4


@pytest.mark.parametrize("new_name", ["ant", "dog"])
def test_an_edit_does_not_shift_the_classes_of_nameless_predictions(new_name, tmp_path):
    write(tmp_path / "gt/a.xml", voc(voc_object("cat"), voc_object("dog")))
    write(tmp_path / "pred/a.txt", "1 .5 .5 .2 .2 .9")
    side, classes = opened(tmp_path / "gt").sides[0], ["cat", "dog", "ant"]
    side.objects.label[0] = classes.index(new_name)
    save_source(side.source, side.objects, classes)
    assert summary(opened(tmp_path / "gt", tmp_path / "pred"), 1)[0][1] == "dog"

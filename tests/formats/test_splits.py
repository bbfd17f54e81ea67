"""Splits are found in lists, folders and file names, can be chosen, and last through exports."""

import json

import pytest

from labelproof.data.columns import SPLIT
from labelproof.data.objects import Flag
from labelproof.data.problems import AmbiguousInput, InputError
from labelproof.formats import EXPORTS, Input, draft
from tests.formats.samples import (
    annotation,
    dataset,
    findings,
    opened,
    photo,
    result,
    set_box,
    snapshot,
    summary,
    voc,
    voc_object,
    with_added,
    write,
)
from tests.sources import save_source

STEMS = {"train": "abcdefg", "val": "xy"}
ROW = "0 .125 .4 .15 .4"


def voc_lists(root):
    for split, stems in (STEMS | {"trainval": "abcdefgxy"}).items():
        write(root / f"ImageSets/Main/{split}.txt", "\r\n".join(stems))
        write(root / f"ImageSets/Main/cat_{split}.txt", "\n".join(f"{s} 1" for s in stems))
        for stem in stems:
            write(root / f"Annotations/{stem}.xml", voc(voc_object(), filename=f"{stem}.jpg"))
            photo(root / f"JPEGImages/{stem}.jpg")
    return root


def voc_folders(root):
    for split, stems in STEMS.items():
        for stem in stems:
            write(root / split / f"{stem}.xml", voc(voc_object(), filename=f"{stem}.jpg"))
            photo(root / split / f"{stem}.jpg")
    return root


def coco_files(root, name="annotations/instances_{}.json", photos="images/{}"):
    for split, stems in STEMS.items():
        images = {at: f"{stem}.jpg" for at, stem in enumerate(stems)}
        content = dataset([annotation(at, id=at + 1) for at in images], images)
        write(root / name.format(split), content)
        for file in images.values():
            photo(root / photos.format(split) / file)
    return root


def roboflow(root):
    return coco_files(root, "{}/_annotations.coco.json", "{}")


def yolo(root):
    write(root / "data.yaml", "train: images/train\nval: images/val\nnames: [cat]")
    for split, stems in STEMS.items():
        for stem in stems:
            write(root / f"labels/{split}/{stem}.txt", ROW)
            photo(root / f"images/{split}/{stem}.jpg")
    return root


LAYOUTS = [voc_lists, voc_folders, coco_files, roboflow, yolo]


def by_split(project):
    found = {}
    for name, split in zip(project.images.names, project.images.cells(SPLIT), strict=True):
        found[split] = "".join(sorted(found.get(split, "") + name.rpartition("/")[2][0]))
    return found


def predictions(folder, stems):
    for stem in stems:
        write(folder / f"{stem}.txt", f"{ROW} .9")
    return folder


@pytest.mark.parametrize("layout", LAYOUTS)
def test_splits_are_found_and_chosen(layout, tmp_path):
    root = layout(tmp_path / "set")
    whole = opened(root)
    assert by_split(whole) == STEMS
    assert all(whole.images.photos)
    for name in "val", "valid":
        project = opened(root, predictions(tmp_path / "p", "abcdefgxy"), split=name)
        assert by_split(project) == {"val": "xy"}
        assert {"train", "val"} <= set(project.splits)
        assert [len(side.objects) for side in project.sides] == [2, 2]
        assert [side.left_out for side in project.sides] == [0, 0]
        assert "split val · 2 images" in project.summary.line
        assert "left aside" not in project.summary.line or layout in (coco_files, roboflow)
    assert by_split(opened(root, split=["train", "val"])) == STEMS
    with pytest.raises(InputError, match=r'no split "dev". Choose from train, .*val'):
        opened(root, split="dev")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_predictions_choose_their_split(layout, tmp_path):
    paths = layout(tmp_path / "set"), predictions(tmp_path / "p", "x")
    project = opened(*paths)
    assert by_split(project) == {"val": "xy"}
    assert "touch are scored: val." in findings(project, "image-pairing")[0].message
    assert by_split(opened(*paths, split="all")) == STEMS


def test_few_predictions_within_a_split_are_asked_about_that_split(tmp_path):
    paths = yolo(tmp_path / "set"), predictions(tmp_path / "p", "a")
    with pytest.raises(AmbiguousInput, match=r"1 of the 7 images.*--split train") as asked:
        opened(*paths)
    answered = [by_split(opened(*paths, **answer)) for answer in asked.value.answers.values()]
    assert answered == [{"train": "a"}, {"train": "abcdefg"}]


def test_splits_are_found_below_a_parent_folder_and_in_a_second_set(tmp_path):
    voc_lists(tmp_path / "VOCdevkit/VOC2007")
    project = opened(tmp_path / "VOCdevkit", roboflow(tmp_path / "other"), people=True)
    assert by_split(project) == STEMS
    assert [len(side.objects) for side in project.sides] == [9, 9]


def test_a_list_that_spans_others_can_be_chosen(tmp_path):
    project = opened(voc_lists(tmp_path) / "Annotations", split="trainval")
    assert by_split(project) == {"trainval": "abcdefgxy"}


def test_a_file_is_the_split_that_it_is_named_after(tmp_path):
    file = coco_files(tmp_path) / "annotations/instances_val.json"
    assert len(opened(file, split="val").images) == 2
    with pytest.raises(InputError, match="has no splits"):
        opened(file, split="train")


def test_ids_that_repeat_in_splits_pair_with_the_one_that_they_cover(tmp_path):
    root = roboflow(tmp_path / "set")
    project = opened(root, write(tmp_path / "p.json", [result(0), result(1)]))
    assert [row[0] for row in summary(project, 1)] == ["x.jpg", "y.jpg"]


def test_splits_with_the_same_names_are_told_apart_by_their_boxes_or_asked_about(tmp_path):
    for split in "train", "val":
        for stem in "abc":
            write(tmp_path / f"set/labels/{split}/{stem}.txt", ROW)
    paths = tmp_path / "set", predictions(tmp_path / "p", "abc")
    with pytest.raises(AmbiguousInput, match="--split") as asked:
        opened(*paths)
    assert by_split(opened(*paths, **asked.value.answers["val"])) == {"val": "abc"}
    for stem in "abc":
        write(tmp_path / f"set/labels/train/{stem}.txt", "0 .8 .8 .1 .1")
    assert by_split(opened(*paths)) == {"val": "abc"}


def test_a_file_per_split_is_saved_in_place_under_each_file_s_own_ids(tmp_path):
    train = write(tmp_path / "train.json", dataset([annotation(id=1)]))
    swapped = dataset([annotation(1, 2, id=1)] * 2, {1: "x.jpg"}, {1: "dog", 2: "cat"})
    val, before = write(tmp_path / "val.json", swapped), snapshot(tmp_path)
    project = opened(tmp_path)
    side, first = project.sides[0], project.sides[0].objects.copy()
    assert [row[:2] for row in summary(project)] == [("a.jpg", "cat")] + [("x.jpg", "cat")] * 2
    set_box(side.objects, 1, (1, 1, 5, 5))
    side.objects.flags[2] |= Flag.DELETED
    edited = with_added(side.objects, project.images.names.index("x.jpg"), 1)
    assert save_source(side.source, edited, project.classes) == [val]
    records = json.loads(val.read_text())["annotations"]
    assert [(r["category_id"], r["bbox"]) for r in records] == [
        (2, [1, 1, 4, 4]),
        (1, [1, 2, 2, 2]),
    ]
    assert set(save_source(side.source, first, ["lion", "dog"])) == {train, val}
    assert {row[1] for row in summary(opened(tmp_path))} == {"lion"}
    save_source(side.source, first, project.classes)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("photos", ["copy", "link"])
@pytest.mark.parametrize("form", [form for form in EXPORTS if not form.startswith("class-")])
def test_exports_keep_splits_and_bring_photos(form, photos, tmp_path):
    project = opened(yolo(tmp_path / "a/b/c/set"))
    side, suffix = project.sides[0], EXPORTS[form].suffix
    for name in {f"one/out{suffix}", "each/out"}:
        path = tmp_path / "d/e/f" / name
        draft(form, side.source, side.objects, project.classes).write(path, photos=photos)
        again = opened(Input(path, form))
        assert by_split(again) == STEMS
        assert all(file.is_relative_to(path.parent) for file in again.images.photos)
        assert {file.is_symlink() for file in again.images.photos} == {photos == "link"}

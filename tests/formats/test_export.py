"""An export reads back as the set it came from, apart from what its losses name."""

import errno
import json
import os

import numpy as np
import pytest

from labelproof.data.columns import CORNERS
from labelproof.data.masks import Runs
from labelproof.data.objects import Flag, outline_of
from labelproof.data.problems import SaveError
from labelproof.formats import EXPORTS, Input, draft, load
from tests.formats import cases
from tests.formats.samples import annotation, dataset, opened, result, summary, write
from tests.formats.test_round_trip import CASES, coco_truth, edited, yolo_boxes

OBJECT_EXPORTS = [
    form
    for form, export in EXPORTS.items()
    if not export.pixel_losses and not form.startswith("class-")
]


def exported(project, form, folder, side=-1, **options):
    arguments = project.sides[side].source, project.sides[side].objects, project.classes
    path = folder / f"out{EXPORTS[form].suffix}"
    drafted = draft(form, *arguments)
    drafted.write(path, **options)
    return path, " ".join(drafted.losses)


def in_order(objects):
    kept = objects[np.flatnonzero(~objects.has(Flag.DELETED))]
    return kept[np.argsort(kept.image, kind="stable")]


@pytest.mark.parametrize("form", OBJECT_EXPORTS)
@pytest.mark.parametrize("case", CASES)
def test_what_changes_is_named(case, form, tmp_path):
    rng, inputs = np.random.default_rng(len(form)), case(tmp_path / "in")
    project = load(inputs)
    side = project.sides[-1]
    for _ in range(6):
        side.objects = edited(project, side.objects, project.classes, rng)
    if len(turned := np.flatnonzero(side.objects.have(CORNERS))):  # a box follows its corners
        side.objects.set_corners(side.objects.cells(CORNERS)[turned], turned)
    path, losses = exported(project, form, tmp_path / "new")

    again = load([Input(inputs[0].path, project.sides[0].source.format), Input(path, form)])
    ours, theirs = in_order(side.objects), in_order(again.sides[1].objects)
    if "images of unknown size are not written" in losses:
        ours = ours[np.flatnonzero(project.images.size_known[ours.image])]
    assert ours.image.tolist() == theirs.image.tolist()
    names = [project.classes[at] for at in ours.label], [again.classes[at] for at in theirs.label]
    assert names[0] == names[1] or "class name" in losses
    if "clipped" in losses:
        return
    plain = ~ours.has(Flag.MASKED)
    slack = np.where(ours.have(CORNERS), 0.03, 1e-6)[:, None] + ("whole pixels" in losses)
    is_same = abs(ours.xywh - theirs.xywh) <= slack
    assert is_same[plain].all()
    assert is_same.all() or "mask" in losses
    named = any(word in losses for word in ("mask", "four corners", "rotated", "whole pixels"))
    for row in range(0 if named else len(ours)):
        before, after = outline_of(ours, row), outline_of(theirs, row)
        if ours.have(CORNERS)[row]:
            assert (
                abs(before.outlines()[0][:, None] - after.outlines()[0]).sum(2).min(1).max() < 0.1
            )
        elif ours.mask[row]:
            assert all(map(np.array_equal, before.outlines(), after.outlines()))
            assert before.area == after.area
    assert np.array_equal(ours.score, theirs.score) or "confidences" in losses
    for flag, word in ((Flag.CROWD, "no crowd flag"), (Flag.DIFFICULT, "no difficult flag")):
        assert np.array_equal(ours.has(flag), theirs.has(flag)) != (word in losses)


@pytest.mark.parametrize("form", OBJECT_EXPORTS)
def test_exports_are_recognised_and_keep_empty_images(form, tmp_path):
    records = [annotation(bbox=[100 + n, 70, 20, 25], id=n + 1) for n in range(6)]
    project = opened(write(tmp_path / "gt.json", dataset(records)))
    path, _ = exported(project, form, cases.with_photos(tmp_path))
    again = opened(path, photos=tmp_path / "images")
    assert again.sides[0].source.format == form.removesuffix("-pose")  # boxes have no points
    assert [row[1:] for row in summary(again)] == [row[1:] for row in summary(project)]
    assert [name[0] for name in again.images.names[:2]] == ["a", "b"]


@pytest.mark.parametrize("form", ["coco", "lvis", "yolo"])
def test_results_still_pair_with_a_converted_ground_truth(form, tmp_path):
    content = dataset([annotation(40, 7, id=9)], {40: "040.jpg"}, {7: "cat", 3: "dog"})
    path, losses = exported(opened(write(tmp_path / "gt.json", content)), form, tmp_path)
    again = opened(path, write(tmp_path / "p.json", [result(40, 7), result(40, 3)]))
    assert [row[1] for row in summary(again, 1)] == ["cat", "dog"]
    assert "unused (6 numbers)" in losses if form == "yolo" else losses == ""


def test_new_numbers_are_named_and_never_collide(tmp_path):
    content = dataset([annotation(id=2), annotation(id=2)], categories={1: "cat", "x": "dog"})
    project = opened(write(tmp_path / "gt.json", content))
    assert "dog = 2" in exported(project, "yolo", tmp_path)[1]
    path, losses = exported(project, "coco", tmp_path)
    assert [record["id"] for record in json.loads(path.read_text())["annotations"]] == [2, 3]
    assert "get one (1 object)" in losses
    assert "(3 images)" in exported(load(yolo_boxes(tmp_path / "y")), "coco", tmp_path / "y")[1]


def test_losses_have_counts(tmp_path):
    losses = exported(load(cases.cvat(tmp_path)), "kitti", tmp_path)[1]
    for words in (
        "their box (3 objects)",
        "around them (1 object)",
        "Invalid records",
        "not scored",
        "colour",
    ):
        assert words in losses
    assert (
        "lacks are not written (1 record)"
        in exported(load(coco_truth(tmp_path)), "csv", tmp_path)[1]
    )


@pytest.mark.parametrize("form", ["coco", "cvat", "csv"])
def test_attributes_are_carried(form, tmp_path):
    path, _ = exported(load(cases.lvis(tmp_path)), form, tmp_path)
    assert opened(path).sides[0].source.object_fields()["rater_id"] == ["r1"]


def test_an_outline_keeps_holes_and_parts(tmp_path):
    patch = np.ones((9, 30), bool)
    patch[3:6, 3:6] = patch[:, 10:20] = False
    mask = Runs.from_patch(patch, 5, 5, (200, 100))
    shape = {"size": [100, 200], "counts": mask.counts.decode()}
    truth = write(tmp_path / "gt.json", dataset([annotation(segmentation=shape)]))
    path, _ = exported(opened(truth), "yolo", tmp_path)
    assert opened(truth, path).sides[1].objects.mask[0].runs((200, 100)) == mask


def test_a_prediction_with_only_a_mask_keeps_only_a_mask(tmp_path):
    record = result(segmentation=[[1, 1, 9, 1, 9, 9]], bbox=None)
    paths = write(tmp_path / "gt.json", dataset()), write(tmp_path / "p.json", [record])
    path, _ = exported(opened(*paths), "coco", tmp_path)
    assert opened(paths[0], path).sides[1].objects.has(Flag.BOX_FROM_MASK).all()


def test_file_names_stay_inside_the_folder_and_apart(tmp_path):
    images = {1: "../../A.jpg", 2: "a.png", 3: "C:/x/.b.jpg"}
    project = opened(write(tmp_path / "gt.json", dataset(images=images)))
    path, losses = exported(project, "voc", tmp_path)
    found = {file.relative_to(path).as_posix() for file in path.rglob("*.xml")}
    assert found == {"A (1).xml", "a.xml", "C_/x/_b.xml"}
    assert "will not pair with the photos" in losses


def test_replacing(tmp_path):
    project = load(cases.cvat(tmp_path))
    stale, notes = write(tmp_path / "out/labels/z.txt", "0 .5 .5 .1 .1"), tmp_path / "out/notes.txt"
    write(notes, "Mine")
    write(tmp_path / "out.json", "first")
    for form in ("yolo", "coco"):
        with pytest.raises(SaveError, match=r"not empty|exists already"):
            exported(project, form, tmp_path)
        exported(project, form, tmp_path, replace=True)
    exported(project, "lvis", tmp_path, replace=True)
    assert (tmp_path / "out.json.labelproof.bak").read_text() == "first"
    assert (stale.exists(), notes.exists()) == (False, True)
    assert (tmp_path / "out/labels/z.txt.labelproof.bak").exists()
    side = project.sides[0]
    with pytest.raises(SaveError, match="belongs to the set"):
        draft("cvat", side.source, side.objects, project.classes).write(side.source.path, True)


def test_a_new_folder_appears_complete_or_not_at_all(tmp_path, monkeypatch):
    def fsync(_):
        raise OSError(errno.ENOSPC, "No space left")

    project = opened(write(tmp_path / "gt.json", dataset([annotation()])))
    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(SaveError, match=r"out.*No space left"):
        exported(project, "yolo", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["gt.json"]

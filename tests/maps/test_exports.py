"""Any set as label maps, and label maps as objects, compared pixel by pixel."""

import numpy as np
import pytest
from pycocotools import mask as coco_mask

import labelproof
from labelproof.data.columns import LAYER
from labelproof.data.objects import Flag, outline_of
from labelproof.formats import EXPORTS, Input, draft, load
from tests.formats.test_export import OBJECT_EXPORTS, exported
from tests.formats.test_round_trip import CASES, edited
from tests.map_reviews import random_panoptic, random_semantic
from tests.maps.sets import Opened, panoptic

MAP_EXPORTS = "coco-panoptic", "maps"


def pixels_of(mask, size):
    """In the image's frame, even if the mask has another."""
    pixels = coco_mask.decode(mask.runs(size).as_coco()).astype(bool)
    return np.pad(pixels, ((0, size[1]), (0, size[0])))[: size[1], : size[0]]


def painted(objects, image, size):
    """Each pixel's row, or -1, with higher and then smaller objects on top."""
    rows = np.flatnonzero((objects.image == image) & ~objects.has(Flag.DELETED))
    masks = {r: pixels_of(outline_of(objects, r), size) for r in rows}
    owners = np.full(size[::-1], -1)
    for row in sorted(masks, key=lambda r: (objects.extra.value(LAYER, r) or 0, -masks[r].sum())):
        owners[masks[row]] = row
    return owners


def class_names(owners, objects, classes):
    return np.array([*(classes[label] for label in objects.label), None])[owners]


def under(owners, objects, classes):
    """What the files say of each distinct owner, and where it lies."""
    return {
        (owners == row).tobytes(): (
            classes[objects.label[row]],
            objects.has(Flag.CROWD)[row],
            objects.score[row],
        )
        for row in np.unique(owners[owners >= 0])
    }


@pytest.mark.parametrize("form", MAP_EXPORTS)
@pytest.mark.parametrize("case", CASES)
def test_objects_keep_their_pixels(case, form, tmp_path):
    rng, project = np.random.default_rng(len(form)), load(case(tmp_path / "in"))
    side = project.sides[-1]
    for _ in range(6):
        side.objects = edited(project, side.objects, project.classes, rng)
    path, _ = exported(project, form, tmp_path / "new")

    again = Opened(path)
    assert again.source.format == form
    assert [finding for finding in again.findings() if finding.severity != "note"] == []
    stems = [name.rpartition("/")[2].split(".")[0] for name in again.project.images.names]
    assert len(stems) == len(project.images)
    for image, name in enumerate(project.images.names):
        twin, size = stems.index(name.rpartition("/")[2].split(".")[0]), project.images.size(image)
        ours, theirs = painted(side.objects, image, size), painted(again.objects, twin, size)
        if form == "maps":
            expected = class_names(ours, side.objects, project.classes)
            assert np.array_equal(class_names(theirs, again.objects, again.classes), expected)
        else:
            assert under(ours, side.objects, project.classes) == under(
                theirs, again.objects, again.classes
            )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("write", "form", "task"),
    [
        (random_panoptic, "coco-panoptic", "panoptic"),
        (random_panoptic, "maps", "semantic"),
        (random_semantic, "coco-panoptic", "semantic"),
        (random_semantic, "maps", "semantic"),
    ],
)
def test_exported_maps_give_the_same_figures(write, form, task, seed, tmp_path):
    truth, predicted = write(tmp_path, seed)
    maps = Opened(truth)
    draft(form, maps.source, maps.objects, maps.classes).write(tmp_path / "new")
    again = Opened(tmp_path / "new")
    assert all(again.drawn(image) == maps.drawn(image) for image in range(len(maps.maps)))
    before, after = (
        labelproof.open(path, predicted, task=task, as_is=True).metrics
        for path in (truth, tmp_path / "new")
    )
    assert after == pytest.approx(before, abs=1e-12)


@pytest.mark.parametrize("form", OBJECT_EXPORTS)
def test_segments_in_every_object_format(form, tmp_path):
    truth = random_panoptic(tmp_path, seed=0)[0]
    maps, path = Opened(truth), tmp_path / f"out{EXPORTS[form].suffix}"
    draft(form, maps.source, maps.objects, maps.classes).write(path)
    losses = " ".join(draft(form, maps.source, maps.objects, maps.classes).losses)
    project = load([Input(truth), Input(path, form)])
    ours, theirs = maps.objects, project.sides[1].objects
    assert ours.image.tolist() == theirs.image.tolist()
    assert [maps.classes[at] for at in ours.label] == [project.classes[at] for at in theirs.label]
    assert np.allclose(ours.xywh, theirs.xywh, rtol=0, atol=1e-6) or "rotated box" in losses
    size = maps.size()
    same_pixels = all(
        other and mask.runs(size) == other.runs(size)
        for mask, other in zip(ours.mask, theirs.mask, strict=True)
    )
    assert same_pixels if form in ("coco", "lvis", "yolo", "labelme", "cvat") else "mask" in losses


@pytest.mark.parametrize("form", MAP_EXPORTS)
@pytest.mark.parametrize("classes", [1, 300])
def test_exports_hold_any_edit(form, classes, tmp_path):
    maps = Opened(panoptic(tmp_path / "in/gt.json"))
    for number in range(classes):
        maps.paint(maps.add(f"new, {number}"), 4, 0)
    arguments = maps.source, maps.objects, maps.classes
    draft(form, *arguments).write(tmp_path / "new")
    again = Opened(tmp_path / "new")
    assert (again.source.format, again.codes()) == (form, [])
    assert again.drawn() == maps.drawn()
    assert again.source.colour("cat") == "#ff0010"
    assert again.source.is_stuff("cat") == (form == "maps")
    assert ("one region" in " ".join(draft(form, *arguments).losses)) == (form == "maps")


def test_segments_become_objects_and_objects_segments(tmp_path):
    maps = Opened(panoptic(tmp_path / "in/gt.json"))
    draft("coco", maps.source, maps.objects, maps.classes).write(tmp_path / "objects.json")
    project = load([Input(tmp_path / "objects.json")])
    side = project.sides[0]
    assert side.objects.area.tolist() == maps.objects.area.tolist()

    side.objects.mask[3], side.objects.xywh[3], side.objects.flags[3] = None, (0, 0, 5, 3), 0
    arguments = side.source, side.objects, project.classes
    losses = " ".join(draft("coco-panoptic", *arguments).losses)
    assert "rectangles (1 object)" in losses
    assert "smaller one keeps it (1 image)" in losses
    draft("coco-panoptic", *arguments).write(tmp_path / "new")
    assert Opened(tmp_path / "new").objects.area.tolist() == [3, 2, 3, 7, 3, 2, 3, 5]

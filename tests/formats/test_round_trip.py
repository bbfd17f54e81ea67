"""After any edits, the saved files read back as exactly what was in memory."""

import codecs
import json

import numpy as np
import pytest

from labelproof.data import boxes
from labelproof.data.columns import ATTRIBUTES, KEYPOINTS
from labelproof.data.masks import Polygons, Runs
from labelproof.data.objects import Flag
from labelproof.formats import Input, draft, geometry, load
from labelproof.formats.changes import Row
from tests.formats.cases import MORE_CASES
from tests.formats.samples import (
    annotation,
    dataset,
    photo,
    result,
    set_box,
    snapshot,
    voc,
    voc_object,
    with_added,
    write,
)
from tests.sources import losses_of, save_source

SIZE = (200, 100)
IMAGES = {7: "a.jpg", 3: "b.jpg", 5: "c.jpg"}
BLOB = Runs.from_patch(np.tri(12, dtype=bool), 30, 40, SIZE)
RLE = {"size": [100, 200], "counts": BLOB.counts.decode()}
TRIANGLE = [10.5, 10, 60, 12.25, 30, 50]
RECORDS = [
    annotation(7, id=0, area=1200.0, iscrowd=0, note="kept, as is"),
    annotation(3, 2, id=4, segmentation=[TRIANGLE, [1, 2]], area=900),
    annotation(7, bbox=[float("nan"), 0, 1, 1], id=90),
    annotation("7", "2", id="5", bbox=["1.5", 2, 3, 4], iscrowd=None, segmentation=[]),
    {"image_id": 3, "category_id": 1, "segmentation": RLE, "id": 6},
    annotation(404, id=91),
    annotation(3, id=7, iscrowd=1, segmentation={"size": [100, 200], "counts": [5, 9, 19986]}),
]


def coco_truth(folder, style=json.dumps):
    return [Input(write(folder / "gt.json", style(dataset(RECORDS, IMAGES))))]


def coco_windows(folder):
    def style(content):
        text = json.dumps(content, indent=2).replace("\n", "\r\n")
        return codecs.BOM_UTF16_BE + text.encode("utf-16-be")

    return coco_truth(folder, style)


def coco_results(folder):
    records = [result(7), result(3, 2, bbox=[0.1, 0.2, 30.123456789, 4]), result(404)]
    return [*coco_truth(folder), Input(write(folder / "p.json", records))]


def coco_no_results(folder):
    return [*coco_truth(folder), Input(write(folder / "p.json", " [ ]\n"))]


def coco_scored_dataset(folder):
    content = dataset([result(1, 9, id=1)], {1: "b.jpg"}, {9: "Dog"})
    return [*coco_truth(folder), Input(write(folder / "p.json", json.dumps(content, indent="\t")))]


def yolo_set(folder, rows, names=("classes.txt", "cat\r\ndog")):
    for name in IMAGES.values():
        photo(folder / "images" / name, (333, 127))
    write(folder / names[0], names[1])
    write(folder / "labels/a.txt", f"0 {rows[0]}\r\n\r\nrubbish\r\n1\t{rows[1]}")
    write(folder / "labels/b.txt", f"\ufeff3 {rows[1]}\n")
    return [Input(folder / "labels")]


def yolo_boxes(folder):
    return yolo_set(folder, [".5 .5 .2 .3", "0,25 0,35 0,1 0,2"])


def yolo_polygons(folder):
    names = ("data.yaml", "names:\n  - cat\n  - dog  # good\nnc: 2\n")
    return yolo_set(folder, [".5 .5 .2 .3", ".1 .1 .6 .15 .3 .7 .1 .5"], names)


def yolo_pose(folder):
    names = ("data.yaml", "kpt_shape: [1, 3]\nnames: {0: cat, 1: dog}")
    return yolo_set(folder, [".5 .5 .2 .3 .5 .5 2", ".3 .3 .1 .1 0 0 0"], names)


def yolo_predictions(folder, form="yolo"):
    write(folder / "pred/a.txt", "0 .5 .5 .2 .3 .4\n1, .3, .4, .3, .2, .1\n")
    return [*yolo_boxes(folder), Input(folder / "pred", form)]


def yolo_score_second(folder):
    return yolo_predictions(folder, "yolo-score-second")


def voc_truth(folder):
    part = "<!-- <object> --><part><name>ear</name><bndbox><xmin>1</xmin></bndbox></part>"
    objects = [voc_object("猫", more=part), voc_object(corners="abcd")]
    objects.append(voc_object("dog", (1.5, 2, 30.25, 40), "<difficult>1</difficult>"))
    text = '<?xml version="1.0" encoding="GB2312"?>\n' + voc(*objects)
    write(folder / "gt/a.xml", text.replace("\n", "\r\n").encode("gb2312"))
    write(folder / "gt/b.xml", voc(filename="b.jpg").replace("\n", "").encode("utf-16"))
    return [Input(folder / "gt")]


def voc_predictions(folder):
    write(folder / "pred/a.xml", voc(voc_object(more="<score>0.7</score>")))
    return [*voc_truth(folder), Input(folder / "pred")]


CASES = [coco_truth, coco_windows, coco_results, coco_no_results, coco_scored_dataset]
CASES += [yolo_boxes, yolo_polygons, yolo_pose, yolo_predictions, yolo_score_second]
CASES += [voc_truth, voc_predictions, *MORE_CASES]


EDITS = ["add", "adopt", "resize", "reshape", "move", "label", "new label", "crowd", "delete"]
EDITS += ["rotate", "attribute", "point"]


def live_rows(project, objects, classes):
    rows = np.flatnonzero(~objects.has(Flag.DELETED))
    in_order = Row.each(objects, rows[np.argsort(objects.image[rows], kind="stable")], classes)
    named = [row._replace(image=project.images.names[row.image]) for row in in_order]
    if project.sides[-1].source.format == "class-results":  # whose files go by class
        named.sort(key=lambda row: (row.image, row.name, *row.xywh))
    return named


def described(row):
    """With the attributes that the tests set. Formats give new objects others of their own."""
    attributes = [(row.attributes or {}).get(name) for name in ("Note", "alpha", "seen")]
    points = [point for point in row.keypoints or () if point[2]]
    return row.image, row.name, row.score, row.flags, row.mask, row.layer, attributes, points


def assert_same(found, expected):
    assert list(map(described, found)) == list(map(described, expected))
    for ours, theirs in zip(found, expected, strict=True):
        if theirs.corners:  # it may have gone through an angle
            assert np.allclose(ours.corners, theirs.corners, rtol=0, atol=1e-3)
        else:
            assert (ours.corners, *ours.xywh, ours.area) == (None, *theirs.xywh, theirs.area)


def edited(project, objects, classes, rng):
    """A copy of `objects` after one random edit."""
    objects, source = objects.copy(), project.sides[-1].source
    corners = np.sort(rng.uniform(-5, 120, (2, 2)), axis=0).ravel()
    kind, capacity = rng.choice(EDITS), getattr(source, "capacity", None)
    only_rotated = source.format == "yolo-obb" or (capacity and capacity.masks == "four corners")
    if kind in ("add", "adopt") or not len(objects):
        masks = [BLOB, *(Polygons(rng.uniform(0, 99, (n, 8)).round(6).tolist()) for n in (1, 2))]
        mask = masks[rng.integers(3)] if kind == "adopt" and not only_rotated else None
        score = 1 if len(project.sides) > 1 else None
        objects = with_added(objects, rng.integers(len(project.images)), 0, corners, score, mask)
        if source.format in ("coco", "lvis") and source.class_names:  # a dataset states each box
            objects.flags[-1] &= 255 ^ Flag.BOX_FROM_MASK
        if only_rotated:
            objects.set_corners(geometry.corner_points(objects.xywh[-1])[None], np.array([-1]))
        return objects
    row = rng.integers(len(objects))
    rows, pose = np.array([row]), objects.extra.value(KEYPOINTS, row)
    is_boxed = not objects.flags[row] & Flag.BOX_FROM_MASK
    if kind == "reshape" and objects.mask[row]:
        mask = objects.mask[row] = Polygons(rng.integers(99, size=(rng.integers(1, 4), 8)).tolist())
        objects.xywh[row], objects.area[row] = mask.bounds(), mask.area
    elif kind == "resize" and not only_rotated:
        set_box(objects, row, corners)
    elif kind == "rotate" and not objects.mask[row] and is_boxed:
        turned = geometry.rotated_corners(boxes.from_corners(corners), rng.uniform(1, 359), 0.5)
        objects.set_corners(turned[None], rows)
    elif kind == "move" and objects.mask[row]:
        dx, dy = rng.uniform(-4, 4, 2)
        mask = objects.mask[row] = objects.mask[row].moved(dx, dy)
        if is_boxed:
            set_box(objects, row, np.add(boxes.corners(objects.xywh[row]), [dx, dy, dx, dy]))
        else:
            objects.xywh[row], objects.area[row] = mask.bounds(), mask.area
    elif kind == "attribute":
        new = [{"Note": 'a, "b" & <c>'}, {"alpha": 0.5}, {"seen": True}][rng.integers(3)]
        own = (objects.extra.value(ATTRIBUTES, row) or {}) | new
        objects.put(ATTRIBUTES, ATTRIBUTES.of([own]), rows)
    elif kind == "point" and pose and is_boxed:
        pose[-1] = [*rng.uniform(1, 99, 2).round(2), 2] if rng.random() < 0.7 else [0, 0, 0]
        objects.put(KEYPOINTS, KEYPOINTS.of([pose]), rows)
    elif kind == "label":
        objects.label[row] = rng.integers(len(classes))
    elif kind == "new label":
        classes.append(f'né & "<{len(classes)}>": #')
        objects.label[row] = len(classes) - 1
    elif kind in ("crowd", "delete"):
        objects.flags[row] ^= Flag.CROWD if kind == "crowd" else Flag.DELETED
    return objects


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("case", CASES)
def test_saved_files_read_back_exactly(case, seed, tmp_path):
    rng = np.random.default_rng(seed)
    inputs = case(tmp_path)
    originals = snapshot(tmp_path)
    project = load(inputs)
    side, classes = project.sides[-1], list(project.classes)
    history = [side.objects]
    for _ in range(8):
        for _ in range(rng.integers(1, 6)):
            objects = edited(project, history[-1], classes, rng)
            if not losses_of(side.source, objects, classes):
                history.append(objects)
        if rng.random() < 0.3 and len(history) > 1:
            del history[rng.integers(1, len(history)) :]
        before = snapshot(tmp_path)
        written = save_source(side.source, history[-1], classes)
        after = snapshot(tmp_path)
        assert set(written) == {p for p in before | after if before.get(p) != after.get(p)}

        again = load(inputs)
        found = live_rows(again, again.sides[-1].objects, again.classes)
        assert_same(found, live_rows(project, history[-1], classes))
        assert again.sides[-1].left_out == side.left_out

    save_source(side.source, history[0], classes)
    assert snapshot(tmp_path) == originals
    for backup in tmp_path.rglob("*.bak"):
        assert backup.read_bytes() == originals[backup.with_suffix("").with_suffix("")]


@pytest.mark.parametrize("case", CASES)
def test_a_set_reopens_without_any_valid_record(case, tmp_path):
    inputs = case(tmp_path)
    project = load(inputs)
    side = project.sides[-1]
    side.objects.set_flag(Flag.DELETED, True)
    save_source(side.source, side.objects, project.classes)
    again = load([Input(inputs[0].path)] if len(inputs) == 1 else inputs)
    assert (len(again.sides[-1].objects), again.images.names) == (0, project.images.names)


@pytest.mark.parametrize("case", CASES)
def test_a_new_coco_file_holds_everything(case, tmp_path):
    rng = np.random.default_rng(0)
    project = load(case(tmp_path))
    objects, classes = project.sides[-1].objects, list(project.classes)
    for _ in range(30):
        objects = edited(project, objects, classes, rng)
    draft("coco", project.sides[-1].source, objects, classes).write(tmp_path / "new.json")

    again = load([Input(tmp_path / "new.json")])
    objects.set_flag(Flag.BOX_FROM_MASK, objects.has(Flag.BOX_FROM_MASK) & objects.has(Flag.SCORED))
    assert again.images.names == project.images.names
    found = live_rows(project, again.sides[0].objects, again.classes)
    expected = live_rows(project, objects, classes)
    for at, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
        if ours.mask and not theirs.mask:  # in a set with masks, pycocotools needs one of each
            assert np.allclose(ours.mask.bounds(), theirs.xywh)
            ours = ours._replace(mask=None, flags=ours.flags & ~Flag.MASKED)
        if theirs.corners and not ours.corners:  # an angle of 0
            ours = ours._replace(corners=geometry.corner_points(ours.xywh).tolist())
        if again.sides[0].objects.have(KEYPOINTS).any():  # poses state their box and area
            ours = ours._replace(
                area=theirs.area, flags=ours.flags | theirs.flags & Flag.BOX_FROM_MASK
            )
        found[at] = ours._replace(layer=theirs.layer)
    assert_same(found, expected)

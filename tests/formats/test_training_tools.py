"""Saved and exported COCO and YOLO files load in the tools that train on them, shape for shape."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import labelproof
from tests.formats.samples import annotation, dataset, photo, write

SIZE = np.array([200, 100])
LOADER = """
import json, sys
from ultralytics.data import YOLODataset, utils

utils.check_font = lambda *_: None
found = {}
for name, (tool, path, kind) in json.loads(sys.argv[1]).items():
    shapes = found[name] = {}
    if tool == "ultralytics":
        data = utils.check_det_dataset(path, autodownload=False)
        for split in {data["train"], data["val"]}:
            for image in YOLODataset(split, data=data, task=kind, augment=False).labels:
                points = image["keypoints"]
                shapes[image["im_file"].rpartition("/")[2]] = [
                    {
                        "label": data["names"][int(label)],
                        "centred": image["bboxes"][at].tolist(),
                        "outline": image["segments"][at].tolist() if image["segments"] else None,
                        "keypoints": None if points is None else points[at].tolist(),
                    }
                    for at, label in enumerate(image["cls"].ravel())
                ]
    else:
        import datumaro

        loaded = datumaro.Dataset.import_from(path, kind)
        names = loaded.categories()[datumaro.AnnotationType.label]
        for item in loaded:
            shapes[item.id + ".jpg"] = [
                [type(a).__name__, names[a.label].name, list(map(float, a.points)), a.attributes]
                for a in item.annotations
            ]
print(json.dumps(found))
"""
YOLO_ROWS = {
    "detect": ("", "0 .5 .5 .2 .4"),
    "segment": ("", "0 .1 .1 .5 .1 .3 .6"),
    "obb": ("", "0 .5 .3 .55 .4 .45 .6 .4 .5"),
    "pose": ("kpt_shape: [2, 3]", "0 .5 .5 .2 .4 .5 .5 2 0 0 0"),
    "pose of two columns": ("kpt_shape: [2, 2]", "0 .5 .5 .2 .4 .5 .5 -0.001 -0.001"),
}
POINTS = [15, 25, 2, 0, 0, 0, 20.5, 30, 1]
COCO_FIELDS = {
    "detect": {"attributes": {"occluded": True}},
    "segment": {"segmentation": [[10, 20, 40, 20, 10, 60]]},
    "obb": {"attributes": {"rotation": 30.0}},
    "pose": {"keypoints": POINTS, "num_keypoints": 2},
}
EXPORTS = {"detect": "yolo", "segment": "yolo", "obb": "yolo-obb", "pose": "yolo-pose"}


def edited(path):
    review = labelproof.open(path)
    review.move(review.ground_truth.objects(0), 4, 2)
    review.add_box(0, "dog", (120, 10, 160, 50))
    review.save()
    return review


def yolo_set(folder, settings, row):
    for split, name in (("train", "a"), ("val", "b")):
        photo(folder / f"images/{split}/{name}.jpg")
        write(folder / f"labels/{split}/{name}.txt", row)
    config = f"train: images/train\nval: images/val\nnames: [cat, dog]\n{settings}"
    return write(folder / "data.yaml", config)


def coco_set(folder, fields):
    """Its second object is a plain box, which reaches far beyond its image."""
    records = [annotation(id=1, **fields), annotation(2, id=2, bbox=[150, 20, 300, 40])]
    usual = {"area": 1200, "iscrowd": 0, "segmentation": []}
    usual |= {"keypoints": [0] * 9, "num_keypoints": 0} if "keypoints" in fields else {}
    content = dataset([usual | record for record in records])
    for category in content["categories"]:
        category |= {"keypoints": ["a", "b", "c"], "skeleton": []}
    for image, split in zip(content["images"], ("train", "val"), strict=True):
        image["split"] = split
        photo(folder / "images" / split / image["file_name"])
    return write(folder / "annotations/instances_default.json", content | {"info": {}})


@pytest.fixture(scope="module")
def loaded(readers, tmp_path_factory):
    """By name, a review and what another tool reads of the files that it wrote."""
    root, reviews, jobs = tmp_path_factory.mktemp("tools"), {}, {}
    for kind, content in YOLO_ROWS.items():
        path = yolo_set(root / kind, *content)
        reviews[f"saved {kind}"] = edited(path)
        jobs[f"saved {kind}"] = "ultralytics", str(path), kind.split()[0]
    for kind, fields in COCO_FIELDS.items():
        review = edited(path := coco_set(root / f"coco-{kind}", fields))
        reviews[f"coco {kind}"] = reviews[f"exported {kind}"] = review
        own = "coco_person_keypoints" if kind == "pose" else "coco_instances"
        jobs[f"coco {kind}"] = "datumaro", str(path), own
        target = review.save_as(root / f"exported-{kind}", format=EXPORTS[kind])
        shutil.copytree(path.parents[1] / "images", target / "images")
        jobs[f"exported {kind}"] = "ultralytics", str(target / "data.yaml"), kind
    settings = os.environ | {"YOLO_CONFIG_DIR": str(root)}
    words = [readers, "-c", LOADER, json.dumps(jobs)]
    found = json.loads(subprocess.check_output(words, env=settings).splitlines()[-1])
    return {name: (review, found[name]) for name, review in reviews.items()}


@pytest.mark.parametrize(
    "name", [*(f"saved {kind}" for kind in YOLO_ROWS), *(f"exported {kind}" for kind in EXPORTS)]
)
def test_ultralytics(loaded, name):
    review, found = loaded[name]
    assert sorted(found) == ["a.jpg", "b.jpg"]
    for at, image in enumerate(sorted(found)):
        for ours, theirs in zip(review.ground_truth.objects(at), found[image], strict=True):
            centre, size = np.reshape(theirs["centred"], (2, 2)) * SIZE
            box = np.minimum(ours.box, np.tile(SIZE, 2))
            assert [*(centre - size / 2), *(centre + size / 2)] == pytest.approx(box, abs=0.01)
            assert theirs["label"] == ours.label
            assert bool(theirs["outline"]) == ("segment" in name or "obb" in name)
            if (outline := ours.polygons[0] if ours.has_mask else ours.corners) is not None:
                assert theirs["outline"] * SIZE == pytest.approx(outline, abs=0.01)
            if "pose" in name:
                points = np.array(theirs["keypoints"])
                own = np.zeros_like(points) if ours.keypoints is None else ours.keypoints
                assert (labelled := points[:, 2] > 0).tolist() == (own[:, 2] > 0).tolist()
                assert points[labelled, :2] * SIZE == pytest.approx(own[labelled, :2], abs=0.01)


def test_datumaro(loaded):
    def shapes(kind):
        return {(each[0], each[1]): each[2:] for each in loaded[f"coco {kind}"][1]["a.jpg"]}

    box, attributes = shapes("detect")["Bbox", "cat"]
    assert (box, attributes["occluded"]) == ([14, 22, 44, 62], True)
    assert shapes("segment")["Polygon", "cat"][0] == [14, 22, 44, 22, 14, 62]
    assert len(shapes("segment")["Polygon", "dog"][0]) == 8
    box, attributes = shapes("obb")["Bbox", "cat"]
    assert [*box, attributes["rotation"]] == pytest.approx([14, 22, 44, 62, 30], abs=1e-4)
    assert shapes("pose")["Points", "cat"][0] == [19, 27, 0, 0, 24.5, 32]


@pytest.mark.parametrize(("kind", "iou_type"), [("segment", "segm"), ("pose", "keypoints")])
@pytest.mark.parametrize("made_by", ["saving", "exporting"])
def test_pycocotools(tmp_path, kind, iou_type, made_by):
    if made_by == "saving":
        records = [annotation(id=1, area=600, iscrowd=0, **COCO_FIELDS[kind])]
        edited(path := write(tmp_path / "gt.json", dataset(records) | {"info": {}}))
    else:
        settings, row = YOLO_ROWS[kind]
        review = labelproof.open(yolo_set(tmp_path, settings, f"{row}\n1 .8 .8 .1 .1"))
        path = review.save_as(tmp_path / "gt.json", format="coco")
    truth = COCO(path)
    results = [record | {"score": 1} for record in truth.dataset["annotations"]]
    evaluator = COCOeval(truth, truth.loadRes(results), iou_type)
    evaluator.params.kpt_oks_sigmas = np.full(len(results[0].get("keypoints", ())) // 3, 0.1)
    evaluator.evaluate()
    evaluator.accumulate()
    evaluator.summarize()
    assert evaluator.stats[0] == pytest.approx(1)

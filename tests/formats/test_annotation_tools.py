"""What we save and export, as labelme, Datumaro and Label Studio's SDK read it."""

import json
import subprocess

import numpy as np
import pytest

import labelproof
from labelproof.data.masks import Runs
from labelproof.formats import EXPORTS
from tests.formats import cases
from tests.formats.samples import dataset, opened, photo, result, write
from tests.sources import save_source

READER = """
import json, sys
from pathlib import Path
import numpy as np


def bounds(points):
    points = np.reshape(points, (-1, 2))
    return [*points.min(axis=0).tolist(), *points.max(axis=0).tolist()]


def pixel_bounds(mask, left=0, top=0):
    rows, columns = np.nonzero(mask)
    x, y = columns + left, rows + top
    return bounds([[x.min(), y.min()], [x.max() + 1, y.max() + 1]])


def with_labelme(path, form):
    from labelme import LabelFile

    for file in sorted(Path(path).glob("*.json")):
        for shape in LabelFile(str(file)).shapes:
            if shape["shape_type"] == "mask":
                yield file.stem, shape["label"], pixel_bounds(shape["mask"], *shape["points"][0])
            elif shape["shape_type"] != "point":
                yield file.stem, shape["label"], bounds(shape["points"])


def with_datumaro(path, form):
    import datumaro

    found = datumaro.Dataset.import_from(path, form)
    names = found.categories()[datumaro.AnnotationType.label]
    for item in found:
        for own in item.annotations:
            if own.type.name in ("bbox", "polygon", "mask"):
                box = pixel_bounds(own.image) if own.type.name == "mask" else bounds(own.points)
                yield item.id, names[own.label].name, box


def with_label_studio(path, form):
    from label_studio_sdk.converter import Converter, brush, utils

    controls = {"label": "Rectangle", "polygon": "Polygon", "brush": "Brush"}
    tags = "".join(
        f'<{kind}Labels name="{name}" toName="image"><Label value="cat"/></{kind}Labels>'
        for name, kind in controls.items()
    )
    config = f'<View><Image name="image" value="$image"/>{tags}</View>'
    for item in Converter(config, None, download_resources=False).iter_from_json_file(path):
        for value in (value for own in item["output"].values() for value in own):
            size = value["original_width"], value["original_height"]
            if "rle" in value:
                box = pixel_bounds(brush.decode_rle(value["rle"]).reshape(*size[::-1], 4)[..., 3])
            elif "points" in value:
                box = bounds(np.multiply(value["points"], size) / 100)
            else:
                box = bounds(utils.convert_annotation_to_yolo_obb(value, normalize=False))
            yield Path(item["input"]["image"]).stem, value[value["type"].lower()][0], box


found = {}
for key, (path, form) in json.load(sys.stdin).items():
    read = {"labelme": with_labelme, "label-studio": with_label_studio}.get(form, with_datumaro)
    try:
        found[key] = list(read(path, form))
    except Exception as error:
        found[key] = repr(error)
print(json.dumps(found, default=float))
"""
BLOB = Runs.from_patch(np.tri(12, dtype=bool), 30, 40, (200, 100))
READ_AS = {
    "labelme": "labelme",
    "cvat": "cvat",
    "label-studio": "label-studio",
    "voc": "voc_detection",
}
JOBS = [f"{form} {step}" for form in READ_AS for step in ("exported", "saved")]
JOBS += ["datumaro saved", "brush saved", "kitti exported"]


def source_set(folder):
    for name in ("a.jpg", "b.jpg"):
        photo(folder / "photos" / name)
    shapes = [
        {"bbox": [10, 20, 30, 40], "attributes": {"colour": "red", "occluded": True, "age": 3}},
        {"bbox": [10, 10, 50, 40], "segmentation": [[10, 10, 60, 12, 30, 50]], "category_id": 2},
        {
            "bbox": [30, 40, 12, 12],
            "segmentation": {"size": [100, 200], "counts": BLOB.counts.decode()},
        },
    ]
    records = [result(at // 2 + 1, score=None) | own for at, own in enumerate(shapes)]
    content = dataset(records, categories={1: "cat", 2: "stop sign"})
    return labelproof.open(write(folder / "gt.json", content), images=folder / "photos")


def as_we_read(path):
    review = labelproof.open(path)
    objects = (
        own for image in range(len(review.images)) for own in review.ground_truth.objects(image)
    )
    return [(own.image[0], own.label, own.box) for own in objects]


def edit(path, rotate):
    review = labelproof.open(path)
    first = review.ground_truth.objects(0)[0]
    review.move(first, 3, 4)
    review.set_attribute(first, "colour", "blue")
    review.set_label(first, "owl")
    review.add_box(1, "cat", (100, 10, 140, 30))
    if rotate:
        review.rotate(first, 30)
    review.save()


def written(job, folder):
    """The path that we read, the one that the tool reads, and the tool's name for the format."""
    form, step = job.split()
    if form == "datumaro":
        path = cases.datumaro(folder)[0].path
        content = json.loads(path.read_text()) | {"dm_format_version": "1.0"}
        listed = content["items"][0]["annotations"]
        content["items"][0]["annotations"] = [listed[0], listed[2], *listed[4:7]]
        edit(write(path, content), rotate=False)
        return path, folder, form
    if form == "brush":
        full = cases.brush(80_000, f"111{39_999:016b}11111111" * 2) | {"from_name": "brush"}
        task = {"id": 1, "data": {"image": "a.jpg"}, "annotations": [{"result": [full]}]}
        project = opened(path := write(folder / "gt.json", [task]))
        objects = project.sides[0].objects
        objects.mask[0], objects.xywh[0] = BLOB, BLOB.bounds()
        save_source(project.sides[0].source, objects, project.classes)
        return path, path, "label-studio"
    path = (
        folder
        / "out"
        / (f"default{EXPORTS[form].suffix}" if form != "kitti" else "default/label_2")
    )
    source_set(folder).save_as(path, format=form, photos=None if form == "labelme" else "copy")
    if step == "saved":
        edit(path, rotate=form in ("labelme", "label-studio"))
    return path, folder / "out" if form == "kitti" else path, READ_AS.get(form, "kitti_detection")


@pytest.fixture(scope="module")
def readings(readers, tmp_path_factory):
    made = {job: written(job, tmp_path_factory.mktemp("tool")) for job in JOBS}
    asked = json.dumps({job: (str(path), form) for job, (_, path, form) in made.items()})
    done = subprocess.run(
        [readers, "-c", READER], input=asked, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    theirs = json.loads(done.stdout.splitlines()[-1])
    return {job: (as_we_read(path), theirs[job]) for job, (path, _, _) in made.items()}


@pytest.mark.parametrize("job", JOBS)
def test_the_tool_reads_the_same_objects(job, readings):
    assert isinstance(readings[job][1], list), readings[job][1]
    ours, theirs = (
        sorted(map(tuple, found), key=lambda row: (*row[:2], *row[2])) for found in readings[job]
    )
    assert ours
    assert [row[:2] for row in theirs] == [row[:2] for row in ours]
    assert np.allclose([row[2] for row in theirs], [row[2] for row in ours], atol=1e-3)

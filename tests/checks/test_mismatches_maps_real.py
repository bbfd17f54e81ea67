"""Label maps from the public test data."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import labelproof
from labelproof.checks.mismatches import suggest_class_map
from labelproof.formats.maps.value_tables import standard_table
from tests.checks.mismatch_cases import COCO_IDS, found_in, repair, sides_of
from tests.checks.test_mismatches_maps import (
    Maps,
    as_jpeg,
    assert_repaired,
    boxed,
    codes_of,
    figure,
    scaled,
)

COCO = "coco-val2017-100/"
PANOPTIC = COCO + "panoptic/panoptic_val2017.json", COCO + "derived/panoptic_simulated.json"
SEMANTIC = COCO + "semantic/masks/val2017", COCO + "derived/semantic_simulated"
ADE = "ade20k-sample/annotations", "ade20k-sample/predictions"
DETR = COCO + "derived/detr_r50_800px.json"
IMAGES = 10


def read(folder, count=IMAGES):
    return [np.asarray(Image.open(path)) for path in sorted(folder.glob("*.png"))[:count]]


def as_indices(table):
    """Turns a standard's ids into positions among them, and other values into 255."""
    ids, lookup = sorted(standard_table(table).names), np.full(256, 255, np.uint8)
    lookup[ids] = range(len(ids))
    return lookup.__getitem__


@pytest.mark.parametrize(
    "paths",
    [
        PANOPTIC,
        SEMANTIC,
        ADE,
        (PANOPTIC[0], SEMANTIC[1]),
        (PANOPTIC[0], DETR),
        (COCO + "derived/instances.json", PANOPTIC[1]),
        ("panopticapi-sample/panoptic_examples.json",),
    ],
)
def test_clean_sets_are_not_blocked(shared_data, paths):
    assert found_in(labelproof.open(*(shared_data / path for path in paths), as_is=True)) == []


def test_twelve_voc_models_are_blocked_only_for_their_size(shared_data):
    """Four of them wrote 504×368 for a photo of 500×366, which cannot be scored as it is."""
    folder, sizes = shared_data / "voc-semantic/tramac", []
    for path in (folder / "runs").iterdir():
        review = labelproof.open(folder / "test_mask.png", path, as_is=True)
        with Image.open(path) as picture:
            sizes.append(picture.size)
        if picture.size == (500, 366):
            assert found_in(review) == []
        else:
            assert codes_of(repair(review)) == {"image-size"}
            assert found_in(review) == []
    assert (len(sizes), sizes.count((500, 366))) == (12, 8)


CORRUPTIONS = {
    "reduced zero label": (ADE, "class-mapping", lambda p: p - 1),
    "one too high": (ADE, "class-mapping", lambda p: p + 1),
    "mirrored": (ADE, "box-flip", np.fliplr),
    "letterbox": (ADE, "image-size", boxed(1024)),
    "indices": (SEMANTIC, "class-mapping", as_indices("coco")),
    "turned, one too low": (SEMANTIC, "box-flip class-mapping", lambda p: np.rot90(p) - 1),
}


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_semantic_maps_are_repaired(shared_data, tmp_path, name):
    folders, codes, change = CORRUPTIONS[name]
    maps = Maps(*(read(shared_data / folder) for folder in folders))
    clean = figure(maps.open(tmp_path / "clean", ignore=0))
    assert_repaired(maps.changed(change).open(tmp_path, ignore=0), codes, clean)


@pytest.mark.parametrize("change", [as_jpeg, scaled(1.5, Image.Resampling.BILINEAR)])
def test_interpolation_is_noticed(shared_data, tmp_path, change):
    maps = Maps(*(read(shared_data / folder) for folder in ADE)).changed(change)
    assert codes_of(found_in(maps.open(tmp_path))) - {"image-size"} == {"mask-interpolated"}


@pytest.mark.parametrize("order", ["train ids", "label ids"])
def test_cityscapes_ids(shared_data, tmp_path, order):
    label_ids = [p[::4, ::4] for p in read(shared_data / "cityscapes-sample/test_label", 6)]
    train_ids, table = list(map(as_indices("cityscapes"), label_ids)), "cityscapes"
    maps = Maps(label_ids, train_ids)
    if order == "label ids":
        maps, table = Maps(train_ids, label_ids), "cityscapes-train"
    review = maps.changed(lambda p: np.roll(p, 1, axis=1)).open(tmp_path, gt_classes=table)
    same = replace(maps, predicted=[np.roll(p, 1, axis=1) for p in maps.truth])
    clean = same.open(tmp_path / "clean", gt_classes=table)
    assert found_in(clean) == []
    (mismatch,) = assert_repaired(review, "class-mapping", figure(clean))
    assert f"Cityscapes {order}" in mismatch.repair


def panoptic_copy(source, target, change=np.asarray, renumber=int):
    dataset = json.loads(source.read_text())
    annotations = sorted(dataset["annotations"], key=lambda a: a["image_id"])[:IMAGES]
    kept = {annotation["image_id"] for annotation in annotations}
    target.with_suffix("").mkdir()
    for annotation in annotations:
        pixels = np.asarray(Image.open(source.with_suffix("") / annotation["file_name"]))
        path = target.with_suffix("") / annotation["file_name"]
        Image.fromarray(change(pixels)).save(path, compress_level=1)
        for segment in annotation["segments_info"]:
            segment["category_id"] = int(renumber(segment["category_id"]))
    images = [image for image in dataset.get("images", []) if image["id"] in kept]
    target.write_text(json.dumps(dataset | {"annotations": annotations, "images": images}))
    return target


@pytest.mark.parametrize(
    ("codes", "change", "renumber"),
    [
        ("box-flip class-mapping", np.flipud, as_indices("coco")),
        ("image-size", scaled(1.25), int),
    ],
)
def test_panoptic_maps_are_repaired(shared_data, tmp_path, codes, change, renumber):
    truth = panoptic_copy(shared_data / PANOPTIC[0], tmp_path / "gt.json")
    clean, corrupt = (
        labelproof.open(truth, panoptic_copy(shared_data / PANOPTIC[1], path, *how), as_is=True)
        for path, how in ((tmp_path / "a.json", ()), (tmp_path / "b.json", (change, renumber)))
    )
    assert_repaired(corrupt, codes, figure(clean))


def test_results_are_diagnosed_against_a_panoptic_ground_truth(shared_data, tmp_path):
    results = json.loads((shared_data / DETR).read_text())
    for result in results:
        x, y, width, height = result["bbox"]
        result["bbox"] = [x, y, x + width, y + height]
        result["category_id"] = COCO_IDS.index(result["category_id"])
    (tmp_path / "pred.json").write_text(json.dumps(results))
    review = labelproof.open(shared_data / PANOPTIC[0], tmp_path / "pred.json", as_is=True)
    rows = suggest_class_map(review.images, review.classes, sides_of(review))
    assert review.classes[max(rows, key=lambda row: row.support).suggested] == "person"
    assert codes_of(repair(review)) == {"box-convention", "class-mapping"}

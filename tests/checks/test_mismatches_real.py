"""The demo, and real predictions from the public test data."""

import json

import numpy as np
import pytest

from labelproof.demo import write_demo
from labelproof.formats import Input, load
from tests.checks import mismatch_cases as cases
from tests.checks.mismatch_cases import COCO_IDS, Pair, assert_repaired, average_precision, found_in

COCO = "coco-val2017-100/derived/instances.json"
DETR = "coco-val2017-100/derived/detr_r50_800px.json"
SIMULATED = "coco-val2017-100/derived/masks_simulated.json"
FAKE = "coco-val2014-fake100/instances_val2014_"
PADILLA = "padilla-voc100/"
RESULTS = {
    "detr 800": (COCO, DETR),
    "detr 416": (COCO, DETR.replace("800", "416")),
    "fake": (f"{FAKE}100.json", f"{FAKE}fakebbox100_results.json"),
}
CLEAN = [
    *RESULTS.values(),
    (COCO, SIMULATED),
    (COCO, "coco-val2017-100/yolo_det"),
    ("coco-val2017-100/yolo_seg", DETR),
    (f"{FAKE}100.json", f"{FAKE}fakesegm100_results.json"),
    (f"{PADILLA}gts/pascalvoc_format", f"{PADILLA}dets/rel_xywh"),
    (f"{PADILLA}gts/yolo_format", f"{PADILLA}dets/coco_format"),
    ("roboflow-yolo/cells/data.yaml",),
    ("dota-obb/dota8.yaml",),
]


def opened(folder, *paths):
    return load([Input(folder / path) for path in paths])


def padilla(folder):
    """Its detections are a whole dataset, with ids of their own."""
    project = opened(folder / PADILLA, "gts/coco_format_v1", "dets/coco_format")
    truth, found = project.sides[0].source, project.sides[1].objects
    ids = truth.binding.image_ids, [truth.binding.key_of[name] for name in project.classes]
    rows = zip(found.image, found.label, found.xywh.tolist(), found.score.tolist(), strict=True)
    results = [
        {"image_id": ids[0][image], "category_id": ids[1][label], "bbox": box, "score": score}
        for image, label, box, score in rows
    ]
    return Pair(json.loads(truth.path.read_text()), results)


@pytest.mark.parametrize("paths", CLEAN, ids=" ".join)
def test_clean_sets_have_no_mismatch(shared_data, paths):
    assert found_in(opened(shared_data, *paths)) == []


@pytest.mark.parametrize(("turn", "name"), list(enumerate([*RESULTS, "padilla"])))
def test_corrupted_boxes(shared_data, tmp_path, turn, name):
    """The sets take turns with the corruptions."""
    pair = (
        Pair.read(*(shared_data / p for p in RESULTS[name]))
        if name in RESULTS
        else padilla(shared_data)
    )
    clean = average_precision(pair.open(tmp_path))
    for codes, change in list(cases.IN_COCO.values())[turn::4]:
        assert_repaired(pair.with_boxes(change).open(tmp_path), codes, clean)


@pytest.mark.parametrize(
    "change",
    [lambda key: key - 1, COCO_IDS.index, lambda key: COCO_IDS.index(key) + 1],
    ids=["off by one", "80 indices", "80 indices from one"],
)
def test_corrupted_classes(shared_data, tmp_path, change):
    pair = Pair.read(shared_data / COCO, shared_data / DETR)
    project = pair.with_classes(change).open(tmp_path)
    assert_repaired(project, "class-mapping", average_precision(pair.open(tmp_path)))


def test_a_shuffled_list_of_eighty_needs_a_person(shared_data, tmp_path):
    shuffled = dict(zip(COCO_IDS, np.random.default_rng(0).permutation(COCO_IDS), strict=True))
    pair = Pair.read(shared_data / COCO, shared_data / DETR).with_classes(shuffled.get)
    (mismatch,) = found_in(pair.open(tmp_path))
    assert (mismatch.codes, mismatch.blocking, mismatch.repair) == (("class-mapping",), True, None)


def test_coco_ids_against_yolo_labels(shared_data, tmp_path):
    pair = Pair.read(shared_data / COCO, shared_data / DETR).with_classes(COCO_IDS.index)
    (tmp_path / "indices.json").write_text(json.dumps(pair.results))
    labels = "coco-val2017-100/yolo_det"
    clean = average_precision(opened(shared_data, labels, tmp_path / "indices.json"))
    project = opened(shared_data, labels, DETR)
    assert found_in(project) == []  # the numbering is a known one, and is read as such
    assert average_precision(project) == clean


def test_letterboxed_masks(shared_data, tmp_path):
    pair = Pair.read(shared_data / COCO, shared_data / SIMULATED)
    pair = Pair(pair.truth, pair.results[::4])
    project = pair.with_masks(lambda bitmap: cases.boxed(bitmap, 640)).open(tmp_path)
    clean = average_precision(pair.open(tmp_path), "masks")
    assert_repaired(project, "image-size box-scale", clean, "masks")


def test_the_demo(tmp_path):
    demo = write_demo(tmp_path / "demo")
    pair = Pair.read(demo.ground_truth, demo.predictions)
    project = pair.open(tmp_path, photos=demo.images)
    assert found_in(project) == []
    spoilt = pair.with_boxes(cases.IN_COCO["stretched xyxy"][1]).with_classes(lambda key: key - 1)
    codes = "box-convention box-scale class-mapping"
    assert_repaired(spoilt.open(tmp_path), codes, average_precision(project))

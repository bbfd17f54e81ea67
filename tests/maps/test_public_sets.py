"""Every public set of label maps, through the command line."""

import json

import pytest

from labelproof.cli import main

COCO, FIXTURES = "coco-val2017-100/", "format-fixtures/datumaro/"
LABELME = "labelme-examples/instance_segmentation/data_dataset_voc/"
SETS = {
    "ade20k-sample/annotations": 3,
    "cityscapes-sample/test_inst": 15,
    "cityscapes-sample/train_label": 8,
    COCO + "panoptic": 100,
    COCO + "semantic": 100,
    COCO + "derived/panoptic_simulated.json": 100,
    COCO + "derived/semantic_simulated": 100,
    FIXTURES + "camvid": 4,
    FIXTURES + "cityscapes/dataset": 4,
    FIXTURES + "cityscapes/train_dataset": 4,
    FIXTURES + "coco/coco/annotations/panoptic_train.json": 1,
    FIXTURES + "coco/coco_panoptic/annotations/panoptic_val.json": 1,
    FIXTURES + "open_images/v6/masks": 1,
    FIXTURES + "voc/voc_dataset1/SegmentationClass": 1,
    "format-fixtures/labelformat/semantic_segmentation/pascalvoc": 2,
    LABELME + "SegmentationClass": 3,
    LABELME + "SegmentationObject": 3,
    "panopticapi-sample/panoptic_examples.json": 2,
    "voc-semantic/grey_ids": 1,
    "voc-semantic/tramac/runs": 12,
}
REFUSED = {
    FIXTURES + "labelme/Masks": "mask-values",
    FIXTURES + "coco/coco_panoptic/annotations/panoptic_train.json": "image-size",
    "panopticapi-sample/panoptic_examples_2ch_format": "mask-values",
}


def run(capsys, *words):
    return main([*map(str, words), "--json"]), json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("name", SETS)
def test_a_set_is_sound_and_agrees_with_itself(name, shared_data, capsys):
    status, checked = run(capsys, "check", shared_data / name)
    assert (status, checked["counts"]["images"]) == (0, SETS[name])
    status, scored = run(capsys, "eval", shared_data / name, shared_data / name)
    assert (status, scored["metrics"].get("PQ", scored["metrics"].get("mIoU"))) == (0, 1)


@pytest.mark.parametrize("name", REFUSED)
def test_a_set_that_cannot_be_scored_says_why(name, shared_data, capsys):
    assert run(capsys, "check", shared_data / name)[0] == 1
    status, refusal = run(capsys, "eval", shared_data / name, shared_data / name)
    assert (status, {finding["code"] for finding in refusal["findings"]}) == (2, {REFUSED[name]})

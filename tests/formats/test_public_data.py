import numpy as np
import pytest

import labelproof
from tests.formats.samples import opened, summary


def assert_same_boxes(ours, theirs, tolerance):
    ours, theirs = (
        sorted(rows, key=lambda r: (*r[:2], *np.round(r[2]))) for rows in (ours, theirs)
    )
    assert [row[:2] for row in ours] == [row[:2] for row in theirs]
    assert np.allclose([r[2] for r in ours], [r[2] for r in theirs], rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("folder", "tolerance"),
    [
        ("coco_format_v1", 0),
        ("coco_format_v2", 0),
        ("yolo_format", 1e-3),
        ("cvat_format", 0),
        ("openimages_format", 1e-3),
    ],
)
def test_one_ground_truth_in_several_formats(shared_data, folder, tolerance):
    truths = shared_data / "padilla-voc100/gts"
    project = opened(truths / "pascalvoc_format", truths / folder)
    assert len(summary(project)) == 273
    assert_same_boxes(summary(project), summary(project, 1), tolerance)


def test_detections_with_the_score_second(shared_data):
    names = ("gts/yolo_format", "dets/rel_xywh", "dets/coco_format")
    project = opened(*(shared_data / "padilla-voc100" / name for name in names))
    assert_same_boxes(summary(project, 1), summary(project, 2), 1e-3)


@pytest.mark.parametrize(
    ("path", "form", "images", "objects"),
    [
        ("coco-val2017-100/derived/instances.json", "coco", 100, 712),
        ("coco-val2017-100/yolo_det/config.yaml", "yolo", 100, 709),
        ("coco-val2017-100/yolo_seg", "yolo", 100, 712),
        ("coco-val2017-100/yolo_pose", "yolo-pose", 100, 186),
        ("roboflow-yolo/cells/data.yaml", "yolo", 6, 893),
        ("roboflow-yolo/ships", "yolo", 63, 82),
        ("dota-obb/dota8.yaml", "yolo-obb", 8, 133),
        ("labelme-examples/instance_segmentation/data_annotated", "labelme", 3, 12),
        ("padilla-voc100/gts/imagenet_format", "voc", 100, 273),
    ],
)
def test_sets_open_with_their_photos(shared_data, path, form, images, objects):
    project = opened(shared_data / path)
    side = project.sides[0]
    assert (side.source.format, len(project.images), len(side.objects)) == (form, images, objects)
    assert all(project.images.photos)


@pytest.mark.parametrize("folder", ["abs_xywh", "abs_xyx2y2"])
def test_detections_as_plain_text(shared_data, folder):
    names = ("gts/pascalvoc_format", f"dets/{folder}", "dets/coco_format")
    project = opened(*(shared_data / "padilla-voc100" / name for name in names))
    assert_same_boxes(summary(project, 1), summary(project, 2), 0)


def test_labelme_against_voc(shared_data):
    truths = shared_data / "padilla-voc100/gts"
    project = opened(truths / "labelme_format", truths / "pascalvoc_format")
    assert_same_boxes(summary(project), summary(project, 1), 0)


def test_plain_text_gives_the_voc_figure(shared_data):
    paths = (shared_data / "cartucho-map" / name for name in ("ground-truth", "detection-results"))
    assert labelproof.open(*paths, protocol="voc").metrics["mAP"] == pytest.approx(
        0.310477, abs=1e-6
    )


def test_every_format_gives_the_same_figures(shared_data):
    """The YOLO labels are rounded, which moves an overlap across a threshold."""
    folder = shared_data / "padilla-voc100"
    truths = [path for path in (folder / "gts").iterdir() if path.name != "labelme_format"]
    pairs = [(truth, folder / "dets/abs_xywh") for truth in truths]
    pairs += [(folder / "gts/cvat_format", found) for found in (folder / "dets").iterdir()]
    figures = [labelproof.open(*pair).metrics["AP"] for pair in pairs]
    assert figures == pytest.approx([figures[0]] * 11, abs=1e-4)

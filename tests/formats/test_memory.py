import copy
import json
from types import SimpleNamespace

import numpy as np
import pytest
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

import labelproof
from labelproof.formats.memory import Named
from tests.benchmarks.epoch import arrays_of, torchmetrics
from tests.benchmarks.generate import generate
from tests.formats.samples import annotation, dataset, result, write

BOXES = np.array([[10, 20, 40, 60], [50, 5, 90, 45]], np.float32)
MASKS = np.zeros((2, 100, 200), bool)
MASKS[0, 20:60, 10:40] = MASKS[1, 5:45, 50:90] = True


class Tensor:
    """Like one on a GPU that needs its gradient: it must be detached and moved."""

    def __init__(self, values, steps=()):
        self.values, self.steps, self.dtype = values, steps, "torch.float32"

    def detach(self):
        return Tensor(self.values, (*self.steps, "detach"))

    def cpu(self):
        return Tensor(self.values, (*self.steps, "cpu"))

    def numpy(self):
        assert set(self.steps) == {"detach", "cpu"}
        return np.asarray(self.values)


def target(**fields):
    return {"boxes": BOXES, "labels": np.array([1, 2])} | fields


def output(**fields):
    return target(scores=np.array([0.9, 0.8])) | fields


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("coco"), 3, images=30, per_image=12, classes=4)


def test_coco_structures_score_as_their_files(generated):
    expected = labelproof.open(*generated).metrics
    truth, results = (json.loads(path.read_text()) for path in generated)
    for record in results:
        record |= {"image_id": np.int64(record["image_id"]), "bbox": np.array(record["bbox"])}
        record["score"] = np.float64(record["score"])
    assert labelproof.open(truth, results).metrics == expected
    assert labelproof.open(generated[0], iter(results)).metrics == expected
    assert type(results[0]["image_id"]) is np.int64


def test_objects_of_pycocotools(tmp_path):
    records = [annotation(id=1, area=300, segmentation=[[10, 20, 40, 20, 10, 60]])]
    truth = COCO(write(tmp_path / "gt.json", dataset(records) | {"info": {}}))
    review = labelproof.open(truth, truth.loadRes([result()]))
    assert (review.task, review.metrics["AP"]) == ("boxes", pytest.approx(1))


def test_run_lengths_in_bytes_and_scores_that_are_nan():
    mask = coco_mask.encode(np.asfortranarray(MASKS[0], np.uint8))
    results = [result(segmentation=mask), result(score=np.nan), result(score=np.float32("inf"))]
    before = copy.deepcopy(results[0])
    review = labelproof.open(dataset([annotation(segmentation=mask)]), results)
    assert (review.task, review.metrics["AP"]) == ("masks", pytest.approx(1))
    assert [f.count for f in review.findings if f.code == "invalid-record"] == [2]
    assert results[0] == before


def test_lists_score_as_torchmetrics_does(generated, readers, tmp_path):
    targets, outputs = arrays_of(generated)
    _, theirs = torchmetrics(readers, targets, outputs, tmp_path, runs=1)
    assert list(labelproof.open(targets, outputs).metrics.values()) == pytest.approx(
        theirs, abs=1e-6
    )


@pytest.mark.parametrize("wrap", [np.asarray, Tensor, lambda values: np.asarray(values).tolist()])
def test_arrays_tensors_and_lists(wrap):
    empty = {"boxes": np.empty((0, 4)), "labels": [], "scores": []}
    sides = [target(iscrowd=[0, 1], image_id=[7]), empty], [output(), empty]
    given = [[{name: wrap(each[name]) for name in each} for each in side] for side in sides]
    review = labelproof.open(*given)
    assert [(o.box, o.label, o.crowd) for o in review.ground_truth.objects(0)] == [
        ((10, 20, 40, 60), "1", False),
        ((50, 5, 90, 45), "2", True),
    ]
    assert review.metrics["AP"] == pytest.approx(1)


@pytest.mark.parametrize("soft", [MASKS, MASKS[:, None] * 0.4 + 0.3, MASKS * 0.8 - 0.4])
def test_masks_may_be_soft(soft):
    review = labelproof.open(
        [{"masks": MASKS * np.uint8(255), "labels": [1, 2]}], [output(masks=soft)]
    )
    assert (review.task, review.images.size(0)) == ("masks", (200, 100))
    for owner in review.sets:
        assert np.array_equal([each.mask for each in owner.objects(0)], MASKS)


def test_keypoints():
    points = np.array([[[12, 22, 1], [0, 0, 0]], [[55, 10, 1], [60, 40, 1]]], np.float32)
    review = labelproof.open([target(keypoints=points)], [output(keypoints=points[..., :2])])
    assert (review.task, review.metrics["AP"]) == ("keypoints", pytest.approx(1))


def test_images_pair_by_id_or_name_where_both_sides_have_one(tmp_path):
    other = {"boxes": BOXES + 100}
    truth = [target(image_id=4), target(image_id=9, **other)]
    predicted = [output(image_id=np.array([9]), **other), output(image_id=4)]
    assert labelproof.open(truth, predicted).metrics["AP"] == pytest.approx(1)
    path = write(tmp_path / "gt.json", dataset([annotation(2)]))
    for named in ({"b.jpg": output()}, {2: output()}, [output(file_name="b.jpg")]):
        assert labelproof.open(path, named).metrics["AP"] == pytest.approx(1)
    with pytest.raises(labelproof.InputError, match='needs an "image_id"'):
        labelproof.open(path, [output(), output()])


def test_edits_leave_the_data_alone_and_save_as_writes_them(tmp_path):
    boxes = BOXES.astype(np.float64)
    review = labelproof.open([target(boxes=boxes, labels=["cat", "dog"])])
    review.move(review.ground_truth.objects(0), 5, 0)
    assert np.array_equal(boxes, BOXES)
    assert boxes.flags.writeable
    with pytest.raises(labelproof.SaveError):
        review.save()
    review.save_as(tmp_path / "new.json", format="coco")
    again = labelproof.open(tmp_path / "new.json").ground_truth.objects(0)
    assert [(o.label, o.box[0]) for o in again] == [("cat", 15), ("dog", 55)]


def test_label_maps():
    truth = np.stack([MASKS[0] + 2 * MASKS[1]] * 2)
    predicted = [truth[0], Tensor(MASKS[0].astype(np.int64))]
    for given in (truth, list(truth), Tensor(truth[:, None])):
        review = labelproof.open(given, predicted)
        assert review.task == "semantic"
        assert review.metrics["mIoU"] == pytest.approx((1 + 0.5 + 34400 / 36000) / 3)


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ([output(boxes=BOXES[:1])], r'predictions\[0\]\["boxes"\] has the shape \(1, 4\)'),
        ([output(scores=[0.5])], r'\["scores"\] has the shape'),
        ([output(boxes=[[1, 2, 3, 4], [1]])], "cannot be read as an array"),
        ([output(scores=["a", "b"])], "does not hold numbers"),
        ([output(labels=[0.5, 1])], "neither whole numbers nor names"),
        ([output(masks=MASKS[0])], r"call for \(2, H, W\)"),
        ([output(image_id=[1, 2])], "not one number"),
        ([{"boxes": BOXES}], 'is not a dict with "labels"'),
        ([output(), output()], "has 2 images and labels has 1"),
        (3.5, "type float"),
        ([object()], "type object"),
    ],
)
def test_bad_input_says_where(predictions, message):
    with pytest.raises(labelproof.InputError, match=message):
        labelproof.open([target()], predictions)


def test_an_invalid_box_is_left_out():
    review = labelproof.open([target()], [output(boxes=[BOXES[0], [0, 0, np.nan, np.inf]])])
    [finding] = [f for f in review.findings if f.code == "invalid-record"]
    assert (finding.place, len(review.predictions)) == ("predictions[0], row 1", 1)


@pytest.mark.parametrize("names", [["nothing", "cat", "dög"], {0: "nothing", 1: "cat", 2: "dög"}])
@pytest.mark.parametrize("data", [[target()], [MASKS[0] + 2 * MASKS[1]], [1, 2, 2]])
def test_class_names_in_memory(data, names):
    review = labelproof.open(Named(data, names))
    assert review.classes == ["nothing", "cat", "dög"]
    assert ".yaml" not in review.summary.line


@pytest.mark.parametrize(
    ("form", "box"), [("XYWHR", [10, 50, 30, 20, 90]), ("CXCYWHR", [20, 35, 30, 20, 90])]
)
def test_rotated_bounding_boxes_turn_anticlockwise(form, box):
    boxes = Tensor([box])
    boxes.format = SimpleNamespace(name=form)
    review = labelproof.open([{"boxes": boxes, "labels": [1]}])
    (label,) = review.ground_truth.objects(0)
    assert np.allclose(label.corners, [(10, 50), (10, 20), (30, 20), (30, 50)])


def test_batches_of_dicts_are_their_images():
    outputs = [[target(scores=[0.9, 0.8])] * 2, (target(scores=[0.9, 0.8]),)]
    review = labelproof.open([target()] * 3, outputs)
    assert (len(review.images), review.metrics["AP"]) == (3, 1)


@pytest.mark.parametrize("labels", [np.array([[0], [2], [2]]), [*map(np.array, (0, 2, 2))]])
def test_arrays_of_one_number_are_image_classes(labels):
    review = labelproof.open(labels, np.eye(3))
    assert review.metrics["accuracy"] == pytest.approx(2 / 3)


def test_a_copy_that_would_hold_no_object_is_refused(tmp_path):
    review = labelproof.open([target()])
    with pytest.raises(labelproof.SaveError, match="size of each image"):
        review.save_as(tmp_path / "copy", format="yolo")
    assert not (tmp_path / "copy").exists()


@pytest.mark.parametrize("filler", [0, -1])
def test_padding_is_no_object(filler):
    padded = {"boxes": np.vstack([BOXES, np.full((3, 4), filler)]), "labels": [1, 2, *[filler] * 3]}
    review = labelproof.open([padded], [target(scores=[0.9, 0.8])])
    assert (review.metrics["AP"], review.counts["ground_truth"]) == (1, 2)


def test_confidences_under_another_name_are_not_passed_over():
    with pytest.raises(labelproof.InputError, match='Call it "scores"'):
        labelproof.open([target()], [target(confidence=[0.9, 0.8])])


@pytest.mark.parametrize(("shape", "figure"), [((10,), "accuracy"), ((10, 6, 8), "mIoU")])
@pytest.mark.parametrize("as_scores", [False, True])
def test_batches_of_classes_and_of_maps_give_the_figure_of_the_whole(shape, figure, as_scores):
    labels, guesses = np.random.default_rng(0).integers(0, 4, (2, *shape))
    guesses[:5] = labels[:5]
    outputs = np.moveaxis(np.eye(4)[guesses], -1, 1) if as_scores else guesses
    whole = labelproof.open(labels, guesses).metrics[figure]
    batches = (np.split(side, [4, 8]) for side in (labels, outputs))
    assert labelproof.open(*batches).metrics[figure] == whole

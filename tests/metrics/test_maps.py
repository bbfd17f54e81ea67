import json

import numpy as np
import pytest
from scipy import ndimage

import labelproof
from labelproof import Kind
from labelproof.data.masks import Runs
from labelproof.metrics.boundary import boundary_iou
from tests.map_reviews import (
    counted_figures,
    panopticapi_figures,
    random_maps,
    random_panoptic,
    random_semantic,
    write_panoptic,
    write_semantic,
)


def test_public_data_gives_the_published_figures(shared_data):
    panoptic, semantic = json.loads((shared_data / "expected.json").read_text())[-2:]
    for row, options in (panoptic, {}), (semantic, {"ignore": int(semantic["options"][1])}):
        metrics = labelproof.open(
            shared_data / row["gt"], shared_data / row["pred"], **options
        ).metrics
        assert {name: metrics[name] for name in row["metrics"]} == pytest.approx(
            row["metrics"], abs=1e-9
        )


def test_panoptic_things_score_as_their_instances_do(shared_data):
    folder = shared_data / "coco-val2017-100"
    for predictions, task in (
        ("detr_r50_800px", "boxes"),
        ("masks_simulated", "masks"),
        ("panoptic_simulated", "masks"),
    ):
        as_maps, as_instances = (
            labelproof.open(
                folder / truth, folder / f"derived/{predictions}.json", task=task
            ).metrics
            for truth in ("panoptic/panoptic_val2017.json", "derived/instances.json")
        )
        assert as_maps == pytest.approx(as_instances, abs=1e-9)


@pytest.mark.parametrize("seed", range(60))
def test_panoptic_quality_equals_panopticapi(tmp_path, seed):
    paths = random_panoptic(tmp_path, seed)
    assert labelproof.open(*paths).metrics == pytest.approx(panopticapi_figures(*paths), abs=1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_semantic_figures_equal_a_plain_count(tmp_path, seed):
    paths = random_semantic(tmp_path, seed)
    review = labelproof.open(*paths, as_is=True)
    assert review.metrics == pytest.approx(counted_figures(*paths), abs=1e-9)
    actual, said, pixels = review.comparison.confusion()
    assert (pixels[actual == said].sum(), pixels[actual != said].sum()) == (
        review.counts["tp"],
        review.counts["fn"],
    )


@pytest.mark.parametrize("seed", range(10))
def test_panoptic_data_viewed_as_semantic_equals_its_class_maps(tmp_path, seed):
    sides = random_maps(seed, [0, 101, 102, 201, 300, 400])
    panoptic = [write_panoptic(tmp_path / f"{i}.json", maps) for i, maps in enumerate(sides)]
    semantic = [
        write_semantic(tmp_path / f"s{i}", [m // 100 - 1 for m in maps])
        for i, maps in enumerate(sides)
    ]
    review = labelproof.open(*panoptic, task="semantic")
    assert review.metrics == pytest.approx(counted_figures(*semantic), abs=1e-9)


def strips(*runs):
    """A map of upright strips, each given by its id and width."""
    return np.tile(np.repeat(runs[::2], runs[1::2]), (10, 1))


def open_strips(folder, truth, predicted, crowds=(), **options):
    paths = (
        write_panoptic(folder / "gt.json", [truth], crowds),
        write_panoptic(folder / "pred.json", [predicted]),
    )
    return labelproof.open(*paths, **options)


@pytest.mark.parametrize(
    ("truth", "predicted", "of_truth", "of_predictions"),
    [
        ((101, 10), (201, 10), ["wrong_class"], ["wrong_class"]),
        ((101, 5, 102, 5), (101, 10), ["merged", "merged"], ["merged"]),
        ((101, 7, 102, 3), (101, 10), ["match", "merged"], ["match"]),
        ((101, 10), (101, 5, 102, 5), ["split"], ["split", "split"]),
        (
            (101, 4, 300, 16),
            (101, 2, 300, 18),
            ["poor_boundary", "match"],
            ["poor_boundary", "match"],
        ),
        ((101, 2, 300, 18), (300, 20), ["not_found", "match"], ["match"]),
        ((300, 20), (101, 2, 300, 18), ["match"], ["spurious", "match"]),
        ((0, 6, 300, 24), (101, 10, 300, 20), ["match"], ["ignored", "match"]),
        (
            (198, 3, 199, 3, 300, 24),
            (101, 10, 300, 20),
            ["ignored", "ignored", "match"],
            ["ignored", "match"],
        ),
    ],
)
def test_each_segment_says_what_became_of_it(tmp_path, truth, predicted, of_truth, of_predictions):
    review = open_strips(tmp_path, strips(*truth), strips(*predicted), crowds=[198, 199])
    for owner, expected in zip(review.sets, (of_truth, of_predictions), strict=True):
        assert [segment.kind.key for segment in owner.objects(0)] == expected
        assert all(segment.reason.endswith(".") for segment in owner.objects(0))


def test_under_one_half_the_highest_iou_matches_first(tmp_path):
    review = open_strips(tmp_path, strips(101, 10), strips(101, 3, 102, 4, 103, 3))
    assert review.counts["tp"] == 0
    review.iou = 0.25
    assert [p.kind for p in review.predictions.objects(0)] == [Kind.SPLIT, Kind.MATCH, Kind.SPLIT]
    (row,) = review.per_class
    assert (row["PQ"], row["lost_to_RQ"], row["lost_to_SQ"]) == pytest.approx((0.2, 0.5, 0.3))


def test_stuff_in_several_segments_is_one(tmp_path):
    review = open_strips(tmp_path, strips(300, 5, 301, 5), strips(300, 10))
    assert review.metrics["PQ"] == 1


def test_wrong_regions_are_connected_and_come_largest_first(tmp_path):
    truth, predicted = strips(2, 20, 3, 10), strips(0, 2, 2, 10, 0, 5, 2, 3, 255, 3, 3, 7)
    paths = write_semantic(tmp_path / "gt", [truth]), write_semantic(tmp_path / "pred", [predicted])
    comparison = labelproof.open(*paths).comparison
    misses = comparison.misses()
    assert [comparison.reason_for(misses, index) for index in range(len(misses))] == [
        "50 px of road predicted as person.",
        "30 px of sky not predicted.",
        "20 px of road predicted as person.",
    ]
    assert comparison.corners_of(comparison.false_positives()).tolist() == [
        [12, 0, 17, 10],
        [0, 0, 2, 10],
    ]


@pytest.mark.parametrize("seed", range(20))
def test_boundary_iou_equals_erosion_of_the_pixels(seed):
    scale = seed % 4 + 1
    first, second = (
        np.kron(maps[0] > 0, np.ones((scale, scale), bool)) for maps in random_maps(seed, [0, 1, 1])
    )
    square = np.ones([2 * max(1, round(0.02 * np.hypot(*first.shape))) + 1] * 2)
    a, b = (mask & ~ndimage.binary_erosion(mask, square) for mask in (first, second))
    masks = (Runs.from_patch(mask, 0, 0, mask.shape[::-1]) for mask in (first, second))
    assert boundary_iou(*masks) == (a & b).sum() / max((a | b).sum(), 1)

import contextlib
import json

import numpy as np
import pytest

import labelproof
from tests.map_reviews import (
    NAMES,
    counted_figures,
    panopticapi_figures,
    random_panoptic,
    random_semantic,
    write_panoptic,
)
from tests.random_edits import paint_at_random
from tests.reviews import cocoeval, figures_of, open_pair, random_pair


def figures(review):
    by_class = sorted(review.per_class, key=lambda row: row["class"])
    return [review.metrics, review.counts, *by_class, *review.per_image]


@pytest.mark.parametrize(
    ("make", "reference"),
    [(random_panoptic, panopticapi_figures), (random_semantic, counted_figures)],
)
@pytest.mark.parametrize("seed", range(15))
def test_after_any_strokes_live_figures_equal_those_of_the_saved_maps(
    tmp_path, seed, make, reference
):
    rng, paths = np.random.default_rng(seed), make(tmp_path, seed)
    review = labelproof.open(*paths, as_is=True)
    review.predictions.locked = False
    opening, richest = review.metrics, review.task
    for _ in range(2):
        for _ in range(12):
            paint_at_random(review, rng, list(NAMES.values()))
            assert review.metrics.keys() == opening.keys()
        for owner in review.sets:
            assert np.max(sum(segment.mask.astype(int) for segment in owner.objects(0))) <= 1
            stuff = [segment.label for segment in owner.objects(0) if segment.stuff]
            assert len(stuff) == len(set(stuff))
        review.save()
        assert review.metrics == pytest.approx(reference(*paths), abs=1e-9)
        for task in review.tasks:
            review.set_task(task)
            fresh = labelproof.open(*paths, task=task, as_is=True)
            for row, fresh_row in zip(figures(review), figures(fresh), strict=True):
                assert row == pytest.approx(fresh_row, abs=1e-12), task
        review.set_task(richest)
    assert {name: review.opening_figures[name] for name in opening} == opening
    while review.undo():
        pass
    assert review.metrics == opening


@pytest.mark.parametrize("seed", range(15))
def test_after_any_strokes_mask_ap_equals_that_of_the_saved_files(tmp_path, seed):
    rng, paths = np.random.default_rng(seed), random_pair(tmp_path, seed, masks=True)
    review = labelproof.open(*paths, task="masks", as_is=True)
    for _ in range(20):
        with contextlib.suppress(labelproof.LockedError):
            paint_at_random(review, rng, ["cat", "dog"])
        assert review.metrics
    review.save()
    assert review.metrics == pytest.approx(figures_of(cocoeval(*paths, "masks")), abs=1e-9)


def rectangle(left, top, right, bottom, shape=(200, 240)):
    area = np.zeros(shape, bool)
    area[top:bottom, left:right] = True
    return area


def test_a_painted_polygon_stays_one_until_it_gets_a_hole(tmp_path):
    square = {"segmentation": [[10, 10, 50, 10, 50, 50, 10, 50]]}
    review = open_pair(tmp_path, [("cat", [10, 10, 40, 40], square)], [], task="masks")
    (cat,) = review.ground_truth.objects(0)
    review.paint(cat, rectangle(50, 10, 70, 30))
    assert (cat.mask == rectangle(10, 10, 50, 50) | rectangle(50, 10, 70, 30)).all()
    assert (len(cat.polygons), cat.box) == (1, (10, 10, 70, 50))
    review.erase(cat, rectangle(20, 20, 30, 30))
    review.save()
    (saved,) = json.loads(review.ground_truth.path.read_text())["annotations"]
    assert (saved["area"], saved["bbox"], "counts" in saved["segmentation"]) == (
        1900,
        [10, 10, 60, 40],
        True,
    )
    review.paint(cat, review.editor.area_at(review.ground_truth, 0, 25, 25, cat))
    assert (cat.mask.sum(), len(cat.polygons)) == (2000, 1)


@pytest.fixture
def street(tmp_path):
    ids = np.full((20, 30), 300)
    ids[:5], ids[8:12, 5:10], ids[8:12, 20:25] = 400, 101, 102
    return labelproof.open(
        write_panoptic(tmp_path / "gt.json", [ids] * 3),
        write_panoptic(tmp_path / "pred.json", [ids] * 3),
        lazy=True,
    )


def test_a_stroke_stores_only_the_segments_it_changed(street):
    person, _, road, _ = street.ground_truth.objects(1)
    street.paint(person, rectangle(10, 8, 12, 12, (20, 30)))
    ((change,),) = [edit.changes for edit in street.history.done]
    assert change.rows.tolist() == [person.id, road.id]


def test_images_can_be_edited_before_the_others_are_read(street):
    street.delete(street.ground_truth.objects(2)[0])
    assert list(street.workspace.dataset.scanner.pending) == [0, 1]
    street.read_maps()
    assert (street.counts["tp"], street.opening_figures["PQ"]) == (11, 1)


@pytest.mark.parametrize("label", ["person", None])
def test_painting_takes_pixels_from_a_map_that_was_not_read_yet(street, label):
    area = np.ones((20, 30), bool)
    street.add_mask(1, label, area) if label else street.paint_ignored(1, area)
    assert [o.label for o in street.ground_truth.objects(1)] == ([label] if label else [])


def test_a_failed_edit_leaves_nothing_behind(street):
    person, *_ = street.ground_truth.objects(0)
    with pytest.raises(ValueError, match="class name"):
        street.split(person, rectangle(0, 0, 7, 20, (20, 30)), "two\nlines")
    assert (person.mask.sum(), street.modified, street.history.done) == (20, False, [])

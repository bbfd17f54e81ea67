import json
from itertools import product

import numpy as np
import pytest

import labelproof
from labelproof.metrics.analysis.charts import Bars, Lines
from labelproof.metrics.comparison import TUNING_WARNING
from labelproof.report.analysis import charts
from tests.benchmarks.generate import generate
from tests.map_reviews import NAMES, random_panoptic, random_semantic
from tests.random_edits import edit_at_random, paint_at_random
from tests.reviews import open_pair, random_pair

FILTERS = [(None, None), (0, None), (None, 0), (1, 1)]


def random_review(folder, task, seed):
    write = {"panoptic": random_panoptic, "semantic": random_semantic}.get(task, random_pair)
    return labelproof.open(*write(folder, seed), as_is=True, people=task == "people")


def by_key(review, *filters):
    return {chart.key: chart for chart in charts(review, *filters)}


def bars(chart):
    """Each bar's name, series, value, read-out and objects."""
    for (index, series), (bar, name) in product(enumerate(chart.series), enumerate(chart.names)):
        yield name, series.name, series.values[bar], series.details(bar), chart.objects(index, bar)


def numbers(text):
    return [int(word) for word in text.replace(",", "").split() if word.isdigit()]


def drawn(chart):
    if isinstance(chart, Bars):
        return [series.values for series in chart.series]
    return [[line.x, line.y] for line in chart.series] if isinstance(chart, Lines) else chart.counts


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("task", ["boxes", "panoptic", "people"])
def test_objects_number_what_is_shown(tmp_path, task, seed):
    review = random_review(tmp_path, task, seed)
    for label, size in FILTERS:
        for key, chart in by_key(review, label, size).items():
            if key == "confusion":
                for cell in np.ndindex(chart.counts.shape):
                    assert len(chart.objects(*cell)) == chart.counts[cell]
            for _, series, value, details, objects in bars(chart) if type(chart) is Bars else ():
                assert len(np.unique(objects.keys)) == len(objects)
                if chart.unit == "count":
                    assert len(objects) == value
                elif chart.unit == "gain":
                    assert [len(objects)] == numbers(details)
                else:
                    right, false, missed = numbers(details)
                    expected = {"Recall": missed, "Mean IoU": right}.get(series, false + missed)
                    assert len(objects) == expected


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("task", ["boxes", "panoptic", "semantic", "people"])
def test_charts_agree_with_the_review(tmp_path, task, seed):
    review = random_review(tmp_path, task, seed)
    shown = by_key(review)

    matrix, names = shown["confusion"], [*review.classes, shown["confusion"].columns[-1]]
    cells = zip(*review.comparison.confusion(), strict=True)
    assert {
        (matrix.rows[row], matrix.columns[column]): matrix.counts[row, column]
        for row, column in np.argwhere(matrix.counts)
    } == {(names[actual], names[said]): count for actual, said, count in cells}

    figure = {"boxes": "AP", "panoptic": "PQ", "semantic": "iou", "people": "f1"}[task]
    rows = [row for row in review.per_class if row[figure] is not None]
    rows.sort(key=lambda row: (row["tp"] + row["fn"] < 5, row[figure]))
    assert drawn(shown["classes"])[0] == pytest.approx([row[figure] for row in rows])
    for name, row in zip(shown["classes"].names, rows, strict=True):
        count = "" if task == "semantic" else f" ({row['tp'] + row['fn']} label"
        assert name.startswith(row["class"] + count)
    if task != "semantic":
        sizes = [[row[name] for row in review.per_size] for name in ("recall", "mean_iou")]
        np.testing.assert_allclose(drawn(shown["sizes"]), np.array(sizes, float))
        assert np.sum(drawn(shown["iou"]), axis=1).tolist() == [
            review.counts["tp"],
            review.counts["fn"],
        ]
    assert ("costs" in shown, "confidence" in shown) == (figure in ("AP", "PQ"), figure == "AP")
    json.dumps(review.analysis().as_json(), allow_nan=False)


@pytest.mark.parametrize("seed", range(6))
def test_each_point_is_what_its_confidence_would_give(tmp_path, seed):
    review = random_review(tmp_path, "boxes", seed)
    for (label, size), point in product(FILTERS, (0, 30, 70, 100)):
        review.conf = 0.25
        chart = by_key(review, label, size)["confidence"]
        objects = [sorted(chart.objects(line, point).keys) for line in range(3)]
        values = [line.y[point] for line in chart.series]
        review.conf = point / 100
        false, missed = (
            sorted(errors.keys[errors.matching(label, size)])
            for errors in (review.comparison.false_positives(), review.comparison.misses())
        )
        assert objects == [false, missed, sorted(false + missed)]
        if (label, size) == (None, None):
            rates = [review.overall[name] for name in ("precision", "recall", "f1")]
            np.testing.assert_allclose(values, np.array(rates, float))


def test_the_area_under_the_mean_curve_is_ap(tmp_path):
    review = labelproof.open(*generate(tmp_path, 0, images=30, classes=5))
    for iou, name in (0.5, "AP50"), (0.75, "AP75"):
        review.iou = iou
        chart = by_key(review)["precision_recall"]
        assert chart.series[0].y.mean() == pytest.approx(review.metrics[name])
        assert (chart.marker.y, chart.marker.x) == (
            review.overall["precision"],
            review.overall["recall"],
        )
        assert len(chart.objects(0, 10)) < len(chart.objects(0, 60)) <= len(chart.objects(0, 100))


def test_calibration_and_the_best_confidence(tmp_path):
    box, beside = [0, 0, 50, 50], [100, 100, 50, 50]
    predictions = [("cat", box, 1), ("cat", beside, 0.9), ("cat", beside, 0.3)]
    review = open_pair(tmp_path, [("cat", box)], predictions)
    shown = by_key(review)

    assert review.analysis().as_json()["calibration"]["ece"] == pytest.approx((2 * 0.45 + 0.3) / 3)
    assert [shown["reliability"].objects(0, n).score.tolist() for n in (0, 1)] == [[0.3], [1, 0.9]]
    assert shown["confidence"].note == f"F1 peaks at 1.000, at confidence 1.00. {TUNING_WARNING}"


def test_scores_that_are_no_probabilities_have_no_calibration(tmp_path):
    box = [0, 0, 50, 50]
    review = open_pair(tmp_path, [("cat", box)], [("cat", box, 87)], as_is=True)
    found = review.analysis().as_json()

    assert found["calibration"] is None
    assert found["confidence"]["thresholds"][-1] == 87
    assert not by_key(review)["reliability"].series


def test_the_matrix_of_many_classes_starts_with_the_most_confused_pair(tmp_path):
    review = labelproof.open(*generate(tmp_path, 0, images=200, classes=1200), conf=0.05)
    makers = review.analysis().makers(matrix_classes=6)
    matrix, pairs = makers["confusion"](), makers["confused_pairs"]()
    actual, said, counts = review.comparison.confusion()

    assert matrix.rows[6:] == ["(other classes)", "(background)"]
    assert pairs.names[0] == f"{matrix.rows[0]} → {matrix.columns[1]}"
    assert matrix.counts[0, 1] == counts[(actual != said) & (actual >= 0) & (said >= 0)].max()
    right = sum(matrix.counts[cell] for cell in matrix.right)
    assert matrix.counts.sum() - right == counts[actual != said].sum()
    assert len(matrix.objects(6, 6)) == matrix.counts[6, 6] > 0


@pytest.mark.parametrize("seed", range(4))
def test_a_cell_of_pixels_opens_its_regions(tmp_path, seed):
    review = random_review(tmp_path, "semantic", seed)
    matrix = by_key(review)["confusion"]
    wrong = [cell for cell in np.ndindex(matrix.counts.shape) if cell not in matrix.right]

    assert sum(len(matrix.objects(*cell)) for cell in wrong) == len(review.comparison.misses())
    for cell in wrong:
        regions = matrix.objects(*cell)
        assert regions.area.sum() <= matrix.counts[cell]  # specks are not listed
        assert {review.classes[label] for label in regions.label} <= {matrix.rows[cell[0]]}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("task", ["boxes", "panoptic", "semantic"])
def test_charts_follow_edits(tmp_path, task, seed):
    review, rng = random_review(tmp_path, task, seed), np.random.default_rng(seed)
    review.predictions.locked = False
    for _ in range(15):
        charts(review)
        if task == "boxes":
            edit_at_random(review, rng)
        else:
            paint_at_random(review, rng, [*NAMES.values()])

    for live, fresh in zip(charts(review), charts(review.copy()), strict=True):
        np.testing.assert_allclose(drawn(live), drawn(fresh), atol=1e-12)

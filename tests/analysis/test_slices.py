import json

import pytest

import labelproof
from labelproof.report.analysis import charts
from labelproof.review.slices import fields, slices
from tests.benchmarks.generate import generate
from tests.map_reviews import random_maps, write_panoptic, write_semantic

WEATHER = "rain", "sun", None


def assert_scores_as(row, fresh):
    expected = fresh.metrics | fresh.overall | {"images": len(fresh.images)}
    figures = {name: value for name, value in row.items() if name != "value"}
    assert figures.keys() & fresh.metrics.keys()
    assert figures == pytest.approx({name: expected[name] for name in figures})


def write(folder, dataset, results):
    folder.mkdir(exist_ok=True)
    paths = folder / "gt.json", folder / "pred.json"
    for path, content in zip(paths, (dataset, results), strict=True):
        path.write_text(json.dumps(content))
    return paths


@pytest.fixture
def coco(tmp_path):
    paths = generate(tmp_path, 1, images=30, per_image=40, classes=5)
    dataset, results = (json.loads(path.read_text()) for path in paths)
    for number, image in enumerate(dataset["images"]):
        image["file_name"] = f"{('day', 'night')[number % 2]}/{image['file_name']}"
        image |= {"weather": WEATHER[number % 3], "url": f"u{number}", "camera": "same"}
    for number, label in enumerate(dataset["annotations"]):
        label["attributes"] = {"occluded": number % 4 == 0}
    return dataset, results


def test_only_fields_that_make_groups_are_offered(tmp_path, coco):
    review = labelproof.open(*write(tmp_path, *coco))

    assert {field.name: field.values for field in fields(review)} == {
        "folder": ["day", "night"],
        "weather": ["rain", "sun", "(none)"],
        "occluded": ["false", "true"],
    }
    with pytest.raises(KeyError, match="folder, weather, occluded"):
        slices(review, "url")


@pytest.mark.parametrize("protocol", ["coco", "voc"])
def test_a_slice_of_images_equals_a_fresh_evaluation(tmp_path, coco, protocol):
    dataset, results = coco
    review = labelproof.open(*write(tmp_path, *coco), protocol=protocol)
    for number, weather in enumerate(WEATHER):
        images = [image for image in dataset["images"] if image["weather"] == weather]
        ids = {image["id"] for image in images}
        labels, own = (
            [record for record in records if record["image_id"] in ids]
            for records in (dataset["annotations"], results)
        )
        subset = dataset | {"images": images, "annotations": labels}
        fresh = labelproof.open(*write(tmp_path / str(weather), subset, own), protocol=protocol)

        assert_scores_as(slices(review, "weather")[number], fresh)
        figure = "AP" if protocol == "coco" else "mAP"
        for filters, expected in ((0, None), fresh.per_class[0]), ((None, 1), fresh.per_size[1]):
            row = slices(review, "weather", *filters)[number]
            assert (row[figure], row["fp"]) == pytest.approx((expected["AP"], expected["fp"]))


@pytest.mark.parametrize("task", ["semantic", "panoptic"])
def test_a_slice_of_maps_equals_a_fresh_evaluation(tmp_path, task):
    values = [0, 1, 2, 3, 255] if task == "semantic" else [0, 101, 102, 201, 300, 400]
    parts = [random_maps(seed, values) for seed in (0, 2, 3)]
    places = [f"place{n}" for n, (truth, _) in enumerate(parts) for _ in truth]
    sides = [[m for part in parts for m in part[side]] for side in (0, 1)]

    def opened(folder, sides):
        folder.mkdir()
        writer, suffix = (write_semantic, "") if task == "semantic" else (write_panoptic, ".json")
        return [writer(folder / f"{n}{suffix}", maps) for n, maps in zip("ab", sides, strict=True)]

    paths = opened(tmp_path / "all", sides)
    for path in paths:
        if task == "panoptic":
            dataset = json.loads(path.read_text())
            for image, place in zip(dataset["images"], places, strict=True):
                image["file_name"] = f"{place}/{image['file_name']}"
            path.write_text(json.dumps(dataset))
        for number, place in enumerate(places if task == "semantic" else (), start=1):
            (path / place).mkdir(exist_ok=True)
            (path / f"{number}.png").rename(path / place / f"{number}.png")

    rows = slices(labelproof.open(*paths, as_is=True), "folder")
    for number, (row, part) in enumerate(zip(rows, parts, strict=True)):
        assert_scores_as(row, labelproof.open(*opened(tmp_path / str(number), part), as_is=True))


def test_a_slice_of_objects_counts_the_labels_with_that_value(tmp_path, coco):
    review = labelproof.open(*write(tmp_path, *coco))
    review.add_box(0, review.classes[0], (0, 0, 5, 5))  # has no attributes
    labels = coco[0]["annotations"]
    occluded = {n for n, label in enumerate(labels) if n % 4 == 0 and not label["iscrowd"]}
    missed = occluded.intersection(review.comparison.misses().id.tolist())
    row, chart = slices(review, "occluded")[1], charts(review)[-1]

    assert (row["tp"], row["fn"]) == (len(occluded - missed), len(missed))
    assert "precision" not in row
    assert chart.series[0].values[1] == row["recall"]
    assert set(chart.objects(0, 1).id.tolist()) == missed != set()

"""Work on one set of labels, at the size of COCO val2017 and at ten times that."""

import json

import labelproof
from labelproof.report.inspection import inspection
from labelproof.report.statistics import Statistics
from tests.benchmarks.generate import generate
from tests.benchmarks.timing import Result, seconds


def datasets(folder, seed):
    for images in 5000, 50_000:
        old, _ = generate(folder / str(images), seed, images, per_image=1)
        new = _next_version(old)
        review = labelproof.open(old)
        size = f"{len(review.ground_truth):,} labels"
        for work, taken in _timed(review, old, new).items():
            yield Result(f"Dataset: {work}, {size}", taken)


def _timed(review, old, new):
    curation, versions = review.curation, labelproof.open(old, new, people=True, as_is=True)
    half = range(0, len(review.images), 2)
    return {
        "the checks of `inspect` on the labels": seconds(inspection, review),
        "every chart of the statistics": seconds(lambda: Statistics(review).charts()),
        "`diff` of two versions, once they are open": seconds(versions.diff, *versions.sets),
        "exporting half of the images as COCO": seconds(
            curation.export, old.with_name("half.json"), half
        ),
        "merging the commonest class into another": seconds(
            lambda: curation.relabelling(
                curation.labels_of(review.classes[0]), review.classes[1]
            ).apply()
        ),
    }


def _next_version(old):
    """A tenth of the labels are deleted, and a tenth are moved."""
    dataset = json.loads(old.read_bytes())
    for record in dataset["annotations"][5::10]:
        record["bbox"][0] += 2
    del dataset["annotations"][::10]
    (new := old.with_name("new.json")).write_text(json.dumps(dataset))
    return new

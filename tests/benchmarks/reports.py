"""Each report at the size of COCO val2017: at the default confidence, and with every prediction."""

from statistics import median

import numpy as np
from PIL import Image

import labelproof
from labelproof.report.analysis import sliced
from labelproof.report.crops import plan_crop, render_crop
from labelproof.review.slices import Field
from tests.benchmarks.generate import HEIGHT, WIDTH, generate
from tests.benchmarks.timing import Result, command, percentile_95, seconds, whole_process


def reports(folder, seed):
    paths, photos = generate(folder, seed), _photos(folder / "photos", seed)
    old = folder / "report.json"
    for conf in 0.25, 0:
        review = labelproof.open(*paths, images=photos, conf=conf)
        errors = review.comparison.all_errors()
        for suffix in "html", "csv", "json":
            taken = seconds(labelproof.write_report, review, folder / f"report.{suffix}")
            yield Result(f"Report: {suffix.upper()}, {len(errors):,} errors", taken)
        taken = seconds(labelproof.write_report, review, folder / "since.json", None, old)
        yield Result(f"Report: JSON with `--since`, {len(errors):,} errors", taken)

    yield from _charts(review)
    chosen = np.random.default_rng(seed).integers(len(errors), size=300)
    times = [seconds(lambda n=n: render_crop(plan_crop(review, errors, n), 200)) for n in chosen]
    yield Result("Report: one crop from a new photo, 95th percentile", percentile_95(times))

    words = "report", *paths, "--images", photos, "-o", folder / "whole.html"
    yield whole_process("Report: `labelproof report` to HTML, whole process", command(*words))


def _charts(review):
    """Each from nothing, as after an edit."""
    fifths = Field("fifth", True, [*"abcde"], np.arange(len(review.images)) % 5)
    charts = {key: lambda a, key=key: a.makers()[key]() for key in review.analysis().makers()}
    for key, make in (charts | {"slices": lambda a: sliced(a, fifths)}).items():
        taken = median(seconds(make, review.analysis()) for _ in range(5))
        yield Result(f"Report: the chart `{key}` of 500k boxes", taken)


def _photos(folder, seed, count=5000):
    """Links to one JPEG with about as much detail as a real photo."""
    folder.mkdir()
    noise = np.random.default_rng(seed).integers(0, 256, (HEIGHT // 4, WIDTH // 4, 3), np.uint8)
    Image.fromarray(noise).resize((WIDTH, HEIGHT)).save(first := folder / "000001.jpg", quality=90)
    for number in range(2, count + 1):
        (folder / f"{number:06}.jpg").hardlink_to(first)
    return folder

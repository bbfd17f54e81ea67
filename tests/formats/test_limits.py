"""Input past a limit is refused, and input within it scored, under a cap on memory and time."""

import json
import subprocess
import sys

import pytest

from labelproof.formats import files, limits

CAPPED = """
import sys
if sys.platform == "linux":
    import os, resource
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    os.cpu_count = lambda: 2  # each thread reserves address space
    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
from labelproof.cli import main
sys.exit(main())
"""
BOX = {"image_id": 1, "category_id": 1, "bbox": [10, 10, 20, 20]}
RESULT = BOX | {"score": 0.9}


def dataset(annotations=(BOX,), classes=1):
    return {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 4000, "height": 4000}],
        "categories": [{"id": n + 1, "name": f"c{n}"} for n in range(classes)],
        "annotations": list(annotations),
    }


def polygon(points):
    return dataset([BOX | {"segmentation": [points]}])


def masks(record, count, side):
    corners = [0, 0, side, 0, side, side, 0, side / 2]
    return [
        record | {"bbox": [0, 0, side, side], "segmentation": [[n / count + c for c in corners]]}
        for n in range(count)
    ]


def run(*words):
    command = [sys.executable, "-c", CAPPED, *map(str, words), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert "Traceback" not in done.stderr
    return done.returncode, json.loads(done.stdout)


def evaluate(folder, truth, results):
    paths = folder / "gt.json", folder / "pred.json"
    for path, content in zip(paths, (truth, results), strict=True):
        path.write_text(content if isinstance(content, str) else json.dumps(content))
    return run("eval", *paths, "--as-is")


BEYOND = {
    "pred.json is nested too deeply": lambda: (dataset(), '[{"image_id": 1, "a": ' + "[" * 10**6),
    "gt.json has more than the limit of 100,000 classes": lambda: (
        dataset(classes=limits.MAX_CLASSES + 1),
        [RESULT],
    ),
    "pred.json: a.jpg has more than the limit of 100,000 objects": lambda: (
        dataset(),
        [RESULT] * (limits.MAX_OBJECTS_ON_IMAGE + 1),
    ),
    "pred.json: a.jpg has more than the limit of 1,000,000 overlaps": lambda: (
        dataset([BOX] * 500),
        [RESULT] * 100_000,
    ),
    "gt.json: a.jpg has more than the limit of 1,000,000 overlaps": lambda: (
        dataset([BOX] * 50_000),
        [RESULT],
    ),
    "annotations[0]: a mask has more than the limit of 1,000,000 vertices": lambda: (
        polygon([1, 1] * (limits.MAX_VERTICES + 1)),
        [RESULT],
    ),
    "annotations[0]: a mask has more than the limit of 5,000,000 pixels of outline": lambda: (
        polygon([0, 0, 999_999, 5] * 1000),
        [RESULT],
    ),
    "a.jpg has more than the limit of 1,000,000 overlaps with labels.": lambda: (
        dataset([BOX] * 2200),
        [RESULT] * 2200,
    ),
    "1,000,000,000 pixels of outline in overlapping masks": lambda: (
        dataset(masks(BOX, 900, 1000)),
        [RESULT],
    ),
    "pred.json: a.jpg has more than the limit of 30,000,000 pixels of outline": lambda: (
        dataset(),
        masks(RESULT, 3000, 3900),
    ),
    "wind to and fro for more than the limit of 20,000,000 pixels": lambda: (
        dataset([BOX | {"segmentation": [[0, 0, 3999, 9] * 600]}] * 20),
        [RESULT],
    ),
}


@pytest.mark.parametrize("message", BEYOND)
def test_a_set_beyond_a_limit_is_refused(message, tmp_path):
    status, printed = evaluate(tmp_path, *BEYOND[message]())
    assert status == 2
    assert message in printed["error"]


def grid(record):
    count = limits.MAX_OBJECTS_ON_IMAGE
    return [record | {"bbox": [n % 330 * 12, n // 330 * 12, 10, 10]} for n in range(count)]


def each_its_class(record):
    return [own | {"category_id": number + 1} for number, own in enumerate(grid(record))]


WITHIN = {
    "classes": lambda: (dataset(classes=limits.MAX_CLASSES), [RESULT]),
    "classes in use": lambda: (
        dataset(each_its_class(BOX), limits.MAX_CLASSES),
        each_its_class(RESULT),
    ),
    "objects": lambda: (dataset(grid(BOX)), grid(RESULT)),
    "overlaps": lambda: (dataset([BOX] * 10), [RESULT] * 100_000),
    "stacked boxes": lambda: (dataset([BOX] * 1000), [RESULT] * 1000),
    "stacked masks": lambda: (dataset(masks(BOX, 400, 300)), masks(RESULT, 400, 300)),
    "outline": lambda: (
        polygon([0, 0, 3999, 9] * 600),
        [RESULT | {"segmentation": [[0, 0, 3999, 9] * 600]}],
    ),
}


@pytest.mark.parametrize("what", WITHIN)
def test_a_set_at_a_limit_is_scored(what, tmp_path):
    truth, results = WITHIN[what]()
    status, printed = evaluate(tmp_path, truth, results)
    assert (status, printed["counts"]["predictions"]) == (0, len(results))


@pytest.mark.skipif(sys.platform == "win32", reason="needs sparse files")
@pytest.mark.parametrize(
    ("name", "format", "limit"),
    [("a.json", "coco", files.MAX_FILE_BYTES), ("a.xml", "voc", files.MAX_SMALL_FILE_BYTES)],
)
def test_a_huge_file_is_refused_unread(name, format, limit, tmp_path):
    with (tmp_path / name).open("wb") as file:
        file.truncate(limit + 1)
    status, printed = run("check", tmp_path / name, "--gt-format", format)
    assert status == 2
    assert f"{name} is larger than the limit" in printed["error"]


def test_deep_xml_is_refused(tmp_path):
    (tmp_path / "a.xml").write_text(
        "<annotation>" + "<a>" * 10**5 + "</a>" * 10**5 + "</annotation>"
    )
    status, printed = run("check", tmp_path / "a.xml", "--gt-format", "voc")
    assert status == 2
    assert "depth" in printed["error"]


@pytest.mark.parametrize(
    "shape",
    [{"bbox": [0, 0, 1e9, 5]}, {"segmentation": {"size": [10**5, 10**5], "counts": [10**9] * 10}}],
)
def test_a_huge_shape_is_left_out(shape, tmp_path):
    status, printed = evaluate(tmp_path, dataset(), [RESULT, RESULT | shape])
    assert (status, printed["counts"]["predictions"]) == (0, 1)
    assert [f["where"] for f in printed["findings"] if f["code"] == "invalid-record"] == ["[1]"]

"""The process is killed for real, while it edits and while it saves."""

import json
import subprocess
import sys
import time

import pytest

import labelproof
from tests.formats.samples import photo
from tests.review.test_live import write_yolo
from tests.reviews import write_pair

EDITOR = """
import itertools, os, sys, labelproof
review = labelproof.open(*sys.argv[1:3], review_file=sys.argv[3])
for number in itertools.count(1):
    review.add_box(number % 3, "dog", (number, 0, number + 5, 5))
    print(number, flush=True)
    if number % 7 == 0:
        review.save()
"""

# Dies at the nth moment just before or after a file is put in place.
SAVER = """
import itertools, os, pathlib, sys, labelproof
review = labelproof.open(*sys.argv[1:3], review_file=sys.argv[3])
for image in range(3):
    review.delete(review.ground_truth.objects(image)[0])
    review.add_box(image, "dog", (24, 20, 48, 40))
moments, replace = itertools.count(), pathlib.Path.replace
def pass_moment():
    if next(moments) == int(sys.argv[4]):
        os._exit(9)
pathlib.Path.replace = lambda *paths: (pass_moment(), replace(*paths), pass_moment())
review.save()
"""


def sources(folder, format):
    labels = [("cat", [x, 50, 48, 40], {"image_id": i}) for i in (1, 2, 3) for x in (24, 120)]
    truth, predictions = write_pair(folder, labels, [("cat", [1, 1, 9, 9], {"score": 0.5})], 3)
    if format == "yolo":
        review = labelproof.open(truth, predictions)
        write_yolo(truth := folder / "labels", review, review.ground_truth)
        predictions = review.save_as(folder / "named.json", review.predictions)
    return truth, predictions, folder / "work.labelproof"


def labels_of(review):
    return [[(o.label, round(o.box[0])) for o in review.ground_truth.objects(i)] for i in range(3)]


@pytest.mark.parametrize("delay", [0, 0.013, 0.031, 0.07])
def test_a_kill_while_editing_loses_no_finished_edit(tmp_path, delay):
    paths = sources(tmp_path, "coco")
    with subprocess.Popen([sys.executable, "-c", EDITOR, *paths], stdout=subprocess.PIPE) as editor:
        for _ in range(12):
            editor.stdout.readline()
        time.sleep(delay)
        editor.kill()
        finished = 12 + len(editor.stdout.readlines())

    assert len(json.loads(paths[0].read_text())["annotations"]) % 7 == 6
    review = labelproof.open(paths[2])
    added = sorted(x for image in labels_of(review) for label, x in image if label == "dog")
    assert added in (list(range(1, finished + 1)), list(range(1, finished + 2)))
    assert not review.journal.notices
    review.journal.claim()


@pytest.mark.parametrize(
    ("format", "moment"), [("coco", 1), ("coco", 3), ("yolo", 5), ("yolo", 7), ("yolo", 11)]
)
def test_a_kill_while_saving_leaves_whole_files_and_every_edit_once(tmp_path, format, moment):
    paths = sources(tmp_path, format)
    assert subprocess.run([sys.executable, "-c", SAVER, *paths, str(moment)]).returncode == 9

    old, new = [("cat", 24), ("cat", 120)], [("cat", 120), ("dog", 24)]
    assert all(image in (old, new) for image in labels_of(labelproof.open(*paths[:2])))
    review = labelproof.open(paths[2])
    assert (labels_of(review), review.journal.notices) == ([new] * 3, [])
    review.save()
    assert labels_of(labelproof.open(*paths[:2])) == [new] * 3
    assert not list(tmp_path.rglob("*.tmp"))


MOVER = """
import itertools, os, pathlib, sys, labelproof
review = labelproof.open(sys.argv[1], review_file=sys.argv[2])
review.set_label([review.ground_truth.objects(f"cat/{n}.jpg")[0] for n in (1, 2)], "dog")
moments, replace = itertools.count(), pathlib.Path.replace
def replace_and_die(*paths):
    replace(*paths)
    if next(moments) == int(sys.argv[3]):
        os._exit(9)
pathlib.Path.replace = replace_and_die
review.save()
"""


@pytest.mark.parametrize("moment", range(3))
def test_a_kill_while_photos_are_moved_loses_no_photo_name_or_edit(tmp_path, moment):
    names = [f"{label}/{n}.jpg" for label in ("cat", "dog") for n in (1, 2, 3)]
    for name in names:
        photo(tmp_path / "photos" / name)
    arguments = tmp_path / "photos", tmp_path / "work.labelproof", str(moment)
    assert subprocess.run([sys.executable, "-c", MOVER, *arguments]).returncode == 9
    review = labelproof.open(arguments[1])
    assert (review.images.names, review.journal.notices) == (names, [])
    review.save()
    saved = labelproof.open(arguments[0]).ground_truth
    assert [saved.objects(name)[0].label for name in names] == ["dog", "dog", "cat", *["dog"] * 3]

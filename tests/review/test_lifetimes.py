"""Whatever is done over several runs, undoing all of it and saving gives back the originals."""

import os
import re

import numpy as np
import pytest

import labelproof
from labelproof.data.columns import CORNERS, KEYPOINTS
from labelproof.formats import Input
from labelproof.formats.safe_writing import FileSet
from tests.formats.cases import packed_results
from tests.formats.samples import photo, write
from tests.formats.test_image_classes import CLASS_CASES
from tests.formats.test_round_trip import CASES
from tests.map_reviews import random_panoptic, random_semantic
from tests.random_edits import change_at_random


def numbered_yolo(folder):
    """It has no class list, and more decimals than a save writes."""
    for stem in "ab":
        photo(folder / f"images/{stem}.jpg")
        write(
            folder / f"labels/{stem}.txt", "1 0.512345678 0.5 0.2 0.25\n0 0.2 0.2 0.1 0.123456789\n"
        )
    return [Input(folder / "labels")]


def semantic(folder):
    return [Input(random_semantic(folder, 3)[0])]


def panoptic(folder):
    return [Input(random_panoptic(folder, 3)[0])]


class Life:
    """The last of some sets, in a folder that moves, with a review file that moves along."""

    def __init__(self, case, root):
        (folder := root / "0").mkdir()
        self.folder, self.inputs = folder, case(folder)
        self.paths = [given.path.relative_to(folder) for given in self.inputs]
        self.options = {"gt_format": self.inputs[0].format, "pred_format": self.inputs[-1].format}
        self.review = self.open(review_file=folder / "work.labelproof")

    def open(self, **options):
        paths = (self.folder / path for path in self.paths)
        review = labelproof.open(*paths, as_is=True, **self.options, **options)
        review.sets[-1].locked = False
        return review

    def save(self):
        """Edits that the format cannot hold are undone, as its message asks."""
        while any(owner.modified and self.review.losses(owner) for owner in self.review.sets):
            assert self.review.undo()
        self.review.save()

    def reopen(self, meanwhile=lambda: None):
        self.review.journal.close()
        left, modified = contents(self.review), self.review.modified
        meanwhile()
        self.review = self.open(review_file=self.folder / "work.labelproof")
        assert not self.review.journal.notices
        assert (contents(self.review), self.review.modified) == (left, modified)

    def move(self):
        self.folder = self.folder.rename(self.folder.with_name(f"{int(self.folder.name) + 1}"))

    def add_class_list(self):
        """To labels that have only numbers. It gives them the names that they are shown by."""
        source = self.review.sets[0].source
        if source.numbers_classes_by == "position" and not source.class_names:
            self.options["gt_classes"] = write(self.folder.parent / "names.txt", "0\n1\n")

    def rename_class(self, rng):
        names = self.review.classes
        self.review.rename_class(names[rng.integers(len(names))], f"renamed{rng.integers(1000)}")


def contents(review):
    """The last set's objects, up to what formats round."""
    owner, found = review.sets[-1], []
    for target in (o for image in range(len(review.images)) for o in owner.objects(image)):
        cells = (owner.annotations.objects.extra.value(c, target.id) for c in (CORNERS, KEYPOINTS))
        numbers = np.concatenate([target.box, *(np.ravel(c) for c in cells if c and np.any(c))])
        pixels = target.runs.counts if owner.annotations.is_map else target.has_mask
        found.append((target.image, target.label, target.crowd, pixels, _Near(numbers)))
    return sorted(
        found, key=lambda each: (*each[:3], str(each[3]), each[4].values.round(1).tolist())
    )


class _Near:
    def __init__(self, values):
        self.values = values

    def __eq__(self, other):
        return self.values.shape == other.values.shape and np.allclose(
            self.values, other.values, atol=0.02
        )

    __hash__ = None

    def __repr__(self):
        return repr(self.values.tolist())


def records(review):
    """The last set's whole records, up to white space and the spelling of empty XML elements."""
    source = review.sets[-1].source
    texts = (source.record_text(row) or "" for row in range(len(source.as_written)))
    return sorted(re.sub(r"\s", "", re.sub(r'"></\w+>', '"/>', text)) for text in texts)


def label_files(life, review):
    paths = {review.sets[-1].source.file_for(image) for image in range(len(review.images))}
    return {path.relative_to(life.folder): path.read_bytes() for path in paths if path.is_file()}


@pytest.mark.parametrize("seed", range(int(os.environ.get("LABELPROOF_TEST_SEEDS", "4"))))
@pytest.mark.parametrize("case", [*CASES, *CLASS_CASES, numbered_yolo, semantic, panoptic])
def test_undoing_everything_and_saving_gives_back_the_originals(tmp_path, monkeypatch, case, seed):
    rng, life = np.random.default_rng(seed), Life(case, tmp_path)
    first = life.open()
    originals, files = (contents(first), records(first)), label_files(life, first)
    if not (has_backups := seed % 2):
        monkeypatch.setattr(FileSet, "restore", lambda *_: [])
    steps = [
        (10, lambda: change_at_random(life.review, life.review.sets[-1], rng)),
        (4, life.save),
        (2, life.reopen),
        (2, lambda: life.review.undo()),
        (1, lambda: life.rename_class(rng)),
        (1, lambda: life.reopen(life.add_class_list)),
        (1, lambda: life.reopen(life.move)),
    ]
    for step in rng.choice([step for weight, step in steps for _ in range(weight)], 20):
        step()
    life.save()
    assert contents(life.open()) == contents(life.review)
    life.reopen()
    while life.review.undo():
        pass
    life.review.save()
    last = life.open()
    assert (contents(last), records(last)) == originals
    now = label_files(life, last)
    if has_backups and now.keys() == files.keys() and not last.sets[-1].annotations.is_map:
        assert now == files


@pytest.mark.parametrize("case", CASES)
def test_an_emptied_set_takes_back_its_records_after_reopening(tmp_path, case):
    life = Life(case, tmp_path)
    review, originals = life.review, (contents(life.review), records(life.review))
    owner = review.sets[-1]
    review.delete([each for image in range(len(review.images)) for each in owner.objects(image)])
    life.save()
    life.reopen()
    life.review.undo()
    life.review.save()
    assert (contents(last := life.open()), records(last)) == originals


@pytest.mark.parametrize(
    "lists",
    [
        {"classes.txt": "cat\r\ndog"},
        {"data.yaml": "val: images\nnc: 2\nnames: [cat, dog]  # pets\n"},
        {"obj.names": "cat\ndog\n", "obj.data": "classes = 2\nnames = data/obj.names\n"},
    ],
)
@pytest.mark.parametrize("used_elsewhere", [False, True])
def test_undo_takes_an_added_class_out_of_the_list(tmp_path, lists, used_elsewhere):
    def case(folder):
        for name, text in lists.items():
            write(folder / name, text)
        return numbered_yolo(folder)

    life = Life(case, tmp_path)
    life.review.set_label(life.review.ground_truth.objects("a")[0], "owl")
    life.save()
    life.review.journal.close()
    if used_elsewhere:
        write(life.folder / "labels/b.txt", "2 .5 .5 .2 .2\n")
    review = life.open(review_file=life.folder / "work.labelproof")
    review.undo()
    review.save()
    now = {name: (life.folder / name).read_bytes().decode() for name in lists}
    assert "owl" in life.open().classes if used_elsewhere else now == lists
    review.redo()
    review.save()
    assert life.open().ground_truth.objects("a")[0].label == "owl"


def test_renaming_a_class_leaves_the_other_words_of_a_packed_cell(tmp_path):
    life = Life(packed_results, tmp_path)
    life.review.rename_class("cat", "lynx")
    life.save()
    assert "a,lynx 0.90 10 20 40 60 dog" in (life.folder / "p.csv").read_text()


@pytest.mark.parametrize("case", [*CASES, *CLASS_CASES, semantic, panoptic])
def test_a_class_gets_its_name_back_from_one_that_took_it(tmp_path, case):
    life = Life(case, tmp_path)
    review, originals = life.review, contents(life.review)
    for first in review.sets[-1].objects(0)[:1]:
        review.rename_class(name := first.label, "renamed")
        life.save()
        review.set_label([first], name)
        life.save()
    life.reopen()
    while life.review.undo():
        pass
    life.review.save()
    assert contents(life.open()) == originals


@pytest.mark.parametrize("case", [*CASES, *CLASS_CASES, semantic, panoptic])
def test_two_classes_exchange_their_names(tmp_path, case):
    life = Life(case, tmp_path)
    review, (one, other, *_) = life.review, (*life.review.classes, "owl")
    for first in review.sets[-1].objects(0)[:1]:
        review.set_label([first], other)
        for old, new in (one, "spare"), (other, one), ("spare", other):
            review.rename_class(old, new)
    life.save()
    assert contents(life.open()) == contents(life.review)
    life.reopen()

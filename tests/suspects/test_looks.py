import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import labelproof
from labelproof.cli import main
from labelproof.formats.embeddings import VisionModel, embedded
from labelproof.gui.jobs import Cancelled
from labelproof.metrics.suspects.looks import Looks
from tests.formats.samples import annotation, dataset, photo, result, write

CLASSES = {1: "cat", 2: "dog", 3: "fox"}
COUNT, SWAPPED, STRAY = 90, 4, 9


@pytest.fixture
def vectors():
    """Three classes take turns. One label is of none of them."""
    rng = np.random.default_rng(0)
    found = rng.normal(size=(3, 24))[np.arange(COUNT) % 3] + rng.normal(0, 0.4, (COUNT, 24))
    found[STRAY] = 0.3 * found[STRAY] + rng.normal(size=24)
    return found


@pytest.fixture
def truth(tmp_path):
    records = [annotation(at + 1, at % 3 + 1, id=100 + at) for at in range(COUNT)]
    records[SWAPPED]["category_id"] = 3
    images = {at + 1: f"{at}.jpg" for at in range(COUNT)}
    return write(tmp_path / "gt.json", dataset(records, images, CLASSES))


def test_a_label_is_judged_as_if_it_had_been_left_out(vectors):
    label, image = np.arange(COUNT) % 3, np.arange(COUNT) // 4
    other, row = label.copy(), np.array([5])
    other[5] = 0
    traits = [Looks(vectors, given, image)._traits(row) for given in (label, other)]
    assert traits[0] == pytest.approx(traits[1], abs=1e-4)


def test_suspects_with_no_predictions(truth, vectors):
    review = labelproof.open(truth)
    assert review.suspects.obstacle
    review.appearance.load(vectors)
    suspects, found = review.suspects, review.suspects.ranked()
    assert found.id[:2].tolist() == [SWAPPED, STRAY]
    assert suspects.correction(found, 0) == "Change it to dog"
    assert "it is dog with a chance of" in suspects.reason(found, 0)
    suspects.judge(found[np.array([0])], "label_wrong")
    assert review.ground_truth.objects("4.jpg")[0].label == "dog"
    assert SWAPPED not in suspects.ranked().id


def test_an_outlier_of_the_only_class(tmp_path, vectors):
    records = [annotation(id=at + 1) for at in range(0, COUNT, 3)]
    review = labelproof.open(write(tmp_path / "gt.json", dataset(records)))
    review.appearance.load(vectors[::3])
    found = review.suspects.ranked()
    assert (found.id.tolist(), found.suggested.tolist()) == ([STRAY // 3], [-1])
    assert "unlike the other labels of class cat" in review.suspects.reason(found, 0)
    assert np.nanargmax(review.appearance.oddness()) == STRAY // 3


def test_looks_are_a_second_witness(truth, vectors, tmp_path):
    said = [result(at + 1, at % 3 + 1, score=0.9) for at in range(COUNT)]
    said[0]["category_id"] = 2
    review = labelproof.open(truth, write(tmp_path / "pred.json", said))

    def strengths():
        found = review.suspects.ranked()
        return dict(zip(found.id.tolist(), found.strength.tolist(), strict=True))

    before = strengths()
    review.appearance.load(vectors)
    after = strengths()
    assert after[SWAPPED] > before[SWAPPED]
    assert after[0] < before[0]


def test_looks_have_nothing_to_say_of_a_missing_label(truth, vectors, tmp_path):
    said = [result(at + 1, at % 3 + 1, score=0.9) for at in range(COUNT)]
    said.append(result(COUNT, 1, score=0.9) | {"bbox": [100, 60, 30, 30]})
    review = labelproof.open(truth, write(tmp_path / "pred.json", said))
    review.appearance.load(vectors)
    found = review.suspects.ranked()
    assert "looks" not in review.suspects.reason(found, found.id.tolist().index(COUNT))


def test_similar_labels_and_those_that_have_moved(truth, vectors):
    review = labelproof.open(truth)
    review.appearance.load(vectors)
    nearest = np.argsort(-review.appearance.likeness(1))[: COUNT // 3]
    assert (nearest[0], set(nearest % 3)) == (1, {1})
    review.move(review.ground_truth.objects("4.jpg"), 100, 0)
    assert np.isnan(review.appearance.oddness()[SWAPPED])
    assert SWAPPED not in review.suspects.ranked().id


def test_the_command_takes_embeddings_in_any_order_by_id(truth, vectors, tmp_path, capsys):
    np.savez(tmp_path / "e.npz", embeddings=vectors[::-1], ids=np.arange(100, 100 + COUNT)[::-1])
    assert main(["suspects", str(truth), "--embeddings", str(tmp_path / "e.npz"), "--json"]) == 0
    first = json.loads(capsys.readouterr().out)["suspects"][0]
    assert (first["cited"], first["suggestion"]["class"], first["model"]) == ("104", "dog", None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (np.zeros((5, 4)), "5 embeddings and 90 labels"),
        (np.zeros(COUNT), r"the shape \(90,\)"),
        (np.full((COUNT, 2), np.nan), "Too few labels"),
        (np.full((COUNT, 2), None), "not a .npy file of numbers"),
    ],
)
def test_embeddings_that_do_not_fit(truth, tmp_path, content, message):
    np.save(tmp_path / "e.npy", content)
    with pytest.raises(labelproof.InputError, match=message):
        labelproof.open(truth).appearance.load(tmp_path / "e.npy")


class CountingModel(VisionModel):
    count = 0

    def embed(self, crops, whole):
        self.count += len(crops)
        return crops.mean(axis=(1, 2)).astype(np.float16)


def test_a_stopped_run_goes_on_where_it_was(tmp_path, monkeypatch):
    monkeypatch.setenv("LABELPROOF_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("labelproof.data.cache._SETTLED", 0)
    photo(tmp_path / "a.jpg")
    write(tmp_path / "b.jpg", "damaged")
    images = labelproof.open(write(tmp_path / "gt.json", dataset([annotation()]))).images
    image, xywh = np.append(np.zeros(100, int), 1), np.arange(404.0).reshape(-1, 4)

    def stop(step, done):
        if done:
            raise Cancelled

    with pytest.raises(Cancelled):
        embedded(model := CountingModel(), images, image, xywh, stop)
    assert 0 < model.count < 100
    found = embedded(model, images, image, xywh, lambda *_: None)
    assert model.count == 100
    assert np.isnan(found).any(axis=1).nonzero()[0].tolist() == [100]


REAL_MODEL = """
import sys, labelproof
from labelproof.demo import write_demo
from pathlib import Path

review = labelproof.open(write_demo(Path(sys.argv[1])).ground_truth, read_only=True)
review.delete([o for at in range(12, len(review.images)) for o in review.ground_truth.objects(at)])
labels = [o for at in range(12) for o in review.ground_truth.objects(at) if not o.crowd]
label = max(labels, key=lambda o: (o.box[2] - o.box[0]) * (o.box[3] - o.box[1]))
right = label.label
review.set_label(label, next(o.label for o in labels if o.label != right))
review.appearance.look(download=True)
found = review.suspects.ranked()
assert (label.id, review.classes.index(right)) in zip(found.id[:3], found.suggested[:3])
"""


def in_vision_environment(readers, *words, **settings):
    settings = os.environ | {"PYTHONPATH": str(Path(labelproof.__file__).parents[1])} | settings
    return subprocess.run([readers, "-c", *words], env=settings, capture_output=True, text=True)


def test_the_real_model_finds_a_wrong_class(readers, tmp_path):
    done = in_vision_environment(readers, REAL_MODEL, tmp_path, LABELPROOF_CACHE=str(tmp_path))
    assert done.returncode == 0, done.stderr


def test_nothing_is_downloaded_without_consent(readers, truth, tmp_path):
    photo(tmp_path / "0.jpg")
    code = "import sys, labelproof.cli; sys.exit(labelproof.cli.main())"
    empty = {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    done = in_vision_environment(readers, code, "suspects", truth, "--look", **empty)
    assert (done.returncode, "Add --download" in done.stderr) == (2, True), done.stderr


def test_a_missing_extra_is_named(truth, tmp_path, monkeypatch, capsys):
    photo(tmp_path / "0.jpg")
    monkeypatch.setitem(sys.modules, "torch", None)
    assert main(["suspects", str(truth), "--look"]) == 2
    assert "with its vision extra" in capsys.readouterr().err


def test_a_box_that_shows_another_label_is_suspected_less(truth, vectors):
    review = labelproof.open(truth)
    review.appearance.load(vectors)
    before = review.suspects.ranked().strength[0]
    review.add_box("4.jpg", "dog", review.ground_truth.objects("4.jpg")[0].box)
    found = review.suspects.ranked()
    assert found.strength[found.id == SWAPPED] == pytest.approx([before / 2])

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from labelproof.data.problems import AmbiguousFormat
from labelproof.formats import Input
from tests.maps.sets import LABELS, Opened, picture


@pytest.fixture
def truth(tmp_path):
    picture(tmp_path / "gt/a.png")
    (tmp_path / "gt/classes.txt").write_text("none\ncat\ndog\n")
    (tmp_path / "out").mkdir()
    return tmp_path / "gt"


@pytest.mark.parametrize("dtype", ["u1", ">i4", "i8", "f4"])
@pytest.mark.parametrize("order", "CF")
def test_labels_keep_their_type_and_shape(dtype, order, truth):
    path = truth.parent / "out/a.npy"
    np.save(path, LABELS[None].astype(dtype, order=order))
    maps = Opened(truth, path.parent)
    assert np.array_equal(maps.maps[0], LABELS)
    maps.paint(None, 1, 0)
    maps.save()
    saved = np.load(path)
    assert (saved.dtype, saved.shape) == (dtype, (1, 4, 5))
    assert np.argwhere(saved != LABELS).tolist() == [[0, 0, 1]]


def test_an_archive_keeps_its_other_arrays(truth):
    path = truth.parent / "out/a.npz"
    np.savez_compressed(path, depth=LABELS / 3, labels=LABELS.astype(int) - 1)
    maps = Opened(truth, path.parent, ignore=(-1,))
    assert maps.names() == ["none", "cat"]
    maps.paint(None, 2, 0)
    maps.save()
    with np.load(path) as saved:
        assert np.array_equal(saved["depth"], LABELS / 3)
        assert saved["labels"][0].tolist() == [-1, -1, -1, 0, 0]


@pytest.mark.parametrize("axis", [0, 2])
def test_scores_are_resized_and_then_reduced(axis, truth):
    picture(truth / "a.png", np.zeros((37, 50), np.uint8))
    scores = np.random.default_rng(1).normal(size=(3, 6, 8)).astype(np.float32)
    np.save(truth.parent / "out/a.npy", np.moveaxis(scores, 0, axis))
    maps = Opened(truth, truth.parent / "out")
    resized = [Image.fromarray(plane).resize((50, 37), Image.BILINEAR) for plane in scores]
    assert np.array_equal(maps.maps[0], np.argmax(resized, axis=0))
    maps.paint(None, 0, 0)
    assert "Class scores" in maps.losses()


@pytest.mark.parametrize("shape", [(3, 4, 3), (6, 4, 5)])
def test_a_class_axis_in_doubt_is_asked_for(shape, truth):
    scores = np.zeros(shape)
    scores[2] = 1
    np.save(truth.parent / "out/a.npy", scores)
    with pytest.raises(AmbiguousFormat, match="--pred-format scores-last") as raised:
        Opened(truth, truth.parent / "out")
    assert list(raised.value.choices) == ["scores-first", "scores-last"]
    assert Opened(truth, Input(truth.parent / "out", "scores-first")).names() == ["dog"]


def test_channels_are_the_scored_classes_in_order(truth):
    np.save(truth.parent / "out/a.npy", np.eye(19)[LABELS])
    maps = Opened(Input(truth, classes=Path("cityscapes")), truth.parent / "out")
    assert maps.names() == ["road", "sidewalk", "building"]


@pytest.mark.parametrize(
    ("array", "reason"),
    [
        (np.array([[{}, {}]], object), "never loaded"),
        (LABELS * 1.5, "fractions"),
        (np.full((3, 4, 5), np.nan), "NaN"),
        (np.full((4, 5), np.inf), "limit"),
        (np.arange(2500).reshape(50, 50), "limit"),
        (np.arange(4), "axes"),
    ],
)
def test_what_is_no_map_is_a_finding(array, reason, truth):
    np.save(truth.parent / "out/a.npy", array)
    invalid, blocking = Opened(truth, truth.parent / "out").findings()
    assert (invalid.code, blocking.blocking) == ("invalid-record", True)
    assert reason in invalid.message
    assert reason in blocking.message

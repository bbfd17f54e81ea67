"""Generated label maps: each corruption is named and repaired, and no honest model is blocked."""

import io
import json
import os
from dataclasses import dataclass, replace

import numpy as np
import pytest
from PIL import Image

import labelproof
from labelproof.checks.mismatches import suggest_class_map
from labelproof.cli import main
from labelproof.data import label_maps
from labelproof.data.objects import Flag
from labelproof.formats.maps.value_tables import standard_table
from tests.checks.mismatch_cases import NAMES, found_in, repair, sides_of

SEEDS = range(int(os.environ.get("LABELPROOF_TEST_SEEDS", "2")))
SHAPES = [(48, 64), (64, 40), (56, 56)]


@dataclass(frozen=True)
class Maps:
    truth: list
    predicted: list | None
    names: list | None = None

    def changed(self, change):
        return replace(self, predicted=[change(pixels) for pixels in self.predicted])

    def open(self, folder, **options):
        sides = {"gt": self.truth} | ({"pred": self.predicted} if self.predicted else {})
        for name, maps in sides.items():
            (folder / name).mkdir(parents=True)
            for number, pixels in enumerate(maps):
                picture = Image.fromarray(np.ascontiguousarray(pixels, np.uint8))
                picture.save(folder / name / f"{number}.png", compress_level=1)
        if self.names:
            (folder / "gt/classes.txt").write_text("\n".join(self.names))
        return labelproof.open(*(folder / name for name in sides), as_is=True, **options)


def blobs(rng, shape, classes, count=7, onto=None):
    pixels = np.zeros(shape, np.uint8) if onto is None else onto.copy()
    ys, xs = np.indices(shape) / np.reshape(shape, (2, 1, 1))
    for x, y, width, height in rng.uniform([0, 0, 0.08, 0.08], [1, 1, 0.3, 0.3], (count, 4)):
        pixels[np.hypot((xs - x) / width, (ys - y) / height) < 1] = rng.integers(1, classes)
    return pixels


def generated(seed=0, images=15, classes=8, count=7):
    rng = np.random.default_rng(seed)
    truth = [blobs(rng, SHAPES[image % 3], classes, count) for image in range(images)]
    return Maps(truth, [blobs(rng, t.shape, classes, 1, np.roll(t, 1, axis=1)) for t in truth])


def resized(pixels, width, height, how=Image.Resampling.NEAREST):
    return np.asarray(Image.fromarray(pixels).resize((round(width), round(height)), how))


def scaled(factor, how=Image.Resampling.NEAREST):
    return lambda p: resized(p, factor * p.shape[1], factor * p.shape[0], how)


def boxed(side, share=0.5):
    """Letterboxed, with a share of the padding at the top or the left."""

    def change(pixels):
        pixels = scaled(side / max(pixels.shape))(pixels)
        gaps = [
            (int(gap * share), gap - int(gap * share)) for gap in side - np.array(pixels.shape[:2])
        ]
        return np.pad(pixels, gaps + [(0, 0)] * (pixels.ndim - 2))

    return change


def as_jpeg(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=90)
    return np.asarray(Image.open(file))


def figure(review):
    return review.metrics[review.comparison.headline[0]]


def codes_of(found):
    return {code for mismatch in found if mismatch.blocking for code in mismatch.codes}


def assert_repaired(review, codes, clean, within=0.01):
    found = repair(review)
    assert codes_of(found) == set(codes.split()), found
    for side in sides_of(review):
        review.comparison.touch(side.objects)
    assert figure(review) == pytest.approx(clean, abs=within), found
    return found


CORRUPTIONS = {
    "one too high": ("class-mapping", lambda p: p + 1),
    "reduced zero label": ("class-mapping", lambda p: p - 1),
    "permuted": ("class-mapping", lambda p: np.array([3, 0, 7, 5, 1, 2, 4, 6])[p]),
    "enlarged": ("image-size", scaled(2)),
    "made square": ("image-size", lambda p: resized(p, 128, 128)),
    "letterbox": ("image-size", boxed(256)),
    "resized and padded": ("image-size", boxed(256, share=0)),
    "padded": ("image-size", lambda p: np.pad(p, ((0, 9), (0, 5)))),
    "padded all round": ("image-size", lambda p: np.pad(p, ((6, 7), (4, 4)))),
    "mirrored": ("box-flip", np.fliplr),
    "upside down": ("box-flip", np.flipud),
    "half turn": ("box-flip", lambda p: np.rot90(p, 2)),
    "anticlockwise": ("box-flip", np.rot90),
    "clockwise": ("box-flip", lambda p: np.rot90(p, -1)),
    "transposed": ("box-flip", np.transpose),
    "mirrored, one too low": ("box-flip class-mapping", lambda p: np.fliplr(p) - 1),
    "turned letterbox": ("box-flip image-size", lambda p: boxed(256)(np.rot90(p))),
    "enlarged, one too high": ("image-size class-mapping", lambda p: scaled(3)(p) + 1),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return figure(generated().open(tmp_path_factory.mktemp("clean")))


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_corrupted_maps_are_repaired(tmp_path, clean, name):
    codes, change = CORRUPTIONS[name]
    names = NAMES if list(CORRUPTIONS).index(name) % 2 else None
    review = replace(generated(), names=names).changed(change).open(tmp_path)
    assert_repaired(review, codes, clean)
    objects = sides_of(review)[1].objects
    assert objects.area.tolist() == [mask.runs(mask.size).area for mask in objects.mask]
    assert objects.xywh.tolist() == [mask.bounds().tolist() for mask in objects.mask]


@pytest.mark.parametrize("name", ["reduced zero label", "turned letterbox", "upside down"])
def test_the_command_line_refuses_a_score_until_told_to_fix(tmp_path, capsys, clean, name):
    codes, change = CORRUPTIONS[name]
    generated().changed(change).open(tmp_path)
    command = ["eval", str(tmp_path / "gt"), str(tmp_path / "pred"), "--json"]
    assert main(command) == 2
    findings = json.loads(capsys.readouterr().out)["findings"]
    assert {finding["code"] for finding in findings} == set(codes.split())
    assert main([*command, "--fix"]) == 0
    assert json.loads(capsys.readouterr().out)["metrics"]["mIoU"] == pytest.approx(clean, abs=0.01)


def test_swapped_sides_are_resized_and_not_turned(tmp_path, clean):
    review = generated().changed(lambda p: resized(p, *p.shape)).open(tmp_path)
    assert_repaired(review, "image-size", clean, within=0.03)  # one side lost detail


@pytest.mark.parametrize("whites", [(255, 255), (255, 1), (1, 255)])
@pytest.mark.parametrize("names", [None, ["soil", "leaf"]])
def test_binary_masks(tmp_path, whites, names):
    maps = replace(generated(classes=2, count=2), names=names)
    clean = figure(maps.open(tmp_path / "clean"))
    truth = [pixels * whites[0] for pixels in maps.truth]
    review = replace(maps, truth=truth).changed(lambda p: p * whites[1]).open(tmp_path)
    classes = list(review.classes)
    assert found_in(review)
    assert review.classes == classes
    assert_repaired(review, "mask-values", clean)


def test_binary_masks_that_are_also_flipped(tmp_path):
    maps = generated(classes=2, count=2)
    clean = figure(maps.open(tmp_path / "clean"))
    review = maps.changed(lambda p: np.flipud(p) * 255).open(tmp_path)
    assert_repaired(review, "mask-values box-flip", clean)


def test_a_ground_truth_alone(tmp_path):
    binary = Maps([pixels * 255 for pixels in generated(classes=2).truth], None)
    review = binary.open(tmp_path / "binary")
    (mismatch,) = repair(review)
    assert (mismatch.codes, mismatch.side, review.classes) == (("mask-values",), 0, ["0", "1"])
    labels = sides_of(review)[0].objects
    assert labels.area[~labels.has(Flag.DELETED)].sum() == sum(map(np.size, binary.truth))
    assert found_in(binary.open(tmp_path / "told", ignore=7)) == []
    blended = Maps(list(map(as_jpeg, binary.truth)), None).open(tmp_path / "jpeg")
    assert codes_of(found_in(blended)) == {"mask-interpolated"}


@pytest.mark.parametrize("factor", [0.5, 2])
def test_interpolated_predictions(tmp_path, factor):
    def change(pixels):
        return scaled(factor, Image.Resampling.BILINEAR)(scaled(1 / factor)(pixels))

    (mismatch,) = found_in(generated(classes=20).changed(change).open(tmp_path))
    assert (mismatch.codes, mismatch.side, mismatch.apply) == (("mask-interpolated",), 1, None)


def test_an_order_that_is_not_settled_is_left_to_a_person(tmp_path):
    order = np.random.default_rng(0).permutation(40)
    review = generated(classes=40, images=30).changed(order.__getitem__).open(tmp_path)
    (mismatch,) = found_in(review)
    assert (mismatch.codes, mismatch.apply) == (("class-mapping",), None)
    rows = suggest_class_map(review.images, review.classes, sides_of(review))
    numbers = np.array(review.classes, int)
    right = [order[numbers[r.suggested]] == numbers[r.label] for r in rows if r.support]
    assert len(right) > 30
    assert np.mean(right) > 0.9


def speckled(rng, pixels, classes, where):
    return np.where(where, rng.integers(0, classes, pixels.shape), pixels)


HONEST = {
    "constant": lambda rng, p, classes: p * 0 + 1,
    "empty": lambda rng, p, classes: p * 0,
    "noise": lambda rng, p, classes: speckled(rng, p, classes, True),
    "specks": lambda rng, p, classes: speckled(rng, p, classes, rng.random(p.shape) < 0.1),
    "ragged": lambda rng, p, classes: speckled(rng, p, classes, p != np.roll(p, 3, axis=0)),
    "random": lambda rng, p, classes: blobs(rng, p.shape, classes),
    "overpainted": lambda rng, p, classes: blobs(rng, p.shape, classes, 8, onto=p),
    "shifted": lambda rng, p, classes: np.roll(p, 9, axis=1),
    "guessed classes": lambda rng, p, classes: np.append(0, rng.integers(1, classes, 40))[p],
    "one confusion": lambda rng, p, classes: np.where(p == 2, 1, p),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", HONEST)
def test_poor_models_are_not_blocked(tmp_path, name, seed):
    rng = np.random.default_rng([seed, len(name)])
    classes, images = rng.choice([2, 3, 5, 20]), rng.choice([1, 3, 8, 20])
    maps = generated(seed, images, classes).changed(lambda p: HONEST[name](rng, p, classes))
    assert found_in(maps.open(tmp_path)) == []


def test_a_healthy_pair_is_left_after_four_images(tmp_path):
    review = generated(images=40).open(tmp_path)
    label_maps._decoded.cache_clear()
    assert found_in(review) == []
    assert label_maps._decoded.cache_info().misses == 2 * 4


@pytest.mark.parametrize("labelled_as", ["labelIds", "labelTrainIds"])
def test_the_ids_of_cityscapes_are_told_apart_under_a_model_that_guesses(tmp_path, labelled_as):
    ids = np.array(sorted(standard_table("cityscapes").names))
    ours, other = (ids, np.arange(19))[:: 1 if labelled_as == "labelIds" else -1]
    truth, guess = np.random.default_rng(0).integers(19, size=(2, 8, 8)).repeat(8, 1).repeat(8, 2)
    maps = {
        f"gt/a_gtFine_{labelled_as}": ours[truth],
        "same/a": ours[guess],
        "other/a": other[guess],
    }
    for name, values in maps.items():
        (tmp_path / name).parent.mkdir()
        Image.fromarray(values.astype(np.uint8)).save(tmp_path / f"{name}.png")
    with pytest.raises(labelproof.MeaninglessScore, match="the other kind of ids"):
        labelproof.open(tmp_path / "gt", tmp_path / "other")
    for folder in "same", "other":
        review = labelproof.open(tmp_path / "gt", tmp_path / folder, fix=folder == "other")
        assert review.metrics["pixel_accuracy"] == np.mean(truth == guess) > 0

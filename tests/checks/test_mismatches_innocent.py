"""Poor models on well-formed files are never blocked."""

import os

import numpy as np
import pytest

from tests.checks.mismatch_cases import (
    NAMES,
    Pair,
    found_in,
    generated,
    random_boxes,
    twice,
    xywh,
)

SEEDS = range(int(os.environ.get("LABELPROOF_TEST_SEEDS", "4")))


def random_model(seed, rng, **options):
    typical = rng.uniform(0.05, 0.8)
    return generated(seed, **options).with_boxes(lambda c, s: random_boxes(rng, s, typical))


def biased(seed, change, **options):
    return generated(seed, images=20, **options).with_boxes(
        lambda c, s: xywh(change(c, twice(c[:, 2:] - c[:, :2])))
    )


def lopsided(seed, rng):
    """Nine objects in ten are of the first class."""
    pair = generated(seed, names=NAMES[:2])
    for record in pair.truth["annotations"]:
        record["category_id"] = 1 + int(rng.random() < 0.1)
    return pair


MODELS = {
    "good": lambda seed, rng: generated(seed),
    "finds little": lambda seed, rng: generated(seed, recall=0.1),
    "noisy": lambda seed, rng: generated(seed, images=20, noise=rng.uniform(0.15, 0.5)),
    "a few pixels off": lambda seed, rng: biased(
        seed, lambda c, size: c + twice(rng.uniform(-6, 6, 2)), typical=0.04
    ),
    "off by a share": lambda seed, rng: biased(
        seed, lambda c, size: c + size * twice(rng.uniform(-0.35, 0.35, 2))
    ),
    "too large or small": lambda seed, rng: biased(
        seed, lambda c, size: c + size * rng.uniform(-0.25, 0.4) * np.array([-1, -1, 1, 1])
    ),
    "random boxes": lambda seed, rng: random_model(seed, rng, images=20),
    "random among large objects": lambda seed, rng: random_model(seed, rng, images=20, typical=0.7),
    "tiny and random": lambda seed, rng: random_model(seed, rng, images=1 + seed % 5, typical=0.6),
    "tiny, random classes": lambda seed, rng: generated(
        seed, images=1 + seed % 5, names=NAMES[:2]
    ).with_classes(lambda key: rng.integers(1, 3)),
    "random classes": lambda seed, rng: generated(seed).with_classes(
        lambda key: rng.integers(1, 9)
    ),
    "often the next class": lambda seed, rng: generated(seed).with_classes(
        lambda key: key % 8 + 1 if rng.random() < 0.6 else key
    ),
    "merges two classes": lambda seed, rng: generated(seed, names=NAMES[:3]).with_classes(
        lambda key: min(key, 2)
    ),
    "always the rare class": lambda seed, rng: lopsided(seed, rng).with_classes(lambda key: 2),
    "guesses on lopsided classes": lopsided,
    "no predictions": lambda seed, rng: Pair(generated(seed).truth, []),
    "no labels": lambda seed, rng: generated(seed).with_truth(annotations=[]),
}


@pytest.mark.parametrize("model", MODELS)
def test_nothing_is_found(tmp_path, model):
    pairs = {seed: MODELS[model](seed, np.random.default_rng([seed, 1])) for seed in SEEDS}
    found = [
        (seed, m.message) for seed, pair in pairs.items() for m in found_in(pair.open(tmp_path))
    ]
    assert found == []


def test_labels_that_run_off_the_image_on_every_side(tmp_path):
    pair = generated(0).with_truth_boxes(lambda c, s: xywh(c * 1.5 - twice(s) / 4))
    assert found_in(pair.open(tmp_path, alone=True)) == []

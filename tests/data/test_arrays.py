import numpy as np
import pytest

from labelproof.data import boxes
from labelproof.data.arrays import counts_before, descending_order, grown


def test_growing_a_column_twice_gives_two_separate_results():
    column = grown(np.arange(3), 4, 7)
    first, second = grown(column, 6, 8), grown(column, 5, 9)
    assert np.shares_memory(first, column)
    assert (first.tolist(), second.tolist()) == ([0, 1, 2, 7, 8, 8], [0, 1, 2, 7, 9])
    assert grown(first, 5000, 0).sum() == first.sum()


@pytest.mark.parametrize("length", [0, 1, 63, 64, 65, 1000])
def test_counts_before_equal_a_running_sum(length):
    flags = np.random.default_rng(length).random(length) < 0.6
    (counts,) = counts_before(flags, np.arange(length + 1))
    assert counts.tolist() == [0, *flags.cumsum()]


def test_batches_of_box_pairs_hold_every_pair_once(monkeypatch):
    monkeypatch.setattr(boxes, "_BATCH", 50)
    first, second = np.random.default_rng(0).uniform(1, 60, (2, 80, 4))
    group = np.arange(80) // 40
    found = boxes.box_intersections(first, group, second, group)
    a, b = first[:, None], second[None]
    apart = (a[..., :2] >= b[..., :2] + b[..., 2:]) | (b[..., :2] >= a[..., :2] + a[..., 2:])
    expected = np.argwhere(~apart.any(axis=2) & (group[:, None] == group))
    assert sorted(np.column_stack(found[:2]).tolist()) == expected.tolist()


@pytest.mark.parametrize("count", [0, 40, 5000])
def test_descending_order_tells_the_last_bits_apart_and_keeps_ties(count):
    rng = np.random.default_rng(count)
    values = rng.choice([-2.5, -0.0, 0.0, 1e-300, 0.3, 7, np.inf, -np.inf], count)
    values *= 1 + rng.integers(0, 4, count) * 2.0**-52
    assert descending_order(values).tolist() == np.argsort(-values, kind="stable").tolist()

"""Greedy matching by score, for many images and many thresholds at once.

A *lane* is one IoU threshold in one size range. All lanes of a pair are bits of one integer.
"""

from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import (
    Bits,
    Bools,
    Floats,
    Ints,
    descending_order,
    run_starts,
    stable_order,
)
from labelproof.metrics.similarity import Overlaps

HIGHEST_THRESHOLD = 1 - 1e-10  # lets identical boxes match at "1" despite rounding


class Matches(NamedTuple):
    pair: Ints
    """Positions in the overlap table."""
    lanes: Bits
    ignored: Bools
    """Whether the ground truth is ignored in those lanes."""


def match_by_score(
    pairs: Overlaps,
    score: Floats,
    reached: Bits,
    ignored: Bits,
    reusable: Bools,
    second_choice: bool,
) -> Matches:
    """Let each prediction in turn, best score first, take the free object it overlaps most.

    The arrays have one entry per pair: the prediction's score, the lanes whose threshold the pair
    reaches, the lanes that ignore its object (a last resort), and whether that can match again.
    """
    if second_choice:  # of equal overlaps, the later object wins
        order = len(score) - 1 - descending_order(pairs.iou[::-1])
    else:  # the earlier one wins, and is the only candidate
        order = descending_order(pairs.iou)
        order = order[stable_order(pairs.prediction[order])]
        order = order[run_starts(pairs.prediction[order])]

    # One claim per pair for the lanes that count, and one for the lanes that ignore it.
    lanes = np.concatenate([(reached & ~ignored)[order], (reached & ignored)[order]])
    claims = lanes.nonzero()[0]
    pair = np.concatenate([order, order])[claims]
    turn = stable_order(pairs.prediction[pair])
    turn = turn[descending_order(score[pair[turn]])]
    claims, pair = claims[turn], pair[turn]

    won = _settle(pairs.truth[pair], pairs.prediction[pair], lanes[claims], reusable[pair])
    winners = won.nonzero()[0]
    return Matches(pair[winners], won[winners], claims[winners] >= len(order))


def _settle(truth: Ints, prediction: Ints, lanes: Bits, reusable: Bools) -> Bits:
    """The lanes that each claim wins when claims are granted in order.

    A round grants every claim that no open claim precedes on its object or its prediction, so the
    number of rounds follows the longest chain of rivals, not the number of claims.
    """
    won = np.zeros(len(lanes), np.uint64)
    if not len(lanes):
        return won
    claim = np.arange(len(lanes))
    prediction = run_starts(prediction).cumsum()
    # Each claim on a reusable object gets a copy of the object to itself.
    truth = np.where(reusable, claim, truth - truth.min() + len(lanes))
    free_predictions = np.full(prediction[-1] + 1, ~np.uint64(0))
    free_truth = np.full(truth.max() + 1, ~np.uint64(0))
    earliest = np.empty(len(free_truth), np.int64)
    while len(claim):
        earliest[truth] = len(won)
        np.minimum.at(earliest, truth, claim)
        now = (run_starts(prediction) & (earliest[truth] == claim)).nonzero()[0]
        won[claim[now]] = granted = lanes[now]
        free_predictions[prediction[now]] ^= granted
        free_truth[truth[now]] ^= granted
        lanes = lanes & free_predictions[prediction] & free_truth[truth]
        left = lanes.nonzero()[0]
        claim, truth, prediction, lanes = claim[left], truth[left], prediction[left], lanes[left]
    return won

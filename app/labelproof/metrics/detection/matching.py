"""Greedy matching by score, for many images and many thresholds at once.

A *lane* is one IoU threshold in one size range. All lanes of a pair are bits of one integer.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import (
    Bits,
    Bools,
    Bytes,
    Floats,
    Ints,
    descending_order,
    run_starts,
    stable_order,
)
from labelproof.metrics.protocols import Protocol
from labelproof.metrics.similarity import Overlaps

HIGHEST_THRESHOLD = 1 - 1e-10  # lets identical boxes match at "1" despite rounding


_LOOP_COST = 300  # serving one prediction by itself takes as long as this many claims in a round
_ALL_LANES = ~np.uint64(0)


class Matches(NamedTuple):
    pair: Ints
    """Positions in the overlap table."""
    hits: Bits
    """The lanes in which the pair is a true positive."""
    excused: Bits
    """Those in which its prediction is left out."""


def match_by_score(
    pairs: Overlaps, score: Floats, reached: Bits, ignored: Bits, flags: Bytes, protocol: Protocol
) -> Matches:
    """Let each prediction in turn, best score first, take the free object it overlaps most.

    The arrays have one entry per pair: the prediction's score, the lanes whose threshold the pair
    reaches, the lanes that ignore its object (a last resort), and that object's flags.
    """
    is_group, reusable = flags & protocol.groups > 0, flags & protocol.reusable > 0
    if protocol.later_wins:
        order = len(score) - 1 - descending_order(pairs.iou[::-1])
    else:
        order = descending_order(pairs.iou)
    if not protocol.second_choice:  # but for the best of the groups
        choice = 2 * pairs.prediction + is_group
        order = order[stable_order(choice[order])]
        order = order[run_starts(choice[order])]
    if not protocol.excuses:
        reached = reached * (ignored & 1 == 0)

    # One claim per pair for the lanes in which it is a first choice, and one for the others.
    last_resort = ignored | is_group * _ALL_LANES
    lanes = np.concatenate([(reached & ~last_resort)[order], (reached & last_resort)[order]])
    claims = lanes.nonzero()[0]
    pair = np.concatenate([order, order])[claims]
    turn = stable_order(pairs.prediction[pair])
    turn = turn[descending_order(score[pair[turn]])]
    claims, pair = claims[turn], pair[turn]

    won = _settle(pairs.truth[pair], pairs.prediction[pair], lanes[claims], reusable[pair])
    winners = won.nonzero()[0]
    pair, won = pair[winners], won[winners]
    hits = won & ~ignored[pair]
    if len(on := is_group[pair].nonzero()[0]):  # only the first to come is a hit
        hits[on] = _settle(pairs.truth[pair[on]], on, hits[on], np.zeros(len(on), bool))
    return Matches(pair, hits, won ^ hits)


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
    free_predictions = np.full(prediction[-1] + 1, _ALL_LANES)
    free_truth = np.full(truth.max() + 1, _ALL_LANES)
    earliest = np.empty(len(free_truth), np.int64)
    budget = _LOOP_COST * (len(free_predictions) + 10)
    while len(claim) and (budget := budget - len(claim)) > 0:
        earliest[truth] = len(won)
        np.minimum.at(earliest, truth, claim)
        now = (run_starts(prediction) & (earliest[truth] == claim)).nonzero()[0]
        won[claim[now]] = granted = lanes[now]
        free_predictions[prediction[now]] ^= granted
        free_truth[truth[now]] ^= granted
        lanes = lanes & free_predictions[prediction] & free_truth[truth]
        left = lanes.nonzero()[0]
        claim, truth, prediction, lanes = claim[left], truth[left], prediction[left], lanes[left]
    # In a heap of objects the chains are long, so the predictions that are left go one by one.
    for start, stop in pairwise([*run_starts(prediction).nonzero()[0].tolist(), len(claim)]):
        granted = lanes[start:stop] & free_truth[truth[start:stop]]
        granted[1:] &= ~np.bitwise_or.accumulate(granted[:-1])
        won[claim[start:stop]], now = granted, granted.nonzero()[0]
        np.bitwise_xor.at(free_truth, truth[start + now], granted[now])
    return won

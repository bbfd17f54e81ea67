"""LVIS's rules: an image is only checked for some classes, and has one limit for all of them."""

import numpy as np

from labelproof.data.arrays import Bools, Ints, descending_order, place_in_run, stable_order
from labelproof.metrics.pairing import PREDICTIONS, Pairing


def can_be_false(pairing: Pairing, truth_rows: Ints, rows: Ints) -> Bools:
    """Which predictions count as false if unmatched, given the ground truth of their images."""
    federation, (truth, predicted) = pairing.federation, (side.objects for side in pairing.sides)
    if federation is None:
        return np.ones(len(rows), bool)
    per_image = np.array([len(pairing.classes), 1])
    keys = predicted.image[rows] * per_image[0] + predicted.label[rows]
    labelled = truth.image[truth_rows] * per_image[0] + truth.label[truth_rows]
    checked = np.isin(keys, np.concatenate([labelled, federation.negative @ per_image]))
    checked &= ~np.isin(keys, federation.not_exhaustive @ per_image)
    return checked & ~(pairing.areas(PREDICTIONS, rows) <= 0)


def over_image_limit(pairing: Pairing, rows: Ints) -> Ints:
    """Of all the predictions of some images, in order of id, those past their image's limit."""
    objects, limit = pairing.predictions.objects, pairing.protocol.limit
    if pairing.federation is None or limit is None:
        return rows[:0]
    rows = rows[descending_order(objects.score[rows])]
    rows = rows[stable_order(objects.image[rows])]
    return rows[place_in_run(objects.image[rows]) >= limit]

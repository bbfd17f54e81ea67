"""Non-maximum suppression."""

import numpy as np

from labelproof.data.arrays import Ints, batches, descending_order
from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress
from labelproof.metrics.pairing import BATCH, Pairing
from labelproof.metrics.similarity import Selection


def suppressed(pairing: Pairing, iou: float, progress: Progress) -> Ints:
    """The predictions that overlap a better, surviving one of their class by more than `iou`."""
    predictions = pairing.predictions

    def within(images: Ints) -> Ints:
        objects, rows = predictions.objects, predictions.rows(images)
        rows = rows[descending_order(objects.score[rows])]
        ranked = Selection(
            objects, rows, objects.image[rows] * len(pairing.classes) + objects.label[rows]
        )
        pairs = pairing.geometry.overlaps(ranked, ranked)
        better, worse, _ = pairs.where((pairs.truth < pairs.prediction) & (pairs.iou > iou))
        removed = np.zeros(len(rows), bool)
        while len(better):
            survives = ~np.isin(better, worse)  # nothing is left that could remove it
            removed[worse[survives]] = True
            undecided = ~removed[better] & ~removed[worse]
            better, worse = better[undecided], worse[undecided]
        return rows[removed]

    work = batches(predictions.counts + 1, BATCH)
    return np.sort(np.concatenate(in_parallel(within, work, "Suppressing", progress)))

"""Whether the copies of a photo have the same labels."""

from typing import TYPE_CHECKING

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.objects import Annotations
from labelproof.review.workspace import Watch, Workspace

if TYPE_CHECKING:
    from labelproof.checks.photo_copies import CopyPairs

_AGREEING_IOU = 0.5
_NEAR_EDGE = 0.8  # a box of which less is left in a crop may rightly have gone
_AT_ONCE = 5000  # labels


class CopyLabels:
    """After an edit, only the pairs of the edited images are compared again."""

    def __init__(self, workspace: Workspace, pairs: "CopyPairs") -> None:
        self._work, self._watch = workspace, Watch(workspace)
        are_open = np.maximum(pairs.first, pairs.second) < len(workspace.images)
        self._pairs = np.array([pairs.first[are_open], pairs.second[are_open]])
        self._mappings = np.insert(pairs.mapping[are_open], 2, (0, 0, 1), axis=1)
        self._differ, self._is_due = np.ones((2, len(self._mappings)), bool)

    def disagreeing(self, included: Bools) -> Ints:
        """The images that differ from a copy, where both are included."""
        while self.compare_some():
            pass
        return self._pairs[:, self._differ & included[self._pairs].all(axis=0)].ravel()

    def compare_some(self) -> bool:
        """A step that is short enough for the window's thread. Returns whether pairs are left."""
        work = self._work
        if work.dataset.scanner.pending:
            work.dataset.read_maps(np.unique(self._pairs).tolist())
        edited = self._watch.edited_images()
        self._is_due |= edited is None or np.isin(self._pairs, edited).any(axis=0)
        labels, due = work.ground_truth.annotations, self._is_due.nonzero()[0]
        counts = labels.counts[self._pairs[:, due]].sum(axis=0).cumsum()
        due = due[: counts.searchsorted(_AT_ONCE) + 1]
        if len(due):
            pairs, there = self._pairs[:, due], self._mappings[due]
            both_ways = np.concatenate([there, np.linalg.inv(there)], dtype=np.float64)[:, :2]
            lone = _with_a_lone_label(
                labels, work.images.sizes, pairs.ravel(), pairs[::-1].ravel(), both_ways
            )
            self._differ[due] = self._is_due[due] = False
            self._differ[due[lone % len(due)]] = True
        return bool(self._is_due.any())


def _with_a_lone_label(
    labels: Annotations, sizes: Ints, images: Ints, copies: Ints, mappings: Floats
) -> Ints:
    """The pairs in which a label, laid on the copy of its photo, meets none of its class."""
    objects = labels.objects
    classes = objects.label.max(initial=0) + 1

    def labels_on(chosen: Ints) -> tuple[Ints, Ints, Floats]:
        """Each one's pair, a number for its pair and class, and its box."""
        pair, own = labels.rows_on_each(chosen)
        return pair, pair * classes + objects.label[own], objects.xywh[own]

    (pair, group, xywh), (_, other_group, others) = labels_on(images), labels_on(copies)
    mapping, size = mappings[pair].mT, sizes[copies[pair], None]
    ends = boxes.corners(xywh).reshape(-1, 2, 2) / sizes[images[pair], None] - 0.5
    ends = (np.sort(ends @ mapping[:, :2] + mapping[:, 2:], axis=1) + 0.5) * size
    laid, seen = (boxes.from_corners(e.reshape(-1, 4)) for e in (ends, ends.clip(0, size)))
    met = boxes.box_intersections(seen, group, others, other_group)
    is_lone = boxes.areas(seen) > _NEAR_EDGE * boxes.areas(laid)
    is_lone[met.first[met.iou >= _AGREEING_IOU]] = False
    return pair[is_lone]

"""For results that are kept per image: which images have to be looked at again."""

from typing import TYPE_CHECKING

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.review.history import Change

if TYPE_CHECKING:
    from labelproof.review.review import Review


class Watch:
    def __init__(self, review: "Review") -> None:
        self._review = review
        self._setting: object = None
        self._changes: set[Change] = set()

    def edited_images(self, *setting: object) -> Ints | None:
        """Since the last call. None stands for all: the `setting` or the data as a whole is new."""
        review = self._review
        changes = {c for owner in review.sets for c in review.history.changes(owner.number)}
        repairs = {change for change in changes if change.is_repair}
        setting += review.task, review.ground_truth, len(review.scanner.pending), repairs
        same, news = setting == self._setting, changes ^ self._changes
        self._setting, self._changes = setting, changes
        images = (change.after.image for change in news)
        return np.unique(np.concatenate([np.empty(0, np.int64), *images])) if same else None

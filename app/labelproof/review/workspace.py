"""What all parts of a review work on: the sets, their history, the notes and the comparisons."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.words import tr
from labelproof.metrics.comparison import Comparison
from labelproof.review.dataset import Dataset
from labelproof.review.history import Change, Edit, History, Mark
from labelproof.review.notes import Notebook
from labelproof.review.scoring import Scoring, Settings
from labelproof.review.sets import ObjectSet, object_sets


class Workspace:
    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self.dataset, self.images, self.classes = dataset, dataset.images, dataset.classes
        self.notebook = Notebook(dataset.annotations)
        self.history = History(dataset.apply, partial(_enter, dataset, self.notebook))
        self.scoring = Scoring(dataset, self.history, settings)
        self.sets = object_sets(dataset, self.history, self.scoring)
        self.gold = self.sets[0] if dataset.project.gold else None
        """Between people: the set that the others are judged against, if there is one."""
        self.annotators = [s for s in self.sets if dataset.project.people and s is not self.gold]
        self.delivery = self.annotators or self.sets[:1]
        """The sets that an audit judges."""
        self.candidates = [owner for owner in self.sets if owner.is_model] or self.sets
        """The sets that can be scored against another."""

    def copy(self) -> "Workspace":
        """The sets as they are now, to try something on."""
        copy = Workspace(self.dataset.copy(), self.scoring.settings)
        copy.scoring.pair = self.scoring.pair
        return copy

    @property
    def pair(self) -> tuple[ObjectSet, ...]:
        """The ground truth and, if there are any, the predictions."""
        return tuple(self.sets[number] for number in self.scoring.pair)

    @property
    def ground_truth(self) -> ObjectSet:
        return self.sets[self.scoring.pair[0]]

    @property
    def predictions(self) -> ObjectSet | None:
        return self.ground_truth.opposite

    @property
    def models(self) -> list[ObjectSet]:
        return [owner for owner in self.sets if owner.is_model and owner is not self.ground_truth]

    def offered_classes(self) -> dict[int, str]:
        """By number: all but those that only undone edits have added."""
        unused = self.dataset.added_classes
        for owner in self.sets if unused else ():
            for change in self.history.changes(owner.number):
                unused = [label for label in unused if label not in change.after.label]
        return {label: name for label, name in enumerate(self.classes) if label not in unused}

    def choose(self, predictions: ObjectSet, ground_truth: ObjectSet | None = None) -> None:
        """Say which of several sets `metrics` and all other shorthand are about."""
        truth = self.ground_truth if ground_truth is None else ground_truth
        if self.sets == [predictions]:
            return
        if truth is predictions or not {truth, predictions} <= set(self.sets):
            raise ValueError(tr("Choose two different sets of this review."))
        self.scoring.pair = truth.number, predictions.number

    @contextmanager
    def choosing(
        self, predictions: ObjectSet, ground_truth: ObjectSet | None = None
    ) -> Iterator[None]:
        """`choose`, for a while."""
        before = self.scoring.pair
        self.choose(predictions, ground_truth)
        try:
            yield
        finally:
            self.scoring.pair = before

    def enter(self, step: str, table: str, entries: Mapping[Any, Any]) -> None:
        """Write into a table of the notebook, as one undo step. None removes an entry."""
        old = self.notebook.tables[table]
        marks = [Mark(table, key, old.get(key), value) for key, value in entries.items()]
        self.history.do(Edit(step, marks=[mark for mark in marks if mark.before != mark.after]))

    @property
    def comparison(self) -> Comparison:
        return self.scoring.comparison()

    def comparison_with(self, other: ObjectSet, truth: ObjectSet | None = None) -> Comparison:
        """Any two sets, under the present task and thresholds. It follows edits too."""
        return self.scoring.comparison((truth or self.ground_truth).number, other.number)


def _enter(dataset: Dataset, notebook: Notebook, table: str, key: Any, value: Any) -> None:
    if table == "classes":
        dataset.name_class(key, value)
    elif table == "images":
        dataset.set_image_cell(key, value)
    else:
        notebook.enter(table, key, value)


class Watch:
    """For results that are kept per image: which images have to be looked at again."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._setting: object = None
        self._changes: set[Change] = set()

    def edited_images(self, *setting: object) -> Ints | None:
        """Since the last call. None stands for all: the `setting` or the data as a whole is new."""
        work = self._workspace
        changes = {change for owner in work.sets for change in work.history.changes(owner.number)}
        unread = len(work.dataset.scanner.pending)
        setting += (
            work.scoring.task,
            work.scoring.protocol,
            work.ground_truth,
            unread,
            work.history.repairs,
        )
        same, news = setting == self._setting, changes ^ self._changes
        self._setting, self._changes = setting, changes
        images = (change.after.image for change in news)
        return np.unique(np.concatenate([np.empty(0, np.int64), *images])) if same else None

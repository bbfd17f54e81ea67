"""Which sets are compared, under which task and thresholds, and the comparisons that result."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import product

import numpy as np

from labelproof import formats
from labelproof.data.images import Images
from labelproof.data.objects import Annotations, Objects
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress, quietly
from labelproof.metrics.comparison import Comparison, Figures, check_thresholds
from labelproof.metrics.pairing import PREDICTIONS, TRUTH, Author, Pairing
from labelproof.metrics.protocols import Protocol
from labelproof.metrics.similarity import BoxGeometry
from labelproof.review import summaries
from labelproof.review.history import History
from labelproof.review.repairs import Repairs
from labelproof.review.scanning import Scanner
from labelproof.review.sets import ObjectSet
from labelproof.tasks import TASKS, Roles, Task

Pair = tuple[ObjectSet, ...]


class Comparing:
    """A comparison is made when first asked for, and from then on follows every edit."""

    images: Images
    classes: list[str]
    sets: list[ObjectSet]
    ground_truth: ObjectSet
    predictions: ObjectSet | None
    roles: Roles
    protocol: Protocol
    history: History
    repairs: Repairs
    scanner: Scanner
    _project: formats.Project

    def __init__(self, task: str | None, iou: float, conf: float) -> None:
        self._thresholds = self._opening_thresholds = iou, conf
        self._opening_figures: dict[tuple[str, Pair], Figures] = {}
        self._on_original: tuple[object, Figures] = None, {}
        self._comparisons: dict[tuple[str, Pair], Comparison] = {}
        self._task = self._offered(task or self._default_task())

    @property
    def pair(self) -> Pair:
        """The ground truth and, if there are any, the predictions."""
        if self.predictions is None:
            return (self.ground_truth,)
        return self.ground_truth, self.predictions

    @property
    def sides(self) -> list[formats.Side]:
        """The same, as `checks` sees them."""
        return [owner.read for owner in self.pair]

    def choose(self, predictions: ObjectSet, ground_truth: ObjectSet | None = None) -> None:
        """Say which of several sets `metrics` and all other shorthand are about."""
        truth = self.ground_truth if ground_truth is None else ground_truth
        if self.sets == [predictions]:
            return
        if truth is predictions or not {truth, predictions} <= set(self.sets):
            raise ValueError("Choose two different sets of this review.")
        self.ground_truth, self.predictions = truth, predictions

    @contextmanager
    def choosing(self, predictions: ObjectSet) -> Iterator[None]:
        """`choose`, for a while."""
        before = self.predictions
        self.choose(predictions)
        try:
            yield
        finally:
            self.predictions = before

    @property
    def comparison(self) -> Comparison:
        return self._comparison(self._task, self.pair)

    def comparison_with(self, other: ObjectSet, truth: ObjectSet | None = None) -> Comparison:
        """Any two sets, under the present task and thresholds. It follows edits too."""
        return self._comparison(self._task, (self.ground_truth if truth is None else truth, other))

    @property
    def tasks(self) -> list[str]:
        """The tasks that the data allows."""
        sets = [owner.annotations for owner in self.sets]
        return [name for name, task in TASKS.items() if task.fits(sets)]

    @property
    def task(self) -> str:
        return self._task

    @property
    def task_spec(self) -> Task:
        """All that the present task declares."""
        return TASKS[self._task]

    def set_task(self, task: str, progress: Progress = quietly) -> None:
        self._comparison(self._offered(task), self.pair).prepare(progress)
        self._task = task

    @property
    def iou(self) -> float:
        """The overlap that a match needs."""
        return self._thresholds[0]

    @iou.setter
    def iou(self, value: float) -> None:
        self._set_thresholds(value, self.conf)

    @property
    def conf(self) -> float:
        """The confidence from which predictions are counted and listed. AP uses them all."""
        return self._thresholds[1]

    @conf.setter
    def conf(self, value: float) -> None:
        self._set_thresholds(self.iou, value)

    @property
    def opening_figures(self) -> Figures:
        """`metrics` and `overall` for the present task, at opening or after the last repair."""
        if self.scanner.pending:
            return {}
        key = self._task, self.pair
        if key not in self._opening_figures:
            comparison = self.comparison
            edited = any(self.history.changes(owner.number) for owner in self.pair)
            if edited or self._thresholds != self._opening_thresholds:
                originals = [self.baseline(owner) for owner in self.pair]
                comparison = self._compare(*key, originals, self._opening_thresholds)
            self._opening_figures[key] = comparison.figures() | summaries.overall(comparison)
        return self._opening_figures[key]

    def figures_on_original_labels(self, progress: Progress = quietly) -> Figures:
        """`metrics` and `overall` as they would be without the corrections to the ground truth."""
        edits = [self.history.changes(owner.number) for owner in self.pair[1:]]
        unread = len(self.scanner.pending)
        state = self._task, self.pair, self._thresholds, edits, self.repairs.applied, unread
        if self._on_original[0] != state:
            sides = [self.baseline(self.ground_truth), *(o.annotations for o in self.pair[1:])]
            comparison = self._compare(self._task, self.pair, sides, self._thresholds)
            comparison.prepare(progress)
            self._on_original = state, comparison.figures() | summaries.overall(comparison)
        return self._on_original[1]

    def baseline(self, owner: ObjectSet) -> Annotations:
        """A set as it was opened, or as its last repair left it."""
        objects = self.history.as_opened(owner.number, owner.annotations.objects)
        return owner.annotations.holding(objects)

    def _touch(self, owner: ObjectSet, states: Iterable[Objects]) -> None:
        for ((_, pair), comparison), objects in product(self._comparisons.items(), states):
            if owner in pair:
                comparison.touch(objects)

    def _set_thresholds(self, iou: float, conf: float) -> None:
        check_thresholds(iou, conf)
        self._thresholds = iou, conf
        for comparison in self._comparisons.values():
            comparison.set_thresholds(iou, conf)

    def _comparison(self, task: str, pair: Pair) -> Comparison:
        if (task, pair) not in self._comparisons:
            sides = [owner.annotations for owner in pair]
            self._comparisons[task, pair] = self._compare(task, pair, sides, self._thresholds)
        return self._comparisons[task, pair]

    def _compare(
        self, task: str, pair: Pair, sides: list[Annotations], thresholds: tuple[float, float]
    ) -> Comparison:
        nothing = Annotations(Objects.of_boxes([], [], []), len(self.images), sides[0].is_map)
        given = [owner.read.given for owner in pair if owner.read.given is not None]
        pairing = Pairing(
            self.images,
            self.classes,
            truth=sides[TRUTH],
            predictions=[*sides, nothing][PREDICTIONS],
            geometry=BoxGeometry(self.protocol.box_padding),
            protocol=self.protocol,
            federation=self._project.federation if self.protocol.federated else None,
            given=np.logical_and.reduce(given) if given else None,
            authors=tuple(Author(owner.name, owner.source.attributes) for owner in pair),
        )
        pixels = self.scanner.pixels(pair)
        return TASKS[task].compare(self.roles.matcher, pairing, pixels, *thresholds)

    def _default_task(self) -> str:
        sets = [owner.annotations for owner in self.sets]
        if not (suited := [name for name in self.tasks if TASKS[name].suits(sets)]):
            raise InputError("Semantic label maps can only be compared with other label maps.")
        return suited[-1]

    def _offered(self, task: str) -> str:
        if task not in self.tasks:
            offers = " or ".join(self.tasks) or "two sets of label maps"
            raise InputError(f"These files cannot be scored as {task}, only as {offers}.")
        return task

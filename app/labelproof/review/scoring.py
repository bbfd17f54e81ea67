"""Which sets are compared, under which task and thresholds, and the comparisons that result."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.objects import Annotations, Objects
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.metrics.comparison import Comparison, Figures, check_thresholds
from labelproof.metrics.pairing import PREDICTIONS, TRUTH, Pairing
from labelproof.metrics.protocols import Protocol, protocol_named
from labelproof.review import summaries
from labelproof.review.dataset import Dataset
from labelproof.review.history import History
from labelproof.tasks import MODEL, PEOPLE, TASKS, Task

Pair = tuple[int, ...]
"""The numbers of the ground truth and, if there are any, of the predictions."""


class Settings(NamedTuple):
    task: str | None = None
    """None for the richest that suits the sets."""
    protocol: str | None = None
    """None for the one that the ground truth calls for."""
    max_dets: int | None = None
    iou: float = 0.5
    conf: float = 0.25
    sigmas: Sequence[float] = ()


class Scoring:
    """A comparison is made when first asked for, and from then on follows every edit."""

    def __init__(self, dataset: Dataset, history: History, settings: Settings) -> None:
        self._dataset, self._history, self._at_opening = dataset, history, settings
        self._protocol_name, self.iou, self.conf = settings.protocol, settings.iou, settings.conf
        self.protocol = self._protocol_named(settings.protocol)
        self.roles = PEOPLE if dataset.project.people else MODEL
        self._asked: str | None = None
        self.task = self._offered(settings.task) if settings.task else self._default_task()
        self._asked = self.task.name
        self.pair: Pair = tuple(range(len(dataset.annotations))[:2])
        self._comparisons: dict[tuple[Task, Pair], Comparison] = {}
        self._opening_figures: dict[object, Figures] = {}
        self._on_original: tuple[object, Figures] = None, {}
        dataset.watchers.add(self)

    @property
    def settings(self) -> Settings:
        return self._at_opening._replace(
            task=self.task.name, protocol=self._protocol_name, iou=self.iou, conf=self.conf
        )

    @property
    def tasks(self) -> list[Task]:
        """Those that the data allows."""
        sets = self._dataset.annotations
        fitting = [task for task in TASKS.values() if task.name == self._asked or task.fits(sets)]
        return [task for task in fitting if task.follows(self.protocol)] or fitting

    @property
    def protocols(self) -> list[str]:
        """Those that the task and the data allow."""
        return [name for name in self.task.protocols if name != "lvis" or self._is_lvis]

    def set_protocol(self, name: str | None, progress: Progress = quietly) -> None:
        if name is not None and name not in self.protocols:
            raise InputError(
                tr(
                    "The {task} task cannot follow the {protocol} protocol on these files.",
                    task=self.task.name,
                    protocol=name,
                )
            )
        self.protocol, self._protocol_name = self._protocol_named(name), name
        self._comparisons.clear()
        self.comparison().prepare(progress)

    @property
    def notes(self) -> list[str]:
        """Sentences on how the figures come about."""
        formats = [self._dataset.project.sides[number].source.format for number in self.pair]
        from_yolo = any(name.startswith(("yolo", "ultralytics")) for name in formats)
        has_log = from_yolo and self.protocol.name == "coco" and self.roles.has_confidence
        log = self.task.training_log if has_log and len(self.pair) > 1 else None
        return self.comparison().notes + ([tr(log)] if log else [])

    def set_task(self, name: str, progress: Progress = quietly) -> None:
        self._comparison(task := self._offered(name), self.pair).prepare(progress)
        self.task = task

    def set_thresholds(self, iou: float, conf: float) -> None:
        check_thresholds(iou, conf)
        self.iou, self.conf = iou, conf
        for comparison in self._comparisons.values():
            comparison.set_thresholds(iou, conf)

    def comparison(self, *pair: int) -> Comparison:
        """Of any two sets. By default, of `pair`."""
        return self._comparison(self.task, pair or self.pair)

    def touch(self, number: int, rows: Ints, states: Sequence[Objects]) -> None:
        for ((_, pair), comparison), objects in product(self._comparisons.items(), states):
            if number in pair:
                comparison.touch(objects)

    @property
    def opening_figures(self) -> Figures:
        """All figures of the present task, at opening or after the last repair."""
        if self._dataset.scanner.pending:
            return {}
        if (
            key := (self.task, self.protocol, self.pair, *self._history.repairs)
        ) not in self._opening_figures:
            comparison, thresholds = (
                self.comparison(),
                (self._at_opening.iou, self._at_opening.conf),
            )
            if any(map(self._history.changes, self.pair)) or (self.iou, self.conf) != thresholds:
                originals = [*map(self._as_opened, self.pair)]
                comparison = self._compare(self.task, self.pair, originals, *thresholds)
            self._opening_figures[key] = summaries.all_figures(comparison)
        return self._opening_figures[key]

    def figures_on_original_labels(self, progress: Progress = quietly) -> Figures:
        """`metrics` and `overall` as they would be without the corrections to the ground truth."""
        truth, *others = self.pair
        edits = [*map(self._history.changes, others)], self._history.repairs
        state = self.settings, self.pair, edits, len(self._dataset.scanner.pending)
        if self._on_original[0] != state:
            sides = [self._as_opened(truth), *(self._dataset.annotations[n] for n in others)]
            comparison = self._compare(self.task, self.pair, sides, self.iou, self.conf)
            comparison.prepare(progress)
            self._on_original = state, summaries.all_figures(comparison)
        return self._on_original[1]

    def _as_opened(self, number: int) -> Annotations:
        annotations = self._dataset.annotations[number]
        return annotations.holding(self._history.as_opened(number, annotations.objects))

    def _comparison(self, task: Task, pair: Pair) -> Comparison:
        if (task, pair) not in self._comparisons:
            sides = [self._dataset.annotations[number] for number in pair]
            self._comparisons[task, pair] = self._compare(task, pair, sides, self.iou, self.conf)
        return self._comparisons[task, pair]

    def _compare(
        self, task: Task, pair: Pair, sides: list[Annotations], iou: float, conf: float
    ) -> Comparison:
        dataset, project = self._dataset, self._dataset.project
        nothing = sides[TRUTH].holding(Objects.of_boxes([], [], []))
        given = [own for number in pair if (own := project.sides[number].given) is not None]
        pairing = Pairing(
            dataset.images,
            dataset.classes,
            truth=sides[TRUTH],
            predictions=[*sides, nothing][PREDICTIONS],
            names=tuple(dataset.names[number] for number in pair),
            skeleton_of=project.sides[pair[TRUTH]].source.skeleton_of,
            protocol=self.protocol,
            federation=project.federation,
            given=np.logical_and.reduce(given) if given else None,
        )
        return task.compare(self.roles.matcher, pairing, dataset.scanner.pixels(pair), iou, conf)

    @property
    def _is_lvis(self) -> bool:
        federation = self._dataset.project.federation
        return bool(federation and (federation.frequency or self._truth_format == "lvis"))

    @property
    def _truth_format(self) -> str:
        return self._dataset.project.sides[TRUTH].source.format

    def _protocol_named(self, name: str | None) -> Protocol:
        settings, name = self._at_opening, name or ("lvis" if self._is_lvis else "coco")
        if name == "lvis" and self._dataset.project.federation is None:
            raise InputError(
                tr("The lvis protocol needs LVIS ground truth, with neg_category_ids.")
            )
        return protocol_named(name, settings.max_dets, settings.sigmas)

    def _default_task(self) -> Task:
        if not (tasks := self.tasks):
            raise InputError(
                tr(
                    "These sets cannot be compared. Classes of whole images go only with each "
                    "other. Semantic label maps go with other maps, and with polygons or masks "
                    "that have no confidences."
                )
            )
        return [tasks[0], *(task for task in tasks if task.suits(self._dataset.annotations))][-1]

    def _offered(self, name: str) -> Task:
        if name not in TASKS or not TASKS[name].can_score(self._dataset.annotations):
            offered = tr(" or ").join(task.name for task in self.tasks or [self._default_task()])
            raise InputError(
                tr(
                    "These files cannot be scored as {task}, only as {offered}.",
                    task=name,
                    offered=offered,
                )
            )
        return TASKS[name]

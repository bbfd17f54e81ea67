"""One open review. The window, the command line and the Python API are all views of it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import product
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from labelproof import formats
from labelproof.checks import Inspector
from labelproof.data.annotations import Annotations
from labelproof.data.arrays import Floats, Ints
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import SEVERITIES, Finding, InputError
from labelproof.data.progress import Progress, quietly
from labelproof.formats.maps import MapSource
from labelproof.metrics.comparison import Comparison, Figures, check_thresholds
from labelproof.metrics.kinds import Kind
from labelproof.metrics.overlaps import BoxGeometry, Selection
from labelproof.metrics.pairing import PREDICTIONS, TRUTH, Author, Pairing
from labelproof.metrics.protocols import Protocol
from labelproof.metrics.tasks import TASKS, compare
from labelproof.review import summaries
from labelproof.review.change_log import LogEntry, change_log
from labelproof.review.history import Change, History
from labelproof.review.painting import Painting
from labelproof.review.repairs import Repairs
from labelproof.review.saving import Saving
from labelproof.review.scanning import ImageScan, Scanner
from labelproof.review.sets import ObjectSet, set_names
from labelproof.review.store.journal import Journal
from labelproof.review.summaries import Row
from labelproof.review.triage import Triage

if TYPE_CHECKING:  # imported when first used, which `labelproof eval` never does
    from labelproof.review.suspects import Suspects
    from labelproof.review.team.team import Team
    from labelproof.review.versus import Versus

Pair = tuple[ObjectSet, ...]

_WELL_COVERED = 0.3


class Review(Painting, Saving):
    """Sets of objects on the same images. Every figure is exact after every edit."""

    def __init__(
        self,
        project: formats.Project,
        task: str | None,
        protocol: Protocol,
        iou: float,
        conf: float,
        scanner: Scanner | None = None,
    ) -> None:
        self.images, self.classes = project.images, project.classes
        if protocol.federated and project.federation is None:
            raise InputError(
                f"The {protocol.name} protocol needs LVIS ground truth, with neg_category_ids."
            )
        self._project, self.protocol = project, protocol
        self.people = project.people
        """Whether the sets are annotators' labels, which are matched by optimal assignment."""
        self.set_names = set_names(project.sides)
        self.sets = [ObjectSet(self, number, read) for number, read in enumerate(project.sides)]
        self.ground_truth = self.sets[0]
        self.predictions = self.sets[1] if len(self.sets) > 1 else None
        self.gold = self.sets[0] if project.gold else None
        """Between people: the set that the others are judged against, if there is one."""
        self.triage = Triage(self)
        self.history = History(self._apply, self.triage.apply)
        self.journal = Journal(self)
        self.repairs = Repairs(self)
        self.scanner = scanner or Scanner(self.sets, self.images)
        self._image_numbers = {name: index for index, name in enumerate(self.images.names)}
        self._thresholds = self._opening_thresholds = iou, conf
        self._opening_figures: dict[tuple[str, Pair], Figures] = {}
        self._on_original: tuple[object, Figures] = None, {}
        self._findings: dict[tuple[str, Pair], list[Finding]] = {}
        self._inspectors: dict[Pair, Inspector] = {}
        self._comparisons: dict[tuple[str, Pair], Comparison] = {}
        self._task = self._offered(task or self._default_task())

    # What is compared, and how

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
        maps = [owner.source for owner in self.sets if isinstance(owner.source, MapSource)]
        panoptic, all_maps = all(source.is_panoptic for source in maps), len(maps) == len(self.sets)
        masked = any(owner.annotations.objects.has(Flag.MASKED).any() for owner in self.sets)
        allowed = {
            "boxes": panoptic,
            "masks": panoptic and (masked or bool(maps)),
            "semantic": all_maps,
            "panoptic": all_maps and panoptic,
        }
        return [task for task in TASKS if allowed[task]]

    @property
    def task(self) -> str:
        return self._task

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

    def image_index(self, image: str | int) -> int:
        """An image's number, from its name or, if that is unique, its file name or stem."""
        if not isinstance(image, str):
            return range(len(self.images))[image]
        if image in self._image_numbers:
            return self._image_numbers[image]
        paths = map(PurePosixPath, self.images.names)
        found = [index for index, path in enumerate(paths) if image in (path.name, path.stem)]
        if len(found) != 1:
            raise KeyError(f"{len(found) or 'No'} images are called {image!r}.")
        return found[0]

    def class_at(self, side: int, image: int, xywh: Floats) -> str | None:
        """The class of the object of a set that a box covers best, if it covers one well."""
        pairing = self.comparison.pairing
        rows = pairing.sides[side].rows([image])
        rows = rows[self.comparison.outcomes[side].kind[rows] != Kind.ABSENT.value]
        own = Selection(Objects.of_boxes([image], [0], xywh), np.zeros(1, int), np.zeros(1, int))
        others = Selection(pairing.sides[side].objects, rows, np.zeros(len(rows), int))
        _, found, iou = BoxGeometry().overlaps(own, others)
        if iou.max(initial=0) < _WELL_COVERED:
            return None
        return self.classes[int(others.objects.label[rows[found[iou.argmax()]]])]

    # Label maps are read image by image

    def read_maps(self, images: Iterable[int] | None = None, progress: Progress = quietly) -> None:
        """Read the maps of some images (default: all), unless that is done."""
        pending = self.scanner.pending
        if wanted := [
            image for image in (pending if images is None else images) if image in pending
        ]:
            self.absorb(self.scanner.scan(wanted, progress))

    def absorb(self, scans: Sequence[ImageScan]) -> None:
        """Take in maps that `scanner.scan` has decoded, perhaps on another thread."""
        for owner, rows in self.scanner.absorb(scans, self.classes).items():
            self._note(owner, rows, owner.annotations.objects[rows])

    # Figures

    @property
    def metrics(self) -> Figures:
        return {} if self.predictions is None else self.comparison.figures()

    @property
    def counts(self) -> dict[str, int]:
        return summaries.counts(self)

    @property
    def overall(self) -> Figures:
        """TP, FP, FN, precision, recall, F1 and mean IoU at the present thresholds."""
        return summaries.overall(self.comparison)

    @property
    def per_class(self) -> list[Row]:
        return summaries.per_class(self.comparison)

    @property
    def per_size(self) -> list[Row]:
        return summaries.per_size(self.comparison)

    @property
    def per_image(self) -> list[Row]:
        return summaries.per_image(self.comparison)

    @property
    def findings(self) -> list[Finding]:
        if (key := (self._task, self.pair)) not in self._findings:
            found = self._inspector.findings(self.comparison, self._task)
            self._findings[key] = self._with_mismatches(found)
        return self._findings[key]

    @property
    def blocking(self) -> list[Finding]:
        """The findings that make the score meaningless. Finding them takes no scoring."""
        return [
            f for f in self._with_mismatches(self._inspector.blocking(self._task)) if f.blocking
        ]

    def _with_mismatches(self, findings: list[Finding]) -> list[Finding]:
        """Gravest first. A diagnosis stands in for the blocking symptoms of its own kind."""
        diagnosed = self.repairs.findings()
        codes = {finding.code for finding in diagnosed if finding.blocking}
        findings = diagnosed + [f for f in findings if not (f.blocking and f.code in codes)]
        return sorted(findings, key=lambda f: (not f.blocking, SEVERITIES.index(f.severity)))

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

    def figures_on_original_labels(self) -> Figures:
        """`metrics` and `overall` as they would be without the corrections to the ground truth."""
        edits = [self.history.changes(owner.number) for owner in self.pair[1:]]
        unread = len(self.scanner.pending)
        state = self._task, self.pair, self._thresholds, edits, self.repairs.applied, unread
        if self._on_original[0] != state:
            sides = [self.baseline(self.ground_truth), *(o.annotations for o in self.pair[1:])]
            comparison = self._compare(self._task, self.pair, sides, self._thresholds)
            self._on_original = state, comparison.figures() | summaries.overall(comparison)
        return self._on_original[1]

    @cached_property
    def team(self) -> "Team":
        """Scorecards, habits, agreement and consensus, if the sets are people's."""
        from labelproof.review.team.team import Team

        return Team(self)

    def versus(self, first: ObjectSet, second: ObjectSet) -> "Versus":
        """Two models side by side."""
        from labelproof.review.versus import Versus

        return Versus(self, first, second)

    @cached_property
    def suspects(self) -> "Suspects":
        from labelproof.review.suspects import Suspects

        return Suspects(self)

    @property
    def change_log(self) -> list[LogEntry]:
        return change_log(self)

    def baseline(self, owner: ObjectSet) -> Annotations:
        """A set as it was opened, or as its last repair left it."""
        objects = self.history.as_opened(owner.number, owner.annotations.objects)
        return Annotations(objects, len(self.images), owner.annotations.is_map)

    def copy(self) -> "Review":
        """The sets as they are now, to try something on. It is not meant to be saved."""
        self.read_maps()
        sides = [replace(side, objects=side.objects.copy()) for side in self._project.sides]
        project = replace(self._project, classes=[*self.classes], sides=sides)
        copy = Review(project, self._task, self.protocol, self.iou, self.conf, self.scanner)
        if self.predictions is not None:
            copy.choose(copy.sets[self.predictions.number], copy.sets[self.ground_truth.number])
        return copy

    def _apply(self, change: Change) -> None:
        owner = self.sets[change.set]
        owner.in_source()
        owner.annotations.objects[change.rows] = change.after
        if change.is_repair:
            self._opening_figures.clear()
        self._note(owner, change.rows, change.before, change.after)

    def _note(self, owner: ObjectSet, rows: Ints, *states: Objects) -> None:
        for ((_, pair), comparison), objects in product(self._comparisons.items(), states):
            if owner in pair:
                comparison.touch(objects)
        for pair, inspector in self._inspectors.items():
            if owner in pair:
                inspector.touch(pair.index(owner), rows)
        self._findings.clear()

    def _set_thresholds(self, iou: float, conf: float) -> None:
        check_thresholds(iou, conf)
        self._thresholds = iou, conf
        for comparison in self._comparisons.values():
            comparison.set_thresholds(iou, conf)

    @property
    def _inspector(self) -> Inspector:
        if self.pair not in self._inspectors:
            self._inspectors[self.pair] = Inspector(self.sides, self.images)
        return self._inspectors[self.pair]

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
        return compare(task, self.people, pairing, self.scanner.pixels(pair), *thresholds)

    def _default_task(self) -> str:
        """The richest task, but masks only if most objects of every set have one."""
        if not (tasks := self.tasks):
            raise InputError("Semantic label maps can only be compared with other label maps.")
        masked = [
            s.annotations.objects.has(Flag.MASKED) for s in self.sets if not s.annotations.is_map
        ]
        return tasks[-1] if all(2 * m.sum() > len(m) for m in masked) else "boxes"

    def _offered(self, task: str) -> str:
        if task not in self.tasks:
            offers = " or ".join(self.tasks) or "two sets of label maps"
            raise InputError(f"These files cannot be scored as {task}, only as {offers}.")
        return task

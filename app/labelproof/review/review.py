"""One open review. The window, the command line and the Python API are all views of it."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, ClassVar
from weakref import WeakSet

import numpy as np
from msgspec.structs import replace

from labelproof import formats
from labelproof.checks import Inspector
from labelproof.data.arrays import Floats, Ints
from labelproof.data.objects import Objects
from labelproof.data.problems import SEVERITIES, Finding, InputError
from labelproof.data.progress import Progress, quietly
from labelproof.formats.maps.scans import ImageScan
from labelproof.metrics.comparison import Figures
from labelproof.metrics.outcomes import Kind
from labelproof.metrics.protocols import Protocol
from labelproof.metrics.similarity import BoxGeometry, Selection
from labelproof.review import summaries
from labelproof.review.change_log import LogEntry, change_log
from labelproof.review.comparing import Comparing, Pair
from labelproof.review.history import Change, History
from labelproof.review.painting import Painting
from labelproof.review.repairs import Repairs
from labelproof.review.saving import Saving
from labelproof.review.scanning import Scanner
from labelproof.review.sets import ObjectSet, set_names
from labelproof.review.summaries import Row
from labelproof.review.triage import Triage
from labelproof.tasks import MODEL, PEOPLE

if TYPE_CHECKING:  # imported when first used, which `labelproof eval` never does
    from labelproof.review.suspects import Suspects
    from labelproof.review.team.team import Team
    from labelproof.review.versus import Versus

_WELL_COVERED = 0.3


class Review(Comparing, Painting, Saving):
    """Sets of objects on the same images. Every figure is exact after every edit."""

    alive: ClassVar[WeakSet["Review"]] = WeakSet()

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
        self.roles = PEOPLE if project.people else MODEL
        self.set_names = set_names(project.sides)
        self.sets = [ObjectSet(self, number, read) for number, read in enumerate(project.sides)]
        self.ground_truth = self.sets[0]
        self.predictions = self.sets[1] if len(self.sets) > 1 else None
        self.gold = self.sets[0] if project.gold else None
        """Between people: the set that the others are judged against, if there is one."""
        self.triage = Triage(self)
        self.history = History(self._apply, self.triage.apply)
        self.repairs = Repairs(self)
        self.scanner = scanner or Scanner(self.sets, self.images)
        self._image_numbers = {name: index for index, name in enumerate(self.images.names)}
        self._findings: dict[tuple[str, Pair], list[Finding]] = {}
        self._inspectors: dict[Pair, Inspector] = {}
        self.alive.add(self)
        super().__init__(task, iou, conf)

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
        wanted = [image for image in (pending if images is None else images) if image in pending]
        scans: list[ImageScan] = []
        for done, scan in enumerate(self.scanner.scan(wanted), 1):
            scans.append(scan)
            if done == len(wanted) or len(scans) > max(32, len(wanted) // 32):
                self.absorb(scans)  # while the next ones are being decoded
                scans.clear()
            if len(wanted) > 1:
                progress("Scoring label maps", done / len(wanted))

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
            checks = self.task_spec.checks[self.roles.matcher]
            found = self._inspector.findings(
                self.comparison, checks, self.task_spec.compares_pixels
            )
            self._findings[key] = self._with_mismatches(found)
        return self._findings[key]

    @property
    def blocking(self) -> list[Finding]:
        """The findings that make the score meaningless. Finding them takes no scoring."""
        return [
            f
            for f in self._with_mismatches(self._inspector.blocking(self.task_spec.compares_pixels))
            if f.blocking
        ]

    def _with_mismatches(self, findings: list[Finding]) -> list[Finding]:
        """Gravest first. A diagnosis stands in for the blocking symptoms of its own kind."""
        diagnosed = self.repairs.findings()
        codes = {finding.code for finding in diagnosed if finding.blocking}
        findings = diagnosed + [f for f in findings if not (f.blocking and f.code in codes)]
        return sorted(findings, key=lambda f: (not f.blocking, SEVERITIES.index(f.severity)))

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

    def copy(self) -> "Review":
        """The sets as they are now, to try something on. It is not meant to be saved."""
        self.read_maps()
        sides = [replace(side, objects=side.objects.copy()) for side in self._project.sides]
        project = replace(self._project, classes=[*self.classes], sides=sides)
        copy = Review(project, self._task, self.protocol, self.iou, self.conf, self.scanner)
        if self.predictions is not None:
            copy.choose(copy.sets[self.predictions.number], copy.sets[self.ground_truth.number])
        return copy

    @property
    def parts(self) -> list[object]:
        """Emptying these, one attribute at a time, frees the review and spoils its copies."""
        own = [self.history, self.triage, self.scanner, *self._comparisons.values()]
        own += [self.team] if "team" in vars(self) else []
        return [self, *own, *self.sets, *(owner.source for owner in self.sets)]

    def _apply(self, change: Change) -> None:
        owner = self.sets[change.set]
        owner.in_source()
        owner.annotations.objects[change.rows] = change.after
        if change.is_repair:
            self._opening_figures.clear()
        self._note(owner, change.rows, change.before, change.after)

    def _note(self, owner: ObjectSet, rows: Ints, *states: Objects) -> None:
        self._touch(owner, states)
        for pair, inspector in self._inspectors.items():
            if owner in pair:
                inspector.touch(pair.index(owner), rows)
        self._findings.clear()

    @property
    def _inspector(self) -> Inspector:
        if self.pair not in self._inspectors:
            self._inspectors[self.pair] = Inspector(self.sides, self.images)
        return self._inspectors[self.pair]

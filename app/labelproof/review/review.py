"""One open review. The window, the command line and the Python API are all views of it."""

from collections.abc import Iterable, Sequence
from itertools import product
from os import PathLike
from pathlib import Path, PurePosixPath

import numpy as np

from labelproof import formats
from labelproof.checks import Inspector
from labelproof.data.annotations import Annotations
from labelproof.data.arrays import Floats, Ints
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import Finding, InputError, LossySave, SaveError
from labelproof.data.progress import Progress, quietly
from labelproof.formats.maps import MapSource
from labelproof.metrics.comparison import Comparison, Figures
from labelproof.metrics.kinds import Kind
from labelproof.metrics.overlaps import BoxGeometry, Selection
from labelproof.metrics.pairing import PREDICTIONS, TRUTH, Pairing
from labelproof.metrics.protocols import Protocol
from labelproof.metrics.tasks import TASKS
from labelproof.review import summaries
from labelproof.review.history import Change, History
from labelproof.review.painting import Painting
from labelproof.review.scanning import ImageScan, Scanner
from labelproof.review.sets import ObjectSet
from labelproof.review.summaries import Row

_WELL_COVERED = 0.3


class Review(Painting):
    """Sets of objects on the same images. Every figure is exact after every edit."""

    def __init__(
        self,
        project: formats.Project,
        task: str | None,
        protocol: Protocol,
        iou: float,
        conf: float,
    ) -> None:
        self.images, self.classes = project.images, project.classes
        self.protocol = protocol
        self.sets = [ObjectSet(self, side, read) for side, read in enumerate(project.sides)]
        self.history = History(self._apply)
        self.scanner = Scanner(self.sets, self.images)
        self.inspector = Inspector(project.sides, project.images)
        self._image_numbers = {name: index for index, name in enumerate(self.images.names)}
        self._opening_thresholds = iou, conf
        self._opening_figures: dict[str, Figures] = {}
        self._findings: list[Finding] | None = None
        self._comparisons: dict[str, Comparison] = {}
        self._task = self._offered(task or self._default_task())
        self._comparisons[self._task] = self._compare(
            [s.annotations for s in self.sets], self._task
        )

    # What is compared, and how

    @property
    def ground_truth(self) -> ObjectSet:
        return self.sets[TRUTH]

    @property
    def predictions(self) -> ObjectSet | None:
        return self.sets[PREDICTIONS] if len(self.sets) > PREDICTIONS else None

    @property
    def comparison(self) -> Comparison:
        return self._comparisons[self._task]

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
        if self._offered(task) not in self._comparisons:
            self._comparisons[task] = self._compare([s.annotations for s in self.sets], task)
        self._comparisons[task].set_thresholds(self.iou, self.conf)
        self._comparisons[task].prepare(progress)
        self._task, self._findings = task, None

    @property
    def iou(self) -> float:
        """The overlap that a match needs."""
        return self.comparison.iou

    @iou.setter
    def iou(self, value: float) -> None:
        self.comparison.set_thresholds(value, self.conf)

    @property
    def conf(self) -> float:
        """The confidence from which predictions are counted and listed. AP uses them all."""
        return self.comparison.confidence

    @conf.setter
    def conf(self, value: float) -> None:
        self.comparison.set_thresholds(self.iou, value)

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
            self._note(owner.side, rows, owner.annotations.objects[rows])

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
        if self._findings is None:
            self._findings = self.inspector.findings(self.comparison, self._task)
        return self._findings

    @property
    def opening_figures(self) -> Figures:
        """`metrics` and `overall` for the present task, as they were when the review opened."""
        if self.scanner.pending:
            return {}
        if self._task not in self._opening_figures:
            comparison = self.comparison
            if (
                any(self.history.last_change(s.side) for s in self.sets)
                or (self.iou, self.conf) != self._opening_thresholds
            ):
                originals = [self.baseline(owner) for owner in self.sets]
                comparison = self._compare(originals, self._task)
            self._opening_figures[self._task] = comparison.figures() | summaries.overall(comparison)
        return self._opening_figures[self._task]

    def baseline(self, owner: ObjectSet) -> Annotations:
        """A set as it was first opened."""
        objects = self.history.as_opened(owner.side, owner.annotations.objects)
        return Annotations(objects, len(self.images), owner.annotations.is_map)

    # Saving

    @property
    def modified(self) -> bool:
        return any(owner.modified for owner in self.sets)

    def losses(self, owner: ObjectSet) -> list[str]:
        """The edits of a set that its format cannot hold."""
        if owner.copy_path or not owner.modified:
            return []
        return owner.source.losses(owner.annotations.objects, self.classes)

    def save(self) -> list[Path]:
        """Write each edited set back in its own format. Returns the files that changed."""
        self.history.end_gesture()
        for owner in self.sets:
            if losses := self.losses(owner):
                advice = "Undo those edits, or save the set as COCO with save_as."
                raise LossySave(" ".join([f"Nothing was saved to {owner.path}.", *losses, advice]))
        written = []
        for owner in self.sets:
            if owner.modified and owner.copy_path:
                written.append(self.save_as(owner.copy_path, owner))
            elif owner.modified:
                written += owner.source.save(owner.annotations.objects, self.classes)
                owner.saved_at = self.history.last_change(owner.side)
        return written

    def save_as(self, path: str | PathLike[str], owner: ObjectSet | None = None) -> Path:
        """Write a set (default: the ground truth) as a new COCO file, where later saves go too."""
        self.history.end_gesture()
        target, owner = Path(path), self.ground_truth if owner is None else owner
        if target != owner.copy_path:
            self.refuse_to_overwrite(target)
        formats.save_as_coco(target, self.images, self.classes, owner.annotations.objects)
        owner.copy_path, owner.saved_at = target, self.history.last_change(owner.side)
        return target

    def refuse_to_overwrite(self, path: Path) -> None:
        """Raise if `path` is a file of this review."""
        for owner in self.sets:
            if owner.source.owns(path) or path.resolve() == owner.path.resolve():
                raise SaveError(f"{path} is one of the files under review. Choose another name.")

    def _apply(self, change: Change) -> None:
        self.sets[change.side].annotations.objects[change.rows] = change.after
        self._note(change.side, change.rows, change.before, change.after)

    def _note(self, side: int, rows: Ints, *states: Objects) -> None:
        for comparison, objects in product(self._comparisons.values(), states):
            comparison.touch(objects)
        self.inspector.touch(side, rows)
        self._findings = None

    def _compare(self, sides: list[Annotations], task: str) -> Comparison:
        nothing = Annotations(Objects.of_boxes([], [], []), len(self.images), sides[0].is_map)
        truth, predictions = [*sides, nothing][:2]
        boxes = BoxGeometry(self.protocol.box_padding)
        pairing = Pairing(self.images, self.classes, truth, predictions, boxes, self.protocol)
        return TASKS[task](pairing, self.scanner.pixels, *self._opening_thresholds)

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

"""What the user is looking at in a review. Every part of the window watches this."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from labelproof.data.arrays import Floats, Ints
from labelproof.data.boxes import corners
from labelproof.data.masks import Runs
from labelproof.data.problems import LabelproofError, LockedError
from labelproof.data.progress import Progress, quietly
from labelproof.data.run_maps import VOID
from labelproof.gui.flows.loading import prepare
from labelproof.gui.jobs import Cancelled, Later, Result, run_job
from labelproof.gui.panels.columns import alphabetical
from labelproof.gui.view import MAP_TASKS, View
from labelproof.metrics.maps.semantic import Regions, SemanticComparison
from labelproof.metrics.outcomes import Errors
from labelproof.review import ObjectSet, Review, ReviewObject

_PANEL_DELAY = 30  # ms: the canvas follows every step of a drag, and panels at most this often
_STORE_DELAY = 1000  # ms after which new thresholds go into the review file
_MANY = 100  # objects; an edit of more than this may take long enough to be noticed


class Region(NamedTuple):
    """A connected area that is predicted as another class than it is labelled."""

    pixels: Runs
    prediction: ReviewObject | None
    reason: str


class Session(QObject):
    changed = Signal()
    """Objects or thresholds changed."""
    refreshed = Signal()
    """The same, at the pace that panels can keep."""
    rested = Signal()
    """The same, once the user has paused: for what takes long on a large dataset."""
    rescored = Signal()
    """The task or a threshold changed."""
    pair_changed = Signal()
    image_changed = Signal()
    selection_changed = Signal()
    view_changed = Signal()
    filter_changed = Signal()
    sight_requested = Signal(tuple)
    """A box that must not be out of view."""
    zoom_requested = Signal(list)
    class_requested = Signal(str, object, object)
    """Ask for a class: the one to suggest, a place on the screen, and who takes the answer."""
    repair_requested = Signal()
    stepped = Signal(object)
    """This edit was undone or redone."""
    said = Signal(str)
    store_failed = Signal()
    """The review file could not be written. This may come from any thread."""

    def __init__(self, review: Review, earlier: "Session | None" = None) -> None:
        """`earlier` is the session of the same review under another task."""
        super().__init__()
        self.review = review
        self.image = 0
        self.image_order = alphabetical(review.images.names)
        self.selection: list[ReviewObject] = []
        self.view = View(colour_by_class=not self.scored)
        self.region: Region | None = None
        self.class_filter: int | None = None
        self.size_filter: int | None = None
        self.last_class = review.classes[0] if review.classes else "object"
        if earlier:
            self.image, self.view = earlier.image, earlier.view
            self.class_filter, self.last_class = earlier.class_filter, earlier.last_class
            self.size_filter = earlier.size_filter
        review.read_maps([self.image])
        self.in_gesture = False
        self._refresh, self._refresh_delay = Later(self, self._refresh_panels), _PANEL_DELAY
        objects = sum(len(owner.annotations.objects) for owner in review.sets)
        self._rest, self._rest_delay = Later(self, self.rested.emit), min(objects // 2000, 250)
        self._store = Later(self, review.journal.flush)
        self.rescored.connect(lambda: self._store.start(_STORE_DELAY))

    @property
    def scored(self) -> bool:
        """False when ground truth is open alone."""
        return self.review.predictions is not None

    @property
    def shows_maps(self) -> bool:
        return self.review.task in MAP_TASKS

    def offers_tool(self, name: str) -> bool:
        if name == "box":
            return not self.review.ground_truth.annotations.is_map
        return name == "select" or self.review.task != "boxes"

    @property
    def paint_target(self) -> ReviewObject | None:
        """What mask tools work on: the selection or, for a locked prediction, its label."""
        if len(self.selection) != 1:
            return None
        target = self.selection[0]
        if not target.owner.locked:
            return target
        other = target.counterpart
        return other if other and other.label == target.label and not other.crowd else None

    @property
    def paint_class(self) -> str:
        return self.selection[0].label if self.selection else self.last_class

    def refresh_now(self) -> None:
        self._refresh.call_now()

    def finish_refreshing(self) -> None:
        """Leave nothing due that would use the review."""
        self.refresh_now()
        self._store.stop()
        self._rest.call_now()

    def job(
        self, title: str, work: Callable[[Progress], Result], can_cancel: bool = True
    ) -> Result:
        """Lend the review to `work`."""
        return run_job(cast(QWidget, self.parent()), title, work, can_cancel)

    def _refresh_panels(self) -> None:
        start = time.perf_counter()
        self.refreshed.emit()
        taken = 1000 * (time.perf_counter() - start)
        self._refresh_delay = round(min(max(_PANEL_DELAY, 3 * taken), 8 * _PANEL_DELAY))
        if not self.in_gesture:
            self._rest.start(self._rest_delay)

    def show_image(self, image: int) -> None:
        if image != self.image:
            self.look_at(image, [])

    def look_at(self, image: int, selection: list[ReviewObject], seed: int | None = None) -> None:
        """With a `seed`, a pixel counted down the columns, mark the wrong region around it."""
        self.review.read_maps([image])
        is_new, self.image, self.selection = image != self.image, image, selection
        height = self.review.images.size(image)[1]
        self.region = None if seed is None else self._region_at(*divmod(seed, height))
        if is_new:
            self.image_changed.emit()
        self.selection_changed.emit()

    def choose(self, predictions: ObjectSet, truth: ObjectSet | None = None) -> bool:
        """Compare other sets. Returns False if the user cancelled that."""
        review, before = self.review, self.review.pair
        if before == (before[0] if truth is None else truth, predictions) or not self.scored:
            return True

        def choose_and_score(progress: Progress) -> None:
            review.choose(predictions, truth)
            prepare(review, review.task, progress)

        try:
            self.job("Comparing the sets", choose_and_score)
        except Cancelled:
            review.choose(*reversed(before))
            return False
        self.selection, self.region = [], None
        self.pair_changed.emit()
        self.note_rescored()
        self.refresh_now()  # no panel may paint the rows of the earlier pair
        return True

    def select(self, objects: Iterable[ReviewObject]) -> None:
        if (selection := list(dict.fromkeys(objects))) != self.selection:
            self.selection, self.region = selection, None
            self.selection_changed.emit()

    def reveal(self, target: ReviewObject, seed: int | None = None) -> None:
        """Go to an object, or to its wrong region around the pixel `seed`, and zoom there."""
        self.look_at(target.image_index, [target], seed)
        self.zoom_to_selection(with_counterparts=True)

    def zoom_to_selection(self, with_counterparts: bool = False) -> None:
        others = [o.counterpart for o in self.selection if with_counterparts]
        shown = [target.box for target in (*self.selection, *others) if target]
        self.zoom_requested.emit([corners(self.region.pixels.bounds())] if self.region else shown)

    def mark_region(self, x: int, y: int) -> None:
        """In the semantic task, narrow the selection to the wrong region around a pixel."""
        if (region := self._region_at(x, y)) or self.region:
            self.region = region
            self.selection_changed.emit()

    def _region_at(self, x: int, y: int) -> Region | None:
        comparison = self.review.comparison
        if not isinstance(comparison, SemanticComparison) or not self.scored:
            return None
        if (found := comparison.wrong_region_at(self.image, x, y)) is None:
            return None
        pixels, truth, predicted = found
        prediction = None if predicted == VOID else ReviewObject(self.review.pair[-1], predicted)
        return Region(pixels, prediction, comparison.describe(truth, predicted, pixels.area))

    def rows_of_region(self, regions: Errors) -> Ints:
        """Where a list of wrong regions has the marked one."""
        if not self.region or not isinstance(regions, Regions):
            return np.empty(0, np.int64)
        pixels = self.region.pixels
        alike = ((regions.image == self.image) & (regions.area == pixels.area)).nonzero()[0]
        return np.extract((regions.xywh[alike] == pixels.bounds()).all(axis=1), alike)[:1]

    def set_view(self, **changes: Any) -> None:
        self.view = replace(self.view, **changes)
        self.view_changed.emit()

    def show_side_panel(self, name: str) -> None:
        """Each comes with the view of the canvas that suits it. Asking again closes it."""
        name = "objects" if name == self.view.side_panel else name
        if {name, self.view.side_panel} & {"models", "consensus"}:
            self.set_view(all_sets=name in ("models", "consensus"), side_by_side=name == "models")
        self.set_view(side_panel=name, gallery=self.view.gallery and name != "consensus")

    def filter_class(self, label: int | None) -> None:
        self.class_filter = label
        self.filter_changed.emit()

    def filter_size(self, size: int | None) -> None:
        self.size_filter = size
        self.filter_changed.emit()

    def suggested_class(self, owner: ObjectSet, xywh: Floats) -> str:
        """The class of what the other side shows in the same place, or else the last one chosen."""
        return self.review.class_at(1 - owner.side, self.image, xywh) or self.last_class

    def set_thresholds(self, iou: float, conf: float) -> None:
        self.review.iou, self.review.conf = iou, conf
        self.note_rescored()

    def note_rescored(self) -> None:
        self.rescored.emit()
        self.note_change()

    def edit(self, change: Callable[[Review], object]) -> bool:
        """Make an edit, or say why it cannot be made."""
        try:
            change(self.review)
            self.region = None
        except LockedError:
            self.said.emit("That set is locked. Edit > Unlock All Sets allows editing it.")
            return False
        except (LabelproofError, ValueError) as error:
            self.said.emit(str(error))
            return False
        finally:
            self.note_change()
        return True

    def edit_many(
        self, title: str, count: int, change: Callable[[Progress], object], can_cancel: bool = True
    ) -> bool:
        """As `edit`, of `count` objects. A large one is made in a job."""
        if count <= _MANY:
            return self.edit(lambda _: change(quietly))
        try:
            return self.edit(lambda _: self.edit_in_job(title, change, can_cancel))
        except Cancelled:
            return False

    def edit_in_job(
        self, title: str, change: Callable[[Progress], object], can_cancel: bool = True
    ) -> None:
        """Make a large edit and score it. If this raises `Cancelled`, the edit was taken back."""
        review, history = self.review, self.review.history
        steps = len(history.done)

        def change_and_score(progress: Progress) -> None:
            try:
                change(progress)
                prepare(review, review.task, progress)
                progress("Finishing", None)
            except Cancelled:
                while len(history.done) > steps:
                    history.undo()
                prepare(review, review.task, quietly)
                raise

        try:
            self.job(title, change_and_score, can_cancel)
        except Cancelled:
            if len(history.done) == steps:  # or else it came too late
                raise

    def begin_gesture(self) -> None:
        self.in_gesture = True
        self.review.history.begin_gesture()

    def end_gesture(self, keep: bool = True) -> None:
        if not keep:
            self.review.history.rewind_gesture()
        self.review.history.end_gesture()
        self.in_gesture = False
        self.note_change()

    def note_change(self) -> None:
        self.select(target for target in self.selection if not target.deleted)
        self.changed.emit()
        self._rest.stop()
        if not self._refresh.isActive():
            self._refresh.start(self._refresh_delay)

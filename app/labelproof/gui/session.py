"""What the user is looking at in a review. Every part of the window watches this."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any, NamedTuple, cast
from weakref import WeakKeyDictionary

import numpy as np
from PySide6.QtCore import QObject, QPoint, Signal
from PySide6.QtWidgets import QWidget

from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.boxes import corners
from labelproof.data.masks import Runs
from labelproof.data.objects import Flag
from labelproof.data.problems import LabelproofError, LockedError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr, tr_later
from labelproof.gui.jobs import Cancelled, Later, Result, run_job
from labelproof.gui.tables import alphabetical
from labelproof.gui.view import View
from labelproof.metrics.outcomes import NOBODY, Errors
from labelproof.review import ObjectSet, Review, ReviewObject
from labelproof.review.history import STEPS
from labelproof.review.selection import Query, all_findings

LOCKED = tr_later("That set is locked. Edit > Unlock All Sets allows editing it.")

_PANEL_DELAY = 30  # ms: the canvas follows every step of a drag, and panels at most this often
_STORE_DELAY = 1000  # ms after which new thresholds go into the review file
_MANY = 100  # objects; an edit of more than this may take long enough to be noticed


_image_orders: WeakKeyDictionary[Review, Ints] = WeakKeyDictionary()


def _image_order(review: Review) -> Ints:
    """A sort key for each image. A million names take seconds, so `prepare` works it out."""
    if review not in _image_orders:
        _image_orders[review] = alphabetical(review.images.names)
    return _image_orders[review]


def prepare(review: Review, task: str, progress: Progress) -> None:
    """Do in a job what the window would otherwise wait for."""
    import_module("numpy.ma")  # or the first edit waits for `np.unique` to import it
    review.set_task(task, progress)
    for other in review.sets[1:]:  # the canvas can show them all
        if other is not review.ground_truth:
            review.comparison_with(other).prepare(progress)
    _ = _image_order(review), all_findings(review), review.opening_figures, review.suspects
    for owner in review.pair:
        owner.in_source()  # the copy that the first edit needs
    if review.task_spec.counts_pixels:
        review.comparison.misses()  # finds the wrong regions


class Region(NamedTuple):
    """A connected area that is predicted as another class than it is labelled."""

    pixels: Runs
    segment: ReviewObject
    """The selected object that it is part of."""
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
    withheld_changed = Signal()
    """The figures came or went."""
    sight_requested = Signal(tuple)
    """A box that must not be out of view."""
    zoom_requested = Signal(list)
    class_requested = Signal(str, object, object)
    """Ask for a class: the one to suggest, a place on the screen, and who takes the answer."""
    repair_requested = Signal()
    menu_requested = Signal(QPoint)
    """For the selection, at a place on the screen."""
    photos_checked = Signal()
    stepped = Signal(object)
    """This edit was undone or redone."""
    said = Signal(str)
    refused = Signal(str)
    """Why something cannot be done."""
    store_failed = Signal()
    """The review file could not be written. This may come from any thread."""

    def __init__(self, review: Review, earlier: "Session | None" = None) -> None:
        """`earlier` is the session of the same review under another task."""
        super().__init__()
        self.review = review
        self.scored = review.predictions is not None
        """False when ground truth is open alone."""
        self.image = 0
        self.image_order = _image_order(review)
        self.selection: list[ReviewObject] = []
        """Chosen in a list or the gallery, it may reach beyond the image."""
        self.selected_sets: dict[ObjectSet, Ints] = {}
        """The same as ids, for what must be quick however many they are."""
        self.evidence: list[ReviewObject] = []
        """What a list names beside the selection. It is drawn even if a filter hides it."""
        self.selected_images: list[int] = []
        """In the gallery, in place of objects."""
        self.view = View(colour_by_class=not self.scored)
        self.region: Region | None = None
        """The wrong region that the selection is narrowed to."""
        self._regions: Errors | None = None
        """Or else several, as rows of a list."""
        self.query = Query()
        """The filters that are in force."""
        self.shows_figures = True
        """False while a mismatch would make them meaningless."""
        self.has_sizes = bool(review.task_spec.measure) and not review.task_spec.counts_pixels
        self.last_class = review.classes[0] if review.classes else "object"
        if earlier:
            self.image, self.view = earlier.image, earlier.view
            self.query, self.last_class = replace(earlier.query, size=None), earlier.last_class
        review.read_maps([self.image])
        self.in_gesture = False
        self._refresh, self._refresh_delay = Later(self, self._refresh_panels), _PANEL_DELAY
        objects = sum(len(owner.annotations.objects) for owner in review.sets)
        self._rest, self._rest_delay = Later(self, self.rested.emit), min(objects // 2000, 250)
        self._wants_figures = False
        self.rested.connect(self._check_figures)
        self._check_figures()
        self._store = Later(self, review.journal.flush)
        self.rescored.connect(lambda: self._store.start(_STORE_DELAY))

    def refresh_now(self) -> None:
        self._refresh.call_now()

    def finish_refreshing(self) -> None:
        """Leave nothing due that would use the review."""
        self.refresh_now()
        self._store.stop()
        self._rest.call_now()

    def insist_on_figures(self) -> None:
        """Show them in spite of a mismatch."""
        self._wants_figures = True
        self._check_figures()

    def _check_figures(self) -> None:
        is_blocked = self.scored and any(finding.blocking for finding in self.review.findings)
        if self.shows_figures != (shown := self._wants_figures or not is_blocked):
            self.shows_figures = shown
            self.withheld_changed.emit()
            if not shown:
                self.show_side_panel("objects")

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

    def look_at(
        self,
        image: int,
        selection: list[ReviewObject],
        seed: int | None = None,
        evidence: Sequence[ReviewObject] = (),
    ) -> None:
        """With a `seed`, a pixel counted down the columns, mark the wrong region around it."""
        self.review.read_maps([image])
        is_new, self.image = image != self.image, image
        self._set_selection(selection)
        self.evidence = [*evidence]
        if selection:
            self.region = self._seeded_region(selection[0], seed)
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
            self.job(tr("Comparing the sets"), choose_and_score)
        except Cancelled:
            review.choose(*reversed(before))
            return False
        self._set_selection([])
        self.pair_changed.emit()
        self.note_rescored()
        self.refresh_now()  # no panel may paint the rows of the earlier pair
        return True

    def select(self, objects: Iterable[ReviewObject]) -> None:
        if (selection := list(dict.fromkeys(objects))) != self.selection or self.selected_images:
            self._set_selection(selection)
            self.selection_changed.emit()

    def select_rows(self, errors: Errors, numbers: Ints) -> None:
        """Select some rows of a list, given the number of the set that each is about."""
        sets = (self.review.sets[number] for number in np.unique(numbers).tolist())
        ids = {owner: np.unique(errors.id[numbers == owner.number]) for owner in sets}
        self._set_selection([])
        self.selection = [ReviewObject(owner, id_) for owner in ids for id_ in ids[owner].tolist()]
        self.selected_sets = ids
        self._regions = errors if errors.are_regions and len(errors) else None
        self.selection_changed.emit()

    def _set_selection(self, selection: list[ReviewObject]) -> None:
        self.selection, self.evidence = selection, []
        self.selected_sets = {
            owner: np.array([target.id for target in selection if target.owner is owner])
            for owner in dict.fromkeys(target.owner for target in selection)
        }
        self.region = self._regions = None
        self.selected_images = []

    def select_images(self, images: Iterable[int]) -> None:
        if len(chosen := [*images]) == 1:
            self.show_image(chosen[0])
        self._set_selection([])
        self.selected_images = chosen
        self.selection_changed.emit()

    @property
    def images_in_hand(self) -> list[int]:
        """The selected ones, or those of the selected objects, or else the one in view."""
        found = [owner.annotations.objects.image[ids] for owner, ids in self.selected_sets.items()]
        return self.selected_images or (
            np.unique(np.concatenate(found)).tolist() if found else [self.image]
        )

    @property
    def class_in_hand(self) -> str:
        if self.selection:
            return self.selection[0].label
        return (
            self.last_class if self.query.label is None else self.review.classes[self.query.label]
        )

    @property
    def has_regions(self) -> bool:
        """Whether commands act on wrong regions, in place of whole objects."""
        return bool(self.region or self._regions)

    @property
    def selection_size(self) -> int:
        return len(self._regions or self.selection)

    def selection_has(self, flag: int) -> Bools:
        found = (
            owner.annotations.objects.has(flag, ids) for owner, ids in self.selected_sets.items()
        )
        return np.concatenate([np.empty(0, bool), *found])

    def regions(self) -> list[Region]:
        if (rows := self._regions) is None:
            return [self.region] if self.region else []
        pair = self.review.pair
        segments = map(ReviewObject, (pair[side] for side in rows.side), rows.id.tolist())
        seeds = map(rows.seed_of, range(len(rows)))
        return [*filter(None, map(self._seeded_region, segments, seeds))]

    def reveal(
        self, target: ReviewObject, seed: int | None = None, evidence: Sequence[ReviewObject] = ()
    ) -> None:
        """Go to an object, or to its wrong region around the pixel `seed`, and zoom there."""
        self.look_at(target.image_index, [target], seed, evidence)
        self.zoom_to_selection(with_counterparts=True)

    def zoom_to_selection(self, with_counterparts: bool = False) -> None:
        here = [target for target in self.selection if target.image_index == self.image]
        others = [target.counterpart for target in here if with_counterparts]
        shown = [target.box for target in (*here, *others, *self.evidence) if target]
        if shown:
            region = self.region
            self.zoom_requested.emit([corners(region.pixels.bounds())] if region else shown)

    def mark_region(self, x: int, y: int) -> None:
        """In the semantic task, narrow the selection to the wrong region around a pixel."""
        region = self._region_at(self.selection[0], x, y) if self.selection else None
        if region or self.region:
            self.region = region
            self.selection_changed.emit()

    def _seeded_region(self, segment: ReviewObject, seed: int | None) -> Region | None:
        height = self.review.images.size(segment.image_index)[1]
        return None if seed is None else self._region_at(segment, *divmod(seed, height))

    def _region_at(self, segment: ReviewObject, x: int, y: int) -> Region | None:
        found = self.review.comparison.region_at(segment.image_index, x, y) if self.scored else None
        if found is None:
            return None
        predicted = ReviewObject(self.review.pair[-1], found.prediction)
        prediction = None if found.prediction == NOBODY else predicted
        return Region(found.pixels, segment, prediction, found.description)

    def rows_of_regions(self, regions: Errors) -> Ints:
        """Where a list of wrong regions has the selected ones."""
        if self._regions:
            return np.isin(regions.keys, self._regions.keys).nonzero()[0]
        if not self.region:
            return np.empty(0, np.int64)
        pixels = self.region.pixels
        alike = ((regions.image == self.image) & (regions.area == pixels.area)).nonzero()[0]
        bounds = self.review.comparison.corners_of(regions[alike])
        return np.extract((bounds == corners(pixels.bounds())).all(axis=1), alike)[:1]

    def set_view(self, **changes: Any) -> None:
        self.view = replace(self.view, **changes)
        self.view_changed.emit()

    def show_side_panel(self, name: str) -> None:
        """Each comes with the view of the canvas that suits it. Asking again closes it."""
        name = "objects" if name == self.view.side_panel else name
        if {name, self.view.side_panel} & {"models", "consensus"}:
            self.set_view(all_sets=name in ("models", "consensus"), side_by_side=name == "models")
        self.set_view(side_panel=name, gallery=self.view.gallery and name != "consensus")

    def narrow(self, **fields: Any) -> None:
        """Set some fields of `query`."""
        self.query = replace(self.query, **fields)
        self.filter_changed.emit()

    def suggested_class(self, owner: ObjectSet, xywh: Floats) -> str:
        """The class of what the other side shows in the same place, or else the last one chosen."""
        return self.review.editor.class_at(1 - owner.side, self.image, xywh) or self.last_class

    def set_thresholds(self, iou: float, conf: float) -> None:
        self.review.iou, self.review.conf = iou, conf
        self.note_rescored()

    def note_rescored(self) -> None:
        self.rescored.emit()
        self.note_change()

    def refuse(self, reason: str) -> None:
        self.refused.emit(reason)

    def ask_class(self, at: QPoint | None = None) -> None:
        """Let the user name the selection. Declining also takes back a box just drawn."""
        targets, regions = self.selection, self.regions()
        painted: list[ReviewObject] = []

        def relabel(review: Review, name: str) -> None:
            for pixels, segment, *_ in regions:
                painted.append(review.add_mask(segment.image_index, name, pixels, segment.owner))
            if not regions:
                review.set_label(targets, name)

        def answer(name: str | None) -> None:
            done = name and self.edit_selection("change_class", lambda r: relabel(r, name))
            self.select(painted or self.selection)
            self.end_gesture(keep=bool(done))

        self.class_requested.emit(targets[0].label, at, answer)

    def edit(self, change: Callable[[Review], object]) -> bool:
        """Make an edit, or say why it cannot be made."""
        try:
            change(self.review)
            self.region = self._regions = None
        except LockedError:
            self.refuse(tr(LOCKED))
            return False
        except (LabelproofError, ValueError) as error:
            self.refuse(str(error))
            return False
        finally:
            self.note_change()
        return True

    def edit_selection(self, step: str, change: Callable[[Review], object]) -> bool:
        """As `edit`, of however much is selected, in one undo step of `STEPS`."""

        def in_one_step(_: Progress) -> None:
            with self.review.history.step(step):
                change(self.review)

        return self.edit_many(tr(STEPS[step]), self.selection_size, in_one_step)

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
                progress(tr("Finishing"), None)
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
        if self.selection_has(Flag.DELETED).any():
            self.select(target for target in self.selection if not target.deleted)
        self.changed.emit()
        self._rest.stop()
        if not self._refresh.isActive():
            self._refresh.start(self._refresh_delay)

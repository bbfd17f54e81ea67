"""Mismatches, their repairs, and other changes to a whole set. Each is one undoable edit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from labelproof.checks.mismatches import (
    ClassSuggestion,
    Mismatch,
    diagnose,
    repair_from,
    repair_name,
    suggest_class_map,
)
from labelproof.data.arrays import Ints
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import Finding, InputError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.formats import Side
from labelproof.metrics.comparison import Figures
from labelproof.metrics.pairing import PREDICTIONS
from labelproof.review.history import Change, Edit, Recipe
from labelproof.review.sets import ObjectSet
from labelproof.review.summaries import all_figures
from labelproof.review.workspace import Workspace

_ROUNDS = 3


@dataclass(frozen=True)
class Suppression:
    """What non-maximum suppression at a threshold would do."""

    iou: float
    removed: int
    before: Figures
    after: Figures


def name_of(recipe: Recipe) -> str:
    if recipe.method == "class-map":
        return tr("Map the predicted classes")
    if recipe.method == "suppression":
        return tr("Suppress predictions that overlap by more than IoU {iou:g}", iou=recipe.argument)
    if recipe.method == "sentence":  # of an early review file, and already in the sources
        return str(recipe.argument)
    return repair_name(recipe.argument)


class Repairs:
    """A repair changes the review, and reaches a source file only through `save(repairs=True)`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._found: dict[tuple[ObjectSet, ...], tuple[list[Edit], list[Mismatch]]] = {}
        self.tuning: list[float] = []
        """The IoUs at which suppression was tried against these labels, for reports to record."""

    @property
    def applied(self) -> list[Edit]:
        return self._workspace.history.repairs

    @property
    def mismatches(self) -> list[Mismatch]:
        """Those that are left. Ordinary edits cause none, so only a repair brings a new search."""
        work = self._workspace
        if work.dataset.scanner.pending:
            return []
        if work.pair not in self._found or self._found[work.pair][0] != self.applied:
            found = diagnose(work.images, work.classes, self._sides)
            self._found[work.pair] = self.applied, found
        shapes = None, *work.scoring.task.shapes
        return [own for own in self._found[work.pair][1] if own.shape in shapes]

    def findings(self) -> list[Finding]:
        sets, pair = self._workspace.sets, self._workspace.pair
        left = [
            Finding(
                code,
                "error" if mismatch.blocking else "warning",
                mismatch.message,
                str(pair[mismatch.side].source.path),
                blocking=mismatch.blocking,
                repair=mismatch.repair,
            )
            for mismatch in self.mismatches
            for code in mismatch.codes
        ]
        done = [
            Finding(
                code,
                "note",
                tr("Repaired: {repair}.", repair=edit.name),
                str(sets[edit.changes[0].set].source.path),
                count=max(len(edit.changes[0].rows), 1),
            )
            for edit in self.applied
            if edit.repair
            for code in edit.repair.codes
        ]
        return left + done

    def apply(self, mismatch: Mismatch) -> None:
        if mismatch.apply is None:
            raise InputError(tr("This has no automatic repair: {cause}", cause=mismatch.message))
        recipe = self._recipe("mismatch", mismatch.values, mismatch.codes)
        self._change(recipe, mismatch.side, mismatch.apply)

    def apply_all(self) -> None:
        """One repair may bring another mismatch to light."""
        for _ in range(_ROUNDS):
            for mismatch in [mismatch for mismatch in self.mismatches if mismatch.apply]:
                self.apply(mismatch)

    def suggest_classes(self) -> list[ClassSuggestion]:
        return suggest_class_map(self._workspace.images, self._workspace.classes, self._sides)

    def map_classes(self, mapping: Mapping[str, str | None]) -> None:
        """Rename predicted classes, all at once. None leaves a class's predictions out."""
        work = self._workspace
        if unknown := {*mapping, *filter(None, mapping.values())} - set(work.classes):
            raise InputError(tr("There is no class called {name!r}.", name=min(unknown)))
        targets = [mapping.get(name, name) for name in work.classes]
        left_out = np.array([target is None for target in targets])
        labels = np.array(
            [work.classes.index(t or n) for t, n in zip(targets, work.classes, strict=True)]
        )

        def rename(objects: Objects) -> None:
            objects.flags[left_out[objects.label]] |= Flag.DELETED
            objects.label[:] = labels[objects.label]

        recipe = self._recipe("class-map", dict(mapping), ("class-mapping",))
        self._change(recipe, PREDICTIONS, rename)

    def merge_classes(self, old: str, new: str) -> None:
        """Let the locked sets follow a merge of two classes."""
        work = self._workspace
        name = work.classes[work.dataset.label_number(old)]
        for owner in work.sets:
            if owner.locked and owner is not work.ground_truth:
                with work.choosing(owner):
                    self.map_classes({name: new})

    def preview_suppression(self, iou: float, progress: Progress = quietly) -> Suppression:
        trial = self._workspace.copy()
        Repairs(trial).suppress(iou, progress)
        trial.comparison.prepare(progress)
        self._note_tuning(iou)
        before, after = (all_figures(each.comparison) for each in (self._workspace, trial))
        return Suppression(iou, len(self._workspace.pair[-1]) - len(trial.pair[-1]), before, after)

    def suppress(self, iou: float, progress: Progress = quietly) -> None:
        """Leave out the predictions that non-maximum suppression at `iou` removes."""
        rows = self._workspace.comparison.suppressed(iou, progress)
        self._note_tuning(iou)
        recipe = self._recipe("suppression", float(iou), ("suppression",))
        self._change(recipe, PREDICTIONS, lambda o: o.set_flag(Flag.DELETED, True), rows)

    def repeat(self, recipe: Recipe, side: int = PREDICTIONS) -> None:
        """Make a repair again from its values. `side` is the one whose mismatch it mended."""
        work = self._workspace
        work.dataset.read_maps()
        with work.choosing(*(work.sets[number] for number in reversed(recipe.pair))):
            if recipe.method == "class-map":
                self.map_classes(recipe.argument)
            elif recipe.method == "suppression":
                self.suppress(recipe.argument)
            else:
                repair = repair_from(recipe.argument, work.images, work.classes, self._sides)
                self._change(recipe, side, repair.apply)

    @property
    def _sides(self) -> list[Side]:
        return [owner.read for owner in self._workspace.pair]

    def _recipe(self, method: str, argument: object, codes: tuple[str, ...]) -> Recipe:
        return Recipe(method, argument, codes, tuple(o.number for o in self._workspace.pair))

    def _note_tuning(self, iou: float) -> None:
        if iou not in self.tuning:
            self.tuning.append(float(iou))

    def _change(
        self,
        recipe: Recipe,
        side: int,
        alter: Callable[[Objects], None],
        rows: Ints | None = None,
    ) -> None:
        owner = self._workspace.pair[side]
        annotations = owner.annotations
        rows = annotations.repairable_rows() if rows is None else rows
        before, after = annotations.objects[rows], annotations.objects[rows]
        alter(after)
        if len(changed := before.differs(after).nonzero()[0]):
            change = Change(
                owner.number, rows[changed], before[changed], after[changed], is_repair=True
            )
            self._workspace.history.do(Edit(name_of(recipe), [change], repair=recipe))

"""Two models of a review, side by side. Everything but a `Bootstrap` follows edits."""

from typing import NamedTuple

from labelproof.data.problems import InputError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.versus.bootstrap import Bootstrap
from labelproof.metrics.versus.errors import SetErrors, Split, Splitter
from labelproof.review import summaries
from labelproof.review.sets import ObjectSet, ReviewObject
from labelproof.review.workspace import Watch, Workspace


class Difference(NamedTuple):
    """One figure of both models. None where there is nothing to average."""

    first: float | None
    second: float | None

    @property
    def change(self) -> float | None:
        return None if self.first is None or self.second is None else self.second - self.first


class Versus:
    """`first` is the baseline: a positive change, and a fixed error, favour `second`."""

    def __init__(self, workspace: Workspace, first: ObjectSet, second: ObjectSet) -> None:
        models = workspace.models
        if first is second or first not in models or second not in models:
            raise InputError(tr("Comparing models needs two different sets of predictions."))
        self.workspace, self.first, self.second = workspace, first, second
        self._watch = Watch(workspace)
        self._splitter: Splitter
        self._split: Split | None = None

    @property
    def comparisons(self) -> tuple[Comparison, Comparison]:
        first, second = map(self.workspace.comparison_with, (self.first, self.second))
        return first, second

    # Figures

    @property
    def headline(self) -> list[str]:
        """The figures that get an interval. The first decides which model is better."""
        figures = self.figures()
        return [name for name in self.comparisons[0].headline if name in figures]

    @property
    def class_figure(self) -> str:
        """What `per_class` compares."""
        return self.comparisons[0].class_figure

    def figures(self) -> dict[str, Difference]:
        """`metrics` and `overall`."""
        first, second = (summaries.all_figures(c) for c in self.comparisons)
        return {name: Difference(first[name], second[name]) for name in first}

    def per_class(self) -> dict[str, Difference]:
        """The classes that either model has a figure for."""
        columns = (c.class_table()[self.class_figure].tolist() for c in self.comparisons)
        return {
            name: difference
            for name, *values in zip(self.workspace.classes, *columns, strict=True)
            if (difference := Difference(*map(summaries.plain, values))) != (None, None)
        }

    def bootstrap(self) -> Bootstrap:
        """A snapshot of the present state, whose `run` gives the intervals."""
        self.workspace.dataset.read_maps()
        return self.workspace.scoring.task.bootstrap(*self.comparisons)

    # Errors

    def fixed(self) -> SetErrors:
        return self.split().fixed

    def regressed(self) -> SetErrors:
        return self.split().regressed

    def wrong_in_both(self) -> SetErrors:
        return self.split().wrong_in_both

    def split(self, progress: Progress = quietly) -> Split:
        """All three lists. The same ones are returned until something changes."""
        (first, second), scoring = self.comparisons, self.workspace.scoring
        edited = self._watch.edited_images([getattr(scoring, name) for name in first.thresholds])
        if edited is None:
            numbers = self.first.number, self.second.number
            self._splitter, self._split = scoring.task.split(first, second, numbers), None
        elif len(edited):
            self._splitter.forget(edited)
            self._split = None
        if self._split is None:
            self._split = self._splitter.split(progress)
        return self._split

    def reason(self, errors: SetErrors, index: int) -> str:
        """Why it is an error, and whose. One that both models make is told of the second."""
        culprit = self.workspace.sets[errors.set[index]]
        reason = self.workspace.comparison_with(culprit).reason_for(errors, index)
        return f"{reason} ({culprit.name})"

    def target(self, errors: SetErrors, index: int) -> ReviewObject:
        """The missed label, or the false prediction."""
        work, missed = self.workspace, errors.side[index] == TRUTH
        owner = work.ground_truth if missed else work.sets[errors.set[index]]
        return ReviewObject(owner, errors.id.item(index))

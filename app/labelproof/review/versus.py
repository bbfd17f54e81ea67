"""Two models of a review, side by side. Everything but a `Bootstrap` follows edits."""

from typing import TYPE_CHECKING, NamedTuple

from labelproof.data.problems import InputError
from labelproof.data.progress import Progress, quietly
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.maps.semantic import SemanticComparison
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.versus.bootstrap import Bootstrap
from labelproof.metrics.versus.errors import Contender, SetErrors, Split, split_objects
from labelproof.metrics.versus.regions import RegionSplitter
from labelproof.metrics.versus.resampling import class_figure
from labelproof.review import summaries
from labelproof.review.sets import ObjectSet, ReviewObject
from labelproof.review.watching import Watch

if TYPE_CHECKING:
    from labelproof.review.review import Review


class Difference(NamedTuple):
    """One figure of both models. None where there is nothing to average."""

    first: float | None
    second: float | None

    @property
    def change(self) -> float | None:
        return None if self.first is None or self.second is None else self.second - self.first


class Versus:
    """`first` is the baseline: a positive change, and a fixed error, favour `second`."""

    def __init__(self, review: "Review", first: ObjectSet, second: ObjectSet) -> None:
        models = [s for s in review.sets if s.is_model and s is not review.ground_truth]
        if first is second or first not in models or second not in models:
            raise InputError("Comparing models needs two different sets of predictions.")
        self.review, self.first, self.second = review, first, second
        self._watch = Watch(review)
        self._regions: RegionSplitter | None = None
        self._split: Split | None = None

    @property
    def comparisons(self) -> tuple[Comparison, Comparison]:
        return self.review.comparison_with(self.first), self.review.comparison_with(self.second)

    # Figures

    @property
    def headline(self) -> list[str]:
        """The figures that get an interval. The first decides which model is better."""
        figures = self.figures()
        return [name for name in self.comparisons[0].headline if name in figures]

    @property
    def class_figure(self) -> str:
        """What `per_class` compares."""
        return class_figure(self.comparisons[0])

    def figures(self) -> dict[str, Difference]:
        """`metrics` and `overall`."""
        first, second = (c.figures() | summaries.overall(c) for c in self.comparisons)
        return {name: Difference(first[name], second[name]) for name in first}

    def per_class(self) -> dict[str, Difference]:
        """The classes that either model has a figure for."""
        columns = (c.class_table()[self.class_figure].tolist() for c in self.comparisons)
        return {
            name: difference
            for name, *values in zip(self.review.classes, *columns, strict=True)
            if (difference := Difference(*map(summaries.plain, values))) != (None, None)
        }

    def bootstrap(self) -> Bootstrap:
        """A snapshot of the present state, whose `run` gives the intervals."""
        self.review.read_maps()
        return Bootstrap(*self.comparisons)

    # Errors

    def fixed(self) -> SetErrors:
        return self.split().fixed

    def regressed(self) -> SetErrors:
        return self.split().regressed

    def wrong_in_both(self) -> SetErrors:
        return self.split().wrong_in_both

    def split(self, progress: Progress = quietly) -> Split:
        """All three lists. The same ones are returned until something changes."""
        (first, second), numbers = self.comparisons, (self.first.number, self.second.number)
        edited = self._watch.edited_images([getattr(self.review, t) for t in first.thresholds])
        if edited is None:
            self._regions = self._split = None
        elif len(edited):
            self._split = None
            if self._regions:
                self._regions.forget(edited)
        if self._split is not None:
            return self._split
        if isinstance(first, SemanticComparison) and isinstance(second, SemanticComparison):
            self._regions = self._regions or RegionSplitter(first, second, numbers)
            self._split = self._regions.split(progress)
        else:
            self._split = split_objects(*map(Contender, (first, second), numbers))
        return self._split

    def reason(self, errors: SetErrors, index: int) -> str:
        """Why it is an error, and whose. One that both models make is told of the second."""
        culprit = self.review.sets[errors.set[index]]
        return f"{self.review.comparison_with(culprit).reason_for(errors, index)} ({culprit.name})"

    def target(self, errors: SetErrors, index: int) -> ReviewObject:
        """The missed label, or the false prediction."""
        review, missed = self.review, errors.side[index] == TRUTH
        owner = review.ground_truth if missed else review.sets[errors.set[index]]
        return ReviewObject(owner, errors.id.item(index))

"""The annotators of a review. Every answer follows edits, and redoes only what they touched."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from labelproof.data.arrays import Floats, Ints
from labelproof.data.problems import Finding, InputError
from labelproof.metrics.people.cases import Cases
from labelproof.metrics.people.comparison import PeopleComparison
from labelproof.metrics.people.habits import Habit, find_habits
from labelproof.metrics.people.maps import PeoplePixels
from labelproof.metrics.people.ratings import Ratings
from labelproof.metrics.people.units import Person, object_ratings, pixel_ratings
from labelproof.review.sets import ObjectSet
from labelproof.review.summaries import Row, plain
from labelproof.review.team.consensus import Consensus
from labelproof.review.team.scorecards import PASS_MARK, Scorecard, scorecard

if TYPE_CHECKING:
    from labelproof.review.review import Review

Between = PeopleComparison | PeoplePixels
_Result = TypeVar("_Result")


class PairAgreement(NamedTuple):
    """Counts are of objects or, in semantic maps, of pixels."""

    a: str
    b: str
    matched: int
    class_mismatch: int
    only_a: int
    only_b: int
    f1: float | None
    mean_iou: float | None


class Team:
    def __init__(self, review: "Review") -> None:
        self.review = review
        self.consensus = Consensus(self)
        self._pass_mark = PASS_MARK
        self._per_pair: dict[Between, tuple[int, dict[object, Any]]] = {}
        self._per_task: dict[str, tuple[Ints, Ratings]] = {}

    @property
    def annotators(self) -> list[ObjectSet]:
        """All sets but the gold set."""
        return [owner for owner in self.review.sets if owner is not self.review.gold]

    @property
    def findings(self) -> list[Finding]:
        """Those of `Review.findings` for every set, each once."""
        found: dict[Finding, None] = {}
        for owner in self.review.sets:
            if owner is not self.reference:
                with self.choosing(owner):
                    found |= {replace(finding, side=None): None for finding in self.review.findings}
        return list(found)

    @contextmanager
    def choosing(self, annotator: ObjectSet) -> Iterator[None]:
        """For a while, the review's shorthand is about an annotator and the reference."""
        before = self.review.pair
        self.review.choose(annotator, self.reference)
        try:
            yield
        finally:
            self.review.choose(before[-1], before[0])

    # Against a reference

    @property
    def pass_mark(self) -> float:
        """The accuracy that an annotator must be shown to reach."""
        return self._pass_mark

    @pass_mark.setter
    def pass_mark(self, value: float) -> None:
        if not 0 < value < 1:
            raise InputError(f"The pass mark must lie between 0 and 1, as 0.9 does, not {value}.")
        self._pass_mark = value

    @property
    def reference(self) -> ObjectSet:
        """The gold set or, without one, the set that is chosen as the ground truth."""
        return self.review.ground_truth if self.review.gold is None else self.review.gold

    @property
    def scorecards(self) -> list[Scorecard]:
        """One per annotator, if there is a gold set."""
        return [] if self.review.gold is None else list(map(self.scorecard, self.annotators))

    def scorecard(self, annotator: ObjectSet) -> Scorecard:
        comparison = self.comparison(self.reference, annotator)
        facts = annotator.name, self.reference.name, self.pass_mark
        return self._kept(
            comparison, facts, lambda: scorecard(comparison, self._cases(comparison), *facts)
        )

    def habits(self, annotator: ObjectSet) -> list[Habit]:
        """Those that the evidence supports, the clearest first."""
        comparison = self.comparison(self.reference, annotator)
        return self._kept(
            comparison, Habit, lambda: find_habits(comparison, self._cases(comparison))
        )

    # Against each other

    @property
    def pairs(self) -> list[PairAgreement]:
        """Every two sets, the gold set included."""
        return [self.agreement(a, b) for a, b in combinations(self.review.sets, 2)]

    def agreement(self, a: ObjectSet, b: ObjectSet) -> PairAgreement:
        comparison = self.comparison(a, b)

        def measure() -> PairAgreement:
            matched, mismatch, only_a, only_b = totals = self._cases(comparison).totals()
            labels = 2 * (matched + mismatch) + only_a + only_b
            f1, iou = 2 * matched / labels if labels else None, comparison.figures().get("mean_iou")
            return PairAgreement(a.name, b.name, *totals, f1, iou)

        return self._kept(comparison, PairAgreement, measure)

    @property
    def matrix(self) -> Floats:
        """F1 of every two of `review.sets`. NaN on the diagonal, and with nothing to compare."""
        count = len(self.review.sets)
        matrix, above = np.full((count, count), np.nan), np.triu_indices(count, 1)
        matrix[above] = matrix.T[above] = np.array([pair.f1 for pair in self.pairs], np.float64)
        return matrix

    @property
    def alpha(self) -> float | None:
        """Krippendorff's, among the annotators, over all images together."""
        return self.ratings.alpha()

    @property
    def per_class(self) -> list[Row]:
        """`class`, `labels` and `agreement`, lowest agreement first."""
        classes = self.review.classes
        counts, agreement = self.ratings.by_class(len(classes))
        rows: list[Row] = [
            {"class": classes[at], "labels": int(counts[at]), "agreement": float(agreement[at])}
            for at in counts.nonzero()[0]
        ]
        return sorted(rows, key=lambda row: (row["agreement"], -row["labels"], row["class"]))

    @property
    def per_image(self) -> list[Row]:
        """`image`, `annotators`, `disagreements` and `agreement`, most disagreements first."""
        names, given = self.review.images.names, self.annotators_per_image
        counts, agreement = self.ratings.by_image(len(names))
        order = np.lexsort((agreement, -counts))
        return [
            {
                "image": names[at],
                "annotators": int(given[at]),
                "disagreements": int(counts[at]),
                "agreement": plain(float(agreement[at])),
            }
            for at in order[given[order] > 1].tolist()
        ]

    # What these rest on

    def comparison(self, first: ObjectSet, second: ObjectSet) -> Between:
        if first is second:
            raise InputError(f"{first.name} cannot be compared with itself. Choose another set.")
        self.review.read_maps()
        comparison = self.review.comparison_with(second, first)
        if not isinstance(comparison, Between):
            raise InputError("These sets were opened as a model's output, not as people's labels.")
        return comparison

    @property
    def people(self) -> list[Person]:
        """The annotators, as `metrics` sees them."""
        everything = np.ones(len(self.review.images), bool)
        return [
            Person(
                owner.annotations.things() if self._of_things else owner.annotations,
                everything if owner.read.given is None else owner.read.given,
            )
            for owner in self.annotators
        ]

    @property
    def annotators_per_image(self) -> Ints:
        return np.asarray(np.sum([person.given for person in self.people], axis=0))

    @property
    def ratings(self) -> Ratings:
        """What each annotator says about each object or pixel. The same object until an edit."""
        review, annotators = self.review, self.annotators
        if len(annotators) < 2:
            return Ratings.none(len(annotators))
        pairs = {
            (i, j): self.comparison(a, b)
            for (i, a), (j, b) in combinations(enumerate(annotators), 2)
        }
        revisions = np.sum([comparison.revisions for comparison in pairs.values()], axis=0)
        seen, ratings = self._per_task.get(review.task, (-1, Ratings.none(len(annotators))))
        if len(stale := (revisions != seen).nonzero()[0]):
            people = self.people
            if review.task == "semantic":
                fresh = [pixel_ratings(people, review.images, image) for image in stale.tolist()]
            else:
                fresh = [object_ratings(people, pairs, stale)]
            ratings = Ratings.joined([ratings.where(~np.isin(ratings.image, stale)), *fresh])
            self._per_task[review.task] = revisions, ratings
        return ratings

    @property
    def _of_things(self) -> bool:
        return self.review.task in ("boxes", "masks")

    def _cases(self, comparison: Between) -> Cases:
        return self._kept(comparison, Cases, lambda: Cases.of(comparison))

    def _kept(self, comparison: Between, key: object, compute: Callable[[], _Result]) -> _Result:
        """A result about two sets, remembered until either changes."""
        revision = int(comparison.revisions.sum())
        if comparison not in self._per_pair or self._per_pair[comparison][0] != revision:
            self._per_pair[comparison] = revision, {}
        results: dict[object, _Result] = self._per_pair[comparison][1]
        if key not in results:
            results[key] = compute()
        return results[key]

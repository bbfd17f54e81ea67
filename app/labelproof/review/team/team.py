"""The annotators of a review. Every answer follows edits, and redoes only what they touched."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple, TypeVar

import numpy as np

from labelproof.data.arrays import Floats
from labelproof.data.problems import Finding, InputError
from labelproof.data.words import tr
from labelproof.formats.syntax.json_text import plain
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.outcomes import Errors
from labelproof.metrics.people.attributes import Attributes
from labelproof.metrics.people.cases import Cases
from labelproof.metrics.people.habits import Habit
from labelproof.metrics.people.ratings import Ratings
from labelproof.review.findings import Findings
from labelproof.review.rulings import Raters, Rulings
from labelproof.review.saving import Saver
from labelproof.review.sets import ObjectSet
from labelproof.review.summaries import Row
from labelproof.review.team.consensus import Consensus
from labelproof.review.team.scorecards import PASS_MARK, Judged, Scorecard
from labelproof.review.triage import Triage
from labelproof.review.workspace import Workspace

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
    def __init__(
        self, workspace: Workspace, findings: Findings, triage: Triage, saver: Saver
    ) -> None:
        self._work, self._findings, self._raters = workspace, findings, Raters(workspace)
        self.annotators, self.comparison = self._raters.annotators, self._raters.comparison
        self.rulings = Rulings(workspace)
        self.consensus = Consensus(workspace, self._raters, triage, saver)
        self._pass_mark = PASS_MARK
        self._per_pair: dict[Comparison, tuple[object, dict[object, Any]]] = {}

    @property
    def findings(self) -> list[Finding]:
        """Those of `Review.findings` for every set, each once."""
        found: dict[Finding, None] = {}
        for owner in self._work.sets:
            if owner is not self.reference:
                with self.choosing(owner):
                    found |= {replace(finding, side=None): None for finding in self._findings.all()}
        return list(found)

    def choosing(self, annotator: ObjectSet) -> AbstractContextManager[None]:
        """For a while, the review's shorthand is about an annotator and the reference."""
        return self._work.choosing(annotator, self.reference)

    @property
    def ratings(self) -> Ratings:
        return self._raters.ratings

    # Against a reference

    @property
    def pass_mark(self) -> float:
        """The accuracy that an annotator must be shown to reach."""
        return self._pass_mark

    @pass_mark.setter
    def pass_mark(self, value: float) -> None:
        if not 0 < value < 1:
            raise InputError(
                tr("The pass mark must lie between 0 and 1, as 0.9 does, not {value}.", value=value)
            )
        self._pass_mark = value

    @property
    def reference(self) -> ObjectSet:
        """The gold set or, without one, the set that is chosen as the ground truth."""
        return self._work.ground_truth if self._work.gold is None else self._work.gold

    @property
    def scorecards(self) -> list[Scorecard]:
        """One per annotator, if there is a gold set."""
        return [] if self._work.gold is None else list(map(self.scorecard, self.annotators))

    @property
    def attributes(self) -> list[str]:
        """Those that an annotator and the reference both record, and so can differ in."""
        others = (owner for owner in self.annotators if owner is not self.reference)
        shared = (Attributes(self.comparison(self.reference, owner).pairing) for owner in others)
        return sorted({name for each in shared for name in (*each.names, *each.flags)})

    def scorecard(self, annotator: ObjectSet) -> Scorecard:
        facts = not self._work.scoring.task.counts_pixels, self.pass_mark, bool(self._work.gold)
        judged, names = self._judged(annotator), (annotator.name, self.reference.name)
        comparison = self.comparison(self.reference, annotator)
        return self._kept(comparison, (facts, names), lambda: judged.scorecard(*facts))

    def mistakes(self, annotator: ObjectSet) -> Errors:
        """The objects that the scorecard counts against someone, and their loose fits."""
        return self._judged(annotator).mistakes

    def habits(self, annotator: ObjectSet) -> list[Habit]:
        """Those that the evidence supports, the clearest first."""
        comparison, cases = (
            self.comparison(self.reference, annotator),
            self._judged(annotator).cases,
        )
        find, counts = self._work.scoring.task.find_habits, self.rulings.counts
        return self._kept(comparison, Habit, lambda: find(comparison, cases, counts))

    def _judged(self, annotator: ObjectSet) -> Judged:
        comparison = self.comparison(self.reference, annotator)
        return self._kept(
            comparison, Judged, lambda: Judged(comparison, self.reference, annotator, self.rulings)
        )

    # Against each other

    @property
    def pairs(self) -> list[PairAgreement]:
        """Every two sets, the gold set included."""
        return [self.agreement(a, b) for a, b in combinations(self._work.sets, 2)]

    def agreement(self, a: ObjectSet, b: ObjectSet) -> PairAgreement:
        comparison = self.comparison(a, b)

        def measure() -> PairAgreement:
            matched, mismatch, only_a, only_b = totals = Cases.of(comparison).totals()
            labels = 2 * (matched + mismatch) + only_a + only_b
            f1, iou = 2 * matched / labels if labels else None, comparison.figures().get("mean_iou")
            return PairAgreement(a.name, b.name, *totals, f1, iou)

        return self._kept(comparison, PairAgreement, measure)

    @property
    def matrix(self) -> Floats:
        """F1 of every two of `review.sets`. NaN on the diagonal, and with nothing to compare."""
        count = len(self._work.sets)
        matrix, above = np.full((count, count), np.nan), np.triu_indices(count, 1)
        matrix[above] = matrix.T[above] = np.array([pair.f1 for pair in self.pairs], np.float64)
        return matrix

    @property
    def alpha(self) -> float | None:
        """Krippendorff's, among the annotators, over all images together."""
        return self._raters.ratings.alpha()

    @property
    def per_class(self) -> list[Row]:
        """`class`, `labels` and `agreement`, lowest agreement first."""
        classes = self._work.classes
        counts, agreement = self._raters.ratings.by_class(len(classes))
        rows: list[Row] = [
            {"class": classes[at], "labels": int(counts[at]), "agreement": float(agreement[at])}
            for at in counts.nonzero()[0]
        ]
        return sorted(rows, key=lambda row: (row["agreement"], -row["labels"], row["class"]))

    @property
    def per_image(self) -> list[Row]:
        """`image`, `annotators`, `disagreements` and `agreement`, most disagreements first."""
        names, given = self._work.images.names, self._raters.per_image
        counts, agreement = self._raters.ratings.by_image(len(names))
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

    def _kept(self, comparison: Comparison, key: object, compute: Callable[[], _Result]) -> _Result:
        """A result about two sets, remembered until either changes, or a ruling."""
        revision = int(comparison.revisions.sum()), self.rulings.revision
        if comparison not in self._per_pair or self._per_pair[comparison][0] != revision:
            self._per_pair[comparison] = revision, {}
        results: dict[object, _Result] = self._per_pair[comparison][1]
        if key not in results:
            results[key] = compute()
        return results[key]

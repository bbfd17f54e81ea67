"""What the annotators say about each object or pixel, and what the lead has ruled on it."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np

from labelproof.data.arrays import Ints, distinct
from labelproof.data.problems import InputError
from labelproof.data.words import tr, tr_later
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.outcomes import BACKGROUND_IOU, NOBODY, Errors, Kind
from labelproof.metrics.people.ratings import Ratings
from labelproof.metrics.people.units import Person
from labelproof.review.history import About
from labelproof.review.notes import LEFT_OUT, ObjectKey
from labelproof.review.sets import ObjectSet
from labelproof.review.workspace import Workspace
from labelproof.tasks import Task


class Raters:
    def __init__(self, workspace: Workspace) -> None:
        if not workspace.annotators:
            raise InputError(
                tr("These sets were opened as a model's output, not as people's labels.")
            )
        self._work, self.annotators = workspace, workspace.annotators
        self._per_task: dict[Task, tuple[Ints, Ratings]] = {}

    def comparison(self, first: ObjectSet, second: ObjectSet) -> Comparison:
        if first is second:
            message = tr_later("{name} cannot be compared with itself. Choose another set.")
            raise InputError(tr(message, name=first.name))
        self._work.dataset.read_maps()
        return self._work.comparison_with(second, first)

    @property
    def people(self) -> list[Person]:
        """The annotators, as `metrics` sees them."""
        everything = np.ones(len(self._work.images), bool)
        return [
            Person(
                self._work.scoring.task.scored(owner.annotations),
                everything if owner.read.given is None else owner.read.given,
            )
            for owner in self.annotators
        ]

    @property
    def per_image(self) -> Ints:
        """How many annotators were given each image."""
        return np.asarray(np.sum([person.given for person in self.people], axis=0))

    @property
    def ratings(self) -> Ratings:
        """What each annotator says about each object or pixel. The same object until an edit."""
        task, annotators = self._work.scoring.task, self.annotators
        if len(annotators) < 2:
            return Ratings.none(len(annotators))
        revisions = np.sum([comparison.revisions for comparison in self._pairs().values()], axis=0)
        seen, ratings = self._per_task.get(task, (-1, Ratings.none(len(annotators))))
        if len(stale := (revisions != seen).nonzero()[0]):
            fresh = self.rate(stale)
            ratings = Ratings.joined([ratings.where(~np.isin(ratings.image, stale)), fresh])
            self._per_task[task] = revisions, ratings
        return ratings

    def rate(self, images: Ints) -> Ratings:
        return self._work.scoring.task.rate(self.people, self._pairs(), images)

    def _pairs(self) -> dict[tuple[int, int], Comparison]:
        pairs = combinations(enumerate(self.annotators), 2)
        return {(i, j): self.comparison(a, b) for (i, a), (j, b) in pairs}


class Rulings:
    """What the lead has settled. Each ruling is an undo step, and is kept in the review file."""

    def __init__(self, workspace: Workspace) -> None:
        self._work, self._settings = workspace, workspace.notebook.tables["settings"]
        self.decisions = workspace.notebook.decisions

    @property
    def counted_attributes(self) -> frozenset[str] | None:
        """Those in which a difference is a mistake. None for all."""
        names = self._settings.get(About(detail="attributes"))
        return None if names is None else frozenset(names)

    @counted_attributes.setter
    def counted_attributes(self, names: Iterable[str] | None) -> None:
        chosen = None if names is None else sorted(names)
        self._work.enter("attributes_that_count", "settings", {About(detail="attributes"): chosen})

    def counts(self, attribute: str) -> bool:
        return (counted := self.counted_attributes) is None or attribute in counted

    @property
    def gold_checked(self) -> bool:
        """Whether the user has stated that every image of the gold set was checked."""
        return About(detail="gold checked") in self._settings

    @gold_checked.setter
    def gold_checked(self, checked: bool) -> None:
        self._work.enter(
            "gold_checked", "settings", {About(detail="gold checked"): checked or None}
        )

    @property
    def revision(self) -> object:
        """Differs after any ruling."""
        return self.counted_attributes, self.gold_checked, *self.decisions.items()

    def on_objects(self) -> dict[ObjectKey, ObjectKey]:
        """For each version of a settled object, the version that was taken, or `LEFT_OUT`."""
        return {own: choice for versions, choice in self.decisions.items() for own in versions}

    def label_of(self, version: ObjectKey) -> int | None:
        number, row = version
        return (
            None
            if version == LEFT_OUT
            else self._work.sets[number].annotations.objects.label.item(row)
        )

    def settle(self, errors: Errors, winner: ObjectSet | None) -> None:
        """Rule that one of the compared sets is right about some errors, or take that back."""
        if errors.are_regions or not len(errors):
            return
        raters = Raters(self._work)
        numbers = [owner.number for owner in raters.annotators]
        units: dict[ObjectKey, tuple[ObjectKey, ...]] = {}
        for ids in raters.rate(distinct(errors.image)).ids.tolist():
            versions = tuple((n, row) for n, row in zip(numbers, ids, strict=True) if row >= 0)
            units |= dict.fromkeys(versions, versions)
        choices = {}
        for concerned in self._concerned(errors):
            for versions in filter(None, map(units.get, concerned)):
                choices[versions] = winner and self._upheld(winner, versions, concerned)
        self._work.enter("settle", "decisions", choices)

    def _concerned(self, errors: Errors) -> Iterator[list[ObjectKey]]:
        """For each error its object, and the other side's version of that if it has one."""
        pair, outcomes = self._work.pair, self._work.comparison.outcomes
        columns = errors.side, errors.id, errors.other, errors.kind
        for side, row, other, kind in zip(*(own.tolist() for own in columns), strict=True):
            if kind == Kind.DUPLICATE_LABEL:
                continue
            own, theirs = pair[side], pair[1 - side]
            is_version = other != NOBODY and (
                kind not in (Kind.MISSING, Kind.EXTRA)
                or (  # too loose to match, and so an error of its own
                    outcomes[side].links.iou[row] >= BACKGROUND_IOU
                    and outcomes[1 - side].kind[other] in (Kind.MISSING, Kind.EXTRA)
                    and theirs.annotations.objects.label[other]
                    == own.annotations.objects.label[row]
                )
            )
            yield [(own.number, row), *[(theirs.number, other)] * bool(is_version)]

    def _upheld(
        self, winner: ObjectSet, versions: tuple[ObjectKey, ...], concerned: list[ObjectKey]
    ) -> ObjectKey | None:
        """The winner's version. A gold set has none, and stands for one of the same class."""
        own = [key for key in (*versions, *concerned) if key[0] == winner.number]
        if winner is not self._work.gold or not own:
            return own[0] if own and own[0] in versions else LEFT_OUT
        alike = (key for key in versions if self.label_of(key) == self.label_of(own[0]))
        return next((key for key in alike if key not in concerned), None)

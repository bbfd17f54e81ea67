"""What the annotators say about each object or pixel, which agreement and consensus rest on."""

from itertools import combinations

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.problems import InputError
from labelproof.data.words import tr
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.people.ratings import Ratings
from labelproof.metrics.people.units import Person
from labelproof.review.sets import ObjectSet
from labelproof.review.workspace import Workspace
from labelproof.tasks import Task


class Raters:
    def __init__(self, workspace: Workspace) -> None:
        self._work = workspace
        self.annotators = [owner for owner in workspace.sets if owner is not workspace.gold]
        """All sets but the gold set."""
        self._per_task: dict[Task, tuple[Ints, Ratings]] = {}

    def comparison(self, first: ObjectSet, second: ObjectSet) -> Comparison:
        if not self._work.scoring.roles.are_peers:
            raise InputError(
                tr("These sets were opened as a model's output, not as people's labels.")
            )
        if first is second:
            message = "{name} cannot be compared with itself. Choose another set."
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
        pairs = {
            (i, j): self.comparison(a, b)
            for (i, a), (j, b) in combinations(enumerate(annotators), 2)
        }
        revisions = np.sum([comparison.revisions for comparison in pairs.values()], axis=0)
        seen, ratings = self._per_task.get(task, (-1, Ratings.none(len(annotators))))
        if len(stale := (revisions != seen).nonzero()[0]):
            fresh = task.rate(self.people, pairs, stale)
            ratings = Ratings.joined([ratings.where(~np.isin(ratings.image, stale)), fresh])
            self._per_task[task] = revisions, ratings
        return ratings

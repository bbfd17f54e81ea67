"""What a task declares. The rest of the program reads these, and never asks which task it has."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from labelproof.checks.set_checks import SetCheck
from labelproof.data.arrays import Ints
from labelproof.data.columns import OpenColumn
from labelproof.data.masks import Mask
from labelproof.data.objects import Annotations, Objects
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats.format import Wants
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.detection.federated import as_checked
from labelproof.metrics.map_pixels import MapPixels
from labelproof.metrics.pairing import Pairing
from labelproof.metrics.protocols import Protocol
from labelproof.metrics.similarity import Geometry
from labelproof.tasks.roles import MODEL, Matcher, Roles, Words

if TYPE_CHECKING:
    from labelproof.metrics.analysis.analyses import Analysis
    from labelproof.metrics.people.cases import Cases
    from labelproof.metrics.people.habits import Habit
    from labelproof.metrics.people.ratings import Ratings
    from labelproof.metrics.people.units import Person
    from labelproof.metrics.suspects.listing import Opinion
    from labelproof.metrics.versus.bootstrap import Bootstrap
    from labelproof.metrics.versus.errors import Splitter
    from labelproof.metrics.versus.resampling import Resampler

Sets = Sequence[Annotations]


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    name: str
    title: str
    fits: Callable[[Sets], bool]
    """Whether some sets can be scored this way."""
    also_takes: Callable[[Sets], bool] = lambda sets: False
    """Sets for which it is not offered, but which it scores if it is asked for by name."""
    suits: Callable[[Sets], bool] = lambda sets: True
    """Whether it is a good default for sets that fit."""
    wants: Wants = field(default_factory=Wants)

    similarity: Callable[[Pairing], Geometry]
    """What objects are compared by."""
    comparisons: Mapping[Matcher, str]
    """The figures, as `module:name` under `metrics`, like all that is imported only when used."""
    analyses: Mapping[Matcher, str]
    resampler: str
    splitter: str = "versus.errors:Splitter"
    suspects: str = "suspects.by_overlap:ObjectOpinion"
    ratings: str = "people.units:object_ratings"
    habits: str = "people.habits:of_objects"
    checks: Mapping[Matcher, Sequence[SetCheck]]
    protocols: tuple[str, ...] = ()
    """Those that it can follow. Without any it has rules of its own."""
    gives_way: bool = True
    """Whether asking for another protocol may silently choose a plainer task in its place."""
    adapted: Callable[[Protocol], Protocol] = lambda protocol: protocol
    training_log: str | None = None
    """Why the default figure is not the one that Ultralytics prints."""

    compares_pixels: bool = False
    """Whether it needs every mask to have the size of its image."""
    counts_pixels: bool = False
    """Whether counts are of pixels and errors are wrong regions, in place of objects."""
    compares_points: bool = False
    column: OpenColumn | None = None
    """The open column that holds the shape it compares."""
    scores_stuff: bool = False
    """Whether it compares whole label maps, and not only the things on them."""

    outline: Callable[[Objects, int], Mask | None]
    """The shape of an object that is compared and shown, unless that is its box."""
    shapes: tuple[str, ...] = "masks", "corners", "keypoints"
    """What counts beside boxes: a conversion keeps them, and their mismatches are reported."""
    drawing: str
    """The module of the window that draws it."""
    measure: str = "IoU"
    """What the similarity is called. Empty where labels have no shape to compare."""
    captions: Words = field(default_factory=dict)
    explanations: Words = field(default_factory=dict)
    """As those of `Roles`, which they override."""

    @property
    def follows_protocol(self) -> bool:
        return bool(self.protocols)

    def follows(self, protocol: Protocol) -> bool:
        """Whether it stays on offer under a protocol. One that does not give way refuses later."""
        return protocol.name in self.protocols or not (self.protocols and self.gives_way)

    def can_score(self, sets: Sets) -> bool:
        return self.fits(sets) or self.also_takes(sets)

    def scored(self, annotations: Annotations) -> Annotations:
        """A live view of what it compares of a set."""
        return annotations if self.scores_stuff else annotations.things()

    def compare(
        self, matcher: Matcher, pairing: Pairing, pixels: MapPixels, iou: float, confidence: float
    ) -> Comparison:
        if self.protocols and pairing.protocol.name not in self.protocols:
            raise InputError(
                tr(
                    "The {task} task cannot follow the {protocol} protocol, only {others}. "
                    "Choose one of those, or another task.",
                    task=self.name,
                    protocol=pairing.protocol.name,
                    others=", ".join(self.protocols),
                )
            )
        pairing = replace(
            as_checked(pairing),
            protocol=self.adapted(pairing.protocol),
            pixels=pixels,
            measure=self.measure,
        )
        truth, predictions = map(self.scored, pairing.sides)
        geometry = self.similarity(pairing)
        pairing = replace(pairing, truth=truth, predictions=predictions, geometry=geometry)
        comparison: Comparison = _named(self.comparisons[matcher])(pairing, iou, confidence)
        return comparison

    def analyse(
        self,
        roles: Roles,
        comparison: Comparison,
        label: int | None = None,
        size: int | None = None,
    ) -> "Analysis":
        names = comparison.pairing.names
        sides = (names[0], names[-1]) if roles.are_peers and names else None
        analysis: Analysis = _named(self.analyses[roles.matcher])(comparison, label, size, sides)
        return analysis

    def resample(self, comparison: Comparison, roles: Roles = MODEL) -> "Resampler":
        resampler: Resampler = _named(roles.resampler or self.resampler)(comparison)
        return resampler

    def bootstrap(self, first: Comparison, second: Comparison) -> "Bootstrap":
        from labelproof.metrics.versus.bootstrap import Bootstrap

        return Bootstrap(first, second, self.resample)

    def split(self, first: Comparison, second: Comparison, numbers: tuple[int, int]) -> "Splitter":
        splitter: Splitter = _named(self.splitter)(first, second, numbers)
        return splitter

    def opinion(self, comparison: Comparison, number: int, progress: Progress) -> "Opinion":
        """What the model of a set has to say against the labels."""
        opinion: Opinion = _named(self.suspects)(comparison, number, progress)
        return opinion

    def rate(
        self, people: Sequence["Person"], pairs: Mapping[tuple[int, int], Comparison], images: Ints
    ) -> "Ratings":
        """What each person says about each unit of some images."""
        ratings: Ratings = _named(self.ratings)(people, pairs, images)
        return ratings

    def find_habits(
        self, comparison: Comparison, cases: "Cases", counts: Callable[[str], bool]
    ) -> list["Habit"]:
        """Of the second side, the best supported first. `counts` tells which attributes matter."""
        return sorted(_named(self.habits)(comparison, cases, counts), key=lambda own: own.chance)


def _named(name: str) -> Any:
    return resolve_name(f"labelproof.metrics.{name}")

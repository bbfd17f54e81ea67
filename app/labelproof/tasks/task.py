"""What a task declares. The rest of the program reads these, and never asks which task it has."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pkgutil import resolve_name

from labelproof.checks.sets import SetCheck
from labelproof.data.masks import Mask
from labelproof.data.objects import Annotations, Objects
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.maps.pixels import MapPixels
from labelproof.metrics.pairing import Pairing
from labelproof.metrics.similarity import Geometry
from labelproof.tasks.roles import Matcher

Sets = Sequence[Annotations]


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    name: str
    title: str
    fits: Callable[[Sets], bool]
    """Whether some sets can be scored this way."""
    suits: Callable[[Sets], bool] = lambda sets: True
    """Whether it is a good default for sets that fit."""

    similarity: Callable[[Pairing, MapPixels], Geometry] | None
    """What objects are compared by. None for whole label maps, whose pixels are counted."""
    comparisons: Mapping[Matcher, str]
    """The figures, as `module:Class` under `metrics`. Only the one in use is imported."""
    checks: Mapping[Matcher, Sequence[SetCheck]]
    compares_pixels: bool = False
    """Whether it needs every mask to have the size of its image."""
    counts_pixels: bool = False
    """Whether counts are of pixels and errors are wrong regions, in place of objects."""

    outline: Callable[[Objects, int], Mask | None]
    """The shape of an object that is compared and shown, unless that is its box."""
    drawing: str
    """The module of the window that draws it."""
    tools: tuple[str, ...]

    @property
    def follows_protocol(self) -> bool:
        return self.similarity is not None

    def compare(
        self, matcher: Matcher, pairing: Pairing, pixels: MapPixels, iou: float, confidence: float
    ) -> Comparison:
        make: Callable[..., Comparison] = resolve_name(
            f"labelproof.metrics.{self.comparisons[matcher]}"
        )
        if self.similarity is None:
            return make(pairing, pixels, iou, confidence)
        truth, predictions = (side.things() for side in pairing.sides)
        geometry = self.similarity(pairing, pixels)
        things = replace(pairing, truth=truth, predictions=predictions, geometry=geometry)
        return make(things, iou, confidence)

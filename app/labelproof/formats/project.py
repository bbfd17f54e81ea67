"""Several sets with shared tables of images and classes."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, cast

from msgspec import Struct

from labelproof.data.arrays import Bools
from labelproof.data.declarations import Federation
from labelproof.data.images import Images
from labelproof.data.objects import Objects
from labelproof.data.problems import Finding
from labelproof.data.progress import Progress
from labelproof.formats import limits
from labelproof.formats.class_pairing import join_classes
from labelproof.formats.image_pairing import ImagePairing
from labelproof.formats.sizes import sized_images
from labelproof.formats.source import Binding, Source
from labelproof.formats.summary import Summary

if TYPE_CHECKING:  # a review of boxes needs none of it
    from labelproof.formats.maps.map_source import MapSource


class Side(Struct):
    source: Source
    objects: Objects
    """In file order. `image` and `label` index the project's tables."""
    number: int
    """0 for the ground truth."""
    name: str = ""
    """Given where the file's name would not do, as for one annotator among several in a file."""
    given: Bools | None = None
    """Between people: the images that this one was asked to label."""

    @property
    def findings(self) -> list[Finding]:
        return self.source.findings(self.number)

    @property
    def left_out(self) -> int:
        """Valid objects that are not in `objects`, because the ground truth lacks their image."""
        return self.source.left_out


class Project(Struct):
    images: Images
    classes: list[str]
    sides: list[Side]
    """The ground truth comes first."""
    federation: Federation | None = None
    """Given by an LVIS or Open Images ground truth."""
    people: bool = False
    """Whether the sets are people's labels, rather than labels and predictions."""
    gold: bool = False
    """Whether the first set is a gold set, which the others are held to."""
    splits: list[str] = []
    """All that the ground truth has, whichever were opened."""

    @property
    def summary(self) -> Summary:
        return Summary([side.source for side in self.sides])


def map_sources(sides: Sequence[Side]) -> dict[int, "MapSource"]:
    """By position, the sides that are label maps."""
    return {n: cast("MapSource", side.source) for n, side in enumerate(sides) if side.source.is_map}


def project_of(
    sources: Sequence[Source],
    pairing: ImagePairing,
    progress: Progress,
    renamed: Mapping[str, str] = {},
) -> Project:
    """Settle sizes and classes, and bind each source as one side."""
    images = sized_images(sources, pairing, progress)
    classes = join_classes(sources, pairing.image_of, images.sizes, renamed)
    sides, label_of = [], {name: label for label, name in enumerate(classes.names)}
    for side, source in enumerate(sources):
        keys = {label_of[name]: key for name, key in classes.key_of[side].items()}
        own = pairing.image_of[side], pairing.image_ids[side], classes.label_of[side]
        objects = source.bind(Binding(images, *own, keys, classes.names, classes.names.copy()))
        given = pairing.given[side] if pairing.given else None
        sides.append(Side(source, objects, side, given=given))
    limits.check_objects(sources)
    return Project(images, classes.names, sides, sources[0].federation())

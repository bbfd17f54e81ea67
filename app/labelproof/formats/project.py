"""Several sets with shared tables of images and classes."""

from collections.abc import Sequence

from msgspec import Struct

from labelproof.data.arrays import Bools
from labelproof.data.declarations import Federation
from labelproof.data.images import Images
from labelproof.data.objects import Objects
from labelproof.data.problems import Finding
from labelproof.data.progress import Progress
from labelproof.formats import limits
from labelproof.formats.classes import join_classes
from labelproof.formats.coco.lvis import federation_of
from labelproof.formats.image_pairing import ImagePairing
from labelproof.formats.sizes import sized_images
from labelproof.formats.source import Binding, Source


class Side(Struct):
    source: Source
    objects: Objects
    """In file order. `image` and `label` index the project's tables."""
    findings: list[Finding]
    left_out: int
    """Valid objects that are not in `objects`, because the ground truth lacks their image."""
    name: str = ""
    """Given where the file's name would not do, as for one annotator among several in a file."""
    given: Bools | None = None
    """Between people: the images that this one was asked to label."""


class Project(Struct):
    images: Images
    classes: list[str]
    sides: list[Side]
    """The ground truth comes first."""
    federation: Federation | None = None
    """Given by an LVIS ground truth."""
    people: bool = False
    """Whether the sets are people's labels, rather than labels and predictions."""
    gold: bool = False
    """Whether the first set is a gold set, which the others are held to."""


def project_of(sources: Sequence[Source], pairing: ImagePairing, progress: Progress) -> Project:
    """Settle sizes and classes, and bind each source as one side."""
    images, classes = sized_images(sources, pairing, progress), join_classes(sources)
    sides = []
    for side, source in enumerate(sources):
        own_images = pairing.image_of[side], pairing.image_ids[side]
        own_classes = classes.label_of[side], classes.key_of[side]
        objects = source.bind(Binding(images, *own_images, *own_classes))
        findings = source.faults.findings(side, source.records)
        given = pairing.given[side] if pairing.given else None
        sides.append(Side(source, objects, findings, source.left_out, given=given))
    limits.check_objects(sources)
    return Project(images, classes.names, sides, federation_of(sources[0], classes.names))

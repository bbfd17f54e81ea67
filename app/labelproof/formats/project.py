"""Several sets with shared tables of images and classes."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import asdict

from labelproof.data.arrays import Bools
from labelproof.data.declarations import Federation
from labelproof.data.images import Images
from labelproof.data.objects import Objects
from labelproof.data.problems import Finding
from labelproof.data.progress import Progress
from labelproof.data.words import tr_count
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


class Opened(Struct, frozen=True, omit_defaults=True):
    """What was read of one set."""

    path: str
    format: str
    description: str
    images: int
    splits: list[str] = []
    class_list: str | None = None
    ignored_share: float | None = None
    """Of the pixels of label maps."""
    left_aside: list[str] = []
    """Annotation files in the same folder that were not read."""

    @property
    def line(self) -> str:
        images = tr_count("{count:,} image", "{count:,} images", self.images)
        return ", ".join([self.description, *self.splits, images])


class Summary(Struct, frozen=True):
    """What was opened."""

    sets: list[Opened] = []

    @property
    def line(self) -> str:
        return "; ".join(opened.line for opened in self.sets)

    @property
    def data(self) -> list[dict[str, object]]:
        """For JSON."""
        return list(map(asdict, self.sets))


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
    splits: list[str] = []
    """All that the ground truth has, whichever were opened."""
    summary: Summary = Summary()


def project_of(sources: Sequence[Source], pairing: ImagePairing, progress: Progress) -> Project:
    """Settle sizes and classes, and bind each source as one side."""
    images, classes = sized_images(sources, pairing, progress), join_classes(sources)
    sides, label_of = [], {name: label for label, name in enumerate(classes.names)}
    for side, source in enumerate(sources):
        keys = {label_of[name]: key for name, key in classes.key_of[side].items()}
        own = pairing.image_of[side], pairing.image_ids[side], classes.label_of[side]
        objects = source.bind(Binding(images, *own, keys, classes.names, classes.names.copy()))
        findings = source.faults.findings(side, source.records)
        given = pairing.given[side] if pairing.given else None
        sides.append(Side(source, objects, findings, source.left_out, given=given))
    limits.check_objects(sources)
    return Project(images, classes.names, sides, federation_of(sources[0], classes.names))

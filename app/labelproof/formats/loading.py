"""Opening several sets as one project, with shared tables of images and classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from labelproof.data.arrays import Bools
from labelproof.data.federation import Federation
from labelproof.data.images import Images
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import Finding, InputError
from labelproof.data.progress import Progress, quietly
from labelproof.formats.classes import join_classes
from labelproof.formats.coco.lvis import federation_of
from labelproof.formats.pairing import pair_images
from labelproof.formats.sizes import sized_images
from labelproof.formats.source import Binding, Input, Source
from labelproof.formats.splits import report_splits, touched_splits
from labelproof.formats.table import read


@dataclass
class Side:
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


@dataclass
class Project:
    images: Images
    classes: list[str]
    sides: list[Side]
    """The ground truth comes first."""
    federation: Federation | None = None
    """Given by an LVIS ground truth."""
    people: bool = False
    """Whether the sets are people's labels, rather than labels and predictions."""


def load(
    inputs: Sequence[Input],
    photos: Path | None = None,
    progress: Progress = quietly,
    people: bool | None = None,
    by: str | None = None,
    gold: bool = False,
) -> Project:
    """Read the ground truth and any further sets, and pair their images and classes."""
    sources = [read(inputs[0], 0, progress)]
    sources += [read(given, side, progress, sources[0]) for side, given in enumerate(inputs[1:], 1)]
    _refuse_swapped(sources, insisted=inputs[0].format is not None)
    if splits := touched_splits(whole := sources[0], sources[1:]):
        sources[0] = read(replace(inputs[0], format=whole.format, splits=splits), 0, progress)
        report_splits(sources[0], whole, splits)
    pairing = pair_images(sources, photos, progress)
    images = sized_images(sources, pairing, progress)
    classes = join_classes(sources)
    sides = []
    for side, source in enumerate(sources):
        objects = source.bind(
            Binding(
                images,
                image_of=pairing.image_of[side],
                image_ids=pairing.image_ids[side],
                label_of=classes.label_of[side],
                key_of=classes.key_of[side],
            )
        )
        findings = source.faults.findings(side, source.records)
        sides.append(Side(source, objects, findings, source.left_out))
    return Project(images, classes.names, sides, federation_of(sources[0], classes.names))


def _refuse_swapped(sources: list[Source], insisted: bool) -> None:
    truth = sources[0]
    scored = [source.as_written.has(Flag.SCORED) for source in sources]
    advice = "Give the ground truth first, then the predictions."
    if truth.images and not any(image.listed for image in truth.images):
        raise InputError(f"{truth.path} holds results, which list no images. {advice}")
    if insisted or len(sources) != 2 or not all(map(len, scored)):
        return
    if scored[0].all() and not scored[1].any():
        raise InputError(
            f"{truth.path} has confidences and {sources[1].path} has none, so they look swapped. "
            f"{advice} To keep this order, add --gt-format {truth.format}."
        )

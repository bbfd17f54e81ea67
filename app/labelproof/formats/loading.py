"""Opening several sets as one project, with shared tables of images and classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from labelproof.data.arrays import Bools
from labelproof.data.federation import Federation
from labelproof.data.images import Images
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import Finding, InputError
from labelproof.data.progress import Progress, quietly
from labelproof.formats import limits
from labelproof.formats.authorship import Authorship, authorships
from labelproof.formats.classes import join_classes
from labelproof.formats.coco.lvis import federation_of
from labelproof.formats.format import Input
from labelproof.formats.maps import MapSource
from labelproof.formats.pairing import examples, pair_images
from labelproof.formats.shares import shares_of
from labelproof.formats.sizes import sized_images
from labelproof.formats.source import Binding, Source
from labelproof.formats.splits import report_splits, touched_splits
from labelproof.formats.table import read
from labelproof.formats.uniting import unite_images
from labelproof.formats.writing import backup_of

_FEWEST_INVALID_TO_BLOCK = 10
_TRUTH_FIRST = "Give the ground truth first, then the predictions."
_NOT_ALONE = (
    "They cannot be read alone: their file names, sizes and class names are in the ground truth. "
    "To convert them, open both with `labelproof GT RESULTS` and save the predictions in another "
    "format."
)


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
    gold: bool = False
    """Whether the first set is a gold set, which the others are held to."""


def load(
    inputs: Sequence[Input],
    photos: Path | None = None,
    progress: Progress = quietly,
    people: bool | None = False,
    by: str | None = None,
    gold: bool = False,
) -> Project:
    """Read the ground truth and any further sets, and pair their images and classes.

    `by` splits files into one set per value of a field, and `gold` says that the first is a gold
    set. Either makes the sets people's labels, as does `people`, which None leaves to the data.
    """
    sources = [read(inputs[0], 0, progress)]
    sources += [read(given, side, progress, sources[0]) for side, given in enumerate(inputs[1:], 1)]
    limits.check_classes(sources)
    if gold and len(sources) < 2:
        raise InputError("Give the gold set and then at least one annotator's labels.")
    people = gold or by is not None or (_look_like_people(sources) if people is None else people)
    _refuse_results_as_truth(sources)
    _refuse_swapped(sources, insisted=people or inputs[0].format is not None)
    split = {} if by is None else authorships(sources[gold:], by)
    if people:
        pairing = unite_images(sources, photos, progress, gold, repeating=split)
    else:
        if splits := touched_splits(whole := sources[0], sources[1:]):
            sources[0] = read(replace(inputs[0], format=whole.format, splits=splits), 0, progress)
            report_splits(sources[0], whole, splits)
        pairing = pair_images(sources, photos, progress)
        for source in sources[1:]:
            if not len(source.as_written) and not isinstance(source, MapSource):
                source.faults.block_on_invalid(_FEWEST_INVALID_TO_BLOCK)
    images = sized_images(sources, pairing, progress)
    classes = join_classes(sources)
    sides: list[Side] = []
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
        if source in split:
            sides += _shares(source, split[source], len(sides))
        else:
            findings = source.faults.findings(len(sides), source.records)
            given = pairing.given[side] if pairing.given else None
            sides.append(Side(source, objects, findings, source.left_out, given=given))
    limits.check_objects(sources)
    _refuse_disjoint(sides, gold)
    federation = federation_of(sources[0], classes.names)
    return Project(images, classes.names, sides, federation, people, gold)


def _look_like_people(sources: list[Source]) -> bool:
    """Label maps never have scores and an empty set tells nothing, so neither counts."""
    labelled = all(len(source.as_written) for source in sources)
    scored = any(source.as_written.has(Flag.SCORED).any() for source in sources)
    return len(sources) > 1 and labelled and not scored


def _shares(whole: Source, authorship: Authorship, first_side: int) -> list[Side]:
    """A finding goes to those whose objects it is about, or else to the first."""
    of_nobody = [not len(f.objects) for f in whole.faults.findings(first_side, whole.records)]
    sides = []
    for side, share in enumerate(shares_of(whole, authorship), first_side):
        found = zip(whole.faults.findings(side, share.records), of_nobody, strict=True)
        findings = [
            finding if general else replace(finding, count=len(finding.objects))
            for finding, general in found
            if (side == first_side if general else len(finding.objects))
        ]
        sides.append(Side(share, share.objects, findings, 0, share.author, share.given))
    return sides


def _refuse_disjoint(sides: list[Side], gold: bool) -> None:
    given = [side.given for side in sides if side.given is not None]
    if len(given) < 2 or ((np.sum(given, axis=0) > 1) & (given[0] | (not gold))).any():
        return
    if any(backup_of(side.source.path).exists() for side in sides):
        return  # a save may have deleted all that paired
    first, second = (
        f"{side.name or side.source.path} has "
        + examples([side.source.images[own] for own in side.source.own_images.values()])
        for side in sides[:2]
    )
    shared = "of the gold set was given to an annotator" if gold else "is in two of the sets"
    raise InputError(f"No image {shared}, so there is nothing to compare. {first}; {second}.")


def _refuse_results_as_truth(sources: list[Source]) -> None:
    truth = sources[0]
    if truth.images and not any(image.listed for image in truth.images):
        advice = _TRUTH_FIRST if len(sources) > 1 else _NOT_ALONE
        raise InputError(f"{truth.path} holds results, which list no images. {advice}")


def _refuse_swapped(sources: list[Source], insisted: bool) -> None:
    truth = sources[0]
    scored = [source.as_written.has(Flag.SCORED) for source in sources]
    if insisted or len(sources) != 2 or not all(map(len, scored)):
        return
    if scored[0].all() and not scored[1].any():
        raise InputError(
            f"{truth.path} has confidences and {sources[1].path} has none, so they look swapped. "
            f"{_TRUTH_FIRST} To keep this order, add --gt-format {truth.format}."
        )

"""Opening several sets as one project, with shared tables of images and classes."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from labelproof.data.objects import Flag
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress, quietly
from labelproof.formats import limits
from labelproof.formats.format import Input
from labelproof.formats.image_pairing import pair_images
from labelproof.formats.project import Opened, Project, Summary, project_of
from labelproof.formats.source import Source
from labelproof.formats.splits import report_splits, touched_splits
from labelproof.formats.table import FORMATS, read

_FEWEST_INVALID_TO_BLOCK = 10
_TRUTH_FIRST = "Give the ground truth first, then the predictions."
_NOT_ALONE = (
    "They cannot be read alone: their file names, sizes and class names are in the ground truth. "
    "To convert them, open both with `labelproof GT RESULTS` and save the predictions in another "
    "format."
)


def load(
    inputs: Sequence[Input],
    photos: Path | None = None,
    progress: Progress = quietly,
    people: bool | None = False,
    by: str | None = None,
    gold: bool = False,
    split: str | Sequence[str] | None = None,
) -> Project:
    """Read the ground truth and any further sets, and pair their images and classes.

    `by` splits files into one set per value of a field, and `gold` says that the first is a gold
    set. Either makes the sets people's labels, as does `people`, which None leaves to the data.
    """
    if chosen := frozenset([split] if isinstance(split, str) else split or ()):
        inputs = [replace(inputs[0], splits=chosen), *inputs[1:]]
    sources = [read(inputs[0], 0, progress)]
    offered = sources[0].splits or sorted({entry.split for entry in sources[0].images} - {""})
    sources += [read(given, side, progress, sources[0]) for side, given in enumerate(inputs[1:], 1)]
    limits.check_classes(sources)
    if gold and len(sources) < 2:
        raise InputError("Give the gold set and then at least one annotator's labels.")
    people = gold or by is not None or (_look_like_people(sources) if people is None else people)
    _refuse_results_as_truth(sources)
    _refuse_swapped(sources, insisted=people or inputs[0].format is not None)
    if people:
        from labelproof.formats.people.loading import project_of_people

        return _described(project_of_people(sources, photos, progress, by, gold), offered)
    if splits := touched_splits(whole := sources[0], sources[1:]):
        sources[0] = read(replace(inputs[0], format=whole.format, splits=splits), 0, progress)
        report_splits(sources[0], whole, splits)
    pairing = pair_images(sources, photos, progress)
    for source in sources[1:]:
        if not len(source.as_written) and not source.is_map:
            source.faults.block_on_invalid(_FEWEST_INVALID_TO_BLOCK)
    return _described(project_of(sources, pairing, progress), offered)


def _described(project: Project, splits: list[str]) -> Project:
    sources = [side.source for side in project.sides]
    sets = [
        Opened(str(s.path), s.format, FORMATS[s.format].load().description, len(s.own_images))
        for s in sources
    ]
    project.splits, project.summary = splits, Summary(sets)
    return project


def _look_like_people(sources: list[Source]) -> bool:
    """Label maps never have scores and an empty set tells nothing, so neither counts."""
    labelled = all(len(source.as_written) for source in sources)
    scored = any(source.as_written.has(Flag.SCORED).any() for source in sources)
    return len(sources) > 1 and labelled and not scored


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

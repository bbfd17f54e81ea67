"""Opening several sets as one project, with shared tables of images and classes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from labelproof.data.columns import TRACK
from labelproof.data.objects import Flag
from labelproof.data.problems import AmbiguousFormat, AmbiguousInput, InputError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.formats import limits, splits
from labelproof.formats.format import Input
from labelproof.formats.image_pairing import pair, pair_images
from labelproof.formats.project import Project, project_of
from labelproof.formats.recognition import read
from labelproof.formats.source import ImageEntry, Source
from labelproof.formats.summary import Opened
from labelproof.formats.table import FORMATS

_FEWEST_INVALID_TO_BLOCK = 3


def load(
    inputs: Sequence[Input],
    photos: Path | None = None,
    progress: Progress = quietly,
    people: bool | None = False,
    by: str | None = None,
    gold: bool = False,
    split: str | Sequence[str] | None = None,
    as_is: bool = False,
    renamed: Mapping[str, str] = {},
) -> Project:
    """Read the ground truth and any further sets, and pair their images and classes.

    `by` splits files into one set per value of a field, and `gold` says that the first is a gold
    set. Either makes the sets people's labels, as does `people`, which None leaves to the data.
    With `split` or `as_is`, predictions may cover as few of the images as they like.
    `renamed` has the classes that a save has renamed in some of the sets.
    """
    asked = [split] if isinstance(split, str) else list(split or ())
    if gold and len(inputs) < 2:
        raise InputError(tr("Give the gold set and then at least one annotator's labels."))
    try:
        truth = _read_splits(inputs[0], asked, progress)
        chosen = truth.chosen_splits if people or gold else None
        later = (replace(own, splits=chosen and splits.spellings(chosen)) for own in inputs[1:])
        others = [read(given, side, progress, truth) for side, given in enumerate(later, 1)]
    except AmbiguousFormat as doubt:
        from labelproof.formats.rival_formats import settled

        inputs = settled(doubt, inputs, photos, progress)
        return load(inputs, photos, progress, people, by, gold, split, as_is, renamed)
    sources, offered = [truth, *others], splits.offered_by(truth)
    field = next(filter(None, (source.annotator_field for source in sources[gold:])), None)
    if field and by is None and (people or gold or (people is None and len(sources) == 1)):
        inputs = [*inputs[:gold], *(replace(given, by=field) for given in inputs[gold:])]
        return load(inputs, photos, progress, people, field, gold, split, as_is, renamed)
    limits.check_classes(sources)
    _refuse_results_as_truth(sources)
    if gold or by is not None:
        people = True
    elif not people and inputs[0].format is None:
        _refuse_swapped(sources)
    people = _look_like_people(sources) if people is None else people
    if not people and not set(asked) - {splits.PREDICTED}:
        sources[0] = _only_touched(inputs[0], sources, progress)
    _pass_over_other_splits(inputs[0], sources, progress)
    paints = inputs[0].wants.painted_shapes
    if paints or (paints is None and len({source.has_instances for source in sources}) > 1):
        from labelproof.formats.maps.in_memory import with_shapes_painted

        sources = with_shapes_painted(sources, inputs[0])
    if people:
        from labelproof.formats.people.uniting import project_of_people

        project = project_of_people(sources, photos, progress, by, gold, renamed)
    else:
        only_predicted = splits.PREDICTED in asked and splits.PREDICTED not in offered
        pairing = pair_images(sources, photos, progress, only_predicted)
        for source in sources if len(sources) > 1 else ():
            if not len(source.as_written) and not source.is_map:
                source.faults.block_on_invalid(_FEWEST_INVALID_TO_BLOCK)
        if not asked and not as_is:
            splits.ask_if_few_are_covered(sources, pairing)
        project = project_of(sources, pairing, progress, renamed)
    if any(source.rival_format for source in sources):
        from labelproof.formats.rival_formats import overruled

        if better := overruled(sources, inputs, photos, progress):
            return load(better, photos, progress, people, by, gold, split, as_is, renamed)
    project.splits = offered
    return project


def summarise(
    given: Input, split: str | Sequence[str] | None = None, progress: Progress = quietly
) -> Opened:
    """What opening one set would read. Its photos are not looked for, nor its maps scanned."""
    source = _read_splits(given, [split] if isinstance(split, str) else list(split or ()), progress)
    return Opened.of(source, len(source.images) - len(source.passed_over))


def _read_splits(given: Input, asked: list[str], progress: Progress) -> Source:
    """The ground truth, narrowed to the splits that were asked for."""
    _check_encoding(given.encoding)
    named = [name for name in asked if name not in (splits.ALL, splits.PREDICTED)]
    wanted = splits.spellings(named) if named else given.splits
    source = read(replace(given, splits=wanted), 0, progress)
    named += [name for name in asked if name not in named and name in splits.offered_by(source)]
    if named and (chosen := splits.resolved(named, source)):
        if not chosen <= (wanted or set()):
            source = read(replace(given, splits=chosen), 0, progress)
        splits.narrow(source, chosen)
    return source


def _check_encoding(encoding: str | None) -> None:
    try:
        b"a".decode(encoding or "utf-8", "replace")
    except (LookupError, ValueError) as error:
        message = tr('Unknown encoding "{name}". Try gbk, shift_jis or cp1252.', name=encoding)
        raise InputError(message) from error


def _only_touched(given: Input, sources: list[Source], progress: Progress) -> Source:
    """The ground truth, narrowed to the splits that the predictions are about."""
    whole = truth = sources[0]
    if not (touched := splits.touched_splits(whole, sources[1:])):
        return whole
    if whole.reads_splits_apart:
        truth = read(replace(given, format=whole.format, splits=touched), 0, progress)
    splits.narrow(truth, touched)
    unused = [entry.split or tr("no split") for entry in whole.images if entry.split not in touched]
    message = tr(
        "Only the splits that the predictions touch are scored: {used}. "
        "The images of {unused} are left out.",
        used=", ".join(sorted(name or tr("no split") for name in touched)),
        unused=", ".join(sorted(set(unused))),
    )
    truth.faults.add("image-pairing", "note", message, (str(whole.path), ""), len(unused))
    return truth


def _pass_over_other_splits(given: Input, sources: list[Source], progress: Progress) -> None:
    """What the other sets have on the splits that were not chosen is no fault of theirs."""
    truth = sources[0]
    if (chosen := truth.chosen_splits) is None:
        return
    unused = splits.spellings(set(splits.offered_by(truth)) - chosen) - splits.spellings(chosen)
    entries = [entry for entry in truth.images if entry.split in chosen]
    others: list[ImageEntry] | None = None
    for source in sources[1:]:
        source.passed_over |= {at for at, e in enumerate(source.images) if e.split in unused}
        found = pair(source, entries)[0].tolist()
        if strays := [at for at, to in enumerate(found) if to < 0 and at not in source.passed_over]:
            if others is None:
                whole = read(given, 0, progress) if truth.reads_splits_apart else truth
                others = [entry for entry in whole.images if entry.split not in chosen]
            found = pair(source, others)[0].tolist()
            source.passed_over.update(at for at in strays if found[at] >= 0)


def _from_annotation_tool(source: Source) -> bool:
    return source.format in FORMATS and FORMATS[source.format].of_annotation_tool


def _look_like_people(sources: list[Source]) -> bool:
    """Only for sets of objects: label maps and image classes may be predicted without scores.

    An empty set tells nothing, and only a tracker writes track ids into YOLO's rows.
    """
    labelled = all(len(source.as_written) for source in sources)
    telling = sources[_from_annotation_tool(sources[0]) :]
    scored = any(source.as_written.has(Flag.SCORED).any() for source in telling)
    tracked = any(s.format.startswith("yolo") and TRACK in s.as_written.extra for s in sources[1:])
    return len(sources) > 1 and labelled and not (scored or tracked or sources[0].labels_images)


def _refuse_results_as_truth(sources: list[Source]) -> None:
    truth = sources[0]
    if not truth.images or any(image.listed for image in truth.images):
        return
    if len(sources) > 1:
        message = tr(
            "{path} holds results, which list no images. Give the ground truth first, then the "
            "predictions.",
            path=truth.path,
        )
    else:
        message = tr(
            "{path} holds results, which list no images. They cannot be read alone: their file "
            "names, sizes and class names are in the ground truth. To convert them, open both with "
            "`labelproof GT RESULTS` and save the predictions in another format.",
            path=truth.path,
        )
    raise InputError(message)


def _refuse_swapped(sources: list[Source]) -> None:
    """An annotation tool keeps the confidences of a model that helped, so those tell nothing."""
    truth, scored = sources[0], [source.as_written.has(Flag.SCORED) for source in sources]
    if len(sources) != 2 or not all(map(len, scored)) or _from_annotation_tool(truth):
        return
    if scored[0].all() and not scored[1].any():
        message = tr(
            "{truth} has confidences and {other} has none, so they look swapped. Give the ground "
            "truth first, then the predictions. To keep this order, add --gt-format {format}.",
            truth=truth.path,
            other=sources[1].path,
            format=truth.format,
        )
        raise AmbiguousInput(message, {tr("Keep this order"): {"gt_format": truth.format}})

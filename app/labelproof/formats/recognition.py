"""Telling which format a file, a folder or an archive is in, and reading it as that."""

from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

from labelproof.data.objects import Flag
from labelproof.data.problems import AmbiguousFormat, AmbiguousInput, InputError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr, tr_count
from labelproof.formats import files, splits
from labelproof.formats.format import Input, Recognised, SeveralFiles, UnclearLayout
from labelproof.formats.names import (
    MAP_FOLDER,
    PHOTO_FOLDERS,
    is_photo,
    split_of_file,
    split_of_folder,
)
from labelproof.formats.parts import Joined
from labelproof.formats.source import Source
from labelproof.formats.table import FORMAT_NAMES, FORMATS
from labelproof.formats.unread_layouts import JSON_LINES, TABLES, known_layouts, unrecognised


def recognise(path: Path) -> Recognised:
    """A quick guess at what a file or folder holds."""
    if _is_archive(path):
        from labelproof.formats.archives import unpacked

        with unpacked(path, None, quietly, sample=True) as archive:
            return recognise(archive.folder)
    listing = _listing(path, quietly)
    if fitting := _preferred(path, listing):
        return next(iter(fitting.values()))
    if photos := sum(map(is_photo, listing)):
        description = tr_count("Photos, {count:,} file", "Photos, {count:,} files", photos)
        return Recognised(description, "photos")
    raise unrecognised(path, listing)


def read(given: Input, side: int, progress: Progress, truth: Source | None = None) -> Source:
    """One set, with the split of each image. `truth` is None for the ground truth itself."""
    if given.format is not None and given.format not in FORMATS:
        known = ", ".join(FORMAT_NAMES)
        message = tr(
            'Unknown format "{name}". Choose from {known}.', name=given.format, known=known
        )
        raise InputError(message)
    if given.data is None and _is_archive(given.path):
        from labelproof.formats.archives import unpacked

        with unpacked(given.path, given.encoding, progress) as archive:
            source = read(replace(given, path=archive.folder), side, progress, truth)
            return archive.adopt(source)
    try:
        source = _read(given, progress, truth)
    except UnclearLayout as unclear:
        raise _question(given.path, side, unclear) from None
    source.reads_splits_apart = bool(source.splits)
    source.encoding = source.encoding or given.encoding
    splits.find_splits(source, given.splits or ())
    return source


def _read(given: Input, progress: Progress, truth: Source | None) -> Source:
    if given.data is not None:
        from labelproof.formats.memory import read_set

        return read_set(given, progress, truth)
    listing = _listing(given.path, progress)
    name = given.format or _of_image_classes(given, listing, truth)
    name = name or _sole_format(given.path, listing, truth)
    own = listing if truth else _without_old_sets(given.path, listing, name)
    try:
        source = FORMATS[name].load().read(given, own, progress)
        source.follow(truth)
    except SeveralFiles as several:
        by_split = _file_per_split(given, several, "predictions" if truth else "ground_truth")
        source = _read_by_split(given, by_split, progress, truth)
    except InputError:  # any rows of numbers are taken for YOLO's, and many records for COCO's
        known = () if given.format else known_layouts(given.path, listing)
        if (name == "yolo" and any(known)) or (name == "coco" and JSON_LINES in known):
            raise unrecognised(given.path, listing) from None
        raise
    if truth is None and listing:
        _refuse_labels_with_predictions(source)
    source.opened_folder, source.listing = given.path, listing
    return source


def _of_image_classes(given: Input, listing: list[str], truth: Source | None) -> str | None:
    """Where these are expected, arrays and folders of pictures are not label maps."""
    if not given.expects_image_classes(truth):
        return None
    from labelproof.formats.image_classes.choosing import format_of

    return format_of(given.path, listing)


def _sole_format(path: Path, listing: list[str], truth: Source | None) -> str:
    is_table = path.suffix.lower() == ".csv" and path.is_file()
    if is_table and TABLES.keys() & known_layouts(path, listing):
        raise unrecognised(path, listing)
    fitting = _preferred(path, listing)
    labels = [name for name, guess in fitting.items() if guess.role == "ground_truth"]
    names = ([] if truth else labels) or list(fitting)
    if not names and truth and truth.format_of_pictures and listing and all(map(is_photo, listing)):
        return truth.format_of_pictures  # so that what is wrong with them gets named
    if len(names) > 1:
        raise UnclearLayout(tr("it holds annotations in several formats"), names)
    # The pictures of a layout that is not read may pass for maps, or for a folder per class.
    texts = listing if names == ["class-folders"] else [n for n in listing if n.endswith(".xml")]
    if not names or (FORMATS[names[0]].last_resort and texts and any(known_layouts(path, texts))):
        raise unrecognised(path, listing)
    return names[0]


def _read_by_split(
    given: Input, by_split: dict[str, Path], progress: Progress, truth: Source | None
) -> Source:
    def part(split: str) -> Source:
        return _read(replace(given, path=by_split[split], splits=None), progress, truth)

    first, *others = [split for split in by_split if split in (given.splits or ())] or by_split
    if not (source := part(first)).is_map:
        source = Joined(given.path, {first: source} | {split: part(split) for split in others})
    elif others:
        message = tr(
            "{path} has label maps for several splits: {splits}. Choose one with --split.",
            path=given.path,
            splits=", ".join(by_split),
        )
        raise AmbiguousInput(message, {name: {"split": name} for name in by_split})
    else:
        source.images = [entry._replace(split=first) for entry in source.images]
    source.splits = list(by_split)
    return source


def _refuse_labels_with_predictions(source: Source) -> None:
    """Two subfolders of one format would otherwise be read as one set."""
    objects = source.as_written
    scored = objects.has(Flag.SCORED)
    if scored.all() or not scored.any():
        return
    labels, predictions = (
        {file.parent for at in set(images.tolist()) if (file := source.images[at].file)}
        for images in (objects.image[~scored], objects.image[scored])
    )
    if labels and labels.isdisjoint(predictions) and source.path not in labels:
        stems = [
            {entry.file.stem for entry in source.images if entry.file and entry.file.parent in own}
            for own in (labels, predictions)
        ]
        if stems[0] & stems[1]:
            message = tr(
                "{path} holds both labels, in {labels}, and predictions, in {predictions}. "
                "Name each of those folders.",
                path=source.path,
                labels=min(labels).name,
                predictions=min(predictions).name,
            )
            raise InputError(message)


def _file_per_split(given: Input, several: SeveralFiles, role: str) -> dict[str, Path]:
    """Of COCO's own files, those of instances are taken, or of keypoints for that task."""
    found = [file for file, guess in several.found.items() if guess.role == role]
    found = found or list(several.found)
    found = [file for file in found if file.name.startswith(given.wants.coco_files)] or found
    named = [(split_of_file(f.relative_to(given.path).as_posix()), f) for f in found]
    named = sorted((split, file) for split, file in named if split)
    if len(dict(named)) < len(named) or len(named) < min(len(found), 2) or not named:
        raise several
    return dict(named)


def _question(path: Path, side: int, unclear: UnclearLayout) -> AmbiguousFormat:
    choices = {name: tr(FORMATS[name].load().description) for name in unclear.formats}
    option = "--pred-format" if side else "--gt-format"
    offers = tr(" or ").join(f"{option} {name} ({text})" for name, text in choices.items())
    message = tr(
        "{path} can be read in more than one way: {reason}. Choose {offers}.",
        path=path,
        reason=unclear,
        offers=offers,
    )
    return AmbiguousFormat(message, side, choices)


def _is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def _listing(path: Path, progress: Progress) -> list[str]:
    try:
        if path.is_dir():
            next(path.iterdir(), None)  # a folder that cannot be listed must not pass for empty
            return files.walk(path, progress)
        if path.is_file():
            return []
        exists = path.exists()
    except OSError as error:
        raise files.unreadable(path, error) from error
    if exists:
        raise InputError(tr("Cannot read {path}: it is not a file or a folder.", path=path))
    raise InputError(tr("Cannot read {path}: it does not exist.", path=path))


def _fitting(path: Path, listing: list[str]) -> dict[str, Recognised]:
    fitting: dict[str, Recognised] = {}
    is_one = path.suffix.lower() in (".json", ".csv", ".tsv") and path.is_file()
    present = {name.rpartition(".")[2].lower() for name in ([path.name] if is_one else listing)}
    for name, entry in FORMATS.items():
        if fitting and (is_one or entry.last_resort):
            continue
        needs_files = is_one or (present and not entry.last_resort)
        if needs_files and present.isdisjoint(entry.suffixes.split()):
            continue
        if (guesser := entry.load().recognise) and (guess := guesser(path, listing)):
            fitting[name] = guess
    return fitting


def _preferred(path: Path, listing: list[str]) -> dict[str, Recognised]:
    """What lies in the folder itself wins over what lies in its subfolders."""
    fitting, top = _fitting(path, listing), [name for name in listing if "/" not in name]
    if not fitting or len(top) in (0, len(listing)):
        return fitting
    of_pictures = all(FORMATS[name].last_resort for name in fitting)
    # Pictures beside a subfolder of labels are photos, unless the folder's name says otherwise.
    holds_maps = MAP_FOLDER.fullmatch(path.absolute().name) or (
        of_pictures and not any(map(MAP_FOLDER.fullmatch, _by_subfolder(listing)))
    )
    if len(fitting) == 1 and not (holds_maps and any(map(is_photo, top))):
        return fitting
    return {
        name: fitting.get(name, guess)
        for name, guess in _fitting(path, top).items()
        if name in fitting or (holds_maps and FORMATS[name].last_resort)
    } or fitting


def _by_subfolder(listing: list[str]) -> dict[str, list[str]]:
    found = defaultdict[str, list[str]](list)
    for name in listing:
        folder, slash, _ = name.partition("/")
        found[folder if slash else ""].append(name)
    return dict(found)


def _without_old_sets(path: Path, listing: list[str], format: str) -> list[str]:
    """Leave out a subfolder that only repeats the folder's own label files, and has no photos."""
    suffixes = FORMATS[format].suffixes.split() or ["png"]
    top = {name for name in listing if "/" not in name and name.rpartition(".")[2] in suffixes}
    if not top:
        return listing
    old = set[str]()
    for folder, names in _by_subfolder(listing).items():
        own = [name.rpartition("/")[2] for name in names if name.rpartition(".")[2] in suffixes]
        is_copy = 2 * sum(name in top for name in own) > len(own)
        is_panoptic = FORMATS[format].last_resort and any(n.endswith(".json") for n in names)
        is_named = split_of_folder(folder) or MAP_FOLDER.fullmatch(folder)
        if folder and (is_copy or is_panoptic) and not is_named:
            twins = (path.absolute().parent / name / folder for name in PHOTO_FOLDERS)
            has_photos = any(is_photo(n) and n.rpartition(".")[2] not in suffixes for n in names)
            if not has_photos and not any(map(Path.is_dir, twins)):
                old.update(names)
    return [name for name in listing if name not in old]

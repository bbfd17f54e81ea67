"""The parts of a dataset, such as `train` and `val`: finding them, and which are to be scored."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np

from labelproof.data.problems import AmbiguousInput, InputError
from labelproof.data.progress import quietly
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.box_agreement import BoxAgreement
from labelproof.formats.image_pairing import ImagePairing, find_photos, pair
from labelproof.formats.names import SPLIT_NAME, comparable, split_of_file, split_of_folder, stem_of
from labelproof.formats.safe_writing import backup_of
from labelproof.formats.source import ImageEntry, Source

ALL, PREDICTED = "all", "predicted"
"""In place of a split: every image, and only those that the predictions have."""

_SYNONYMS = ("val", "valid", "validation"), ("train", "training"), ("test", "testing")
_FEWEST_UNCOVERED = 5
_LIST_FOLDERS = "splits", "split", ""


def spellings(names: Collection[str]) -> frozenset[str]:
    """The names, and the other words that tools have for the same splits."""
    return frozenset(names).union(*(words for words in _SYNONYMS if set(words) & set(names)))


def find_splits(source: Source, wanted: Collection[str]) -> None:
    """Give each image its split, by the lists or the folders, unless the reader has done so.

    Of several lists that have an image, a `wanted` one counts, or else the shortest.
    """
    stated = {entry.split for entry in source.images}
    if stated == {"default"} and "default" not in wanted:  # CVAT's word for no split
        source.images = [entry._replace(split="") for entry in source.images]
    if stated - {""} or source.splits or not any(entry.file for entry in source.images):
        return
    if lists := _split_lists(source):
        source.splits = sorted(lists)
        for name in sorted(lists, key=lambda n: (n in wanted, -len(lists[n]), -len(n))):
            source.listed_in |= dict.fromkeys([*map(stem_of, lists[name]), *lists[name]], name)
        source.images = [e._replace(split=source.split_by_list(e.name)) for e in source.images]
        return
    folders = [os.path.dirname(entry.file or "") for entry in source.images]  # noqa: PTH120
    splits = {folder: _split_below(source.path, folder) for folder in set(folders)}
    if any(splits.values()):
        pairs = zip(source.images, folders, strict=True)
        source.images = [entry._replace(split=splits[folder]) for entry, folder in pairs]


def _split_below(root: Path, folder: str) -> str:
    parts = Path(folder).relative_to(root).parts if Path(folder).is_relative_to(root) else ()
    return next(filter(None, map(split_of_folder, parts)), "")


def _split_lists(source: Source) -> dict[str, set[str]]:
    """The image names in each list of the first folder whose lists are about this set."""
    own = {stem_of(comparable(entry.name or "")) for entry in source.images}
    for folder, any_name in _list_folders(source):
        names = [name for name in files.list_folder(folder)[0] if name.lower().endswith(".txt")]
        lists = {}
        for name in names:
            is_of_class = any_name and any(name.endswith(f"_{other}") for other in names)
            if (any_name and not is_of_class) or SPLIT_NAME.fullmatch(name[:-4]):
                lists[name[:-4]] = _names_in(folder / name, own, source.encoding)
        lists = {name: found for name, found in lists.items() if own & set(map(stem_of, found))}
        if lists and list(lists) != ["default"]:
            return lists
    return {}


def _list_folders(source: Source) -> Iterator[tuple[Path, bool]]:
    """Each with whether it holds nothing but lists, so that these may have any name."""
    if not source.path.is_dir():
        return
    folders = {os.path.dirname(entry.file) for entry in source.images if entry.file}  # noqa: PTH120
    for start in source.path, *map(Path, folders if len(folders) == 1 else ()):
        yield from _list_folders_near(start.absolute(), source.split_lists)


def _list_folders_near(start: Path, own_kind: str) -> Iterator[tuple[Path, bool]]:
    for root in start, start.parent, start.parent.parent:
        yield from ((root / "ImageSets" / kind, True) for kind in (own_kind, ""))
        if root == start or (root == start.parent and not split_of_folder(start.name)):
            yield from ((root / name, False) for name in _LIST_FOLDERS)
        if root != start and root.name != "training":  # KITTI's lists lie beside that folder
            return


def _names_in(path: Path, stems: set[str], encoding: str | None) -> set[str]:
    """A line is an image's name or path, which may be followed by more."""
    text = files.decode(files.read_bytes(path), path, "surrogateescape", encoding)
    lines = filter(None, map(str.strip, text.replace("\\", "/").splitlines()))
    names = (line if stem_of(line) in stems else line.split()[0] for line in lines)
    return set(map(comparable, names))


def offered_by(source: Source) -> list[str]:
    return source.splits or sorted({entry.split for entry in source.images} - {""})


def resolved(wanted: Sequence[str], source: Source) -> frozenset[str] | None:
    """The set's own names for some splits. None if it is wholly one of them."""
    offered = offered_by(source)
    if not offered and split_of_file("/".join(source.path.parts[-2:]) + ".") in spellings(wanted):
        return None
    chosen = set[str]()
    for name in wanted:
        alike = [
            own for own in offered if own.lower().rstrip("0123456789") in spellings([name.lower()])
        ]
        if name not in offered and len(alike) != 1:
            raise InputError(_no_such_split(source.path, name, offered))
        chosen.add(name if name in offered else alike[0])
    return frozenset(chosen)


def _no_such_split(path: Path, name: str, offered: list[str]) -> str:
    if not offered:
        return tr('{path} has no splits, so "{name}" cannot be chosen.', path=path, name=name)
    return tr(
        '{path} has no split "{name}". Choose from {splits}.',
        path=path,
        name=name,
        splits=", ".join(offered),
    )


def narrow(source: Source, chosen: frozenset[str]) -> None:
    """Pass over the images of other splits."""
    source.chosen_splits = chosen
    source.passed_over |= {at for at, e in enumerate(source.images) if e.split not in chosen}


def touched_splits(truth: Source, others: Sequence[Source]) -> frozenset[str] | None:
    """The splits that the other sets have images of. None if that is all of them, or none."""
    if len({entry.split for entry in truth.images}) < 2:
        return None
    by_split = defaultdict[str, list[ImageEntry]](list)
    for entry in truth.images:
        by_split[entry.split].append(entry)
    touched = frozenset[str]().union(*(_touched_by(other, truth, by_split) for other in others))
    return touched if touched and len(touched) < len(by_split) else None


def _touched_by(source: Source, truth: Source, by_split: dict[str, list[ImageEntry]]) -> set[str]:
    found = pair(source, truth.images)[0]
    touched = {truth.images[at].split for at in found[found >= 0].tolist()}
    if found.min(initial=0) >= 0:
        return touched
    # Splits may repeat each other's names or ids, which then pair with one split alone.
    rows = np.array([entry.split for entry in truth.images])
    readings = {
        name: np.append(np.flatnonzero(rows == name), -1)[pair(source, own)[0]]
        for name, own in by_split.items()
    }
    counts = {name: np.count_nonzero(reading >= 0) for name, reading in readings.items()}
    if (most := max(counts.values())) <= np.count_nonzero(found >= 0):
        return touched
    fitting = sorted((len(by_split[name]), name) for name in counts if counts[name] == most)
    photos = find_photos([truth], truth.images, None, quietly)  # which give fractions their size
    boxes = BoxAgreement(truth, np.arange(len(rows)), source, truth.images, photos)
    for _, name in fitting:
        if all(boxes.prefers(readings[name], readings[n]) for _, n in fitting if n != name):
            return {name}
    (size, name), (next_size, _), *_ = fitting
    if size == most < next_size or 2 * size <= next_size:  # they cover one much more fully
        return {name}
    names = sorted(name for _, name in fitting)
    message = tr(
        "The images of {predictions} fit several splits of {truth}: {splits}. Choose one with "
        "--split.",
        predictions=source.path,
        truth=truth.path,
        splits=", ".join(names),
    )
    raise AmbiguousInput(message, {name: {"split": name} for name in names})


def ask_if_few_are_covered(sources: Sequence[Source], pairing: ImagePairing) -> None:
    """A model may have been run on only some images, or have found nothing on the others."""
    truth, count = sources[0], len(pairing.entries)
    labels = truth.least_objects(pairing.image_of[0], count)
    for source, image_of in zip(sources[1:], pairing.image_of[1:], strict=True):
        covered = np.isin(np.arange(count), image_of)
        have, lack = (np.count_nonzero(labels[part]) for part in (covered, ~covered))
        if lack <= have or lack < _FEWEST_UNCOVERED or not covered.any():
            continue
        predicted = np.count_nonzero(image_of[source.as_written.image] >= 0)
        # A model that finds few objects anywhere leaves about this many images without any.
        rate = min(predicted / labels.sum(), 1)
        is_sparse = 2 * predicted <= labels[covered].sum() or not have
        is_weak = predicted and is_sparse and (1 - (1 - rate) ** labels).sum() <= 2 * covered.sum()
        was_saved = backup_of(source.path).exists()  # which may have deleted the others
        if is_weak or was_saved or source.faults.forbid_a_score:
            continue
        chosen = sorted(truth.chosen_splits or [""])
        whole = chosen if all(chosen) else [ALL]
        message = tr(
            "{path} has predictions for only {covered:,} of the {count:,} images of the ground "
            "truth. Choose {some} to score only those, or {whole} to count the objects of the "
            "others as misses.",
            path=source.path,
            covered=covered.sum(),
            count=count,
            some=f"--split {PREDICTED}",
            whole=" ".join(f"--split {name}" for name in whole),
        )
        answers: dict[str, dict[str, object]] = {
            tr("Only the images that have predictions"): {"split": PREDICTED},
            tr("All images, with misses on those that have none"): {"split": whole},
        }
        raise AmbiguousInput(message, answers)

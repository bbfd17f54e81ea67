"""Finding the photos of a set: in a given folder, or in the usual places near the annotations."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats.files import list_folder, walk
from labelproof.formats.names import (
    LABEL_FOLDERS,
    MAP_FOLDER,
    is_photo,
    match_names,
    split_of_folder,
)

_PHOTOS = "(?:images?|imgs?|photos?|pictures|frames)"
_PHOTO_FOLDER = re.compile(rf"(jpeg|[a-z0-9]+[-_ ])?{_PHOTOS}|{_PHOTOS}[-_ ]?[a-z0-9]+|data", re.I)
_LEVELS_UP = 3
_MOST_SUBFOLDERS = 20


def photos_in(
    folder: Path, spellings: list[list[str]], labels: set[str], progress: Progress
) -> Iterator[list[Path | None]]:
    """For each spelling of the names, their photos anywhere below a folder that the user chose.

    `labels` holds the absolute paths of pictures that are not photos.
    """
    if not folder.is_dir():
        raise InputError(tr("The photo folder {path} does not exist.", path=folder))
    found = _without(labels, folder, list(filter(is_photo, walk(folder, progress))))
    return (_assign(names, folder, found) for names in spellings)


def photos_near(
    path: Path,
    split: str,
    spellings: list[list[str]],
    files: list[Path | None],
    labels: set[str],
    progress: Progress,
) -> Iterator[list[Path | None]]:
    """As `photos_in`, but only a few likely folders are listed; no tree is walked.

    Names that share a folder get their photos from one folder, so that a photo missing from `val`
    is never taken from `train`.
    """
    listing = cache(lambda folder: _without(labels, folder, photo_names(folder)))
    roots = list(dict.fromkeys(_likely_roots(Path(os.path.abspath(path)), split)))  # noqa: PTH100
    label_folders = [os.path.dirname(f) if f else None for f in files]  # noqa: PTH120
    for names in spellings:
        groups = defaultdict(list)
        for index, (name, label_folder) in enumerate(zip(names, label_folders, strict=True)):
            groups[name.rpartition("/")[0], label_folder].append(index)

        found: list[Path | None] = [None] * len(names)
        for (subfolder, label_folder), members in groups.items():
            progress(tr("Looking for photos"), members[0] / len(names))
            wanted = [names[index].rpartition("/")[2] for index in members]
            folders = _candidates(roots, subfolder, label_folder, flat=len(groups) == 1)
            for index, photo in zip(members, _best(wanted, folders, listing), strict=True):
                found[index] = photo
        yield found


def _best(
    names: list[str], folders: Iterator[Path], listing: Callable[[Path], list[str]]
) -> list[Path | None]:
    """From the first folder that has most of the photos, or else from the one that has the most."""
    best: list[Path | None] = [None] * len(names)
    most = 0
    for folder in filter(listing, folders):
        photos = _assign(names, folder, listing(folder))
        if (count := sum(map(bool, photos))) > most:
            best, most = photos, count
        if most * 2 > len(names):
            break
    return best


def photo_names(folder: Path) -> list[str]:
    return [name for name in list_folder(folder)[0] if is_photo(name)]


def _without(labels: set[str], folder: Path, names: list[str]) -> list[str]:
    prefix = os.path.abspath(folder) + os.sep  # noqa: PTH100
    return [name for name in names if prefix + name.replace("/", os.sep) not in labels]


def _assign(names: list[str], folder: Path, photos: list[str]) -> list[Path | None]:
    distinct = list(dict.fromkeys(names))
    position = dict(zip(distinct, match_names(distinct, photos), strict=True))
    return [folder / photos[position[name]] if position[name] >= 0 else None for name in names]


def _candidates(
    roots: list[Path], subfolder: str, label_folder: str | None, flat: bool
) -> Iterator[Path]:
    if label_folder is not None:
        yield Path(label_folder)
        parts = Path(os.path.abspath(label_folder)).parts  # noqa: PTH100
        for at in reversed(range(len(parts))):
            if parts[at].lower() in LABEL_FOLDERS or MAP_FOLDER.fullmatch(parts[at]):
                numbered = parts[at].replace("label_", "image_")  # as KITTI has them
                for twin in ("images", "JPEGImages", "Images", "leftImg8bit", numbered):
                    yield Path(*parts[:at], twin, *parts[at + 1 :])
    # A name may carry folders of the machine that wrote it, so try ever shorter tails.
    tail = subfolder.split("/")
    for start in range(len(tail) + bool(flat and subfolder)):
        for root in roots:
            yield root / "/".join(tail[start:]).lstrip("/")


def _likely_roots(path: Path, own_split: str) -> Iterator[Path]:
    """Folders called `images` or the like, or called after the set, nearest first."""
    start = path if path.is_dir() else path.parent
    words = {path.stem, start.name, start.parent.name, own_split}
    words.update(w for w in re.split(r"[-_. ]", path.stem) if start != path or split_of_folder(w))
    yield start
    for above in [start, *start.parents][: _LEVELS_UP + 1]:
        subfolders = list_folder(above)[1]
        for name in filter(_PHOTO_FOLDER.fullmatch, subfolders):
            splits = list_folder(above / name)[1]
            named = [split for split in splits if split in words]
            named.sort(key=own_split.__ne__)
            yield from (above / name / split for split in named)
            yield above / name
            if not named and name.lower() != "data":  # `data` may hold other datasets
                yield from (above / name / split for split in splits[:_MOST_SUBFOLDERS])
        yield from (above / name for name in subfolders if name in words)
    yield start.parent

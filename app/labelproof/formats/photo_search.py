"""Finding the photos of a set: in a given folder, or in the usual places near the annotations."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.formats.files import list_folder, walk
from labelproof.formats.names import LABEL_FOLDERS, MAP_FOLDER, is_photo, match_names

_PHOTOS = "(?:images?|imgs?|photos?|pictures|frames)"
_PHOTO_FOLDER = re.compile(rf"(jpeg|[a-z0-9]+[-_ ])?{_PHOTOS}|{_PHOTOS}[-_ ]?[a-z0-9]+|data", re.I)
_LEVELS_UP = 3
_MOST_SUBFOLDERS = 20


def photos_in(
    folder: Path, names: list[str], labels: set[str], progress: Progress
) -> list[Path | None]:
    """The photo for each name, anywhere below a folder that the user chose.

    `labels` holds the absolute paths of pictures that are not photos.
    """
    if not folder.is_dir():
        raise InputError(f"The photo folder {folder} does not exist.")
    found = list(filter(is_photo, walk(folder, progress)))
    return _assign(names, folder, _without(labels, folder, found))


def photos_near(
    path: Path, names: list[str], files: list[Path | None], labels: set[str], progress: Progress
) -> list[Path | None]:
    """The photo for each name. Only a few likely folders are listed; no tree is walked.

    Names that share a folder get their photos from one folder, so that a photo missing from `val`
    is never taken from `train`.
    """
    listing = cache(lambda folder: _without(labels, folder, photo_names(folder)))
    roots = list(dict.fromkeys(_likely_roots(Path(os.path.abspath(path)))))  # noqa: PTH100
    groups = defaultdict(list)
    for index, (name, file) in enumerate(zip(names, files, strict=True)):
        groups[name.rpartition("/")[0], file and file.parent].append(index)

    found: list[Path | None] = [None] * len(names)
    for (subfolder, label_folder), members in groups.items():
        progress("Looking for photos", members[0] / len(names))
        wanted = [names[index].rpartition("/")[2] for index in members]
        missing = len(members)
        for folder in _candidates(roots, subfolder, label_folder, flat=len(groups) == 1):
            photos = _assign(wanted, folder, listing(folder))
            if (now_missing := sum(photo is None for photo in photos)) < missing:
                missing = now_missing
                for index, photo in zip(members, photos, strict=True):
                    found[index] = photo
            if missing * 2 < len(members):
                break
    return found


def photo_names(folder: Path) -> list[str]:
    return [name for name in list_folder(folder)[0] if is_photo(name)]


def _without(labels: set[str], folder: Path, names: list[str]) -> list[str]:
    prefix = os.path.abspath(folder) + os.sep  # noqa: PTH100
    return [name for name in names if prefix + name.replace("/", os.sep) not in labels]


def _assign(names: list[str], folder: Path, photos: list[str]) -> list[Path | None]:
    if not photos:
        return [None] * len(names)
    distinct = list(dict.fromkeys(names))
    position = dict(zip(distinct, match_names(distinct, photos), strict=True))
    return [folder / photos[position[name]] if position[name] >= 0 else None for name in names]


def _candidates(
    roots: list[Path], subfolder: str, label_folder: Path | None, flat: bool
) -> Iterator[Path]:
    if label_folder:
        yield label_folder
        parts = Path(os.path.abspath(label_folder)).parts  # noqa: PTH100
        for at in reversed(range(len(parts))):
            if parts[at].lower() in LABEL_FOLDERS or MAP_FOLDER.fullmatch(parts[at]):
                for twin in ("images", "JPEGImages", "Images", "leftImg8bit"):
                    yield Path(*parts[:at], twin, *parts[at + 1 :])
    # A name may carry folders of the machine that wrote it, so try ever shorter tails.
    tail = subfolder.split("/")
    for start in range(len(tail) + bool(flat and subfolder)):
        for root in roots:
            yield root / "/".join(tail[start:]).lstrip("/")


def _likely_roots(path: Path) -> Iterator[Path]:
    """Folders called `images` or the like, or called after the set, nearest first."""
    start = path if path.is_dir() else path.parent
    words = {path.stem, *re.split(r"[-_. ]", path.stem), start.name, start.parent.name}
    yield start
    for above in [start, *start.parents][: _LEVELS_UP + 1]:
        subfolders = list_folder(above)[1]
        for name in filter(_PHOTO_FOLDER.fullmatch, subfolders):
            splits = list_folder(above / name)[1]
            named = [split for split in splits if split in words]
            yield from (above / name / split for split in named)
            yield above / name
            if not named and name.lower() != "data":  # `data` may hold other datasets
                yield from (above / name / split for split in splits[:_MOST_SUBFOLDERS])
        yield from (above / name for name in subfolders if name in words)
    yield start.parent

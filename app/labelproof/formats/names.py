"""What the names of files and folders say, and which names mean the same image."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import count, repeat
from pathlib import Path
from typing import NamedTuple

PHOTO_SUFFIXES = frozenset(
    {"jpg", "jpeg", "jpe", "jfif", "png", "bmp", "tif", "tiff", "webp", "gif", "ppm", "pgm"}
    | {"avif", "jp2", "mpo", "heic", "heif"}
)
LABEL_FOLDERS = ("labels", "annotations", "labeltxt")
PHOTO_FOLDERS = ("images", "jpegimages")
MAP_FOLDER = re.compile(
    r"(.*[-_ ])?(masks?|labels?(tr|ts)?|ann(otations?)?|gt(fine|coarse)?|seg(mentations?)?)"
    r"([-_ ].*)?|.*annot|segmentation(class|object)\w*|ground[-_ ]?truth",
    re.I,
)
_PHOTO_SUFFIX = re.compile(r"(?<=.)((_gtfine)?_leftimg8bit|[_-](image|img|rgb|photo|sat))$", re.I)
_UPLOAD_PREFIX = re.compile(r"^([0-9a-f]{8})(?:-|__)(?=.)")  # Label Studio's
_SPLIT = (
    r"(?:trainval|train(?:ing)?|(?:mini)?val(?:id(?:ation)?)?|test(?:ing)?(?:-dev)?)"
    r"(?:[0-9]{4}|_extra)?"
)
SPLIT_NAME = re.compile(rf"(?<![a-z]){_SPLIT}(?![a-z])", re.I)
_SPLIT_FOLDER = re.compile(rf"(?:obj_)?({_SPLIT})(?:_data|[-_]?(?:annot|labels?|masks?))?", re.I)
_DEEPEST = 4
_STRAY_BYTES = {0xDC00 + byte: byte for byte in range(128, 256)}


def is_photo(name: str) -> bool:
    stem, _, suffix = name.rpartition(".")
    return bool(stem) and suffix.lower() in PHOTO_SUFFIXES


def readable(name: str) -> str:
    """A file name that can be stored and shown. Bytes that are not text count as Latin-1."""
    return name if name.isascii() else name.translate(_STRAY_BYTES)


def _normal(name: str) -> str:
    return name if name.isascii() else unicodedata.normalize("NFC", readable(name))


def comparable(name: str) -> str:
    """An image's name as split lists have it: without its extension and the usual folders."""
    return _normal("/".join([*telling_folders(name), stem_of(name)]))


def as_on_disk(name: str, photo: Path | None) -> str:
    """An image's name with the very bytes of its photo's, which a label file has to share."""
    folder, slash, file = name.rpartition("/")
    if photo and not name.isascii() and _normal(stem_of(file)) == _normal(photo.stem):
        return folder + slash + photo.name
    return name


def without_extension(name: str) -> str:
    """Only a photo's extension counts as one: stems often contain dots."""
    stem, _, suffix = name.rpartition(".")
    return stem if stem and suffix.lower() in PHOTO_SUFFIXES else name


def without_photo_suffix(stem: str) -> str:
    """Without an ending that only tells the photo from its label map."""
    return _PHOTO_SUFFIX.sub("", stem)


def stem_of(name: str) -> str:
    return without_extension(name.rpartition("/")[2])


def number_in(name: str) -> int | None:
    """The number that an image is named by."""
    return int(stem) if re.fullmatch(r"[0-9]{1,18}", stem := stem_of(name)) else None


def telling_folders(name: str) -> list[str]:
    """The folders of a name, without those that only tell photos from labels."""
    plain = (*LABEL_FOLDERS, *PHOTO_FOLDERS, "", ".", "..")
    return [folder for folder in name.split("/")[:-1] if folder.lower() not in plain]


def split_of_folder(name: str) -> str:
    match = _SPLIT_FOLDER.fullmatch(name)
    return match[1] if match else ""


def split_of_file(name: str) -> str:
    """By the folders in a relative name, or else by a word of the file's own name."""
    *folders, file = name.split("/")
    match = SPLIT_NAME.search(file.rpartition(".")[0])
    return next(filter(None, map(split_of_folder, folders)), match[0] if match else "")


def made_unique(names: Sequence[str], tags: Sequence[object]) -> list[str]:
    """Of equal names, the last stays and the others get their tag in brackets."""
    taken, unique = set(names), list(names)
    if len(taken) == len(unique):
        return unique
    last = {name: index for index, name in enumerate(names)}
    for index, name in enumerate(names):
        if last[name] != index:
            while name in taken:
                name = f"{name} ({tags[index]})"
            taken.add(name)
            unique[index] = name
    return unique


class _Parts(NamedTuple):
    folders: tuple[str, ...]
    file: str
    stem: str
    bare: str
    """The stem from before any upload."""


def _parts_of(names: Sequence[str]) -> list[_Parts]:
    """A prefix of only digits is a date, unless those of other names show that it is random."""
    split = [_normal(name).rpartition("/") for name in names]
    prefixes = filter(None, (_UPLOAD_PREFIX.match(file) for _, _, file in split))
    are_uploads = not all(prefix[1].isdecimal() for prefix in prefixes)
    return [
        _Parts(
            _folded_folders(folder),
            file,
            stem,
            _UPLOAD_PREFIX.sub("", stem) if are_uploads else stem,
        )
        for folder, _, file in split
        for stem in [without_extension(file)]
    ]


@lru_cache(4096)
def _folded_folders(folder: str) -> tuple[str, ...]:
    return tuple(telling_folders(f"{folder.casefold()}/"))


def _by_file(depth: int, parts: _Parts) -> Hashable:
    return parts.folders[::-1][:depth], parts.file


def _by_stem(depth: int, parts: _Parts) -> Hashable:
    return parts.folders[::-1][:depth], parts.stem


def _loosely(depth: int, parts: _Parts) -> Hashable:
    stem = without_photo_suffix(parts.bare).casefold()
    return parts.folders[::-1][:depth], stem.lstrip("0") if stem.isdigit() else stem


def match_names(wanted: Sequence[str], offered: Sequence[str]) -> list[int]:
    """For each wanted name, the position of the one offered name that fits it, or -1.

    The strictest comparison goes first, and a name that fits several is left unmatched.
    """
    if (plain := _plainly_matched(wanted, offered)) is not None:
        return plain
    found = [-1] * len(wanted)
    left, right = dict(enumerate(wanted)), dict(enumerate(offered))
    for index, other in _sole_pairs(left, right):
        found[index] = other
        del left[index], right[other]
    if not (left and right):
        return found

    wanted_parts, offered_parts = _parts_of(wanted), _parts_of(offered)
    parents = [{p.folders[-1] for p in side if p.folders} for side in (wanted_parts, offered_parts)]
    folders_agree = bool(parents[0] & parents[1])  # if they ever do, they must always
    deepest = min(max(len(p.folders) for p in side) for side in (wanted_parts, offered_parts))
    keys: list[Callable[[_Parts], Hashable]] = [
        partial(key, depth)
        for depth in range(min(deepest + 1, _DEEPEST), -1, -1)
        for key in (_by_file, _by_stem, _loosely)
    ]
    for key in keys:
        for index, other in _sole_pairs(
            {index: key(wanted_parts[index]) for index in left},
            {other: key(offered_parts[other]) for other in right},
        ):
            ours, theirs = wanted_parts[index].folders, offered_parts[other].folders
            if not (folders_agree and ours and theirs and ours[-1] != theirs[-1]):
                found[index] = other
                del left[index], right[other]
        if not (left and right):
            break
    return found


def _plainly_matched(wanted: Sequence[str], offered: Sequence[str]) -> list[int] | None:
    """The usual cases, quickly: the same names or, with no folder to heed, the same stems."""
    for key in str, stem_of:
        position = dict(zip(map(key, offered), count(), strict=False))
        found = list(map(position.get, map(key, wanted), repeat(-1)))
        if len(position) == len(offered) and -1 not in found and len(set(found)) == len(found):
            return found
        if all("/" in "".join(side) for side in (wanted, offered)):
            break
    return None


def _sole_pairs(
    left: Mapping[int, Hashable], right: Mapping[int, Hashable]
) -> list[tuple[int, int]]:
    """The positions whose key occurs exactly once on each side."""
    on_left, on_right = Counter(left.values()), Counter(right.values())
    position = {key: other for other, key in right.items() if on_right[key] == 1}
    return [(i, position[key]) for i, key in left.items() if key in position and on_left[key] == 1]

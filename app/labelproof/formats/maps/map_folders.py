"""Telling which files of a folder are its label maps, and which image each belongs to."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import distinct
from labelproof.data.masks import Size
from labelproof.data.problems import InputError
from labelproof.formats import files
from labelproof.formats.maps import image_files, numpy_arrays, png
from labelproof.formats.maps.png import Picture
from labelproof.formats.maps.scans import Unreadable
from labelproof.formats.maps.value_tables import USUAL_IGNORE, is_grey, standard_table
from labelproof.formats.names import MAP_FOLDER, without_photo_suffix
from labelproof.formats.per_image import image_names

INSTANCES = "instanceids"
_LOSSLESS = (".png", *numpy_arrays.SUFFIXES, ".tif", ".tiff", ".bmp", ".gif", ".pgm")
_EXTENSIONS = (*_LOSSLESS, ".jpg", ".jpeg")
# What the end of a file's name may say that it is. Of several for one image, the first is read.
_TRUTH_ROLES = (
    *("labelids", "labeltrainids", "trainids", "gt", "groundtruth", "target", "label", "labels"),
    *("mask", "masks", "seg", "segmentation", "semantic", "annotation", "ann"),
)
_PREDICTION_ROLES = ("pred", "preds", "prediction", "predicted", "output", "logits", "scores")
_LAST_ROLES = ("color", "colour", INSTANCES, "")
_ROLE = re.compile(
    rf"(?<=.)(?:_gt(?:fine|coarse))?[_.-]"
    rf"({'|'.join(filter(None, _TRUTH_ROLES + _PREDICTION_ROLES + _LAST_ROLES))})$",
    re.I,
)
_SPLIT = r"(train|val|test|subset)[a-z0-9]*"
_PHOTO_FOLDER = re.compile(rf"([a-z0-9]+[-_ ]|jpeg)?(images?|imgs?|photos?)([-_ ]?{_SPLIT})?", re.I)
_SAMPLED, _PALETTES_SAMPLED = 3, 24
_FEW_VALUES, _FEW_COLOURS, _SMOOTH = 64, 256, 0.2


class MapFile(NamedTuple):
    path: Path
    role: str
    """The suffix of its name, in lower case; empty if it has none."""
    bare: Path
    """The path without that suffix."""
    folder_says: int
    """2 for VOC's class maps, 1 for maps, -1 for photos, else 0."""

    @classmethod
    def of(cls, path: Path, folder_says: int) -> "MapFile":
        role = _ROLE.search(path.stem)
        stem = without_photo_suffix(path.stem[: role.start()] if role else path.stem)
        return cls(path, role[1].lower() if role else "", path.parent / f"{stem}.png", folder_says)

    @property
    def is_array(self) -> bool:
        return self.path.suffix.lower() in numpy_arrays.SUFFIXES

    @property
    def is_lossless(self) -> bool:
        return self.path.suffix.lower() in _LOSSLESS

    @property
    def is_prediction(self) -> bool:
        return self.role in _PREDICTION_ROLES or "pred" in self.path.parent.name.lower()


def chosen(found: list[MapFile], for_truth: bool) -> list[MapFile]:
    """One file per image. Where images have several kinds of file, only one kind is read."""
    first = _TRUTH_ROLES + _PREDICTION_ROLES if for_truth else _PREDICTION_ROLES + _TRUTH_ROLES
    order = first + _LAST_ROLES
    found = [file for file in found if not _named_as_photo(file)] or found
    if len({file.bare for file in found}) < len({(file.bare, file.role) for file in found}):
        role = min({file.role for file in found}, key=order.index)
        found = [file for file in found if file.role == role]
    by_image: dict[Path, MapFile] = {}
    for file in sorted(found, key=lambda file: _EXTENSIONS.index(file.path.suffix.lower())):
        by_image.setdefault(file.bare, file)
    return [by_image[bare] for bare in sorted(by_image, key=str)]


def names_of(maps: list[MapFile]) -> list[str]:
    return image_names([file.bare for file in maps])


def sampled_pictures(maps: list[MapFile]) -> list[Picture]:
    """A few from all over a set; one is enough if it is grey. Unreadable ones are left out."""
    samples: list[Picture] = []
    for file in maps[:: -(-len(maps) // _SAMPLED)]:
        if not file.is_array and all(sample.is_colour or sample.palette for sample in samples):
            with suppress(Unreadable, InputError):
                samples.append(
                    image_files.decode(files.read_bytes(file.path, files.MAX_FILE_BYTES))
                )
    return samples


def with_reordered_palette(maps: list[MapFile]) -> tuple[Path, Path] | None:
    """Two maps that give the same colours other indices, as after optimising or quantising."""
    places: dict[Path, dict[int, int]] = {}
    for file in maps[:: -(-len(maps) // _PALETTES_SAMPLED)]:
        with suppress(Unreadable, InputError):
            palette = png.palette_of(files.read_bytes(file.path, files.MAX_FILE_BYTES))
            uses = Counter(palette)
            places[file.path] = {c: index for index, c in enumerate(palette) if uses[c] == 1}
    for (path, own), (other, theirs) in pairwise(places.items()):
        moved = sum(theirs.get(colour, index) != index for colour, index in own.items())
        if 4 * moved > min(len(own), len(theirs)):  # random palettes share a colour by chance
            return path, other
    return None


def sampled_arrays(maps: list[MapFile]) -> Iterator[NDArray[Any]]:
    """A few from all over a set. Of class scores, only the shape is read."""
    for file in maps[:: -(-len(maps) // _SAMPLED)]:
        with suppress(Unreadable, InputError, OSError):
            if file.is_array and len(shape := numpy_arrays.shape_of(file.path)) == 3:
                yield np.broadcast_to(0, shape)
            elif file.is_array:
                yield numpy_arrays.decode(files.read_bytes(file.path, files.MAX_FILE_BYTES))


def are_maps(maps: list[MapFile]) -> bool:
    """Whether files are label maps rather than photos. A telling name lowers the bar."""
    first = maps[0]
    if first.folder_says <= 0 and not all(file.is_lossless or file.role for file in maps):
        return False
    if first.is_array or first.folder_says > 0 or first.role not in ("", "color", "colour"):
        return not any(
            picture.is_colour and _is_busy(picture) for picture in sampled_pictures(maps)
        )
    if first.folder_says < 0 or not first.is_lossless:
        return False
    verdicts = []
    for picture in sampled_pictures(maps):
        if not picture.is_colour:
            verdicts.append(not _is_busy(picture))
        elif (colours := len(distinct(picture.runs().values))) > 1:  # a blank could be either
            verdicts.append(colours <= _FEW_COLOURS and not _is_busy(picture))
    return 2 * sum(verdicts) > len(verdicts)


def _is_busy(picture: Picture) -> bool:
    """Whether it has many values, which change from pixel to pixel as a photo's do."""
    _, values, (width, height) = picture.runs()
    return len(values) > _SMOOTH * width * height and len(distinct(values)) > _FEW_VALUES


def _named_as_photo(file: MapFile) -> bool:
    return not file.role and file.bare.stem != file.path.stem


def _folder_says(folders: list[str]) -> int:
    """The innermost folder that says anything decides."""
    for folder in reversed(folders):
        if folder.lower() in ("segmentationclass", "segmentationclassaug"):
            return 2
        if MAP_FOLDER.fullmatch(folder):
            return 1
        if _PHOTO_FOLDER.fullmatch(folder):
            return -1
    return 0


def candidates(path: Path, listing: list[str]) -> list[MapFile]:
    """The files that may be maps, going by their names and their folders' names."""
    if not path.is_dir():
        return [MapFile.of(path, 0)] if path.suffix.lower() in _EXTENSIONS else []
    names = [name for name in listing if name.lower().endswith(_EXTENSIONS)]
    above = path.absolute().parts[-2 if re.fullmatch(_SPLIT, path.name, re.I) else -1 :]
    folders = {name.rpartition("/")[0] for name in names}
    says = {folder: _folder_says([*above, *folder.split("/")]) for folder in folders}
    found = [MapFile.of(path / name, says[name.rpartition("/")[0]]) for name in names]
    if len(folders) > 1:
        found = _without_other_sets(path, found)
    clearest = max((file.folder_says for file in found), default=0)
    found = [file for file in found if file.folder_says == clearest]
    lossless = [file for file in found if file.is_lossless]
    return found if not lossless or (clearest <= 0 and _are_photos(lossless, found)) else lossless


def has_own_maps(folder: Path, listing: list[str]) -> bool:
    """Whether maps lie right in a folder. They win over whatever its subfolders hold."""
    own = [file for file in candidates(folder, listing) if file.path.parent == folder]
    return bool(own) and are_maps(chosen(own, for_truth=True))


def map_folders_in(path: Path, listing: list[str]) -> list[str]:
    """The subfolders whose names, or whose files' names, say that they hold maps."""
    named = [*path.absolute().parts[-1:]]
    first = {name.rpartition("/")[0]: name for name in listing if name.lower().endswith(_LOSSLESS)}
    return [
        folder
        for folder, name in sorted(first.items())
        if folder
        and (_folder_says(named + folder.split("/")) > 0 or MapFile.of(Path(name), 0).role)
    ]


def _without_other_sets(folder: Path, found: list[MapFile]) -> list[MapFile]:
    """If maps lie right in the folder, a subfolder with the same names holds another set.

    Unless the folder is named for maps, its files may be the photos of a subfolder that is.
    """
    own = [file for file in found if file.path.parent == folder]
    below = [file for file in found if file.path.parent != folder]
    stems = {file.bare.stem for file in own}
    depth = len(folder.parts)
    rivals = {file.path.parts[depth] for file in below if file.bare.stem in stems}
    are_photos = own and own[0].folder_says <= 0 and any(map(MAP_FOLDER.fullmatch, rivals))
    if not rivals or are_photos or not are_maps(chosen(own, for_truth=True)):
        return found
    return own + [file for file in below if file.path.parts[depth] not in rivals]


def _are_photos(lossless: list[MapFile], found: list[MapFile]) -> bool:
    """Pictures among JPEG photos are photos too, unless their names make them maps."""
    photos = {file.bare for file in found if not file.is_lossless}
    folders = {photo.parent for photo in photos}
    roles = {*_TRUTH_ROLES, *_PREDICTION_ROLES}

    def is_named_as_map(file: MapFile) -> bool:
        words = re.split(r"[\W_]|\d+", file.path.stem.lower())
        shortened = file.bare.with_name(re.sub(r"[_-][^_-]*$", ".png", file.bare.name))
        return file.is_array or bool(
            file.role or roles & {*words} or {file.bare, shortened} & photos
        )

    return all(file.bare.parent in folders and not is_named_as_map(file) for file in lossless)


def size_of(path: Path) -> Size | None:
    """None for class scores, which may have any size, and for a file that cannot be read."""
    with suppress(Unreadable, OSError, ValueError):
        if path.suffix.lower() not in numpy_arrays.SUFFIXES:
            return image_files.size_of(path)
        if len(shape := numpy_arrays.shape_of(path)) == 2:
            return shape[1], shape[0]
    return None


def table_by_name(path: Path) -> str | None:
    """The table that a map's file name calls for."""
    if re.search(r"_gt(fine|coarse)_(label)?trainids$|_labeltrainids$", path.stem, re.I):
        return "cityscapes-train"
    return "cityscapes" if re.search(r"_gt(fine|coarse)_", path.stem, re.I) else None


def table_by_content(path: Path, samples: list[Picture]) -> str | None:
    """The table whose colours the maps have.

    Many tools give VOC's palette to any classes, so a palette counts only with VOC's void borders
    or its folder.
    """
    if not samples:
        return None
    used = distinct(np.concatenate([picture.runs().values for picture in samples]))
    values = set(used.tolist())
    if all(picture.is_colour for picture in samples):
        fitting = (
            name
            for name in ("voc", "cityscapes", "camvid")
            if values <= standard_table(name).value_of_colour.keys() and not is_grey(used)
        )
        return next(fitting, None)
    voc, palette = standard_table("voc").colours, dict(enumerate(samples[0].palette))
    has_palette = all(palette.get(value) == voc.get(value) for value in values)
    in_layout = path.parent.name in ("SegmentationClass", "SegmentationClassAug")
    fits = in_layout or (has_palette and USUAL_IGNORE in values)
    return "voc" if fits and values <= voc.keys() else None

"""What label maps that lie in a folder, one file per image, have in common."""

from contextlib import suppress
from pathlib import Path

from labelproof.data.masks import Size
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.formats.files import tracked
from labelproof.formats.maps import arrays, layout, pictures
from labelproof.formats.maps.layout import MapFile
from labelproof.formats.maps.limits import Unreadable
from labelproof.formats.maps.source import MapSource
from labelproof.formats.source import ImageEntry, Source


def list_maps(
    source: MapSource, maps: list[MapFile], truth: Source | None, progress: Progress
) -> None:
    """Fill in a source's images. Headers are read only for sizes that the ground truth lacks."""
    if not maps:
        raise InputError(f"{source.path} holds no label maps of this kind.")
    names = layout.names_of(maps)
    if truth and source.path.is_file() and truth.path.is_file() and len(truth.images) == 1:
        names = [truth.images[0].name or names[0]]  # two single files pair up under any names
    sized = truth is not None and all(entry.size for entry in truth.images)
    for file, name in zip(tracked(maps, "Reading map sizes", progress), names, strict=True):
        size = None if sized else size_of(file.path)
        source.images.append(ImageEntry(name, size=size, file=file.path))
        source.maps.append(file.path)
    source.pictures = set(source.maps)


def size_of(path: Path) -> Size | None:
    """None for class scores, which may have any size, and for a file that cannot be read."""
    with suppress(Unreadable, OSError, ValueError):
        if path.suffix.lower() not in arrays.SUFFIXES:
            return pictures.size_of(path)
        if len(shape := arrays.shape_of(path)) == 2:
            return shape[1], shape[0]
    return None

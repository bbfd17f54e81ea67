"""Which reader takes a file or data that is known to hold the classes of images."""

from numbers import Number
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from labelproof.data.progress import Progress
from labelproof.formats.format import Input
from labelproof.formats.image_classes import class_folders, class_tables, reported_classes
from labelproof.formats.image_classes.class_arrays import ArraySource
from labelproof.formats.source import Source


def format_of(path: Path, listing: list[str]) -> str | None:
    """None where the usual recognition has to tell, as for the tags of annotation tools."""
    if path.is_dir():
        has_labels = any(name.lower().endswith((".json", ".xml", ".csv")) for name in listing)
        return "class-folders" if class_folders.is_laid_out(listing) and not has_labels else None
    if path.suffix.lower() == ".npy":
        return "class-array"
    if path.suffix.lower() in class_tables.SUFFIXES:
        return "class-csv"
    return "class-json" if reported_classes.has_no_shapes(path) else None


def read_in_memory(given: Input, data: Any, progress: Progress) -> Source:
    """`data` is a NumPy array, or lists and dicts as JSON would give them."""
    first = data[0] if isinstance(data, list | tuple) and data else None
    if hasattr(data, "dtype") or isinstance(first, Number):
        return ArraySource(replace(given, data=data), [], progress)
    return reported_classes.ClassJsonSource(replace(given, data=data), [], progress)

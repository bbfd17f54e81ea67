"""Opening the labels that came back from rework."""

from os.path import commonpath
from pathlib import Path
from typing import Any

from labelproof.data.progress import Progress, quietly
from labelproof.review.opening import open_review
from labelproof.review.review import Review

_SHARED_OPTIONS = "images", "gt_classes", "encoding"


def open_second(first: Review, path: Path, progress: Progress = quietly) -> Review:
    """To read only. It has the first delivery's options, and its photos if none came back."""
    given = first.saver.origin.options
    options: dict[str, Any] = {name: given[name] for name in _SHARED_OPTIONS if name in given}
    options |= {"as_is": True, "read_only": True, "progress": progress}
    second = open_review(path, **options)
    folders = {photo.parent for photo in first.images.photos if photo}
    if folders and not any(second.images.photos):
        options["images"] = commonpath(folders)
        return open_review(path, **options)
    return second

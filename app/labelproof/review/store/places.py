"""Where review files are kept."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

SUFFIX = ".labelproof"

_READING_OPTIONS = "gt_format", "pred_format", "ignore", "people", "by", "gold"


def is_review_file(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def reviews_folder() -> Path:
    if folder := os.environ.get("LABELPROOF_REVIEWS"):
        return Path(folder)
    from platformdirs import user_data_path

    return user_data_path("Labelproof", appauthor=False) / "reviews"


def usual_place(paths: Sequence[Path], options: Mapping[str, object]) -> Path:
    """The review file of these sources: in the user's data folder, unless it was moved."""
    from hashlib import sha256

    reading = [options.get(name) for name in _READING_OPTIONS]
    digest = sha256(ascii([[str(path.resolve()) for path in paths], reading]).encode())
    place = reviews_folder() / f"{paths[0].stem[:40]}-{digest.hexdigest()[:16]}{SUFFIX}"
    with suppress(OSError):
        if (moved := Path(os.fsdecode(_forwarding(place).read_bytes()))).is_file():
            return moved
    return place


def note_moved(old: Path, new: Path) -> None:
    """A file in the user's data folder gives way to its new home. Any other one stays."""
    if old.parent == reviews_folder().absolute():
        with suppress(OSError):
            _forwarding(old).write_bytes(os.fsencode(new))
            old.unlink()


def _forwarding(place: Path) -> Path:
    return place.with_suffix(".moved")

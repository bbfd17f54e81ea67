"""Where review files are kept, and how they find their sources again."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

from msgspec import Struct

from labelproof.data.problems import InputError
from labelproof.data.words import tr

SUFFIX = ".labelproof"
SET_ASIDE = "-until-"
"""In the name of a dated copy, before the date."""

_FOLDERS_ABOVE = 3  # from labels/val/ to the folder that holds the dataset


class Origin(Struct, frozen=True):
    """What a review was opened from, wherever the working directory is later."""

    paths: list[Path]
    options: dict[str, Any]

    @classmethod
    def of(cls, paths: list[Path], options: dict[str, Any]) -> "Origin":
        places = {name: at.absolute() for name, at in options.items() if isinstance(at, Path)}
        return cls([path.absolute() for path in paths], options | places)


class Place(Struct):
    """Of a file or folder that a review file refers to."""

    relative: str | None
    """To the review file's folder, with forward slashes."""
    absolute: str

    @property
    def name(self) -> str:
        """On whichever system it was stored."""
        return PureWindowsPath(self.absolute).name

    @classmethod
    def of(cls, path: Path, review_file: Path) -> "Place":
        relative = None
        with suppress(ValueError):  # on another drive
            relative = Path(os.path.relpath(path, review_file.parent)).as_posix()
        return cls(relative, os.path.normpath(path))


class MovedSource(InputError):
    """A review file's source is not where it was. The option `moved` says where it is now."""

    def __init__(self, review_file: Path, missing: str, tried: list[Path], optional: bool) -> None:
        message = tr(
            "The review {review} needs a source that is not at {places}. If it has moved, open "
            "it from its new place, and this review is offered.",
            review=review_file,
            places=", ".join(map(str, tried)),
        )
        super().__init__(message)
        self.missing = missing
        self.optional = optional
        """Whether the review can be opened without it."""


class Locator:
    """Finds the places that one review file names."""

    def __init__(self, review_file: Path, moved: Mapping[str, Path] | None = None) -> None:
        self.review_file, self._moved = review_file, {} if moved is None else moved

    def find(self, place: Place) -> Path | None:
        return next(filter(os.path.exists, self._candidates(place)), None)

    def require(self, place: Place, optional: bool = False) -> Path:
        if found := self.find(place):
            return found
        raise MovedSource(self.review_file, place.absolute, self._candidates(place), optional)

    def leads_to(self, place: Place, path: Path) -> bool:
        return path.resolve() in {each.resolve() for each in self._candidates(place)}

    def _candidates(self, place: Place) -> list[Path]:
        """Where it was said to be, beside the review file, where it was, beside what has moved."""
        paths = [self._moved[place.absolute]] if place.absolute in self._moved else []
        paths += [self.review_file.parent / place.relative] if place.relative else []
        paths.append(Path(place.absolute))
        for old, new in self._moved.items():
            with suppress(ValueError):  # on another drive
                paths.append(new / os.path.relpath(place.absolute, old))
        return list(dict.fromkeys(Path(os.path.normpath(path)) for path in paths))


def is_review_file(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def wrong_suffix(path: Path) -> str:
    return tr(
        "The name of a review file ends in {suffix}, unlike {path}.", suffix=SUFFIX, path=path
    )


def reviews_folder() -> Path:
    if folder := os.environ.get("LABELPROOF_REVIEWS"):
        return Path(folder).absolute()
    from platformdirs import user_data_path

    return user_data_path("Labelproof", appauthor=False) / "reviews"


def usual_place(paths: Sequence[Path], options: Mapping[str, Any]) -> Path:
    """The review file of these sources: in the user's data folder, unless it is elsewhere."""
    place = place_in_data_folder(paths, options)
    return _forwarded(place.with_suffix(".moved")) or place


def place_in_data_folder(paths: Sequence[Path], options: Mapping[str, Any]) -> Path:
    """The name must stay as it is for given sources, or earlier reviews would only be offered."""
    from hashlib import sha256

    names = "gt_format", "pred_format", "ignore", "people", "by", "gold"
    reading = [options.get(name) for name in names]
    given: Sequence[Any] = reading[2] if isinstance(reading[2], list | tuple) else [reading[2]]
    ignored = sorted(-1 if value == "none" else value for value in given)
    reading[2] = ignored if len(ignored) > 1 else next(iter(ignored), None)
    if split := options.get("split"):
        reading += [split] if isinstance(split, str) else sorted(split)
    digest = sha256(ascii([[str(path.resolve()) for path in paths], reading]).encode())
    return reviews_folder() / f"{paths[0].stem[:40]}-{digest.hexdigest()[:16]}{SUFFIX}"


def forward(place: Path, review_file: Path) -> None:
    """Let a place in the user's data folder stand for another review file."""
    place.parent.mkdir(parents=True, exist_ok=True)
    place.with_suffix(".moved").write_bytes(os.fsencode(review_file))


def note_moved(old: Path, new: Path) -> None:
    """A file in the user's data folder gives way to its new home. Any other one stays."""
    if old.parent == reviews_folder():
        with suppress(OSError):
            for note in old.parent.glob("*.moved"):
                if _forwarded(note) == old:
                    forward(note, new)
            forward(old, new)
            old.unlink()


def review_files_near(sources: Sequence[Path]) -> Iterator[Path]:
    """Those in the user's data folder, those that left it, and those beside or above sources."""
    folders = [reviews_folder()]
    for source in sources:
        folders += [source, *source.parents[:_FOLDERS_ABOVE]]
    found = [path for folder in dict.fromkeys(folders) for path in _ending_in(SUFFIX, folder)]
    found += filter(None, map(_forwarded, _ending_in(".moved", folders[0])))
    return (path for path in dict.fromkeys(found) if SET_ASIDE not in path.name)


def _ending_in(suffix: str, folder: Path) -> list[Path]:
    with suppress(OSError):
        return [folder / name for name in os.listdir(folder) if name.endswith(suffix)]  # noqa: PTH208
    return []


def _forwarded(note: Path) -> Path | None:
    with suppress(OSError, ValueError):
        if (path := Path(os.fsdecode(note.read_bytes()))).is_file():
            return path
    return None

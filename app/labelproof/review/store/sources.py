"""How a review file finds its sources again."""

import os
from contextlib import suppress
from pathlib import Path

from labelproof.data.problems import InputError
from labelproof.review.store.records import Place


def place_of(path: Path, review_file: Path) -> Place:
    relative = None
    with suppress(ValueError):  # on another drive
        relative = Path(os.path.relpath(path, review_file.parent)).as_posix()
    return Place(relative, os.path.normpath(path))


def find(place: Place, review_file: Path) -> Path:
    """Beside the review file as before, or else where it was."""
    near = [Path(os.path.normpath(review_file.parent / place.relative))] if place.relative else []
    for path in *near, Path(place.absolute):
        if path.exists():
            return path
    tried = " or at ".join(dict.fromkeys([*map(str, near), place.absolute]))
    raise InputError(f"The review {review_file} needs a source that is not at {tried}.")


def require_same(stored: list[Place], paths: list[Path], review_file: Path) -> None:
    """The data may have moved, so a name is enough where the old source is gone."""

    def fits(place: Place, path: Path) -> bool:
        try:
            return path.resolve() in (
                find(place, review_file).resolve(),
                Path(place.absolute).resolve(),
            )
        except InputError:
            return path.name == Path(place.absolute).name

    if len(stored) != len(paths) or not all(map(fits, stored, paths)):
        sources = ", ".join(place.absolute for place in stored)
        raise InputError(
            f"{review_file} is the review of other files, or of another order: {sources}."
        )


def left_behind(stored: list[Place], review_file: Path) -> list[str]:
    """Notices about sources that did not move with the others, and are saved where they were."""
    found = {}
    for place in stored:
        with suppress(InputError):
            found[place.absolute] = find(place, review_file)
    stayed = [old for old, path in found.items() if path == Path(old)]
    notices = [
        f"{old} did not move with the other sources, and is used where it was." for old in stayed
    ]
    return notices if len(stayed) < len(found) else []

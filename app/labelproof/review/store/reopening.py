"""What a review file adds to opening: its sources, its options, and the work done so far."""

from contextlib import nullcontext, suppress
from copy import deepcopy
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.review.store import places, sources
from labelproof.review.store.database import Database
from labelproof.review.store.records import Contents, Settings
from labelproof.review.store.resuming import resume

if TYPE_CHECKING:
    from labelproof.review.review import Review

_REMEMBERED = "images", "gt_classes", "pred_classes", "task", "iou", "conf", "protocol", "max_dets"
"""The options that sources opened again take from their review file."""


class Reopening:
    """The review file is the only path, or else is given beside the paths and need not exist."""

    def __init__(
        self, paths: list[Path], given: dict[str, Any], review_file: str | PathLike[str] | None
    ) -> None:
        self.paths, self.options = paths, given
        self._stored: Contents | None = None
        if review_file is None or any(map(places.is_review_file, paths)):
            self._in_place_of_sources()
        else:
            self._beside_sources(Path(review_file))

    def resume(self, review: "Review", progress: Progress) -> None:
        if self._stored:
            progress("Resuming the review", None)
            path = self.database.path
            review.journal.notices += sources.left_behind(self._stored.settings.sources, path)
            settings = deepcopy(self._stored.settings)  # resuming changes them
            resume(review, self._stored, path)
            review.journal.note_resumed(settings)

    def _in_place_of_sources(self) -> None:
        if len(self.paths) > 1:
            raise InputError("A review file names its own sources, so give it alone.")
        self.database = Database(self.paths[0])
        self._stored = self.database.read()
        settings = self._stored.settings
        self.paths = [sources.find(source, self.database.path) for source in settings.sources]
        self.options = self._options_in(settings) | self.options

    def _beside_sources(self, path: Path) -> None:
        self.database = Database(path)
        if self.database.exists:
            self._stored = self.database.read()
            settings = self._stored.settings
            sources.require_same(settings.sources, self.paths, self.database.path)
            stored = self._options_in(settings)
            self.options = {n: stored[n] for n in _REMEMBERED if n in stored} | self.options
        if not places.is_review_file(path):
            raise InputError(f"The name of a review file ends in {places.SUFFIX}, unlike {path}.")

    def _options_in(self, settings: Settings) -> dict[str, Any]:
        options: dict[str, Any] = msgspec.to_builtins(settings.options)
        for name, place in settings.places.items():
            with suppress(InputError) if name == "images" else nullcontext():  # photos are optional
                options[name] = sources.find(place, self.database.path)
        return options

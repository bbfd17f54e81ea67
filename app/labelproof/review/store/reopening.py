"""What a review file adds to opening: its sources, its options, and the work done so far."""

from copy import deepcopy
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr, tr_later
from labelproof.formats import Project
from labelproof.review.scoring import Scoring
from labelproof.review.store import places
from labelproof.review.store.anchors import names_over_time
from labelproof.review.store.database import Database
from labelproof.review.store.journal import Journal
from labelproof.review.store.places import Locator
from labelproof.review.store.records import StoredSettings
from labelproof.review.store.resuming import resume

_OF_ANY_SOURCES = "iou", "conf", "max_dets"
_OF_THE_LABELS = "images", "gt_classes", "hierarchy", "encoding", "sigmas"
_OF_ALL_SOURCES = "pred_classes", "task", "protocol"
"""The options that sources take from their review file, by what must be the same for that."""


class Reopening:
    """The review file is the only path, or else is given beside the paths and need not exist."""

    def __init__(
        self, paths: list[Path], given: dict[str, Any], review_file: str | PathLike[str] | None
    ) -> None:
        self.paths, self.options = paths, dict(given)
        answers = self.options.pop("moved", {})
        self._is_alone = review_file is None or any(map(places.is_review_file, paths))
        if self._is_alone and len(paths) > 1:
            raise InputError(tr("A review file names its own sources, so give it alone."))
        self.database = Database(
            paths[0] if self._is_alone or not review_file else Path(review_file)
        )
        if not places.is_review_file(self.database.path):
            raise InputError(places.wrong_suffix(self.database.path))
        self._moved = {str(old): Path(new).absolute() for old, new in answers.items() if new}
        self._locator = Locator(self.database.path, self._moved)
        self._parts = self.database.read() if self._is_alone or self.database.exists else []
        self.has_same_sources = self._is_alone
        self.task: str | None = None
        """The stored one, which may decide how the sources are read."""
        if not self._parts:
            return
        settings = self._parts[0].settings
        left_out = {str(old) for old, new in answers.items() if new is None}
        stored = self._alone(settings, left_out) if self._is_alone else self._beside(settings)
        self.task = stored.pop("task", None)
        self.options = stored | self.options

    def had_all_splits(self, project: Project) -> bool:
        """Version 1 left out the splits that have no predictions only from YOLO sets."""
        is_old = self.has_same_sources and self._parts[0].settings.from_version_1
        may_be_narrowed = len(project.splits) > 1 and len(project.sides) > 1
        is_yolo = project.sides[0].source.format.startswith("yolo")
        return is_old and may_be_narrowed and not is_yolo and "split" not in self.options

    @property
    def renamed(self) -> dict[str, str]:
        """The other sets may still have names of classes that a save has replaced in the labels."""
        if not self._parts:
            return {}
        names, sets = names_over_time(self._parts[0]), self._parts[0].settings.sets
        in_use = {present for present, *_ in names}
        return {
            old: names[label][0]
            for label in {label for each in sets for label in each.held.names}
            for old in names[label][1:]
            if old not in in_use or any(label not in each.held.names for each in sets)
        }

    def resume(self, journal: Journal, progress: Progress) -> None:
        if not self._parts:
            return
        progress(tr("Resuming the review"), None)
        settings = deepcopy(self._parts[0].settings)  # resuming changes them
        self._choose_task(journal.workspace.scoring)
        journal.notices += self._left_behind(settings) if self._is_alone else []
        is_own = resume(journal, self._parts, self._locator, to_copies=self._is_alone)
        usual = places.usual_place(self.paths, self.options)
        if not is_own and not self._is_alone and self.database.path != usual:
            raise InputError(
                tr(
                    "{review} is the review of other files: {sources}.",
                    review=self.database.path,
                    sources=", ".join(place.absolute for place in settings.sources),
                )
            )
        self._choose_task(journal.workspace.scoring)
        journal.note_resumed(settings)

    def _choose_task(self, scoring: Scoring) -> None:
        """The stored one if the sets allow it, which may take the stored edits."""
        if "task" not in self.options:
            wanted = self._parts[0].settings.options.task
            scoring.task = next((t for t in scoring.tasks if t.name == wanted), scoring.task)

    def _alone(self, settings: StoredSettings, left_out: set[str]) -> dict[str, Any]:
        options: dict[str, Any] = msgspec.to_builtins(settings.options)
        first, *others = settings.sources
        kept = [place for place in others if place.absolute not in left_out]
        self.paths = [self._locator.require(first)]
        self.paths += [self._locator.require(place, optional=True) for place in kept]
        for name in ("task", "people", "gold") if len(kept) < len(others) else ():
            options.pop(name, None)
        for name, place in settings.places.items():
            is_needed = name != "images" and place.absolute not in left_out
            if (
                path := self._locator.require(place, True)
                if is_needed
                else self._locator.find(place)
            ):
                options[name] = path
        return options

    def _beside(self, settings: StoredSettings) -> dict[str, Any]:
        """The data may have moved, so a name is enough where the old source is gone."""
        pairs = list(zip(settings.sources, self.paths, strict=False))
        for place, path in pairs:
            if not self._locator.find(place) and place.name == path.name:
                self._moved[place.absolute] = path.absolute()
        same = [self._locator.leads_to(*pair) for pair in pairs]
        names = _OF_ANY_SOURCES + _OF_THE_LABELS * same[0]
        self.has_same_sources = all(same) and len(settings.sources) == len(self.paths)
        names += _OF_ALL_SOURCES * self.has_same_sources
        names += ("ignore",) * (self.has_same_sources and settings.from_version_1)
        options: dict[str, Any] = msgspec.to_builtins(settings.options)
        options |= {name: self._locator.find(place) for name, place in settings.places.items()}
        return {name: options[name] for name in names if options.get(name) is not None}

    def _left_behind(self, settings: StoredSettings) -> list[str]:
        """Notices of sources that did not move with the others, and are saved where they were."""
        found = {place.absolute: self._locator.find(place) for place in settings.sources}
        stayed = [old for old, path in found.items() if path == Path(old)]
        message = tr_later("{path} did not move with the other sources, and is used where it was.")
        has_moved = any(path and path != Path(old) for old, path in found.items())
        return [tr(message, path=old) for old in stayed if has_moved and not self._moved]

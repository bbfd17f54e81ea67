"""Which open sets a review file's work belongs to, and the files that have work on them."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Literal, NamedTuple

from labelproof.data.problems import InputError
from labelproof.formats.safe_writing import explained
from labelproof.review.sets import ObjectSet
from labelproof.review.store import places
from labelproof.review.store.database import Database
from labelproof.review.store.places import Locator, Origin
from labelproof.review.store.records import SetState, Work


class SetFinder:
    """A set is known by its place, by its content or, where it has gone, by what is left."""

    def __init__(
        self, sets: Sequence[ObjectSet], origin: Origin, checksum: Callable[[ObjectSet], int]
    ) -> None:
        self._sets, self._origin, self._checksum = sets, origin, checksum
        self._stems = cache(lambda: {Path(name).stem for name in sets[0].images.names})
        self._file_checksums = cache(_file_checksums)

    def has_same_sources(self, work: Work, locator: Locator) -> bool:
        stored, paths = work.settings.sources, self._origin.paths
        return len(stored) == len(paths) and all(map(locator.leads_to, stored, paths))

    def owners(self, work: Work, locator: Locator) -> dict[int, ObjectSet]:
        """The open set for each stored one that has any."""
        stored, found = work.settings.sets, dict[int, ObjectSet]()
        tests: list[Callable[[Work, int, ObjectSet, Locator], object]]
        tests = [self._is_in_place, copy_path, self._has_its_content, self._is_what_is_left]
        if self.has_same_sources(work, locator):
            tests.append(lambda *_: True)
        for test in tests:
            for number, state in enumerate(stored):
                free = (s for s in self._sets if s not in found.values())
                named = (s for s in free if s.read.name == state.name)
                alike = (s for s in named if state.objects_are in (None, objects_are(s)))
                fitting = (s for s in alike if test(work, number, s, locator))
                if number not in found and (owner := next(fitting, None)):
                    found[number] = owner
        return dict(sorted(found.items()))

    def _is_in_place(self, work: Work, number: int, owner: ObjectSet, locator: Locator) -> bool:
        own = owner.source.path.absolute()
        given = [path for path in self._origin.paths if own.is_relative_to(path)]
        paths = [own, *given] if work.settings.from_version_1 else [own]
        return any(map(partial(locator.leads_to, work.settings.sets[number].place), paths))

    def _has_its_content(self, work: Work, number: int, owner: ObjectSet, _: Locator) -> bool:
        same = work.settings.sets[number].held.checksum == self._checksum(owner) != 0
        return same and (not owner.annotations.is_map or self._has_its_images(work, number))

    def _is_what_is_left(self, work: Work, number: int, owner: ObjectSet, locator: Locator) -> bool:
        state = work.settings.sets[number]
        if locator.find(state.place) or not self._has_its_images(work, number):
            return False
        checksums = {each.checksum for each in work.objects[number].values()}
        same_name = state.place.name == owner.source.path.name
        return (same_name and not owner.is_model) or bool(checksums & self._file_checksums(owner))

    def _has_its_images(self, work: Work, number: int) -> bool:
        tracked = work.objects.get(number, {}).values()
        return any(Path(each.image).stem in self._stems() for each in tracked)


def objects_are(owner: ObjectSet) -> Literal["shapes", "segments", "images"]:
    return owner.annotations.objects_are


def copy_path(work: Work, number: int, owner: ObjectSet, locator: Locator) -> Path | None:
    """Where Save As wrote a stored set, if that is what the open set was read from."""
    copy, own = work.settings.sets[number].copy, owner.source.path
    return next((at for at in (own, own.parent) if copy and locator.leads_to(copy.place, at)), None)


def _file_checksums(owner: ObjectSet) -> set[int]:
    files = owner.source.files
    return set(map(files.checksum, files.originals)) - {0}


class Offer(NamedTuple):
    """A review file with earlier work on the labels that are open."""

    path: Path
    changed: datetime
    edits: int
    notes: int
    sources: list[str]
    """What it was last opened with."""
    reviewers: list[str]
    usual_place: Path
    is_shared: bool
    """Whether it stays the review of other files, of which these labels are a copy."""

    def accept(self) -> None:
        """From now on, `usual_place` of the present sources leads to this work."""
        target = self.usual_place
        with explained(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            if self.is_shared:
                target = target.with_stem(f"{target.stem}-{self.changed:%Y%m%d-%H%M%S}")
                shutil.copy(self.path, target)
            places.forward(self.usual_place, target if self.is_shared else self.path)


def offers(finder: SetFinder, origin: Origin, own: Path | None) -> list[Offer]:
    """Those that are newer than the review's `own` file, newest first."""
    found, since = [], own.stat().st_mtime if own and Database(own).exists else 0
    for path in places.review_files_near(origin.paths):
        with suppress(InputError, OSError):
            if path.stat().st_mtime > since and (offer := _offer(path, finder, origin)):
                found.append(offer)
    return sorted(found, key=lambda offer: offer.changed, reverse=True)


def _offer(path: Path, finder: SetFinder, origin: Origin) -> Offer | None:
    database, locator = Database(path), Locator(path)

    def labels_in(work: Work) -> dict[int, ObjectSet]:
        return {n: owner for n, owner in finder.owners(work, locator).items() if not owner.is_model}

    if not any(map(labels_in, database.read(sample=True))):
        return None
    parts, edits, notes, is_shared = database.read(), 0, set(), False
    for work in filter(labels_in, parts):
        owners = finder.owners(work, locator)
        for edit in work.edits:
            sets = [edit.repair.set] if edit.repair else [change.set for change in edit.changes]
            edits += any(number in owners for number in sets)
            marks = (m for m in edit.marks if all(number in owners for number, _ in m.objects))
            notes |= {(m.table, m.objects, m.image, m.label, m.detail) for m in marks if m.after}
        stored = work.settings.sets
        is_shared |= any(_is_elsewhere(stored[n], o, locator) for n, o in labels_in(work).items())
    sources = [place.absolute for place in parts[0].settings.sources]
    changed = datetime.fromtimestamp(path.stat().st_mtime)
    place = places.place_in_data_folder(origin.paths, origin.options)
    reviewers = sorted({edit.reviewer for work in parts for edit in work.edits} - {""})
    offer = Offer(path, changed, edits, len(notes), sources, reviewers, place, is_shared)
    return offer if edits or notes else None


def _is_elsewhere(stored: SetState, owner: ObjectSet, locator: Locator) -> bool:
    """Whether the files that the work was done on still exist, and are not the open ones."""
    old, own = locator.find(stored.place), owner.source.path.resolve()
    if old is None:
        return False
    old = old.resolve()
    is_part = own.is_relative_to(old) or old.is_relative_to(own)
    return not (is_part or owner.source.owns(old))

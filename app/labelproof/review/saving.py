"""Writing sets back to their files, or to new ones."""

from dataclasses import replace as changed
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from labelproof import formats
from labelproof.data.problems import SaveError, UnsavedRepair
from labelproof.data.progress import Progress, quietly
from labelproof.formats.source import PendingSave
from labelproof.review.copies import Copy, checksum_at
from labelproof.review.history import Edit
from labelproof.review.repairs import Repairs
from labelproof.review.sets import ObjectSet
from labelproof.review.workspace import Workspace

if TYPE_CHECKING:
    from labelproof.formats.exporting.draft import Draft
    from labelproof.review.store.journal import Journal


class Origin(Struct, frozen=True):
    """What a review was opened from, wherever the working directory is later."""

    paths: list[Path]
    options: dict[str, Any]

    @classmethod
    def of(cls, paths: list[Path], options: dict[str, Any]) -> "Origin":
        places = {name: at.absolute() for name, at in options.items() if isinstance(at, Path)}
        return cls([path.absolute() for path in paths], options | places)


class Saver:
    def __init__(self, workspace: Workspace, repairs: Repairs) -> None:
        self.classes, self.sets, self.history = workspace.classes, workspace.sets, workspace.history
        self.repairs, self.read_maps = repairs, workspace.dataset.read_maps

    @cached_property
    def journal(self) -> "Journal":
        """Keeps the review file, if there is one."""
        from labelproof.review.store.journal import Journal

        return Journal(self.sets[0].review)

    def losses(
        self, owner: ObjectSet, format: str | None = None, progress: Progress = quietly
    ) -> list[str]:
        """What saving a set would lose: in its own format, or else written afresh in `format`."""
        if format is None:
            return self._pending(owner, progress).losses
        return self.draft(owner, format, progress).losses

    def draft(self, owner: ObjectSet, format: str, progress: Progress = quietly) -> "Draft":
        """A set as it is now, ready to be written afresh."""
        self.read_maps()
        objects = owner.annotations.objects
        return formats.draft(format, owner.source, objects, self.classes, progress)

    def save(
        self, repairs: bool = False, only: ObjectSet | None = None, progress: Progress = quietly
    ) -> list[Path]:
        """Write each edited set, or `only` one, back in its own format. Returns the changed files.

        Repairs of mismatches are written only with `repairs`. Nothing is written if a set has
        edits that rest on an unwritten repair, or that its format cannot hold.
        """
        self.history.end_gesture()
        sets = self.sets if only is None else [only]
        due = [owner for owner in sets if owner.modified or (repairs and owner.repaired)]
        pending = []
        for owner in due:
            refusal = f"Nothing was saved to {owner.path}."
            if owner.repaired and not repairs and not owner.copy:
                advice = "Use save(repairs=True) to write both, or save_as for a copy."
                raise UnsavedRepair(f"{refusal} Its edits rest on a repair. {advice}")
            if owner.copy and owner.copy.was_changed():
                raise SaveError(f"{refusal} It was changed by another program. Save to a new file.")
            pending.append(self._pending(owner, progress).checked(owner.path))
        return [path for each in pending for path in each.write()]

    def save_as(
        self,
        path: str | PathLike[str],
        owner: ObjectSet | None = None,
        format: str | None = None,
        replace: bool = False,
        progress: Progress = quietly,
    ) -> Path:
        """Write a set (default: the ground truth) afresh, to where its later saves go too.

        The default format holds everything. For another, `losses` tells beforehand what goes.
        """
        self.history.end_gesture()
        target, owner = Path(path).absolute(), self.sets[0] if owner is None else owner
        draft = self.draft(owner, format or owner.richest_format, progress)
        self.save_draft(target, owner, draft, replace, progress)
        return target

    def save_draft(
        self, path: Path, owner: ObjectSet, draft: "Draft", replace: bool, progress: Progress
    ) -> None:
        """`save_as`, for a `draft` of the set that no edit has followed."""
        if path != (owner.copy and owner.copy.path):
            self.refuse_to_overwrite(path)
        copy = Copy(path, draft.export.name, draft.losses, 0)
        self._write_copy(owner, copy, draft, replace, progress)

    def _pending(self, owner: ObjectSet, progress: Progress) -> PendingSave:
        if copy := owner.copy:
            draft = self.draft(owner, copy.format, progress)
            write = partial(self._write_copy, owner, copy, draft, True, progress)
            return PendingSave(copy.not_yet_accepted(draft.losses), write)
        own = owner.source.pending(owner.annotations.objects, self.classes, progress)
        return PendingSave(own.losses, partial(self._write_source, owner, own))

    def _write_source(self, owner: ObjectSet, own: PendingSave) -> list[Path]:
        with self.journal.saving(owner):
            written = own.write()
            owner.note_saved()
            self.history.keep_repairs(owner.saved)
        return written

    def _write_copy(
        self, owner: ObjectSet, copy: Copy, draft: "Draft", replace: bool, progress: Progress
    ) -> list[Path]:
        written = draft.write(copy.path, replace, progress)
        owner.copy = copy._replace(checksum=checksum_at(copy.path))
        owner.note_saved()
        self.journal.flush()
        return written

    def discard_edits(self) -> None:
        """Return every set to what was last saved. Repairs, verdicts and comments stay."""
        self.history.end_gesture()
        taken_back = [change for owner in self.sets for change in owner.since_saving()[0]]
        unsaved = {c for owner in self.sets for c in owner.since_saving()[1] if not c.is_repair}
        later: list[Edit] = []
        with self.journal.paused():
            self.history.floor = 0
            while any(unsaved.intersection(edit.changes) for edit in self.history.done):
                later.insert(0, self.history.done[-1])
                self.history.undo()
            self.history.do(Edit("return_to_saved", taken_back))
            for edit in later:
                if edit.repair and not any(edit.changes[0] in o.saved for o in self.sets):
                    self.repairs.repeat(edit.repair)
                else:
                    kept = [change for change in edit.changes if change not in unsaved]
                    self.history.do(changed(edit, changes=kept))
            self.history.undone.clear()
            for written in self.journal.written.values():
                self.history.keep_repairs(written)

    def refuse_to_overwrite(self, path: Path) -> None:
        """Raise if `path` is a file of this review."""
        if self.journal.path and path.resolve() == self.journal.path.resolve():
            raise SaveError(f"{path} is the review file. Choose another name.")
        for owner in self.sets:
            if owner.source.owns(path) or path.resolve() in (
                owner.path.resolve(),
                owner.source.path.resolve(),
            ):
                raise SaveError(f"{path} is one of the files under review. Choose another name.")

"""Writing sets back to their files, or to new ones."""

from abc import ABC, abstractmethod
from dataclasses import replace as changed
from os import PathLike
from pathlib import Path

from labelproof import formats
from labelproof.data.problems import LossySave, SaveError, UnsavedRepair
from labelproof.data.progress import Progress, quietly
from labelproof.review.copies import Copy, checksum_at
from labelproof.review.history import Edit, History
from labelproof.review.repairs import Repairs
from labelproof.review.sets import ObjectSet
from labelproof.review.store.journal import Journal


class Saving(ABC):
    classes: list[str]
    sets: list[ObjectSet]
    history: History
    journal: Journal
    repairs: Repairs

    @abstractmethod
    def read_maps(self) -> None: ...

    @property
    def modified(self) -> bool:
        return any(owner.modified for owner in self.sets)

    def losses(
        self, owner: ObjectSet, format: str | None = None, progress: Progress = quietly
    ) -> list[str]:
        """What saving a set would lose: in its own format, or else written afresh in `format`."""
        objects = owner.annotations.objects
        if format is not None:
            self.read_maps()
            return formats.export_losses(
                _known(format), owner.source, objects, self.classes, progress
            )
        if owner.copy:  # the user has accepted some kinds of loss already
            accepted = {_kind(loss) for loss in owner.copy.losses}
            return [
                loss
                for loss in self.losses(owner, owner.copy.format)
                if _kind(loss) not in accepted
            ]
        return owner.source.losses(objects, self.classes)

    def save(self, repairs: bool = False, only: ObjectSet | None = None) -> list[Path]:
        """Write each edited set, or `only` one, back in its own format. Returns the changed files.

        Repairs of mismatches are written only with `repairs`. Nothing is written if a set has
        edits that rest on an unwritten repair, or that its format cannot hold.
        """
        self.history.end_gesture()
        sets = self.sets if only is None else [only]
        due = [owner for owner in sets if owner.modified or (repairs and owner.repaired)]
        for owner in due:
            refusal = f"Nothing was saved to {owner.path}."
            if owner.repaired and not repairs and not owner.copy:
                advice = "Use save(repairs=True) to write both, or save_as for a copy."
                raise UnsavedRepair(f"{refusal} Its edits rest on a repair. {advice}")
            if (
                (copy := owner.copy)
                and copy.path.exists()
                and checksum_at(copy.path) != copy.checksum
            ):
                raise SaveError(f"{refusal} It was changed by another program. Save to a new file.")
            if losses := self.losses(owner):
                advice = "Undo those edits, or write another format with save_as."
                raise LossySave(" ".join([refusal, *losses, advice]))
        written = []
        for owner in due:
            if copy := owner.copy:
                written += self.export(copy.path, owner, copy.format, replace=True)
                self._note_copied(owner, copy)
            else:
                with self.journal.saving(owner):
                    written += owner.source.save(owner.annotations.objects, self.classes)
                    owner.note_saved()
                    self.history.keep_repairs(owner.saved)
        return written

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
        format = format or owner.richest_format
        losses = self.losses(owner, format, progress)
        self.export(target, owner, format, replace, progress)
        self._note_copied(owner, Copy(target, format, losses, 0))
        return target

    def export(
        self,
        path: Path,
        owner: ObjectSet,
        format: str,
        replace: bool = False,
        progress: Progress = quietly,
    ) -> list[Path]:
        """Write a set afresh, and nothing more. Returns the files."""
        if path != (owner.copy and owner.copy.path):
            self.refuse_to_overwrite(path)
        self.read_maps()
        objects = owner.annotations.objects
        return formats.export(
            _known(format), path, owner.source, objects, self.classes, replace, progress
        )

    def _note_copied(self, owner: ObjectSet, copy: Copy) -> None:
        owner.copy = copy._replace(checksum=checksum_at(copy.path))
        owner.note_saved()
        self.journal.flush()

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
            self.history.do(Edit("Return to the saved state", taken_back))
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


def _known(format: str) -> str:
    if format not in formats.EXPORTS:
        raise SaveError(f"Cannot write {format!r}. Choose from {', '.join(formats.EXPORTS)}.")
    return format


def _kind(loss: str) -> str:
    """A sentence about a loss, without its counts and examples."""
    return loss.partition(" (")[0]

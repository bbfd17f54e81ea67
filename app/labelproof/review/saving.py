"""Writing sets back to their files, or to new ones."""

from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path

from labelproof import formats
from labelproof.data.problems import LossySave, SaveError, UnsavedRepair
from labelproof.review.history import History
from labelproof.review.sets import Copy, ObjectSet


class Saving(ABC):
    classes: list[str]
    sets: list[ObjectSet]
    history: History

    @abstractmethod
    def read_maps(self) -> None: ...

    @property
    def modified(self) -> bool:
        return any(owner.modified for owner in self.sets)

    def losses(self, owner: ObjectSet, format: str | None = None) -> list[str]:
        """What saving a set would lose: in its own format, or else written afresh in `format`."""
        objects = owner.annotations.objects
        if format is not None:
            self.read_maps()
            return formats.export_losses(_known(format), owner.source, objects, self.classes)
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
            if losses := self.losses(owner):
                advice = "Undo those edits, or write another format with save_as."
                raise LossySave(" ".join([refusal, *losses, advice]))
        written = []
        for owner in due:
            objects = owner.annotations.objects
            if copy := owner.copy:
                written += formats.export(
                    copy.format, copy.path, owner.source, objects, self.classes, True
                )
            else:
                written += owner.source.save(objects, self.classes)
            owner.note_saved()
        return written

    def save_as(
        self,
        path: str | PathLike[str],
        owner: ObjectSet | None = None,
        format: str | None = None,
        replace: bool = False,
    ) -> Path:
        """Write a set (default: the ground truth) afresh, to where its later saves go too.

        The default format holds everything. For another, `losses` tells beforehand what goes.
        """
        self.history.end_gesture()
        target, owner = Path(path), self.sets[0] if owner is None else owner
        if target != (owner.copy and owner.copy.path):
            self.refuse_to_overwrite(target)
        copy = Copy(target, format := format or owner.richest_format, self.losses(owner, format))
        formats.export(
            format, target, owner.source, owner.annotations.objects, self.classes, replace
        )
        owner.copy = copy
        owner.note_saved()
        return target

    def refuse_to_overwrite(self, path: Path) -> None:
        """Raise if `path` is a file of this review."""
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

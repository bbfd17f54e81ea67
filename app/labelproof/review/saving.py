"""Writing sets back to their files, or to new ones."""

from collections.abc import Callable
from dataclasses import replace as changed
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from labelproof import formats
from labelproof.data.problems import SaveError, UnsavedRepair
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.formats.class_numbers import without_added_classes
from labelproof.formats.source import PendingSave
from labelproof.review.copies import Copy, checksum_at
from labelproof.review.history import Edit, Mark
from labelproof.review.repairs import Repairs
from labelproof.review.sets import ObjectSet
from labelproof.review.store.places import Origin
from labelproof.review.workspace import Workspace

if TYPE_CHECKING:
    from labelproof.formats.exporting.conversion import Bringing, Conversion
    from labelproof.review.store.journal import Journal


class Saver:
    def __init__(self, workspace: Workspace, repairs: Repairs) -> None:
        self._workspace, self._repairs = workspace, repairs
        self._classes, self._sets, self._history = (
            workspace.classes,
            workspace.sets,
            workspace.history,
        )
        self.origin = Origin.of([owner.source.path for owner in self._sets], {})

    @cached_property
    def journal(self) -> "Journal":
        """Keeps the review file, if there is one."""
        from labelproof.review.store.journal import Journal

        return Journal(self._workspace, self._repairs, self.origin)

    def losses(
        self, owner: ObjectSet, format: str | None = None, progress: Progress = quietly
    ) -> list[str]:
        """What saving a set would lose: in its own format, or else written afresh in `format`."""
        if format is None:
            return self._pending(owner, progress).losses
        return [*self.draft(owner, format, progress).losses]

    def moves(self, owner: ObjectSet) -> list[tuple[Path, Path]]:
        """The photos that saving a folder per class would move, each from where to where."""
        if owner.copy or not owner.can_save:
            return []
        return owner.source.moves(owner.annotations.objects, self._classes)

    def draft(self, owner: ObjectSet, format: str, progress: Progress = quietly) -> "Conversion":
        """A set as it is now, ready to be written afresh."""
        self._workspace.dataset.read_maps()
        objects = owner.annotations.objects
        return formats.draft(format, owner.source, objects, self._classes, progress)

    def save(
        self, repairs: bool = False, only: ObjectSet | None = None, progress: Progress = quietly
    ) -> list[Path]:
        """Write each edited set, or `only` one, back in its own format. Returns the changed files.

        Repairs of mismatches are written only with `repairs`. Nothing is written if a set has
        edits that rest on an unwritten repair, or that its format cannot hold.
        """
        self._history.end_gesture()
        sets = self._sets if only is None else [only]
        due = [owner for owner in sets if owner.modified or (repairs and owner.repaired)]
        pending = []
        for owner in due:
            _refuse_to_save(owner, repairs)
            pending.append(self._pending(owner, progress).checked(owner.path))
        return [path for each in pending for path in each.write()]

    def save_as(
        self,
        path: str | PathLike[str],
        owner: ObjectSet | None = None,
        format: str | None = None,
        replace: bool = False,
        progress: Progress = quietly,
        photos: "Bringing | None" = None,
    ) -> Path:
        """Write a set (default: the ground truth) afresh, to where its later saves go too.

        The default format holds everything. For another, `losses` tells beforehand what goes.
        `photos` brings the photos along, by "copy" or "link".
        """
        self._history.end_gesture()
        target, owner = Path(path).absolute(), self._sets[0] if owner is None else owner
        draft = self.draft(owner, format or owner.richest_format, progress)
        self.save_draft(target, owner, draft, replace, progress, photos)
        return target

    def save_draft(
        self,
        path: Path,
        owner: ObjectSet,
        draft: "Conversion",
        replace: bool,
        progress: Progress,
        photos: "Bringing | None" = None,
    ) -> None:
        """`save_as`, for a `draft` of the set that no edit has followed."""
        if path != (owner.copy and owner.copy.path):
            self.refuse_to_overwrite(path)
        if draft.export.photo_place:  # it cannot be written again, so saves stay where they were
            draft.write(path, replace, progress, photos)
            return
        copy = Copy(path, draft.export.name, frozenset(loss.code for loss in draft.losses), 0)
        self._write_copy(owner, copy, partial(draft.write, path, replace, progress, photos))

    def _pending(self, owner: ObjectSet, progress: Progress) -> PendingSave:
        if copy := owner.copy:
            draft = self.draft(owner, copy.format, progress)
            write = partial(draft.write, copy.path, True, progress)
            losses = copy.not_yet_accepted(draft.losses)
            return PendingSave(losses, partial(self._write_copy, owner, copy, write))
        self.journal.hand_back_originals(owner)
        own = owner.source.pending(owner.annotations.objects, self._classes, progress)
        return PendingSave(own.losses, partial(self._write_source, owner, own))

    def _write_source(self, owner: ObjectSet, own: PendingSave) -> list[Path]:
        with self.journal.saving(owner):
            written = own.write()
            written += self._restore_backups(owner) + self._restore_class_list(owner)
            owner.note_saved()
            self._history.keep_repairs(owner.saved)
        return list(dict.fromkeys(written))

    def _restore_backups(self, owner: ObjectSet) -> list[Path]:
        """With all edits of earlier runs undone, the records also get back their first order."""
        source, first = owner.source, self.journal.first_checksums.get(owner.number)
        sharing = [each for each in self._sets if each.source.files is source.files]
        if first is None or any(each.new_names() for each in sharing):
            return []
        if any(self._history.changes(s.number) or (s is not owner and s.modified) for s in sharing):
            return []
        return source.restore_backups(first)

    def _restore_class_list(self, owner: ObjectSet) -> list[Path]:
        """With all edits undone, the classes that saves added for them go too."""
        source, sets = owner.source, self._sets
        if owner.is_model or source.numbers_classes_by != "position":
            return []
        if any(s.new_names() or self._history.changes(s.number) for s in sets):
            return []
        labels = (s.annotations.objects.label[s.annotations.existing_rows()] for s in sets)
        in_use = {self._classes[label] for own in labels for label in set(own.tolist())}
        restored = without_added_classes(source, in_use)
        return source.files.save(source.files.saved | restored) if restored else []

    def _write_copy(
        self, owner: ObjectSet, copy: Copy, write: Callable[[], list[Path]]
    ) -> list[Path]:
        written = write()
        owner.copy = copy._replace(checksum=checksum_at(copy.path))
        owner.note_saved()
        self.journal.flush()
        return written

    def discard_edits(self) -> None:
        """Return every set to what was last saved. Repairs, verdicts and comments stay.

        Images of an audit's sample that lose a correction would count as flawless, so they are to
        be reviewed again.
        """
        history, sets, work = self._history, self._sets, self._workspace
        history.end_gesture()
        taken_back = [change for owner in sets for change in owner.since_saving()[0]]
        unsaved = {c for owner in sets for c in owner.since_saving()[1] if not c.is_repair}
        later: list[Edit] = []
        with self.journal.paused():
            history.floor = 0
            while any(unsaved.intersection(edit.changes) for edit in history.done):
                later.insert(0, history.done[-1])
                history.undo()
            history.do(Edit("return_to_saved", taken_back))
            for edit in later:
                if edit.repair and not any(edit.changes[0] in owner.saved for owner in sets):
                    self._repairs.repeat(edit.repair, edit.repair.pair.index(edit.changes[0].set))
                else:
                    kept = [change for change in edit.changes if change not in unsaved]
                    history.do(changed(edit, changes=kept))
            saved_names = enumerate(self.journal.first_names())
            for label, name in (dict(saved_names) | sets[0].saved_names).items():
                if name != (now := self._classes[label]):
                    history.do(Edit("rename_class", marks=[Mark("classes", label, now, name)]))
            history.undone.clear()
            for written in self.journal.written.values():
                history.keep_repairs(written)
        audited = {owner.number for owner in work.delivery}
        edited = {n for c in unsaved if c.set in audited for n in c.after.image.tolist()}
        sample = (about.image for about in work.notebook.tables["sample"])
        work.enter("reviewed", "reviewed", dict.fromkeys(edited.intersection(sample)))

    def refuse_to_overwrite(self, path: Path) -> None:
        """Raise if `path` is a file of this review."""
        real = path.resolve()
        if self.journal.path and real == self.journal.path.resolve():
            raise SaveError(tr("{path} is the review file. Choose another name.", path=path))
        for owner in self._sets:
            homes = (home.resolve() for home in (owner.path, owner.source.path) if home.exists())
            if owner.source.owns(path) or real in homes:
                raise SaveError(
                    tr("{path} is one of the files under review. Choose another name.", path=path)
                )


def _refuse_to_save(owner: ObjectSet, with_repairs: bool) -> None:
    if not owner.can_save:
        raise SaveError(
            tr(
                "{name} has no files that can be changed in place. Write it with save_as.",
                name=owner.name,
            )
        )
    if owner.repaired and not with_repairs and not owner.copy:
        raise UnsavedRepair(
            tr(
                "Nothing was saved to {path}. Its edits rest on a repair. Use save(repairs=True) "
                "to write both, or save_as for a copy.",
                path=owner.path,
            )
        )
    if owner.copy and owner.copy.was_changed():
        raise SaveError(
            tr(
                "Nothing was saved to {path}. It was changed by another program. Save to a new "
                "file.",
                path=owner.path,
            )
        )

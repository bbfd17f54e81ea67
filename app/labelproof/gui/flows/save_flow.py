"""Saving the sets of a review, and the review itself."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QPlainTextEdit, QWidget

from labelproof.data.problems import LabelproofError, LossySave
from labelproof.data.progress import Progress
from labelproof.data.words import tr, tr_count, tr_later
from labelproof.formats import EXPORTS
from labelproof.formats.exporting.conversion import Bringing, Conversion
from labelproof.gui.flows.flow import Flow, unsaved_files
from labelproof.gui.jobs import Lookup
from labelproof.gui.recent import Request, remember
from labelproof.gui.widgets import Form, column, dialog_buttons, label
from labelproof.review import ObjectSet, Review
from labelproof.review.store import places

_PHOTOS: dict[Bringing | None, str] = {
    None: tr_later("Leave them where they are"),
    "copy": tr_later("Copy them along"),
    "link": tr_later("Link to them"),
}
_MOVES_LISTED = 12


class Wish(NamedTuple):
    """What the Save As dialog asks for."""

    set: int
    format: str
    photos: Bringing | None
    only_reviewed: bool


class SaveAsDialog(QDialog):
    """Shows what a format would lose before anything is written."""

    def __init__(
        self,
        parent: QWidget,
        names: list[str],
        format: str,
        losses: Callable[[Wish, Progress], Sequence[str]],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Save as"))
        self._losses = losses
        self.sets, self.formats = QComboBox(), QComboBox(maxVisibleItems=20)
        self.sets.addItems(names)
        for name, export in EXPORTS.items():
            self.formats.addItem(export.description, name)
        self.formats.setCurrentIndex(self.formats.findData(format))
        self.photos, self.only_reviewed = QComboBox(), QCheckBox()
        self.photos.addItems([*map(tr, _PHOTOS.values())])
        self.losses = QPlainTextEdit(readOnly=True)
        self.losses.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.form = form = Form()
        form.add(tr("Set"), self.sets)
        form.add(tr("Format"), self.formats)
        form.add(tr("Photos"), self.photos)
        form.add("", self.only_reviewed)
        form.setRowVisible(self.only_reviewed, False)
        form.setRowVisible(self.sets, len(names) > 1)
        self.remark = label(role="muted")
        footer, self.continue_button = dialog_buttons(self, tr("Continue…"), self.remark)
        parts = form, label(tr("What the new files would lose"), "strong"), self.losses, footer
        self.setLayout(column(*parts, margins=(20, 18), spacing=10))
        self.resize(640, 420)

        self._lookup = Lookup(self)
        self._lookup.answered.connect(self._show_losses)
        self._lookup.failed.connect(lambda error: self.losses.setPlainText(str(error)))
        self.finished.connect(self._lookup.cancel)
        for choice in self.sets, self.formats, self.photos:
            choice.currentIndexChanged.connect(self._find_losses)
        self.only_reviewed.toggled.connect(self._find_losses)

    @property
    def wish(self) -> Wish:
        number, photos = self.sets.currentIndex(), [*_PHOTOS][self.photos.currentIndex()]
        only_reviewed = self.only_reviewed.isChecked() and self.only_reviewed.isEnabled()
        return Wish(number, self.formats.currentData(), photos, only_reviewed)

    def offer_reviewed(self, count: int, number: int, is_chosen: bool) -> None:
        """The images that are done, of the set with that `number`."""
        box = self.only_reviewed
        box.setText(
            tr_count(
                "Only the {count:,} reviewed image", "Only the {count:,} reviewed images", count
            )
        )
        box.setChecked(is_chosen)
        box.setEnabled(self.sets.currentIndex() == number)
        self.sets.currentIndexChanged.connect(lambda chosen: box.setEnabled(chosen == number))
        self.sets.currentIndexChanged.connect(self._find_losses)
        self.form.setRowVisible(box, True)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._find_losses()

    def _find_losses(self) -> None:
        self.continue_button.setEnabled(False)
        self.losses.setPlainText(tr("Looking…"))
        if self.isVisible():
            self._lookup.ask(partial(self._losses, self.wish))

    def _show_losses(self, losses: Sequence[str]) -> None:
        self.losses.setPlainText("\n\n".join(losses) or tr("Nothing."))
        self.continue_button.setEnabled(True)


_NO_UNDO = tr_later("Undo cannot go back past a written repair. The original is kept as a backup.")
_COPY, _STORE = tr_later("Save As…"), tr_later("Save Review As…")
_FAILED = tr_later("Saving failed. Your edits are still open.")


def losses_of(draft: Conversion, photos: Bringing | None) -> Sequence[str]:
    return draft.losses + (draft.missing_photos() if photos else [])


def sets_to_save(review: Review) -> list[ObjectSet]:
    """What Save is about: the edited sets, or else repaired ones, or else labels without files."""
    return (
        [owner for owner in review.sets if owner.modified]
        or [owner for owner in review.sets if owner.repaired]
        or [owner for owner in review.sets[:1] if not owner.can_save]
    )


def save_targets(review: Review) -> list[Path]:
    """Where Save writes the present edits or, without any, those to come."""
    sets = [owner for owner in review.sets if owner.modified] or review.sets[:1]
    return [*dict.fromkeys(owner.path for owner in sets if owner.can_save)]


class SaveFlow(Flow):
    def settle_edits(self, is_temporary: bool) -> bool:
        """Ask about unsaved work before the review goes. Raises `Cancelled` to keep it open.

        Returns whether its edits are to be discarded when it does go.
        """
        if not self.host.open_session:
            return False
        review, journal, answer = self.review, self.review.journal, ""
        self.window.setFocus()  # which stores a comment that is being typed
        self.host.session.end_gesture()
        journal.flush()
        if review.modified:
            names = unsaved_files(review)
            lasts = not journal.problem and not is_temporary
            fate = (
                tr("Kept for later, they come back with this review.")
                if lasts
                else tr("They are lost otherwise.")
            )
            answers = [tr("Save"), *[tr("Keep for Later")] * lasts, tr("Discard")]
            if lasts and review.workspace.notebook.tables["sample"]:
                answers[:2] = answers[1::-1]  # by default, an audited delivery stays as it came
            if (
                answer := self.ask(tr("Save your edits to {names}?", names=names), fate, *answers)
            ) == tr("Save"):
                self._save()
        if journal.problem and any(review.workspace.notebook.tables.values()):
            headline = tr("Your verdicts, comments, flags and tags are not stored.")
            if self.ask(headline, str(journal.problem), tr(_STORE), tr("Lose Them")) == tr(_STORE):
                self._store_as()
        return answer == tr("Discard")

    def offer_to_save(self) -> None:
        """Before a review goes back to the program that lent it, with its edits."""
        self.window.setFocus()
        self.host.session.end_gesture()
        self.review.journal.flush()
        if self.review.modified:  # the program may end with the window
            headline = tr("Save your edits to {names}?", names=unsaved_files(self.review))
            details = tr("Either way, they stay in the review that your program holds.")
            if self.ask(headline, details, save := tr("Save"), tr("Not Now")) == save:
                self._save()

    def store_as(self) -> None:
        with self.reporting(tr("The review could not be saved there. It is still open.")):
            self._store_as()

    def save(self) -> None:
        with self.reporting(tr(_FAILED)):
            self._save()

    def save_as(self) -> None:
        with self.reporting(tr(_FAILED)):
            repaired = (owner for owner in self.review.sets if owner.repaired)
            self._save_as(next(repaired, self.review.pair[0]))

    def _store_as(self) -> None:
        journal, first = self.review.journal, self.review.sets[0].source.path
        path = self.ask_path(tr("Save the review as"), first.with_name(first.stem + places.SUFFIX))
        self.job(
            tr("Writing {name}", name=path.name),
            lambda _: journal.store_as(path, replace=True),
            False,
        )
        remember(Request.of([path], {}))
        self.host.session.note_change()
        self.host.say(
            tr("The review now lives in {path}. Move it together with the data.", path=path)
        )

    def _save(self) -> None:
        review, written = self.review, []
        self.host.session.end_gesture()
        for owner in sets_to_save(review):
            try:
                if (in_place := self._save_in_place(owner)) is None:
                    self._save_as(owner, whole=True)
                written += in_place or []
            finally:  # a save that is cancelled too late goes through
                self.host.session.note_change()
        if written:
            one = tr_later("Saved {name}. The original is kept as a .labelproof.bak file.")
            many = tr_later("Saved {count:,} files. Originals are kept as .labelproof.bak files.")
            self.host.say(
                tr(many if written[1:] else one, name=written[0].name, count=len(written))
            )

    def _save_in_place(self, owner: ObjectSet) -> list[Path] | None:
        """Returns the files that changed, or None if the user wants a copy instead."""
        name = owner.path.name
        if not owner.can_save:
            return None
        if owner.repaired and not owner.copy:
            headline = tr("Write these repairs into {name}?", name=name)
            repairs = "\n".join(edit.name for edit in self.review.repairs.applied)
            if self.ask(
                headline, f"{repairs}\n\n{tr(_NO_UNDO)}", tr(_COPY), tr("Write repairs")
            ) == tr(_COPY):
                return None
        self._announce_moves(owner)
        try:
            return self.job(tr("Saving {name}", name=name), partial(self.review.save, True, owner))
        except LossySave as error:
            headline = tr("The format of {name} cannot hold some of your edits.", name=name)
            richer = EXPORTS[owner.richest_format].description
            offer = tr("Nothing was written. This format can hold them: {format}.", format=richer)
            self.ask(headline, "\n".join([*error.losses, "", offer]), tr(_COPY))
        except LabelproofError as error:
            self.ask(tr(_FAILED), str(error), tr(_COPY))
        return None

    def _announce_moves(self, owner: ObjectSet) -> None:
        """Where a class is a folder, saving moves photos."""
        moves = self.job(tr("Preparing to save"), lambda _: self.review.saver.moves(owner))
        if moves:
            lines = [
                f"{old.parent.name}/{old.name}  →  {new.parent.name}/{new.name}"
                for old, new in moves[:_MOVES_LISTED]
            ]
            if more := len(moves) - len(lines):
                lines.append(tr("and {count:,} more", count=more))
            headline = tr_count(
                "Saving moves {count:,} file.", "Saving moves {count:,} files.", len(moves)
            )
            advice = tr("To move them back, undo the edits and save again.")
            self.ask(headline, "\n".join([*lines, "", advice]), tr("Move and Save"))

    def _save_as(self, owner: ObjectSet, whole: bool = False) -> None:
        review, reviewed, latest = (
            self.review,
            self.review.triage.reviewed,
            dict[Wish, Conversion](),
        )

        def drafted(wish: Wish, progress: Progress) -> Conversion:
            """The draft whose losses the dialog showed last is the one that is written."""
            if not (draft := latest.get(wish)):
                latest.clear()
                latest[wish] = draft = (
                    review.curation.subset(reviewed, wish.format, progress)
                    if wish.only_reviewed
                    else review.saver.draft(review.sets[wish.set], wish.format, progress)
                )
            draft.progress = progress  # an earlier one may have been cancelled
            return draft

        def write(progress: Progress) -> None:
            draft, replace = drafted(wish, progress), bool(suffix)
            if wish.only_reviewed:  # a part cannot take the later saves of the whole
                review.saver.refuse_to_overwrite(path)
                draft.write(path, replace, progress, wish.photos)
            else:
                review.saver.save_draft(path, owner, draft, replace, progress, wish.photos)

        self.read_maps()
        dialog = SaveAsDialog(
            self.window,
            [each.name for each in review.sets],
            owner.richest_format,
            lambda wish, progress: losses_of(drafted(wish, progress), wish.photos),
        )
        dialog.sets.setCurrentIndex(owner.number)
        dialog.remark.setText(tr("The window's title will say where later saves go."))
        if 0 < len(reviewed) < len(review.images) and not whole:
            is_audit = bool(review.audit.sample)
            dialog.offer_reviewed(len(reviewed), review.ground_truth.number, is_audit)
        self.run(dialog)
        wish = dialog.wish
        owner, suffix = review.sets[wish.set], EXPORTS[wish.format].suffix
        stem = owner.path.stem.replace(".", "-")
        path = self.ask_path(tr("Save as"), owner.path.with_name(f"{stem}-corrected{suffix}"))
        try:
            self.job(tr("Writing {name}", name=path.name), write)
        finally:
            self.host.session.note_change()
        redirected = tr("Wrote {path}. From now on, Save writes there.", path=path)
        self.host.say(redirected if owner.path == path else tr("Wrote {path}", path=path))

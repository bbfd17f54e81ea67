"""Saving and exporting."""

from functools import partial
from pathlib import Path

from labelproof.data.problems import LabelproofError
from labelproof.data.progress import Progress
from labelproof.data.words import counted
from labelproof.formats import EXPORTS
from labelproof.gui.dialogs.save_as import SaveAsDialog
from labelproof.gui.flows.flow import Flow
from labelproof.report import write_report
from labelproof.review import ObjectSet, Review

_COPY = "Save As…"


class Saving(Flow):
    def settle_edits(self) -> None:
        """Ask about unsaved edits before the review goes. Raises `Cancelled` to keep it."""
        if self.window.open_session and self.review.modified:
            names = " and ".join(owner.path.name for owner in self.review.sets if owner.modified)
            if (
                self.ask(
                    f"Save your edits to {names}?", "They are lost otherwise.", "Save", "Discard"
                )
                == "Save"
            ):
                self._save()

    def save(self) -> None:
        with self.reporting("Saving failed. Your edits are still open."):
            self._save()

    def save_as(self) -> None:
        with self.reporting("Saving failed. Your edits are still open."):
            self._save_as(
                next(
                    (owner for owner in self.review.sets if owner.repaired),
                    self.review.ground_truth,
                )
            )

    def export(self, extension: str) -> None:
        review = self.review
        last = review.pair[-1].path
        with self.reporting("The report could not be written."):
            path = self.ask_path("Export errors", last.with_name(f"{last.stem}-errors{extension}"))
            self.job(f"Writing {path.name}", lambda _: write_report(review, path), can_cancel=False)
            self.window.say(f"Wrote {path}")

    def _save(self) -> None:
        review, written = self.review, []
        self.window.session.end_gesture()
        only_repairs = not review.modified
        for owner in [
            owner for owner in review.sets if owner.modified or (only_repairs and owner.repaired)
        ]:
            try:
                if self._wants_copy(owner):
                    self._save_as(owner)
                else:
                    written += self.job("Saving", partial(_save, review, owner), can_cancel=False)
            except LabelproofError as error:
                self.ask("Saving failed. Your edits are still open.", str(error), _COPY)
                self._save_as(owner)
            self.window.session.note_change()
        if written:
            saved = written[0].name if len(written) == 1 else counted(len(written), "file")
            self.window.say(f"Saved {saved}. Originals are kept as .labelproof.bak files.")

    def _wants_copy(self, owner: ObjectSet) -> bool:
        name = owner.path.name
        if losses := self.job("Checking the edits", lambda _: self.review.losses(owner)):
            return bool(
                self.ask(
                    f"The format of {name} cannot hold some of your edits.",
                    "\n".join(losses),
                    _COPY,
                )
            )
        if owner.repaired and not owner.copy:
            repairs = "\n".join(edit.name for edit in self.review.repairs.applied)
            return (
                self.ask(f"Write these repairs into {name}?", repairs, _COPY, "Write repairs")
                == _COPY
            )
        return False

    def _save_as(self, owner: ObjectSet) -> None:
        review = self.review
        self.job("Reading label maps", lambda progress: review.read_maps(progress=progress))
        self.run(dialog := SaveAsDialog(self.window, review, owner))
        owner, format, suffix = dialog.owner, dialog.format, EXPORTS[dialog.format].suffix
        stem = owner.path.stem.replace(".", "-")
        path = self.ask_path("Save as", owner.path.with_name(f"{stem}-corrected{suffix}"))
        self.job(
            f"Writing {path.name}",
            lambda _: review.save_as(path, owner, format, bool(suffix)),
            False,
        )
        self.window.session.note_change()
        self.window.say(f"Wrote {path}")


def _save(review: Review, owner: ObjectSet, _: Progress) -> list[Path]:
    return review.save(repairs=True, only=owner)

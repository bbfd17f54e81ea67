"""Repairing mismatches, and trying non-maximum suppression."""

from collections.abc import Callable
from functools import partial

from labelproof.data.progress import Progress
from labelproof.gui.dialogs.class_map import ClassMapDialog
from labelproof.gui.dialogs.preview import PreviewDialog
from labelproof.gui.flows.flow import Flow
from labelproof.gui.flows.loading import prepare
from labelproof.review import Review


class Repairing(Flow):
    def preview(self) -> None:
        review = self.review
        repairable = [mismatch for mismatch in review.repairs.mismatches if mismatch.apply]

        def repaired(progress: Progress) -> Review:
            trial = review.copy()
            for mismatch in repairable:
                trial.repairs.apply(mismatch)
            prepare(trial, trial.task, progress)
            return trial

        with self.reporting("The repair could not be tried."):
            remedy = "; ".join(mismatch.repair or "" for mismatch in repairable)
            readings = {"As written": review, remedy: self.job("Trying the repair", repaired)}
            message, image = " ".join(m.message for m in repairable), repairable[0].example_image
            self.run(
                PreviewDialog(
                    self.window, "Repair the mismatch?", message, readings, image, ["", "Repair"]
                )
            )
            self.repair()

    def repair(self) -> None:
        self._change("Repairing", lambda review, _: review.repairs.apply_all())

    def map_classes(self) -> None:
        review = self.review
        with self.reporting("The classes could not be compared."):
            suggestions = self.job("Comparing classes", lambda _: review.repairs.suggest_classes())
            self.run(dialog := ClassMapDialog(self.window, review.classes, suggestions))
            mapping = dialog.mapping
            self._change("Mapping classes", lambda review, _: review.repairs.map_classes(mapping))

    def preview_suppression(self, iou: float) -> None:
        with self.reporting("Suppression could not be tried."):
            found = self.job("Trying NMS", partial(self.review.repairs.preview_suppression, iou))
            self.window.page.errors.suppression.show_preview(found)

    def suppress(self, iou: float) -> None:
        self._change(
            "Applying NMS", lambda review, progress: review.repairs.suppress(iou, progress)
        )

    def _change(self, title: str, change: Callable[[Review, Progress], None]) -> None:
        session, review, steps = self.window.session, self.review, len(self.review.history.done)
        with self.reporting(f"{title} failed."):
            session.finish_refreshing()
            session.edit_in_job(title, partial(change, review))
            if len(review.history.done) > steps:
                self.window.say(
                    "Done, in this review only: the files are as they were. Ctrl+Z undoes it."
                )
        session.note_rescored()

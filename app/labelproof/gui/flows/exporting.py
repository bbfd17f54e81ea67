"""Exporting reports and pictures."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer
from PySide6.QtWidgets import QApplication

from labelproof.data.words import counted
from labelproof.formats import EXPORTS, write_atomically
from labelproof.gui.dialogs.report import ReportDialog
from labelproof.gui.dialogs.save_as import SaveAsDialog
from labelproof.gui.flows.flow import Flow


class Exporting(Flow):
    """The writers are imported when needed, which keeps the start short."""

    def report(self) -> None:
        from labelproof.report.writing import write_report

        review, panels = self.review, self.window.page.errors
        panels.catch_up()
        table, last = panels.table, review.pair[-1].path
        mixed = table and len(review.sets) > 2 and table.listing.models_of(table.errors) is not None
        listed = table and not mixed and f"{table.listing.title}, {len(table.order):,}"
        with self.reporting("The report could not be written."):
            self.run(dialog := ReportDialog(self.window, listed or None, None))
            errors = table.errors[table.order] if table and dialog.scope.currentIndex() else None
            name, since = f"{last.stem}-report{dialog.kinds.currentData()}", dialog.since
            path = self.ask_path("Export a report", last.with_name(name))
            work = partial(write_report, review, path, errors, since)
            if warnings := self.job(f"Writing {path.name}", work):
                headline = "The two reports were not made alike."
                self.ask(headline, "\n".join(warnings), "OK", can_cancel=False)
            self.window.say(f"Wrote {path}")

    def feedback(self) -> None:
        from labelproof.report.feedback import feedback_names, write_feedback

        review, annotator = self.review, self.review.pair[-1]
        (name,) = feedback_names([annotator])
        with self.reporting("The feedback could not be written."):
            self.run(dialog := ReportDialog(self.window, None, f"Feedback for {annotator.name}"))
            since = dialog.since
            path = self.ask_path("Export feedback", annotator.path.with_name(f"{name}.html"))
            self.job(
                f"Writing {path.name}", partial(write_feedback, review, annotator, path, since)
            )
            self.window.say(f"Wrote {path}")

    def consensus(self) -> None:
        consensus = self.review.team.consensus
        with self.reporting("The consensus could not be written."):
            self.read_maps()
            if left_open := self.job("Counting disputes", lambda _: consensus.left_open):
                self.ask("Export before every dispute is settled?", left_open, "Export")
            names, richest = ["The consensus"], consensus.richest_format
            self.run(
                dialog := SaveAsDialog(
                    self.window, names, 0, richest, lambda _, *asked: consensus.losses(*asked)
                )
            )
            format, suffix = dialog.format, EXPORTS[dialog.format].suffix
            beside = self.review.pair[-1].path.with_name(f"consensus{suffix}")
            path = self.ask_path("Export the consensus", beside)
            count = self.job(
                f"Writing {path.name}", partial(consensus.write, path, format, bool(suffix))
            )
            self.window.say(f"Wrote {counted(count, 'object')} to {path}")

    def picture(self) -> None:
        review, png = self.review, QBuffer()
        self.window.page.canvas.picture().save(png, "PNG")
        name = f"{Path(review.images.names[self.window.session.image]).stem}-overlay.png"
        with self.reporting("The picture could not be written."):
            path = self.ask_path("Export the canvas", review.pair[-1].path.with_name(name))
            review.refuse_to_overwrite(path)
            write_atomically(path, bytes(png.data().data()))
            self.window.say(f"Wrote {path}")

    def copy_picture(self) -> None:
        QApplication.clipboard().setPixmap(self.window.page.canvas.picture())
        self.window.say("The canvas is on the clipboard.")

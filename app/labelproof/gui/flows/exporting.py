"""Exporting reports and pictures."""

from pathlib import Path

from PySide6.QtCore import QBuffer
from PySide6.QtWidgets import QApplication

from labelproof.formats import write_atomically
from labelproof.gui.dialogs.report import ReportDialog
from labelproof.gui.flows.flow import Flow
from labelproof.report import write_report


class Exporting(Flow):
    def report(self) -> None:
        review, panels = self.review, self.window.page.errors
        self.window.session.refresh_now()
        table, last = panels.table, review.pair[-1].path
        mixed = table and len(review.sets) > 2 and table.listing.models_of(table.errors) is not None
        listed = table and not mixed and f"{table.listing.title}, {len(table.order):,}"
        with self.reporting("The report could not be written."):
            self.run(dialog := ReportDialog(self.window, listed or None))
            errors = table.errors[table.order] if table and dialog.scope.currentIndex() else None
            name, since = f"{last.stem}-report{dialog.kinds.currentData()}", dialog.since
            path = self.ask_path("Export a report", last.with_name(name))
            self.job(
                f"Writing {path.name}",
                lambda progress: write_report(review, path, errors, since, progress),
            )
            self.window.say(f"Wrote {path}")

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

"""Exporting reports and pictures."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QWidget,
)

from labelproof.data.words import tr, tr_count, tr_later
from labelproof.formats import EXPORTS, write_atomically
from labelproof.gui.flows.flow import Flow
from labelproof.gui.flows.save_flow import SaveAsDialog
from labelproof.gui.panels.error_panels import ErrorPanels
from labelproof.gui.widgets import Form, button, column, dialog_buttons, label, row

_KINDS = {
    ".html": tr_later("HTML: one page with crops, to mail or print"),
    ".zip": tr_later("Zip: a page with a picture of every error"),
    ".md": tr_later("Markdown: a summary for a pull request"),
    ".csv": tr_later("CSV: one row per error, for spreadsheets"),
    ".json": tr_later("JSON: everything, for programs and later comparisons"),
}


class ReportDialog(QDialog):
    def __init__(self, parent: QWidget, current_list: str | None, only: str | None) -> None:
        """`only` is the title of a report that is a page, and whose errors are not to be chosen."""
        super().__init__(parent)
        self.setWindowTitle(tr("Export a report"))
        self.kinds, self.scope = QComboBox(), QComboBox()
        for suffix, text in [*_KINDS.items()][: 2 if only else None]:
            self.kinds.addItem(tr(text), suffix)
        self.scope.addItem(tr("Every error"))
        if current_list:
            self.scope.addItem(tr("The list as it is filtered now ({list})", list=current_list))
        self.earlier = QLineEdit(placeholderText=tr("Optional: an earlier JSON report"))
        self.earlier.setToolTip(tr("Errors are then marked as fixed, still open or new."))
        form = Form()
        form.add(tr("Format"), self.kinds)
        if not only:
            form.add(tr("Errors"), self.scope)
        form.add(tr("Compare with"), row(self.earlier, button(tr("File…"), self._pick_earlier)))
        footer, self.continue_button = dialog_buttons(self, tr("Export…"))
        self.setLayout(
            column(
                label(only or tr("Export a report"), "heading"),
                form,
                footer,
                margins=(22, 20),
                spacing=16,
            )
        )
        self.setMinimumWidth(560)

    @property
    def since(self) -> Path | None:
        return Path(text) if (text := self.earlier.text().strip()) else None

    def _pick_earlier(self) -> None:
        if path := QFileDialog.getOpenFileName(self, tr("An earlier report"), "", "*.json")[0]:
            self.earlier.setText(path)


class ExportFlow(Flow):
    """The writers are imported when needed, which keeps the start short."""

    def report(self, panels: ErrorPanels) -> None:
        from labelproof.report.writing import write_report

        review = self.review
        panels.catch_up()
        table, last = panels.table, review.pair[-1].path
        mixed = table and len(review.sets) > 2 and table.errors.models is not None
        listed = table and not mixed and f"{table.listing.title}, {len(table.order):,}"
        with self.reporting(tr("The report could not be written.")):
            self.run(dialog := ReportDialog(self.window, listed or None, None))
            errors = table.errors[table.order] if table and dialog.scope.currentIndex() else None
            filters = [table.listing.title, panels.filters.description] if table else []
            filter_name = ", ".join(filter(None, filters))
            name, since = f"{last.stem}-report{dialog.kinds.currentData()}", dialog.since
            path = self.ask_path(tr("Export a report"), last.with_name(name))
            work = partial(write_report, review, path, errors, since, filter_name=filter_name)
            if warnings := self.job(tr("Writing {name}", name=path.name), work):
                headline = tr("The two reports were not made alike.")
                self.ask(headline, "\n".join(warnings), tr("OK"), can_cancel=False)
            self.host.say(tr("Wrote {path}", path=path))

    def feedback(self) -> None:
        from labelproof.report.feedback import feedback_names, write_feedback

        review, annotator = self.review, self.review.pair[-1]
        (name,) = feedback_names([annotator])
        with self.reporting(tr("The feedback could not be written.")):
            self.run(
                dialog := ReportDialog(
                    self.window, None, tr("Feedback for {name}", name=annotator.name)
                )
            )
            since, name = dialog.since, name + dialog.kinds.currentData()
            path = self.ask_path(tr("Export feedback"), annotator.path.with_name(name))
            self.job(
                tr("Writing {name}", name=path.name),
                partial(write_feedback, review, annotator, path, since),
            )
            self.host.say(tr("Wrote {path}", path=path))

    def consensus(self) -> None:
        consensus = self.review.team.consensus
        with self.reporting(tr("The consensus could not be written.")):
            self.read_maps()
            if left_open := self.job(tr("Counting disputes"), lambda _: consensus.left_open):
                question = (
                    tr("Export before every dispute is settled?")
                    if consensus.with_open_disputes
                    else tr("Export only the settled images?")
                )
                self.ask(question, left_open, tr("Export"))
            names, richest = [tr("The consensus")], consensus.richest_format
            dialog = SaveAsDialog(
                self.window, names, richest, lambda wish, step: consensus.losses(wish.format, step)
            )
            dialog.form.setRowVisible(dialog.photos, False)
            self.run(dialog)
            format, suffix = dialog.wish.format, EXPORTS[dialog.wish.format].suffix
            beside = self.review.pair[-1].path.with_name(f"consensus{suffix}")
            path = self.ask_path(tr("Export the consensus"), beside)
            count = self.job(
                tr("Writing {name}", name=path.name),
                partial(consensus.write, path, format, bool(suffix)),
            )
            self.host.say(
                tr_count(
                    "Wrote {count:,} object to {path}",
                    "Wrote {count:,} objects to {path}",
                    count,
                    path=path,
                )
            )

    def picture(self, picture: QPixmap) -> None:
        review, png = self.review, QBuffer()
        picture.save(png, "PNG")
        name = f"{Path(review.images.names[self.host.session.image]).stem}-overlay.png"
        with self.reporting(tr("The picture could not be written.")):
            path = self.ask_path(tr("Export the canvas"), review.pair[-1].path.with_name(name))
            review.saver.refuse_to_overwrite(path)
            write_atomically(path, bytes(png.data().data()))
            self.host.say(tr("Wrote {path}", path=path))

    def copy_picture(self, picture: QPixmap) -> None:
        QApplication.clipboard().setPixmap(picture)
        self.host.say(tr("The canvas is on the clipboard."))

"""Exporting what annotators have to fix."""

from functools import partial
from itertools import count
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from labelproof.data.words import tr, tr_count
from labelproof.gui.flows.flow import Flow


class ReworkFlow(Flow):
    def export(self) -> None:
        from labelproof.report.rework_files import TOOLS, write_rework_files

        review = self.review
        with self.reporting(tr("The rework could not be written.")):
            self.read_maps()
            mistakes = len(self.job(tr("Listing the mistakes"), lambda _: review.audit.rework()))
            if not mistakes:
                self.host.say(tr("There is nothing to rework. Flag or correct some labels first."))
                return
            headline = tr_count("Export {count:,} mistake", "Export {count:,} mistakes", mistakes)
            details = tr(
                "You get a page with pictures and a table. The labels as they were delivered can "
                "go with them, with a box around each mistake."
            )
            answers = [tr("With labels for {tool}", tool=title) for title in TOOLS.values()]
            tool = [*TOOLS, None][self.choose(headline, details, [*answers, tr("Without labels")])]
            folder = self._new_folder()
            work = partial(write_rework_files, review, folder, tool)
            if losses := self.job(tr("Writing {name}", name=folder.name), work):
                headline = tr("That tool's files cannot hold everything.")
                self.ask(headline, "\n".join(losses), tr("OK"), can_cancel=False)
            self.host.say(tr("Wrote {path}", path=folder))

    def _new_folder(self) -> Path:
        """Inside the one that the user chooses."""
        start = str(self.review.audit.sets[0].path.parent)
        dialog = QFileDialog(self.window, tr("Choose where to put the rework"), start)
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        self.run(dialog)
        parent = Path(dialog.selectedFiles()[0])
        folders = (parent / (f"rework-{n}" if n > 1 else "rework") for n in count(1))
        return next(folder for folder in folders if not folder.exists())

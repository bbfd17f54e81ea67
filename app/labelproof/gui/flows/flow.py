"""What all flows share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QListWidget, QMessageBox, QWidget

from labelproof.data.problems import LabelproofError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.gui.jobs import Cancelled, Result, breathe, run_job
from labelproof.gui.session import Session
from labelproof.gui.widgets import column, dialog_buttons, dispose, label, message_box
from labelproof.review import Review


def unsaved_files(review: Review) -> str:
    return ", ".join(dict.fromkeys(owner.path.name for owner in review.sets if owner.modified))


class ChoiceDialog(QDialog):
    """A question whose answers are too long or too many for buttons."""

    def __init__(self, parent: QWidget, headline: str, details: str, answers: list[str]) -> None:
        super().__init__(parent)
        self.setWindowTitle(headline)
        self.answers = QListWidget()
        self.answers.setWordWrap(True)
        self.answers.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.answers.addItems(answers)
        self.answers.setCurrentRow(0)
        self.answers.doubleClicked.connect(self.accept)
        footer, self.continue_button = dialog_buttons(self, tr("Continue"))
        parts = label(headline, "heading"), label(details, wrap=True), self.answers, footer
        self.setLayout(column(*parts, margins=(20, 18), spacing=12))
        self.resize(600, 200 + 44 * min(len(answers), 7))


class Host(Protocol):
    """What a flow needs of the window."""

    @property
    def open_session(self) -> Session | None: ...
    @property
    def session(self) -> Session: ...
    def window(self) -> QWidget: ...
    def say(self, message: str) -> None: ...
    def show_review(self, review: Review | None, title: str) -> None: ...


class Flow:
    def __init__(self, host: Host) -> None:
        self.host = host

    @property
    def window(self) -> QWidget:
        """The parent of its dialogs."""
        return self.host.window()

    @property
    def review(self) -> Review:
        return self.host.session.review

    @contextmanager
    def reporting(self, headline: str) -> Iterator[None]:
        """Ends quietly when the user cancels, and with a message when something fails."""
        try:
            yield
        except Cancelled:
            pass
        except (LabelproofError, OSError) as error:
            self.ask(headline, str(error), tr("OK"), can_cancel=False)

    def job(
        self, title: str, work: Callable[[Progress], Result], can_cancel: bool = True
    ) -> Result:
        if session := self.host.open_session:
            breathe()
            session.finish_refreshing()
        return run_job(self.window, title, work, can_cancel)

    def read_maps(self) -> None:
        self.job(
            tr("Reading label maps"), lambda progress: self.review.read_maps(progress=progress)
        )

    def run(self, dialog: QDialog) -> None:
        accepted = dialog.exec()
        dispose(dialog)
        if not accepted:
            raise Cancelled

    def ask(self, headline: str, details: str, *answers: str, can_cancel: bool = True) -> str:
        """The answer that the user chose. The first is the default."""
        box = message_box(self.window, headline, details)
        buttons = [box.addButton(text, QMessageBox.ButtonRole.YesRole) for text in answers]
        box.setDefaultButton(buttons[0])
        box.setEscapeButton(
            box.addButton(tr("Cancel"), QMessageBox.ButtonRole.RejectRole)
            if can_cancel
            else buttons[0]
        )
        box.exec()
        box.deleteLater()
        for text, each in zip(answers, buttons, strict=True):
            if box.clickedButton() is each:
                return text
        raise Cancelled

    def choose(self, headline: str, details: str, answers: list[str]) -> int:
        self.run(dialog := ChoiceDialog(self.window, headline, details, answers))
        return dialog.answers.currentRow()

    def ask_source(self, headline: str, details: str, is_optional: bool = False) -> str | None:
        """A file or a folder to read, or None to go on without one."""
        modes = {
            tr("Choose a File…"): QFileDialog.FileMode.ExistingFile,
            tr("Choose a Folder…"): QFileDialog.FileMode.Directory,
        }
        answer = self.ask(headline, details, *modes, *[tr("Go On Without It")] * is_optional)
        if answer not in modes:
            return None
        dialog = QFileDialog(self.window, headline)
        dialog.setFileMode(modes[answer])
        self.run(dialog)
        return dialog.selectedFiles()[0]

    def ask_path(self, title: str, suggested: Path) -> Path:
        """Where to write. The dialog itself asks before an existing file is chosen."""
        dialog = QFileDialog(self.window, title, str(suggested), f"*{suggested.suffix}")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suggested.suffix)
        self.run(dialog)
        return Path(dialog.selectedFiles()[0])

"""Opening, saving and exporting. Whatever fails says why and leaves the open work as it was."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QFileDialog, QMessageBox

from labelproof.data.problems import AmbiguousFormat, LabelproofError
from labelproof.data.progress import Progress
from labelproof.data.words import counted
from labelproof.gui.jobs import Cancelled, run_job
from labelproof.gui.open_dialog import OpenDialog
from labelproof.gui.recent import Request, remember
from labelproof.gui.widgets import message_box
from labelproof.report import write_report
from labelproof.review import ObjectSet, Review, open_review

if TYPE_CHECKING:
    from labelproof.gui.window import MainWindow

_Button = QMessageBox.StandardButton


class Files:
    def __init__(self, window: "MainWindow") -> None:
        self._window = window
        self._request: Request | None = None
        self._demo_folder: TemporaryDirectory[str] | None = None

    def ask_and_open(self, dropped: Sequence[Path] = ()) -> None:
        previous = self._request if self._window.open_session and len(dropped) < 2 else None
        dialog = OpenDialog(self._window, previous)
        dialog.add_paths(list(dropped))
        while dialog.exec() and not self.open(dialog.request):
            pass  # the dialog comes back as it was, to be corrected
        dialog.deleteLater()

    def open(self, request: Request) -> bool:
        return self.may_close() and self._open(request)

    def _open(self, request: Request) -> bool:
        with self._reporting("The files could not be opened."):
            try:
                review = run_job(self._window, f"Opening {request.title}", partial(_load, request))
            except AmbiguousFormat as unclear:
                option = "pred_format" if unclear.side else "gt_format"
                chosen = self._ask_format(unclear)
                return self._open(Request(request.paths, request.options | {option: chosen}))
            remember(request)
            self._show(review, request, request.title)
            return True
        return False

    def open_demo(self) -> None:
        if not self.may_close():
            return
        folder = TemporaryDirectory(prefix="labelproof-demo-")

        def write_and_load(progress: Progress) -> Review:
            from labelproof.demo import write_demo

            demo = write_demo(Path(folder.name), progress=progress)
            options = {"images": demo.images, "task": "boxes"}
            return _load(Request.of([demo.ground_truth, demo.predictions], options), progress)

        with self._reporting("The demo could not be opened."):
            self._show(run_job(self._window, "Opening the demo", write_and_load), None, "Demo")
            folder, self._demo_folder = self._demo_folder or folder, folder
            self._window.say(
                "This demo is generated and temporary. Press Tab to go through its errors."
            )
        if folder is not self._demo_folder:
            folder.cleanup()

    def close_review(self) -> bool:
        if not self.may_close():
            return False
        self.discard_review()
        return True

    def discard_review(self) -> None:
        self._show(None, None, "")

    def may_close(self) -> bool:
        """Ask about unsaved edits. False if the user wants to stay."""
        session = self._window.open_session
        if session is None or not session.review.modified:
            return True
        names = " and ".join(owner.path.name for owner in session.review.sets if owner.modified)
        box = message_box(self._window, f"Save your edits to {names}?", "They are lost otherwise.")
        box.setStandardButtons(_Button.Save | _Button.Discard | _Button.Cancel)
        box.setDefaultButton(_Button.Save)
        answer = box.exec()
        return self.save() if answer == _Button.Save else answer == _Button.Discard

    def save(self) -> bool:
        review = self._window.session.review
        for owner in review.sets:
            if losses := review.losses(owner):
                headline = f"The format of {owner.path.name} cannot hold some of your edits."
                if not self._offer_copy(owner, headline, "\n".join(losses)):
                    return False
        try:
            written = run_job(self._window, "Saving", lambda _: review.save(), can_cancel=False)
        except LabelproofError as error:
            owner = next(owner for owner in review.sets if owner.modified)
            return (
                self._offer_copy(owner, "Saving failed. Your edits are still open.", str(error))
                and self.save()
            )
        finally:
            self._window.session.note_change()
        if written:
            saved = written[0].name if len(written) == 1 else counted(len(written), "file")
            self._window.say(f"Saved {saved}. Originals are kept as .labelproof.bak files.")
        return True

    def save_as(self, owner: ObjectSet | None = None) -> bool:
        review = self._window.session.review
        chosen = review.ground_truth if owner is None else owner
        return self._write(
            chosen.path.with_name(f"{chosen.path.stem}-corrected.json"),
            "Save as COCO",
            lambda path: review.save_as(path, chosen),
        )

    def export(self, extension: str) -> bool:
        review = self._window.session.review
        last = review.sets[-1].path
        suggested = last.with_name(f"{last.stem}-errors{extension}")
        return self._write(suggested, "Export errors", partial(write_report, review))

    def switch_task(self, task: str) -> None:
        session = self._window.session
        with self._reporting(f"The files could not be scored as {task}."):
            run_job(self._window, f"Scoring {task}", partial(_score, session.review, task))
        self._window.show_review(session.review, self._window.title)

    def _write(self, suggested: Path, title: str, write: Callable[[Path], object]) -> bool:
        dialog = QFileDialog(self._window, title, str(suggested), f"*{suggested.suffix}")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suggested.suffix)
        chosen = dialog.selectedFiles() if dialog.exec() else []
        dialog.deleteLater()
        with self._reporting("The file could not be written."):
            for path in map(Path, chosen):
                run_job(
                    self._window,
                    f"Writing {path.name}",
                    partial(_ignoring_progress, write, path),
                    False,
                )
                self._window.session.note_change()
                self._window.say(f"Wrote {path}")
                return True
        return False

    def _offer_copy(self, owner: ObjectSet, headline: str, details: str) -> bool:
        box = message_box(self._window, headline, details)
        copy = box.addButton("Save As…", QMessageBox.ButtonRole.AcceptRole)
        box.addButton(_Button.Cancel)
        box.exec()
        return box.clickedButton() is copy and self.save_as(owner)

    def _ask_format(self, unclear: AmbiguousFormat) -> str:
        box = message_box(
            self._window, "Which layout do these files have?", str(unclear).partition(" Choose ")[0]
        )
        role = QMessageBox.ButtonRole.AcceptRole
        names = {box.addButton(text, role): name for name, text in unclear.choices.items()}
        box.addButton(_Button.Cancel)
        box.exec()
        for offered, name in names.items():
            if box.clickedButton() is offered:
                return name
        raise Cancelled

    def _show(self, review: Review | None, request: Request | None, title: str) -> None:
        self._request = request
        self._window.show_review(review, title)
        if self._demo_folder:
            self._demo_folder.cleanup()
            self._demo_folder = None

    @contextmanager
    def _reporting(self, headline: str) -> Iterator[None]:
        try:
            yield
        except Cancelled:
            pass
        except (LabelproofError, OSError) as error:
            message_box(self._window, headline, str(error)).exec()


def _load(request: Request, progress: Progress) -> Review:
    """The window shows mismatches instead of refusing them."""
    options: dict[str, Any] = {**request.options, "as_is": True, "lazy": True, "progress": progress}
    review = open_review(*request.paths, **options)
    review.scanner.with_patches = "semantic" in review.tasks
    _score(review, review.task, progress)
    return review


def _score(review: Review, task: str, progress: Progress) -> None:
    """Do here what the window would otherwise wait for."""
    review.set_task(task, progress)
    _ = review.findings, review.opening_figures


def _ignoring_progress(write: Callable[[Path], object], path: Path, _: Progress) -> None:
    write(path)

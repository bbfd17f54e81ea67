"""Looking at the labels' pixels in the background, and the lists that are ordered by looks."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Event

import numpy as np
from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QMessageBox, QProgressBar, QWidget

from labelproof.data.arrays import Floats, descending_order
from labelproof.data.problems import LabelproofError
from labelproof.data.progress import Progress
from labelproof.data.words import tr, tr_count, tr_later
from labelproof.formats.embeddings import VisionModel
from labelproof.gui.command import Need
from labelproof.gui.jobs import Background, Cancelled, Later
from labelproof.gui.panels.listings import Listing, on_image
from labelproof.gui.recent import settings
from labelproof.gui.session import Session
from labelproof.gui.widgets import ShortLabel, button, message_box, row, show_progress
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.outcomes import Errors
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.suspects.looks import Sight
from labelproof.review import Review

_POLL = 200  # ms
_MODEL_SETTING = "vision_model"


class LookBar(QWidget):
    looked = Signal()

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session, self._stop = session, Event()
        self._work: Future[Sight] | None = None
        self._state: tuple[str, float | None] = "", None
        self.text, self._bar = ShortLabel("muted"), QProgressBar(textVisible=False)
        self._bar.setFixedWidth(120)
        self.look_button = button(tr("Look at the Pixels"), self.start)
        self.load_button = button(tr("Load Embeddings…"), self.load)
        self.stop_button = button(tr("Stop"), lambda: self._stop.set())
        parts = self._bar, self.stop_button, self.look_button, self.load_button
        self.setLayout(layout := row(self.text, *parts, margins=(8, 0)))
        layout.setStretch(0, 1)
        self._background, finish = Background(self), Later(self, self._finish)
        self._background.finished.connect(lambda: finish.start(0))
        self._timer = QTimer(self, interval=_POLL)
        self._timer.timeout.connect(self._show)
        stop = self._stop
        session.destroyed.connect(lambda: stop.set())
        self._show()

    def start(self) -> None:
        """Asks before the model is downloaded. What was done before is not done again."""
        session, appearance = self._session, self._session.review.appearance
        model = VisionModel(str(settings().value(_MODEL_SETTING, "")))

        def prepare(progress: Progress) -> bool:
            session.review.read_maps(progress=progress)
            return model.is_at_hand

        try:
            if not self._work:
                appearance.looking(model)  # it fails without photos, before any question
                is_at_hand = session.job(tr("Finding the model"), prepare)
                self._run(appearance.looking(model if is_at_hand else self._agreed(model)))
        except Cancelled:
            pass
        except LabelproofError as error:
            self._fail(error)

    def load(self) -> None:
        session, kinds = self._session, tr("Embeddings (*.npy *.npz)")
        folder = str(session.review.ground_truth.path.parent)
        path, _ = QFileDialog.getOpenFileName(self, tr("Load Embeddings"), folder, kinds)
        try:
            if path:
                load = session.review.appearance.load
                session.job(tr("Reading the embeddings"), lambda progress: load(path, progress))
                self._announce()
        except Cancelled:
            pass
        except LabelproofError as error:
            self._fail(error)

    def _agreed(self, model: VisionModel) -> VisionModel:
        box = message_box(self, tr("Download the model?"), model.download_notice)
        download = box.addButton(tr("Download"), QMessageBox.ButtonRole.AcceptRole)
        choose = box.addButton(tr("Choose Its Folder…"), QMessageBox.ButtonRole.ActionRole)
        box.setDefaultButton(box.addButton(tr("Cancel"), QMessageBox.ButtonRole.RejectRole))
        box.exec()
        box.deleteLater()
        if box.clickedButton() is download:
            return VisionModel(model.name, download=True)
        if box.clickedButton() is choose and (folder := QFileDialog.getExistingDirectory(self)):
            settings().setValue(_MODEL_SETTING, folder)
            return VisionModel(folder)
        raise Cancelled

    def _run(self, work: Callable[[Progress], Sight]) -> None:
        def progress(step: str, done: float | None) -> None:
            if stop.is_set():
                raise Cancelled
            self._state = step, done

        (stop := self._stop).clear()
        self._work = self._background.start(work, progress)
        self._timer.start()
        self._show()

    def _finish(self) -> None:
        work, self._work = self._work, None
        self._timer.stop()
        try:
            if work:
                self._session.review.appearance.take(work.result())
                self._announce()
        except Cancelled:
            self._session.said.emit(tr("Stopped. Looking again goes on from here."))
        except LabelproofError as error:
            settings().remove(_MODEL_SETTING)  # so that another folder can be chosen
            self._fail(error)
        self._show()

    def _announce(self) -> None:
        self._show()
        self._session.said.emit(self._summary())
        self.looked.emit()
        self._session.view_changed.emit()  # more commands apply now

    def _fail(self, error: LabelproofError) -> None:
        box = message_box(self, tr("The pixels could not be looked at."), str(error))
        box.exec()
        box.deleteLater()

    def _summary(self) -> str:
        if sight := self._session.review.appearance.sight:
            return tr_count(
                "The suspects take in the looks of {count:,} label.",
                "The suspects take in the looks of {count:,} labels.",
                len(sight.rows),
            )
        return tr(
            "A vision model can find wrong classes and outliers, with or without predictions."
        )

    def _show(self) -> None:
        is_busy, (step, done) = self._work is not None, self._state
        self.text.setText(f"{step or tr('Starting')}…" if is_busy else self._summary())
        show_progress(self._bar, round(1000 * (done or 0)), 1000)
        for part in (self._bar, self.stop_button, self.look_button, self.load_button):
            part.setVisible(is_busy == (part in (self._bar, self.stop_button)))


LOOKED = Need(
    lambda session: session.review.appearance.is_ready,
    tr_later("First look at the pixels, on the Suspects tab."),
)
ONE_LABEL = Need(
    lambda session: session.selection and session.selection[0].owner is session.review.ground_truth,
    tr_later("Select a label first."),
)


def show_odd_ones(session: Session, show: Callable[[Listing], None]) -> None:
    _show(session, show, tr("Odd ones first"), session.review.appearance.oddness)


def show_similar(session: Session, show: Callable[[Listing], None]) -> None:
    label = session.selection[0]
    title = tr("Like {label} #{id}", label=label.label, id=label.cited)
    _show(session, show, title, lambda: session.review.appearance.likeness(label.id))


def _show(
    session: Session, show: Callable[[Listing], None], title: str, measure: Callable[[], Floats]
) -> None:
    try:
        values = session.job(
            tr("Comparing the labels' looks"), lambda _: measure(), can_cancel=False
        )
    except LabelproofError as error:
        session.refuse(str(error))
    else:
        show(_ordered(session.review, title, values))
        session.set_view(gallery=True)


def _ordered(review: Review, title: str, values: Floats) -> Listing:
    """The labels with the highest values first. The order stays through edits."""
    rows = np.flatnonzero(~np.isnan(values))
    rows = rows[descending_order(values[rows])]

    def read(comparison: Comparison, image: int | None) -> Errors:
        labels = review.ground_truth.annotations
        here = rows[rows < len(labels.objects)]  # another set may be the ground truth by now
        return on_image(
            comparison.listed(TRUTH, here[~labels.objects.has(labels.absent, here)]), image
        )

    unjudged = {"verdict", "kind", "reason"} if review.predictions is None else set()
    hidden = {"score", "iou", *unjudged}
    return Listing(review, "by_looks", title, read, hidden=hidden, errors_only=False)

"""The main window, with its start page and status bar."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDropEvent,
    QKeySequence,
)
from PySide6.QtWidgets import (
    QMainWindow,
    QProgressBar,
    QStackedWidget,
    QWidget,
)
from shiboken6 import Shiboken

from labelproof.data.words import tr, tr_later
from labelproof.gui.actions import Actions
from labelproof.gui.audit.audit_flow import AuditFlow
from labelproof.gui.flows.dataset_flow import DatasetFlow
from labelproof.gui.flows.export_flow import ExportFlow
from labelproof.gui.flows.open_dialog import Job, dropped_paths
from labelproof.gui.flows.open_flow import OpenFlow
from labelproof.gui.flows.repair_flow import RepairFlow
from labelproof.gui.flows.save_flow import SaveFlow, save_targets
from labelproof.gui.flows.threshold_flow import ThresholdFlow
from labelproof.gui.icons import verdict_caption
from labelproof.gui.key_dialogs import KeysDialog, RebindDialog
from labelproof.gui.panels.error_table import ErrorTable
from labelproof.gui.recent import remember_view, remembered_view, settings
from labelproof.gui.review_page import ReviewPage
from labelproof.gui.session import Session
from labelproof.gui.start_page import StartPage
from labelproof.gui.theme import apply_theme, system_is_light
from labelproof.gui.widgets import (
    ShortLabel,
    dispose,
    label,
    row,
    show_progress,
    tooltip,
)
from labelproof.review import Review

_GALLERY_HINT = tr_later(
    "Shift or Ctrl chooses several, for a verdict or an edit. Enter opens the image."
)


class TriageProgress(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._bar, self.text = QProgressBar(textVisible=False), label(role="muted")
        self._bar.setFixedWidth(70)
        self.setLayout(row(self._bar, self.text, spacing=0))

    def follow(self, session: Session, table: ErrorTable | None) -> None:
        review = session.review
        counts = review.triage.counts()
        judged = sum(counts.values())
        left = table.unjudged if table else 0
        show_progress(self._bar, judged, judged + left)
        verdicts = tr("{judged:,} judged", judged=judged)
        if table and table.listing.errors_only:
            verdicts = tr(
                "{judged:,} judged, {left:,} to go in this list", judged=judged, left=left
            )
        done, total = len(review.triage.reviewed), len(review.images)
        images = tr("{done:,} of {total:,} images reviewed", done=done, total=total)
        self.text.setText(f"{verdicts}  ·  {images}")
        lines = (f"{verdict_caption(verdict, review)}: {n:,}" for verdict, n in counts.items())
        self.setToolTip(tooltip("\n".join(lines)))


class MainWindow(QMainWindow):
    closed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.is_light: bool = bool(settings().value("light", system_is_light(), bool))
        apply_theme(self.is_light)
        self._page: ReviewPage | None = None
        self.saving: SaveFlow = SaveFlow(self)
        self.opening: OpenFlow = OpenFlow(self, self.saving)
        self.exporting: ExportFlow = ExportFlow(self)
        self.repairing: RepairFlow = RepairFlow(self)
        self.auditing: AuditFlow = AuditFlow(self, self.opening)
        self.dataset: DatasetFlow = DatasetFlow(self)
        self.tuning: ThresholdFlow = ThresholdFlow(self)
        self._actions = Actions(self, self)
        self._actions.guard.said.connect(self.say)
        self.commands = self._actions.by_name
        self.start_page = StartPage(self.opening)
        self.start_page.job_chosen.connect(self._start_job)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.start_page)
        self.setCentralWidget(self._pages)
        self._hint, self._image_name = ShortLabel("muted"), label(role="muted")
        self.progress = TriageProgress()
        self.statusBar().addWidget(self._hint, 1)
        self.statusBar().addPermanentWidget(self.progress)
        self.statusBar().addPermanentWidget(self._image_name)
        self.statusBar().setSizeGripEnabled(False)
        self.setAcceptDrops(True)
        self.resize(self.screen().availableSize() * 0.9)
        self.show_review(None, "")

    @property
    def page(self) -> ReviewPage:
        assert self._page is not None, "no review is open"
        return self._page

    @property
    def session(self) -> Session:
        return self.page.session

    @property
    def open_session(self) -> Session | None:
        return self._page.session if self._page else None

    def show_review(self, review: Review | None, title: str) -> None:
        earlier = self.open_session
        self._close_page()
        self._title = title
        self._actions.offer_tools(review)
        self.statusBar().setVisible(review is not None)
        if review is None:
            self._pages.setCurrentWidget(self.start_page)
            self.start_page.open_button.setFocus()
        else:
            self._open_page(review, earlier if earlier and earlier.review is review else None)
        self._follow()

    def say(self, message: str) -> None:
        self.statusBar().showMessage(message, 6000)

    def show_keys(self) -> None:
        dialog = KeysDialog(self, self._actions.commands)
        dialog.exec()
        dialog.deleteLater()

    def change_keys(self) -> None:
        dialog = RebindDialog(self, self._actions.commands)
        dialog.exec()
        dialog.deleteLater()
        self._actions.name_commands()

    def toggle_theme(self) -> None:
        self.is_light = not self.is_light
        settings().setValue("light", self.is_light)
        self.setUpdatesEnabled(False)  # styling and painting each take long, so they take turns
        QTimer.singleShot(1, self, lambda: self.setUpdatesEnabled(True))
        apply_theme(self.is_light)
        self._actions.paint_icons()
        if session := self.open_session:
            session.view_changed.emit()

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self.opening.close_review())
        if event.isAccepted():
            self.closed.emit()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(dropped_paths(event)))
        self.start_page.show_drag(event.isAccepted())

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self.start_page.show_drag(False)

    def dropEvent(self, event: QDropEvent) -> None:
        self.start_page.show_drag(False)
        paths = dropped_paths(event)
        QTimer.singleShot(0, lambda: self.opening.ask_and_open(paths))  # let the drag's source go

    def _close_page(self) -> None:
        if page := self._page:
            self._page = None
            remember_view(page.session.view)
            page.session.review.journal.on_problem = self._on_problem
            page.opened.photo_check.stop()
            page.session.blockSignals(True)
            page.session.finish_refreshing()
            Shiboken.delete(page.map_reader)  # the next page may have the same review to read
            dispose(page)
            self._hint.clear()

    def _open_page(self, review: Review, earlier: Session | None) -> None:
        session = Session(review, earlier)
        if earlier is None:
            session.set_view(**remembered_view())
        self._page = page = ReviewPage(session, self.commands, self._pages, earlier is None)
        page.opened.splits.setEnabled(self.opening.can_reopen)
        self._actions.attach(page.canvas)
        self._actions.name_commands()
        session.pair_changed.connect(self._actions.name_commands)
        for setting, switch in (
            (page.opened.splits, self.opening.switch_split),
            (page.opened.tasks, self.opening.switch_task),
            (page.opened.protocols, self.opening.switch_protocol),
        ):
            setting.chosen.connect(partial(self._afterwards, switch))
        page.canvas.described.connect(self._describe)
        page.canvas.tool_changed.connect(self._follow)
        bar = page.errors.suppression
        bar.preview_requested.connect(partial(self.repairing.preview_suppression, bar))
        bar.apply_requested.connect(self.repairing.suppress)
        page.errors.listed.connect(lambda: self.progress.follow(session, page.errors.table))
        session.repair_requested.connect(self.repairing.preview)
        session.said.connect(self.say)
        session.refused.connect(self._actions.guard.refuse)
        self._on_problem = review.journal.on_problem
        review.journal.on_problem = lambda _: session.store_failed.emit()
        for signal in (
            session.changed,
            session.selection_changed,
            session.view_changed,
            session.photos_checked,
            session.filter_changed,
            session.withheld_changed,
        ):
            signal.connect(self._follow)
        self.progress.follow(session, page.errors.table)
        page.canvas.setFocus()
        if not session.scored and review.health.photos is None and any(review.images.photos):
            page.opened.photo_check.start()

    def _start_job(self, job: Job) -> None:
        self.opening.ask_and_open(job=job)
        if self._page and job.first_command in self.commands:
            self.commands[job.first_command].trigger()

    def _afterwards(self, act: Callable[[str], None], choice: str) -> None:
        """For what replaces the page, and with it the control that is still handling its event."""
        QTimer.singleShot(0, self, partial(act, choice))

    def _describe(self, text: str) -> None:
        if self._page and self._page.canvas.isVisible():
            self._hint.setText(text)

    def _name_window(self, review: Review | None) -> None:
        """Its title says whether anything is unsaved, and where Save would write it."""
        parts, is_modified = ["Labelproof"], review is not None and review.modified
        if review:
            keys = self.commands["save"].shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            if places := ", ".join(map(str, save_targets(review))):
                saving = tr("{keys} writes to {places}", keys=keys, places=places)
            else:
                saving = tr("{keys} asks where to write", keys=keys)
            name = tr("{title} (unsaved)", title=self._title) if is_modified else self._title
            parts[:0] = name, saving
        self.setWindowTitle("[*]" + " – ".join(parts).replace("[*]", "[*][*]"))
        self.setWindowModified(is_modified)

    def _follow(self) -> None:
        session = self.open_session
        if session and session.in_gesture:
            return  # no command applies before it ends
        self._actions.update()
        self._name_window(session.review if session else None)
        if session:
            images = session.review.images
            if session.view.gallery:
                self._hint.setText(tr(_GALLERY_HINT))
            elif self._hint.text() == tr(_GALLERY_HINT):
                self._hint.setText("")
            self.progress.setVisible(session.view.side_panel != "consensus")
            size = "{} × {}".format(*images.size(session.image))
            known = images.size_known[session.image]
            self._image_name.setText(f"{images.names[session.image]}   {size if known else ''}")

"""The main window. It only assembles the parts."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDragLeaveEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget
from shiboken6 import Shiboken

from labelproof.gui.actions import Actions
from labelproof.gui.dialogs.keys import KeysDialog
from labelproof.gui.dialogs.open import dropped_paths
from labelproof.gui.flows.exporting import Exporting
from labelproof.gui.flows.opening import Opening
from labelproof.gui.flows.repairing import Repairing
from labelproof.gui.flows.saving import Saving
from labelproof.gui.letting_go import let_go
from labelproof.gui.panels.progress import TriageProgress
from labelproof.gui.recent import remember_view, remembered_view, settings
from labelproof.gui.review_page import ReviewPage
from labelproof.gui.session import Session
from labelproof.gui.start_page import StartPage
from labelproof.gui.theme import apply_theme, system_is_light
from labelproof.gui.widgets import ShortLabel, label
from labelproof.review import Review

_GALLERY_HINT = "Shift or Ctrl chooses several. Q, W and U give a verdict. Enter opens the image."


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.is_light: bool = bool(settings().value("light", system_is_light(), bool))
        apply_theme(self.is_light)
        self._page: ReviewPage | None = None
        self.opening: Opening = Opening(self)
        self.saving: Saving = Saving(self)
        self.exporting: Exporting = Exporting(self)
        self.repairing: Repairing = Repairing(self)
        self.commands = Actions(self)
        self.commands.paint_icons()
        self.start_page = StartPage(self.opening)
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
        self._close_page(keep=review)
        self.title = title
        self.setWindowTitle(f"{title}[*] – Labelproof" if review else "Labelproof[*]")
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
        dialog = KeysDialog(self)
        dialog.exec()
        dialog.deleteLater()

    def reset_layout(self) -> None:
        settings().remove("layout")
        self.session.set_view(gallery=False, side_panel="objects")
        self.page.parts.reset()

    def toggle_theme(self) -> None:
        self.is_light = not self.is_light
        settings().setValue("light", self.is_light)
        self.setUpdatesEnabled(False)  # styling and painting each take long, so they take turns
        QTimer.singleShot(1, self, lambda: self.setUpdatesEnabled(True))
        apply_theme(self.is_light)
        self.commands.paint_icons()
        if session := self.open_session:
            session.view_changed.emit()

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self.opening.close_review())

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(dropped_paths(event)))
        self.start_page.show_drag(event.isAccepted())

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self.start_page.show_drag(False)

    def dropEvent(self, event: QDropEvent) -> None:
        self.start_page.show_drag(False)
        paths = dropped_paths(event)
        QTimer.singleShot(0, lambda: self.opening.ask_and_open(paths))  # let the drag's source go

    def _close_page(self, keep: Review | None) -> None:
        if page := self._page:
            self._page = None
            remember_view(page.session.view)
            page.session.blockSignals(True)
            page.session.finish_refreshing()
            review = page.session.review
            let_go(page, None if review is keep else review, lambda: self._page is not None)
            Shiboken.delete(page.map_reader)  # the next page may have the same review to read
            self._hint.clear()

    def _open_page(self, review: Review, earlier: Session | None) -> None:
        session = Session(review, earlier)
        if earlier is None:
            session.set_view(**remembered_view())
        self._page = page = ReviewPage(session, self.commands, self._pages, earlier is None)
        self.commands.attach(page.canvas)
        page.headline.task_chosen.connect(self.opening.switch_task)
        page.canvas.described.connect(self._describe)
        page.canvas.tool_changed.connect(self._follow)
        page.errors.suppression.preview_requested.connect(self.repairing.preview_suppression)
        page.errors.suppression.apply_requested.connect(self.repairing.suppress)
        page.errors.listed.connect(lambda: self.progress.follow(session, page.errors.table))
        session.repair_requested.connect(self.repairing.preview)
        session.said.connect(self.say)
        review.journal.on_problem = lambda _: session.store_failed.emit()
        for signal in session.changed, session.selection_changed, session.view_changed:
            signal.connect(self._follow)
        self.progress.follow(session, page.errors.table)
        page.canvas.setFocus()

    def _describe(self, text: str) -> None:
        if self._page and self._page.canvas.isVisible():
            self._hint.setText(text)

    def _follow(self) -> None:
        session = self.open_session
        if session and session.in_gesture:
            return  # no command applies before it ends
        self.commands.update(session)
        self.setWindowModified(session is not None and session.review.modified)
        if session:
            images = session.review.images
            if session.view.gallery:
                self._hint.setText(_GALLERY_HINT)
            elif self._hint.text() == _GALLERY_HINT:
                self._hint.setText("")
            self.progress.setVisible(session.view.side_panel != "consensus")
            size = "{} × {}".format(*images.size(session.image))
            known = images.size_known[session.image]
            self._image_name.setText(f"{images.names[session.image]}   {size if known else ''}")

"""The main window, with its start page and status bar."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDropEvent,
    QIcon,
    QKeySequence,
    QShortcut,
    QShowEvent,
)
from PySide6.QtWidgets import (
    QFrame,
    QGridLayout,
    QListWidget,
    QListWidgetItem,
    QMainWindow,
    QProgressBar,
    QStackedWidget,
    QWidget,
)
from shiboken6 import Shiboken

from labelproof.data.resources import resource
from labelproof.data.words import tr
from labelproof.demo import DEMOS
from labelproof.gui.actions import Actions, KeysDialog
from labelproof.gui.flows.export_flow import ExportFlow
from labelproof.gui.flows.open_dialog import dropped_paths
from labelproof.gui.flows.open_flow import OpenFlow
from labelproof.gui.flows.repair_flow import RepairFlow
from labelproof.gui.flows.save_flow import SaveFlow, save_targets
from labelproof.gui.panels.error_table import ErrorTable
from labelproof.gui.recent import Request, recent_requests, remember_view, remembered_view, settings
from labelproof.gui.review_page import ReviewPage
from labelproof.gui.session import Session
from labelproof.gui.theme import apply_theme, system_is_light
from labelproof.gui.widgets import (
    STRETCH,
    Part,
    ShortLabel,
    button,
    column,
    dispose,
    framed,
    label,
    row,
    set_role,
    show_progress,
    tooltip,
)
from labelproof.review import Review

_DEMOS_ACROSS = 4
_GALLERY_HINT = "Shift or Ctrl chooses several, for a verdict or an edit. Enter opens the image."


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
        to_go = f", {left:,} to go in this list" if table else ""
        images = f"{len(review.triage.reviewed):,} of {len(review.images):,} images reviewed"
        self.text.setText(f"{judged:,} judged{to_go}  ·  {images}")
        self.setToolTip(tooltip("\n".join(f"{v.caption}: {n:,}" for v, n in counts.items())))


class StartPage(QFrame):
    def __init__(self, opening: OpenFlow) -> None:
        super().__init__()
        self._requests: list[Request] = []
        logo = label()
        logo.setPixmap(QIcon(str(resource("icon.svg"))).pixmap(56))
        pitch = label(
            "See where a model and its labels disagree, and correct it with live metrics.", "muted"
        )
        title = row(logo, column(label("Labelproof", "brand"), pitch), STRETCH, spacing=16)

        self.open_button = button("Open…", opening.ask_and_open, "primary")
        self.demo_buttons = {
            task: button(tr(text), partial(opening.open_demo, task)) for task, text in DEMOS.items()
        }
        demos = QGridLayout()
        demos.setSpacing(8)
        for place, each in enumerate(self.demo_buttons.values()):
            demos.addWidget(each, *divmod(place, _DEMOS_ACROSS))
        invitation = label("Drop ground truth, predictions and photos here", "heading")
        formats = label(
            "COCO, YOLO, VOC, CVAT, LabelMe, label maps and more, as files or folders", "muted"
        )
        lines = (row(STRETCH, part, STRETCH) for part in (invitation, formats))
        buttons = row(STRETCH, self.open_button, STRETCH, spacing=10)
        self._drop_zone = framed(column(*lines, 14, buttons, margins=(24, 40), spacing=6), "drop")

        self._recent_title = label("Recent reviews", "title")
        self.recent = QListWidget()
        self.recent.setObjectName("recent")
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.setCursor(Qt.CursorShape.PointingHandCursor)
        self.recent.clicked.connect(lambda index: opening.open(self._requests[index.row()]))
        enter = QShortcut(Qt.Key.Key_Return, self.recent, context=Qt.ShortcutContext.WidgetShortcut)
        enter.activated.connect(lambda: opening.open(self._requests[self.recent.currentRow()]))

        parts: tuple[Part, ...] = (
            title,
            24,
            self._drop_zone,
            18,
            label(tr("Try a demo"), "title"),
            6,
            demos,
        )
        parts += 18, self._recent_title, 6, self.recent
        content = framed(column(*parts), "")
        content.setFixedWidth(640)
        self.setLayout(row(STRETCH, column(STRETCH, content, STRETCH, margins=(0, 16)), STRETCH))

    def show_drag(self, over: bool) -> None:
        set_role(self._drop_zone, "drop-active" if over else "drop")

    def showEvent(self, event: QShowEvent) -> None:
        self._requests = recent_requests()
        self.recent.clear()
        for request in self._requests:
            item = QListWidgetItem(f"{request.title}   —   {Path(request.paths[0]).parent}")
            item.setToolTip(tooltip("\n".join(request.paths)))
            self.recent.addItem(item)
        self.recent.setFixedHeight(self.recent.count() * max(self.recent.sizeHintForRow(0), 0) + 4)
        self.recent.setVisible(bool(self._requests))
        self._recent_title.setVisible(bool(self._requests))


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
        self._actions = Actions(self, self)
        self._actions.said.connect(self.say)
        self.commands = self._actions.by_name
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
        session.refused.connect(self._actions.refuse)
        self._on_problem = review.journal.on_problem
        review.journal.on_problem = lambda _: session.store_failed.emit()
        for signal in session.changed, session.selection_changed, session.view_changed:
            signal.connect(self._follow)
        self.progress.follow(session, page.errors.table)
        page.canvas.setFocus()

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
                self._hint.setText(_GALLERY_HINT)
            elif self._hint.text() == _GALLERY_HINT:
                self._hint.setText("")
            self.progress.setVisible(session.view.side_panel != "consensus")
            size = "{} × {}".format(*images.size(session.image))
            known = images.size_known[session.image]
            self._image_name.setText(f"{images.names[session.image]}   {size if known else ''}")

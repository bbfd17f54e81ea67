"""The page that shows an open review: its parts, and where they go."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from importlib import import_module
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast

from PySide6.QtCore import QByteArray, QPoint, QSize, Qt, QTimer
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QSizePolicy,
    QSplitter,
    QStackedWidget,
    QToolButton,
    QWidget,
)

from labelproof.data.words import tr, tr_later
from labelproof.formats.maps.scans import ImageScan
from labelproof.gui.audit.audit_bar import AuditBar
from labelproof.gui.canvas.canvas import Canvas
from labelproof.gui.command import Need
from labelproof.gui.gallery.gallery import Gallery
from labelproof.gui.jobs import Background, Page, breathe
from labelproof.gui.panels.breakdown import Breakdown
from labelproof.gui.panels.error_panels import ErrorPanels
from labelproof.gui.panels.image_list import ImageList
from labelproof.gui.panels.object_list import ObjectList
from labelproof.gui.panels.top_bar import Banner, Headline, OpenedBar
from labelproof.gui.panels.verdict_bar import VerdictBar
from labelproof.gui.recent import settings
from labelproof.gui.session import Session
from labelproof.gui.widgets import STRETCH, PopupMenu, column, framed, label, row, tool_button
from labelproof.review.notes import Verdict

if TYPE_CHECKING:
    from labelproof.gui.sets.consensus_panel import ConsensusPanel

_OBJECT_MENU = (
    *Verdict,
    "comment",
    "adopt",
    "change_class",
    "attributes",
    "crowd",
    "delete",
    "show_similar",
)
_IMAGE_MENU = "flag", "tag", "untag", "reviewed", "exclude"
_BATCH = 48  # images; taking this many in holds the window for a few milliseconds only


class MapReader(Background):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self._dataset = dataset = session.review.workspace.dataset
        self._scans = dataset.scanner.scan([*dataset.scanner.pending])
        self._batch: Future[list[ImageScan]] | None = None
        self.finished.connect(self._take_in)
        self._read_on()

    def _read_on(self) -> None:
        if self._dataset.scanner.pending:
            self._batch = self.start(list, islice(self._scans, _BATCH))
        else:
            self._batch = None
            self.start(self._scans.close)

    def _take_in(self) -> None:
        if QApplication.activeModalWidget():  # a job behind a dialog may be using the review
            QTimer.singleShot(100, self, self._take_in)
        elif self._batch:
            self._dataset.absorb(self._batch.result())
            self._read_on()
            if self._batch:
                self._session.note_change()
            else:
                self._session.note_rescored()


def _rail(session: Session, actions: Mapping[str, QAction]) -> QFrame:
    def button(name: str) -> QToolButton:
        made = tool_button(actions[name])
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        made.setIconSize(QSize(20, 20))
        made.setSizePolicy(QSizePolicy.Policy.Minimum, QSizePolicy.Policy.Fixed)
        return made

    centres = button("show_image"), button("show_gallery")
    sides = [button(f"show_{name}") for name, p in SIDE_PANELS.items() if p.need.holds(session)]
    last = button("show_lists"), button("export")
    layout = column(*centres, 14, *sides, STRETCH, *last, margins=(3, 6), spacing=2)
    return framed(layout, "rail")


class SidePanel(NamedTuple):
    text: str
    keys: str
    need: Need
    make: Callable[["ReviewPage"], QWidget]
    uses_lists: bool = True
    """If not, the lists along the bottom fold away, and leave the image their room."""


def _analysis(page: "ReviewPage") -> QWidget:
    """pyqtgraph takes long enough to import to need a job."""
    module = "labelproof.gui.analysis.analysis_panel"
    page.session.job(tr("Preparing the charts"), lambda _: import_module(module), can_cancel=False)
    from labelproof.gui.analysis.analysis_panel import AnalysisView

    view = AnalysisView(page.session)
    view.objects_chosen.connect(page.errors.show_picked)
    view.objects_chosen.connect(lambda: page.session.set_view(gallery=True))
    view.filtered.connect(page.browse)
    return view


def _models(page: "ReviewPage") -> QWidget:
    from labelproof.gui.sets.model_panel import ModelsPanel

    return ModelsPanel(page.session, page.errors)


def _team(page: "ReviewPage") -> QWidget:
    from labelproof.gui.sets.team_panel import TeamPanel

    return TeamPanel(page.session, page.commands)


def _audit(page: "ReviewPage") -> QWidget:
    from labelproof.gui.audit.audit_panel import AuditPanel

    return AuditPanel(page.session, page.commands)


def _consensus(page: "ReviewPage") -> QWidget:
    from labelproof.gui.sets.consensus_panel import ConsensusPanel

    return ConsensusPanel(page.session, page.commands)


_ANY = Need(lambda session: True, "")
_MODELS = Need(
    lambda s: len(s.review.workspace.models) > 1,
    tr_later("That needs the predictions of several models."),
)
_PEERS = Need(
    lambda s: s.scored and s.review.workspace.annotators, tr_later("That needs annotators.")
)
_TEAM = Need(
    lambda s: len(s.review.workspace.annotators) > 1,
    tr_later("That needs several annotators."),
)

SIDE_PANELS = {
    "objects": SidePanel(tr_later("Objects"), "", _ANY, lambda page: page.parts.details),
    "analysis": SidePanel(tr_later("Analysis"), "F4; Ctrl+3", _ANY, _analysis),
    "models": SidePanel(tr_later("Models"), "F5; Ctrl+4", _MODELS, _models),
    "team": SidePanel(tr_later("Team"), "F6; Ctrl+5", _PEERS, _team),
    "consensus": SidePanel(tr_later("Consensus"), "F7; Ctrl+6", _TEAM, _consensus, False),
    "audit": SidePanel(tr_later("Audit"), "F9; Ctrl+8", _ANY, _audit, False),
}
"""What can take the right of the window. Each is loaded when first asked for."""


_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
_NARROWEST_DIGIT = 8  # pixels; a Chinese font has narrower ones, beside wider headings
_WIDE_SHARES = 57, 39  # per cent of the width, beside and for a wide side panel


class PageLayout(QSplitter):
    """Each part is a stack, which is empty at first and shows what is put into it."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(_ACROSS, parent)
        # From the outside in, since Qt styles a widget anew whenever an ancestor gets a parent.
        main, self.side = QSplitter(_DOWN, self), QStackedWidget(self)
        top, self.bottom = QSplitter(_ACROSS, main), QStackedWidget(main)
        self.left, self.centre = QStackedWidget(top), QStackedWidget(top)
        self.details: QSplitter = QSplitter(_DOWN, self.side)
        self.objects, self.breakdown = QStackedWidget(self.details), QStackedWidget(self.details)
        self.side.addWidget(self.details)
        self.side.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._splitters = {"top": top, "main": main, "details": self.details, "body": self}
        self._narrow: QByteArray | None = None
        """While the side panel is wide, the state to go back to."""
        for splitter in self._splitters.values():
            splitter.setHandleWidth(1)
            splitter.setChildrenCollapsible(False)
            splitter.setStretchFactor(int(splitter is top), 1)
            splitter.splitterMoved.connect(self._remember)
        self.reset()
        for name, splitter in self._splitters.items():
            if isinstance(state := settings().value(f"layout/{name}"), QByteArray):
                splitter.restoreState(state)

    def reset(self) -> None:
        """A size of 1 stands for the rest."""
        line, size = self.fontMetrics().height(), self.window().size()
        digit = max(self.fontMetrics().horizontalAdvance("0"), _NARROWEST_DIGIT)
        right, height = (58 if size.width() > 200 * digit else 50) * digit, size.height()
        lists = max(height // 4, 11 * line)
        all_sizes = [31 * digit, 1], [1, lists], [1, height * 3 // 10], [1, right]
        for splitter, sizes in zip(self._splitters.values(), all_sizes, strict=True):
            rest = max(sum(splitter.sizes()) * self.isVisible() - max(sizes), 1)
            splitter.setSizes([rest if part == 1 else part for part in sizes])

    def resizeEvent(self, event: QResizeEvent) -> None:
        """The parts keep their shares of the window until the user moves one."""
        super().resizeEvent(event)
        if self._narrow is None and not settings().contains("layout/main"):
            self.reset()

    def widen_side(self, wide: bool) -> None:
        self.setStretchFactor(1, wide)
        if wide and self._narrow is None:
            self._narrow = self.saveState()
            self.setSizes([self.window().width() * share // 100 for share in _WIDE_SHARES])
        elif not wide and self._narrow is not None:
            self.restoreState(self._narrow)
            self._narrow = None

    def _remember(self) -> None:
        if self._narrow is None:
            for name, splitter in self._splitters.items():
                settings().setValue(f"layout/{name}", splitter.saveState())


Part = TypeVar("Part", bound=QWidget)


class ReviewPage(Page):
    def __init__(
        self, session: Session, actions: Mapping[str, QAction], pages: QStackedWidget, is_new: bool
    ) -> None:
        """Shows itself part by part, the picture first.

        A page that is not new shows the same review under another task.
        """
        super().__init__(pages)
        self.session: Session = session
        self.commands: Mapping[str, QAction] = actions
        session.setParent(self)
        self.headline, self.banner = Headline(session, actions), Banner(session, actions)
        self.opened = OpenedBar(session)
        self.parts: PageLayout = PageLayout(self)
        parts = self.parts
        self._rail, self.is_enlarged = _rail(session, actions), False
        middle = row(self._rail, parts, spacing=0)
        self.audit_bar = AuditBar(session, actions)
        bars = self.headline, self.opened, self.banner, self.audit_bar
        self.setLayout(layout := column(*bars, middle))
        layout.setStretchFactor(middle, 1)
        self.banner.refresh()
        pages.setCurrentIndex(pages.addWidget(self))

        self.images: ImageList = _shown(parts.left, ImageList(session))
        if is_new:
            session.show_image(self._first_image())
        self.canvas: Canvas = Canvas(session, actions)
        self.canvas.photos.prepare(session.image, [])
        session.image_changed.emit()
        _shown(parts.centre, self.canvas)
        self.errors: ErrorPanels = _shown(parts.bottom, ErrorPanels(session))
        self.errors.refresh_all()
        self.gallery = _shown(parts.centre, Gallery(session, self.errors))
        self.verdicts = VerdictBar(session, self.errors, actions)
        self.objects = _shown(parts.objects, ObjectList(session, actions, self.verdicts))
        self.breakdown = _shown(parts.breakdown, Breakdown(session))
        self._withheld = label(
            tr("The figures follow once the mismatch is settled."), "muted", True
        )
        self._withheld.setAlignment(Qt.AlignmentFlag.AlignCenter)
        parts.breakdown.addWidget(self._withheld)
        self.side_panels: dict[str, QWidget] = {}
        self.shows_lists = self.audit_bar.isHidden()
        self._job: tuple[str, bool] = "objects", False
        """The side panel and the centre that `shows_lists` was set for."""

        self.audit_bar.appeared.connect(lambda: self.show_lists(False))
        self.errors.tabs.currentChanged.connect(lambda: self.show_lists(True))
        session.image_changed.connect(self._load_photos)
        session.view_changed.connect(self._arrange)
        session.withheld_changed.connect(self._arrange)
        self._arrange()
        self._load_photos()
        self.map_reader = MapReader(session)
        session.menu_requested.connect(self._offer_menu)

    def select_all(self) -> None:
        """All rows of the list in front if that has the keyboard, or all tiles of the gallery."""
        if self.session.view.gallery:
            self.gallery.choose_all()
        elif (table := self.errors.table) and table.hasFocus():
            table.choose(table.order)
        else:
            self.canvas.select_all()

    def browse(self) -> None:
        """The labels that fit the filters, in the gallery."""
        if "labels" in self.errors.tables:
            self.errors.show_list("labels")
        has_no_labels = self.session.query.finding == "unlabelled-image"
        self.session.set_view(gallery=True, tiles="images" if has_no_labels else "objects")

    def enlarge(self) -> None:
        """Give the image or the gallery the whole window, or take that back."""
        self.is_enlarged = not self.is_enlarged
        self._arrange()

    def show_lists(self, are_shown: bool) -> None:
        """Those along the bottom. Without them, the image has their room."""
        if are_shown != self.shows_lists:
            self.shows_lists = are_shown
            self.session.view_changed.emit()

    def _offer_menu(self, at: QPoint) -> None:
        names = _OBJECT_MENU + _IMAGE_MENU if self.session.selection else _IMAGE_MENU
        menu = PopupMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addActions([self.commands[name] for name in names if self.commands[name].isEnabled()])
        menu.popup(at)

    def step(self, step: int) -> None:
        """Go to the next or previous error, dispute or, in an audit, label of the image."""
        if self.session.view.side_panel == "consensus":
            self.consensus.step(step)
        elif self.shows_lists or self.audit_bar.isHidden():
            self.errors.step(step)
        else:
            self.audit_bar.step(step)

    @property
    def consensus(self) -> "ConsensusPanel":
        """Once it has been shown."""
        return cast("ConsensusPanel", self.side_panels["consensus"])

    def comment(self) -> None:
        self._show_objects()
        self.verdicts.start_comment()

    def edit_attributes(self) -> None:
        self._show_objects()
        self.objects.attributes.take_keyboard()

    def search(self) -> None:
        self._show_objects(gallery=False)
        self.images.search.setFocus()

    def reset_layout(self) -> None:
        settings().remove("layout")
        self.shows_lists = True
        self._show_objects(gallery=False)
        self.parts.reset()

    def _show_objects(self, **view: object) -> None:
        self.is_enlarged = False
        self.session.set_view(side_panel="objects", **view)

    def _first_image(self) -> int:
        """Where a resumed review left off, or else the worst."""
        review = self.session.review
        if review.workspace.notebook.tables["sample"] and (left := review.audit.to_review):
            return left[0]
        for edit in reversed(review.history.done):
            if edit.changes and not edit.repair:
                return int(edit.changes[0].after.image[0])
        return int(next(iter(self.images.table.order), self.session.image))

    def _arrange(self) -> None:
        """The gallery, and side panels other than the objects, take the image list's room too."""
        view, parts = self.session.view, self.parts
        if view.side_panel not in self.side_panels:
            self.side_panels[view.side_panel] = panel = SIDE_PANELS[view.side_panel].make(self)
            parts.side.addWidget(panel)
        parts.side.setCurrentWidget(self.side_panels[view.side_panel])
        shown = self.breakdown if self.session.shows_figures else self._withheld
        parts.breakdown.setCurrentWidget(shown)
        centre = self.gallery if view.gallery else self.canvas
        if centre is not parts.centre.currentWidget():
            parts.centre.setCurrentWidget(centre)
            centre.setFocus()
        for part in self.opened, self._rail, parts.side:
            part.setVisible(not self.is_enlarged)
        if (job := (view.side_panel, view.gallery)) != self._job:
            serve = SIDE_PANELS[view.side_panel].uses_lists and self.audit_bar.isHidden()
            self._job, self.shows_lists = job, view.gallery or serve
        parts.bottom.setVisible(self.shows_lists and not self.is_enlarged)
        parts.left.setVisible(
            view.side_panel == "objects" and not (view.gallery or self.is_enlarged)
        )
        parts.widen_side(view.side_panel != "objects")

    def _load_photos(self) -> None:
        """Also those that the user is likely to go to next."""
        upcoming = self.errors.table.upcoming_image if self.errors.table else None
        likely = [*map(self.images.neighbour, (1, -1))] if upcoming is None else [upcoming]
        self.canvas.photos.prepare(self.session.image, likely)


def _shown(place: QStackedWidget, part: Part) -> Part:
    place.addWidget(part)
    breathe()
    return part

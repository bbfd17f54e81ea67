"""The page that shows an open review. It only assembles the parts."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeVar, cast

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QStackedWidget, QWidget

from labelproof.gui.canvas.canvas import Canvas
from labelproof.gui.gallery.gallery import Gallery
from labelproof.gui.jobs import Page, breathe
from labelproof.gui.map_reader import MapReader
from labelproof.gui.page_layout import PageLayout
from labelproof.gui.panels.banner import Banner
from labelproof.gui.panels.breakdown import Breakdown
from labelproof.gui.panels.errors import ErrorPanels
from labelproof.gui.panels.headline import Headline
from labelproof.gui.panels.images import ImageList
from labelproof.gui.panels.objects import ObjectList
from labelproof.gui.panels.rail import rail
from labelproof.gui.panels.verdict_bar import VerdictBar
from labelproof.gui.session import Session
from labelproof.gui.side_panels import SIDE_PANELS
from labelproof.gui.triaging import Triaging
from labelproof.gui.widgets import column, row

if TYPE_CHECKING:
    from labelproof.gui.sets.consensus import ConsensusPanel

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
        self.headline, self.banner = Headline(session), Banner(session, actions)
        self.parts: PageLayout = PageLayout(self)
        parts = self.parts
        middle = row(rail(session, actions), parts, spacing=0)
        self.setLayout(layout := column(self.headline, self.banner, middle))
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
        self.triaging = Triaging(session, self.errors, self.gallery)
        self.verdicts = VerdictBar(session, self.triaging, actions)
        self.objects = _shown(parts.objects, ObjectList(session, actions, self.verdicts))
        self.breakdown = _shown(parts.breakdown, Breakdown(session))
        self.side_panels: dict[str, QWidget] = {}

        session.image_changed.connect(self._load_photos)
        session.view_changed.connect(self._arrange)
        for signal in self.gallery.selection_changed, self.errors.visited, self.errors.listed:
            signal.connect(self.verdicts.refresh)
        self._arrange()
        self._load_photos()
        self.map_reader = MapReader(session)

    def select_all(self) -> None:
        (self.gallery.choose_all if self.session.view.gallery else self.canvas.select_all)()

    def step(self, step: int) -> None:
        """Go to the next or previous error or, in the consensus panel, dispute."""
        (self.consensus or self.errors).step(step)

    @property
    def consensus(self) -> "ConsensusPanel | None":
        shown = self.session.view.side_panel == "consensus"
        return cast("ConsensusPanel", self.side_panels["consensus"]) if shown else None

    def comment(self) -> None:
        self.session.set_view(side_panel="objects")
        self.verdicts.comment.setFocus()

    def escape(self) -> None:
        self.gallery.choose_all(False)
        self.canvas.escape()

    def _first_image(self) -> int:
        """Where a resumed review left off, or else the worst."""
        for edit in reversed(self.session.review.history.done):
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
        centre = self.gallery if view.gallery else self.canvas
        if centre is not parts.centre.currentWidget():
            parts.centre.setCurrentWidget(centre)
            centre.setFocus()
        parts.left.setVisible(view.side_panel == "objects" and not view.gallery)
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

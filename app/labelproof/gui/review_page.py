"""The page that shows an open review. It only assembles the parts."""

from collections.abc import Mapping

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QSizePolicy, QSplitter, QStackedWidget, QWidget

from labelproof.gui.canvas.canvas import Canvas
from labelproof.gui.gallery.gallery import Gallery
from labelproof.gui.map_reader import MapReader
from labelproof.gui.panels.banner import Banner
from labelproof.gui.panels.breakdown import Breakdown
from labelproof.gui.panels.errors import ErrorPanels
from labelproof.gui.panels.headline import Headline
from labelproof.gui.panels.images import ImageList
from labelproof.gui.panels.objects import ObjectList
from labelproof.gui.panels.rail import rail
from labelproof.gui.panels.verdict_bar import VerdictBar
from labelproof.gui.recent import settings
from labelproof.gui.session import Session
from labelproof.gui.sets.consensus import ConsensusPanel
from labelproof.gui.side_panels import SIDE_PANELS
from labelproof.gui.triaging import Triaging
from labelproof.gui.widgets import column, row

_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical


class ReviewPage(QWidget):
    def __init__(
        self, session: Session, actions: Mapping[str, QAction], parent: QWidget, is_new: bool
    ) -> None:
        """A page that is not new shows the same review under another task."""
        super().__init__(parent)
        self.session: Session = session
        self.commands: Mapping[str, QAction] = actions
        session.setParent(self)
        self.headline = Headline(session)
        self.images: ImageList = ImageList(session)
        self.canvas: Canvas = Canvas(session, actions)
        self.errors: ErrorPanels = ErrorPanels(session)
        self.gallery = Gallery(session, self.errors)
        self.triaging = Triaging(session, self.errors, self.gallery)
        self.verdicts = VerdictBar(session, self.triaging, actions)
        self.objects = ObjectList(session, actions, self.verdicts)
        self.breakdown = Breakdown(session)
        self.banner = Banner(session, actions)

        # From the outside in, since Qt styles a widget anew whenever an ancestor gets a parent.
        self._body = QSplitter(_ACROSS, self)
        main, self.side = QSplitter(_DOWN, self._body), QStackedWidget(self._body)
        top, details = QSplitter(_ACROSS, main), QSplitter(_DOWN, self.side)
        self._centre = QStackedWidget(top)
        self._centre.addWidget(self.canvas)
        self._centre.addWidget(self.gallery)
        _fill(top, self.images, self._centre, spare=1)
        _fill(main, top, self.errors, spare=0)
        _fill(details, self.objects, self.breakdown, spare=0)
        _fill(self._body, main, self.side, spare=0)
        self.details: QWidget = details
        self.side_panels: dict[str, QWidget] = {}
        self.side.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._show_side_panel("objects")
        self._splitters = {"top": top, "main": main, "details": details, "body": self._body}
        self._size, self._wide, self._narrow = parent.window().size(), False, QByteArray()
        self.reset_layout()
        for name, splitter in self._splitters.items():
            if isinstance(state := settings().value(f"layout/{name}"), QByteArray):
                splitter.restoreState(state)
            splitter.splitterMoved.connect(self._remember_layout)
        middle = row(rail(session, actions), self._body, spacing=0)
        layout = column(self.headline, self.banner, middle)
        layout.setStretchFactor(middle, 1)
        self.setLayout(layout)

        session.image_changed.connect(self._load_photos)
        session.view_changed.connect(self._arrange)
        for signal in self.gallery.selection_changed, self.errors.visited, self.errors.listed:
            signal.connect(self.verdicts.refresh)
        if is_new and len(self.images.table.order):
            edited = (
                c
                for edit in reversed(session.review.history.done)
                if not edit.repair
                for c in edit.changes
            )
            last = next((change.after.image for change in edited), self.images.table.order)
            session.show_image(int(last[0]))  # where a resumed review left off, or else the worst
        session.image_changed.emit()
        MapReader(session)
        self._arrange()
        self.banner.refresh()
        self.verdicts.refresh()

    def reset_layout(self) -> None:
        digit, height = self.fontMetrics().horizontalAdvance("0"), self._size.height()
        right = (58 if self._size.width() > 200 * digit else 50) * digit
        sizes = [31 * digit, 1], [1, height * 2 // 7], [1, height * 3 // 10], [1, right]
        for splitter, size in zip(self._splitters.values(), sizes, strict=True):
            whole = sum(splitter.sizes()) if self.isVisible() else 0
            splitter.setSizes([max(whole - max(size), 1) if part == 1 else part for part in size])

    def select_all(self) -> None:
        self.gallery.choose_all() if self.session.view.gallery else self.canvas.select_all()

    def step(self, step: int) -> None:
        """Go to the next or previous error or, in the consensus panel, dispute."""
        (self.consensus or self.errors).step(step)

    @property
    def consensus(self) -> ConsensusPanel | None:
        panel = self.side.currentWidget()
        return panel if isinstance(panel, ConsensusPanel) else None

    def comment(self) -> None:
        self.session.set_view(side_panel="objects")
        self.verdicts.comment.setFocus()

    def escape(self) -> None:
        self.gallery.choose_all(False)
        self.canvas.escape()

    def _arrange(self) -> None:
        """The gallery, and side panels other than the objects, take the image list's room too."""
        view = self.session.view
        if (
            centre := self.gallery if view.gallery else self.canvas
        ) is not self._centre.currentWidget():
            self._centre.setCurrentWidget(centre)
            centre.setFocus()
        self._show_side_panel(view.side_panel)
        self.images.setVisible(view.side_panel == "objects" and not view.gallery)
        if self._wide != (view.side_panel != "objects"):
            self._wide = not self._wide
            self._body.setStretchFactor(1, self._wide)
            if self._wide:
                self._narrow = self._body.saveState()
                self._body.setSizes(
                    [max(self.width(), self._size.width()) * part // 100 for part in (57, 39)]
                )
            else:
                self._body.restoreState(self._narrow)

    def _show_side_panel(self, name: str) -> None:
        if name not in self.side_panels:
            self.side_panels[name] = SIDE_PANELS[name].make(self)
            self.side.addWidget(self.side_panels[name])
        self.side.setCurrentWidget(self.side_panels[name])

    def _remember_layout(self) -> None:
        for name, splitter in self._splitters.items() if not self._wide else ():
            settings().setValue(f"layout/{name}", splitter.saveState())

    def _load_photos(self) -> None:
        self.canvas.photos.prepare(self.session.image, [self.images.neighbour(s) for s in (1, -1)])


def _fill(splitter: QSplitter, *parts: QWidget, spare: int) -> None:
    """The part at position `spare` takes the spare room."""
    splitter.setHandleWidth(1)
    splitter.setChildrenCollapsible(False)
    for index, part in enumerate(parts):
        splitter.insertWidget(index, part)
        splitter.setStretchFactor(index, index == spare)

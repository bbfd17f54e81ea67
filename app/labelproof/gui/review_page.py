"""The page that shows an open review. It only assembles the parts."""

from collections.abc import Mapping

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QSplitter, QWidget

from labelproof.gui.canvas.canvas import Canvas
from labelproof.gui.map_reader import MapReader
from labelproof.gui.panels.banner import Banner
from labelproof.gui.panels.breakdown import Breakdown
from labelproof.gui.panels.errors import ErrorPanels
from labelproof.gui.panels.headline import Headline
from labelproof.gui.panels.images import ImageList
from labelproof.gui.panels.objects import ObjectList
from labelproof.gui.session import Session
from labelproof.gui.widgets import column


class ReviewPage(QWidget):
    def __init__(
        self,
        session: Session,
        actions: Mapping[str, QAction],
        size: QSize,
        earlier: "ReviewPage | None",
    ) -> None:
        """`earlier` is the page of the same review under another task."""
        super().__init__()
        self.session = session
        session.setParent(self)
        self.headline = Headline(session)
        self.images = ImageList(session)
        self.canvas = Canvas(session, actions)
        self.objects = ObjectList(session, actions)
        self.breakdown = Breakdown(session)
        self.errors = ErrorPanels(session)
        self.banner = Banner(session, actions)

        digit = self.fontMetrics().horizontalAdvance("0")
        left, right = 33 * digit, 52 * digit
        bottom = size.height() // 4
        top = _split(Qt.Orientation.Horizontal, {self.images: left, self.canvas: 0})
        main = _split(Qt.Orientation.Vertical, {top: 0, self.errors: bottom})
        side = _split(
            Qt.Orientation.Vertical, {self.objects: 0, self.breakdown: size.height() // 3}
        )
        body = _split(Qt.Orientation.Horizontal, {main: 0, side: right})
        self._splitters = top, main, side, body
        for splitter, old in zip(
            self._splitters, earlier._splitters if earlier else (), strict=False
        ):
            splitter.restoreState(old.saveState())
        layout = column(self.headline, self.banner, body)
        layout.setStretchFactor(body, 1)
        self.setLayout(layout)

        session.image_changed.connect(self._load_photos)
        if earlier is None and len(self.images.table.order):
            session.show_image(int(self.images.table.order[0]))
        session.image_changed.emit()
        MapReader(session)
        self.banner.refresh()

    def _load_photos(self) -> None:
        self.canvas.photos.prepare(self.session.image, [self.images.neighbour(s) for s in (1, -1)])


def _split(orientation: Qt.Orientation, sizes: dict[QWidget, int]) -> QSplitter:
    """The part of size 0 takes the spare room."""
    splitter = QSplitter(orientation, handleWidth=1, childrenCollapsible=False)
    for index, (part, size) in enumerate(sizes.items()):
        splitter.addWidget(part)
        splitter.setStretchFactor(index, 0 if size else 1)
    splitter.setSizes([size or 1 for size in sizes.values()])
    return splitter

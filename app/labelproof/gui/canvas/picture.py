"""The widget that paints the image with some sets on it, and keeps up with the session."""

from collections.abc import Callable

from PySide6.QtCore import QRectF, QSizeF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from labelproof.gui.canvas.map_scene import MapScene
from labelproof.gui.canvas.map_shapes import MapShapes
from labelproof.gui.canvas.outline_scene import OutlineScene
from labelproof.gui.canvas.photos import Photos
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.canvas.still import Still
from labelproof.gui.canvas.tags import draw_tags, draw_title
from labelproof.gui.canvas.tool import Tool
from labelproof.gui.canvas.viewport import Viewport
from labelproof.gui.jobs import Later
from labelproof.gui.session import Session
from labelproof.review import ObjectSet

_SCORING_DELAY = 16  # ms by which colours may trail a drag


class Picture(QWidget):
    def __init__(
        self, session: Session, viewport: Viewport, photos: Photos, tool: Callable[[], Tool]
    ) -> None:
        super().__init__()
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(160, 120)
        self.sets: list[ObjectSet] = []
        self._session, self._viewport, self._photos, self._tool = session, viewport, photos, tool
        self._shapes: Shapes | None = None
        self._outdated = True
        self._still = Still()
        self._scoring = Later(self, self.invalidate)
        session.changed.connect(self._follow_change)
        session.refreshed.connect(self._scoring.call_now)  # colours never trail the panels
        for signal in session.selection_changed, session.view_changed, session.filter_changed:
            signal.connect(self.invalidate)
        session.rescored.connect(self._forget_still)  # a repair may change anything
        viewport.changed.connect(self.update)
        photos.finished.connect(self.update)

    @property
    def shapes(self) -> Shapes:
        if self._shapes is None or self._outdated:
            kind = MapShapes if self._session.shows_maps else Shapes
            self._shapes, self._outdated = kind(self._session, self.sets, self._shapes), False
        return self._shapes

    def invalidate(self) -> None:
        self._outdated = True
        self._scoring.stop()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        session, viewport, shapes, tool = self._session, self._viewport, self.shapes, self._tool()
        photo = self._photos.get(session.image)
        titles = [self.sets[-1].name] * (len(session.view.pane_sets(session.review)) > 1)
        titles += [photo] if isinstance(photo, str) else []
        scene = (MapScene if session.shows_maps else OutlineScene)(
            session,
            shapes,
            shapes.among([tool.hovered] if tool.hovered else []),
            None if isinstance(photo, str) else photo,
            viewport,
            QRectF(self.rect()),
        )
        with QPainter(self) as painter:
            self._still.draw(painter, scene, viewport.motion)
            scene.draw_focus(painter)
            if not (viewport.motion and scene.crowded):
                draw_tags(painter, scene)
            if titles:
                draw_title(painter, "  ·  ".join(titles), scene.pane)
            tool.paint(painter, shapes)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.sets:
            self._viewport.set_pane(QSizeF(self.size()))

    def _follow_change(self) -> None:
        """A drag shows at once. Scoring takes longer, so its colours follow a frame later."""
        if self._outdated or not self._session.in_gesture or self._session.shows_maps:
            self.invalidate()
            return
        self.shapes.follow_selection()
        self.update()
        if not self._scoring.isActive():
            self._scoring.start(_SCORING_DELAY)

    def _forget_still(self) -> None:
        self._still = Still()

"""Flags on the canvas: how they are drawn, the tool that places them, and their small form."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPixmap
from PySide6.QtWidgets import QApplication, QLineEdit, QListWidget

from labelproof.data.boxes import Box
from labelproof.data.words import tr, tr_count, tr_later
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.canvas.tags import tag_picture
from labelproof.gui.canvas.tool import REACH, Pointer, Tool, Toolbox
from labelproof.gui.canvas.viewport import Viewport
from labelproof.gui.command import Command
from labelproof.gui.list_popup import ListPopup
from labelproof.gui.pens import pen, translucent
from labelproof.gui.session import Session
from labelproof.gui.widgets import button, column, label, row
from labelproof.report import look
from labelproof.review import Review, ReviewObject
from labelproof.review.flags import KINDS, Flagged

COLOUR = "#c59bff"
_RING, _CLEARANCE = 9, 4  # screen pixels: around a spot, and between a label and its flag


class FlagForm(ListPopup):
    """Typing goes to the comment, the arrows choose the kind, and Enter accepts."""

    accepted = Signal(str, str)
    """The kind and the comment."""
    removed = Signal()

    def __init__(self, title: str, kind: str, old: Flagged | None = None) -> None:
        comment = QLineEdit(old.comment if old else "", placeholderText=tr("Comment"))
        super().__init__(QApplication.activeWindow(), comment, kinds := QListWidget())
        self.comment, self.kinds = comment, kinds
        self.setProperty("role", "popup")
        self.kinds.setStyleSheet("::item:hover:!selected { background: transparent; }")
        self.kinds.addItems([tr(caption) for caption in KINDS.values()])
        self.kinds.setCurrentRow(list(KINDS).index(kind))
        self.kinds.setFixedHeight(self.kinds.sizeHintForRow(0) * len(KINDS) + 8)
        self.remove_button = button(tr("Remove"), self._remove)
        buttons = row(self.remove_button, button(tr("Flag"), self._accept, "primary"))
        parts = label(title, "muted"), self.kinds, self.comment, buttons
        self.setLayout(column(*parts, margins=(8, 8), spacing=6))
        self.remove_button.setVisible(old is not None)
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 36)
        self.comment.returnPressed.connect(self._accept)
        self.kinds.doubleClicked.connect(self._accept)

    def pop_up(self, at: QPoint | None) -> None:
        """Beside a place on the screen, or else at the window's right, clear of the image."""
        self.adjustSize()
        window = self.parentWidget() or self
        beside = QPoint(window.width() - self.width() - 60, (window.height() - self.height()) // 2)
        super().pop_up(at or window.mapToGlobal(beside))

    def _accept(self) -> None:
        self.close()
        self.accepted.emit(list(KINDS)[self.kinds.currentRow()], self.comment.text())

    def _remove(self) -> None:
        self.close()
        self.removed.emit()


def _ask(
    session: Session,
    title: str,
    kind: str,
    at: QPoint | None,
    add: Callable[[Review, str, str], object],
) -> FlagForm:
    form = FlagForm(title, kind)
    form.accepted.connect(lambda *said: session.edit(lambda review: add(review, *said)))
    form.pop_up(at)
    return form


def flag_selection(session: Session) -> None:
    """With nothing selected, the whole image, or those chosen in the gallery."""
    targets: list[ReviewObject | int] = [*session.selection] or [*session.images_in_hand]

    def add(review: Review, kind: str, comment: str) -> None:
        with review.history.step("flag"):
            for target in targets:
                review.flags.add(target, kind, comment)

    if count := len(session.selection):
        title = tr_count("Flag {count:,} label", "Flag {count:,} labels", count)
        _ask(session, title, "wrong_class", None, add)
    else:
        title = tr_count("Flag {count:,} whole image", "Flag {count:,} whole images", len(targets))
        _ask(session, title, "other", None, add)


def amend_flag(session: Session, flag: Flagged, at: QPoint | None = None) -> None:
    form = FlagForm(tr("Change the flag"), flag.kind, flag)
    form.accepted.connect(lambda *said: session.edit(lambda r: r.flags.amend(flag, *said)))
    form.removed.connect(lambda: session.edit(lambda review: review.flags.remove(flag)))
    form.pop_up(at)


class FlagTool(Tool):
    name, keys, icon = "flag", "Shift+G", "flag"
    title = tr_later("&Flag a Spot or a Region")
    hint = tr_later(
        "Click a spot or drag over a region to flag it. Click a flag to change or remove it."
    )

    def __init__(self, session: Session, viewport: Viewport) -> None:
        super().__init__(session, viewport)
        self._place: Box | None = None
        """What is about to be flagged."""

    @property
    def busy(self) -> bool:
        return self._place is not None

    def click(self, pointer: Pointer) -> None:
        for flag, _, tag in _laid_out(self.session, self.viewport, None):
            if tag.contains(pointer.in_pane) or _is_at(flag, self.viewport, pointer.in_pane):
                amend_flag(self.session, flag, pointer.on_screen)
                return
        self._place = (*self.on_image(pointer.point), *self.on_image(pointer.point))
        self.end_drag(pointer)

    def begin_drag(self, start: Pointer) -> bool:
        return True

    def drag(self, start: Pointer, pointer: Pointer) -> None:
        corners = self.on_image(start.point), self.on_image(pointer.point)
        (left, right), (top, bottom) = map(sorted, zip(*corners, strict=True))
        self._place = left, top, right, bottom

    def end_drag(self, pointer: Pointer) -> None:
        if (place := self._place) is None:
            return
        is_region, image = place[0] < place[2] and place[1] < place[3], self.session.image

        def add(review: Review, kind: str, comment: str) -> None:
            review.flags.add(image, kind, comment, place if is_region else place[:2])

        title = tr("Flag this region") if is_region else tr("Flag this spot")
        form = _ask(self.session, title, "missing", pointer.on_screen, add)
        form.destroyed.connect(self.cancel)

    def cancel(self) -> None:
        self._place = None
        self.viewport.changed.emit()

    def paint(self, painter: QPainter, shapes: Shapes) -> None:
        if self._place:
            _draw_mark(painter, _mark(self.viewport, self._place, 0), _is_spot(self._place))


FLAG_COMMAND = Command[Toolbox](
    "flag",
    tr_later("Flag the &Selection, or the Image…"),
    lambda toolbox: flag_selection(toolbox.session),
    "Shift+T",
)


def draw_flags(painter: QPainter, session: Session, viewport: Viewport) -> None:
    if session.view.hidden:
        return
    painter.save()
    painter.resetTransform()
    for flag, mark, tag in _laid_out(session, viewport, painter):
        if flag.box:
            _draw_mark(painter, mark, _is_spot(flag.box))
        painter.drawPixmap(tag.topLeft(), _tag(flag, painter))
    painter.restore()


def _laid_out(
    session: Session, viewport: Viewport, painter: QPainter | None
) -> list[tuple[Flagged, QRectF, QRectF]]:
    """Each flag of the image, with the places of its mark and its tag in the pane."""
    whole = _mark(viewport, (0, 0, *session.review.images.size(session.image)), 0)
    pane, found = QRectF(QPointF(), viewport.pane), list[tuple[Flagged, QRectF, QRectF]]()
    for flag in session.review.flags.on(session.image):
        if flag.target and flag.target.deleted:
            continue
        tag = QRectF(QPointF(), _tag(flag, painter).deviceIndependentSize())
        if flag.box:
            mark = _mark(viewport, flag.box, _CLEARANCE if flag.target else 0)
            if not mark.intersects(pane):
                continue
            tag.moveTopLeft(mark.bottomLeft() + QPointF(0, 3))
        else:
            tag.moveTopRight((mark := whole.intersected(pane)).topRight() + QPointF(-6, 6))
        tag.moveLeft(max(min(tag.left(), pane.right() - tag.width()), 0))
        tag.moveTop(min(tag.top(), pane.bottom() - tag.height()))
        while any(tag.intersects(other) for *_, other in found):
            tag.translate(0, tag.height() + 2)
        found.append((flag, mark, tag))
    return found


def _tag(flag: Flagged, painter: QPainter | None) -> QPixmap:
    ratio = painter.device().devicePixelRatioF() if painter else 1.0
    text = " · ".join(filter(None, [flag.caption, " ".join(flag.comment.split())]))
    return tag_picture(f"⚑ {text}", COLOUR, True, QApplication.font(), ratio)


def _is_spot(box: Box) -> bool:
    return box[:2] == box[2:]


def _is_at(flag: Flagged, viewport: Viewport, point: QPointF) -> bool:
    """Whether a point is in a spot's ring, or on the edge of another mark."""
    if not flag.box:
        return False
    mark = _mark(viewport, flag.box, 0)
    inside = not _is_spot(flag.box) and mark.adjusted(REACH, REACH, -REACH, -REACH).contains(point)
    return mark.adjusted(-REACH, -REACH, REACH, REACH).contains(point) and not inside


def _mark(viewport: Viewport, box: Box, margin: int) -> QRectF:
    margin = _RING if _is_spot(box) else margin
    corners = viewport.to_pane(np.array(box, np.float64)).clip(-1e4, 1e4)
    left, top, right, bottom = (corners + np.array([-1, -1, 1, 1]) * margin).tolist()
    return QRectF(left, top, right - left, bottom - top)


def _draw_mark(painter: QPainter, mark: QRectF, is_spot: bool) -> None:
    dense, radius = painter.device().devicePixelRatioF(), _RING if is_spot else _CLEARANCE
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for line in pen(translucent(look.INK, 0.7), 4 * dense), pen(COLOUR, 2 * dense):
        painter.setPen(line)
        painter.drawRoundedRect(mark, radius, radius)
    if is_spot:
        painter.setPen(pen(look.INK, dense))
        painter.setBrush(QColor(COLOUR))
        painter.drawEllipse(mark.center(), 2.5, 2.5)

"""Image classes: a card over the photo lists its labels and the likeliest predictions."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter
from PySide6.QtWidgets import QApplication

from labelproof.data.arrays import Bools, Ints
from labelproof.data.words import tr, tr_later
from labelproof.gui.canvas.drawing import FREE_DIGITS, Drawing, LegendEntry
from labelproof.gui.canvas.drawings.box_drawing import outline_legend
from labelproof.gui.canvas.scene import IN_FOCUS, Scene
from labelproof.gui.canvas.select_tool import SelectTool
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.canvas.tool import Pointer, Toolbox
from labelproof.gui.command import SCORED, Command
from labelproof.gui.pens import pen, translucent
from labelproof.gui.session import Session
from labelproof.metrics.pairing import TRUTH
from labelproof.report import look
from labelproof.review import ObjectSet, Review, ReviewObject

_KEYS = "56789"  # that take the likeliest predictions
_LEFT, _TOP, _WIDTH, _PADDING = 10, 38, 210, 8  # screen pixels; a pane's title lies above
_MOST_LINES = 12  # of one set


class CardLine(NamedTuple):
    text: str
    colour: str = ""
    """Empty for a heading."""
    score: float | None = None
    row: int | None = None
    """Among the shapes. A runner-up is no object."""
    key: str = ""


def card_of(session: Session, shapes: Shapes) -> list[tuple[CardLine, QRectF]]:
    """Each line, and where it lies in the pane."""
    lines = [line for owner in shapes.sets for line in _lines_of(session, shapes, owner)]
    height = QFontMetricsF(QApplication.font()).height() + 9
    top, width = _TOP + _PADDING / 2, _WIDTH - 2 * _PADDING
    return [
        (line, QRectF(_LEFT + _PADDING, top + place * height, width, height - 3))
        for place, line in enumerate(lines)
    ]


def _lines_of(session: Session, shapes: Shapes, owner: ObjectSet) -> Iterator[CardLine]:
    review, view, objects = session.review, session.view, shapes.objects
    if view.hidden or not (view.truth if owner.side == TRUTH else view.predictions):
        return
    by_name = len(review.sets) > 2 and owner.side != TRUTH
    yield CardLine(owner.name if by_name else review.roles.set_title(owner.side, owner.name))
    rows = {objects.label.item(r): r for r in np.flatnonzero(shapes.set == owner.number).tolist()}
    top = dict(owner.comparison.top(session.image, len(_KEYS)) if owner.is_model else [])
    keys = dict(zip(top, _KEYS, strict=False)) if owner is review.pair[-1] else {}
    for label in [*(top | rows)][:_MOST_LINES]:
        row = rows.get(label)
        colour = look.IGNORED if row is None else shapes.palette[shapes.paint[row]]
        score = top.get(label) if row is None else shapes[row].score
        yield CardLine(review.classes[label], colour, score, row, keys.get(label, ""))
    if not (top or owner.annotations.rows([session.image]).size):
        yield CardLine(tr("No class"), look.IGNORED)


class ClassScene(Scene):
    """Only the photo is cached."""

    def looks(self) -> Ints:
        return np.full(len(self.shapes), IN_FOCUS)

    def wants_tags(self, pointed: Bools) -> Bools:
        return np.zeros_like(pointed)

    def draw_cached(self, painter: QPainter, part: QRectF) -> None:
        pass

    def draw_focus(self, painter: QPainter) -> None:
        if not (card := card_of(self.session, self.shapes)):
            return
        painter.save()
        painter.setOpacity(self.session.view.opacity)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(pen(translucent("white", 0.12), 1))
        painter.setBrush(translucent(look.INK, 0.88))
        painter.drawRoundedRect(
            QRectF(_LEFT, _TOP, _WIDTH, card[-1][1].bottom() + _PADDING - _TOP), 6, 6
        )
        for line, box in card:
            self._draw_line(painter, line, box)
        painter.restore()

    def _draw_line(self, painter: QPainter, line: CardLine, box: QRectF) -> None:
        """A label is solid, and a prediction a bar as long as its score."""
        is_solid = line.row is not None and line.score is None
        painter.setPen(Qt.PenStyle.NoPen)
        if is_solid or line.score is not None:
            share = 1 if line.score is None else min(max(line.score, 0.015), 1)
            painter.setBrush(QColor(line.colour) if is_solid else translucent(line.colour, 0.5))
            painter.drawRoundedRect(box.adjusted(0, 0, (share - 1) * box.width(), 0), 3, 3)
        if line.row is not None and (self.shapes.selected | self.hovered)[line.row]:
            painter.setPen(pen("white", 1.5 * painter.device().devicePixelRatioF()))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(box, 3, 3)
        room, middle = box.adjusted(6 * bool(line.colour), 0, -6, 0), Qt.AlignmentFlag.AlignVCenter
        if line.key:
            painter.setPen(translucent("white", 0.6))
            painter.drawText(room, middle, line.key)
            room.setLeft(room.left() + 16)
        painter.setPen(QColor(look.INK if is_solid else "white" if line.colour else look.IGNORED))
        if line.score is not None:
            painter.drawText(room, middle | Qt.AlignmentFlag.AlignRight, f"{line.score:.2f}")
            room.setRight(room.right() - 36)
        text = painter.fontMetrics().elidedText(
            line.text, Qt.TextElideMode.ElideMiddle, int(room.width())
        )
        painter.drawText(room, middle | Qt.TextFlag.TextSingleLine, text)


class SelectClasses(SelectTool):
    """Picks on the card. There is nothing to move, so a drag pans."""

    hint = tr_later(
        "Ctrl+K relabels the image, and a digit gives it the class beside that digit. Wheel zooms."
    )

    def hover(self, pointer: Pointer) -> Qt.CursorShape:
        rows = (
            line.row
            for line, box in card_of(self.session, pointer.shapes)
            if box.contains(pointer.in_pane)
        )
        row = next(rows, None)
        self.hovered = None if row is None else pointer.shapes[row]
        return Qt.CursorShape.PointingHandCursor if self.hovered else Qt.CursorShape.ArrowCursor

    def click(self, pointer: Pointer) -> None:
        self.hover(pointer)
        self.pick([self.hovered] if self.hovered else [], toggle=pointer.modified)

    def begin_drag(self, start: Pointer) -> bool:
        return False

    def paint(self, painter: QPainter, shapes: Shapes) -> None:
        pass


def _chosen(session: Session) -> dict[int, list[ReviewObject]]:
    """The selection by image, or else the present image."""
    chosen = defaultdict(list)
    for target in session.selection:
        chosen[target.image_index].append(target)
    return chosen or {image: [] for image in session.selected_images or [session.image]}


def _labels_meant(truth: ObjectSet, image: int, chosen: list[ReviewObject]) -> list[ReviewObject]:
    """The chosen labels, or those that the chosen predictions are held against, or a lone one."""
    labels = truth.objects(image)
    meant = {*chosen} & {*labels} or {*filter(None, (target.counterpart for target in chosen))}
    return [label for label in labels if label in meant] or labels * (len(labels) == 1)


def _give_class(session: Session, name_for: Callable[[int], str | None], replace: bool) -> None:
    chosen, truth = _chosen(session), session.review.ground_truth

    def give(review: Review) -> None:
        renamed, surplus = defaultdict(list), []
        for image, targets in chosen.items():
            if (name := name_for(image)) is None:
                continue
            old = _labels_meant(truth, image, targets) if replace else []
            if name in (label.label for label in truth.objects(image)):
                surplus += [label for label in old if label.label != name]
            elif old:
                renamed[name].append(old[0])
                surplus += old[1:]
            else:
                review.add_box(image, name, (0, 0, *review.images.size(image)))
        review.delete(surplus)
        for name, labels in renamed.items():
            review.set_label(labels, name)

    session.edit_selection("change_class", give)


def _ask_class(replace: bool, toolbox: Toolbox) -> None:
    session = toolbox.session

    def answer(name: str | None) -> None:
        if name is not None:
            _give_class(session, lambda image: name, replace)

    top = session.review.comparison.top(next(iter(_chosen(session))), 1)
    suggested = session.review.classes[top[0][0]] if top else session.last_class
    session.class_requested.emit(suggested, None, answer)


def _take_prediction(place: int, toolbox: Toolbox) -> None:
    session, review = toolbox.session, toolbox.session.review

    def predicted(image: int) -> str | None:
        top = review.comparison.top(image, place + 1)
        return review.classes[top[place][0]] if place < len(top) else None

    if any(map(predicted, _chosen(session))):
        _give_class(session, predicted, replace=True)
    else:
        session.refuse(tr("No such class is suggested for this image."))


def _legend(session: Session) -> list[LegendEntry]:
    return [entry for entry in outline_legend(session) if entry.mark == "patch"]


DRAWING = Drawing(
    shapes=Shapes,
    scene=ClassScene,
    legend=_legend,
    select=SelectClasses,
    own_commands=(
        # After a plain letter, the rest of a typed word would go into the picker.
        Command("relabel", tr_later("&Relabel…"), partial(_ask_class, True), "Ctrl+K", "tag"),
        Command("add_class", tr_later("&Add a Class…"), partial(_ask_class, False), "Ctrl+Shift+K"),
        *(
            Command(
                f"take_prediction_{place + 1}",
                tr("Take Suggested Class {number}", number=place + 1),
                partial(_take_prediction, place),
                key,
                needs=(*SCORED, FREE_DIGITS),
            )
            for place, key in enumerate(_KEYS)
        ),
    ),
    has_shapes=False,
    reserved=_LEFT + _WIDTH,
)

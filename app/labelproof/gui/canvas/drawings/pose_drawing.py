"""Poses: skeletons whose points can be dragged, hidden, added and told left from right."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.columns import KEYPOINTS
from labelproof.data.declarations import Skeleton
from labelproof.data.objects import Flag
from labelproof.data.words import tr, tr_later
from labelproof.gui.canvas.drawing import NEW_LINE, Drawing, LegendEntry
from labelproof.gui.canvas.drawings.box_drawing import OutlineScene, line_pens, outline_legend
from labelproof.gui.canvas.painting import distances_to_lines, in_white
from labelproof.gui.canvas.select_tool import (
    Handle,
    Handles,
    SelectTool,
    is_movable,
    nearest_handle,
)
from labelproof.gui.canvas.shapes import Outlines, Shapes
from labelproof.gui.canvas.tags import tag_picture
from labelproof.gui.canvas.tool import Pointer, Tool, Toolbox, finish_command
from labelproof.gui.canvas.viewport import Viewport
from labelproof.gui.command import EDITABLE, Command, Need
from labelproof.gui.pens import pen, translucent
from labelproof.gui.session import Session
from labelproof.metrics.outcomes import PointKind
from labelproof.metrics.pairing import TRUTH
from labelproof.report import look
from labelproof.report.look import HIDDEN, VISIBLE, Pose
from labelproof.review import Review, ReviewObject

_RADIUS = 3.5  # screen pixels
_SMALL = 70  # screen pixels; a smaller pose has smaller points and thinner limbs
_FINE = 0.75  # the width of thinner limbs, as a share of the usual one
_FEW = 10  # poses in view; of more, only those in focus have wide limbs, tags and error marks


def _skeleton(review: Review, name: str) -> Skeleton | None:
    """That of the labels, since a model's output seldom declares one."""
    return review.ground_truth.skeleton_of(name)


def _draw_joints(painter: QPainter, pose: Pose, viewport: Viewport, radius: float) -> None:
    transform, dense = viewport.transform, painter.device().devicePixelRatioF()
    for joint in pose.joints:
        colour, x, y = look.SIDES[joint.side], *transform.map(QPointF(joint.x, joint.y)).toTuple()
        painter.setPen(pen(colour, 1.6 * dense) if joint.hidden else pen(look.INK, dense))
        painter.setBrush(QColor(look.INK if joint.hidden else colour))
        box = QRectF(x - radius, y - radius, 2 * radius, 2 * radius)
        painter.drawRect(box) if joint.side == "r" else painter.drawEllipse(box)


def _limbs(pose: Pose, viewport: Viewport) -> list[QLineF]:
    return [QLineF(*ends) for ends in viewport.to_pane(np.reshape(pose.limbs, (-1, 4))).tolist()]


def _write_beside(painter: QPainter, place: QPointF, text: str, colour: str = "white") -> None:
    tag = tag_picture(text, colour, False, painter.font(), painter.device().devicePixelRatioF())
    width, height = tag.deviceIndependentSize().toTuple()
    x = (
        place.x() + 11
        if place.x() + 11 + width < painter.window().width()
        else place.x() - 11 - width
    )
    painter.drawPixmap(QPointF(round(x), round(place.y() - height / 2)), tag)


class PoseOutlines(Outlines):
    def make(self, rows: Ints) -> None:
        """Points may lie outside their box."""
        super().make(rows)
        points = self.objects.cells(KEYPOINTS)[rows]
        places = np.where(points.any(axis=2, keepdims=True), points[..., :2], np.nan)
        low, high = self.bounds[rows, None, :2], self.bounds[rows, None, 2:]
        places = np.concatenate([places, low, high], axis=1)
        self.bounds[rows] = np.hstack([np.nanmin(places, axis=1), np.nanmax(places, axis=1)])


class PoseShapes(Shapes):
    outlines_type = PoseOutlines

    def pose(self, row: int) -> Pose:
        objects, pairing = self.objects, self.comparison.pairing
        skeleton = pairing.skeleton_of(pairing.classes[objects.label[row]])
        is_guess = bool(objects.flags[row] & Flag.SCORED)
        return Pose.of(objects.extra.value(KEYPOINTS, row) or [], skeleton, is_guess)

    def depths(self, rows: Ints, in_bounds: Floats, point: QPointF, reach: float) -> Floats:
        """A limb or a point counts as an edge does, so that it tells overlapping poses apart."""
        depths, place = in_bounds.copy(), np.array(point.toTuple())
        for at, pose in enumerate(map(self.pose, rows.tolist())):
            lines = [*pose.limbs, *((joint.x, joint.y) * 2 for joint in pose.joints)]
            ends = np.reshape(lines, (-1, 4))
            nearest = distances_to_lines(place, ends[:, :2], ends[:, 2:]).min(initial=np.inf)
            depths[at] = nearest if nearest <= reach else depths[at]
        return depths

    def wrong_points(self, row: int) -> tuple[int, list[PointKind]]:
        """For a prediction: the row of its label, and what became of each point."""
        if row not in self._wrong_points:
            target = self[row]
            shown = self.among([label] if (label := target.counterpart) else []).nonzero()[0]
            kinds = target.owner.comparison.point_kinds(target.owner.side, target.id)
            self._wrong_points[row] = (shown.item(), kinds) if len(shown) else (row, [])
        return self._wrong_points[row]

    @cached_property
    def _wrong_points(self) -> dict[int, tuple[int, list[PointKind]]]:
        return {}


class PoseScene(OutlineScene):
    shapes: PoseShapes
    draws_points = True

    @cached_property
    def _is_busy(self) -> bool:
        return bool(np.count_nonzero(self.visible) > _FEW)

    def setting(self) -> tuple[object, ...]:
        return *super().setting(), self._is_busy

    def wants_tags(self, pointed: Bools) -> Bools:
        return pointed | (super().wants_tags(pointed) & (not self._is_busy))

    def draw_shapes(self, painter: QPainter, chosen: Bools, thin: bool, lit: bool = False) -> None:
        """A box is drawn only when pointed at or selected, or where there are no points."""
        shapes, boxed = self.shapes, chosen.copy()
        poses = {row: shapes.pose(row) for row in np.flatnonzero(chosen).tolist()}
        boxed[[*poses]] = [lit or not pose.joints for pose in poses.values()]
        super().draw_shapes(painter, boxed, thin=True)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, not self.crowded)
        pixel = 1 if self.crowded else painter.device().devicePixelRatioF()
        is_fine = thin | (self.extents < _SMALL) | (self._is_busy & ~self.focused)
        for row, pose in poses.items():
            colour, limbs = shapes.palette[shapes.paint[row]], _limbs(pose, self.viewport)
            scale = pixel * (_FINE if is_fine[row] and not thin else 1)
            for each in line_pens(colour, scale, thin, dashed=shapes.side[row] != TRUTH):
                painter.setPen(each)
                painter.drawLines(limbs)
        for row, pose in reversed(poses.items()):  # those of labels, which get edited, on top
            is_small = bool(is_fine[row] or shapes.side[row] != TRUTH)
            _draw_joints(painter, pose, self.viewport, _RADIUS - is_small)
        painter.restore()

    def draw_focus(self, painter: QPainter) -> None:
        """Without a selection and among a few poses, all wrong points are marked."""
        super().draw_focus(painter)
        shapes = self.shapes
        pointed = shapes.selected | shapes.related
        if self.hovered.any():
            hovered = shapes[int(self.hovered.argmax())]
            pointed = pointed | shapes.among([*filter(None, (hovered, hovered.counterpart))])
        marked = pointed | (not (self._is_busy or shapes.selected.any()) and self.extents >= _SMALL)
        places = self.viewport.to_pane(shapes.objects.cells(KEYPOINTS)[..., :2])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for row in np.flatnonzero(marked & self.visible & (shapes.side != TRUTH)).tolist():
            label, kinds = shapes.wrong_points(row)
            painter.setOpacity(1 if pointed[row] else self.session.view.opacity)
            for found, wanted, kind in zip(places[row], places[label], kinds, strict=False):
                if kind in look.POINT_ERRORS:
                    self._mark(painter, QLineF(*found, *wanted), kind, pointed[row])
        painter.setOpacity(1)

    def _mark(self, painter: QPainter, error: QLineF, kind: PointKind, with_line: bool) -> None:
        """A ring around the predicted point, and perhaps a line to where it belongs."""
        painter.setBrush(Qt.BrushStyle.NoBrush)
        dense, colour = painter.device().devicePixelRatioF(), look.POINT_ERRORS[kind]
        for each in pen(translucent(look.INK, 0.6), 3.6 * dense), pen(colour, 1.8 * dense):
            painter.setPen(each)
            painter.drawEllipse(error.p1(), 5.5, 5.5)
        if with_line:
            painter.setPen(pen(colour, dense))
            painter.drawLine(error)


class PoseHandles(Handles):
    """Its points, and then its box."""

    def point_at(self, pointer: Pointer) -> int | None:
        if (points := self.target.keypoints) is None:
            return None
        places = np.where(points[:, 2:] > 0, self.tool.viewport.to_pane(points[:, :2]), np.nan)
        return nearest_handle(places, pointer)

    def at(self, pointer: Pointer) -> Handle | None:
        if (number := self.point_at(pointer)) is None:
            return super().at(pointer)
        return Handle(
            Qt.CursorShape.PointingHandCursor,
            partial(self.move_point, number),
            tr("Drag to move the point. I hides or shows it, and Shift+click removes it."),
            partial(_amend, self.review, self.target, number, (0, 0, 0)),
        )

    def move_point(self, number: int, start: Pointer, pointer: Pointer) -> None:
        x, y, visibility = _points(self.review, self.target)[number]
        place = _on_image(self.tool, QPointF(x, y) + pointer.point - start.point)
        _amend(self.review, self.target, number, (*place, visibility))


def _on_image(tool: Tool, point: QPointF) -> tuple[float, float]:
    """To a tenth of a pixel, since a pixel is a lot for the eye of a small figure."""
    x, y = np.clip(point.toTuple(), 0, tool.image_size).round(1).tolist()
    return x, y


def _points(review: Review, target: ReviewObject) -> Floats:
    """All unlabelled, for an object that has none yet."""
    skeleton, own = _skeleton(review, target.label), target.keypoints
    return np.zeros((len(skeleton.names) if skeleton else 0, 3)) if own is None else own.copy()


def _amend(review: Review, target: ReviewObject, number: int, point: tuple[float, ...]) -> None:
    points = _points(review, target)
    points[number] = point
    review.set_keypoints(target, points)


def _point_name(review: Review, label: str, number: int) -> str:
    skeleton = _skeleton(review, label)
    return skeleton.names[number] if skeleton and number < len(skeleton.names) else f"{number + 1}"


class SelectPoses(SelectTool):
    """One point of the selected pose is the present one: the last that was pointed at."""

    def __init__(self, session: Session, viewport: Viewport) -> None:
        super().__init__(session, viewport)
        self._present: tuple[ReviewObject, int] | None = None
        self._is_placing = False
        """Whether the keys went to an unlabelled point, which the next click places."""

    @property
    def present(self) -> tuple[ReviewObject, int] | None:
        if self._present and self.session.selection == [self._present[0]]:
            target, number = self._present
            return self._present if number < len(_points(self.session.review, target)) else None
        return None

    @property
    def busy(self) -> bool:
        return super().busy or self._placing is not None

    def handles_of(self, target: ReviewObject) -> PoseHandles:
        return PoseHandles(self, target)

    def describe(self) -> str:
        if self._placing:
            return tr("Click to place this point, or Shift+click if it is hidden. Esc leaves it.")
        return super().describe()

    def hover(self, pointer: Pointer) -> Qt.CursorShape:
        self.position = pointer.in_pane
        if self._placing:
            return Qt.CursorShape.CrossCursor
        for target in self.session.selection[:1] if pointer.shapes.selected.any() else ():
            if (number := self.handles_of(target).point_at(pointer)) is not None:
                self._present, self._is_placing = (target, number), False
        return super().hover(pointer)

    def click(self, pointer: Pointer) -> None:
        if placing := self._placing:
            point = *_on_image(self, pointer.point), HIDDEN if pointer.modified else VISIBLE
            self.session.edit(lambda review: _amend(review, *placing, point))
        else:
            super().click(pointer)

    def begin_drag(self, start: Pointer) -> bool:
        """A point can be dragged without selecting its pose first."""
        if not start.modified and not self.handle_at(start):
            for target in filter(is_movable, start.under(self.reach)):
                handles = self.handles_of(target)
                if (number := handles.point_at(start)) is not None:
                    self.session.select([target])
                    self._present = target, number
                    return self.grab(partial(handles.move_point, number))
        return super().begin_drag(start)

    def step(self, step: int) -> None:
        selection, present = self.session.selection, self.present
        if len(selection) != 1 or not (count := len(_points(self.session.review, selection[0]))):
            self.session.refuse(tr("Select one pose first."))
            return
        number = (present[1] + step if present else min(step, 0)) % count
        self._present, self._is_placing = (selection[0], number), is_movable(selection[0])

    def change_point(self, change: Callable[[Floats], tuple[float, ...]]) -> None:
        present, review = self.present, self.session.review
        if present and (point := _points(review, present[0])[present[1]])[2] > 0:
            self._is_placing = False
            self.session.edit(lambda review: _amend(review, *present, change(point)))
        else:
            self.session.refuse(tr("Point at a labelled point of the selected pose first."))

    def paint(self, painter: QPainter, shapes: Shapes) -> None:
        super().paint(painter, shapes)
        if not (present := self.present) or not shapes.selected.any():
            return
        (target, number), review = present, self.session.review
        x, y, visibility = _points(review, target)[number]
        words = [_point_name(review, target.label, number)]
        if visibility > 0:
            place = self.viewport.transform.map(QPointF(x, y))
            in_white(painter, lambda: painter.drawEllipse(place, 6, 6))
            words += [tr("hidden")] * (target.score is None and bool(visibility == HIDDEN))
            kinds = target.owner.comparison.point_kinds(target.owner.side, target.id)
            words += [
                kind.caption for kind in kinds[number : number + 1] if kind in look.POINT_ERRORS
            ]
        elif self._placing:
            place = self.position or QRectF(painter.window()).center()
            words.append(tr("not labelled"))
        else:
            return
        _write_beside(painter, place, " · ".join(words))

    @property
    def _placing(self) -> tuple[ReviewObject, int] | None:
        present = self.present if self._is_placing else None
        is_open = present and not _points(self.session.review, present[0])[present[1], 2]
        return present if is_open else None


class PoseTool(Tool):
    """The pose is added once its last point is placed or skipped."""

    name, keys, icon = "pose", "P", "pose"
    title = tr_later("Add a &Pose")
    options = ("class",)
    needs = (
        Need(
            lambda session: any(_skeleton(session.review, n) for n in session.review.classes),
            tr_later("The labels declare no keypoints for any class."),
        ),
    )

    def __init__(self, session: Session, viewport: Viewport) -> None:
        super().__init__(session, viewport)
        self._points: list[tuple[float, float, float]] = []
        self._owner = session.review.ground_truth
        session.select([])
        session.last_class = self._class

    @property
    def busy(self) -> bool:
        return bool(self._points)

    def describe(self) -> str:
        return tr(
            "Click {point} ({number} of {count}), with Shift if it is hidden. "
            "The period skips it, the comma goes back, and Enter finishes.",
            point=self._next_name,
            number=len(self._points) + 1,
            count=len(self._skeleton.names),
        )

    def click(self, pointer: Pointer) -> None:
        self._owner = pointer.owner
        self._add((*_on_image(self, pointer.point), HIDDEN if pointer.modified else VISIBLE))

    def step(self, step: int) -> None:
        if step > 0:
            self._add((0, 0, 0))
        else:
            del self._points[-1:]

    def finish(self) -> None:
        session, name, count = self.session, self._class, len(self._skeleton.names)
        points, self._points = [*self._points, *[(0, 0, 0)] * count][:count], []
        if any(point[2] for point in points):
            session.edit(
                lambda r: session.select([r.add_pose(session.image, name, points, self._owner)])
            )

    def cancel(self) -> None:
        self._points = []

    def paint(self, painter: QPainter, shapes: Shapes) -> None:
        pose = Pose.of(self._points, self._skeleton)
        in_white(painter, lambda: painter.drawLines(_limbs(pose, self.viewport)))
        _draw_joints(painter, pose, self.viewport, _RADIUS)
        if self.position is not None:
            _write_beside(painter, self.position, self._next_name)

    @property
    def _class(self) -> str:
        """The last one chosen, if that has a skeleton."""
        review, last = self.session.review, self.session.last_class
        return next((name for name in (last, *review.classes) if _skeleton(review, name)), last)

    @property
    def _skeleton(self) -> Skeleton:
        return _skeleton(self.session.review, self._class) or Skeleton(())

    @property
    def _next_name(self) -> str:
        return _point_name(self.session.review, self._class, len(self._points))

    def _add(self, point: tuple[float, float, float]) -> None:
        self._points.append(point)
        if len(self._points) >= len(self._skeleton.names):
            self.finish()


def _step(step: int, toolbox: Toolbox) -> None:
    if isinstance(toolbox.tool, SelectPoses | PoseTool):
        toolbox.tool.step(step)
        toolbox.changed.emit()
    else:
        toolbox.session.refuse(tr("Press V to go through the points of a pose."))


def _change_point(change: Callable[[Floats], tuple[float, ...]], toolbox: Toolbox) -> None:
    if not isinstance(toolbox.tool, SelectPoses):
        toolbox.session.refuse(tr("Press V to change the points of a pose."))
    else:
        toolbox.tool.change_point(change)


def _swap_sides(toolbox: Toolbox) -> None:
    selection = toolbox.session.selection
    toolbox.session.edit_selection("swap_sides", lambda review: review.swap_sides(selection))


def _legend(session: Session) -> list[LegendEntry]:
    points = [
        LegendEntry(tr("Left side"), look.SIDES["l"], "dot"),
        LegendEntry(tr("Right side"), look.SIDES["r"], "square"),
        LegendEntry(tr("Hidden"), mark="hollow"),
    ]
    short = {PointKind.INVERSION: tr("Inversion"), PointKind.SWAP: tr("Swap")}
    errors = [
        LegendEntry(short.get(k, k.caption), ink, "ring") for k, ink in look.POINT_ERRORS.items()
    ]
    return [*outline_legend(session), NEW_LINE, *points, *errors * session.scored]


DRAWING = Drawing(
    shapes=PoseShapes,
    scene=PoseScene,
    legend=_legend,
    select=SelectPoses,
    tools=(PoseTool,),
    own_commands=(
        Command(
            "swap_sides", tr_later("S&wap Left and Right"), _swap_sides, "X", "swap", needs=EDITABLE
        ),
        Command(
            "hide_point",
            tr_later("&Hide or Show the Point"),
            partial(_change_point, lambda p: (*p[:2], VISIBLE if p[2] == HIDDEN else HIDDEN)),
            "I",
            "eye-off",
            needs=EDITABLE,
        ),
        Command(
            "remove_point",
            tr_later("&Remove the Point"),
            partial(_change_point, lambda point: (0, 0, 0)),
            "Shift+Del",
            needs=EDITABLE,
        ),
        Command("next_point", tr_later("&Next Point"), partial(_step, 1), "."),
        Command("previous_point", tr_later("Pre&vious Point"), partial(_step, -1), ","),
        finish_command(tr_later("&Finish the Pose")),
    ),
)

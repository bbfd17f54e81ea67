"""Label maps, sampled at the screen's pixels, nearest-neighbour."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.masks import Runs
from labelproof.data.objects import Flag
from labelproof.data.run_maps import VOID, RunMap
from labelproof.data.words import tr, tr_later
from labelproof.gui.canvas.drawing import (
    FREE_DIGITS,
    Drawing,
    LegendEntry,
    class_legend,
    line_legend,
    outcome_legend,
    side_names,
)
from labelproof.gui.canvas.drawings.mask_tools import PAINTING_COMMANDS, PAINTING_TOOLS
from labelproof.gui.canvas.scene import Scene
from labelproof.gui.canvas.select_tool import SelectTool
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.canvas.tool import Toolbox
from labelproof.gui.command import SCORED, Command
from labelproof.gui.session import Session
from labelproof.gui.view import class_colour
from labelproof.metrics.map_pixels import values_at
from labelproof.metrics.outcomes import FIRST_ERROR, Kind
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.report import look
from labelproof.review import ObjectSet, Review, ReviewObject

_MODES = {
    "difference": tr_later("Difference"),
    "truth": tr_later("The First Set Alone"),
    "prediction": tr_later("The Second Set Alone"),
    "outlines": tr_later("Outlines"),
}
_PIXEL_OUTCOMES = {
    tr_later("Right"): look.MATCH,
    tr_later("False"): look.FALSE_POSITIVE,
    tr_later("Missed"): look.MISS,
    tr_later("Ignored"): look.IGNORED,
}
Colours = NDArray[np.uint32]
Borders = tuple[Ints, Ints]

_DASH = 6  # of the device's pixels


class MapShapes(Shapes):
    has_layers = False

    def __init__(self, session: Session, sets: Sequence[ObjectSet], earlier: Shapes | None) -> None:
        super().__init__(session, sets, earlier)
        sides = [owner.side for owner in sets]
        self._owners = sets if len(sets) == 2 else session.review.pair
        self._roles = session.review.roles
        self.maps = self.comparison.pairing.maps(session.image)
        """Of both sides, shown or not. They hold ids."""
        self.mode = session.view.map_mode
        if len(sides) == 1 and self.mode != "outlines":
            self.mode = "truth" if sides[0] == TRUTH else "prediction"
        self.sides = {"truth": [TRUTH], "prediction": [PREDICTIONS]}.get(self.mode, sides)
        """Those that the mode shows."""

    def follow_selection(self) -> bool:
        return False

    def describe(self, point: QPointF) -> str:
        """Names both classes."""
        classes = [own.label if own else None for own in self._segments_at(point)]
        return self._roles.at_pixel([s.name for s in self._owners], classes) if classes else ""

    def at(self, point: QPointF, reach: float) -> list[ReviewObject]:
        found = filter(None, self._segments_at(point))
        return [one for one in found if one.owner.side in self.sides and self.among([one]).any()]

    def _segments_at(self, point: QPointF) -> list[ReviewObject | None]:
        """Each set's segment at a point, shown or not. Empty beside the image."""
        (x, y), (width, height) = point.toTuple(), self.maps[TRUTH].size
        if not (0 <= x < width and 0 <= y < height):
            return []
        ids = (int(each.values[each.run_at(int(x), int(y))]) for each in self.maps)
        return [
            None if id_ == VOID else ReviewObject(owner, id_)
            for owner, id_ in zip(self._owners, ids, strict=False)
        ]


class MapScene(Scene):
    """Pixels with the same two segments look the same, so colours are worked out for each pair."""

    shapes: MapShapes

    @property
    def _has_instances(self) -> bool:
        return not self.session.review.task_spec.counts_pixels

    def wants_tags(self, pointed: Bools) -> Bools:
        """Stuff has no place that a tag could point at."""
        things = ~self.shapes.objects.has(Flag.STUFF) & self._has_instances
        return super().wants_tags(pointed) & things

    def setting(self) -> tuple[object, ...]:
        return *super().setting(), self.session.region

    def looks(self) -> Ints:
        shapes = self.shapes
        traits = shapes.key, shapes.objects.label, shapes.kind, shapes.selected, self.hovered
        return np.array([*map(hash, zip(*(trait.tolist() for trait in traits), strict=True))], int)

    def changes(self, earlier: Scene) -> Floats:
        assert isinstance(earlier, MapScene)
        painted = map(_differing_columns, self.shapes.maps, earlier.shapes.maps)
        return np.vstack([super().changes(earlier), *painted])

    def draw_focus(self, painter: QPainter) -> None:
        """The focus is part of the cached picture."""

    def draw_cached(self, painter: QPainter, part: QRectF) -> None:
        ratio, frame = painter.device().devicePixelRatioF(), self.frame
        area = frame & part
        edges = area.left(), area.top(), area.right(), area.bottom()
        left, top, right, bottom = (round(edge * ratio) for edge in edges)
        width, height = right - left, bottom - top
        if width < 2 or height < 2:
            return
        step = self.shapes.maps[TRUTH].size[0] / frame.width()
        xs = ((np.arange(left, right) + 0.5) / ratio - frame.left()) * step
        ys = ((np.arange(top, bottom) + 0.5) / ratio - frame.top()) * step
        segments, pair = _pairs(*(each.sampled(xs, ys) for each in self.shapes.maps))
        places = [self._places(side, ids) for side, ids in enumerate(segments)]
        pixels = self._fills(segments, places).take(pair)
        phase = left + top - round(frame.left() * ratio) - round(frame.top() * ratio)
        borders = _borders(pair.ravel(), width)
        self._outline(pixels.ravel(), pair.ravel(), borders, places, width, phase)
        if region := self.session.region:
            _mark(pixels.ravel(), borders, region.pixels, xs, ys)
        picture = QImage(pixels.data, width, height, QImage.Format.Format_ARGB32_Premultiplied)
        picture.setDevicePixelRatio(ratio)
        painter.setOpacity(self.session.view.opacity)
        painter.drawImage(QPointF(left, top) / ratio, picture)
        painter.setOpacity(1)

    def _places(self, side: int, ids: Ints) -> Ints:
        """Where segments are among the shapes; VOID for those that are not shown."""
        own = np.flatnonzero(self.shapes.side == side)
        places = dict(zip(self.shapes.id[own].tolist(), own.tolist(), strict=True))
        return np.array([places.get(id_, VOID) for id_ in ids.tolist()])

    def _class_colours(self, alpha: float) -> Colours:
        review, labels = self.session.review, self.shapes.objects.label.tolist()
        return _colours([class_colour(review, review.classes[label]) for label in labels], alpha)

    def _fills(self, segments: list[Ints], places: list[Ints]) -> Colours:
        mode, sides = self.shapes.mode, self.shapes.sides
        if mode == "difference":
            fills = self._differences(segments, places)
        else:
            fills = self._class_colours(0 if mode == "outlines" else look.MAP_FILL)[
                places[sides[0]]
            ]
        for side in sides:
            lit = np.append(self.hovered, False)[places[side]]
            fills[lit & (fills >> 24 < 50)] = _colour("white", 0.18)
        return fills

    def _differences(self, segments: list[Ints], places: list[Ints]) -> Colours:
        session, only = self.session, self.session.query.label
        actual, said = (
            values_at(side.objects.label, ids, VOID)
            for side, ids in zip(self.shapes.comparison.pairing.sides, segments, strict=True)
        )
        right = actual == said
        if only is not None:
            false, missed = ~right & (said == only), ~right & (actual == only)
            right &= actual == only
        elif not self._has_instances:
            false, missed = ~right & (said != VOID), said == VOID
        else:
            wrong = np.append(self.shapes.kind >= FIRST_ERROR, False)
            missed = wrong[places[TRUTH]]
            false = wrong[places[PREDICTIONS]] & ~missed
        fills = np.select(
            [actual == VOID, false, missed, right],
            [
                _colour(look.IGNORED, 0.45),
                _colour(look.FALSE_POSITIVE, look.MAP_FILL),
                _colour(look.MISS, look.MAP_FILL),
                _colour(look.MATCH, 0.12 if only is None else 0.35),
            ],
        )
        shown = ~np.isin(actual, [*session.view.hidden_classes]) & (not session.view.hidden)
        return np.where(shown, fills, 0).astype(np.uint32)

    def _outline(
        self,
        pixels: Colours,
        pair: NDArray[np.integer],
        borders: Borders,
        places: list[Ints],
        width: int,
        phase: int,
    ) -> None:
        """Colour the pixels at which a segment ends. The selection is drawn last, and wider."""
        shapes, outlined = self.shapes, self.shapes.sides
        if shapes.mode in ("difference", "outlines") and self._has_instances:
            colours = _colours(shapes.colour.tolist(), 1)
        elif shapes.mode == "difference":
            colours, outlined = _colours(["white"] * len(shapes), 0.45), [TRUTH]
        else:
            colours = self._class_colours(1)
        focus = shapes.selected & (self.session.region is None)
        # Beside the difference, a match's second outline would only be clutter.
        needed = (
            (shapes.kind != Kind.MATCH) | (shapes.side == TRUTH) | (shapes.mode != "difference")
        )
        here, there = borders
        pair_here, pair_there, selection = pair[here], pair[there], []
        for side in shapes.sides:
            own = places[side].take(pair_here)
            ends = np.flatnonzero((own != places[side].take(pair_there)) & (own != VOID))
            if side != TRUTH and len(shapes.sides) > 1:
                rows, columns = np.divmod(here[ends], width)
                ends = ends.compress((rows + columns + phase) // _DASH & 1 == 0)
            if side in outlined:
                drawn = ends.compress(needed[own[ends]])
                pixels[here[drawn]] = colours[own[drawn]]
            selection.append(ends.compress(focus[own[ends]]))
        for ends in selection:
            pixels[here[ends]] = pixels[there[ends]] = _colour("white", 1)


@cache
def _colour(name: str, alpha: float) -> np.uint32:
    """As a premultiplied pixel."""
    colour = QColor(name)
    channels = colour.red(), colour.green(), colour.blue(), 255
    return np.uint32(QColor(*(round(channel * alpha) for channel in channels)).rgba())


def _colours(names: list[str], alpha: float) -> Colours:
    """With a transparent one last, where VOID finds it."""
    return np.array([*(_colour(name, alpha) for name in names), 0], np.uint32)


def _pairs(truth: RunMap, predicted: RunMap) -> tuple[list[Ints], NDArray[np.integer]]:
    """The two segments of each pair that occurs, and the pair of each pixel, row by row."""
    truth, predicted = truth.aligned(predicted)
    span = predicted.values.max() - VOID + 1
    keys, runs = truth.with_values(
        (truth.values - VOID) * span + predicted.values - VOID
    ).numbered()
    pair = np.ascontiguousarray(runs.dense(np.min_scalar_type(len(keys)).type).T)
    return [ids + VOID for ids in divmod(keys, span)], pair


def _borders(pair: NDArray[np.integer], width: int) -> Borders:
    """All neighbouring pixels that differ, both ways round."""
    left, above = (np.flatnonzero(pair[:-offset] != pair[offset:]) for offset in (1, width))
    left = left[(left + 1) % width > 0]
    right, below = left + 1, above + width
    return np.concatenate([left, right, above, below]), np.concatenate([right, left, below, above])


def _mark(pixels: Colours, borders: Borders, region: Runs, xs: Floats, ys: Floats) -> None:
    """Draw the borders of one region as white lines with a dark edge."""
    here, there = borders
    runs = RunMap.of_masks([region], region.size).sampled(xs, ys)
    inside = runs.dense(np.int8).T.flat[here] != VOID
    here, there = here[inside], there[inside]
    beyond = 2 * there - here
    in_picture = (beyond >= 0) & (beyond < len(pixels))
    in_picture &= abs(beyond % len(xs) - there % len(xs)) <= 1
    pixels[beyond[in_picture]] = _colour(look.INK, 0.8)
    pixels[here] = pixels[there] = _colour("white", 1)


def _differing_columns(now: RunMap, before: RunMap) -> Floats:
    """The corners of the band between the runs that two maps begin and end with in common."""
    shared, (width, height) = min(len(now.starts), len(before.starts)), now.size
    head, tail = (
        np.flatnonzero(
            (now.starts[part] != before.starts[part]) | (now.values[part] != before.values[part])
        )
        for part in (slice(shared), slice(-shared, None))
    )
    if not len(head) and len(now.starts) == len(before.starts):
        return np.empty((0, 4))
    left = now.starts[max(head.min(initial=shared) - 1, 0)] // height
    after = len(now.starts) - shared + tail.max(initial=-1) + 1
    right = now.starts[after] // height + 1 if after < len(now.starts) else width
    return np.array([[left, 0, right, height]], np.float64)


def _legend(session: Session) -> list[LegendEntry]:
    review, view, mode = session.review, session.view, session.view.map_mode
    has_instances = not review.task_spec.counts_pixels
    outlined = mode == "outlines" or (mode == "difference" and has_instances)
    lines = line_legend(review) if outlined else []
    if mode == "difference" and session.scored and not view.side_by_side:
        if has_instances and session.query.label is None:
            return lines + outcome_legend(review)
        return lines + [LegendEntry(tr(name), colour) for name, colour in _PIXEL_OUTCOMES.items()]
    if mode == "outlines" and has_instances and not view.colour_by_class:
        return lines + outcome_legend(review)
    return lines + class_legend(session, review.pair[-1 if mode == "prediction" else 0])


def _modes(review: Review) -> dict[str, str]:
    names = dict(zip(("truth", "prediction"), side_names(review), strict=False))
    return {mode: names.get(mode) or tr(title) for mode, title in _MODES.items()}


def _mode_command(mode: str, keys: str) -> Command[Toolbox]:
    return Command(
        f"mode_{mode}",
        _MODES[mode],
        lambda toolbox: toolbox.session.set_view(map_mode=mode),
        keys,
        needs=(*SCORED, FREE_DIGITS),
        checked=lambda toolbox: toolbox.session.view.map_mode == mode,
    )


DRAWING = Drawing(
    shapes=MapShapes,
    scene=MapScene,
    legend=_legend,
    select=SelectTool,
    tools=PAINTING_TOOLS,
    own_commands=(*PAINTING_COMMANDS, *map(_mode_command, _MODES, "5678")),
    modes=_modes,
    has_pixels=True,
)

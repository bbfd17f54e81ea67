"""Label maps on the canvas. They are sampled at the screen's pixels, nearest-neighbour."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from labelproof.data.arrays import Bools, Ints
from labelproof.data.run_maps import VOID
from labelproof.gui.canvas.figures import Figures
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.session import Session
from labelproof.gui.view import class_colour
from labelproof.metrics.kinds import FIRST_ERROR, Kind
from labelproof.metrics.maps.comparison import MapComparison
from labelproof.metrics.maps.pixels import values_at
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.report import look
from labelproof.review import ObjectSet, ReviewObject

Colours = NDArray[np.uint32]

_DASH = 6  # screen pixels


def _colours(names: list[str], alpha: float) -> Colours:
    """Premultiplied pixels, with a transparent one last, where VOID finds it."""
    shaded = [
        QColor(*(round(part * alpha) for part in (*ImageColor.getrgb(n), 255))) for n in names
    ]
    return np.array([*(colour.rgba() for colour in shaded), 0], np.uint32)


def _colour(name: str, alpha: float) -> np.uint32:
    return np.uint32(_colours([name], alpha)[0])


class MapShapes(Shapes):
    def __init__(self, session: Session, sets: Sequence[ObjectSet], figures: Figures) -> None:
        super().__init__(session, sets, figures)
        comparison, sides = self.comparison, [owner.side for owner in sets]
        self._owners = sets if len(sets) == 2 else session.review.pair
        assert isinstance(comparison, MapComparison)
        self._session = session
        self._class_colours = [
            class_colour(session.review, session.review.classes[n]) for n in self.objects.label
        ]
        truth, predicted = comparison.pixels.maps(comparison.pairing.sides, session.image)
        self._runs, predicted = truth.aligned(predicted)
        self._ids = self._runs.values, predicted.values
        # Runs with the same two segments look the same, so colours are worked out per pair.
        span = predicted.values.max() + 2
        keys = (self._ids[TRUTH] - VOID) * span + predicted.values - VOID
        pairs, numbered = self._runs.with_values(keys).numbered()
        self._pair, self._segments = numbered.values, [ids + VOID for ids in divmod(pairs, span)]
        self._labels = [
            values_at(side.objects.label, ids, VOID)
            for side, ids in zip(comparison.pairing.sides, self._segments, strict=True)
        ]
        self._shown = [self._places(side, ids) for side, ids in enumerate(self._segments)]
        self._mode = session.view.map_mode
        if len(sides) == 1 and self._mode != "outlines":
            self._mode = "truth" if sides[0] == TRUTH else "prediction"
        self._sides = {"truth": [TRUTH], "prediction": [PREDICTIONS]}.get(self._mode, sides)

    def describe(self, point: QPointF) -> str:
        """Names both classes."""
        names = [segment.label if segment else None for segment in self.segments_at(point).values()]
        phrases = ("Labelled {}", "Ignored"), ("predicted {}", "nothing predicted")
        return ", ".join(
            some.format(name) if name else none
            for name, (some, none) in zip(names, phrases, strict=False)
        )

    def segments_at(self, point: QPointF) -> dict[int, ReviewObject | None]:
        """Each set's segment at a point, shown or not. Empty beside the image."""
        if not QRectF(0, 0, *np.subtract(self._runs.size, 1e-6)).contains(point):
            return {}
        run = self._runs.run_at(int(point.x()), int(point.y()))
        return {
            owner.side: None if ids[run] == VOID else ReviewObject(owner, int(ids[run]))
            for owner, ids in zip(self._owners, self._ids, strict=False)
        }

    def at(self, point: QPointF, reach: float) -> list[ReviewObject]:
        found = [
            segment
            for side, segment in self.segments_at(point).items()
            if segment and side in self._sides
        ]
        return [segment for segment in found if self.among([segment]).any()]

    def draw(self, painter: QPainter, frame: QRectF, part: QRectF, hovered: Bools) -> None:
        """`frame` is where the whole image lies in the pane, and `part` what is to be drawn."""
        ratio, area = painter.device().devicePixelRatioF(), frame.intersected(part).toRect()
        width, height = round(area.width() * ratio), round(area.height() * ratio)
        if width < 2 or height < 2:
            return
        step = self._runs.size[0] / frame.width()
        xs = (area.left() - frame.left() + (np.arange(width) + 0.5) / ratio) * step
        ys = (area.top() - frame.top() + (np.arange(height) + 0.5) / ratio) * step
        pairs = self._runs.with_values(self._pair).sampled(xs, ys)
        dense = np.ascontiguousarray(pairs.dense(np.min_scalar_type(len(self._shown[0])).type).T)
        pixels = self._fills(hovered).take(dense)
        self._outline(pixels.ravel(), dense.ravel(), width, round((area.x() + area.y()) * ratio))
        picture = QImage(pixels.data, width, height, QImage.Format.Format_ARGB32_Premultiplied)
        picture.setDevicePixelRatio(ratio)
        painter.setOpacity(self._session.view.opacity)
        painter.drawImage(area.topLeft(), picture)
        painter.setOpacity(1)

    def _places(self, side: int, ids: Ints) -> Ints:
        """Where segments are among the shapes; VOID for those that are not shown."""
        places = {
            id_: place for place, id_ in enumerate(self.id.tolist()) if self.side[place] == side
        }
        return np.array([places.get(id_, VOID) for id_ in ids.tolist()])

    def _fills(self, hovered: Bools) -> Colours:
        if self._mode == "difference":
            fills = self._differences()
        else:
            alpha = 0 if self._mode == "outlines" else look.MAP_FILL
            fills = _colours(self._class_colours, alpha)[self._shown[self._sides[0]]]
        for side in self._sides:
            lit = np.append(hovered, False)[self._shown[side]]
            fills[lit & (fills >> 24 < 50)] = _colour("white", 0.18)
        return fills

    def _differences(self) -> Colours:
        (actual, said), only = self._labels, self._session.class_filter
        hidden = list(self._session.view.hidden_classes)
        right = actual == said
        if only is not None:
            right, false, missed = (
                right & (actual == only),
                ~right & (said == only),
                ~right & (actual == only),
            )
        elif self._session.review.task == "semantic":
            false, missed = ~right & (said != VOID), said == VOID
        else:
            kinds = [np.append(self.kind, Kind.ABSENT)[shown] for shown in self._shown]
            missed = kinds[TRUTH] >= FIRST_ERROR
            false = (kinds[PREDICTIONS] >= FIRST_ERROR) & ~missed
        fills = np.select(
            [actual == VOID, false, missed, right],
            [
                _colour(look.IGNORED, 0.45),
                _colour(look.FALSE_POSITIVE, look.MAP_FILL),
                _colour(look.MISS, look.MAP_FILL),
                _colour(look.MATCH, 0.12 if only is None else 0.35),
            ],
        )
        shown = ~np.isin(actual, hidden) & (not self._session.view.hidden)
        return np.where(shown, fills, 0).astype(np.uint32)

    def _outline(self, pixels: Colours, pair: NDArray[np.integer], width: int, phase: int) -> None:
        """Colour the pixels at which a segment ends. The selection is drawn last, and wider."""
        by_outcome = (
            self._mode in ("difference", "outlines") and self._session.review.task == "panoptic"
        )
        colours = _colours(self.colour.tolist() if by_outcome else self._class_colours, 1)
        outlined = self._sides
        if self._mode == "difference" and not by_outcome:
            colours, outlined = _colours(["white"] * len(self), 0.45), [TRUTH]
        focus = np.append(self.selected & (self._session.region is None), False)
        twice = (self.kind == Kind.MATCH) & (self.side != TRUTH) & (self._mode == "difference")
        redundant = np.append(twice, False)  # a match's second outline would only be clutter
        edges = []
        for offset in 1, width:
            before = (pair[:-offset] != pair[offset:]).nonzero()[0]
            before = before[(before + 1) % width > 0] if offset == 1 else before
            edges += [(before, before + offset), (before + offset, before)]
        here, there = map(np.concatenate, zip(*edges, strict=True))
        dashes = (here % width + here // width + phase) // _DASH % 2 == 0
        for selected, side in product((False, True), self._sides):
            own, other = self._shown[side][pair[here]], self._shown[side][pair[there]]
            drawn = (
                (own != other)
                & (own != VOID)
                & (dashes | (side == TRUTH) | (len(self._sides) == 1))
            )
            if selected:
                pixels[here[drawn & focus[own]]] = pixels[there[drawn & focus[own]]] = _colour(
                    "white", 1
                )
            elif side in outlined:
                drawn &= ~redundant[own]
                pixels[here[drawn]] = colours[own[drawn]]

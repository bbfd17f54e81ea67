"""A part of a photo, with shapes drawn on it as the canvas draws them, but without Qt."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from contourpy import contour_generator
from PIL import Image, ImageColor, ImageDraw

from labelproof.data.arrays import Bools, Bytes, Floats, Ints
from labelproof.data.boxes import Box
from labelproof.data.masks import Polygons, Runs, Size
from labelproof.data.problems import InputError
from labelproof.data.run_maps import VOID, RunMap
from labelproof.formats.photos import read_photo
from labelproof.report import look

_PLAIN_SIDE = 240  # larger pictures are for denser screens, and get wider lines
_EDGE_OPACITY = 0.45
_EDGE = *ImageColor.getrgb(look.INK), round(255 * _EDGE_OPACITY)
_STEP = 0.5  # pixels between the points that stand for a line
_FAR = 20  # windows; points further out are drawn in
_SMALL = 1_500_000  # pixels; no photo is reduced to less than a quarter of this
_LARGEST = 32_000_000  # pixels kept of one photo
_one_at_a_time = threading.Lock()


class CropWindow(NamedTuple):
    """A square, in image pixels."""

    left: float
    top: float
    side: float


class CropPainter:
    """A square picture of a window, to draw on in image coordinates."""

    def __init__(
        self,
        picture: Image.Image,
        window: CropWindow,
        thin: bool = False,
        give_way: Callable[[], object] = lambda: None,
    ) -> None:
        """`give_way` is called before each small piece of work."""
        self._give_way = give_way
        self.picture, self._window, self._side = picture, window, picture.width
        self._width = round((1 if thin else look.LINE_WIDTH) * max(1, self._side / _PLAIN_SIDE))
        self._lines: defaultdict[tuple[str, bool], list[Floats]] = defaultdict(list)
        """By colour and dashes. Those that look alike are drawn at once, which is far quicker."""
        self._joints: list[tuple[look.Joint, int]] = []

    def finish(self) -> Image.Image:
        pixels = np.array(self.picture)
        for (colour, dashed), lines in self._lines.items():
            self._draw_lines(pixels.reshape(-1, 3), lines, colour, dashed)
        self.picture = Image.fromarray(pixels)
        pen = ImageDraw.Draw(self.picture)
        for joint, radius in self._joints:
            middle, ink = self._placed(np.array(joint[:2])).round(), look.SIDES[joint.side]
            draw = pen.rectangle if joint.side == "r" else pen.ellipse
            draw([*(middle - radius), *(middle + radius)], look.INK if joint.hidden else ink, ink)
        return self.picture

    def draw_box(self, box: Box, colour: str, dashed: bool) -> None:
        corners = self._placed(np.reshape(box, (2, 2)))
        # A box along the window's edge keeps its whole line.
        seen = (corners > -1) & (corners < self._side + 1)
        corners = np.where(seen, corners.clip(self._width, self._side - self._width), corners)
        if self._width == 1 and not dashed:  # nothing to smooth, and whole images have many
            pen, (low, high) = ImageDraw.Draw(self.picture, "RGBA"), np.sort(corners.round(), 0)
            pen.rectangle([*(low - 1), *(high + 1)], outline=_EDGE, width=3)
            pen.rectangle([*low, *high], outline=colour)
            return
        (left, top), (right, bottom) = corners.round() + self._width % 2 / 2  # on whole pixels
        ring = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        self._stroke([ring], colour, dashed)

    def draw_polygons(self, polygons: Polygons, colour: str, dashed: bool, filled: bool) -> None:
        rings = [self._placed(ring) for ring in polygons.outlines()]
        fill = Image.new("L", self.picture.size)
        for ring in rings if filled else ():
            ImageDraw.Draw(fill).polygon(ring.ravel().tolist(), round(255 * look.MASK_FILL))
        self.picture.paste(colour, mask=fill)
        self._stroke(rings, colour, dashed)

    def draw_pose(self, pose: look.Pose, colour: str, dashed: bool) -> None:
        self._lines[colour, dashed] += [*self._placed(np.reshape(pose.limbs, (-1, 2, 2)))]
        self._joints += [(joint, self._width - dashed) for joint in pose.joints]

    def draw_runs(
        self, runs: Runs, colour: str, dashed: bool, fill: float = look.MASK_FILL
    ) -> None:
        """The mask is sampled no finer than the picture, however large its frame."""
        left, top, side = self._window
        pixels = RunMap.of_masks([runs], runs.size)
        centres = (np.arange(self._side) + 0.5) * side / self._side
        opacity = _sampled(pixels, left + centres, top + centres) * np.uint8(round(255 * fill))
        self.picture.paste(colour, mask=Image.fromarray(opacity))

        step = max(1, side / self._side)
        steps = (np.arange(-self._width - 2, side / step + self._width + 3) + 0.5) * step
        xs, ys = math.floor(left) + steps, math.floor(top) + steps
        inside = np.pad(_sampled(pixels, xs, ys)[1:-1, 1:-1], 1)
        rings = contour_generator(xs, ys, inside, line_type="Separate").lines(0.5)
        self._stroke([self._placed(np.asarray(ring, np.float64)) for ring in rings], colour, dashed)

    def _placed(self, points: Floats) -> Floats:
        self._give_way()
        windows = np.nan_to_num(points - self._window[:2]) / self._window.side
        return np.asarray(windows.clip(-_FAR, _FAR) * self._side)

    def _stroke(self, rings: list[Floats], colour: str, dashed: bool) -> None:
        self._lines[colour, dashed] += [np.concatenate([ring, ring[:1]]) for ring in rings]

    def _draw_lines(self, pixels: Bytes, lines: list[Floats], colour: str, dashed: bool) -> None:
        """Each pixel is covered as far as it is near the line, which smooths the edges."""
        if not lines:
            return
        near, distances = self._near(np.concatenate([self._along(line, dashed) for line in lines]))
        depth = self._width / 2 + 0.5 - distances
        shades = pixels.take(near, axis=0).T.astype(np.float32, "C")  # long rows are quicker
        for paint, opacity in (look.INK, _EDGE_OPACITY * (depth + 1).clip(0, 1)), (colour, depth):
            shades += (
                np.array(ImageColor.getrgb(paint), np.float32)[:, None] - shades
            ) * opacity.clip(0, 1)
        pixels[near] = shades.round().astype(np.uint8).T

    def _along(self, line: Floats, dashed: bool) -> Floats:
        self._give_way()
        reached = np.append(0, np.hypot(*np.diff(line, axis=0).T).cumsum())
        stops = np.arange(0, reached[-1] + _STEP, _STEP)
        if dashed:  # the round ends make each dash one width longer
            stops = stops[stops / self._width % sum(look.DASHES) <= look.DASHES[0] - 1]
        return np.column_stack([np.interp(stops, reached, axis) for axis in line.T])

    def _near(self, points: Floats) -> tuple[Ints, Floats]:
        """The pixels around some points, counted row by row, and how far each is from them."""
        reach, side = self._width // 2 + 2, self._side
        points = points[((points > -reach) & (points < side + reach)).all(axis=1)]
        around = np.floor(points).T[:, None] + np.arange(-reach, reach + 1)[:, None]
        around = around.clip(0, side - 1)
        across, down = (around + 0.5 - points.T[:, None]).astype(np.float32) ** 2
        x, y = around.astype(np.int64)
        squares = np.full(side * side, np.inf, np.float32)
        for row, dy in zip(y * side, down, strict=True):
            np.minimum.at(squares, (row + x).ravel(), (dy + across).ravel())
        near = np.flatnonzero(squares < reach**2)
        return near, np.sqrt(squares[near])


def _sampled(pixels: RunMap, xs: Floats, ys: Floats) -> Bools:
    """Where a mask covers a grid of positions, by row and then column."""
    width, height = pixels.size
    covered: Bools = pixels.sampled(xs, ys).dense(np.int8).T != VOID
    covered[(ys < 0) | (ys >= height)] = covered[:, (xs < 0) | (xs >= width)] = False
    return covered


def photo_in(path: Path | None, size: Size, window: CropWindow, side_px: int) -> Image.Image:
    """As on the canvas, the photo is stretched to the `size` that the annotations give it.

    Memory stays bounded, however large the photos.
    """
    picture = Image.new("RGB", (side_px, side_px), look.GROUND)
    scale, origin = side_px / window.side, window[:2] * 2
    frame = zip((0, 0, *size), origin, strict=True)
    target = [min(max(round((edge - start) * scale), 0), side_px) for edge, start in frame]
    left, top, right, bottom = target
    if path and left < right and top < bottom and (photo := _photo(path, size, scale)):
        x1, y1, x2, y2 = (
            min(max((start + edge / scale) / whole, 0), 1) * stored
            for edge, start, whole, stored in zip(
                target, origin, size * 2, photo.size * 2, strict=True
            )
        )
        shown = right - left, bottom - top
        picture.paste(photo.resize(shown, Image.Resampling.BILINEAR, (x1, y1, x2, y2)), (left, top))
    return picture


def whole_in(path: Path, size: Size, longest: int) -> Image.Image | None:
    """A small photo is decoded once, for this and its crops. None if it cannot be read."""
    is_small = math.prod(size) <= _SMALL
    photo = _small_photos(path, size, 1) if is_small else _read(path, size, longest)
    if photo:
        (photo := photo.copy()).thumbnail((longest, longest))
    return photo


def _photo(path: Path, size: Size, scale: float) -> Image.Image | None:
    """Halved for as long as that loses nothing at this scale."""
    pixels, reduction = math.prod(size), 1
    while pixels > _LARGEST or (pixels > _SMALL and 2 * reduction * scale <= 1):
        pixels, reduction = pixels // 4, reduction * 2
    if math.prod(size) <= _SMALL:
        return _small_photos(path, size, reduction)
    with _one_at_a_time:
        return (_small_photos if pixels <= _SMALL else _large_photos)(path, size, reduction)


def _decoded(path: Path, size: Size, reduction: int) -> Image.Image | None:
    return _read(path, size, max(max(size) // reduction, 1))


def _read(path: Path, size: Size, longest: int) -> Image.Image | None:
    try:
        return Image.fromarray(read_photo(path, size, longest))
    except InputError:
        return None


_small_photos = lru_cache(maxsize=24)(_decoded)
_large_photos = lru_cache(maxsize=2)(_decoded)


def forget_photos() -> None:
    """Their files may have changed since an earlier report."""
    _small_photos.cache_clear()
    _large_photos.cache_clear()

"""A surface that paints a picture and its segment map together."""

from functools import cache
from typing import Final

import numpy as np
from PIL import Image, ImageDraw

from labelproof.data.arrays import Bytes, Floats
from labelproof.demo.palette import Colour, mix

WIDTH, HEIGHT = SIZE = 960, 600

_OVERSAMPLING: Final = 3  # odd, so that one sample lies at the centre of each pixel


class Canvas:
    """Coordinates are pixels of the finished picture."""

    def __init__(self) -> None:
        size = WIDTH * _OVERSAMPLING, HEIGHT * _OVERSAMPLING
        self._colours, self._segments = Image.new("RGB", size), Image.new("L", size)
        self._colour_pen = ImageDraw.Draw(self._colours)
        self._segment_pen = ImageDraw.Draw(self._segments)

    def fill(self, polygon: Floats, colour: Colour, segment: int | None) -> None:
        """Without a `segment`, the paint is a detail of whatever lies there already."""
        points = (polygon * _OVERSAMPLING).ravel().tolist()
        self._colour_pen.polygon(points, colour)
        if segment is not None:
            self._segment_pen.polygon(points, segment)

    def band(self, top: int, bottom: int, upper: Colour, lower: Colour, segment: int) -> None:
        """A vertical gradient across the whole width."""
        top, bottom, width = top * _OVERSAMPLING, bottom * _OVERSAMPLING, self._colours.width
        column = Image.new("RGB", (1, 64))
        column.putdata([mix(upper, lower, step / 63) for step in range(64)])
        self._colours.paste(
            column.resize((width, bottom - top), Image.Resampling.NEAREST), (0, top)
        )
        self._segments.paste(segment, (0, top, width, bottom))

    def glow(
        self, x: float, y: float, width: float, height: float, colour: Colour, opacity: float
    ) -> None:
        """A soft oval of light or shadow around x, y."""
        left, top, columns, rows = (
            round(value * _OVERSAMPLING) for value in (x - width / 2, y - height / 2, width, height)
        )
        spot = _soft_spot(opacity).resize((columns, rows), Image.Resampling.NEAREST)
        self._colours.paste(colour, (left, top), spot)

    def picture(self) -> Image.Image:
        return self._colours.reduce(_OVERSAMPLING)

    def segment_map(self) -> Bytes:
        return np.asarray(self._segments.resize(SIZE, Image.Resampling.NEAREST))


@cache
def _soft_spot(opacity: float) -> Image.Image:
    axis = np.linspace(-1, 1, 256)
    inward = np.clip(1.5 * (1 - np.hypot(axis, axis[:, None])), 0, 1)
    return Image.fromarray((255 * opacity * inward**2 * (3 - 2 * inward)).astype(np.uint8))

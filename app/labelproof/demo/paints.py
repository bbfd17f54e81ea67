"""Paints, daylight and a surface. Colours are muted, so that outlines over them stand out."""

from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Final

import numpy as np
from PIL import Image, ImageDraw

from labelproof.data.arrays import Bytes, Floats

Colour = tuple[int, int, int]

PAINTS = {
    "ink": "33383f",
    "slate": "4f565e",
    "steel": "aab1b5",
    "white": "f7f3ea",
    "wool": "f6f1e4",
    "cloud": "ffffff",
    "lamp": "f8e9b4",
    "straw": "d9b566",
    "brick": "b06a5c",
    "wood": "94765c",
    "glass": "6f8791",
    "pine": "527a68",
    "hedge": "6f9468",
    "grass": "a6bf84",
    "hill": "7fa283",
    "mountain": "7d93a0",
    "water": "86b0b3",
    "road": "7c8185",
    "paving": "d3ccbf",
    "gravel": "e3d7b8",
    "skin": "efc9a8 d9a67f b57f5a 87593e",
    "hair": "3b302b 5f4434 a67c4a 2e2c30",
    "shirt": "b85c52 dcbb62 4f8580 f1ece0 7c7398 56697c",
    "legs": "434f5e 55504b 6d7987 8a7a62",
    "body": "b5645a d9bc6c 5f918a 62778a 8aa383",
    "frame": "a8504a 35706b 3f4d60",
    "accent": "bb6a5e d8b562 5b8f89 85799c",
    "fur": "bd925f 8a6448 d2b080 6b6461",
    "sail": "ebe4d3",
    "leaf": "7ba36c 6c9868 8fac68 b3b066",
    "petal": "fbf7ea f0dc8c",
    "wall": "e2d2b4 cfa895 b4c2b4 d9c39a b3bcc4 e6dfd0 c4b1a8",
    "roof": "6b6f78 96695e 7b7068",
}
"""Where a paint has several colours, each drawing picks one."""
WIDTH, HEIGHT = SIZE = 960, 600

_OVERSAMPLING: Final = 3  # odd, so that one sample lies at the centre of each pixel


@cache
def rgb(code: str) -> Colour:
    red, green, blue = bytes.fromhex(code)
    return red, green, blue


def mix(first: Colour, second: Colour, share: float) -> Colour:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(first, second, strict=True))
    return red, green, blue


def pick_paints(random: Random) -> dict[str, str]:
    return {paint: random.choice(codes.split()) for paint, codes in PAINTS.items()}


@dataclass(frozen=True)
class Light:
    zenith: str
    horizon: str
    tint: str
    """What white looks like."""
    window: str
    sun_y: float
    shadow_lean: float
    """How far shadows stretch away from the sun, as a share of the caster's height."""


LIGHTS = [
    Light("a3c6d6", "eaf1ea", "ffffff", "9db6bd", sun_y=70, shadow_lean=0.04),  # noon
    Light("8e9bb8", "f8d8b4", "f2e2dc", "fff3b0", sun_y=215, shadow_lean=0.22),  # dusk
    Light("aecbd6", "fbefd8", "fffbf0", "b4c4c2", sun_y=160, shadow_lean=0.14),  # morning
]


@cache
def lit(code: str, shade: int, light: Light, haze: float) -> Colour:
    """A colour made lighter or darker by `shade` steps, in `light`, fading with distance."""
    shaded = mix(rgb(code), rgb("fffdf0" if shade > 0 else "26303c"), 0.15 * abs(shade))
    red, green, blue = (a * b // 255 for a, b in zip(shaded, rgb(light.tint), strict=True))
    return mix((red, green, blue), mix(rgb(light.horizon), rgb(light.zenith), 0.35), haze)


class Surface:
    """Paints a picture and its segment map together. Coordinates are the picture's pixels."""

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

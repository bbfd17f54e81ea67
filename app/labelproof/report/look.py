"""How an overlay looks, wherever it is drawn. Ground truth is solid, and predictions are dashed."""

import colorsys
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Self

from labelproof.data.declarations import Skeleton
from labelproof.metrics.outcomes import FIRST_ERROR, Kind, PointKind
from labelproof.metrics.pairing import TRUTH

# Blue, pink and yellow stay apart under every common kind of colour blindness.
MATCH, FALSE_POSITIVE, MISS, IGNORED = "#38b6ff", "#ff4d8d", "#ffc933", "#b4bcc8"
INK = "#10131a"
"""For text on those colours, and for the dark edge that keeps lines visible on any photo."""
GROUND = "#1b1f29"
"""Behind a crop, where there is no photo."""

LINE_WIDTH = 2.0
DASHES = 3.0, 2.0
"""Dash and gap, in line widths."""
MASK_FILL = 0.18
MAP_FILL = 0.55

HIDDEN, VISIBLE = 1, 2
"""COCO's visibility of a labelled keypoint. A hidden one is drawn hollow."""
SIDES = {"l": "#2fd08c", "r": "#ff7a2e", "": "#ffffff"}
"""The colours of keypoints. Right ones are also square, for those who see no green."""
POINT_ERRORS = {
    PointKind.JITTER: MISS,
    PointKind.INVERSION: "#9b7bff",
    PointKind.SWAP: IGNORED,
    PointKind.MISS: FALSE_POSITIVE,
}


class Joint(NamedTuple):
    x: float
    y: float
    side: str
    hidden: bool


class Pose(NamedTuple):
    """What is drawn of an object's keypoints."""

    joints: tuple[Joint, ...]
    limbs: tuple[tuple[float, float, float, float], ...]
    """x and y of both ends."""

    @classmethod
    def of(
        cls, points: Sequence[Sequence[float]], skeleton: Skeleton | None, is_guess: bool = False
    ) -> Self:
        """The third number of a model's point is a confidence, and says nothing of visibility."""
        sides = dict(enumerate(_sides(skeleton) if skeleton else ()))
        joints = {
            number: Joint(x, y, sides.get(number, ""), v == HIDDEN and not is_guess)
            for number, (x, y, v) in enumerate(points)
            if (x or y if is_guess else v > 0)
        }
        limbs = (limb for limb in (skeleton.limbs if skeleton else ()) if {*limb} <= joints.keys())
        return cls(tuple(joints.values()), tuple(joints[a][:2] + joints[b][:2] for a, b in limbs))


@cache
def _sides(skeleton: Skeleton) -> list[str]:
    """Where names do not tell, the first of two mirrored points is the left one, as in COCO."""
    pairs = enumerate(zip(skeleton.sides(), skeleton.mirror(), strict=False))
    return [side or ("l" if at < twin else "r" * (at > twin)) for at, (side, twin) in pairs]


def outcome_colour(side: int, kind: int) -> str:
    if kind >= FIRST_ERROR:
        return MISS if side == TRUTH else FALSE_POSITIVE
    return MATCH if kind == Kind.MATCH else IGNORED


def set_colour(number: int) -> str:
    """For sets shown all at once. The first three stay apart under colour blindness."""
    first = MATCH, MISS, FALSE_POSITIVE, "#2fd08c", "#b48cff", "#ff7a2e"
    return first[number] if number < len(first) else class_colour(number)


@cache
def class_colour(label: int) -> str:
    """Hues a golden angle apart, so that neighbouring classes differ most."""
    channels = colorsys.hsv_to_rgb((0.55 + label * 0.381966) % 1, 0.75 - label % 3 * 0.12, 1)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()

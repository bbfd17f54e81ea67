"""What a drawn scene is known to hold."""

from dataclasses import dataclass

from PIL import Image

from labelproof.data.arrays import Bytes
from labelproof.data.masks import Runs
from labelproof.demo.figures import FIGURES

THINGS = tuple(FIGURES)
STUFF = (
    *("sky", "cloud", "hill", "grass", "bush", "water"),
    *("road", "sidewalk", "building", "fence", "pole"),
)
LOOK_ALIKES = {"dog": "sheep", "sheep": "dog", "car": "bus", "bus": "car"}


@dataclass(frozen=True, eq=False)
class Instance:
    """The visible pixels of one object, or of a crowd of them."""

    label: str
    mask: Runs
    crowd: bool = False


@dataclass(frozen=True, eq=False)
class Scene:
    picture: Image.Image
    segment_map: Bytes
    """A segment id for every pixel. Ids count from 1 through `STUFF`; instances follow."""
    instances: dict[int, Instance]
    """By segment id."""
    decoys: list[Instance]
    """Single bushes and clouds, which a detector might take for things."""


def is_small(instance: Instance) -> bool:
    return instance.mask.area < 32**2


def stuff_id(label: str) -> int:
    return STUFF.index(label) + 1

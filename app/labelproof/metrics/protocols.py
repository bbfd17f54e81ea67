"""Evaluation protocols, as data."""

from dataclasses import dataclass, replace

import numpy as np

from labelproof.data.arrays import Floats, Ints
from labelproof.data.objects import Flag

SIZE_NAMES = ("small", "medium", "large")
SIZE_EDGES = (32.0**2, 96.0**2)


def size_classes(areas: Floats) -> Ints:
    """An index into SIZE_NAMES for each area, or one past its end where the area is unknown."""
    return np.searchsorted([*SIZE_EDGES, np.inf], areas, "right")


@dataclass(frozen=True, eq=False)
class Protocol:
    name: str
    thresholds: Floats | None
    """The IoU thresholds that AP averages over. None: the review's own threshold."""
    recall_levels: Floats | None
    """Where precision is sampled. None: the exact area under its envelope."""
    limit: int | None
    """Predictions scored per image and class."""
    ignored: int
    """Flags of ground truth that is never a miss, and that excuses a prediction on it."""
    reusable: int
    """Those of them that excuse any number of predictions."""
    box_padding: float
    """Added to widths and heights, where corners are inclusive."""
    second_choice: bool
    """Whether a prediction whose best object is taken may match another."""
    federated: bool = False
    """Whether images are checked for some classes only, and `limit` is for all classes together."""


COCO = Protocol(
    name="coco",
    thresholds=np.linspace(0.5, 0.95, 10),
    recall_levels=np.linspace(0, 1, 101),
    limit=100,
    ignored=Flag.CROWD | Flag.IGNORED,
    reusable=Flag.CROWD,
    box_padding=0,
    second_choice=True,
)
VOC = Protocol(
    name="voc",
    thresholds=None,
    recall_levels=None,
    limit=None,
    ignored=Flag.CROWD | Flag.IGNORED | Flag.DIFFICULT,
    reusable=Flag.CROWD | Flag.IGNORED | Flag.DIFFICULT,
    box_padding=1,
    second_choice=False,
)
VOC07 = replace(VOC, name="voc07", recall_levels=np.arange(11) / 10)
LVIS = replace(COCO, name="lvis", limit=300, federated=True)

PROTOCOLS = {protocol.name: protocol for protocol in (COCO, VOC, VOC07, LVIS)}

"""Evaluation protocols, as data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from labelproof.data.arrays import Floats, Ints
from labelproof.data.objects import Flag
from labelproof.data.problems import InputError
from labelproof.data.words import tr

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
    limit_is_asked: bool = False
    """Whether `limit` is the user's, in place of the protocol's own."""
    sigmas: tuple[float, ...] = ()
    """The user's, for keypoints."""

    @property
    def title(self) -> str:
        """Its name, with whatever makes the figures differ from those that go by it."""
        if not self.limit_is_asked:
            return tr("{name} protocol", name=self.name)
        return tr(
            "{name} protocol with a limit of {limit} predictions", name=self.name, limit=self.limit
        )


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


def protocol_named(name: str, limit: int | None = None, sigmas: Sequence[float] = ()) -> Protocol:
    if name not in PROTOCOLS:
        names = ", ".join(PROTOCOLS)
        raise InputError(
            tr("Unknown protocol {name!r}. Choose from {names}.", name=name, names=names)
        )
    if not all(0 < sigma < np.inf for sigma in sigmas):
        raise InputError(tr("Each of the sigmas must be a number above 0."))
    protocol = replace(PROTOCOLS[name], sigmas=tuple(map(float, sigmas)))
    if limit is None:
        return protocol
    if limit < 1:
        raise InputError(tr("The detection limit must be at least 1, not {limit}.", limit=limit))
    return replace(protocol, limit=limit, limit_is_asked=True)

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
    figures: tuple[str, ...]
    """Those that it reports. `{limit}` in a name stands for the limit."""
    limit: int | None
    """Predictions scored per image and class."""
    ignored: int
    """Flags of ground truth that is never a miss."""
    reusable: int
    """Flags of ground truth that takes any number of predictions."""
    second_choice: bool = True
    """Whether a prediction whose best object is taken may match another."""
    later_wins: bool = True
    """Which of two labels a prediction takes that overlaps both alike."""
    ties_by_image: bool = True
    """Whether equal scores go by image before they go by their place in the file."""
    excuses: bool = True
    """Whether a prediction on ignored ground truth is left out, and not false."""
    groups: int = 0
    """Flags of ground truth that is one object to find, and excuses further predictions on it."""
    ignores_copies: bool = False
    """Whether a label counts once that is given twice."""
    box_padding: float = 0
    """Added to widths and heights, where corners are inclusive."""
    by_boundary: bool = False
    limit_per_image: bool = False
    """Whether `limit` is for all classes together."""
    federated: bool = False
    """Whether it needs to know which classes each image was checked for."""
    verified: bool = False
    """Whether it follows image-level labels and a hierarchy of classes, if there are any."""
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


_AP = "AP", "AP50", "AP75", "APs", "APm", "APl"
_AR = "AR{limit}", "ARs", "ARm", "ARl"
_LEVELS = np.linspace(0, 1, 101)

COCO = Protocol(
    name="coco",
    thresholds=np.linspace(0.5, 0.95, 10),
    recall_levels=_LEVELS,
    figures=(*_AP, "AR1", "AR10", *_AR),
    limit=100,
    ignored=Flag.CROWD | Flag.IGNORED,
    reusable=Flag.CROWD,
)
VOC = Protocol(
    name="voc",
    thresholds=None,
    recall_levels=None,
    figures=("mAP",),
    limit=None,
    ignored=Flag.CROWD | Flag.IGNORED | Flag.DIFFICULT,
    reusable=Flag.CROWD | Flag.IGNORED | Flag.DIFFICULT,
    second_choice=False,
    later_wins=False,
    ties_by_image=False,
    box_padding=1,
)
VOC07 = replace(VOC, name="voc07", recall_levels=np.arange(11) / 10)
LVIS = replace(
    COCO,
    name="lvis",
    figures=(*_AP, "ARs", "ARm", "ARl", "AR{limit}", "APr", "APc", "APf"),
    limit=300,
    limit_per_image=True,
    federated=True,
)
BOUNDARY = replace(COCO, name="boundary", by_boundary=True)
OPEN_IMAGES = replace(
    VOC, name="openimages", ignored=Flag.IGNORED, groups=Flag.CROWD, box_padding=0, verified=True
)
ULTRALYTICS = replace(
    COCO,
    name="ultralytics",
    thresholds=np.linspace(0.5, 0.95, 10) - 1e-8,  # in its single precision, a tie is a match
    # Its interpolation takes the precision just beyond each level, and trapezoids halve both ends.
    recall_levels=np.nextafter(_LEVELS, 2).repeat(2)[1:-1],
    figures=("mAP50-95", "mAP50", "mAP75"),
    limit=300,
    later_wins=False,
    excuses=False,
    ignores_copies=True,
    limit_per_image=True,
)

PROTOCOLS = {
    protocol.name: protocol
    for protocol in (COCO, VOC, VOC07, LVIS, BOUNDARY, OPEN_IMAGES, ULTRALYTICS)
}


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

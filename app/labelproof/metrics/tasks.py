"""The tasks that a review can score, each with the geometry it compares objects by."""

from collections.abc import Callable

from labelproof.data.images import Images
from labelproof.metrics.overlaps import BoxGeometry, Geometry, MaskGeometry
from labelproof.metrics.protocols import Protocol

TASKS: dict[str, Callable[[Images, Protocol], Geometry]] = {
    "boxes": lambda images, protocol: BoxGeometry(protocol.box_padding),
    "masks": lambda images, protocol: MaskGeometry(images),
}

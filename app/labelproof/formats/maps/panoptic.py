"""Moved."""

from labelproof.formats.maps.coco_panoptic import COCO_PANOPTIC  # noqa: F401

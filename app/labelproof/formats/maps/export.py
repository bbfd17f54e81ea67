"""Moved."""

from labelproof.formats.maps.map_export import PANOPTIC_EXPORT, SEMANTIC_EXPORT  # noqa: F401

"""Semantic and panoptic label maps, which stay on disk until an image is scanned."""

from labelproof.formats.maps.map_source import MapSource

__all__ = ["MapSource"]

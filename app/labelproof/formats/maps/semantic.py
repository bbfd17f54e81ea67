"""Moved."""

from labelproof.formats.maps.semantic_maps import MAPS, SCORES_FIRST, SCORES_LAST  # noqa: F401

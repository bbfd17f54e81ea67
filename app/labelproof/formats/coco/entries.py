"""Moved to `schema`."""

from labelproof.formats.coco.schema import by_id, image_entry

__all__ = ["by_id", "image_entry"]

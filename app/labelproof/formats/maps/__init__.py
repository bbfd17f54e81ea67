"""Semantic and panoptic label maps, which stay on disk until an image is scanned."""

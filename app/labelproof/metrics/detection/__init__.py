"""Boxes and instance masks, matched by score."""

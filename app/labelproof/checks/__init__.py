"""Checks of the open sets. What only a reader can see is reported by `formats`."""

from labelproof.checks.inspector import Inspector

__all__ = ["Inspector"]

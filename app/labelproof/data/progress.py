"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[str, float | None], None]
"""Told the current step and, if known, the fraction of it that is done. It may raise to cancel."""


def quietly(step: str, done: float | None) -> None:
    """The `Progress` for callers that show none."""

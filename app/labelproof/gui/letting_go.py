"""Freeing closed pages and reviews, which refer to themselves.

A full garbage collection would do it too, but stops every thread for up to a quarter of a second.
"""

import gc
import time
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QTimer

from labelproof.review import Review

_LET_GO = 200  # ms after which no job of a closed page is likely to have its review
_SLICE = 0.005  # seconds


def let_go(page: QObject, review: Review | None, in_use: Callable[[], int]) -> None:
    """Delete a page and, if one is given, its review. Neither is of any use afterwards.

    `in_use` tells how many reviews are still needed.
    """
    parts: list[object] = [page, *page.findChildren(QObject), *(review.parts if review else ())]
    take_apart = partial(_take_apart, parts, in_use)
    page.destroyed.connect(lambda: QTimer.singleShot(_LET_GO, take_apart))
    page.deleteLater()


def _take_apart(parts: list[object], in_use: Callable[[], int]) -> None:
    deadline = time.perf_counter() + _SLICE
    while parts and time.perf_counter() < deadline:
        if attributes := vars(parts[-1]):
            attributes.popitem()
        else:
            parts.pop()
    if parts:
        QTimer.singleShot(0, partial(_take_apart, parts, in_use))
    elif len(Review.alive) > in_use():  # one was only previewed, or its opening was given up
        gc.collect()

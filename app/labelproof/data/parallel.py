"""Work spread over every core. NumPy and Pillow release the interpreter lock."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from labelproof.data.progress import Progress, quietly

Item = TypeVar("Item")
Result = TypeVar("Result")

may_start_processes = ContextVar("may_start_processes", default=False)
"""Set by the command line. The window and other people's programs get threads only."""
_FEWEST_FOR_PROCESSES = 64  # items
_work = ContextVar[Callable[[Any], Any]]("work")

# glibc hands freed memory back to the system, so each item's scratch arrays would be faulted in
# anew, which takes longer than the work. It keeps twice the largest block freed so far, to 32 MB.
np.empty(30 << 20, np.uint8)


def in_parallel(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    step: str = "",
    progress: Progress = quietly,
) -> list[Result]:
    """`work` on each item, in order. If `progress` raises, the items not yet begun are dropped."""
    if len(items) < 2:
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(os.cpu_count())
    return _collected(pool, pool.map(work, items), len(items), step, progress)


def in_processes(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    step: str = "",
    progress: Progress = quietly,
) -> list[Result]:
    """As `in_parallel`, for work that holds the interpreter lock, as decoding PNG files does.

    The work must change nothing, and it and its results must be fit for pickling.
    """
    if not may_start_processes.get() or len(items) < _FEWEST_FOR_PROCESSES:
        return in_parallel(work, items, step, progress)

    from concurrent.futures import ProcessPoolExecutor

    pool = ProcessPoolExecutor(initializer=_take_on, initargs=(work,))  # sent once, not per item
    return _collected(pool, pool.map(_work_on, items, chunksize=4), len(items), step, progress)


def _take_on(work: Callable[[Any], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent to handle
    _work.set(work)


def _work_on(item: Any) -> Any:
    return _work.get()(item)


def _collected(
    pool: Executor, coming: Iterator[Result], count: int, step: str, progress: Progress
) -> list[Result]:
    results: list[Result] = []
    try:
        for result in coming:
            results.append(result)
            progress(step, len(results) / count)
    finally:
        pool.shutdown(cancel_futures=True)
    return results

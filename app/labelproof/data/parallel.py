"""Work spread over every core. NumPy and Pillow release the interpreter lock."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from labelproof.data.progress import Progress, quietly

Item = TypeVar("Item")
Result = TypeVar("Result")


def _keep_scratch_memory() -> None:
    """Faulting scratch arrays in anew for each item would take longer than the work on it.

    glibc keeps twice the largest block freed so far, to 32 MB. The second block then comes from
    this thread's heap, which NumPy thereby marks for huge pages.
    """
    for _ in range(2):
        np.empty(30 << 20, np.uint8)


_keep_scratch_memory()


def in_parallel(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    step: str = "",
    progress: Progress = quietly,
) -> list[Result]:
    """`work` on each item, in order. If `progress` raises, the items not yet begun are dropped."""
    if len(items) < 2:
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(os.cpu_count(), initializer=_keep_scratch_memory)
    results: list[Result] = []
    try:
        for result in pool.map(work, items):
            results.append(result)
            progress(step, len(results) / len(items))
    finally:
        pool.shutdown(cancel_futures=True)
    return results

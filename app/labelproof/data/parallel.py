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
    # The caller works too, which spares one thread's scratch memory.
    helpers = max((os.cpu_count() or 1) - 1, 1)
    pool = ThreadPoolExecutor(helpers, initializer=_keep_scratch_memory)
    try:
        futures, own = [pool.submit(work, item) for item in items], dict[int, Result]()
        for place, future in enumerate(futures):
            if future.cancel():  # no helper has begun it
                own[place] = work(items[place])
            progress(step, (place + 1) / len(items))
        return [own[at] if at in own else future.result() for at, future in enumerate(futures)]
    finally:
        pool.shutdown(cancel_futures=True)

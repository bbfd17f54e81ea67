"""Work spread over every core. NumPy and the image decoders release the interpreter lock."""

import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle
from pathlib import Path
from typing import BinaryIO, TypeVar

import numpy as np

from labelproof.data.progress import Progress, quietly

Item = TypeVar("Item")
Result = TypeVar("Result")

_FEWEST_TO_FORK = 32  # items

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
    results: list[Result] = []
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        for result in pool.map(work, items):
            results.append(result)
            progress(step, len(results) / len(items))
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def in_processes(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    step: str = "",
    progress: Progress = quietly,
) -> list[Result]:
    """As `in_parallel`, for work that changes nothing and whose results can be pickled.

    Threads that make many short NumPy calls mostly wait for each other. Forked copies of this
    process do not, so those do the work wherever forking is safe.
    """
    cores = _cores_to_fork_for()
    if cores < 2 or len(items) < _FEWEST_TO_FORK:
        return in_parallel(work, items, step, progress)
    results: list[Result] = []
    with ExitStack() as children:
        try:
            shares = [items[at::cores] for at in range(min(cores, len(items)))]
            pipes = [children.enter_context(_forked(work, share)) for share in shares]
        except OSError:  # no more processes are allowed
            children.close()
            return in_parallel(work, items, step, progress)
        for item, pipe in zip(items, cycle(pipes)):
            try:
                results.append(pickle.load(pipe))
            except (EOFError, pickle.UnpicklingError):  # the child failed; its error recurs here
                results.append(work(item))
            progress(step, len(results) / len(items))
    return results


def _cores_to_fork_for() -> int:
    """Zero, except in a process of one thread on Linux: another thread may hold a lock."""
    if sys.platform == "linux":
        with suppress(OSError):
            if len([*Path("/proc/self/task").iterdir()]) == 1:
                return len(os.sched_getaffinity(0))
    return 0


@contextmanager
def _forked(work: Callable[[Item], object], items: Sequence[Item]) -> Iterator[BinaryIO]:
    """A pipe through which a child sends the pickled result for each item."""
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as received:
        with os.fdopen(writing, "wb") as sent:
            if not (child := os.fork()):
                try:
                    received.close()  # so that writing fails once the parent is gone
                    for item in items:
                        pickle.dump(work(item), sent, pickle.HIGHEST_PROTOCOL)
                    sent.flush()
                finally:
                    os._exit(0)
        try:
            yield received
        finally:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)

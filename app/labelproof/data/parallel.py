"""Work spread over every core: in threads for NumPy and Pillow, and in processes for the rest."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from labelproof.data.problems import InputError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr

if TYPE_CHECKING:  # small sets need no pool, and start sooner without the import
    from concurrent.futures import Executor

Item = TypeVar("Item")
Result = TypeVar("Result")


def _keep_scratch_memory() -> None:
    """Faulting scratch arrays in anew for each item would take longer than the work on it.

    glibc keeps twice the largest block freed so far, to 32 MB. The second block then comes from
    this thread's heap, which NumPy thereby marks for huge pages. Scoring masks takes a fifth longer
    without this.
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
    from concurrent.futures import ThreadPoolExecutor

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


owns_process = ContextVar("owns_process", default=False)
"""Set by the command line, which may be forked or imported again, as `multiprocessing` does."""

_MOST_WORKERS = 16  # one caller could not take in the results of more
# Seconds of work
_BATCH = 0.03
_WORTH_FORKING = 0.1
_WORTH_NEW_INTERPRETERS = 1.0


def in_processes(
    job_for: Callable[[Item], Callable[[], Result]], items: Sequence[Item], seconds: float
) -> Generator[Result, None, None]:
    """The result of each item's job, in order. `seconds` is about how long all take on one core.

    Jobs must change nothing, and they and their results must be fit for pickling. Only a few run
    ahead of the caller, who may stop at any time.
    """
    if len(items) < 2:
        yield from (job_for(item)() for item in items)
        return
    from concurrent.futures import BrokenExecutor, Future

    cores = min(os.cpu_count() or 1, _MOST_WORKERS)
    size = max(1, int(len(items) / max(seconds / _BATCH, 4 * cores)))
    running = deque[Future[list[Result]]]()
    try:
        with _pool(cores, seconds) as pool:
            for first in range(0, len(items), size):
                running.append(pool.submit(_results, [*map(job_for, items[first : first + size])]))
                if len(running) > 4 * cores:
                    yield from running.popleft().result()
            while running:
                yield from running.popleft().result()
    except BrokenExecutor as error:
        raise InputError(
            tr("A worker process was killed, most likely for lack of memory.")
        ) from error


def _results(jobs: list[Callable[[], Result]]) -> list[Result]:
    return [job() for job in jobs]


def _pool(cores: int, seconds: float) -> "Executor":
    """Threads, where processes would take longer to start than they save."""
    from concurrent.futures import ThreadPoolExecutor

    worth_starting = _WORTH_FORKING if owns_process.get() else _WORTH_NEW_INTERPRETERS
    if cores == 1 or seconds < worth_starting:
        return ThreadPoolExecutor(cores)
    workers = min(cores, int(4 * seconds / worth_starting))
    if owns_process.get():
        from concurrent.futures import ProcessPoolExecutor

        return ProcessPoolExecutor(workers, initializer=_serve_command)

    import multiprocessing

    import loky

    if multiprocessing.current_process().daemon:  # such a process may have no children
        return ThreadPoolExecutor(cores)
    # loky neither forks the window or a user's program, nor runs a user's script again.
    pool: Executor = loky.ProcessPoolExecutor(
        workers, timeout=10, initializer=_leave_interrupts, env={"OPENBLAS_NUM_THREADS": "1"}
    )
    return pool


def _leave_interrupts() -> None:
    """Ctrl+C is for the parent to handle."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _serve_command() -> None:
    _leave_interrupts()
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """Or else the workers of a command that was killed would wait for ever."""
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)

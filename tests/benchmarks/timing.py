"""What every benchmark shares."""

import contextlib
import io
import os
import re
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from tempfile import TemporaryDirectory
from typing import NamedTuple


class Result(NamedTuple):
    work: str
    seconds: float
    peers: dict[str, float] = {}  # noqa: RUF012
    megabytes: dict[str, float] = {}  # noqa: RUF012
    """Peak memory, of "Labelproof" and of peers."""


def seconds(work, *arguments):
    with contextlib.redirect_stdout(io.StringIO()):
        start = time.perf_counter()
        work(*arguments)
        return time.perf_counter() - start


def race(contenders, runs=5):
    """The median time of each. They take turns, so that a busy moment hits them all alike.

    A contender is a function that prepares, untimed, and returns the function to time.
    """
    times = {name: [] for name in contenders}
    for _ in range(runs):
        for name, prepare in contenders.items():
            with contextlib.redirect_stdout(io.StringIO()):
                work = prepare()
            times[name].append(seconds(work))
    return {name: statistics.median(taken) for name, taken in times.items()}


# A child's `ru_maxrss` starts at its parent's, so a small process stands between.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
sys.exit(os.waitstatus_to_exitcode(status))
"""
_IMPORT_ALL = """
import importlib, pkgutil, labelproof, rich.table, scipy.optimize, scipy.sparse.csgraph
for module in pkgutil.walk_packages(labelproof.__path__, "labelproof."):
    importlib.import_module(module.name)
"""
_BYTECODE = TemporaryDirectory()


def command(*arguments):
    """The `labelproof` command, for `whole_process`."""
    return "import sys, labelproof.cli; sys.exit(labelproof.cli.main())", *arguments


def whole_process(work, ours, peers=None, runs=3):
    """Median time and peak memory of Python programs, each given as its code and arguments."""
    programs = {"Labelproof": ours} | (peers or {})
    measured = {name: [] for name in programs}
    for code, *_ in programs.values():
        _compile_imports(code)
    for _ in range(runs):
        for name, program in programs.items():
            measured[name].append(_launch(*program))
    times, memory = (
        {
            name: statistics.median(run[column] for run in all_runs)
            for name, all_runs in measured.items()
        }
        for column in (0, 1)
    )
    return Result(work, times.pop("Labelproof"), times, memory)


@cache
def _compile_imports(code):
    """Everyone gets bytecode, as after an ordinary installation."""
    _launch("\n".join(re.findall(r"^import [\w., ]+", code, re.MULTILINE)))
    if "labelproof" in code:
        _launch(_IMPORT_ALL)


def _launch(code, *arguments):
    words = [sys.executable, "-c", _LAUNCHER, sys.executable, "-c", code, *map(str, arguments)]
    settings = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": _BYTECODE.name}
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | settings)
    assert done.returncode == 0, done.stderr
    return tuple(map(float, done.stdout.split()))


def longest_hold(work):
    """The longest time for which a thread that wakes every millisecond is kept from running."""
    longest = 0
    with ThreadPoolExecutor(1) as worker:
        last, running = time.perf_counter(), worker.submit(work)
        while not running.done():
            time.sleep(0.001)
            longest, last = max(longest, (now := time.perf_counter()) - last), now
        running.result()
    return longest


def percentile_95(times):
    return statistics.quantiles(times, n=20)[-1]

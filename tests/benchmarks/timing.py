"""What every benchmark shares."""

import contextlib
import io
import statistics
import subprocess
import sys
import time
from typing import NamedTuple


class Result(NamedTuple):
    work: str
    seconds: float
    peers: dict[str, float] = {}  # noqa: RUF012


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


def process(code, *arguments):
    """A contender that runs Python code in a process of its own."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return lambda: lambda: subprocess.run(command, check=True, capture_output=True)


def labelproof_process(*arguments):
    return process("import sys, labelproof.cli; sys.exit(labelproof.cli.main())", *arguments)


def percentile_95(times):
    return statistics.quantiles(times, n=20)[-1]

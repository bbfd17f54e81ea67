"""Runs the benchmarks beside their peers, and prints the table of docs/performance.md."""

import argparse
import secrets
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks import detection, maps, reports, sizes, window, window_canvas, workflows

BENCHMARKS = {
    run.__name__: run
    for run in (
        detection.boxes,
        detection.masks,
        sizes.real,
        sizes.tenfold,
        sizes.extremes,
        workflows.folders,
        workflows.saving,
        workflows.commands,
        maps.maps,
        reports.reports,
        window.window,
        window_canvas.canvas,
        window.stalls,
        window.endurance,
    )
}


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.5 else f"{seconds * 1000:.{int(seconds < 0.02)}f} ms"


def row(result):
    def cost(who, seconds):
        memory = f" in {result.megabytes[who]:,.0f} MB" if who in result.megabytes else ""
        return duration(seconds) + memory

    beside = (
        f"{peer} {cost(peer, seconds)}, **{seconds / result.seconds:.1f}×**"
        for peer, seconds in result.peers.items()
    )
    return f"| {result.work} | {cost('Labelproof', result.seconds)} | {'; '.join(beside)} |"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; default: all")
parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
arguments = parser.parse_args()
if unknown := set(arguments.names) - BENCHMARKS.keys():
    parser.error(f"no benchmark is called {', '.join(sorted(unknown))}")

print(
    f"Seed {arguments.seed}\n\n| Work | Labelproof | Peer, and its time over ours |\n|---|---|---|"
)
for name in arguments.names or BENCHMARKS:
    with TemporaryDirectory() as folder:
        for result in BENCHMARKS[name](Path(folder), arguments.seed):
            print(row(result), flush=True)

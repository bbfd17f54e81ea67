"""Runs the benchmarks beside their peers, and prints the table of docs/performance.md."""

import argparse
import secrets
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks import (
    datasets,
    detection,
    epoch,
    maps,
    photos,
    reports,
    sizes,
    tasks,
    window,
    window_canvas,
    workflows,
)

BENCHMARKS = {
    run.__name__: run
    for run in (
        detection.boxes,
        detection.masks,
        tasks.keypoints,
        tasks.rotated,
        tasks.boundary,
        tasks.classes,
        epoch.epoch,
        datasets.datasets,
        photos.photos,
        photos.copies,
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
        window_canvas.brush,
        window_canvas.gallery,
        window.stalls,
        window.endurance,
    )
}


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.5 else f"{seconds * 1000:.{int(seconds < 0.02)}f} ms"


def ratio(value):
    return f"{value:.{(value < 20) + (value < 1)}f}"


def row(result):
    def cost(who, seconds):
        memory = f" in {result.megabytes[who]:,.0f} MB" if who in result.megabytes else ""
        return duration(seconds) + memory

    beside = (
        f"{peer} {cost(peer, seconds)}, **{ratio(seconds / result.seconds)}×**"
        for peer, seconds in result.peers.items()
    )
    return f"| {result.work} | {cost('Labelproof', result.seconds)} | {'; '.join(beside)} |"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; default: all")
parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
parser.add_argument("--rows", action="store_true", help="print only the rows, from this process")
arguments = parser.parse_args()
if unknown := set(arguments.names) - BENCHMARKS.keys():
    parser.error(f"no benchmark is called {', '.join(sorted(unknown))}")

if not arguments.rows:
    heading = "| Work | Labelproof | Peer, and its time over ours |\n|---|---|---|"
    print(f"Seed {arguments.seed}\n\n{heading}", flush=True)
for name in arguments.names or BENCHMARKS:
    if arguments.rows:
        with TemporaryDirectory() as folder:
            for result in BENCHMARKS[name](Path(folder), arguments.seed):
                print(row(result), flush=True)
    else:  # a process each, so that none works in the memory that another left behind
        words = ["-m", __package__, name, "--rows", f"--seed={arguments.seed}"]
        subprocess.run([sys.executable, *words], check=True)

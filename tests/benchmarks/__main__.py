"""Runs the benchmarks beside their peers, and prints the table of docs/performance.md."""

import argparse
import secrets
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks import detection, maps, reports, window

BENCHMARKS = {run.__name__: run for run in (detection.boxes, detection.masks, maps.maps, reports.reports, window.window)}


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.5 else f"{seconds * 1000:.{int(seconds < 0.02)}f} ms"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; default: all")
parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
arguments = parser.parse_args()

print(
    f"Seed {arguments.seed}\n\n| Work | Labelproof | Peer, and its time over ours |\n|---|---|---|"
)
for name in arguments.names or BENCHMARKS:
    with TemporaryDirectory() as folder:
        for work, ours, peers in BENCHMARKS[name](Path(folder), arguments.seed):
            beside = (f"{peer} {duration(t)}, **{t / ours:.1f}×**" for peer, t in peers.items())
            print(f"| {work} | {duration(ours)} | {'; '.join(beside)} |", flush=True)

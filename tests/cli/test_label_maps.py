"""Only the command itself reads label maps in processes, and it does not depend on forking."""

import json
import subprocess
import sys

import pytest

import labelproof
from labelproof.cli import main
from tests.benchmarks.maps import write_panoptic, write_semantic

SPAWNING = """
import multiprocessing, sys, labelproof.cli
multiprocessing.set_start_method("spawn")
assert labelproof.cli.main() == 0
assert "concurrent.futures.process" in sys.modules
"""


@pytest.mark.parametrize("write", [write_panoptic, write_semantic])
def test_processes_give_the_figures_of_scanning_one_by_one(tmp_path, write):
    paths = write(tmp_path, 0, images=70, size=(160, 120))
    review = labelproof.open(*paths, lazy=True)
    for image in range(70):
        review.read_maps([image])
    printed = subprocess.check_output([sys.executable, "-c", SPAWNING, "eval", *paths, "--json"])
    assert json.loads(printed)["metrics"] == pytest.approx(review.metrics)


def test_no_process_is_started_inside_another_program(tmp_path, monkeypatch):
    paths = write_semantic(tmp_path, 0, images=70, size=(160, 120))
    monkeypatch.setattr("concurrent.futures.ProcessPoolExecutor", None)
    assert labelproof.open(*paths).metrics["mIoU"] > 0
    assert main(["eval", *map(str, paths), "--json"]) == 0

"""Scanning in forked processes. Each test needs an interpreter of its own, with a single thread."""

import json
import os
import subprocess
import sys

import pytest

import labelproof
from tests.benchmarks.maps import LABELPROOF, write_panoptic

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="nothing is forked here"
)

PRELUDE = """
import os, threading
from labelproof.data.parallel import in_processes
parent, items = os.getpid(), list(range(100))
"""


def printed(code, *arguments):
    command, settings = [sys.executable, "-c", code, *arguments], {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert not done.stderr
    return done.stdout.strip()


def test_children_do_the_work_unless_there_is_another_thread():
    code = """
print(parent in in_processes(lambda _: os.getpid(), items))
threading.Thread(target=threading.Event().wait, daemon=True).start()
print(parent in in_processes(lambda _: os.getpid(), items))
"""
    assert printed(PRELUDE + code).split() == ["False", "True"]


def test_the_share_of_a_child_that_dies_is_still_done():
    code = """
def work(item):
    return os._exit(1) if item == 51 and os.getpid() != parent else [item] * 1000
print(in_processes(work, items) == [[item] * 1000 for item in items])
"""
    assert printed(PRELUDE + code) == "True"


def test_an_error_reaches_the_caller_and_leaves_no_child():
    code = """
try:
    in_processes(lambda item: bytes(100_000 // (item != 7)), items)
except ZeroDivisionError:
    try:
        os.wait()
    except ChildProcessError:
        print("none left")
"""
    assert printed(PRELUDE + code) == "none left"


def test_the_command_gives_the_figures_of_scanning_one_by_one(tmp_path):
    paths = write_panoptic(tmp_path, 0, images=40, size=(160, 120))
    review = labelproof.open(*paths, lazy=True)
    for image in range(40):
        review.read_maps([image])
    assert json.loads(printed(LABELPROOF, *paths))["metrics"] == pytest.approx(review.metrics)

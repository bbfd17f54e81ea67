"""Reading label maps in worker processes, from the command line and from other programs."""

import json
import subprocess
import sys

import pytest

import labelproof
from labelproof.cli import main
from labelproof.data import cache
from labelproof.formats.maps import image_files
from labelproof.review import scanning
from tests.benchmarks.maps import write_panoptic, write_semantic

AS_IF_LARGE = """
import json, multiprocessing, os, sys, labelproof.cli, labelproof.review.scanning
labelproof.review.scanning._PIXELS_PER_SECOND = 1
os.cpu_count = lambda: 2
"""
SPAWNING_COMMAND = """
if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    sys.argv[1:] = "eval", *sys.argv[1:], "--json"
    assert labelproof.cli.main() == 0
    assert "concurrent.futures.process" in sys.modules
"""
SCRIPT_WITHOUT_A_GUARD = """
print(json.dumps({"metrics": labelproof.open(*sys.argv[1:]).metrics}))
assert "loky" in sys.modules
"""
IN_A_POOL_OF_ITS_OWN = """
def score(paths):
    return labelproof.open(*paths).metrics
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(json.dumps({"metrics": pool.apply(score, [sys.argv[1:]])}))
"""
STOPPING_EARLY = """
scans = labelproof.open(*sys.argv[1:], lazy=True).workspace.dataset.scanner.scan([*range(70)])
print(next(scans).image, flush=True)
"""
KILLED_COMMAND = """
from labelproof.data.parallel import owns_process
if __name__ == "__main__":
    owns_process.set(True)
    scans = labelproof.open(*sys.argv[1:], lazy=True).workspace.dataset.scanner.scan([*range(70)])
    print(next(scans).image, flush=True)
    os._exit(0)
"""


def run(code, paths):
    """Returns only once every worker has ended, since they share the pipes."""
    script = paths[0].with_name("script.py")
    script.write_text(AS_IF_LARGE + code)
    return subprocess.run([sys.executable, script, *paths], capture_output=True, timeout=120)


@pytest.mark.parametrize("write", [write_panoptic, write_semantic])
@pytest.mark.parametrize(
    "code",
    [SPAWNING_COMMAND, SCRIPT_WITHOUT_A_GUARD, IN_A_POOL_OF_ITS_OWN],
    ids=["command", "script", "pool"],
)
def test_processes_give_the_figures_of_scanning_one_by_one(tmp_path, write, code):
    paths = write(tmp_path, 0, images=70, size=(160, 120))
    review = labelproof.open(*paths, lazy=True)
    for image in range(70):
        review.read_maps([image])
    done = run(code, paths)
    assert (done.returncode, done.stderr) == (0, b"")
    assert json.loads(done.stdout)["metrics"] == pytest.approx(review.metrics)


@pytest.mark.parametrize("code", [STOPPING_EARLY, KILLED_COMMAND], ids=["script", "command"])
def test_no_worker_outlives_its_program(tmp_path, code):
    done = run(code, write_semantic(tmp_path, 0, images=70, size=(160, 120)))
    assert (done.returncode, done.stdout.strip()) == (0, b"0")


def test_a_small_set_starts_no_process(tmp_path, monkeypatch):
    paths = write_semantic(tmp_path, 0, images=70, size=(160, 120))
    monkeypatch.setattr("concurrent.futures.ProcessPoolExecutor", None)
    monkeypatch.setattr("loky.ProcessPoolExecutor", None)
    assert labelproof.open(*paths).metrics["mIoU"] > 0
    assert main(["eval", *map(str, paths), "--json"]) == 0


def test_maps_seen_before_are_not_decoded_again_and_never_stale(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_SETTLED", 0)
    monkeypatch.setattr(scanning, "_WORTH_CACHING", 0)
    decoded, decode = [], image_files.decode
    monkeypatch.setattr(image_files, "decode", lambda data: decoded.append(data) or decode(data))
    paths = write_semantic(tmp_path, 0, images=12, size=(90, 300))

    def scored():
        decoded.clear()
        return labelproof.open(*paths, as_is=True).metrics, len(decoded)

    (first, cold), (again, warm) = scored(), scored()
    assert (again, cold - warm) == (first, 12)
    for path, other in zip(*(sorted(folder.iterdir()) for folder in paths), strict=True):
        path.write_bytes(other.read_bytes())
    assert scored()[0]["mIoU"] == 1 > first["mIoU"]

"""The photos' health on real photos with planted copies, and the search for copies at scale."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from labelproof.checks.photo_copies import SIDE, near_copies
from labelproof.checks.photo_survey import survey
from labelproof.data.progress import quietly
from tests.benchmarks.timing import Result, seconds

_SETS = "coco-val2017-100 padilla-voc100 cartucho-map roboflow-yolo kitti-rechecked".split()  # noqa: SIM905
_CLEANVISION = """
import json, sys, time
from cleanvision import Imagelab
start = time.perf_counter()
(lab := Imagelab(data_path=sys.argv[1], verbose=False)).find_issues(verbose=False)
groups = [g for kind in ("exact_duplicates", "near_duplicates") for g in lab.info[kind]["sets"]]
print(json.dumps([time.perf_counter() - start, groups]))
"""


def cropped(photo, rng):
    margins = rng.uniform(0, 0.06, 4) * (1, 1, -1, -1) + (0, 0, 1, 1)
    return photo.crop(tuple((margins * np.tile(photo.size, 2)).round()))


CHANGES = (
    lambda photo, rng: photo,  # saved again, it is recompressed
    lambda photo, rng: photo.resize((np.array(photo.size) * rng.uniform(0.4, 0.8)).astype(int)),
    lambda photo, rng: ImageEnhance.Brightness(photo).enhance(rng.uniform(1.1, 1.4)),
    lambda photo, rng: ImageOps.mirror(photo),
    lambda photo, rng: photo.rotate(rng.choice([90, 180, 270]), expand=True),
    cropped,
)


def photos(folder, seed, planted=120):
    if not (data := os.environ.get("LABELPROOF_TEST_DATA")):
        print("Without LABELPROOF_TEST_DATA, the photos are left out.", file=sys.stderr)
        return
    os.environ["LABELPROOF_CACHE"] = str(folder / "cache")
    rng, real = np.random.default_rng(seed), folder / "real"
    real.mkdir()
    originals = [path for name in _SETS for path in sorted(Path(data, name).rglob("*.jpg"))]
    for number, path in enumerate(originals):
        (real / f"{number}.jpg").write_bytes(path.read_bytes())
    for turn, number in enumerate(rng.permutation(len(originals))[:planted]):
        copy = CHANGES[turn % len(CHANGES)](Image.open(originals[number]).convert("RGB"), rng)
        copy.save(real / f"{number}-copy.jpg", quality=int(rng.integers(40, 90)))
    paths, groups, peers = sorted(real.iterdir()), [], {}

    def ours():
        groups.extend([paths[n] for n in own] for own in survey(paths).pairs.groups())

    taken = seconds(ours)
    if readers := os.environ.get("LABELPROOF_READERS"):
        output = subprocess.check_output(
            [readers, "-c", _CLEANVISION, real], stderr=subprocess.DEVNULL
        )
        theirs, found = json.loads(output.splitlines()[-1])
        peers[f"CleanVision ({outcome(found)})"] = theirs
    work = f"All checks of {len(paths)} real photos with {planted} planted copies"
    yield Result(f"{work} ({outcome(groups)})", taken, peers)


def outcome(groups):
    """The other groups may be copies that the public data has."""
    names = [[Path(path).stem for path in group] for group in groups]
    found = sum(f"{name}-copy" in group for group in names for name in group)
    others = sum(len({name.removesuffix("-copy") for name in group}) > 1 for group in names)
    return f"{found} found, other groups: {others}"


def copies(folder, seed, count=100_000):
    """Generated thumbnails, whose frequencies fall off as those of photos do."""
    rng, steps = np.random.default_rng(seed), np.arange(SIDE)
    waves = np.cos(np.pi * steps[:, None] * (steps + 0.5) / SIDE)
    falloff = 30 / np.maximum(np.hypot(*np.indices((SIDE, SIDE))), 1) ** 1.5
    blocks = (
        waves.T @ (rng.normal(size=(1000, SIDE, SIDE)) * falloff) @ waves
        for _ in range(count // 1000)
    )
    thumbnails = np.concatenate([(block + 128).clip(0, 255).astype(np.uint8) for block in blocks])
    taken = seconds(near_copies, thumbnails, np.arange(count), quietly)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )
    yield Result(f"The search for copies among {count:,} photos", taken, {}, {"Labelproof": peak})

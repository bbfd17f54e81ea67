"""Writes the demo to a folder."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from random import Random

from labelproof.data.progress import Progress, quietly
from labelproof.demo import coco
from labelproof.demo.mistakes import Sheet, plant_mistakes
from labelproof.demo.scenes import PLACES, draw_scene

_SCENES_PER_PLACE = 9
_STEP = "Drawing scenes"


@dataclass(frozen=True)
class Demo:
    """Where the files of a written demo are."""

    ground_truth: Path
    predictions: Path
    images: Path


def write_demo(folder: Path, seed: int = 0, progress: Progress = quietly) -> Demo:
    """Draws the sample project into `folder`. The same seed gives the same files."""
    demo = Demo(folder / "ground_truth.json", folder / "predictions.json", folder / "images")
    progress(_STEP, 0.0)
    demo.images.mkdir(parents=True, exist_ok=True)

    sheets: list[Sheet] = []
    pool = ThreadPoolExecutor(max_workers=2)  # more would only wait for the interpreter lock
    try:
        jobs = [
            pool.submit(_write_scene, demo.images, place, number, seed)
            for place in PLACES
            for number in range(1, _SCENES_PER_PLACE + 1)
        ]
        for job in jobs:
            sheets.append(job.result())
            progress(_STEP, len(sheets) / len(jobs))
    finally:
        pool.shutdown(cancel_futures=True)

    plant_mistakes(sheets, Random(seed))
    demo.ground_truth.write_text(json.dumps(coco.ground_truth(sheets, seed)), encoding="utf-8")
    demo.predictions.write_text(json.dumps(coco.results(sheets)), encoding="utf-8")
    return demo


def _write_scene(images: Path, place: str, number: int, seed: int) -> Sheet:
    name = f"{place}_{number:02}.jpg"
    scene = draw_scene(place, number, seed)
    scene.picture.save(images / name, quality=92, subsampling=0)
    instances = list(scene.instances.values())
    return Sheet.flawless(name, instances, scene.decoys, Random(f"{seed} {name}"))

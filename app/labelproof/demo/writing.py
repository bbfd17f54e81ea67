"""Writes the demo to a folder."""

import json
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from random import Random

from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress, quietly
from labelproof.demo import coco
from labelproof.demo.annotators import HANDS, labelled_by
from labelproof.demo.maps import MapFiles
from labelproof.demo.mistakes import plant_mistakes
from labelproof.demo.scenes import PLACES, draw_scene
from labelproof.demo.segmenter import labelled, predicted
from labelproof.demo.sheet import Sheet
from labelproof.demo.weaker import weaker_detections

_SCENES_PER_PLACE = 9
_NOT_GOLD = 9  # one image in this many is not in the gold set
_STEP = "Drawing scenes"


@dataclass(frozen=True)
class Demo:
    """Where the files of a written demo are."""

    ground_truth: Path
    predictions: Path
    images: Path
    panoptic_truth: Path
    panoptic_predictions: Path
    semantic_truth: Path
    semantic_predictions: Path
    second_predictions: Path
    """Of a weaker detector."""
    annotators: list[Path]
    """Generated labels of all images, each set with a habit of its own."""
    gold: Path
    """The labels of most images, without the faults of `ground_truth`."""

    @property
    def map_files(self) -> tuple[MapFiles, MapFiles]:
        return (
            MapFiles(self.panoptic_truth, self.semantic_truth),
            MapFiles(self.panoptic_predictions, self.semantic_predictions),
        )


def write_demo(folder: Path, seed: int = 0, progress: Progress = quietly) -> Demo:
    """Draws the sample project into `folder`. The same seed gives the same files."""
    demo = Demo(
        ground_truth=folder / "ground_truth.json",
        predictions=folder / "predictions.json",
        images=folder / "images",
        panoptic_truth=folder / "panoptic_truth.json",
        panoptic_predictions=folder / "panoptic_predictions.json",
        semantic_truth=folder / "semantic_truth",
        semantic_predictions=folder / "semantic_predictions",
        second_predictions=folder / "second_predictions.json",
        annotators=[folder / f"annotator-{name}.json" for name in HANDS],
        gold=folder / "gold.json",
    )
    progress(_STEP, 0.0)
    demo.images.mkdir(parents=True, exist_ok=True)

    scenes = [*enumerate(product(PLACES, range(1, _SCENES_PER_PLACE + 1)))]
    written = in_parallel(lambda s: _write_scene(demo, s[0], *s[1], seed), scenes, _STEP, progress)

    sheets = [sheet for sheet, _ in written]
    for side, files in enumerate(demo.map_files):
        files.write_lists([maps[side] for _, maps in written], [sheet.name for sheet in sheets])
    _write(demo.gold, coco.dataset([s for n, s in enumerate(sheets, 1) if n % _NOT_GOLD], seed))
    _write(demo.second_predictions, coco.results(weaker_detections(sheets, Random(f"{seed} 2"))))
    for path, name in zip(demo.annotators, HANDS, strict=True):
        _write(path, coco.dataset(labelled_by(name, sheets, Random(f"{seed} {name}")), seed))
    plant_mistakes(sheets, Random(seed))
    _write(demo.ground_truth, coco.ground_truth(sheets, seed))
    _write(demo.predictions, coco.results(sheets))
    return demo


def _write(path: Path, content: object) -> None:
    path.write_text(json.dumps(content), encoding="utf-8")


def _write_scene(
    demo: Demo, image: int, place: str, number: int, seed: int
) -> tuple[Sheet, list[coco.Record]]:
    """Returns the scene's instances, and its panoptic annotation on each side."""
    name = f"{place}_{number:02}.jpg"
    scene = draw_scene(place, number, seed)
    scene.picture.save(demo.images / name, quality=92, subsampling=0)
    maps = labelled(scene, image), predicted(scene, image, Random(f"{seed} {name} maps"))
    annotations = [files.write_maps(m, name) for files, m in zip(demo.map_files, maps, strict=True)]
    instances = list(scene.instances.values())
    return Sheet.flawless(name, instances, scene.decoys, Random(f"{seed} {name}")), annotations

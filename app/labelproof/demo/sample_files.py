"""Writes the project of boxes, masks and label maps to a folder."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

from labelproof.data.progress import Progress, quietly
from labelproof.demo.coco_files import Record, dataset, ground_truth, results
from labelproof.demo.delivery import delivery
from labelproof.demo.imitated_detectors import LabelledImage, weaker_detections
from labelproof.demo.planting import HANDS, labelled_by, plant_mistakes
from labelproof.demo.scenes import for_each_scene, save_photo
from labelproof.demo.segmenter import MapFiles, labelled, predicted
from labelproof.demo.stage import DrawnScene

_NOT_GOLD = 9  # one image in this many is not in the gold set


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
    delivery: Path
    """Labels to audit, with their annotators' mistakes."""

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
        delivery=folder / "delivery.json",
    )
    demo.images.mkdir(parents=True, exist_ok=True)
    written = for_each_scene(partial(_write_scene, demo, seed), seed, progress)

    images = [image for image, _ in written]
    for side, files in enumerate(demo.map_files):
        files.write_lists([maps[side] for _, maps in written], [image.name for image in images])
    in_gold = [image for number, image in enumerate(images, 1) if number % _NOT_GOLD]
    _write(demo.gold, dataset(in_gold, seed))
    _write(demo.second_predictions, results(weaker_detections(images, Random(f"{seed} 2"))))
    for path, name in zip(demo.annotators, HANDS, strict=True):
        _write(path, dataset(labelled_by(name, images, Random(f"{seed} {name}")), seed))
    _write(demo.delivery, delivery(images, seed))
    plant_mistakes(images, Random(seed))
    _write(demo.ground_truth, ground_truth(images, seed))
    _write(demo.predictions, results(images))
    return demo


def _write(path: Path, content: object) -> None:
    path.write_text(json.dumps(content), encoding="utf-8")


def _write_scene(
    demo: Demo, seed: int, index: int, name: str, scene: DrawnScene
) -> tuple[LabelledImage, list[Record]]:
    """Returns the scene's instances, and its panoptic annotation on each side."""
    save_photo(scene.picture, demo.images / name)
    maps = labelled(scene, index), predicted(scene, index, Random(f"{seed} {name} maps"))
    annotations = [files.write_maps(m, name) for files, m in zip(demo.map_files, maps, strict=True)]
    instances, random = list(scene.instances.values()), Random(f"{seed} {name}")
    return LabelledImage.flawless(name, instances, scene.decoys, random), annotations

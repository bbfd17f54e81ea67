"""The sample projects: generated scenes, with labels and predictions that hold planted errors."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr_later

if TYPE_CHECKING:
    from labelproof.demo.sample_files import Demo, write_demo

__all__ = ["DEMOS", "Demo", "demo_request", "write_demo"]

DEMOS = {
    "boxes": tr_later("Detector"),
    "rotated": tr_later("Rotated boxes"),
    "keypoints": tr_later("Poses"),
    "classes": tr_later("Image classes"),
    "semantic": tr_later("Semantic"),
    "panoptic": tr_later("Panoptic"),
    "models": tr_later("Two models"),
    "annotators": tr_later("Annotators"),
    "delivery": tr_later("A delivery to audit"),
}
"""Those that the window offers, with their titles."""


def __getattr__(name: str) -> Any:
    """The start page needs only the titles, so the rest is imported on first use."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module("labelproof.demo.sample_files"), name)


def demo_request(
    name: str, folder: Path, progress: Progress = quietly
) -> tuple[list[Path], dict[str, Any]]:
    """Write the project of a task or of `DEMOS`. Returns the paths and options that open it."""
    from labelproof.demo.other_tasks import WRITERS
    from labelproof.demo.sample_files import write_demo

    (images := folder / "images").mkdir(parents=True, exist_ok=True)
    if name in WRITERS:
        return WRITERS[name](folder, 0, progress), {"images": images, "task": name}
    demo = write_demo(folder, progress=progress)
    if name == "delivery":
        return [demo.delivery], {"images": images, "task": "boxes", "people": False}
    several = {
        "models": [demo.ground_truth, demo.second_predictions, demo.predictions],
        "annotators": [demo.gold, *demo.annotators],
    }
    pair = {
        "semantic": [demo.semantic_truth, demo.semantic_predictions],
        "panoptic": [demo.panoptic_truth, demo.panoptic_predictions],
    }.get(name, [demo.ground_truth, demo.predictions])
    task = "boxes" if name in several else name
    return several.get(name, pair), {"images": images, "task": task, "gold": name == "annotators"}

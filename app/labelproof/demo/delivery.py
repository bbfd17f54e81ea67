"""A delivery to audit: three generated annotators share the images, and each has a habit."""

from random import Random

from labelproof.demo.coco_files import Record, dataset
from labelproof.demo.imitated_detectors import LabelledImage
from labelproof.demo.planting import HANDS, labelled_by


def delivery(images: list[LabelledImage], seed: int) -> Record:
    """From images that are still flawless. Each image names its annotator."""
    hands = [list(HANDS)[at % len(HANDS)] for at in range(len(images))]
    random = Random(f"{seed} delivery")
    done = [
        labelled_by(hand, [image], random)[0] for hand, image in zip(hands, images, strict=True)
    ]
    labels = dataset(done, seed)
    for image, hand in zip(labels["images"], hands, strict=True):
        image["annotator"] = f"annotator-{hand}"
    return labels

"""The demo's labels as COCO documents."""

from typing import Any

from labelproof.data.arrays import Floats
from labelproof.data.masks import Runs
from labelproof.demo.imitated_detectors import LabelledImage
from labelproof.demo.paints import HEIGHT, WIDTH
from labelproof.demo.stage import THINGS

Record = dict[str, Any]
DESCRIPTION = "Labelproof demo. Images and labels are generated, with planted faults."


def images(names: list[str]) -> list[Record]:
    return [
        {"id": image_id, "file_name": name, "width": WIDTH, "height": HEIGHT}
        for image_id, name in enumerate(names, 1)
    ]


def ground_truth(labelled_images: list[LabelledImage], seed: int) -> Record:
    labels = dataset(labelled_images, seed)
    _plant_format_faults(labels["annotations"])
    return labels


def dataset(labelled_images: list[LabelledImage], seed: int) -> Record:
    instances = [
        (image_id, instance)
        for image_id, each in enumerate(labelled_images, 1)
        for instance in each.ground_truth
    ]
    annotations = [
        {"id": annotation_id}
        | _record(image_id, instance.label, instance.mask.bounds(), instance.mask)
        | {"area": instance.mask.area, "iscrowd": int(instance.crowd)}
        for annotation_id, (image_id, instance) in enumerate(instances, 1)
    ]
    return {
        "info": {"description": DESCRIPTION, "seed": seed},
        "images": images([each.name for each in labelled_images]),
        "categories": [{"id": index, "name": name} for index, name in enumerate(THINGS, 1)],
        "annotations": annotations,
    }


def results(labelled_images: list[LabelledImage]) -> list[Record]:
    return [
        _record(image_id, found.label, found.xywh, found.mask) | {"score": round(found.score, 3)}
        for image_id, each in enumerate(labelled_images, 1)
        for found in sorted(each.predictions, key=lambda found: -found.score)
    ]


def _record(image_id: int, label: str, xywh: Floats, mask: Runs) -> Record:
    return {
        "image_id": image_id,
        "category_id": THINGS.index(label) + 1,
        "bbox": xywh.tolist(),
        "segmentation": mask.as_coco() | {"counts": mask.counts.decode()},
    }


def _plant_format_faults(annotations: list[Record]) -> None:
    """One box that goes on past the left edge of its image, and one record written twice."""
    box = min((record["bbox"] for record in annotations), key=lambda box: (box[0], -box[2]))
    overhang = box[0] + 12
    box[0] -= overhang
    box[2] += overhang
    # An exact copy, so that the repeated id does not change the score that pycocotools gives.
    annotations.insert(1, annotations[0])

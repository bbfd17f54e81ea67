"""A second, weaker detector, to compare the first with."""

from dataclasses import replace
from random import Random

from labelproof.demo.detector import Prediction, stretched
from labelproof.demo.segments import LOOK_ALIKES, Instance, is_small
from labelproof.demo.sheet import Sheet

_MISPLACED = 0.3  # the share of masks that are further off than the first detector's


def weaker_detections(sheets: list[Sheet], random: Random) -> list[Sheet]:
    """From sheets that are still flawless, so that its errors are its own."""

    def detect(instance: Instance, found: Prediction) -> list[Prediction]:
        if random.random() < (0.45 if is_small(instance) else 0.06):
            return []
        mask = found.mask
        if random.random() < _MISPLACED:
            mask = stretched(mask, [random.gauss(0, 0.08) for _ in range(4)])
        label = LOOK_ALIKES.get(found.label, found.label) if random.random() < 0.15 else found.label
        score = found.score * random.uniform(0.6, 1)
        xywh = found.xywh if mask is found.mask else mask.bounds()
        return [Prediction(label, xywh, mask, score)] if mask.area else []

    def detect_all(sheet: Sheet) -> list[Prediction]:
        found = map(detect, sheet.ground_truth, sheet.predictions)
        fooled = [decoy for decoy in sheet.decoys if random.random() < 0.12]
        false = [Prediction.around(d.mask, "sheep", random.uniform(0.1, 0.6)) for d in fooled]
        return [prediction for some in found for prediction in some] + false

    return [replace(sheet, predictions=detect_all(sheet)) for sheet in sheets]

"""Generated annotators, each with a habit, and a second, weaker detector."""

from collections.abc import Callable
from dataclasses import replace
from random import Random

import numpy as np

from labelproof.demo.detector import Prediction, stretched
from labelproof.demo.mistakes import LOOK_ALIKES, Sheet, is_small
from labelproof.demo.segments import Instance

Hand = Callable[[Instance, Random], Instance | None]
"""How someone labels an object, if at all."""
_REDRAWN = 0.3  # the share of masks that are altered without need, which takes time
_FOOLED = {"a": 0.02, "b": 0.02, "c": 0.6}  # the share of bushes that each takes for trees


def _drawn(instance: Instance, random: Random, margin: float = 0) -> Instance:
    """Each edge a little off, and `margin` pixels further out on the left and the right."""
    if not margin and random.random() > _REDRAWN:
        return instance
    extent = np.tile(instance.mask.bounds()[2:], 2)
    slips = np.array([random.gauss(0, 0.012) for _ in extent])
    mask = stretched(instance.mask, slips + np.array([-margin, 0, margin, 0]) / extent)
    return replace(instance, mask=mask) if mask.area else instance


def _draws_wide(instance: Instance, random: Random) -> Instance | None:
    return None if random.random() < 0.01 else _drawn(instance, random, margin=2)


def _overlooks_small(instance: Instance, random: Random) -> Instance | None:
    is_missed = random.random() < (0.55 if is_small(instance) else 0.01)
    return None if is_missed else _drawn(instance, random)


def _confuses_classes(instance: Instance, random: Random) -> Instance | None:
    if instance.label in ("sheep", "car") and random.random() < 0.85:
        instance = replace(instance, label=LOOK_ALIKES[instance.label])
    return _drawn(instance, random)


HANDS: dict[str, Hand] = {"a": _draws_wide, "b": _overlooks_small, "c": _confuses_classes}


def labelled_by(name: str, sheets: list[Sheet], random: Random) -> list[Sheet]:
    """From sheets that are still flawless."""

    def label(sheet: Sheet) -> list[Instance]:
        drawn = (each if each.crowd else HANDS[name](each, random) for each in sheet.ground_truth)
        bushes = (decoy for decoy in sheet.decoys if decoy.label == "bush")
        false = [replace(bush, label="tree") for bush in bushes if random.random() < _FOOLED[name]]
        return [instance for instance in drawn if instance] + false

    return [replace(sheet, ground_truth=label(sheet)) for sheet in sheets]


def weaker_detections(sheets: list[Sheet], random: Random) -> list[Sheet]:
    """From sheets that are still flawless, so that its errors are its own."""

    def detect(instance: Instance, found: Prediction) -> list[Prediction]:
        if random.random() < (0.45 if is_small(instance) else 0.06):
            return []
        mask = found.mask
        if random.random() < _REDRAWN:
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

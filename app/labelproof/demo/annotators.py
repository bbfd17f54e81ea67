"""Generated annotators, each with a habit."""

from collections.abc import Callable
from dataclasses import replace
from random import Random

import numpy as np

from labelproof.demo.detector import stretched
from labelproof.demo.segments import LOOK_ALIKES, Instance, is_small
from labelproof.demo.sheet import Sheet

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

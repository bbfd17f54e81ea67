"""Plants every kind of error in predictions, faults in the labels, and habits in annotators."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from labelproof.data.masks import Runs
from labelproof.demo.imitated_detectors import (
    Detection,
    LabelledImage,
    box_iou,
    fragment,
    softened,
    stretched,
)
from labelproof.demo.stage import LOOK_ALIKES, Instance, is_small

_MISTAKEN_FOR = {"bush": ["sheep", "tree"], "cloud": ["sheep"]}
_FLAWLESS_EVERY = 6  # one image in this many is left without errors
Hand = Callable[[Instance, Random], Instance | None]
"""How someone labels an object, if at all."""
_REDRAWN = 0.3  # the share of masks that are altered without need, which takes time
_FOOLED = {"a": 0.02, "b": 0.02, "c": 0.6}  # the share of bushes that each takes for trees


@dataclass(frozen=True, eq=False)
class _Intact:
    """An object that is still labelled and predicted correctly."""

    image: LabelledImage
    truth: Instance
    found: Detection
    random: Random

    def predict(self, *predictions: Detection) -> None:
        self.image.predictions.remove(self.found)
        self.image.predictions += predictions

    def label(self, *instances: Instance) -> None:
        index = self.image.ground_truth.index(self.truth)
        self.image.ground_truth[index : index + 1] = instances

    def guess(self, mask: Runs, label: str = "") -> Detection:
        """A prediction of middling confidence."""
        return Detection.around(mask, label or self.truth.label, self.random.uniform(0.32, 0.68))

    def glimpse(self) -> Runs:
        """Too little of the object for a match."""
        return fragment(softened(self.truth.mask), self.random.uniform(0.33, 0.42))


def _duplicate(target: _Intact) -> None:
    twin = target.guess(stretched(softened(target.truth.mask), [-0.07, 0.05, 0.02, 0.04]))
    target.predict(target.found, replace(twin, score=min(twin.score, target.found.score - 0.1)))


def _wrong_class(target: _Intact) -> None:
    target.predict(target.guess(target.found.mask, LOOK_ALIKES[target.truth.label]))


def _poor_localisation(target: _Intact) -> None:
    target.predict(target.guess(target.glimpse()))


def _wrong_class_and_place(target: _Intact) -> None:
    target.predict(target.guess(target.glimpse(), LOOK_ALIKES[target.truth.label]))


def _miss(target: _Intact) -> None:
    target.predict()


def _low_confidence(target: _Intact) -> None:
    target.predict(replace(target.found, score=target.random.uniform(0.1, 0.22)))


def _faint_guess(target: _Intact) -> None:
    guess = target.guess(target.glimpse(), LOOK_ALIKES.get(target.truth.label, ""))
    target.predict(target.found, replace(guess, score=target.random.uniform(0.05, 0.2)))


def _unlabelled(target: _Intact) -> None:
    target.label()


def _mislabelled(target: _Intact) -> None:
    target.label(replace(target.truth, label=LOOK_ALIKES[target.truth.label]))


def _misplaced_label(target: _Intact) -> None:
    shifted = stretched(target.truth.mask, [0.3, -0.25, 0.35, -0.2])
    target.label(replace(target.truth, mask=shifted))


def _labelled_twice(target: _Intact) -> None:
    twin = stretched(target.truth.mask, [0.015, 0.015, 0.015, 0])
    target.label(target.truth, replace(target.truth, mask=twin))


def _is_plain_to_see(instance: Instance) -> bool:
    return instance.mask.area > 40**2 and instance.label != "bicycle"


def _has_look_alike(instance: Instance) -> bool:
    return instance.label in LOOK_ALIKES and not is_small(instance)


def _has_look_alike_of_its_size(instance: Instance) -> bool:
    return _has_look_alike(instance) and instance.mask.area < 96**2


_PLAN: list[tuple[Callable[[_Intact], None], int, Callable[[Instance], bool]]] = [
    (_wrong_class, 6, _has_look_alike),
    (_wrong_class_and_place, 5, _has_look_alike),
    (_mislabelled, 3, _has_look_alike_of_its_size),
    (_duplicate, 7, _is_plain_to_see),
    (_poor_localisation, 6, _is_plain_to_see),
    (_unlabelled, 4, _is_plain_to_see),
    (_misplaced_label, 3, _is_plain_to_see),
    (_labelled_twice, 3, _is_plain_to_see),
    (_miss, 9, is_small),
    (_low_confidence, 6, is_small),
    (_faint_guess, 24, _is_plain_to_see),
]
"""Each mistake, how often it is made, and the objects that it suits."""


def plant_mistakes(images: list[LabelledImage], random: Random) -> None:
    """Spoils flawless images, all but a few. No object is spoiled twice."""
    flawed = [image for index, image in enumerate(images, 1) if index % _FLAWLESS_EVERY]
    targets = [
        _Intact(image, truth, found, random)
        for image in flawed
        for truth, found in zip(image.ground_truth, image.predictions, strict=False)
    ]
    random.shuffle(targets)
    for spoil, count, suits in _PLAN:
        for target in [target for target in targets if suits(target.truth)][:count]:
            spoil(target)
            targets.remove(target)
    _predict_decoys(flawed, random)
    _predict_crowds(flawed, random)


def _predict_decoys(images: list[LabelledImage], random: Random) -> None:
    """Takes some bushes and clouds for things, half of them with confidence."""
    decoys = [(image, decoy) for image in images for decoy in _lone_decoys(image)]
    for index, (image, decoy) in enumerate(random.sample(decoys, min(len(decoys), 16))):
        score = random.uniform(0.3, 0.62) if index % 2 else random.uniform(0.05, 0.2)
        label = random.choice(_MISTAKEN_FOR[decoy.label])
        image.predictions.append(Detection.around(softened(decoy.mask), label, score))


def _predict_crowds(images: list[LabelledImage], random: Random) -> None:
    for image in images:
        image.predictions += [
            Detection.around(
                fragment(instance.mask, 0.3), instance.label, random.uniform(0.35, 0.6)
            )
            for instance in image.ground_truth
            if instance.crowd
        ]


def _lone_decoys(image: LabelledImage) -> Iterator[Instance]:
    for decoy in image.decoys:
        box = decoy.mask.bounds()
        if all(box_iou(box, instance.mask.bounds()) < 0.02 for instance in image.ground_truth):
            yield decoy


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


def labelled_by(name: str, images: list[LabelledImage], random: Random) -> list[LabelledImage]:
    """From images that are still flawless."""

    def label(image: LabelledImage) -> list[Instance]:
        drawn = (each if each.crowd else HANDS[name](each, random) for each in image.ground_truth)
        bushes = (decoy for decoy in image.decoys if decoy.label == "bush")
        false = [replace(bush, label="tree") for bush in bushes if random.random() < _FOOLED[name]]
        return [instance for instance in drawn if instance] + false

    return [replace(image, ground_truth=label(image)) for image in images]

"""Plants every kind of error in the predictions, and some faults in the ground truth."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from random import Random

from labelproof.data.masks import Runs
from labelproof.demo.detector import Prediction, box_iou, fragment, softened, stretched
from labelproof.demo.segments import LOOK_ALIKES, Instance, is_small
from labelproof.demo.sheet import Sheet

_MISTAKEN_FOR = {"bush": ["sheep", "tree"], "cloud": ["sheep"]}
_FLAWLESS_EVERY = 6  # one image in this many is left without errors


@dataclass(frozen=True, eq=False)
class _Target:
    """An object that is still labelled and predicted correctly."""

    sheet: Sheet
    truth: Instance
    found: Prediction
    random: Random

    def predict(self, *predictions: Prediction) -> None:
        self.sheet.predictions.remove(self.found)
        self.sheet.predictions += predictions

    def label(self, *instances: Instance) -> None:
        index = self.sheet.ground_truth.index(self.truth)
        self.sheet.ground_truth[index : index + 1] = instances

    def guess(self, mask: Runs, label: str = "") -> Prediction:
        """A prediction of middling confidence."""
        return Prediction.around(mask, label or self.truth.label, self.random.uniform(0.32, 0.68))

    def glimpse(self) -> Runs:
        """Too little of the object for a match."""
        return fragment(softened(self.truth.mask), self.random.uniform(0.33, 0.42))


def _duplicate(target: _Target) -> None:
    twin = target.guess(stretched(softened(target.truth.mask), [-0.07, 0.05, 0.02, 0.04]))
    target.predict(target.found, replace(twin, score=min(twin.score, target.found.score - 0.1)))


def _wrong_class(target: _Target) -> None:
    target.predict(target.guess(target.found.mask, LOOK_ALIKES[target.truth.label]))


def _poor_localisation(target: _Target) -> None:
    target.predict(target.guess(target.glimpse()))


def _wrong_class_and_place(target: _Target) -> None:
    target.predict(target.guess(target.glimpse(), LOOK_ALIKES[target.truth.label]))


def _miss(target: _Target) -> None:
    target.predict()


def _low_confidence(target: _Target) -> None:
    target.predict(replace(target.found, score=target.random.uniform(0.1, 0.22)))


def _faint_guess(target: _Target) -> None:
    guess = target.guess(target.glimpse(), LOOK_ALIKES.get(target.truth.label, ""))
    target.predict(target.found, replace(guess, score=target.random.uniform(0.05, 0.2)))


def _unlabelled(target: _Target) -> None:
    target.label()


def _mislabelled(target: _Target) -> None:
    target.label(replace(target.truth, label=LOOK_ALIKES[target.truth.label]))


def _misplaced_label(target: _Target) -> None:
    shifted = stretched(target.truth.mask, [0.3, -0.25, 0.35, -0.2])
    target.label(replace(target.truth, mask=shifted))


def _labelled_twice(target: _Target) -> None:
    twin = stretched(target.truth.mask, [0.015, 0.015, 0.015, 0])
    target.label(target.truth, replace(target.truth, mask=twin))


def _is_plain_to_see(instance: Instance) -> bool:
    return instance.mask.area > 40**2 and instance.label != "bicycle"


def _has_look_alike(instance: Instance) -> bool:
    return instance.label in LOOK_ALIKES and not is_small(instance)


def _has_look_alike_of_its_size(instance: Instance) -> bool:
    return _has_look_alike(instance) and instance.mask.area < 96**2


_PLAN: list[tuple[Callable[[_Target], None], int, Callable[[Instance], bool]]] = [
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


def plant_mistakes(sheets: list[Sheet], random: Random) -> None:
    """Spoils flawless sheets, all but a few. No object is spoiled twice."""
    flawed = [sheet for index, sheet in enumerate(sheets, 1) if index % _FLAWLESS_EVERY]
    targets = [
        _Target(sheet, truth, found, random)
        for sheet in flawed
        for truth, found in zip(sheet.ground_truth, sheet.predictions, strict=False)
    ]
    random.shuffle(targets)
    for spoil, count, suits in _PLAN:
        for target in [target for target in targets if suits(target.truth)][:count]:
            spoil(target)
            targets.remove(target)
    _predict_decoys(flawed, random)
    _predict_crowds(flawed, random)


def _predict_decoys(sheets: list[Sheet], random: Random) -> None:
    """Takes some bushes and clouds for things, half of them with confidence."""
    decoys = [(sheet, decoy) for sheet in sheets for decoy in _lone_decoys(sheet)]
    for index, (sheet, decoy) in enumerate(random.sample(decoys, min(len(decoys), 16))):
        score = random.uniform(0.3, 0.62) if index % 2 else random.uniform(0.05, 0.2)
        label = random.choice(_MISTAKEN_FOR[decoy.label])
        sheet.predictions.append(Prediction.around(softened(decoy.mask), label, score))


def _predict_crowds(sheets: list[Sheet], random: Random) -> None:
    for sheet in sheets:
        sheet.predictions += [
            Prediction.around(
                fragment(instance.mask, 0.3), instance.label, random.uniform(0.35, 0.6)
            )
            for instance in sheet.ground_truth
            if instance.crowd
        ]


def _lone_decoys(sheet: Sheet) -> Iterator[Instance]:
    for decoy in sheet.decoys:
        box = decoy.mask.bounds()
        if all(box_iou(box, instance.mask.bounds()) < 0.02 for instance in sheet.ground_truth):
            yield decoy

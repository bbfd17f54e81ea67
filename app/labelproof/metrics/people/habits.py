"""What someone does differently from a reference again and again, in plain words.

Each family of tests gets an equal part of `FALSE_ALARMS`, and divides it among its own tests.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.objects import Flag
from labelproof.data.run_maps import VOID
from labelproof.data.words import tr, tr_later
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.metrics.people.agreement import PeopleComparison
from labelproof.metrics.people.cases import Cases
from labelproof.metrics.protocols import SIZE_NAMES, size_classes

Counts = Callable[[str], bool]
"""Whether a difference in an attribute matters."""

FALSE_ALARMS = 0.05
"""At most this chance that any habit is claimed for someone who has none."""
_FAMILY_LEVEL = FALSE_ALARMS / 5
_USUAL_SLIPS = 0.05  # a share of errors up to this is no habit
_FEWEST_IMAGES = 4
_LEAST_PIXELS, _LEAST_FRACTION, _LEAST_AREA = 1.0, 0.02, 0.05

_TAKEN_FOR = {  # by whether it is left unlabelled, and whether pixels are counted
    (False, False): tr_later("labels {actual} as {said} ({share:.0%} of the time)"),
    (False, True): tr_later("labels {actual} as {said} ({share:.0%} of its pixels)"),
    (True, True): tr_later("leaves {actual} unlabelled ({share:.0%} of its pixels)"),
}
_SIZES = tr_later("small objects"), tr_later("medium objects"), tr_later("large objects")
_LEFTOVERS = (  # by side
    ("missing", tr_later("misses {share:.0%} of {objects}")),
    ("extra", tr_later("adds {objects} that the reference lacks ({share:.0%} of them)")),
)
_BIASES = {  # for less, and for more
    "width": (
        tr_later("{shapes} are {amount} too narrow"),
        tr_later("{shapes} are {amount} too wide"),
    ),
    "height": (
        tr_later("{shapes} are {amount} too short"),
        tr_later("{shapes} are {amount} too tall"),
    ),
    "left_right": (
        tr_later("{shapes} are {amount} too far left"),
        tr_later("{shapes} are {amount} too far right"),
    ),
    "up_down": (
        tr_later("{shapes} are {amount} too high"),
        tr_later("{shapes} are {amount} too low"),
    ),
    "area": (
        tr_later("{shapes} are {amount} too small"),
        tr_later("{shapes} are {amount} too large"),
    ),
}


class Habit(NamedTuple):
    kind: str
    """width, height, left_right, up_down, area, missing, extra, wrong_class or attribute."""
    text: str
    size: float
    """Pixels where `text` gives pixels, or else a fraction."""
    images: int
    """How many the evidence comes from."""
    chance: float
    """The p-value."""


def of_objects(comparison: PeopleComparison, cases: Cases, counts: Counts) -> Iterator[Habit]:
    yield from _confusions(comparison, cases)
    yield from _shapes(comparison, cases)
    yield from _attributes(comparison, cases, counts)
    sized = comparison.pairing.images.in_pixels[cases.image]
    for side in TRUTH, PREDICTIONS:
        yield from _leftovers(comparison, cases, side, sized)


def of_images(comparison: Comparison, cases: Cases, counts: Counts) -> Iterator[Habit]:
    yield from _confusions(comparison, cases)
    for side in TRUTH, PREDICTIONS:
        yield from _leftovers(comparison, cases, side, sized=False)


def of_pixels(comparison: Comparison, cases: Cases, counts: Counts) -> Iterator[Habit]:
    yield from _confusions(comparison, cases, in_pixels=True)
    yield from _class_areas(comparison, cases)


def _confusions(comparison: Comparison, cases: Cases, in_pixels: bool = False) -> Iterator[Habit]:
    names, found = comparison.pairing.classes, cases.actual != VOID
    found &= in_pixels or cases.said != VOID  # a missed object was not taken for anything
    # No more than 1 / _USUAL_SLIPS classes can each take that share of one class.
    tests = len(np.unique(cases.actual[found])) * min(len(names), 1 / _USUAL_SLIPS)
    pairs = np.column_stack([cases.actual, cases.said])[found & (cases.actual != cases.said)]
    pairs, times = np.unique(pairs, axis=0, return_counts=True)
    for actual, said in pairs[times >= _FEWEST_IMAGES].tolist():
        share = cases.share(cases.said == said, found & (cases.actual == actual))
        chance = share.chance_if_at_most(_USUAL_SLIPS)
        if share.images >= _FEWEST_IMAGES and chance * tests < _FAMILY_LEVEL:
            sentence = _TAKEN_FOR[said == VOID, in_pixels]
            text = tr(sentence, actual=names[actual], said=names[said], share=share.value)
            kind = "missing" if said == VOID else "wrong_class"
            yield Habit(kind, text, share.value, share.images, chance)


def _leftovers(
    comparison: Comparison, cases: Cases, side: int, sized: Bools | bool
) -> Iterator[Habit]:
    """Missing or extra objects. The group that stands out most is set aside, until none does."""
    own, labels, other = (
        (cases.first, cases.actual, cases.second)
        if side == TRUTH
        else (cases.second, cases.said, cases.first)
    )
    left, alone, names = own != VOID, other == VOID, comparison.pairing.classes
    sizes = np.full(len(own), VOID)
    objects = comparison.pairing.sides[side].objects
    known = left & sized
    sizes[known] = size_classes(objects.area[own[known]])
    tests = len(SIZE_NAMES) + len(np.unique(labels[left])) + 1
    groups = {tr(name): sizes == size for size, name in enumerate(_SIZES)}
    for label in (np.bincount(labels[left & alone]) >= _FEWEST_IMAGES).nonzero()[0].tolist():
        groups[tr("objects of class {name}", name=names[label])] = labels == label

    def habit(name: str, group: Bools, limit: float) -> Habit:
        share = cases.share(alone, group)
        chance = share.chance_if_at_most(limit) if share.images >= _FEWEST_IMAGES else 1
        kind, sentence = _LEFTOVERS[side]
        text = tr(sentence, share=share.value, objects=name)
        return Habit(kind, text, share.value, share.images, chance)

    def against_the_rest(name: str) -> Habit:
        limit = max(_USUAL_SLIPS, cases.share(alone, left & ~groups[name]).interval[1])
        return habit(name, left & groups[name], limit)

    everything = tr("objects")
    while groups:
        found = {name: against_the_rest(name) for name in groups}
        clearest = min(found, key=lambda name: found[name].chance)
        if found[clearest].chance * tests >= _FAMILY_LEVEL:
            break
        yield found[clearest]
        left, everything = left & ~groups.pop(clearest), tr("other objects")
    if (general := habit(everything, left, _USUAL_SLIPS)).chance * tests < _FAMILY_LEVEL:
        yield general


def _attributes(comparison: PeopleComparison, cases: Cases, counts: Counts) -> Iterator[Habit]:
    differing, errors = dict[str, list[int]](), comparison.attribute_differences()
    for row, other in zip(errors.id.tolist(), errors.other.tolist(), strict=True):
        for name in filter(counts, comparison.differing_attributes(row, other)):
            differing.setdefault(name, []).append(row)
    for name, rows in differing.items():
        share = cases.share(np.isin(cases.first, rows), cases.actual == cases.said)
        chance = share.chance_if_at_most(_USUAL_SLIPS)
        tests = len(comparison.attributes.of(TRUTH, rows[0]))
        if share.images >= _FEWEST_IMAGES and chance * tests < _FAMILY_LEVEL:
            text = tr(
                'sets "{name}" differently on {share:.0%} of objects', name=name, share=share.value
            )
            yield Habit("attribute", text, share.value, share.images, chance)


def _shapes(comparison: Comparison, cases: Cases) -> Iterator[Habit]:
    pairing, matched = comparison.pairing, cases.actual == cases.said
    theirs = pairing.truth.objects[cases.first[matched]]
    own = pairing.predictions.objects[cases.second[matched]]
    things = ~theirs.has(Flag.STUFF | Flag.CROWD) & (theirs.xywh[:, 2:] > 0).all(axis=1)
    theirs, own, level = theirs[things.nonzero()[0]], own[things.nonzero()[0]], _FAMILY_LEVEL / 5
    by_boxes, in_pixels = not pairing.geometry.by_outline, pairing.images.in_pixels
    noun, growth = tr("boxes") if by_boxes else tr("masks"), own.xywh[:, 2:] - theirs.xywh[:, 2:]
    shift = own.xywh[:, :2] - theirs.xywh[:, :2] + growth / 2
    resized = False
    for kind, gaps, extent in (
        ("width", growth[:, 0], theirs.xywh[:, 2]),
        ("height", growth[:, 1], theirs.xywh[:, 3]),
        ("left_right", shift[:, 0], theirs.xywh[:, 2]),
        ("up_down", shift[:, 1], theirs.xywh[:, 3]),
    ):
        images, chance = _bias(gaps, own.image)
        if chance >= level:
            continue
        pixels, fraction = float(np.median(gaps)), float(np.median(gaps / extent))
        is_constant = np.abs(gaps - pixels).mean() <= np.abs(gaps - fraction * extent).mean()
        if is_constant and in_pixels[own.image].all():
            size, least, amount = pixels, _LEAST_PIXELS, tr("{pixels:.0f} px", pixels=abs(pixels))
        else:
            size, least, amount = fraction, _LEAST_FRACTION, f"{abs(fraction):.0%}"
        if abs(size) >= least:
            text = tr(_BIASES[kind][size > 0], shapes=noun, amount=amount)
            resized |= kind in ("width", "height")
            yield Habit(kind, text, size, images, chance)
    masked = theirs.has(Flag.MASKED) & own.has(Flag.MASKED) & (theirs.area > 0) & (own.area > 0)
    if not by_boxes and not resized:
        ratios = own.area[masked] / theirs.area[masked]
        yield from _area(noun, ratios, own.image[masked], level)


def _class_areas(comparison: Comparison, cases: Cases) -> Iterator[Habit]:
    """In semantic maps, over the pixels that both label."""
    both = (cases.actual != VOID) & (cases.said != VOID)
    labels = np.unique(cases.actual[both]).tolist()
    for label in labels:
        theirs, own = (cases.per_image(both & (c == label)) for c in (cases.actual, cases.said))
        images = (theirs * own).nonzero()[0]
        subject = tr("regions of {name}", name=comparison.pairing.classes[label])
        yield from _area(subject, own[images] / theirs[images], images, _FAMILY_LEVEL / len(labels))


def _area(subject: str, ratios: Floats, image: Ints, level: float) -> Iterator[Habit]:
    images, chance = _bias(np.log(ratios), image)
    if chance < level and abs(size := float(np.median(ratios)) - 1) >= _LEAST_AREA:
        text = tr(_BIASES["area"][size > 0], shapes=subject, amount=f"{abs(size):.0%}")
        yield Habit("area", text, size, images, chance)


def _bias(gaps: Floats, image: Ints) -> tuple[int, float]:
    """The number of images, and the p-value of a t-test of their mean gaps against zero."""
    from scipy.special import stdtr

    counts = np.bincount(image)
    means = np.bincount(image, gaps)[counts > 0] / counts[counts > 0]
    if len(means) < _FEWEST_IMAGES:
        return len(means), 1
    error = max(means.std(ddof=1) / len(means) ** 0.5, 1e-6)
    return len(means), float(2 * stdtr(len(means) - 1, -abs(means.mean()) / error))

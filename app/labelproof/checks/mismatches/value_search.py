"""Label maps whose values are no class numbers: black and white, grey levels, probabilities."""

import msgspec
import numpy as np

from labelproof.checks.mismatches.class_search import ClassRepair, label_of
from labelproof.checks.mismatches.class_votes import NewNames
from labelproof.checks.mismatches.frames import stretched
from labelproof.checks.mismatches.map_fit import CLOSER_LOOK, MapFit, MapSearch, values_under
from labelproof.checks.mismatches.search import Mismatch
from labelproof.data.run_maps import VOID
from labelproof.data.words import tr
from labelproof.metrics.pairing import PREDICTIONS, TRUTH

WHITE = 255
"""The foreground of a binary mask, and by custom the value that is ignored."""
_BINARY = {0, 1}, {0, WHITE}
_MID_GREY = 128
_FEWEST_GREY_LEVELS = 32


def find_odd_values(search: MapSearch) -> None:
    truth, predicted = search.sources[TRUTH], search.sources.get(PREDICTIONS)
    foreground = _foreground(search)
    if predicted and foreground:
        _check_binary_predictions(search, foreground)
        _check_grey_predictions(search, foreground)
    elif predicted and predicted.holds_probabilities and len(search.numbers(TRUTH)) > 2:
        message = tr(
            "The maps hold one probability for each pixel, but the ground truth has more than two "
            "classes. Save labels, or one channel of scores for each class."
        )
        _report_undecided(search, message, PREDICTIONS)
    share = predicted.areas[WHITE] / max(predicted.areas.total(), 1) if predicted else 0
    if doubt := truth.doubt_about_void(truth.areas, share):
        _report_undecided(search, doubt, TRUTH)


def _report_undecided(search: MapSearch, message: str, side: int) -> None:
    search.found.append(Mismatch(("mask-values",), message, side, [*search.sample(1), 0][0]))


def _foreground(search: MapSearch) -> str | None:
    """The class of a binary ground truth. Where that is 255 and ignored, it gets a repair."""
    source, numbers = search.sources[TRUTH], _few_numbers(search, TRUTH)
    if source.is_panoptic or len(source.table.names) > 2:
        return None
    scored = {n: name for n, name in numbers.items() if n not in search.ignored_names(TRUTH)}
    if numbers.keys() != {0, WHITE} or scored.keys() != {0}:
        return scored[max(scored)] if scored.keys() in _BINARY else None
    listed = [key for key in source.table.names if key != 0]
    foreground = source.name_of(listed[0] if listed else 1)
    message = tr(
        "The maps hold only 0 and 255. As 255 is ignored, only the background would be scored."
    )
    repair = _as_foreground(search, TRUTH, WHITE, foreground)
    search.report(("mask-values",), message, repair, search.sample(CLOSER_LOOK) or [0])
    return foreground


def _check_binary_predictions(search: MapSearch, foreground: str) -> None:
    numbers = _few_numbers(search, PREDICTIONS)
    if numbers.keys() not in _BINARY or numbers[value := max(numbers)] == foreground:
        return
    shown = search.sample(CLOSER_LOOK)
    # A model that finds nothing may still write 255 where the ground truth is ignored.
    if not any(_is_scored_under(search, image, numbers[value]) for image in shown):
        return
    fit, label = MapFit.of(search, shown), label_of(foreground, search.classes)
    under = fit.votes.predicted[fit.votes.truth == label]
    if value == WHITE and 2 * (under == label_of(numbers[0], search.classes)).sum() > len(under):
        message = tr(
            "The predicted maps hold 0 where the ground truth has its foreground, and 255 "
            "elsewhere. Training with a reduced zero label has this effect."
        )
        names: NewNames = {numbers[0]: foreground, numbers[WHITE]: search.sources[TRUTH].name_of(0)}
        repair = reviving(
            search, ClassRepair(PREDICTIONS, names, reason="order", order=("own", -1))
        )
        search.report(("class-mapping",), message, repair, shown)
        return
    message = tr(
        "The predicted maps hold only 0 and {value}, and {value} is not read as the "
        'foreground, class "{name}".',
        value=value,
        name=foreground,
    )
    repair = _as_foreground(search, PREDICTIONS, value, foreground)
    search.report(("mask-values",), message, repair, shown)


def _check_grey_predictions(search: MapSearch, foreground: str) -> None:
    """Probabilities that were saved as pictures."""
    source = search.sources[PREDICTIONS]
    if len(source.areas) < _FEWEST_GREY_LEVELS or source.class_names or max(source.areas) > WHITE:
        return
    numbers, background = search.numbers(PREDICTIONS), search.sources[TRUTH].name_of(0)
    if len(numbers) < _FEWEST_GREY_LEVELS or max(numbers) < _MID_GREY:
        return
    names: NewNames = {
        name: foreground if number >= _MID_GREY else background for number, name in numbers.items()
    }
    message = tr(
        "The ground truth has two classes, and the predicted maps have {count} grey levels. They "
        "look like probabilities.",
        count=len(numbers),
    )
    repair = ClassRepair(PREDICTIONS, names, reason="threshold", foreground=_MID_GREY)
    search.report(
        ("mask-values",), message, reviving(search, repair), search.sample(CLOSER_LOOK) or [0]
    )


def _is_scored_under(search: MapSearch, image: int, name: str) -> bool:
    truth, predicted = (
        values_under(search.labels(side, image), stretched, search.images.size(image))
        for side in (TRUTH, PREDICTIONS)
    )
    return bool((truth[predicted == label_of(name, search.classes)] != VOID).any())


def _few_numbers(search: MapSearch, side: int) -> dict[int, str]:
    """Empty, without a look at every row, if a map has more values than two and an ignored one."""
    most_values = np.bincount(search.sides[side].objects.image).max(initial=0)
    return search.numbers(side) if most_values <= 3 else {}


def _as_foreground(search: MapSearch, side: int, value: int, name: str) -> ClassRepair:
    repair = ClassRepair(side, {search.numbers(side)[value]: name}, reason="foreground")
    return reviving(search, msgspec.structs.replace(repair, foreground=value))


def reviving(search: MapSearch, repair: ClassRepair) -> ClassRepair:
    """With the ignored values themselves in place of their stand-in names."""
    names, ignored = dict(repair.names), search.ignored_names(repair.side)
    revived = {value: new for value, name in ignored.items() if (new := names.pop(name, None))}
    return msgspec.structs.replace(repair, names=names, revived=revived)

"""Binary masks whose foreground is 255, where 255 is ignored or the other side has 1."""

from functools import partial

import numpy as np

from labelproof.checks.mismatches.frames import stretched
from labelproof.checks.mismatches.maps.case import CLOSER_LOOK, MapCase, Repair
from labelproof.checks.mismatches.maps.moving import values_under
from labelproof.checks.mismatches.maps.naming import WHITE, ignored_names, label_of, rename
from labelproof.data.run_maps import VOID
from labelproof.metrics.pairing import PREDICTIONS, TRUTH

_BINARY = {0, 1}, {0, WHITE}


def find_binary_masks(case: MapCase) -> None:
    source, numbers = case.sources[TRUTH], _few_numbers(case, TRUTH)
    if source.is_panoptic or len(source.table.names) > 2 or not numbers:
        return
    ignored = ignored_names(source).values()
    scored = {number: name for number, name in numbers.items() if name not in ignored}
    if numbers.keys() == {0, WHITE} and scored.keys() == {0}:
        listed = [key for key in source.table.names if key != 0]
        foreground = source.name_of(listed[0] if listed else 1)
        message = f"The maps hold only 0 and {WHITE}. As {WHITE} is ignored, only the background "
        message += "would be scored."
        repair = _repair(case, TRUTH, WHITE, foreground)
        case.report(("mask-values",), message, repair, case.sample(CLOSER_LOOK) or [0])
    elif scored.keys() in _BINARY:
        foreground = scored[max(scored)]
    else:
        return
    if case.is_pair:
        _check_predictions(case, foreground)


def _check_predictions(case: MapCase, foreground: str) -> None:
    numbers = _few_numbers(case, PREDICTIONS)
    if numbers.keys() not in _BINARY or numbers[value := max(numbers)] == foreground:
        return
    repair, shown = _repair(case, PREDICTIONS, value, foreground), case.sample(CLOSER_LOOK)
    # A model that finds nothing may still write 255 where the ground truth is ignored.
    if any(_is_scored_under(case, image, numbers[value]) for image in shown):
        message = f"The predicted maps hold only 0 and {value}, and {value} is not read as the "
        message += f'foreground, class "{foreground}".'
        case.report(("mask-values",), message, repair, shown)


def _is_scored_under(case: MapCase, image: int, name: str) -> bool:
    truth, predicted = (
        values_under(case.labels(side, image), stretched, case.images.size(image))
        for side in (TRUTH, PREDICTIONS)
    )
    return bool((truth[predicted == label_of(name, case.classes)] != VOID).any())


def _few_numbers(case: MapCase, side: int) -> dict[int, str]:
    """Empty, without a look at every row, if a map has more values than two and an ignored one."""
    most_values = np.bincount(case.sides[side].objects.image).max(initial=0)
    return case.numbers(side) if most_values <= 3 else {}


def _repair(case: MapCase, side: int, value: int, foreground: str) -> Repair:
    change = partial(rename, case.sources[side], {case.numbers(side)[value]: foreground})
    return Repair(side, f'Read {value} as class "{foreground}"', change)

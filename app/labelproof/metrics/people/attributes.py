"""The attributes that two people both record, and where they differ."""

import json
from collections.abc import Iterator

from labelproof.data.columns import ATTRIBUTES
from labelproof.data.objects import Annotations, Flag
from labelproof.data.words import tr
from labelproof.metrics.pairing import Pairing

_FLAGS = {"crowd": Flag.CROWD, "difficult": Flag.DIFFICULT}
_SPELLINGS = {"true": "1", "yes": "1", "1.0": "1", "false": "0", "no": "0", "0.0": "0"}


class Attributes:
    """Those that both sets record now."""

    def __init__(self, pairing: Pairing) -> None:
        self._sides = pairing.sides
        self.names = sorted(set.intersection(*map(_names_in, self._sides)))

    def of(self, side: int, row: int) -> dict[str, str]:
        objects = self._sides[side].objects
        found = {
            name: tr("yes") if objects.flags[row] & flag else tr("no")
            for name, flag in _FLAGS.items()
        }
        own = objects.extra.value(ATTRIBUTES, row) or {}
        for name in self.names:
            value = own.get(name, "")
            found[name] = (value or tr("not set")) if isinstance(value, str) else json.dumps(value)
        return found

    def differences(self, first: int, second: int) -> Iterator[tuple[str, str, str]]:
        """The name and both values of each attribute in which two objects differ."""
        theirs = self.of(1, second)
        for name, value in self.of(0, first).items():
            if plain_answer(theirs[name]) != plain_answer(value):
                yield name, value, theirs[name]


def _names_in(side: Annotations) -> set[str]:
    if ATTRIBUTES not in side.objects.extra:
        return set()
    return set().union(*filter(None, side.objects.cells(ATTRIBUTES)[side.existing_rows()]))


def plain_answer(value: str) -> str:
    """Formats spell the same answer in different ways."""
    return _SPELLINGS.get(value.casefold(), value.casefold())

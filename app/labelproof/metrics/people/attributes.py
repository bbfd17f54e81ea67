"""The attributes that two people both record, and where they differ."""

import json
from collections.abc import Iterator

from labelproof.data.arrays import Bools, Ints
from labelproof.data.columns import ATTRIBUTES
from labelproof.data.objects import Annotations, Flag
from labelproof.data.words import tr
from labelproof.metrics.pairing import Pairing

_FLAGS = {"crowd": Flag.CROWD, "difficult": Flag.DIFFICULT}
_SPELLINGS = {"true": "1", "yes": "1", "1.0": "1", "false": "0", "no": "0", "0.0": "0"}


class Attributes:
    """Those that both sets record now, and the flags that both formats hold."""

    def __init__(self, pairing: Pairing) -> None:
        self._sides = pairing.sides
        self.names = sorted(set.intersection(*map(_names_in, self._sides)))
        in_use = [
            flag
            for flag in _FLAGS.items()
            if any(s.objects.has(flag[1]).any() for s in self._sides)
        ]
        self.flags = {name: flag for name, flag in in_use if self._both_hold(flag)}

    def _both_hold(self, flag: int) -> bool:
        return all(side.objects.has(flag).any() or side.held_flags() & flag for side in self._sides)

    def of(self, side: int, row: int) -> dict[str, str]:
        """Without those that the object lacks."""
        objects = self._sides[side].objects
        own = {name: bool(objects.flags[row] & flag) for name, flag in self.flags.items()}
        found = {name: tr("yes") if is_on else tr("no") for name, is_on in own.items()}
        values = objects.extra.value(ATTRIBUTES, row) or {}
        for name in self.names:
            if (value := values.get(name)) not in (None, ""):
                found[name] = value if isinstance(value, str) else json.dumps(value)
        return found

    def may_differ(self, first: Ints, second: Ints) -> Bools:
        """Which pairs of objects are worth a closer look."""
        ours, theirs = (side.objects for side in self._sides)
        differ: Bools = (ours.flags[first] ^ theirs.flags[second]) & sum(self.flags.values()) > 0
        return differ | ATTRIBUTES.differs(
            ours.cells(ATTRIBUTES)[first], theirs.cells(ATTRIBUTES)[second]
        )

    def differences(self, first: int, second: int) -> Iterator[tuple[str, str, str]]:
        """The name and both values of each attribute that both objects have, and differ in."""
        theirs = self.of(1, second)
        for name, value in self.of(0, first).items():
            if plain_answer(theirs.get(name, value)) != plain_answer(value):
                yield name, value, theirs[name]


def _names_in(side: Annotations) -> set[str]:
    if ATTRIBUTES not in side.objects.extra:
        return set()
    return set().union(*filter(None, side.objects.cells(ATTRIBUTES)[side.existing_rows()]))


def plain_answer(value: str) -> str:
    """Formats spell the same answer in different ways."""
    return _SPELLINGS.get(value.casefold(), value.casefold())

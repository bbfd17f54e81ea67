"""The attributes that two people both record, and where they differ."""

from collections.abc import Iterator
from functools import cached_property

from labelproof.data.objects import Flag
from labelproof.metrics.pairing import Pairing

_FLAGS = {"crowd": Flag.CROWD, "difficult": Flag.DIFFICULT}
_SPELLINGS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


class Attributes:
    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing

    def of(self, side: int, row: int) -> dict[str, str]:
        """An object that was added in the review has its flags only."""
        flags = self._pairing.sides[side].objects.flags[row]
        found = {name: "yes" if flags & flag else "no" for name, flag in _FLAGS.items()}
        for name, column in self._columns[side].items():
            if row < len(column):
                found[name] = column[row] or "not set"
        return found

    def differences(self, first: int, second: int) -> Iterator[tuple[str, str, str]]:
        """The name and both values of each attribute in which two objects differ."""
        theirs = self.of(1, second)
        for name, value in self.of(0, first).items():
            if plain_answer(theirs.get(name, value)) != plain_answer(value):
                yield name, value, theirs[name]

    @cached_property
    def _columns(self) -> list[dict[str, list[str | None]]]:
        sides = [author.attributes() for author in self._pairing.authors]
        shared = sorted(name for name in sides[0] if all(name in side for side in sides))
        return [{name: list(side[name]) for name in shared} for side in (sides[0], sides[-1])]


def plain_answer(value: str) -> str:
    """Formats spell the same answer in different ways."""
    return _SPELLINGS.get(value.casefold(), value.casefold())

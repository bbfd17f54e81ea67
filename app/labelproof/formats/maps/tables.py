"""What the values of a label map mean: names, colours, things and stuff, and what is ignored."""

from dataclasses import dataclass, field
from functools import cached_property

from labelproof.formats.source import Key

USUAL_IGNORE = 255


@dataclass
class ClassTable:
    names: dict[Key, str] = field(default_factory=dict)
    """The classes that are scored, by value."""
    colours: dict[Key, int] = field(default_factory=dict)
    """Packed as red + 256 green + 65536 blue, like a panoptic id."""
    stuff: set[Key] = field(default_factory=set)
    ignored: set[Key] = field(default_factory=set)

    def __bool__(self) -> bool:
        return bool(self.names)

    @cached_property
    def value_of_colour(self) -> dict[int, int]:
        """Of several values with one colour, the lowest."""
        values = sorted((key for key in self.colours if isinstance(key, int)), reverse=True)
        return {self.colours[value]: value for value in values}


def packed(red: int, green: int, blue: int) -> int:
    return int.from_bytes([red, green, blue], "little")


def as_hex(colour: int) -> str:
    return "#" + colour.to_bytes(3, "little").hex()

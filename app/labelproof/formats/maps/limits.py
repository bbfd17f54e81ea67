"""How much a label map may hold, and the two ways in which a single map can fail."""

from labelproof.formats.photos import MAX_PIXELS

MAX_RUNS = 50_000_000
MAX_SCORES = 1_000_000_000
MAX_VALUE = 2**24 - 1
MAX_CLASSES_IN_MAP = 2_000
MAX_SEGMENTS_IN_MAP = 100_000
MAX_CLASSES = 10_000
DAMAGED = "A map is damaged, or is not a picture"


class Unreadable(Exception):
    """One map cannot be read. The message is a sentence without its full stop."""


class CannotHold(Exception):
    """One map cannot hold its edits. The message is a sentence without its full stop."""


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1 or width * height > MAX_PIXELS:
        raise Unreadable(f"A map is empty, or has more than the limit of {MAX_PIXELS:,} pixels")

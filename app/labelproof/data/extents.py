"""A few numbers about a mask, packed so that those of many masks join into one table quickly."""

import struct
from collections.abc import Iterable
from typing import Final

import numpy as np

from labelproof.data.arrays import Ints

# The columns of a table.
CORNERS: Final = slice(0, 4)  # left, top, right, bottom; no pixel lies outside them
SIZE: Final = slice(4, 6)  # of the frame
AREA: Final = 6  # in pixels
COLUMNS: Final = 7

UNCOUNTED: Final = -1
"""The area of polygons that were never filled."""

RECORD: Final = struct.Struct(f"{COLUMNS}i")
UNKNOWN: Final = bytes(RECORD.size)
"""Its frame has no width, which no real frame lacks."""


def packed(table: Ints) -> list[bytes]:
    records: list[bytes] = table.astype(np.int32).ravel().view(f"V{RECORD.size}").tolist()
    return records


def table(records: Iterable[bytes]) -> Ints:
    return np.frombuffer(b"".join(records), np.int32).reshape(-1, COLUMNS).astype(np.int64)

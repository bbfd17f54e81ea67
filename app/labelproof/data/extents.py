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
KIND: Final = 7
COLUMNS: Final = 8

# The kinds. Polygons have no frame, so their size is that in which their area was counted.
OTHER: Final = 0
RUNS: Final = 1
UNSEEN: Final = 2  # polygons whose corners are not known yet
POLYGONS: Final = 3

UNCOUNTED: Final = -1
"""The area of polygons that were never filled."""

RECORD: Final = struct.Struct(f"{COLUMNS}i")
OF_NEW_POLYGONS: Final = RECORD.pack(0, 0, 0, 0, 0, 0, UNCOUNTED, UNSEEN)
_OF_OTHERS: Final = bytes(RECORD.size)


def packed(table: Ints) -> list[bytes]:
    records: list[bytes] = table.astype(np.int32).ravel().view(f"V{RECORD.size}").tolist()
    return records


def table(masks: Iterable[object]) -> Ints:
    records = b"".join([getattr(mask, "extent", _OF_OTHERS) for mask in masks])
    return np.frombuffer(records, np.int32).reshape(-1, COLUMNS).astype(np.int64)

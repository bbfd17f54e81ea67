"""The content of new label-map files.

A map is given as `owners`: each pixel holds the position of its segment in a list, or VOID.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from labelproof.data.objects import Flag
from labelproof.data.run_maps import RunMap
from labelproof.formats.changes import Row
from labelproof.formats.maps import png
from labelproof.formats.maps.picture import COLOUR_BITS, Picture
from labelproof.formats.maps.tables import USUAL_IGNORE, as_hex
from labelproof.formats.source import Key
from labelproof.formats.syntax.csv_text import row_text

TABLE_NAME = "classes.csv"
_SPREAD = 0x3779B1  # odd, so its multiples visit every id, and in colours that are told apart

Record = dict[str, Any]


def fresh_ids(taken: set[int], bits: int = COLOUR_BITS) -> Iterator[int]:
    every = (step * _SPREAD % 2**bits for step in range(1, 2**bits))
    return (segment_id for segment_id in every if segment_id not in taken)


def segment_fields(row: Row, category_id: Key | None) -> Record:
    fields = {"category_id": category_id, "iscrowd": int(row.has(Flag.CROWD))}
    return fields if row.score is None else fields | {"score": row.score}


def geometry_of(ids: RunMap) -> dict[int, Record]:
    """The "area" and "bbox" of each id."""
    values, areas, bounds = ids.measure()
    columns = zip(values.tolist(), areas.tolist(), bounds.astype(int).tolist(), strict=True)
    return {value: {"area": area, "bbox": box} for value, area, box in columns}


def id_png(ids: RunMap) -> bytes:
    return png.encode(Picture.of(ids, COLOUR_BITS))


def panoptic_map(owners: RunMap, segments: list[Record]) -> tuple[list[Record], bytes]:
    """An image's "segments_info", completed with ids and geometry, and its PNG file."""
    by_id = dict(zip(fresh_ids(set()), segments, strict=False))
    ids = owners.with_values(np.array([*by_id, 0])[owners.values])
    geometry = geometry_of(ids)
    visible = [{"id": new, **by_id[new], **geometry[new]} for new in by_id if new in geometry]
    return visible, id_png(ids)


def semantic_map(owners: RunMap, values: list[int], colours: dict[int, int]) -> bytes:
    """A palette PNG, or a 16-bit one if `colours`, which has every class's value, calls for it."""
    labels = owners.with_values(np.array([*values, USUAL_IGNORE])[owners.values])
    if max(colours, default=0) > USUAL_IGNORE:
        return png.encode(Picture.of(labels, 16))
    palette = [colours.get(value, 0) for value in range(256)]
    return png.encode(Picture.of(labels, 8, palette))


def class_table(value_of: dict[str, int], colours: dict[int, int]) -> bytes:
    rows = [[str(value), name, as_hex(colours[value])] for name, value in value_of.items()]
    return "".join(row_text(row) + "\n" for row in [["id", "name", "colour"], *rows]).encode()

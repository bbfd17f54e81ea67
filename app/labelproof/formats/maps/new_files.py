"""The content of new label-map files.

A map is given as `owners`: each pixel holds the position of its segment in a list, or VOID.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelproof.data.masks import Runs, Size
from labelproof.data.objects import Flag
from labelproof.data.run_maps import VOID, RunMap
from labelproof.formats.changes import Key, Row
from labelproof.formats.maps import png
from labelproof.formats.maps.png import COLOUR_BITS, Picture
from labelproof.formats.maps.value_tables import STRAY, USUAL_IGNORE, ClassTable, as_hex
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


def semantic_map(
    owners: RunMap, values: list[int], colours: dict[int, int], void: int = USUAL_IGNORE
) -> bytes:
    """A palette PNG, or a 16-bit one if `colours`, which has every class's value, calls for it."""
    labels = owners.with_values(np.array([*values, void])[owners.values])
    if max([void, *colours]) > USUAL_IGNORE:
        return png.encode(Picture.of(labels, 16))
    palette = [colours.get(value, 0) for value in range(256)]
    return png.encode(Picture.of(labels, 8, palette))


def class_table(value_of: dict[str, int], colours: dict[int, int]) -> bytes:
    names: dict[Key, str] = {value: name for name, value in value_of.items()}
    return table_file(ClassTable(names, dict[Key, int](colours.items())))


def table_file(table: ClassTable) -> bytes:
    """As CSV, with a column of kinds only if values are ignored."""
    names = {key: name for key, name in table.names.items() if int(key) < STRAY}
    rows = [["id", "name", "colour", "kind"]]
    for key in sorted({*names, *table.ignored}, key=int):
        colour = as_hex(table.colours[key]) if key in table.colours else ""
        rows.append([str(key), names.get(key, "void"), colour, "ignored" * (key in table.ignored)])
    return "".join(row_text(row[: 4 if table.ignored else 3]) + "\n" for row in rows).encode()


def stacked(masks: list[Runs], layers: list[int], size: Size) -> NDArray[np.int32]:
    """`owners`, by row and column. The higher layer is seen, and in one layer the smaller mask."""
    owners = np.full(size[::-1], VOID, np.int32)
    for position in sorted(range(len(masks)), key=lambda at: (layers[at], -masks[at].area)):
        patch, left, top = masks[position].patch()
        window = owners[top : top + patch.shape[0], left : left + patch.shape[1]]
        window[patch[: window.shape[0], : window.shape[1]]] = position
    return owners

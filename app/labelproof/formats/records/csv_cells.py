"""Objects as the cells of a table of boxes."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.masks import Size
from labelproof.data.objects import Flag
from labelproof.formats.changes import Row
from labelproof.formats.exporting.draft import Draft
from labelproof.formats.records.csv_header import BoxForm, Header, has_meaning
from labelproof.formats.syntax.coordinate_text import (
    fraction_lines,
    pixel_text,
)
from labelproof.formats.syntax.csv_text import table_text

SWITCHES = {"crowd": Flag.CROWD, "difficult": Flag.DIFFICULT}


def filled(cells: list[str], new: dict[int, str]) -> list[str]:
    return [new.get(at, cell) for at, cell in enumerate(cells)]


def _by_column(header: Header, values: dict[str, str]) -> dict[int, str]:
    return {header.columns[key]: text for key, text in values.items() if key in header.columns}


def blank_cells(header: Header, name: str, size: Size | None) -> list[str]:
    sides = {"image width": str(size[0]), "image height": str(size[1])} if size else {}
    return filled([""] * len(header.headings), _by_column(header, {"image": name} | sides))


def object_cells(
    header: Header, rows: list[Row], image_sizes: Ints | None, comma: bool = False
) -> Iterator[dict[int, str]]:
    """By column, for each row. With `image_sizes`, boxes are in fractions of them."""
    box_columns = header.box
    for row, box in zip(rows, _box_texts(header.form, rows, image_sizes), strict=True):
        cells = dict(zip(box_columns, box, strict=True))
        cells |= _by_column(header, {"score": "" if row.score is None else repr(row.score)})
        if comma:  # a fourth decimal keeps 1,234 from looking like a thousand
            cells = {
                at: re.sub(r",\d{3}$", r"\g<0>0", n.replace(".", ",")) for at, n in cells.items()
            }
        values = {meaning: "01"[row.has(flag)] for meaning, flag in SWITCHES.items()}
        yield cells | _by_column(header, values | {"label": row.name})


def _box_texts(form: BoxForm, rows: list[Row], image_sizes: Ints | None) -> Iterable[Iterable[str]]:
    start, extent = np.hsplit(np.reshape([row.xywh for row in rows], (-1, 4)), 2)
    forms = {"corners": [start, start + extent], "centre": [start + extent / 2, extent]}
    pixels = np.hstack(forms.get(form, [start, extent]))
    if image_sizes is None and form != "centre":
        return (map(pixel_text, box) for box in pixels.tolist())
    sizes = None if image_sizes is None else image_sizes[[row.image for row in rows]]
    if sizes is not None and form == "corners":
        return map(str.split, fraction_lines(pixels, np.full(len(rows), 2), sizes))
    exact = pixels if sizes is None else pixels / np.tile(sizes, 2)
    return (map(repr, box) for box in exact.tolist())  # sums of these must be exact


def render_table(draft: Draft, defaults: dict[str, str], names: list[str]) -> dict[str, bytes]:
    """`defaults` gives the headings, each with what its column holds if nothing is known."""
    if draft.count(Flag.SCORED):
        defaults = defaults | {"Score": ""}
    header = Header.of(list(defaults))
    assert header
    if "Score" not in defaults:
        header.columns.pop("score", None)  # Open Images' "Confidence" is not one
    # An attribute must not be taken for a column that is read.
    heading_of = {
        name: f"{name} attribute" if has_meaning(name) and not defaults.get(name) else name
        for name in draft.source.object_fields()
    }
    defaults = defaults | {h: "" for h in heading_of.values() if h not in defaults}
    header.headings = list(defaults)
    sizes = draft.images.sizes if draft.export.normalised else None
    pieces, images = [table_text([header.headings]).encode()], iter(range(len(names)))
    for batch in draft.in_batches():
        own_cells, table = object_cells(header, list(chain(*batch)), sizes), []
        for rows, image in zip(batch, images, strict=False):
            blank = blank_cells(header, names[image], draft.size(image))
            for row in rows:
                known = defaults | {heading_of[n]: text for n, text in draft.fields(row.id).items()}
                cells = [cell or text for cell, text in zip(blank, known.values(), strict=True)]
                table.append(filled(cells, next(own_cells)))
            table += [] if rows else [blank]
        pieces.append(table_text(table).encode())
    return {"": b"".join(pieces)}

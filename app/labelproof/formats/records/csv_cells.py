"""Objects as the cells of a table of boxes."""

import re

import numpy as np

from labelproof.data.masks import Size
from labelproof.data.objects import Flag
from labelproof.formats.changes import Row
from labelproof.formats.class_lists import list_text
from labelproof.formats.exporting.draft import Draft
from labelproof.formats.records.csv_header import Header, has_meaning
from labelproof.formats.syntax.coordinate_text import (
    fraction_text,
    pixel_text,
)
from labelproof.formats.syntax.csv_text import row_text

SWITCHES = {"crowd": Flag.CROWD, "difficult": Flag.DIFFICULT}


def filled(cells: list[str], new: dict[int, str]) -> list[str]:
    return [new.get(at, cell) for at, cell in enumerate(cells)]


def _by_column(header: Header, values: dict[str, str]) -> dict[int, str]:
    return {header.columns[key]: text for key, text in values.items() if key in header.columns}


def blank_cells(header: Header, name: str, size: Size | None) -> list[str]:
    sides = {"image width": str(size[0]), "image height": str(size[1])} if size else {}
    return filled([""] * len(header.headings), _by_column(header, {"image": name} | sides))


def object_cells(
    header: Header, row: Row, size: Size | None, comma: bool = False
) -> dict[int, str]:
    """By column. With a `size`, the box is in fractions of it."""
    start, extent = row.xywh.reshape(2, 2)
    forms = {"corners": [start, start + extent], "centre": [start + extent / 2, extent]}
    box = np.array(forms.get(header.form, [start, extent]))
    if size and header.form == "corners":
        texts = fraction_text(box, size).split()
    elif size or header.form == "centre":  # sums of these must be exact, so no digit is spared
        texts = list(map(repr, (box / (size or 1)).ravel().tolist()))
    else:
        texts = list(map(pixel_text, box.ravel().tolist()))
    numbers = dict(zip(header.box, texts, strict=True))
    numbers |= _by_column(header, {"score": "" if row.score is None else repr(row.score)})
    values = {meaning: str(int(row.has(flag))) for meaning, flag in SWITCHES.items()}
    if comma:  # a fourth decimal keeps 1,234 from looking like a thousand
        numbers = {
            at: re.sub(r",\d{3}$", r"\g<0>0", n.replace(".", ",")) for at, n in numbers.items()
        }
    return numbers | _by_column(header, values | {"label": row.name})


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
    lines = [row_text(header.headings)]
    for image, rows in enumerate(draft.by_image()):
        blank = blank_cells(header, names[image], draft.size(image))
        size = draft.images.size(image) if draft.export.normalised else None
        for row in rows:
            known = defaults | {heading_of[n]: text for n, text in draft.fields(row.id).items()}
            cells = [cell or text for cell, text in zip(blank, known.values(), strict=True)]
            lines.append(row_text(filled(cells, object_cells(header, row, size))))
        if not rows:
            lines.append(row_text(blank))
    return {"": list_text(lines)}

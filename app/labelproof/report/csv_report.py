"""Errors as a table that spreadsheets open properly."""

import csv
import io

from labelproof.report.rows import FIELDS, error_rows
from labelproof.review import Review

_CORNERS = "x1", "y1", "x2", "y2"


def render(review: Review) -> bytes:
    text = io.StringIO()
    names = [name for field in FIELDS for name in (_CORNERS if field == "box" else [field])]
    writer = csv.DictWriter(text, names)
    writer.writeheader()
    for row in error_rows(review):
        row |= zip(_CORNERS, row.pop("box"), strict=True)
        writer.writerow({name: _inert(value) for name, value in row.items()})
    return text.getvalue().encode("utf-8-sig", "replace")  # Excel needs the mark to see UTF-8


def _inert(value: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    runs = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if runs else value

"""Errors as a table that spreadsheets open properly."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from msgspec.structs import astuple, fields

from labelproof.report.contents import Contents
from labelproof.report.rows import ErrorRow

_FIELDS = [field.encode_name for field in fields(ErrorRow)]
_CORNERS = "x1", "y1", "x2", "y2"
_TEXTS = {f.encode_name for f in fields(ErrorRow) if f.type in (str, str | None)}
_SIGNS = r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]"  # with their full-width forms
# Where the list separator is a semicolon, Excel begins a new cell after one.
_FORMULA = re.compile(rf'^(?=[\t\r\n]|{_SIGNS})|(?<=;)(?="*{_SIGNS})')
_SUSPECT = re.compile(rf'[\0;](?:[\t\r\n]|"*{_SIGNS})')


def render(contents: Contents) -> Iterator[bytes]:
    names = [name for field in _FIELDS for name in (_CORNERS if field == "box" else [field])]
    yield codecs.BOM_UTF8 + _lines([[*names, "scope"]])  # Excel needs the mark to see UTF-8
    scope = "filtered" if contents.filtered else "all"
    for rows in chain(contents.batches(), contents.fixed_batches()):
        yield _lines(zip(*_columns(rows), [scope] * len(rows), strict=True))


def _columns(rows: list[ErrorRow]) -> Iterator[Sequence[Any]]:
    for name, column in zip(_FIELDS, zip(*map(astuple, rows), strict=True), strict=True):
        if name == "box":
            yield from zip(*column, strict=True)
        else:
            yield _inert(column) if name in _TEXTS else column


def _inert(texts: Sequence[str | None]) -> Sequence[str | None]:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if not _SUSPECT.search("\0".join(["", *filter(None, set(texts))])):
        return texts
    return [text and _FORMULA.sub("'", text) for text in texts]


def _lines(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode(errors="replace")

"""Errors as a table that spreadsheets open properly."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec

from labelproof.report.contents import Contents
from labelproof.report.rows import ErrorRow

_FIELDS = msgspec.structs.fields(ErrorRow)
_CORNERS = "x1", "y1", "x2", "y2"
_SIGNS = r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]"  # with their full-width forms
# Where the list separator is a semicolon, Excel begins a new cell after one.
_FORMULA = re.compile(rf'^(?=[\t\r\n]|{_SIGNS})|(?<=;)(?="*{_SIGNS})')
_SUSPECT = re.compile(rf'[\0;](?:[\t\r\n]|"*{_SIGNS})')


def render(contents: Contents) -> Iterator[bytes]:
    names = [n for f in _FIELDS for n in (_CORNERS if f.name == "box" else [f.encode_name])]
    yield codecs.BOM_UTF8 + _lines([[*names, "scope"]])  # Excel needs the mark to see UTF-8
    scope = "filtered" if contents.filtered else "all"
    for rows in chain(contents.batches(), contents.fixed_batches()):
        yield _lines(zip(*_columns(rows), [scope] * len(rows), strict=True))


def _columns(rows: list[ErrorRow]) -> Iterator[Sequence[Any]]:
    for field in _FIELDS:
        column = list(map(attrgetter(field.name), rows))
        if field.name == "box":
            corners = _numerals(list(chain.from_iterable(column)))
            yield from (corners[start::4] for start in range(4))
        elif field.type == float | None:
            yield _numerals(column)
        else:
            yield _inert(column) if field.type in (str, str | None) else column


def _numerals(numbers: list[float | None]) -> list[str]:
    """Several times quicker than `str` on each."""
    return msgspec.json.encode(numbers).decode()[1:-1].replace("null", "").split(",")


def _inert(texts: Sequence[str | None]) -> Sequence[str | None]:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if not _SUSPECT.search("\0".join(["", *filter(None, set(texts))])):
        return texts
    return [text and _FORMULA.sub("'", text) for text in texts]


def _lines(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode(errors="replace")

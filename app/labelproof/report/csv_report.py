"""Errors as a table that spreadsheets open properly."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from operator import attrgetter
from pathlib import Path

import msgspec

from labelproof.report.contents import Contents
from labelproof.report.rows import ErrorRow

_FIELDS = msgspec.structs.fields(ErrorRow)
_CORNERS = "x1", "y1", "x2", "y2"
_SPECIAL = ',"\r\n'
_SIGNS = r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]"  # with their full-width forms
# Where the list separator is a semicolon, Excel begins a new cell after one.
_FORMULA = re.compile(rf'^(?=[\t\r\n]|{_SIGNS})|(?<=;)(?="*{_SIGNS})')
_SUSPECT = re.compile(rf'[\0;](?:[\t\r\n]|"*{_SIGNS})')


def is_csv_report(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(1024).removeprefix(codecs.BOM_UTF8).startswith(_header().rstrip())
    return False


def render(contents: Contents) -> Iterator[bytes]:
    yield codecs.BOM_UTF8 + _header()  # Excel needs the mark to see UTF-8
    scope = "filtered" if contents.filtered else "all"
    for rows in chain(contents.batches(), contents.fixed_batches()):
        yield _lines(zip(*_columns(rows), [scope] * len(rows), strict=True))


def _header() -> bytes:
    names = [n for f in _FIELDS for n in (_CORNERS if f.name == "box" else [f.encode_name])]
    return _lines([[*names, "scope"]])


def _columns(rows: list[ErrorRow]) -> Iterator[Sequence[str]]:
    for field in _FIELDS:
        column = list(map(attrgetter(field.name), rows))
        if field.name == "box":
            corners = _numerals(list(chain.from_iterable(column)))
            yield from (corners[start::4] for start in range(4))
        elif field.type in (int, int | None, float | None):
            yield _numerals(column)
        else:
            yield _cells(_inert(column))


def _numerals(numbers: list[float | None]) -> list[str]:
    """Several times quicker than `str` on each."""
    return msgspec.json.encode(numbers).decode()[1:-1].replace("null", "").split(",")


def _inert(texts: Sequence[str | None]) -> Sequence[str | None]:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if not _SUSPECT.search("\0".join(["", *filter(None, set(texts))])):
        return texts
    return [text and _FORMULA.sub("'", text) for text in texts]


def _cells(texts: Sequence[str | None]) -> list[str]:
    """Quoted as `csv.writer` does it, which takes far longer since it goes letter by letter."""
    cells = [text or "" for text in texts]
    if not any(map("".join(cells).__contains__, _SPECIAL)):
        return cells
    quoted = {
        cell: '"' + cell.replace('"', '""') + '"' if any(map(cell.__contains__, _SPECIAL)) else cell
        for cell in set(cells)
    }
    return list(map(quoted.__getitem__, cells))


def _lines(rows: Iterable[Iterable[str]]) -> bytes:
    return "\r\n".join([*map(",".join, rows), ""]).encode(errors="replace")

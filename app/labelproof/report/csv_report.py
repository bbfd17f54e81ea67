"""Errors as a table that spreadsheets open properly."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from labelproof.report.contents import Contents, flag_rows
from labelproof.report.error_rows import Columns, ErrorRow

_FIELDS = msgspec.structs.fields(ErrorRow)
_FIRST_COLUMNS = b"id,image,type,kind,class,object,score,iou,area,size,x1,y1,x2,y2,other_object,"
_CORNERS = "x1", "y1", "x2", "y2"
_NAMES = [n for f in _FIELDS for n in (_CORNERS if f.name == "box" else [f.encode_name])] + [
    "scope"
]
_SIGNS = r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]"  # with their full-width forms
# Where the list separator is a semicolon, Excel begins a new cell after one.
_FORMULA = re.compile(rf'^(?=[\t\r\n]|{_SIGNS})|(?<=;)(?="*{_SIGNS})')
_SUSPECT = re.compile(rf'[\0;](?:[\t\r\n]|"*{_SIGNS})')


def is_csv_report(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(1024).removeprefix(codecs.BOM_UTF8).startswith(_FIRST_COLUMNS)
    return False


def render(contents: Contents, with_flags: bool = True) -> Iterator[bytes]:
    yield codecs.BOM_UTF8 + _lines([_NAMES])  # Excel needs the mark to see UTF-8
    scope = "filtered" if contents.filtered else "all"
    for columns in chain(contents.batches(), contents.fixed_batches()):
        yield _lines(zip(*_as_cells(columns), [scope] * len(columns["id"]), strict=True))
    if with_flags and not contents.filtered:
        yield csv_bytes(map(_flag_cells, flag_rows(contents.review))).removeprefix(codecs.BOM_UTF8)


def _flag_cells(flag: dict[str, Any]) -> list[object]:
    corners = dict(zip(_CORNERS, flag["box"] or (), strict=False))
    return list(map((flag | corners | {"type": "flag", "scope": "all"}).get, _NAMES))


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """Any table, as spreadsheets open it properly. None is an empty cell."""

    def cell(value: object) -> str:
        return _cells([value])[0] if isinstance(value, str | None) else str(value)

    return codecs.BOM_UTF8 + _lines(map(cell, row) for row in rows)


def _as_cells(columns: Columns) -> Iterator[Sequence[str]]:
    for field in _FIELDS:
        column = columns[field.name]
        if field.name == "box":
            corners = _numerals(list(chain.from_iterable(column)))
            yield from (corners[start::4] for start in range(4))
        elif field.type in (int, int | None, float | None):
            yield _numerals(column)
        else:
            yield _cells(column)


def _numerals(numbers: list[float | None]) -> list[str]:
    """Several times quicker than `str` on each."""
    return msgspec.json.encode(numbers).decode()[1:-1].replace("null", "").split(",")


def _cells(texts: list[str | None]) -> list[str]:
    """Quoted as `csv.writer` does it, which takes far longer since it goes letter by letter.

    An apostrophe keeps a spreadsheet from running text as a formula.
    """
    distinct = list(filter(None, set(texts)))
    whole, cells = "\0".join(["", *distinct]), distinct
    if _SUSPECT.search(whole):
        cells = [_FORMULA.sub("'", cell) for cell in cells]
    if _needs_quotes(whole):
        cells = list(map(_quoted, cells))
    if cells is distinct:
        return [text or "" for text in texts]
    cell_for = dict(zip(distinct, cells, strict=True))
    return [cell_for[text] if text else "" for text in texts]


def _needs_quotes(text: str) -> bool:
    return "," in text or '"' in text or "\n" in text or "\r" in text


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _needs_quotes(cell) else cell


def _lines(rows: Iterable[Iterable[str]]) -> bytes:
    return "\r\n".join([*map(",".join, rows), ""]).encode(errors="replace")

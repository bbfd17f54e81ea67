"""CSV rows that know where they are in the text."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from labelproof.data.problems import InputError
from labelproof.data.words import tr

csv.field_size_limit(2**30)  # a cell may hold a whole mask


class CsvRow(NamedTuple):
    cells: list[str]
    line: int
    start: int
    end: int
    """Past the line ending."""


def read_rows(text: str, delimiter: str, path: Path, first_line: int = 0) -> Iterator[CsvRow]:
    """The rows that are not blank."""
    lines = io.StringIO(text, newline="")
    for _ in range(first_line):
        lines.readline()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    start, line = lines.tell(), first_line + 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield CsvRow(cells, line, start, lines.tell())
            start, line = lines.tell(), first_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            tr("{path}, line {line}: not valid CSV ({error}).", path=path, line=line, error=error)
        ) from error


def row_text(cells: list[str], delimiter: str = ",") -> str:
    """Without a line ending."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerow(cells)
    return text.getvalue().removesuffix("\r\n")


def table_text(rows: list[list[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()

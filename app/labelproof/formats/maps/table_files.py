"""Reading class tables: the standard ones by name, and users' files of any common shape."""

import csv
import json
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from labelproof.data.problems import InputError
from labelproof.data.resources import resource
from labelproof.formats import files
from labelproof.formats.class_lists import YAML_SUFFIXES, is_yaml
from labelproof.formats.maps.limits import MAX_CLASSES, MAX_VALUE
from labelproof.formats.maps.tables import ClassTable, packed
from labelproof.formats.syntax.text_rows import is_on

STANDARD_TABLES = ("voc", "cityscapes", "cityscapes-train", "coco")

_Entry = tuple[str, dict[str, Any]]
"""Where a class is described, and its fields."""
_SECTIONS = ("names", "classes", "categories", "id2label", "labels")
_SPELLINGS = {
    "id": "id idx index value pixelvalue classid labelid categoryid classindex",
    "name": "name names class classname label labelname category categoryname title",
    "colour": "colour color rgb hex colorrgb",
    "red": "r red",
    "green": "g green",
    "blue": "b blue",
    "kind": "kind",
    "thing": "isthing thing",
    "stuff": "isstuff stuff",
}
_FIELD_OF = {word: field for field, words in _SPELLINGS.items() for word in words.split()}
_RGB = r"(?P<colour>\d+[,;\s]+\d+[,;\s]+\d+|#[0-9a-fA-F]{6})"
_NAME = r"(?P<name>.*[^\d\s,;].*?)"
_LINE_SHAPES = (
    r"(?P<name>[^:]+):(?P<colour>[^:]*\d[,;\s][^:]*|#[0-9a-fA-F]{6})?:.*",  # labelmap.txt
    rf"(?P<id>\d+)[,;:\s]+{_RGB}[,;\s]+{_NAME}",
    rf"(?P<id>\d+)[,;:\s]+{_NAME}[,;:\s]+{_RGB}",
    rf"{_RGB}[,;\s]+{_NAME}",
    rf"{_NAME}[,;:\s]+{_RGB}",
    r"(?P<id>\d+)[,;:\s]+(?P<name>.+)",
    rf"{_NAME}\s*[,;:\t]\s*(?P<id>\d+)",
)
_ANY_LINE = r"(?P<name>.*)"
_TABLE_NAME = re.compile(
    r"(_?class(es|[-_]?(names|dict|map|list|id_to_name))|label(s|[-_]?(map|colou?rs|names))"
    r"|id2label|(.*_)?categories|objectinfo\d*)\.(csv|tsv|json|txt)",
    re.I,
)
_LEVELS_UP = 2


def standard_table(name: str) -> ClassTable:
    return read_table(resource(f"classes/{name}.csv"))


def given_table(given: Path) -> ClassTable:
    """A user's file, or the standard table of that name."""
    if given.is_file():
        return read_table(given)
    if str(given).lower() in STANDARD_TABLES:
        return standard_table(str(given).lower())
    known = ", ".join(STANDARD_TABLES)
    raise InputError(f"{given} is neither a file nor one of the standard class tables: {known}.")


def find_table(folder: Path) -> Path | None:
    """The nearest class table in or above a folder."""
    folder = Path(os.path.normpath(folder.absolute()))
    for above in [folder, *folder.parents][: _LEVELS_UP + 1]:
        for name in files.list_folder(above)[0]:
            if _TABLE_NAME.fullmatch(name) or (
                name.lower().endswith(YAML_SUFFIXES)
                and re.search(r"^(names|classes) *: *($|[\[{#\r])", files.peek(above / name), re.M)
            ):
                return above / name
    return None


def read_table(path: Path) -> ClassTable:
    data = files.read_bytes(path)
    if is_yaml(path):
        entries = _tree_entries(_read_yaml(data, path))
    elif path.suffix.lower() == ".json":
        entries = _tree_entries(_read_json(data, path))
    else:
        entries = _text_entries(files.decode(data, path))
    table, seen = ClassTable(), set[int]()
    try:
        for position, (where, fields) in enumerate(entries):
            try:
                _add(table, seen, position, fields)
            except ValueError as error:
                raise InputError(f"{path}, {where}: {error}.") from error
    except csv.Error as error:
        raise InputError(f"{path} is not a table of classes: {error}.") from error
    if not table:
        raise InputError(f"{path} names no classes.")
    return table


def colour_from(written: Any) -> int | None:
    """From "#rrggbb", "r, g, b" or a list. None if it is none of these."""
    if hexadecimal := re.fullmatch(r"#?([0-9a-f]{6})", str(written).strip(), re.I):
        return packed(*bytes.fromhex(hexadecimal[1]))
    numbers = [re.sub(r"\.0*$", "", text) for text in re.findall(r"-?[\d.]+", str(written))]
    valid = [int(text) for text in numbers if re.fullmatch(r"\d{1,3}", text) and int(text) < 256]
    return packed(*valid) if len(numbers) == len(valid) == 3 else None


def _add(table: ClassTable, seen: set[int], position: int, fields: dict[str, Any]) -> None:
    written = str(fields.get("id", position)).strip()
    if not re.fullmatch(r"-1|\d{1,8}(\.0*)?", written) or float(written) > MAX_VALUE:
        raise ValueError(f'the value "{written}" is not a whole number from 0 to {MAX_VALUE:,}')
    value, name = int(float(written)), fields.get("name")
    if not isinstance(name, str | int):
        raise ValueError("the class has no name")
    if value in seen:
        raise ValueError(f"the value {value} is listed twice")
    if len(seen) >= MAX_CLASSES:
        raise ValueError(f"there are more than the limit of {MAX_CLASSES:,} classes")
    seen.add(value)
    if "red" in fields:
        fields["colour"] = ",".join(str(fields.get(part)) for part in ("red", "green", "blue"))
    if str(fields.get("colour") or "").strip(", "):
        if (colour := colour_from(fields["colour"])) is None:
            raise ValueError(f'the colour "{fields["colour"]}" is not #rrggbb or r,g,b up to 255')
        table.colours[value] = colour
    if fields.get("kind") == "ignored" or value < 0:
        table.ignored.add(value)
        return
    table.names[value] = " ".join(str(name).split()) or str(value)
    is_thing = is_on(fields.get("thing", True)) and not is_on(fields.get("stuff"))
    if fields.get("kind") == "stuff" or not is_thing:
        table.stuff.add(value)


def _read_yaml(data: bytes, path: Path) -> Any:
    import yaml

    try:  # everything stays text: YAML would turn a class called `no` into False
        return yaml.load(files.decode(data, path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}.") from error


def _read_json(data: bytes, path: Path) -> Any:
    try:
        return json.loads(files.decode(data, path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error


def _known_fields(pairs: Any) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for word, value in pairs:
        if field := _FIELD_OF.get(re.sub(r"[\W_]", "", str(word)).lower()):
            fields.setdefault(field, value)
    return fields


def _tree_entries(tree: Any) -> Iterator[_Entry]:
    """From a list or a mapping, of names, values, colours or records."""
    if isinstance(tree, dict):
        tree = next(
            (tree[key] for key in _SECTIONS if isinstance(tree.get(key), dict | list)), tree
        )
    if isinstance(tree, list):
        for index, item in enumerate(tree):
            fields = _known_fields(item.items()) if isinstance(item, dict) else {"name": item}
            yield f"entry {index + 1}", fields
    elif isinstance(tree, dict):
        by_value = all(re.fullmatch(r"-?\d+", key) for key in tree)
        for key, item in tree.items():
            if isinstance(item, dict):
                fields = _known_fields(item.items())
            elif by_value:
                fields = {"name": item}
            else:
                fields = {"id" if re.fullmatch(r"-?\d+", str(item)) else "colour": item}
            yield f'entry "{key}"', {"id" if by_value else "name": key} | fields


def _text_entries(text: str) -> Iterator[_Entry]:
    """From columns under a header, or else from lines that all have one shape."""
    lines = {
        f"line {number}": line
        for number, line in enumerate(text.splitlines(), start=1)
        if line.strip(' \t,;"') and not re.match(r"\s*#(?![0-9a-fA-F]{6}\b)", line)
    }
    for at, line in enumerate(lines.values()):
        delimiter = max("\t;,|", key=line.count)
        header = _cells(line, delimiter)
        columns = _known_fields((word, word) for word in header)
        if len(columns) > 1 or ("name" in columns and at == 0 and _is_heading(header)):
            for where, row in list(lines.items())[at + 1 :]:
                cells = _cells(row, delimiter)
                if any(cells[len(header) :]):
                    raise csv.Error(f"{where} has more cells than the header")
                yield where, _known_fields(zip(header, cells, strict=False))
            return
    bare = [line.replace('"', "").strip() for line in lines.values()]
    shape = next(filter(partial(_fits_most, bare), _LINE_SHAPES), _ANY_LINE)
    for where, line in zip(lines, bare, strict=True):
        if not (match := re.fullmatch(shape, line)):
            raise csv.Error(f"{where} is not laid out like the other lines")
        yield where, match.groupdict()


def _fits_most(lines: list[str], shape: str) -> bool:
    return 2 * sum(bool(re.fullmatch(shape, line)) for line in lines) > len(lines)


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _is_heading(header: list[str]) -> bool:
    """A lone "label" or "title" may well be the first class of a plain list."""
    return len(header) > 1 or "name" in header[0].lower()

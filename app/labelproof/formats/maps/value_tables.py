"""Class tables: what the values and colours of label maps mean, and the files that say so."""

import csv
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.problems import InputError
from labelproof.data.resources import resource
from labelproof.data.run_maps import RunMap
from labelproof.data.words import tr, tr_later
from labelproof.formats import files
from labelproof.formats.changes import Key
from labelproof.formats.class_lists import find_class_file, is_yaml
from labelproof.formats.maps.scans import MAX_CLASSES, MAX_VALUE, CannotHold
from labelproof.formats.syntax.csv_text import row_text
from labelproof.formats.syntax.text_rows import is_on

USUAL_IGNORE = 255
STANDARD_TABLES = ("voc", "cityscapes", "cityscapes-train", "coco", "camvid")
BACKGROUND = "background"

STRAY = MAX_VALUE + 1
"""A colour that no class has becomes this value plus the colour. Stray black becomes 0."""
_GREY = 0x010101

_MEANS_BACKGROUND = re.compile(r"_*(background|back_?ground|bg)_*", re.I)
_MEANS_VOID = re.compile(r"_*(void|ignored?|unlabell?ed|undefined|no_?data)_*", re.I)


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
    r"|(mask_)?(colou?r_|gr[ae]yscale_)?map|id2label|(.*_)?categories|objectinfo\d*)\.(csv|tsv|json|txt)",
    re.I,
)


@dataclass
class ClassTable:
    names: dict[Key, str] = field(default_factory=dict)
    """The classes that are scored, by value."""
    colours: dict[Key, int] = field(default_factory=dict)
    """Packed as red + 256 green + 65536 blue, like a panoptic id."""
    stuff: set[Key] = field(default_factory=set)
    ignored: set[Key] = field(default_factory=set)
    tells_stuff: bool = False
    """Whether it says which classes are stuff, even if none is."""

    def __bool__(self) -> bool:
        return bool(self.names)

    @property
    def background(self) -> Key | None:
        return next((key for key, name in self.names.items() if is_background(name)), None)

    @cached_property
    def value_of_colour(self) -> dict[int, int]:
        """Of several values with one colour, the lowest."""
        values = sorted((key for key in self.colours if isinstance(key, int)), reverse=True)
        return {self.colours[value]: value for value in values}

    def holds_levels(self, colours: Ints) -> bool:
        """Whether a map is grey levels stored three times over, and not colours of the table."""
        return is_grey(colours) and not self.value_of_colour.keys() >= set(colours.tolist())

    def labels_of(self, runs: RunMap) -> RunMap:
        """A map of colours as one of values."""
        used, numbered = runs.numbered()
        if self.holds_levels(used):
            return runs.with_values(runs.values & 255)
        black = 0 if 0 not in self.colours else STRAY
        values = [self.value_of_colour.get(c, STRAY + c if c else black) for c in used.tolist()]
        return runs.with_values(np.array(values, np.int64)[numbered.values])

    def colours_of(self, values: Ints, as_levels: bool) -> Ints:
        """The inverse of `labels_of`."""
        used, position = np.unique(values, return_inverse=True)
        return np.array([self._colour_of(v, as_levels) for v in used.tolist()], np.int64)[position]

    def _colour_of(self, value: int, as_levels: bool) -> int:
        if value >= STRAY:
            return value - STRAY
        if as_levels and 0 <= value < 256:
            return value * _GREY
        colour = self.colours.get(value, 0)
        if as_levels or self.value_of_colour.get(colour, 0) != value:
            raise CannotHold(tr("An RGB map has no colour of its own for the value {n}", n=value))
        return colour


def is_background(name: str) -> bool:
    return bool(_MEANS_BACKGROUND.fullmatch(name))


def packed(red: int, green: int, blue: int) -> int:
    return int.from_bytes([red, green, blue], "little")


def as_hex(colour: int) -> str:
    return "#" + colour.to_bytes(3, "little").hex()


def is_grey(colours: Ints) -> bool:
    return bool((colours == (colours & 255) * _GREY).all())


def colour_from(written: Any) -> int | None:
    """From "#rrggbb", "r, g, b" or a list. None if it is none of these."""
    if hexadecimal := re.fullmatch(r"#?([0-9a-f]{6})", str(written).strip(), re.I):
        return packed(*bytes.fromhex(hexadecimal[1]))
    numbers = [re.sub(r"\.0*$", "", text) for text in re.findall(r"-?[\d.]+", str(written))]
    valid = [int(text) for text in numbers if re.fullmatch(r"\d{1,3}", text) and int(text) < 256]
    return packed(*valid) if len(numbers) == len(valid) == 3 else None


def standard_table(name: str) -> ClassTable:
    return read_table(resource(f"classes/{name}.csv"))


def given_table(given: Path, encoding: str | None = None) -> ClassTable:
    """A user's file, or the standard table of that name."""
    if given.is_file():
        return read_table(given, encoding)
    if str(given).lower() in STANDARD_TABLES:
        return standard_table(str(given).lower())
    message = tr_later("{given} is neither a file nor one of the standard class tables: {known}.")
    raise InputError(tr(message, given=given, known=", ".join(STANDARD_TABLES)))


def find_table(maps: Path) -> Path | None:
    """The nearest class table in the own folders of a set of maps."""
    return find_class_file(maps, lambda path: _is_table(path) and not _names_boxes(path, maps))


def _is_table(path: Path) -> bool:
    if is_yaml(path):
        return bool(re.search(r"^(names|classes) *: *($|[\[{#\r])", files.peek(path), re.M))
    return bool(_TABLE_NAME.fullmatch(path.name))


def _names_boxes(path: Path, maps: Path) -> bool:
    """Whether it is the list of the YOLO labels beside it, which counts no background."""
    if path.parent.samefile(maps) or not (is_yaml(path) or path.suffix.lower() == ".txt"):
        return False
    folders = (folder for pattern in ("", "*/") for folder in path.parent.glob(f"{pattern}labels"))
    if not any(next(folder.rglob("*.txt"), None) for folder in folders):
        return False
    text = files.peek(path)
    return not re.search(r"(?i)background|masks_dir|\d+[, ]+\d+[, ]+\d+", text)


def read_table(path: Path, encoding: str | None = None) -> ClassTable:
    return _table_in(files.decode(files.read_bytes(path), path, encoding=encoding), path)


def with_names(path: Path, data: bytes, new: Mapping[Key, str], encoding: str | None) -> bytes:
    """A table's file with other names. Whatever its layout, only they change."""
    text = files.decode(data, path, encoding=encoding)
    stand_ins = [(value, f"renamed_class_{value}") for value in new]  # so that names can swap
    for value, name in [*stand_ins, *new.items()]:
        table = _table_in(text, path)
        old, wanted = table.names.get(value), replace(table, names=table.names | {value: name})
        attempts = _respellings(text, old, name) if old else ()
        if not (text := next((each for each in attempts if _reads_as(each, path, wanted)), "")):
            message = tr_later('The class table {path} has no place for the name "{name}"')
            raise CannotHold(tr(message, path=path.name, name=new[value]))
    return files.encode_like(data, text, encoding=encoding)


def _respellings(text: str, old: str, new: str) -> Iterator[str]:
    """The text with one occurrence of a name replaced, in each way of quoting."""
    escaped, cell = json.dumps(new, ensure_ascii=False), row_text([new])
    spellings = (re.escape(old).replace("\\ ", r"\s+"), re.escape(json.dumps(old)[1:-1]))
    for found in re.finditer(rf"(?<!\w)({'|'.join(spellings)})(?!\w)", text):
        for spelling in dict.fromkeys([new, escaped[1:-1], escaped, cell]):
            yield text[: found.start()] + spelling + text[found.end() :]


def _reads_as(text: str, path: Path, wanted: ClassTable) -> bool:
    with suppress(InputError):
        return _table_in(text, path) == wanted
    return False


def _table_in(text: str, path: Path) -> ClassTable:
    is_tree = is_yaml(path) or path.suffix.lower() == ".json"
    entries = _tree_entries(_read_tree(text, path)) if is_tree else _text_entries(text)
    table, seen, position = ClassTable(), set[int](), 0
    try:
        for where, fields in entries:
            if not seen and fields.get("name") == "__ignore__":  # LabelMe counts it as -1
                fields.setdefault("id", position := -1)
            try:
                _add(table, seen, position, fields)
            except ValueError as error:
                raise InputError(f"{path}, {where}: {error}.") from error
            position += 1
    except csv.Error as error:
        message = tr("{path} is not a table of classes: {why}.", path=path, why=error)
        raise InputError(message) from error
    if path.stem.lower().startswith("objectinfo") and 0 not in seen:  # as ADE20K's tools do
        table.ignored.add(0)
    if not table:
        raise InputError(tr("{path} names no classes.", path=path))
    return table


def _add(table: ClassTable, seen: set[int], position: int, fields: dict[str, Any]) -> None:
    written = str(fields.get("id", position)).strip()
    if not re.fullmatch(r"-1|\d{1,8}(\.0*)?", written) or float(written) > MAX_VALUE:
        raise ValueError(
            tr(
                'the value "{text}" is not a whole number from 0 to {most:,}',
                text=written,
                most=MAX_VALUE,
            )
        )
    value, name = int(float(written)), fields.get("name")
    if not isinstance(name, str | int):
        raise ValueError(tr("the class has no name"))
    if value in seen:
        raise ValueError(tr("the value {value} is listed twice", value=value))
    if len(seen) >= MAX_CLASSES:
        raise ValueError(tr("there are more than the limit of {most:,} classes", most=MAX_CLASSES))
    seen.add(value)
    if "red" in fields:
        fields["colour"] = ",".join(str(fields.get(part)) for part in ("red", "green", "blue"))
    if str(fields.get("colour") or "").strip(", "):
        if (colour := colour_from(fields["colour"])) is None:
            raise ValueError(
                tr('the colour "{text}" is not #rrggbb or r,g,b up to 255', text=fields["colour"])
            )
        table.colours[value] = colour
    table.tells_stuff |= not fields.keys().isdisjoint(("kind", "thing", "stuff"))
    is_void = value == USUAL_IGNORE and _MEANS_VOID.fullmatch(str(name).strip())
    if fields.get("kind") == "ignored" or value < 0 or is_void:
        table.ignored.add(value)
        return
    table.names[value] = " ".join(str(name).split()) or str(value)
    is_thing = is_on(fields.get("thing", True)) and not is_on(fields.get("stuff"))
    if fields.get("kind") == "stuff" or not is_thing:
        table.stuff.add(value)


def _read_tree(text: str, path: Path) -> Any:
    if not is_yaml(path):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            message = tr("{path} is not valid JSON: {why}.", path=path, why=error)
            raise InputError(message) from error
    import yaml

    try:  # everything stays text: YAML would turn a class called `no` into False
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        why = " ".join(str(error).split())
        raise InputError(tr("{path} is not valid YAML: {why}.", path=path, why=why)) from error


def _known_fields(pairs: Any) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for word, value in pairs:
        if field := _FIELD_OF.get(re.sub(r"[\W_]", "", str(word)).lower()):
            fields.setdefault(field, value)
    return fields


def _tree_entries(tree: Any) -> Iterator[_Entry]:
    """From a list or a mapping, of names, values, colours or records."""
    if isinstance(tree, dict):
        if isinstance(own := tree.get("colors"), dict) and tree.keys() <= {"type", "colors"}:
            is_rgb = any(isinstance(colour, list) for colour in own.values())
            black = [0, 0, 0] if is_rgb else 0  # X-AnyLabeling leaves it out
            tree = own if black in own.values() else {BACKGROUND: black} | own
        tree = next(
            (tree[key] for key in _SECTIONS if isinstance(tree.get(key), dict | list)), tree
        )
    if isinstance(tree, list):
        for index, item in enumerate(tree):
            fields = _known_fields(item.items()) if isinstance(item, dict) else {"name": item}
            yield tr("entry {number}", number=index + 1), fields
    elif isinstance(tree, dict):
        by_value = all(re.fullmatch(r"-?\d+", key) for key in tree)
        for key, item in tree.items():
            if isinstance(item, dict):
                fields = _known_fields(item.items())
            elif by_value:
                fields = {"name": item}
            else:
                fields = {"id" if re.fullmatch(r"-?\d+", str(item)) else "colour": item}
            yield tr('entry "{key}"', key=key), {"id" if by_value else "name": key} | fields


def _text_entries(text: str) -> Iterator[_Entry]:
    """From columns under a header, or else from lines that all have one shape."""
    lines = {
        tr("line {number}", number=number): line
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
                    raise csv.Error(tr("{line} has more cells than the header", line=where))
                yield where, _known_fields(zip(header, cells, strict=False))
            return
    bare = [line.replace('"', "").strip() for line in lines.values()]
    shape = next(filter(partial(_fits_most, bare), _LINE_SHAPES), _ANY_LINE)
    for where, line in zip(lines, bare, strict=True):
        if not (match := re.fullmatch(shape, line)):
            raise csv.Error(tr("{line} is not laid out like the other lines", line=where))
        yield where, match.groupdict()


def _fits_most(lines: list[str], shape: str) -> bool:
    return 2 * sum(bool(re.fullmatch(shape, line)) for line in lines) > len(lines)


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _is_heading(header: list[str]) -> bool:
    """A lone "label" or "title" may well be the first class of a plain list."""
    return len(header) > 1 or "name" in header[0].lower()

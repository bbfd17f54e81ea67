"""Files that name numbered classes: one name a line, or the `names` of a YAML file."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from labelproof.data.problems import InputError
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.names import LABEL_FOLDERS, MAP_FOLDER
from labelproof.formats.safe_writing import FileSet
from labelproof.formats.source import Key, Source, canonical

YAML_SUFFIXES = (".yaml", ".yml")
_LIST_NAME = re.compile(r"(classes|class_names|labels)\.txt|.*\.(names|labels)", re.I)
_MAY_NAME_CLASSES = re.compile(
    r"(?i)\.(ya?ml|names|labels)$|class|label|categor|objectinfo|map\.json"
)
_USUAL = re.compile(r"data(set)?\.")
SPLIT_FOLDER = re.compile(r"(train|val|valid|validation|test)[-_]?\d*", re.I)
_MOST_COUNTED = 100_000
_OF_SEVERAL_SETS = re.compile(r"gts|det(ection)?s|pred(iction)?s|results|outputs|annotators", re.I)
ORDER_SUFFIX = ".labelproof.classes"


class ClassList(Struct):
    path: Path
    data: bytes
    names: dict[Key, str]
    """Empty for a YAML file that only counts the classes."""
    settings: dict[str, Any] = {}
    """All of a YAML file."""
    lines: list[int] = []
    """In a plain list, the line of each name, from 0."""
    encoding: str | None = None
    copies: list[Path] = []
    """The same list in the set's other folders, which changes with it."""

    def heeding_blank_lines(self, source: Source) -> "ClassList":
        """Some tools count blank lines as classes. Unless the numbers in use tell, it says so."""
        used = {key for key in source.class_keys if isinstance(key, int)}
        by_line = dict(zip(self.lines, self.names.values(), strict=False))
        if not used <= by_line.keys() or all(by_line[key] == self.names.get(key) for key in used):
            return self
        if not used <= self.names.keys():
            return replace(self, names={**by_line})
        key = min(key for key in used if by_line[key] != self.names[key])
        message = tr(
            'Blank lines of the class list were skipped, so class {number} is "{name}". Tools '
            'that count them take it for "{other}". Remove those lines, or name their classes.',
            number=key,
            name=self.names[key],
            other=by_line[key],
        )
        blank = next(at for at, line in enumerate(self.lines) if at != line)
        source.faults.add(
            "unknown-class", "warning", message, (str(self.path), tr("line {line}", line=blank + 1))
        )
        return self

    def with_names(self, new: Mapping[Key, str]) -> bytes:
        """The file with renamed and further classes. Numbers that are skipped name themselves."""
        text = files.decode(self.data, self.path, encoding=self.encoding)
        renamed = {key: name for key, name in new.items() if key in self.names}
        added = {key: name for key, name in new.items() if type(key) is int and key not in renamed}
        first = 1 + max((key for key in self.names if type(key) is int), default=-1)
        gapless = {at: added.get(at, str(at)) for at in range(first, max(added, default=-1) + 1)}
        if is_yaml(self.path):
            text = _yaml_with(text, renamed, added, gapless)
        else:
            lines = text.splitlines(keepends=True)
            for (key, old), line in zip(self.names.items(), self.lines, strict=True):
                lines[line] = lines[line].replace(old, renamed.get(key, old), 1)
            while gapless and lines and not lines[-1].strip():  # or they would lie among classes
                lines.pop()
            text = files.with_lines("".join(lines), list(gapless.values()), files.newline_of(text))
        return files.encode_like(self.data, text, encoding=self.encoding)


def list_text(lines: Iterable[str]) -> bytes:
    return "".join(line + "\n" for line in lines).encode()


def order_file(annotations: Path) -> Path:
    """Where the order of a file's classes is kept, if the format has no list of them."""
    return annotations.with_name(annotations.name + ORDER_SUFFIX)


def is_class_list(path: Path) -> bool:
    return names_classes(path) if is_yaml(path) else bool(_LIST_NAME.fullmatch(path.name))


def is_yaml(path: Path | str) -> bool:
    return str(path).lower().endswith(YAML_SUFFIXES)


def read_yaml(text: str, path: Path) -> dict[str, Any]:
    import yaml

    try:
        content = _parsed(text)[1]
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = tr("{path}, line {line}", path=path, line=mark.line + 1) if mark else path
        problem = getattr(error, "problem", error)
        message = tr("{place}: not valid YAML ({problem}).", place=place, problem=problem)
        raise InputError(message) from error
    return content if isinstance(content, dict) else {}


def read_class_list(path: Path, into: FileSet, encoding: str | None = None) -> ClassList:
    return class_list_of(into.read(path), path, encoding)


def class_list_of(data: bytes, path: Path, encoding: str | None) -> ClassList:
    text = files.decode(data, path, encoding=encoding)
    if not is_yaml(path):
        lines = enumerate(map(str.strip, text.splitlines()))
        named = {at: name for at, name in lines if name}
        return ClassList(path, data, dict(enumerate(named.values())), {}, list(named), encoding)
    content = read_yaml(text, path)
    # Names are taken as written: YAML would turn a class called `no` into False, and `01` into 1.
    node = content and _members(text).get("names")
    names: dict[Key, Any] = {}
    if node and node.id == "sequence":
        names = {index: name.value for index, name in enumerate(node.value)}
    elif node and node.id == "mapping":
        names = {canonical(key.value): name.value for key, name in node.value}
    only_counts = "nc" in content and "names" not in content
    if not (names or only_counts) or not all(isinstance(name, str) for name in names.values()):
        raise InputError(tr('{path} has no list of class names under "names".', path=path))
    names = {key: name or str(key) for key, name in names.items()}
    return ClassList(path, data, names, content, encoding=encoding)


def find_class_list(path: Path) -> Path | None:
    return find_class_file(path, is_class_list)


def find_class_file(path: Path, fits: Callable[[Path], bool]) -> Path | None:
    """The nearest file that `fits` in the own folders of the set at `path`."""
    return next((file for file in class_files_in(own_folders(path)) if fits(file)), None)


def own_folders(path: Path) -> list[Path]:
    """A set's folder, the one above, and those above folders that are named as parts of a set."""
    folders = [Path(os.path.normpath((path.parent if path.is_file() else path).absolute()))]
    for above in folders[0].parents:
        # `seg/masks` may be a part of a set, whereas `seg` is the name of the set in `seg/labels`.
        holds_labels = folders[-1].name.lower() in LABEL_FOLDERS
        folders.append(above)
        is_part = MAP_FOLDER.fullmatch(above.name) and not holds_labels
        if not (
            is_part or _OF_SEVERAL_SETS.fullmatch(above.name) or SPLIT_FOLDER.fullmatch(above.name)
        ):
            break
    return folders


def class_files_in(folders: Iterable[Path]) -> Iterator[Path]:
    """Files that may name classes. In each folder, `data.yaml` comes first and then other YAML."""
    for folder in folders:
        names = filter(_MAY_NAME_CLASSES.search, files.list_folder(folder)[0])
        for name in sorted(names, key=lambda name: (not is_yaml(name), not _USUAL.match(name))):
            yield folder / name


def names_classes(config: Path) -> bool:
    """Or counts them, as a dataset's settings may. Those of a model have no splits."""
    keys = set(re.findall(r"""(?:^|[{,\r]) *["']?(\w+)["']? *:""", files.peek(config), re.M))
    return "names" in keys or ("nc" in keys and not keys.isdisjoint(("train", "val")))


def darknet_settings(path: Path) -> dict[str, str]:
    text = files.peek(path) if path.suffix.lower() == ".data" else ""
    return dict(re.findall(r"^\s*(\w+)\s*=\s*(.*?)\s*$", text, re.M))


def _members(text: str) -> dict[str, Any]:
    """A YAML mapping's values as nodes, which know their spelling and their place."""
    return {key.value: value for key, value in _parsed(text)[0].value}


@lru_cache(2)
def _parsed(text: str) -> tuple[Any, Any]:
    """As nodes, and as values. Opening a set asks for its config several times."""
    import yaml

    loader: Any = yaml.SafeLoader(text)
    root = loader.get_single_node()
    return root, root and loader.construct_document(root)


def _yaml_with(
    text: str, renamed: dict[Key, str], added: dict[int, str], gapless: dict[int, str]
) -> str:
    members, newline = _members(text), files.newline_of(text)
    names, total = members.get("names"), members.get("nc")
    if names is None:
        stated = canonical(members["nc"].value)
        count = max(len(gapless), min(stated, _MOST_COUNTED) if type(stated) is int else 0)
        text = files.spliced(text, [(*_span(total), str(count))])
        if all(name == str(at) for at, name in gapless.items()):
            return text
        entries = [f"  {at}: {yaml_text(gapless.get(at, str(at)))}" for at in range(count)]
        return files.with_lines(text, ["names:", *entries], newline)
    if names.id == "mapping":
        nodes = {canonical(key.value): name for key, name in names.value}
        items = [f"{at}: {yaml_text(name)}" for at, name in added.items()]
    else:
        nodes, dash = dict(enumerate(names.value)), "" if names.flow_style else "- "
        items = [dash + yaml_text(name) for name in gapless.values()]
    edits = [(*_span(nodes[key]), _like(nodes[key], name)) for key, name in renamed.items()]
    at = max(node.end_mark.index for node in nodes.values())
    if names.flow_style:
        addition = ", ".join(["", *items])
    else:
        at += len(re.split(r"[\r\n]", text[at:])[0])  # past any comment
        addition = "".join(newline + " " * names.start_mark.column + item for item in items)
    if total and items:
        edits.append((*_span(total), str(len(names.value) + len(items))))
    return files.spliced(text, [*edits, (at, at, addition)])


def yaml_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _like(node: Any, name: str) -> str:
    """A name in the quotes of the one that it replaces, where those will do."""
    is_word = re.fullmatch(r"(?i)(?!(yes|no|on|off|true|false|null)$)[^\W\d]([\w -]*\w)?", name)
    quote = node.style or ""
    return quote + name + quote if is_word and quote in "'" else yaml_text(name)


def _span(node: Any) -> tuple[int, int]:
    return node.start_mark.index, node.end_mark.index

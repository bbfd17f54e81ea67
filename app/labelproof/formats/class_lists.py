"""Files that name numbered classes: one name a line, or the `names` of a YAML file."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from labelproof.data.problems import InputError
from labelproof.formats import files
from labelproof.formats.names import MAP_FOLDER
from labelproof.formats.source import Key, canonical
from labelproof.formats.writing import FileSet

YAML_SUFFIXES = (".yaml", ".yml")
_LIST_NAME = re.compile(r"(classes|class_names|labels)\.txt|.*\.(names|labels)", re.I)
_MAY_NAME_CLASSES = re.compile(r"(?i)\.(ya?ml|names|labels)$|class|label|categor|objectinfo")
_USUAL = re.compile(r"data(set)?\.")
SPLIT_FOLDER = re.compile(r"(train|val|valid|validation|test)[-_]?\d*", re.I)
ORDER_SUFFIX = ".labelproof.classes"


class ClassList(Struct):
    path: Path
    data: bytes
    names: dict[Key, str]
    keypoint_shape: Any = None
    """YOLO's `kpt_shape`, if the file has one."""

    def extended(self, new: dict[int, str]) -> bytes:
        """The file with more classes. Numbers that are skipped get themselves as names."""
        text = files.decode(self.data, self.path)
        gapless = {at: new.get(at, str(at)) for at in range(len(self.names), max(new) + 1)}
        if is_yaml(self.path):
            text = _extended_yaml(text, new, gapless)
        else:
            text = files.with_lines(text, list(gapless.values()), files.newline_of(text))
        return files.encode_like(self.data, text)


def list_text(lines: Iterable[str]) -> bytes:
    return "".join(line + "\n" for line in lines).encode()


def order_file(annotations: Path) -> Path:
    """Where the order of a file's classes is kept, if the format has no list of them."""
    return annotations.with_name(annotations.name + ORDER_SUFFIX)


def is_class_list(path: Path) -> bool:
    return names_classes(path) if is_yaml(path) else bool(_LIST_NAME.fullmatch(path.name))


def is_yaml(path: Path | str) -> bool:
    return str(path).lower().endswith(YAML_SUFFIXES)


def read_yaml(data: bytes, path: Path) -> dict[str, Any]:
    import yaml

    try:
        content = yaml.safe_load(files.decode(data, path))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", error)
        raise InputError(f"{path}{line}: not valid YAML ({problem}).") from error
    return content if isinstance(content, dict) else {}


def read_class_list(path: Path, into: FileSet) -> ClassList:
    data = into.read(path)
    if not is_yaml(path):
        lines = filter(None, map(str.strip, files.decode(data, path).splitlines()))
        return ClassList(path, data, dict(enumerate(lines)))
    content = read_yaml(data, path)
    # Names are taken as written: YAML would turn a class called `no` into False, and `01` into 1.
    node = content and _members(files.decode(data, path)).get("names")
    names: dict[Key, Any] = {}
    if node and node.id == "sequence":
        names = {index: name.value for index, name in enumerate(node.value)}
    elif node and node.id == "mapping":
        names = {canonical(key.value): name.value for key, name in node.value}
    if not names or not all(isinstance(name, str) for name in names.values()):
        raise InputError(f'{path} has no list of class names under "names".')
    names = {key: name or str(key) for key, name in names.items()}
    return ClassList(path, data, names, content.get("kpt_shape"))


def find_class_list(path: Path) -> Path | None:
    return find_class_file(path, is_class_list)


def find_class_file(path: Path, fits: Callable[[Path], bool]) -> Path | None:
    """The nearest file that `fits` in the own folders of the set at `path`."""
    return next((file for file in class_files_in(own_folders(path)) if fits(file)), None)


def own_folders(path: Path) -> list[Path]:
    """A set's folder, the one above, and those above folders that are named as parts of a set."""
    folders = [Path(os.path.normpath((path.parent if path.is_file() else path).absolute()))]
    for above in folders[0].parents:
        folders.append(above)
        if not (MAP_FOLDER.fullmatch(above.name) or SPLIT_FOLDER.fullmatch(above.name)):
            break
    return folders


def class_files_in(folders: Iterable[Path]) -> Iterator[Path]:
    """Files that may name classes. In each folder, `data.yaml` comes first and then other YAML."""
    for folder in folders:
        names = filter(_MAY_NAME_CLASSES.search, files.list_folder(folder)[0])
        for name in sorted(names, key=lambda name: (not is_yaml(name), not _USUAL.match(name))):
            yield folder / name


def names_classes(config: Path) -> bool:
    return bool(re.search(r"""(^|[{,\r]) *["']?names["']? *:""", files.peek(config), re.M))


def _members(text: str) -> dict[str, Any]:
    """A YAML mapping's values as nodes, which know their spelling and their place."""
    import yaml

    root: Any = yaml.compose(text, yaml.SafeLoader)
    return {key.value: value for key, value in root.value}


def _extended_yaml(text: str, new: dict[int, str], gapless: dict[int, str]) -> str:
    members = _members(text)
    names = members["names"]
    if names.id == "mapping":
        items = [f"{at}: {json.dumps(name, ensure_ascii=False)}" for at, name in new.items()]
        at = names.value[-1][1].end_mark.index
    else:
        dash = "" if names.flow_style else "- "
        items = [dash + json.dumps(name, ensure_ascii=False) for name in gapless.values()]
        at = names.value[-1].end_mark.index
    if names.flow_style:
        addition = ", ".join(["", *items])
    else:
        at += len(re.split(r"[\r\n]", text[at:])[0])  # past any comment
        line_start = files.newline_of(text) + " " * names.start_mark.column
        addition = "".join(line_start + item for item in items)
    edits = [(at, at, addition)]
    if total := members.get("nc"):
        count = str(len(names.value) + len(items))
        edits.append((total.start_mark.index, total.end_mark.index, count))
    return files.spliced(text, edits)

"""Finding a YOLO set's label files from a folder, a `data.yaml` or an `obj.data`."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from labelproof.data.progress import Progress, quietly
from labelproof.formats import files
from labelproof.formats.class_lists import is_yaml, names_classes, read_yaml
from labelproof.formats.per_image import PathsIn, with_suffix
from labelproof.formats.syntax.text_rows import has_box

_SPLITS = ("train", "val", "valid", "test")
_SPLIT_FOLDER = re.compile(r"(train|val|valid|validation|test)[-_]?\d*", re.I)
_NOT_LABELS = re.compile(
    r"(classes|class_names|labels|labelmap|notes|readme.*|licen[cs]e.*|(train|val|test).*)\.txt",
    re.I,
)


def is_config(path: Path) -> bool:
    """Whether a file describes a dataset, for Ultralytics or for Darknet."""
    if not path.is_file():
        return False
    return names_classes(path) if is_yaml(path) else "names" in darknet_settings(path)


def darknet_settings(path: Path) -> dict[str, str]:
    text = files.peek(path) if path.suffix.lower() == ".data" else ""
    return dict(re.findall(r"^\s*(\w+)\s*=\s*(.*?)\s*$", text, re.M))


def named_class_list(config: Path) -> Path | None:
    if is_yaml(config):
        return config
    return next(filter(os.path.isfile, _places(config, darknet_settings(config)["names"])), None)


def is_darknet_config_of(config: Path, class_list: Path) -> bool:
    return "names" in darknet_settings(config) and named_class_list(config) == class_list


def may_hold_labels(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".txt" or is_config(path)


def label_files(path: Path, listing: list[str], progress: Progress) -> dict[Path, str]:
    """The label files, each with the name of its split."""
    if path.is_dir():
        return {
            path / name: _split_in(name.rpartition("/")[0]) for name in _labels_in(path, listing)
        }
    if not is_config(path):
        return {path: ""}
    found = {
        folder / name: split
        for folder, split in sorted(dict(_split_folders(path)).items())
        for name in _labels_in(folder, files.walk(folder, progress))
    }
    return found or label_files(path.parent, files.walk(path.parent, progress), progress)


def label_sample(path: Path, listing: list[str]) -> Sequence[Path]:
    """The same files, for looking at a few: a path is made only when it is asked for."""
    if path.is_dir():
        return PathsIn(path, _labels_in(path, listing))
    return list(label_files(path, listing, quietly))


@lru_cache(64)
def _split_in(folders: str) -> str:
    return next(filter(_SPLIT_FOLDER.fullmatch, folders.split("/")), "other folders")


def _labels_in(folder: Path, listing: list[str]) -> list[str]:
    names = with_suffix(listing, ".txt")
    names = [name for name in names if "labels" in name.lower().split("/")] or names
    return [
        name
        for name in names
        if not (_NOT_LABELS.fullmatch(name.rpartition("/")[2]) and _is_prose(folder / name))
    ]


def _is_prose(path: Path) -> bool:
    text = files.peek(path).strip()
    return bool(text) and not any(map(has_box, text.splitlines()[:50]))


def _split_folders(config: Path) -> Iterator[tuple[Path, str]]:
    """The label folders of all the splits that exist, with the splits' names."""
    if is_yaml(config):
        settings = read_yaml(files.read_bytes(config), config)
    else:
        settings = darknet_settings(config)
    root = str(settings.get("path") or ".")
    for name in _SPLITS:
        value = settings.get(name)
        for split in value if isinstance(value, list) else [value]:
            if isinstance(split, str):
                for photos in _photo_folders(config, posixpath.join(root, split)):
                    labels = re.sub(r"(.*)(^|/)images(/|$)", r"\1\2labels\3", photos)
                    places = (*_places(config, labels), *_places(config, photos))
                    yield from [(place, name) for place in filter(os.path.isdir, places)][:1]


def _photo_folders(config: Path, split: str) -> set[str]:
    """A split is a folder of photos, or a text file that lists photos."""
    split = split.replace("\\", "/")
    if not split.lower().endswith(".txt"):
        return {split}
    for listing in filter(os.path.isfile, _places(config, split)):
        text = files.decode(files.read_bytes(listing), listing, "replace").replace("\\", "/")
        return {line.strip().rpartition("/")[0] for line in text.splitlines()} - {""}
    return set()


def _places(config: Path, written: str) -> list[Path]:
    """Where a path in a config may lead. It is often stale, so its tails are tried too."""
    written = written.replace("\\", "/")
    parts = [part for part in written.split("/") if part not in ("", ".", "..")]
    tails = [config.parent.joinpath(*parts[start:]) for start in range(len(parts))]
    # A copy of a dataset must not lead back to the original, so long tails come first.
    return [*tails[:-1], config.parent / written, *tails[-1:]]

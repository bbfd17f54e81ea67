"""Finding a YOLO set's label files, their splits and their class list."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from labelproof.data.problems import InputError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.class_lists import (
    SPLIT_FOLDER,
    class_files_in,
    darknet_settings,
    is_class_list,
    is_yaml,
    names_classes,
    own_folders,
    read_class_list,
    read_yaml,
)
from labelproof.formats.names import is_photo, stem_of
from labelproof.formats.per_image import PathsIn, with_suffix
from labelproof.formats.safe_writing import FileSet
from labelproof.formats.source import Key
from labelproof.formats.syntax.text_rows import has_box

_SPLITS = ("val", "valid", "validation", "minival", "test", "train")
"""An image that is in several counts in the first."""
_SPLIT_LIST = re.compile(r"(?:autosplit_)?(train|val|valid|test)\.txt", re.I)
_NOT_LABELS = re.compile(
    r"(classes|class_names|labels|labelmap|notes|readme.*|licen[cs]e.*"
    r"|(autosplit_)?(train|val|test).*)\.txt",
    re.I,
)
_LIST_ENDINGS = (".yaml", ".yml", ".names", "classes.txt")
_LEVELS_UP = 4


class _Part(NamedTuple):
    """The images of a split that share a folder of labels."""

    split: str
    labels: Path
    photos: Path | None
    listed: list[str] | None
    """The names of the photos, or None for all in and below the folder."""


class LabelFile(NamedTuple):
    """It need not exist, if a split lists its photo."""

    splits: tuple[str, ...] = ()
    photo: Path | None = None


class YoloDataset:
    """What a folder, a `data.yaml`, an `obj.data` or one label file stands for."""

    def __init__(
        self, path: Path, listing: list[str], progress: Progress, encoding: str | None = None
    ) -> None:
        self.path, self._encoding = path, encoding
        self.config: Path | None = path if is_config(path) else None
        self.lists: list[Path] = []
        """The files that list the photos of splits."""
        self.lists_every_image = False
        self._folders: dict[Path, dict[str, LabelFile]] = defaultdict(dict)
        parts = self._parts_of(path) if self.config else []
        if self.config:
            for labels in {part.labels for part in parts if part.listed is None}:
                self._add(labels, files.walk(labels, progress))
            if not self._folders and all(part.listed is None for part in parts):
                self._add(path.parent, files.walk(path.parent, progress))
        elif path.is_dir():
            self._add(path, listing)
            self._refuse_several_sets(listing)
            parts = self._parts_around()
        else:
            self._folders[path.parent][path.name] = LabelFile()
            self.lists_every_image = True
        self._assign(parts)

    def label_files(self) -> dict[Path, LabelFile]:
        return {
            folder / name: own[name]
            for folder, own in sorted(self._folders.items())
            for name in sorted(own)
        }

    def class_list(self) -> Path | None:
        """The config's, or else the nearest in the set's own folders."""
        if self.config and is_yaml(self.config):
            return self.config
        if self.config:
            places = _places(self.config.parent, darknet_settings(self.config)["names"])
            if named := next(filter(os.path.isfile, places), None):
                return named
        return next(filter(is_class_list, class_files_in(self._own_folders())), None)

    def copies_of(self, class_list: Path) -> list[Path]:
        """Roboflow and labelImg put the list into the folder of each split."""
        places = {at / class_list.name for own in self._folders for at in (own, own.parent)}
        others = [
            at for at in sorted(filter(os.path.isfile, places)) if not at.samefile(class_list)
        ]
        return [at for at in others if files.read_bytes(at) == files.read_bytes(class_list)]

    def caches(self) -> list[Path]:
        """Where Ultralytics and YOLOv5 keep the rows that they have read."""
        places = [*map(Path.absolute, self._folders), *self.lists]
        return [place.with_suffix(".cache") for place in places if place.name]

    def _text_of(self, path: Path) -> str:
        """Bytes that are not text stay as they are, as in the names of files."""
        text = files.decode(files.read_bytes(path), path, "surrogateescape", self._encoding)
        return re.sub("[\udc80-\udcff]", "?", text) if is_yaml(path) else text

    def _add(self, root: Path, listing: list[str]) -> None:
        by_folder = defaultdict(list)
        for name in _labels_in(root, listing):
            folder, _, file = name.rpartition("/")
            by_folder[folder].append(file)
        for folder, names in by_folder.items():
            self._folders[root / folder] |= dict.fromkeys(names, LabelFile())

    def _refuse_several_sets(self, listing: list[str]) -> None:
        """Subfolders whose class lists disagree are no parts of one set."""
        folders = {above for folder in self._folders for above in (folder, *folder.parents)}
        holders = {posixpath.dirname(name) for name in listing if name.endswith(_LIST_ENDINGS)}
        below = sorted(name for name in holders if name and self.path / name in folders)
        names = dict[Key, str]()
        for name in below if len(below) > 1 else ():
            if own := next(filter(is_class_list, class_files_in([self.path / name])), None):
                listed = read_class_list(own, FileSet(), self._encoding).names
                names = listed | names
                if any(names[key] != listed[key] for key in listed):
                    message = tr(
                        "{path} holds several YOLO sets with other classes. Choose one: {names}.",
                        path=self.path,
                        names=", ".join(below[:10]),
                    )
                    raise InputError(message)

    def _own_folders(self) -> list[Path]:
        """Those of the first label files, and any others up to the folder that was opened."""
        own, opened = own_folders(next(iter(self._folders), self.path)), _absolute(self.path)
        return own + [above for above in own[-1].parents if above.is_relative_to(opened)]

    def _parts_around(self) -> list[_Part]:
        """Of an opened folder: from the nearest config that leads into it, or from split lists."""
        own = self._own_folders()
        for folder in [*own, *own[-1].parents][: max(len(own) + 1, _LEVELS_UP)]:
            names = files.list_folder(folder)[0]
            darknet = (folder / name for name in with_suffix(names, ".data"))
            for config in filter(is_config, [*class_files_in([folder]), *darknet]):
                with suppress(InputError):  # it may have nothing to do with this set
                    if folder == own[-1].parent and own[-1].name in _set_names(config):
                        self.config = config
                        return self._inside(
                            list(self._declared(self._settings(config), own[-1], True))
                        )
                    if parts := self._inside(self._parts_of(config, stale=folder in own)):
                        self.config = config
                        return parts
        for folder in own:
            found = filter(None, map(_SPLIT_LIST.fullmatch, files.list_folder(folder)[0]))
            lists = {match[1].lower(): match[0] for match in found}
            if parts := self._inside(list(self._declared(lists, folder, True))):
                return parts
        return []

    def _inside(self, parts: list[_Part]) -> list[_Part]:
        """The parts in the opened folder, with their labels spelled as its own."""
        opened, inside = _absolute(self.path), []
        for part in parts:
            labels = _absolute(part.labels)
            if labels.is_relative_to(opened):
                inside.append(part._replace(labels=self.path / labels.relative_to(opened)))
            elif part.listed is None and opened.is_relative_to(labels):
                photos = part.photos and part.photos / opened.relative_to(labels)
                inside.append(part._replace(labels=self.path, photos=photos))
        return inside

    def _parts_of(self, config: Path, stale: bool = True) -> list[_Part]:
        """YOLOv5 keeps its configs in `data/`, with paths from the folder above."""
        settings = self._settings(config)
        here, above = config.parent, _absolute(config).parent.parent
        roots = (
            (here, stale),
            (above, False),
            (here / "datasets", False),
            (above / "datasets", False),
        )
        return next(filter(None, (list(self._declared(settings, *root)) for root in roots)), [])

    def _settings(self, config: Path) -> dict[str, Any]:
        return (
            read_yaml(self._text_of(config), config)
            if is_yaml(config)
            else darknet_settings(config)
        )

    def _declared(self, settings: dict[str, Any], root: Path, stale: bool) -> Iterator[_Part]:
        prefix = str(settings.get("path") or ".").replace("\\", "/")
        others = [key for key, value in settings.items() if _is_split(str(key), str(value))]
        for split in dict.fromkeys([*_SPLITS, *map(str, others)]):
            value = settings.get(split)
            for entry in value if isinstance(value, list) else [value]:
                if isinstance(entry, str) and entry and split != "path":
                    written = posixpath.join(prefix, entry.replace("\\", "/"))
                    if not written.lower().endswith(".txt"):
                        renamed = re.sub(r"(?<![^/])valid(?![^/])", "val", written)
                        own = (_part(split, at, None, [root], stale) for at in (written, renamed))
                        yield from islice(chain(*own), 1)
                    elif found := next(filter(os.path.isfile, _places(root, written, stale)), None):
                        self.lists.append(found)
                        for folder, names in _listed_photos(self._text_of(found)).items():
                            yield from _part(split, folder, names, [found.parent, root], stale)

    def _assign(self, parts: list[_Part]) -> None:
        """Lists say which photos count, labelled or not. Beside them, so do folders of photos."""
        self.lists_every_image |= any(part.listed is not None for part in parts)
        for part in parts:
            for folder, photos in self._members(part):
                own = self._folders[folder]
                for name, photo in photos.items():
                    known = own.get(name, LabelFile())
                    own[name] = LabelFile((*known.splits, part.split), known.photo or photo)

    def _members(self, part: _Part) -> Iterator[tuple[Path, dict[str, Path | None]]]:
        """Folders, and by the name of a label file there, its photo."""
        if part.listed is None:
            for folder in [
                folder for folder in self._folders if folder.is_relative_to(part.labels)
            ]:
                found: dict[str, Path | None] = dict.fromkeys(self._folders[folder])
                if self.lists_every_image and part.photos:
                    photos = part.photos / folder.relative_to(part.labels)
                    names = filter(is_photo, files.list_folder(photos)[0])
                    found |= {f"{stem_of(name)}.txt": photos / name for name in names}
                yield folder, found
        else:
            there = set(files.list_folder(part.photos)[0] if part.photos else ())
            labels = {
                name[:-4]: name for name in with_suffix(files.list_folder(part.labels)[0], ".txt")
            }
            found = {}
            for name in part.listed:
                photo = part.photos / name if part.photos and name in there else None
                found[labels.get(stem := stem_of(name), f"{stem}.txt")] = photo
            yield part.labels, found


def label_files(path: Path, listing: list[str], progress: Progress) -> list[Path]:
    """Those that exist, for formats that only share the layout."""
    if path.is_dir():
        return list(label_sample(path, listing))
    return list(filter(os.path.isfile, YoloDataset(path, listing, progress).label_files()))


def label_sample(path: Path, listing: list[str]) -> Sequence[Path]:
    """The same files, for looking at a few: a path is made only when it is asked for."""
    if path.is_dir():
        return PathsIn(path, _labels_in(path, listing))
    return label_files(path, listing, quietly)


def may_hold_labels(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".txt" or is_config(path)


def is_config(path: Path) -> bool:
    """Whether a file describes a dataset, for Ultralytics or for Darknet."""
    if not path.is_file():
        return False
    return names_classes(path) if is_yaml(path) else "names" in darknet_settings(path)


def split_named_by(folders: Sequence[str]) -> str:
    return next(filter(SPLIT_FOLDER.fullmatch, folders), "")


def _is_split(key: str, value: str) -> bool:
    """CVAT calls a split as its user did, and its list likewise."""
    return (
        bool(re.match(r"\[?'?images\b", value))
        or posixpath.basename(value) == f"{key}.txt" != "names.txt"
    )


def _set_names(config: Path) -> list[str]:
    """What the folder of its set may be called: as the config itself, or as its `path` ends."""
    return [
        config.stem,
        *re.findall(r"""(?m)^path:.*?([^\s/\\"']+)[/\\"']*\s*(?:#.*)?$""", files.peek(config)),
    ]


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100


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


def _listed_photos(text: str) -> dict[str, list[str]]:
    """Names by folder."""
    found = defaultdict(list)
    for line in filter(is_photo, map(str.strip, text.replace("\\", "/").splitlines())):
        folder, _, name = line.rpartition("/")
        found[folder or "."].append(name)
    return found


def _part(
    split: str, photos: str, listed: list[str] | None, roots: list[Path], stale: bool
) -> Iterator[_Part]:
    """None unless the labels are found: in the twin of an `images` folder, or among the photos."""

    def first(written: str) -> Path | None:
        places = (place for root in roots for place in _places(root, written, stale))
        return next(filter(os.path.isdir, places), None)

    found = first(photos)
    twin = partial(re.sub, r"(.*)(^|/)(images|JPEGImages)(/|$)", r"\1\2labels\4")
    labels = first(twin(photos)) or found
    if labels and labels == found and (beside := Path(twin(labels.as_posix()))).is_dir():
        labels = beside  # a list among the photos need not name their `images` folder
    if labels and (labels / "images").is_dir() and (labels / "labels").is_dir():
        labels, found = labels / "labels", labels / "images"
    if labels:
        yield _Part(split, labels, found, listed)


def _places(root: Path, written: str, stale: bool = True) -> list[Path]:
    """Where a path in a config may lead. If it may be `stale`, its tails are tried too."""
    written = written.replace("\\", "/")
    parts = [part for part in written.split("/") if part not in ("", ".", "..")]
    tails = [root.joinpath(*parts[start:]) for start in range(len(parts) * stale)]
    # A copy of a dataset must not lead back to the original, so long tails come first.
    return [*tails[:-1], root / written, *tails[-1:]]

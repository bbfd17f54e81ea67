"""What was opened, in a line: so that nothing is passed over unseen."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from labelproof.data.words import tr, tr_count
from labelproof.formats.names import readable, split_of_file
from labelproof.formats.source import Source
from labelproof.formats.splits import offered_by

_MOST_NAMED = 3
_MOST_LISTED = 100
_ANNOTATIONS = ".json", ".jsonl", ".ndjson", ".xml", ".csv", ".tsv", ".txt"
_NO_LABELS = re.compile(
    r"(.*/)?((readme|licen[sc]e|notes|requirements|classes|labelmap)[^/]*|ImageSets/.*)", re.I
)


class Opened(Struct, frozen=True):
    """What was read of one set. Files are named without the folders above the set."""

    name: str
    format: str
    description: str
    """Short: for most sets, the name of the format."""
    images: int
    splits: list[str]
    splits_offered: list[str]
    class_list: str | None
    ignored_values: list[int]
    ignored_share: float | None
    """Of the pixels of the label maps that have been scanned."""
    left_aside: list[str]
    """The first of the annotation files in its folder that were not read."""
    left_aside_count: int

    @classmethod
    def of(cls, source: Source, images: int) -> "Opened":
        aside = source.left_aside + _left_aside(source)
        return cls(
            readable(source.path.absolute().name),
            source.format,
            source.description or source.format,
            images,
            source.splits_in_use,
            offered_by(source),
            readable(source.class_file.name) if source.class_file else None,
            list(source.ignored_values),
            source.ignored_share,
            list(map(readable, aside[:_MOST_LISTED])),
            len(aside),
        )

    @property
    def line(self) -> str:
        parts = [self.description]
        if self.splits:
            names, count = ", ".join(self.splits), len(self.splits)
            parts.append(tr_count("split {names}", "splits {names}", count, names=names))
        parts.append(tr_count("{count:,} image", "{count:,} images", self.images))
        if self.class_list:
            parts.append(tr("classes from {file}", file=self.class_list))
        if self.ignored_share is not None:
            parts.append(tr("{share:.1%} of pixels ignored", share=self.ignored_share))
        if self.left_aside:
            names, more = ", ".join(self.left_aside[:_MOST_NAMED]), self.left_aside_count
            parts.append(
                tr("{names} and {count:,} more left aside", names=names, count=more - _MOST_NAMED)
                if more > _MOST_NAMED
                else tr("{names} left aside", names=names)
            )
        return f"{self.name}: {' · '.join(parts)}"


class Summary:
    """It follows its sources, since label maps are scanned after they are opened."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = list({source.path: source for source in sources}.values())

    @property
    def sets(self) -> list[Opened]:
        """For the ground truth, the images that count. For another set, those that it covers."""
        first, *others = self._sources
        counts = [
            len(first.binding.images),
            *(int((s.binding.image_of >= 0).sum()) for s in others),
        ]
        truth, *rest = map(Opened.of, self._sources, counts)
        # What a model leaves void is a miss, and is not ignored.
        return [truth, *(replace(opened, ignored_share=None) for opened in rest)]

    @property
    def line(self) -> str:
        return "; ".join(opened.line for opened in self.sets)

    @property
    def data(self) -> list[dict[str, object]]:
        """For JSON."""
        return list(map(asdict, self.sets))


def _left_aside(source: Source) -> list[str]:
    names = [name for name in source.listing if name.lower().endswith(_ANNOTATIONS)]
    used = {*map(str, source.files.originals), str(source.unpacked or source.path)}
    prefix = os.path.join(source.opened_folder, "").removeprefix(f".{os.sep}")  # noqa: PTH118
    unread = (name for name in names if prefix + name.replace("/", os.sep) not in used)
    return [name for name in unread if not _is_explained(name, source)]


def _is_explained(name: str, source: Source) -> bool:
    """Whether a file holds no labels, or is a split's list or one of another split's many files."""
    is_of_split = source.splits and (split_of_file(name) or source.chosen_splits is not None)
    is_class_list = source.class_file and Path(name).name == source.class_file.name
    return bool(
        is_class_list or _NO_LABELS.fullmatch(name) or (is_of_split and Path(name).suffix == ".txt")
    )

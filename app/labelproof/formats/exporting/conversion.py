"""Writing a draft to its file or folder, with the photos if they are wanted."""

import os
import shutil
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from labelproof.data.columns import SPLIT
from labelproof.data.objects import Flag
from labelproof.data.problems import InputError, SaveError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr, tr_count
from labelproof.formats import files
from labelproof.formats.capacity import Loss
from labelproof.formats.class_lists import ORDER_SUFFIX, order_file
from labelproof.formats.exporting.draft import Draft, split_folder
from labelproof.formats.exporting.losses import losses_of
from labelproof.formats.parts import Part
from labelproof.formats.safe_writing import FileSet, explained, write_new_folder

Bringing = Literal["copy", "link"]


class Conversion(Draft):
    """A draft as its user sees it: what it would lose, and how to write it."""

    @cached_property
    def losses(self) -> list[Loss]:
        """Sentences, with counts, about everything that writing would lose or change."""
        return [] if self._verbatim is not None else losses_of(self)

    def missing_photos(self) -> list[Loss]:
        """What bringing the photos along would leave out."""
        count = self.images.photos.count(None)
        sentence = tr_count(
            "{count:,} image has no photo to bring along. Give the folder of photos.",
            "{count:,} images have no photo to bring along. Give the folder of photos.",
            count,
        )
        return [Loss("photos", sentence)] if count else []

    def write(
        self,
        path: Path,
        replace: bool = False,
        progress: Progress = quietly,
        photos: Bringing | None = None,
    ) -> list[Path]:
        """Returns the label files. What `replace` displaces is backed up; no photo is replaced.

        A format of one file gets one per split, if there are several and `path` has no suffix.
        """
        photos = photos or ("copy" if self.export.photo_place else None)
        self.progress, self.brings_photos = progress, photos is not None
        per_split = bool(self.export.suffix) and not path.suffix and len(self.splits) > 1
        if self.unplaceable.any() and not len(self.ids):
            message = tr(
                "{format} needs the size of each image, so no object would be written. "
                "Give the folder of photos.",
                format=self.export.description,
            )
            raise SaveError(message)
        is_folder = per_split or not self.export.suffix
        self.folder = path if is_folder else path.parent
        due = self._photos_due() if photos else {}
        rendered = self._file_per_split() if per_split else self._rendered() | self._split_lists()
        written = {path / name: data for name, data in rendered.items()}
        if not is_folder or os.path.lexists(path):
            self._write_in_place(path, is_folder, written, replace)
        elif rendered:
            write_new_folder(path, rendered, progress)
        for target, photo in files.tracked(list(due.items()), tr("Bringing photos"), progress):
            _bring(photo, target, linked=photos == "link" and not self.source.unpacked)
        return list(written)

    @cached_property
    def _verbatim(self) -> bytes | None:
        """The set's own file with its edits, which is truer than one that is written afresh."""
        same = self.export.verbatim and self.export.name == self.source.format
        return self.source.edited_file(*self.given) if same and not self.left_out else None

    def _rendered(self) -> dict[str, bytes]:
        names, usual = self.written_names(), self.images
        if self._verbatim is not None and names == usual.names:
            return {"": self._verbatim}
        self.images = replace(usual, names=names)
        try:
            return self.export.render(self)
        finally:
            self.images = usual

    def _split_lists(self) -> dict[str, bytes]:
        if not (folder := self.export.split_lists):
            return {}
        lists = dict.fromkeys(self.splits, b"")
        for split in lists:
            stems = (stem for at, stem in enumerate(self.file_stems) if self.split_of(at) == split)
            lists[split] = b"".join(os.fsencode(stem) + b"\n" for stem in stems)
        return {f"{folder}/{split_folder(split)}.txt": data for split, data in lists.items()}

    def _file_per_split(self) -> dict[str, bytes]:
        rendered, splits, names = {}, self.images.cells(SPLIT), self.written_names()
        for split in dict.fromkeys(splits):
            kept = np.flatnonzero(splits == split)
            objects = self.objects.copy()
            objects.flags[~np.isin(objects.image, kept)] |= Flag.DELETED
            objects.image = kept.searchsorted(objects.image).clip(max=len(kept) - 1)
            part = Draft(self.export, Part(self.source, kept), objects, self.names, self.progress)
            part.classes, part.class_numbers = self.classes, self.class_numbers
            part.images = replace(part.images, names=[names[at] for at in kept])
            name = split_folder(split or "other") + self.export.suffix
            rendered[name] = self.export.render(part)[""]
        return rendered

    def _photos_due(self) -> dict[Path, Path]:
        """By where each goes, the photos that are not there yet."""
        due = {}
        for image, photo in enumerate(self.images.photos):
            if photo and not os.path.lexists(target := self.brought_photo(image)):
                due[target] = photo
            elif photo and not _are_equal(photo, target):
                raise SaveError(tr("{path} exists already, and is another photo.", path=target))
        return due

    def _write_in_place(
        self, path: Path, is_folder: bool, written: dict[Path, bytes], replace: bool
    ) -> None:
        target = FileSet()
        try:
            _refuse_occupied(path, is_folder, replace)
            due = dict.fromkeys(self._stale(path)) | written
            displaced = list(filter(os.path.isfile, due))
            own = set(map(os.path.realpath, self.source.files.originals if displaced else ()))
            for file in files.tracked(displaced, tr("Reading what is there"), self.progress):
                if os.path.realpath(file) in own:
                    raise SaveError(
                        tr(
                            "{path} belongs to the set being written. Choose another place.",
                            path=file,
                        )
                    )
                target.read(file, files.MAX_FILE_BYTES)
        except (InputError, OSError) as error:
            raise SaveError(tr("Cannot write {path}. {cause}", path=path, cause=error)) from error
        target.save(due, self.progress)

    def _stale(self, path: Path) -> list[Path]:
        """The files of an earlier set, which would be read as part of the new one."""
        if not self.export.labels:
            return list(filter(os.path.isfile, [order_file(path)]))
        found = filter(self.export.labels, (path / name for name in files.walk(path)))
        lists = (path / self.export.split_lists).glob("*.txt") if self.export.split_lists else ()
        return [*found, *lists, *filter(os.path.isfile, [path / ORDER_SUFFIX])]


def _refuse_occupied(path: Path, is_folder: bool, replace: bool) -> None:
    if not path.exists():
        return
    if is_folder and not path.is_dir():
        raise SaveError(tr("{path} is not a folder, which this format is written to.", path=path))
    if not is_folder and path.is_dir():
        raise SaveError(tr("{path} is not a file, which this format is written to.", path=path))
    if not replace and not is_folder:
        raise SaveError(tr("{path} exists already.", path=path))
    if not replace and any(path.iterdir()):
        raise SaveError(tr("{path} is not empty.", path=path))


def _are_equal(photo: Path, other: Path) -> bool:
    from filecmp import cmp

    with explained(other):
        return other.is_file() and cmp(photo, other)


def _bring(photo: Path, target: Path, linked: bool) -> None:
    with explained(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        if not linked:
            unfinished = target.with_name(f".{target.name}.part")
            shutil.copyfile(photo, unfinished)
            unfinished.replace(target)
        elif os.name == "nt":  # where symbolic links take a privilege
            target.hardlink_to(photo)
        else:
            target.symlink_to(photo.resolve())

"""Deciding which images count, and which of them each side's images are."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from itertools import product, starmap
from pathlib import Path
from typing import TypeVar

import numpy as np
from msgspec import Struct

from labelproof.data.arrays import Bools, Ints
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.formats.faults import Place
from labelproof.formats.names import is_photo, match_names, stem_of, without_extension
from labelproof.formats.photo_search import photo_names, photos_in, photos_near
from labelproof.formats.source import ImageEntry, Key, Source
from labelproof.formats.writing import backup_of

_Found = TypeVar("_Found")


class ImagePairing(Struct):
    entries: list[ImageEntry]
    """The images that count, in the order that breaks ties in score."""
    photos: list[Path | None]
    image_of: list[Ints]
    """Per side: the position in `entries` of each of its images, or -1."""
    image_ids: list[list[Key]]
    """Per side: the id by which it would refer to each of `entries`."""
    given: list[Bools] | None = None
    """Between people, per side: which of `entries` it was asked to label."""


def pair_images(sources: Sequence[Source], folder: Path | None, progress: Progress) -> ImagePairing:
    truth = sources[0]
    listed = [index for index, entry in enumerate(truth.images) if entry.listed]
    entries = [truth.images[index] for index in listed]
    if not entries:
        raise InputError(f"{truth.path} lists no images, so it cannot be the ground truth.")
    photos = find_photos(sources, entries, folder, progress)
    entries = list(map(named_after, entries, photos))
    open_ended = not truth.lists_every_image and not any(photos)
    if not truth.lists_every_image:
        add_unlabelled_photos(entries, photos)

    image_of, by_id = [np.full(len(truth.images), -1)], [True]
    image_of[0][listed] = np.arange(len(listed))
    for source in sources[1:]:
        found, used_ids = pair(source, entries)
        # A save may have deleted all that paired.
        if len(found) and found.max() < 0 and not backup_of(source.path).exists():
            raise InputError(_nothing_pairs(truth, entries, source))
        if open_ended:
            stems = {stem_of(name_of(entry)) for entry in entries}
            for index in np.flatnonzero(found < 0).tolist():
                name = name_of(source.images[index])
                if "/" in name or stem_of(name) not in stems:  # else it fits several
                    found[index] = len(entries)
                    entries.append(ImageEntry(name))
                    photos.append(None)
        image_of.append(found)
        by_id.append(used_ids)

    order = sorted(range(len(entries)), key=lambda index: _tie_order(entries[index]))
    rank = np.append(np.argsort(order), -1)  # so that -1 stays -1
    entries, photos = [entries[index] for index in order], [photos[index] for index in order]
    ids = [[id_for(entry, used_ids) for entry in entries] for used_ids in by_id]
    pairing = ImagePairing(entries, photos, [rank[found] for found in image_of], ids)
    report_leftovers(sources, pairing, folder)
    return pairing


def name_of(entry: ImageEntry) -> str:
    return entry.name or str(entry.id)


def _tie_order(entry: ImageEntry) -> tuple[bool, Key]:
    key = name_of(entry) if entry.id is None else entry.id
    return isinstance(key, str), key


def id_for(entry: ImageEntry, by_id: bool) -> Key:
    return entry.id if by_id and entry.id is not None else without_extension(name_of(entry))


def _spellings(entries: list[ImageEntry]) -> list[list[str]]:
    """The entries' names, and then their aliases if they have any."""
    names = list(map(name_of, entries))
    aliases = [entry.alias or name for entry, name in zip(entries, names, strict=True)]
    return [names] if aliases == names else [names, aliases]


def find_photos(
    sources: Sequence[Source], entries: list[ImageEntry], folder: Path | None, progress: Progress
) -> list[Path | None]:
    spellings, files = _spellings(entries), [entry.file for entry in entries]
    labels = {os.path.abspath(p) for source in sources for p in source.pictures}  # noqa: PTH100
    if folder:
        return _fullest(photos_in(folder, spellings, labels, progress), gap=None)
    return _fullest(photos_near(sources[0].path, spellings, files, labels, progress), gap=None)


def _fullest(attempts: Iterator[list[_Found]], gap: _Found) -> list[_Found]:
    """The first attempt with the fewest gaps."""
    best = next(attempts)
    while gap in best and (attempt := next(attempts, None)):
        best = min(best, attempt, key=lambda found: found.count(gap))
    return best


def named_after(entry: ImageEntry, photo: Path | None) -> ImageEntry:
    """A label file tells an image's stem, and its photo the extension."""
    if photo and entry.file and entry.name and not is_photo(entry.name):
        return entry._replace(name=entry.name + photo.suffix)
    return entry


def add_unlabelled_photos(entries: list[ImageEntry], photos: list[Path | None]) -> None:
    """Photos that lie among the labelled ones and have no label file are empty images."""
    folders: dict[Path, tuple[str, set[str]]] = {}
    for entry, photo in zip(entries, photos, strict=True):
        if photo:
            prefix = posixpath.dirname(name_of(entry))
            folders.setdefault(photo.parent, (prefix, set()))[1].add(photo.stem)
    for folder, (prefix, stems) in folders.items():
        for name in photo_names(folder):
            if stem_of(name) not in stems:
                stems.add(stem_of(name))
                entries.append(ImageEntry(posixpath.join(prefix, name)))
                photos.append(folder / name)


def pair(
    source: Source, entries: list[ImageEntry], images: list[ImageEntry] | None = None
) -> tuple[Ints, bool]:
    """The entry for each of the source's images, or of `images`, and whether ids led to them."""
    images = source.images if images is None else images
    if any(image.name for image in images) or any(entry.id is None for entry in entries):
        return _pair_by_name(images, entries), False
    ids = [str(image.id) for image in images]
    by_id = np.array(match_names(ids, [str(entry.id) for entry in entries]), np.int64)
    if (by_id < 0).any():
        by_name = _pair_by_name(images, entries)
        if (by_name >= 0).sum() > (by_id >= 0).sum():
            message = "Image ids fit the ground truth's file names better than its ids, and were "
            message += "paired with those. pycocotools pairs by id only."
            source.faults.add("image-pairing", "note", message, (str(source.path), ""))
            return by_name, False
    pairs = zip(images, by_id.tolist(), strict=True)
    if respelled := [image for image, at in pairs if at >= 0 and image.id != entries[at].id]:
        message = 'Image ids are spelled unlike the ground truth\'s, such as "12" for 12. They '
        message += "were paired; pycocotools would refuse them."
        place = _place(source, respelled[0])
        source.faults.add("image-pairing", "note", message, place, len(respelled))
    return by_id, True


def _pair_by_name(images: list[ImageEntry], entries: list[ImageEntry]) -> Ints:
    spellings = product(_spellings(images), _spellings(entries))
    found = _fullest(starmap(match_names, spellings), gap=-1)
    # A file name that is listed twice is told apart by its id.
    twins = {(entry.name, entry.id): at for at, entry in enumerate(entries)}
    for index, image in enumerate(images):
        if found[index] < 0 and image.id is not None:
            found[index] = twins.get((image.name, image.id), -1)
    return np.array(found, np.int64)


def _nothing_pairs(truth: Source, entries: list[ImageEntry], source: Source) -> str:
    return (
        f"No image of {source.path} is in the ground truth, so there is nothing to score. "
        f"It has {examples(source.images)}; {truth.path} has {examples(entries)}."
    )


def examples(images: list[ImageEntry]) -> str:
    return ", ".join(map(_describe, images[:3]))


def _describe(image: ImageEntry) -> str:
    if image.id is None:
        return name_of(image)
    return f"{image.name} (id {image.id})" if image.name else f"image id {image.id}"


def _place(source: Source, image: ImageEntry) -> Place:
    return str(image.file or source.path), _describe(image)


def report_leftovers(sources: Sequence[Source], pairing: ImagePairing, folder: Path | None) -> None:
    for side, (source, image_of) in enumerate(zip(sources, pairing.image_of, strict=True)):
        strays = np.flatnonzero(image_of[source.as_written.image] < 0)
        if len(strays):
            message = (
                "Objects are on images that the ground truth lacks, or that it has several of by "
                "that name. They are left out of the scores, where pycocotools would stop."
                if side and not pairing.given
                else "Annotations are on images that the file does not list. They are left out "
                "of the scores."
            )
            place = source.place(int(source.records[strays[0]]))
            source.faults.add("image-pairing", "warning", message, place, len(strays))
        uncovered = np.delete(np.arange(len(pairing.entries)), image_of[image_of >= 0])
        if side and len(uncovered) and not pairing.given:
            message = "Images of the ground truth do not appear in this set. Their objects count "
            message += "as misses."
            place = str(source.path), _describe(pairing.entries[uncovered[0]])
            source.faults.add("image-pairing", "note", message, place, len(uncovered))

    pairs = zip(pairing.entries, pairing.photos, strict=True)
    missing = [entry for entry, photo in pairs if photo is None]
    if missing and (folder or len(missing) < len(pairing.entries)):
        message = "Images have no photo. They are scored all the same."
        place = _place(sources[0], missing[0])
        sources[0].faults.add("image-pairing", "note", message, place, len(missing))

"""Deciding which images count, and which of them each side's images are."""

import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import product, starmap
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct

from labelproof.data.arrays import Bools, Ints
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats.box_agreement import BoxAgreement
from labelproof.formats.faults import Place
from labelproof.formats.names import is_photo, match_names, number_in, stem_of, without_extension
from labelproof.formats.photo_search import photo_names, photos_in, photos_near
from labelproof.formats.safe_writing import backup_of
from labelproof.formats.source import ImageEntry, Key, Source

_Found = TypeVar("_Found")
_NAMES_TRIED = 200


class ImagePairing(Struct):
    entries: list[ImageEntry]
    """The images that count, in the order that breaks ties in score."""
    photos: list[Path | None]
    image_of: list[Ints]
    """Per side: the position in `entries` of each of its images, or -1."""
    image_ids: list[Sequence[Key]]
    """Per side: the id by which it would refer to each of `entries`."""
    given: list[Bools] | None = None
    """Between people, per side: which of `entries` it was asked to label."""


def pair_images(
    sources: Sequence[Source], folder: Path | None, progress: Progress, only_predicted: bool = False
) -> ImagePairing:
    truth = sources[0]
    listed = [at for at, e in enumerate(truth.images) if e.listed and at not in truth.passed_over]
    entries = [truth.images[index] for index in listed]
    if not entries:
        message = tr("{path} lists no images, so it cannot be the ground truth.", path=truth.path)
        raise InputError(message)
    photos = find_photos(sources, entries, folder, progress)
    entries = list(map(named_after, entries, photos)) if any(photos) else entries
    open_ended = not truth.lists_every_image and not any(photos)
    if not truth.lists_every_image:
        add_unlabelled_photos(truth, entries, photos)

    image_of, by_id = [np.full(len(truth.images), -1)], [True]
    image_of[0][listed] = np.arange(len(listed))
    for source in sources[1:]:
        agreement = BoxAgreement(truth, image_of[0], source, entries, photos)
        found, used_ids = _checked(agreement, *pair(source, entries))
        _report_namesakes(source, entries, found)
        was_saved = backup_of(source.path).exists()  # which may have deleted all that paired
        if len(found) and found.max() < 0 and not (was_saved or source.faults.forbid_a_score):
            raise InputError(_nothing_pairs(truth, entries, source))
        report_ids(source, entries, found, used_ids)
        if open_ended:
            stems = {stem_of(name_of(entry)) for entry in entries}
            for index in np.flatnonzero(found < 0).tolist():
                name = name_of(source.images[index])
                is_new = "/" in name or stem_of(name) not in stems  # else it fits several
                if is_new and index not in source.passed_over:
                    found[index] = len(entries)
                    entries.append(ImageEntry(name))
                    photos.append(None)
        image_of.append(found)
        by_id.append(used_ids)

    order = _tie_order(entries)
    if only_predicted and len(sources) > 1:
        predicted = set(np.concatenate(image_of[1:]).tolist())
        truth.passed_over.update(at for to, at in enumerate(listed) if to not in predicted)
        order = [index for index in order if index in predicted] or order
    elif len(sources) > 1 and not truth.lists_every_image and 2 * photos.count(None) < len(photos):
        predicted = set(np.concatenate(image_of[1:]).tolist())  # a photo may only be absent here
        order = [index for index in order if photos[index] or index in predicted]
    rank = np.full(len(entries) + 1, -1)  # so that -1 stays -1
    rank[order] = np.arange(len(order))
    entries, photos = [entries[index] for index in order], [photos[index] for index in order]
    ids: list[Sequence[Key]] = [ImageIds(entries, used_ids) for used_ids in by_id]
    pairing = ImagePairing(entries, photos, [rank[found] for found in image_of], ids)
    report_leftovers(sources, pairing, folder)
    return pairing


def name_of(entry: ImageEntry) -> str:
    return entry.name or str(entry.id)


def _tie_order(entries: list[ImageEntry]) -> list[int]:
    """Numbers come before text."""
    keys = [entry.name or "" if entry.id is None else entry.id for entry in entries]
    is_mixed = len(set(map(type, keys))) > 1
    ranks: list[Any] = [(isinstance(key, str), key) for key in keys] if is_mixed else keys
    return sorted(range(len(entries)), key=ranks.__getitem__)


class ImageIds(Sequence[Key]):
    """The ids by which a set would refer to some images. Few of them are ever needed."""

    def __init__(self, entries: list[ImageEntry], by_id: bool) -> None:
        self._entries, self._by_id = entries, by_id

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, image: int) -> Key:  # type: ignore[override]
        entry = self._entries[image]
        if self._by_id and entry.id is not None:
            return entry.id
        return without_extension(name_of(entry))


def _spellings(entries: list[ImageEntry]) -> list[list[str]]:
    """The entries' names, and then their aliases if they have any."""
    names = [entry.name or str(entry.id) for entry in entries]
    if not any(map(attrgetter("alias"), entries)):
        return [names]
    return [names, [entry.alias or name for entry, name in zip(entries, names, strict=True)]]


def find_photos(
    sources: Sequence[Source], entries: list[ImageEntry], folder: Path | None, progress: Progress
) -> list[Path | None]:
    if not folder and all(entry.photo for entry in entries):
        return [entry.photo for entry in entries]
    labels = {os.path.abspath(p) for source in sources for p in source.pictures}  # noqa: PTH100
    found: list[Path | None] = [None] * len(entries)
    if folder:
        spellings = _spellings(entries)
        if any(entry.split for entry in entries):
            spellings.append([f"{entry.split}/{name_of(entry)}" for entry in entries])
        found = _fullest(photos_in(folder, spellings, labels, progress), gap=None)
    else:
        by_split = defaultdict[str, list[int]](list)
        for index, entry in enumerate(entries):
            by_split[entry.split].append(index)
        for split, members in by_split.items():
            if (place := sources[0].place_of(split)).exists():  # unlike data in memory
                own = [entries[index] for index in members]
                files = [entry.file for entry in own]
                near = photos_near(place, split, _spellings(own), files, labels, progress)
                for index, photo in zip(members, _fullest(near, gap=None), strict=True):
                    found[index] = photo
    pairs = zip(found, (entry.photo for entry in entries), strict=True)
    return [(near or stated) if folder else (stated or near) for near, stated in pairs]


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


def add_unlabelled_photos(
    source: Source, entries: list[ImageEntry], photos: list[Path | None]
) -> None:
    """Photos that lie among the labelled ones and have no label file are empty images."""
    folders: dict[Path, tuple[ImageEntry, set[str]]] = {}
    for entry, photo in zip(entries, photos, strict=True):
        if photo:
            folders.setdefault(photo.parent, (entry, set()))[1].add(photo.stem)
    for folder, (neighbour, stems) in folders.items():
        for file in (file for file in photo_names(folder) if stem_of(file) not in stems):
            name = posixpath.join(posixpath.dirname(name_of(neighbour)), file)
            split = source.split_by_list(name) if source.listed_in else neighbour.split
            if split in (source.chosen_splits or [split]):
                stems.add(stem_of(file))
                entries.append(ImageEntry(name, split=split))
                photos.append(folder / file)


def pair(
    source: Source, entries: list[ImageEntry], images: list[ImageEntry] | None = None
) -> tuple[Ints, bool]:
    """The entry for each of the source's images, or of `images`, and whether ids led to them."""
    if images is None and source.passed_over:
        kept = [at for at in range(len(source.images)) if at not in source.passed_over]
        found = np.full(len(source.images), -1)
        found[kept], by_id = pair(source, entries, [source.images[at] for at in kept])
        return found, by_id
    images = source.images if images is None else images
    if source.labels_images and images == entries:  # rows that follow the labels, by the million
        return np.arange(len(entries)), False
    named = any(image.name for image in images)
    # Two datasets number their images each in its own way, but results borrow their ids.
    if any(entry.id is None for entry in entries) or (named and any(i.listed for i in images)):
        return _pair_by_name(images, entries), False
    first, second = (_pair_by_name, _pair_by_id) if named else (_pair_by_id, _pair_by_name)
    if (found := first(images, entries)).min(initial=0) < 0:
        other = second(images, entries)
        # Where some names fit, one that does not is another image, whichever id it shares.
        if (other >= 0).sum() > (found >= 0).sum() and not (named and found.max() >= 0):
            return other, named
    return found, not named


def _pair_by_id(images: list[ImageEntry], entries: list[ImageEntry]) -> Ints:
    ids = ([str(entry.id) for entry in side] for side in (images, entries))
    return np.array(match_names(*ids), np.int64)


def _pair_by_name(images: list[ImageEntry], entries: list[ImageEntry]) -> Ints:
    def attempts() -> Iterator[list[int]]:
        ours, theirs = _spellings(images), _spellings(entries)
        yield from starmap(match_names, product(ours, theirs))
        if any("/" in name for name in theirs[0]):  # Ultralytics puts the folder before the name
            yield match_names(ours[0], ["_".join(name.split("/")[-2:]) for name in theirs[0]])

    found = _fullest(attempts(), gap=-1)
    if -1 in found:  # a file name that is listed twice is told apart by its id
        twins = {(entry.name, entry.id): at for at, entry in enumerate(entries)}
        for index, image in enumerate(images):
            if found[index] < 0 and image.id is not None:
                found[index] = twins.get((image.name, image.id), -1)
    return np.array(found, np.int64)


def _checked(boxes: BoxAgreement, found: Ints, by_id: bool) -> tuple[Ints, bool]:
    """Numbers pair with something even if they mean another image, which the boxes then show."""
    source, entries = boxes.source, boxes.entries
    if source.labels_images:  # every box covers its image
        return found, by_id
    if None in (number_in(name_of(own)) for own in source.images[:1]):
        return found, by_id
    spread = entries[:: -1 - len(entries) // _NAMES_TRIED]
    has_other_numbers = by_id and any(number_in(name_of(e)) not in (None, e.id) for e in spread)
    by_name = _pair_by_name(source.images, entries) if has_other_numbers else found
    if not boxes.is_poor(found):  # some stems may be the ids too
        return (by_name, False) if boxes.prefers(by_name, found) else (found, by_id)
    position = {number_in(str(e.id) if by_id else name_of(e)): at for at, e in enumerate(entries)}
    numbers = [number_in(name_of(image)) for image in source.images]

    def reading(entry_for: Callable[[int], int]) -> Ints:
        return np.array([-1 if n is None else entry_for(n) for n in numbers], np.int64)

    readings = {
        "": by_name,
        tr("The image ids are one too low."): reading(lambda n: position.get(n + 1, -1)),
        tr("The image ids are one too high."): reading(lambda n: position.get(n - 1, -1)),
        tr("The image ids are positions in a list."): reading(
            lambda n: n if n < len(entries) else -1
        ),
    }
    cause, best = max(readings.items(), key=lambda item: boxes.matches(item[1]))
    if not boxes.prefers(best, found):
        if not boxes.fit_other_images(found):
            return found, by_id
        cause = tr("The images are numbered in another order.")
    elif best is by_name:
        return by_name, False
    message = tr(
        "The boxes fit other images of the ground truth than those they name. {cause} "
        "Correct them where the predictions are written.",
        cause=cause,
    )
    place = _place(source, source.images[0])
    source.faults.add("image-pairing", "error", message, place, len(found), blocking=True)
    return found, by_id


def _report_namesakes(source: Source, entries: list[ImageEntry], found: Ints) -> None:
    """Without its folder, a name may fit several images, whose objects would all be misses."""
    unpaired = [at for at in np.flatnonzero(found < 0).tolist() if at not in source.passed_over]
    bare = [source.images[at] for at in unpaired if "/" not in name_of(source.images[at])]
    left = np.setdiff1d(np.arange(len(entries)), found).tolist() if bare else []
    stems = Counter(stem_of(name_of(entries[at])) for at in left)
    if unclear := [image for image in bare if stems[stem_of(name_of(image))] > 1]:
        message = tr(
            "The ground truth has several images by this name, and the predictions do not say "
            "which is meant. Put the folder into their names, or score one folder at a time."
        )
        place = _place(source, unclear[0])
        source.faults.add("image-pairing", "error", message, place, len(unclear), blocking=True)


def report_ids(source: Source, entries: list[ImageEntry], found: Ints, by_id: bool) -> None:
    pairs = zip(source.images, found.tolist(), strict=True)
    if by_id and (respelled := [own for own, at in pairs if at >= 0 and own.id != entries[at].id]):
        message = tr(
            'Image ids are spelled unlike the ground truth\'s, such as "12" for 12. They were '
            "paired; pycocotools would refuse them."
        )
        place = _place(source, respelled[0])
        source.faults.add("image-pairing", "note", message, place, len(respelled))
    elif source.labels_images:
        return
    elif not by_id and entries[0].id is not None and not any(own.name for own in source.images):
        message = tr(
            "Image ids fit the ground truth's file names better than its ids, and were paired "
            "with those. pycocotools pairs by id only."
        )
        source.faults.add("image-pairing", "note", message, (str(source.path), ""))


def _nothing_pairs(truth: Source, entries: list[ImageEntry], source: Source) -> str:
    return tr(
        "No image of {path} is in the ground truth, so there is nothing to score. It has {own}; "
        "{truth} has {theirs}.",
        path=source.path,
        own=examples(source.images),
        truth=truth.path,
        theirs=examples(entries),
    )


def examples(images: list[ImageEntry]) -> str:
    return ", ".join(map(_describe, images[:3]))


def _describe(image: ImageEntry) -> str:
    if image.id is None:
        return name_of(image)
    return f"{image.name} (id {image.id})" if image.name else tr("image id {id}", id=image.id)


def _place(source: Source, image: ImageEntry) -> Place:
    return str(image.file or source.path), _describe(image)


def report_leftovers(sources: Sequence[Source], pairing: ImagePairing, folder: Path | None) -> None:
    for side, (source, image_of) in enumerate(zip(sources, pairing.image_of, strict=True)):
        strays = source.strays(image_of)
        if len(strays):
            if side and not pairing.given:
                message = tr(
                    "Objects are on images that the ground truth lacks, or that it has several of "
                    "by that name. They are left out of the scores, where pycocotools would stop."
                )
            elif source.lists_every_image:
                message = tr(
                    "Annotations are on images that the file does not list. They are left out "
                    "of the scores."
                )
            else:
                message = tr(
                    "Labels have no photo. As in training, they are left out of the scores."
                )
            place = source.place(int(source.records[strays[0]]))
            source.faults.add("image-pairing", "warning", message, place, len(strays))
        uncovered = np.delete(np.arange(len(pairing.entries)), image_of[image_of >= 0])
        if side and len(uncovered) and not pairing.given:
            message = tr(
                "Images of the ground truth do not appear in this set. Their objects count "
                "as misses."
            )
            place = str(source.path), _describe(pairing.entries[uncovered[0]])
            source.faults.add("image-pairing", "note", message, place, len(uncovered))

    missing = sum(photo is None for photo in pairing.photos)
    if missing and (folder or missing < len(pairing.entries)):
        message = tr("Images have no photo. They are scored all the same.")
        place = _place(sources[0], pairing.entries[pairing.photos.index(None)])
        sources[0].faults.add("image-pairing", "note", message, place, missing)

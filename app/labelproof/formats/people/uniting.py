"""The images of several people: the union of everyone's, and who was given which."""

from collections.abc import Container, Sequence
from pathlib import Path

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.formats.image_pairing import (
    ImagePairing,
    add_unlabelled_photos,
    find_photos,
    id_for,
    name_of,
    named_after,
    pair,
    report_leftovers,
)
from labelproof.formats.names import is_photo
from labelproof.formats.source import ImageEntry, Source


def unite_images(
    sources: Sequence[Source],
    folder: Path | None,
    progress: Progress,
    gold: bool,
    repeating: Container[Source],
) -> ImagePairing:
    """In `repeating` sources, entries of the same name are one image, listed once per person."""
    entries: list[ImageEntry] = []
    photos: list[Path | None] = []
    image_of, by_id, given = [], [], list[Ints | slice]()
    for side, source in enumerate(sources):
        own, position = _distinct(source, source in repeating)
        own_photos = find_photos([source, *sources], own, folder, progress) if own else []
        own = list(map(named_after, own, own_photos))
        open_ended = not any(entry.listed for entry in source.images)
        if not source.lists_every_image and not (gold and side == 0):
            add_unlabelled_photos(own, own_photos)
            open_ended = not any(own_photos)
        if open_ended and side:
            message = "The set does not tell which images it was given, so it is taken to cover "
            message += "all. One without objects counts as looked at and left empty."
            source.faults.add("image-pairing", "note", message, (str(source.path), ""))

        found, used_ids = pair(source, entries, own) if entries else (np.full(len(own), -1), True)
        for index, (entry, photo) in enumerate(zip(own, own_photos, strict=True)):
            if (at := found[index]) < 0:
                found[index] = len(entries)
                entries.append(entry)
                photos.append(photo)
                continue
            photos[at] = photos[at] or photo
            if is_photo(name_of(entry)) and not is_photo(name_of(entries[at])):
                entries[at] = entry
        image_of.append(np.append(found, -1)[position])
        by_id.append(used_ids)
        given.append(slice(None) if open_ended else found)
    if not entries:
        raise InputError(f"{sources[0].path} lists no images.")

    order = sorted(range(len(entries)), key=lambda index: name_of(entries[index]))
    rank = np.append(np.argsort(order), -1)  # so that -1 stays -1
    entries, everything = [entries[index] for index in order], np.arange(len(order))
    pairing = ImagePairing(
        entries,
        [photos[index] for index in order],
        [rank[found] for found in image_of],
        [[id_for(entry, used_ids) for entry in entries] for used_ids in by_id],
        [np.isin(order, everything[images]) for images in given],
    )
    report_leftovers(sources, pairing, folder)
    return pairing


def _distinct(source: Source, repeats: bool) -> tuple[list[ImageEntry], Ints]:
    """The images that count, and the position among them of each of the source's own, or -1."""
    lists_images = any(entry.listed for entry in source.images)
    entries: list[ImageEntry] = []
    known: dict[str | int, int] = {}
    position = np.full(len(source.images), -1)
    for index, entry in enumerate(source.images):
        if entry.listed or not lists_images:
            position[index] = known.setdefault(name_of(entry) if repeats else index, len(entries))
            if position[index] == len(entries):
                entries.append(entry)
    return entries, position

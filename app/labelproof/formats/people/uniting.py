"""Several people's labels as one project: everyone's images, and a side for each person."""

from collections.abc import Container, Mapping, Sequence
from pathlib import Path

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats.image_pairing import (
    ImageIds,
    ImagePairing,
    add_unlabelled_photos,
    examples,
    find_photos,
    name_of,
    named_after,
    pair,
    report_ids,
    report_leftovers,
)
from labelproof.formats.names import is_photo
from labelproof.formats.people.authorship import Authorship, authorships
from labelproof.formats.people.shares import shares_of
from labelproof.formats.project import Project, Side, project_of
from labelproof.formats.safe_writing import backup_of
from labelproof.formats.source import ImageEntry, Source


def _unite_images(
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
            add_unlabelled_photos(source, own, own_photos)
            open_ended = not any(own_photos)
        if open_ended and side:
            message = tr(
                "The set does not tell which images it was given, so it is taken to cover all. "
                "One without objects counts as looked at and left empty."
            )
            source.faults.add("image-pairing", "note", message, (str(source.path), ""))

        found, used_ids = pair(source, entries, own) if entries else (np.full(len(own), -1), True)
        if entries and len(own) == len(source.images):
            report_ids(source, entries, found, used_ids)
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
        raise InputError(tr("{path} lists no images.", path=sources[0].path))

    order = sorted(range(len(entries)), key=lambda index: name_of(entries[index]))
    rank = np.append(np.argsort(order), -1)  # so that -1 stays -1
    entries, everything = [entries[index] for index in order], np.arange(len(order))
    pairing = ImagePairing(
        entries,
        [photos[index] for index in order],
        [rank[found] for found in image_of],
        [ImageIds(entries, used_ids) for used_ids in by_id],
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
        if (entry.listed or not lists_images) and index not in source.passed_over:
            position[index] = known.setdefault(name_of(entry) if repeats else index, len(entries))
            if position[index] == len(entries):
                entries.append(entry)
    return entries, position


def project_of_people(
    sources: list[Source],
    photos: Path | None,
    progress: Progress,
    by: str | None,
    gold: bool,
    renamed: Mapping[str, str],
) -> Project:
    split = {} if by is None else authorships(sources[gold:], by)
    pairing = _unite_images(sources, photos, progress, gold, repeating=split)
    project, sides = project_of(sources, pairing, progress, renamed), list[Side]()
    for side in project.sides:
        if side.source in split:
            sides += _shares(side.source, split[side.source], len(sides))
        else:
            side.number = len(sides)
            sides.append(side)
    _refuse_disjoint(sides, gold)
    project.sides, project.people, project.gold = sides, True, gold
    return project


def _shares(whole: Source, authorship: Authorship, first_side: int) -> list[Side]:
    return [
        Side(share, share.objects, side, share.author, share.given)
        for side, share in enumerate(shares_of(whole, authorship), first_side)
    ]


def _refuse_disjoint(sides: list[Side], gold: bool) -> None:
    given = [side.given for side in sides if side.given is not None]
    if len(given) < 2 or ((np.sum(given, axis=0) > 1) & (given[0] | (not gold))).any():
        return
    if any(backup_of(side.source.path).exists() for side in sides):
        return  # a save may have deleted all that paired
    first, second = (
        tr(
            "{name} has {images}",
            name=side.name or side.source.path,
            images=examples([side.source.images[own] for own in side.source.own_images.values()]),
        )
        for side in sides[:2]
    )
    cause = (
        tr("No image of the gold set was given to an annotator, so there is nothing to compare.")
        if gold
        else tr("No image is in two of the sets, so there is nothing to compare.")
    )
    raise InputError(f"{cause} {first}; {second}.")

"""Sentences about everything that an export would lose or change."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from labelproof.data import boxes
from labelproof.data.objects import Flag
from labelproof.data.words import counted
from labelproof.formats.geometry import measured
from labelproof.formats.names import number_in, stem_of

if TYPE_CHECKING:
    from labelproof.formats.exporting.draft import Draft

_MOST_SHOWN = 5


def describe(draft: "Draft") -> list[str]:
    tellers = (_objects, _left_behind, _fields, _sizes, _images, _classes)
    return [sentence for tell in tellers for sentence in tell(draft)]


def _objects(draft: "Draft") -> Iterator[str]:
    capacity = draft.export.capacity
    for (reason, outcome), count in draft.object_losses.items():
        yield f"{reason}, so such objects {outcome} ({counted(count, 'object')})."
    if draft.export.pixel_losses:
        yield from draft.export.pixel_losses(draft)
    objects, plain = draft.objects[draft.ids], len(draft.ids) - draft.count(Flag.MASKED)
    if capacity.masks == "four corners" and plain:
        yield f"Boxes become polygons of four corners ({counted(plain, 'object')})."
    if capacity.box_beside_mask:
        if draft.source.annotation_ids and (renumbered := draft.annotation_ids.generated):
            yield f"Annotations with no id of their own get one ({counted(renumbered, 'object')})."
        return
    implied, masked = boxes.areas(objects.xywh), objects.has(Flag.MASKED)
    implied[masked] = measured(objects, np.flatnonzero(masked))[1]
    if resized := np.count_nonzero(~np.isclose(objects.area, implied, rtol=0.01)):
        yield (
            f"{capacity.title} does not state areas, so the area that sorts objects by size "
            f"changes ({counted(int(resized), 'object')})."
        )


def _left_behind(draft: "Draft") -> Iterator[str]:
    source, counts = draft.source, Counter[str]()
    for finding in source.faults.findings(0, source.records):
        counts[finding.code] += finding.count
    for count, records in (
        (counts["invalid-record"], "Invalid records"),
        (counts["unscored-shape"], "Keypoints and other shapes that are not scored"),
        (counts["degenerate-shape"], "Polygon parts of under three points"),
        (source.left_out, "Objects on images that the ground truth lacks"),
    ):
        if count:
            yield f"{records} are not written ({counted(count, 'record')})."


def _fields(draft: "Draft") -> Iterator[str]:
    source, export = draft.source, draft.export
    if (
        not export.fields
        and source.object_fields()
        and (count := sum(bool(draft.fields(at)) for at in draft.ids.tolist()))
    ):
        names = _some(source.object_fields())
        yield f"Attributes of objects are not written: {names} ({counted(count, 'object')})."
    if export.classes_by != "id" and (columns := source.image_fields()):
        count = sum(any(v is not None for v in row) for row in zip(*columns.values(), strict=True))
        yield f"Attributes of images are not written: {_some(columns)} ({counted(count, 'image')})."
    if others := source.other_fields():
        yield f"Other data is not written: {_some(others)} ({counted(len(others), 'field')})."


def _sizes(draft: "Draft") -> Iterator[str]:
    title, known = draft.export.capacity.title, draft.images.size_known
    if count := int(draft.unplaceable.sum()):
        yield (
            f"{title} needs the size of each image, so objects on images of unknown size are not "
            f"written ({counted(count, 'object')}). Give the folder of photos."
        )
    elif draft.source.normalised and not draft.export.normalised and not known.all():
        width, height = draft.images.size(int(known.argmin()))
        yield (
            f"{title} is in pixels, so images of unknown size are taken to be {width} × {height} "
            f"({counted(int((~known).sum()), 'image')}). Give the folder of photos."
        )
    declared = sum(bool(draft.source.images[own].size) for own in draft.source.own_images.values())
    if declared and not draft.export.sizes:
        yield f"{title} leaves image sizes to the photos ({counted(declared, 'image')})."


def _images(draft: "Draft") -> Iterator[str]:
    names, source = draft.images.names, draft.source
    if draft.export.classes_by == "id":
        if count := draft.image_ids.generated:
            yield (
                "Images with no id of their own are given one, which results made elsewhere may "
                f"not share ({counted(count, 'image')})."
            )
        return
    ids = ((source.images[own].id, names[at]) for at, own in source.own_images.items())
    if count := sum(key not in (None, number_in(name), stem_of(name)) for key, name in ids):
        yield (
            f"{draft.export.capacity.title} has no image ids, so results that give only ids will "
            f"not pair with it ({counted(count, 'image')})."
        )
    if not draft.export.suffix:
        pairs = zip(names, draft.file_stems, strict=True)
        if renamed := [stem for name, stem in pairs if stem_of(name) != stem.rpartition("/")[2]]:
            yield (
                "Label files cannot have the names of their images, and will not pair with the "
                f"photos: {_some(renamed)} ({counted(len(renamed), 'image')})."
            )


def _classes(draft: "Draft") -> Iterator[str]:
    own, export = draft.own_numbers, draft.export
    if export.classes_by == "name":
        used = sorted(
            {draft.names[at] for at in np.unique(draft.objects.label[draft.ids]).tolist()}
        )
        if own or used != draft.classes[: len(used)]:
            yield (
                f"{export.capacity.title} has no class numbers, so predictions that give only "
                f"numbers will need a class list ({_classes_counted(len(draft.classes))})."
            )
        return
    numbers = draft.class_numbers
    if new := [
        f"{name} = {key}" for name, key in numbers.items() if str(own.get(name)) != str(key)
    ]:
        yield f"Classes are given new numbers: {_some(new)} ({_classes_counted(len(new))})."
    if export.classes_by == "position" and not export.pixel_losses:
        gaps = max(map(int, numbers.values()), default=-1) + 1 - len(numbers)
        if gaps:
            yield (
                "Class ids are kept as indices, so those that no class has are listed as unused "
                f"({counted(gaps, 'number')})."
            )


def _classes_counted(count: int) -> str:
    return "1 class" if count == 1 else f"{count:,} classes"


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    return ", ".join(listed[:_MOST_SHOWN]) + (" and more" if len(listed) > _MOST_SHOWN else "")

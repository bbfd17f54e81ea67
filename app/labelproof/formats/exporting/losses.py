"""Sentences about everything that an export would lose or change."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from labelproof.data import boxes
from labelproof.data.columns import CORNERS
from labelproof.data.objects import Flag
from labelproof.data.words import tr, tr_count, tr_later
from labelproof.formats.capacity import Loss, object_count
from labelproof.formats.exporting.draft import Draft
from labelproof.formats.geometry import measured
from labelproof.formats.names import number_in, readable, stem_of

_MOST_SHOWN = 5
_SENTENCES = {
    "other-shapes": tr_later(
        "Masks, angles and keypoints that the task does not use are not written ({objects})."
    ),
    "image-labels": tr_later(
        "{format} has no labels for whole images, so each becomes a box that covers its image "
        "({objects})."
    ),
    "no-pixels": tr_later("Empty masks have no pixels, so they are not written ({objects})."),
    "box-to-corners": tr_later("Boxes become polygons of four corners ({objects})."),
    "annotation-ids": tr_later("Annotations with no usable id of their own get one ({objects})."),
    "areas": tr_later(
        "{format} does not state areas, so the area that sorts objects by size changes ({objects})."
    ),
    "invalid-record": tr_later("Invalid records are not written ({records})."),
    "unscored-shape": tr_later("Shapes that are not scored are not written ({records})."),
    "degenerate-shape": tr_later(
        "Polygon parts of under three points are not written ({records})."
    ),
    "stray-objects": tr_later(
        "Objects on images that the ground truth lacks are not written ({records})."
    ),
    "object-fields": tr_later("Other fields of objects are not written: {names} ({objects})."),
    "image-fields": tr_later("Attributes of images are not written: {names} ({images})."),
    "other-fields": tr_later("Other data is not written: {names}."),
    "unplaceable": tr_later(
        "{format} needs the size of each image, so objects on images of unknown size are not "
        "written ({objects}). Give the folder of photos."
    ),
    "stand-in-size": tr_later(
        "{format} is in pixels, so images of unknown size are taken to be {width} × {height} "
        "({images}). Give the folder of photos."
    ),
    "sizes": tr_later("{format} leaves image sizes to the photos ({images})."),
    "new-image-ids": tr_later(
        "Images with no id of their own are given one, which results made elsewhere may not share "
        "({images})."
    ),
    "image-ids": tr_later(
        "{format} has no image ids, so results that give only ids will not pair with it ({images})."
    ),
    "file-names": tr_later(
        "Label files cannot have the names of their images, and will not pair with the photos "
        "unless those are brought along: {names} ({images})."
    ),
    "splits": tr_later("A single {format} file does not tell the splits apart: {names}."),
    "class-numbers": tr_later(
        "{format} has no class numbers, so predictions that give only numbers will need a class "
        "list ({classes})."
    ),
    "new-class-numbers": tr_later("Classes are given new numbers: {names} ({classes})."),
    "unused-numbers": tr_later(
        "Class ids are kept as indices, so those that no class has are listed as unused "
        "({numbers})."
    ),
}
_Found = tuple[str, int, Iterable[str]]
"""A code, how many things it concerns, and their names."""


def losses_of(draft: Draft) -> list[Loss]:
    export = draft.export
    losses = [export.capacity.loss(lack, count) for lack, count in draft.lacks.items()]
    for own in filter(None, (export.pixel_losses, export.own_losses)):
        losses += own(draft)
    for find in _objects, _left_behind, _fields, _sizes, _images, _classes:
        losses += [_loss(draft, code, count, names) for code, count, names in find(draft) if count]
    return losses


def _loss(draft: Draft, code: str, count: int, names: Iterable[str]) -> Loss:
    listed = list(names)
    shown = ", ".join(listed[:_MOST_SHOWN])
    width, height = draft.images.size(int(draft.images.size_known.argmin()))
    sentence = tr(
        _SENTENCES[code],
        format=draft.export.capacity.title,
        names=tr("{names} and more", names=shown) if len(listed) > _MOST_SHOWN else shown,
        objects=object_count(count),
        records=tr_count("{count:,} record", "{count:,} records", count),
        images=tr_count("{count:,} image", "{count:,} images", count),
        classes=tr_count("{count:,} class", "{count:,} classes", count),
        numbers=tr_count("{count:,} number", "{count:,} numbers", count),
        width=width,
        height=height,
    )
    return Loss(code, sentence)


def _objects(draft: Draft) -> Iterator[_Found]:
    yield "other-shapes", draft.left_out, ()
    if draft.source.labels_images and not draft.export.image_labels:
        yield "image-labels", len(draft.ids), ()
    yield "no-pixels", draft.empty, ()
    yield "box-to-corners", draft.upright, ()
    if draft.export.capacity.box_beside_mask:
        if draft.source.annotation_ids:
            yield "annotation-ids", draft.annotation_ids.generated, ()
        return
    objects = draft.objects[draft.ids]
    stated = objects.area.copy()
    objects.area, masked = boxes.areas(objects.xywh), np.flatnonzero(objects.has(Flag.MASKED))
    objects.area[masked] = measured(objects, masked)[1]
    if len(turned := np.flatnonzero(objects.have(CORNERS))):
        objects.set_corners(objects.cells(CORNERS)[turned], turned)
    yield "areas", int(np.count_nonzero(~np.isclose(stated, objects.area, rtol=0.01))), ()


def _left_behind(draft: Draft) -> Iterator[_Found]:
    counts = Counter[str]()
    for finding in draft.source.findings(0):
        counts[finding.code] += finding.count
    for code in "invalid-record", "unscored-shape", "degenerate-shape":
        yield code, counts[code], ()
    yield "stray-objects", draft.source.left_out, ()


def _fields(draft: Draft) -> Iterator[_Found]:
    source, export = draft.source, draft.export
    if not export.fields and source.object_fields():
        found = list(filter(None, map(draft.fields, draft.ids.tolist())))
        yield "object-fields", len(found), {name: None for own in found for name in own}
    if export.classes_by != "id" and (columns := source.image_fields()):
        count = sum(any(v is not None for v in row) for row in zip(*columns.values(), strict=True))
        yield "image-fields", count, columns
    others = source.other_fields()
    yield "other-fields", len(others), others


def _sizes(draft: Draft) -> Iterator[_Found]:
    source = draft.source
    yield "unplaceable", int(draft.unplaceable.sum()), ()
    if source.normalised and not draft.export.normalised:
        yield "stand-in-size", int((~draft.images.size_known).sum()), ()
    if not draft.export.sizes:
        yield "sizes", sum(bool(source.images[own].size) for own in source.own_images.values()), ()


def _images(draft: Draft) -> Iterator[_Found]:
    names, source, export = draft.images.names, draft.source, draft.export
    if export.suffix and not export.splits:
        yield "splits", len(draft.splits) > 1, draft.splits
    if export.classes_by == "id":
        yield "new-image-ids", draft.image_ids.generated, ()
        return
    ids = ((source.images[own].id, names[at]) for at, own in source.own_images.items())
    yield "image-ids", sum(key not in (None, number_in(n), stem_of(n)) for key, n in ids), ()
    if not export.suffix:
        pairs = zip(names, map(readable, draft.file_stems), strict=True)
        renamed = [stem for name, stem in pairs if stem_of(name) != stem.rpartition("/")[2]]
        yield "file-names", len(renamed), renamed


def _classes(draft: Draft) -> Iterator[_Found]:
    own, export = draft.own_numbers, draft.export
    if export.classes_by == "name":
        labels = np.unique(draft.objects.label[draft.ids]).tolist()
        used = sorted({draft.names[label] for label in labels})
        if own or used != draft.classes[: len(used)]:
            yield "class-numbers", len(draft.classes), ()
        return
    numbers = draft.class_numbers
    new = [f"{name} = {key}" for name, key in numbers.items() if str(own.get(name)) != str(key)]
    yield "new-class-numbers", len(new), new
    if export.classes_by == "position" and not export.pixel_losses:
        yield "unused-numbers", max(map(int, numbers.values()), default=-1) + 1 - len(numbers), ()

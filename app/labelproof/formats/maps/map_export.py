"""Any set as a new COCO panoptic set, or as a new folder of PNG label maps."""

import colorsys
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from labelproof.data.columns import LAYER
from labelproof.data.label_maps import composed
from labelproof.data.masks import Runs, rectangle
from labelproof.data.objects import Flag
from labelproof.data.parallel import in_parallel
from labelproof.data.run_maps import VOID, RunMap
from labelproof.data.words import tr, tr_count, tr_later
from labelproof.formats.capacity import Capacity, Loss, object_count
from labelproof.formats.changes import Key, Row
from labelproof.formats.coco.coco_export import image_record
from labelproof.formats.exporting.draft import Draft, Export
from labelproof.formats.maps import new_files
from labelproof.formats.maps.value_tables import USUAL_IGNORE, ClassTable, colour_from, packed

_Result = TypeVar("_Result")
_PANOPTIC, _MASKS = "panoptic", "masks"


def _render_panoptic(draft: Draft) -> dict[str, bytes]:
    image_ids, numbers, source = draft.image_ids.keys, draft.class_numbers, draft.source

    def export(image: int, rows: list[Row], owners: RunMap) -> tuple[dict[str, Any], bytes]:
        fields = [new_files.segment_fields(row, numbers[row.name]) for row in rows]
        segments, data = new_files.panoptic_map(owners, fields)
        record = {"image_id": image_ids[image], "file_name": f"{draft.file_stems[image]}.png"}
        return record | {"segments_info": segments}, data

    exported = _each_image(draft, export)
    dataset = {
        "images": [
            image_record(image_ids[image], name, draft.images.size(image))
            | ({"split": draft.split_of(image)} if draft.split_of(image) else {})
            for image, name in enumerate(draft.images.names)
        ],
        "categories": [
            {
                "id": key,
                "name": name,
                "isthing": int(not source.is_stuff(name)),
                "color": list(_colour(draft, name, position).to_bytes(3, "little")),
            }
            for position, (name, key) in enumerate(numbers.items())
        ],
        "annotations": [record for record, _ in exported],
    }
    maps = {f"{_PANOPTIC}/{record['file_name']}": data for record, data in exported}
    return maps | {f"{_PANOPTIC}.json": json.dumps(dataset).encode()}


def _render_semantic(draft: Draft) -> dict[str, bytes]:
    void, value_of = _void(draft), {name: int(key) for name, key in draft.class_numbers.items()}
    spare = max([void, *value_of.values()]) + 1
    value_of = {name: spare if value == void else value for name, value in value_of.items()}
    colours = {value: _colour(draft, name, value) for name, value in value_of.items()}

    def export(image: int, rows: list[Row], owners: RunMap) -> bytes:
        return new_files.semantic_map(owners, [value_of[row.name] for row in rows], colours, void)

    names = (f"{_MASKS}/{stem}.png" for stem in draft.file_stems)
    maps = dict(zip(names, _each_image(draft, export), strict=True))
    table = ClassTable({v: name for name, v in value_of.items()}, dict[Key, int](colours.items()))
    table.ignored |= {void} - {USUAL_IGNORE}
    return maps | {new_files.TABLE_NAME: new_files.table_file(table)}


def _void(draft: Draft) -> int:
    """255, unless the set was told to ignore other values in its place."""
    ignored = [value for value in draft.source.ignored_values if value < 2**16]
    return ignored[0] if ignored and USUAL_IGNORE not in ignored else USUAL_IGNORE


def _panoptic_losses(draft: Draft) -> Iterator[Loss]:
    if draft.source.is_map:
        return
    if boxes := len(draft.ids) - draft.count(Flag.MASKED):
        sentence = tr("Boxes become filled rectangles ({objects}).", objects=object_count(boxes))
        yield Loss("filled-boxes", sentence)

    def overlaps(image: int, rows: list[Row], owners: RunMap) -> bool:
        covered = owners.lengths[owners.values != VOID].sum()
        return bool(covered < sum(mask.area for mask in _masks(draft, rows)))

    if images := sum(_each_image(draft, overlaps)):
        sentence = tr(
            tr_later(
                "A pixel has one owner, so where objects overlap the one in the higher layer keeps "
                "it, and otherwise the smaller one ({images})."
            )
            if draft.objects.have(LAYER).any()
            else tr_later(
                "A pixel has one owner, so where objects overlap the smaller one keeps it "
                "({images})."
            ),
            images=tr_count("{count:,} image", "{count:,} images", images),
        )
        yield Loss("overlaps", sentence)


def _semantic_losses(draft: Draft) -> Iterator[Loss]:
    yield from _panoptic_losses(draft)
    if merged := len(draft.ids) - len({(row.image, row.name) for row in draft.rows()}):
        sentence = tr_later("Objects of one class on an image become one region ({objects}).")
        yield Loss("merged-objects", tr(sentence, objects=object_count(merged)))
    if (void := _void(draft)) in draft.class_numbers.values():
        sentence = tr_later(
            "{void} marks unlabelled pixels, so the class that has it gets a new number."
        )
        yield Loss("void-value", tr(sentence, void=void))


def _each_image(draft: Draft, work: Callable[[int, list[Row], RunMap], _Result]) -> list[_Result]:
    """`work` on each image's rows, and a map of the position of the row that owns each pixel."""
    rows_on = list(draft.by_image())

    def one(image: int) -> _Result:
        masks = _masks(draft, rows_on[image])
        size = draft.images.size(image)
        if masks and draft.source.is_map:  # so they do not overlap
            return work(image, rows_on[image], composed(masks, masks[0].size))
        layers = [row.layer or 0 for row in rows_on[image]]
        return work(image, rows_on[image], RunMap.of(new_files.stacked(masks, layers, size)))

    return in_parallel(one, range(len(rows_on)), tr("Drawing label maps"), draft.progress)


def _masks(draft: Draft, rows: list[Row]) -> list[Runs]:
    return [(row.mask or rectangle(row.xywh)).runs(draft.images.size(row.image)) for row in rows]


def _colour(draft: Draft, name: str, number: int) -> int:
    """The set's own, or else hues a golden angle apart."""
    own = colour_from(draft.source.colour(name))
    shares = colorsys.hsv_to_rgb(number * 0.618034 % 1, 0.6, 0.95 - 0.15 * (number % 3))
    return packed(*(round(255 * share) for share in shares)) if own is None else own


def _is_exported_map(path: Path) -> bool:
    return path.suffix == ".png" and _MASKS in path.parts[-3:-1]


PANOPTIC_EXPORT = Export(
    "",
    Capacity("COCO panoptic", Flag.CROWD, masks="any", layers=True, spelling=str),
    _render_panoptic,
    classes_by="id",
    splits=True,
    pixel_losses=_panoptic_losses,
)
SEMANTIC_EXPORT = Export(
    "",
    Capacity(tr("A folder of label maps"), scores=False, masks="any", layers=True),
    _render_semantic,
    _is_exported_map,
    classes_by="position",
    pixel_losses=_semantic_losses,
)

"""A whole set as new YOLO labels, with a `data.yaml` that Ultralytics trains from."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bools
from labelproof.data.columns import KEYPOINTS
from labelproof.data.masks import Polygons
from labelproof.data.objects import Flag, Objects
from labelproof.data.words import tr
from labelproof.formats import poses
from labelproof.formats.capacity import Loss, object_count
from labelproof.formats.changes import Row
from labelproof.formats.class_lists import is_class_list, list_text, yaml_text
from labelproof.formats.exporting.draft import Draft, Export, text_labels
from labelproof.formats.syntax.text_rows import is_number
from labelproof.formats.yolo import rows as yolo_rows
from labelproof.formats.yolo import yolo_writer
from labelproof.formats.yolo.rows import RowLayout


def _label_files(format: str, draft: Draft) -> Iterator[bytes]:
    """All rows are of one kind, as Ultralytics drops an image that has boxes and polygons."""
    numbers, layout = draft.class_numbers, RowLayout(format, 3, _point_count(draft))
    outlines = format == yolo_rows.OBB or bool(draft.count(Flag.MASKED))
    outside = set(draft.ids[_outside(draft, draft.objects[draft.ids])].tolist())
    for batch in draft.in_batches():
        fitted = [_clipped(draft, row) if row.id in outside else row for row in chain(*batch)]
        shapes = yolo_writer.shape_lines(fitted, draft.images.sizes, layout, outlines)
        for rows in batch:
            yield list_text(
                f"{numbers[row.name]} {next(shapes)}{'' if row.score is None else f' {row.score}'}"
                for row in rows
            )


def _point_count(draft: Draft) -> int:
    return draft.objects.cells(KEYPOINTS).shape[1] if draft.export.capacity.keypoints else 0


def _outside(draft: Draft, objects: Objects) -> Bools:
    """The labels with a number for which Ultralytics would drop the image."""
    sizes = draft.images.sizes[objects.image]
    outside = yolo_writer.out_of_range(yolo_writer.centred_fractions(objects.xywh, sizes))
    if _point_count(draft):
        outside |= yolo_writer.out_of_range(objects.cells(KEYPOINTS)[..., :2] / sizes[:, None]).any(
            axis=1
        )
    return outside & ~objects.has(Flag.SCORED)


def _clipped(draft: Draft, row: Row) -> Row:
    size = draft.images.sizes[row.image]
    if yolo_writer.out_of_range(yolo_writer.centred_fractions(row.xywh[None], size)).any():
        row = row._replace(
            xywh=boxes.from_corners(boxes.corners(row.xywh).clip(0, np.tile(size, 2)))
        )
        if row.mask or row.corners:
            ring = yolo_writer.outline(row).clip(0, size)
            row = row._replace(mask=Polygons([ring.ravel().tolist()]), corners=None)
    points = np.reshape(row.keypoints or [], (-1, 3))
    points[yolo_writer.out_of_range(points[:, :2] / size)] = 0
    return row._replace(keypoints=points.tolist())


def _own_losses(format: str, draft: Draft) -> Iterator[Loss]:
    masked = draft.count(Flag.MASKED)
    if format == yolo_rows.STANDARD and 0 < masked < len(draft.ids):
        sentence = tr(
            "Ultralytics cannot mix boxes with polygons, so they get four corners ({objects}).",
            objects=object_count(len(draft.ids) - masked),
        )
        yield Loss("boxes-among-masks", sentence)
    if count := int(_outside(draft, draft.objects[draft.ids]).sum()):
        sentence = tr(
            "Ultralytics drops an image for a label that lies outside it, so such shapes are "
            "clipped and such keypoints unlabelled ({objects}).",
            objects=object_count(count),
        )
        yield Loss("outside-image", sentence)


def _split_lines(draft: Draft) -> Iterator[str]:
    """Ultralytics needs `train` and `val`. Where one is missing, it is the same as the other."""
    folders = defaultdict(list)
    for split, stem in {draft.split_of(at): s for at, s in enumerate(draft.file_stems)}.items():
        usual = (key for key in ("train", "val", "test") if split.lower().startswith(key))
        folders[next(usual, split or "other")].append(
            f"images/{stem.partition('/')[0]}" if split else "images"
        )
    spare = folders.get("train") or folders.get("val") or next(iter(folders.values()))
    if list(folders) == ["other"] and spare == ["images"]:
        folders.clear()
    for key, own in ({"train": spare, "val": spare} | folders).items():
        value = own[0] if len(own) == 1 else own
        is_plain = isinstance(value, str) and value.replace("/", "").isalnum() and key.isalpha()
        yield f"{key}: {value}" if is_plain else f"{yaml_text(key)}: {yaml_text(value)}"


def _pose_lines(draft: Draft, names: dict[int, str]) -> Iterator[str]:
    """Classes may name their points differently, but share all else."""
    count = _point_count(draft)
    own = {at: draft.source.skeleton_of(name) for at, name in names.items()}
    skeletons = {at: each for at, each in own.items() if each and len(each.names) == count}
    first = next(iter(skeletons.values()), poses.skeleton(count))
    settings = {
        "kpt_shape": [count, 3],
        "flip_idx": first.mirror() if first.mirrored or any(first.sides()) else None,
        "kpt_oks_sigmas": first.sigmas,
        "skeleton": [(a + 1, b + 1) for a, b in first.limbs],
    }
    yield from (f"{key}: {yaml_text(value)}" for key, value in settings.items() if value)
    if skeletons:
        yield "kpt_names:"
        yield from (f"  {at}: {yaml_text(each.names)}" for at, each in skeletons.items())


def _render(format: str, draft: Draft) -> dict[str, bytes]:
    names = {int(index): name for name, index in draft.class_numbers.items()}
    listed = (names.get(at, f"unused {at}") for at in range(max(names, default=-1) + 1))
    lines = [*_split_lines(draft), "names:"]
    lines += (f"  {at}: {yaml_text(name)}" for at, name in enumerate(listed))
    lines += _pose_lines(draft, names) if _point_count(draft) else ()
    labels = draft.per_image(".txt", _label_files(format, draft), "labels/")
    return ({"data.yaml": list_text(lines)} if names else {}) | labels


def _is_own_file(path: Path) -> bool:
    """An earlier class list would rename the classes, and a cache would hide the new rows."""
    has_rows = text_labels(lambda words: len(words) >= 5 and all(map(is_number, words)))
    return has_rows(path) or is_class_list(path) or path.suffix == ".cache"


def _export(format: str) -> Export:
    return Export(
        "",
        yolo_writer.CAPACITIES[format],
        partial(_render, format),
        labels=_is_own_file,
        classes_by="position",
        normalised=True,
        sizes=False,
        own_losses=partial(_own_losses, format),
    )


YOLO, YOLO_OBB, YOLO_POSE = map(_export, (yolo_rows.STANDARD, yolo_rows.OBB, yolo_rows.POSE))

"""Panoptic labels for a scene, a decent model's output with planted failures, and their files."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import Bytes, Ints
from labelproof.data.masks import Runs
from labelproof.data.run_maps import RunMap
from labelproof.demo import coco_files
from labelproof.demo.paints import HEIGHT, WIDTH
from labelproof.demo.stage import LOOK_ALIKES, STUFF, THINGS, DrawnScene, stuff_id
from labelproof.formats.maps import new_files
from labelproof.formats.maps.value_tables import packed

_VOID = 0
_LOOK_ALIKES = LOOK_ALIKES | {"bird": "balloon"}
_TAKEN_FOR = {"bush": "sheep", "cloud": "balloon"}
_STUFF_CONFUSIONS = (("sidewalk", "road"), ("hill", "grass"), ("bush", "grass"), ("cloud", "sky"))
_WOBBLE = 1.8  # pixels
_NOTICEABLE = 900  # pixels
CLASSES = (*THINGS, *STUFF)
_VALUE_OF = {name: value for value, name in enumerate(CLASSES, 1)}
_COLOUR_OF = {
    **{"person": "dc3c50", "bicycle": "a0283c", "car": "3250c8", "bus": "1e8cb4", "dog": "c8823c"},
    **{"sheep": "f0e6b4", "bird": "fa9600", "boat": "7846c8", "balloon": "f064c8"},
    **{"tree": "28783c", "sky": "8cbee6", "cloud": "e6f0fa", "hill": "78966e", "grass": "a0dc82"},
    **{"bush": "5aa046", "water": "3c9696", "road": "806480", "sidewalk": "d2aac8"},
    **{"building": "6e6e6e", "fence": "be9678", "pole": "dcdc3c"},
}
_COLOURS = {value: packed(*bytes.fromhex(_COLOUR_OF[name])) for name, value in _VALUE_OF.items()}


@dataclass
class SegmentMap:
    ids: Bytes
    labels: dict[int, str]
    crowds: set[int]

    @classmethod
    def of(cls, scene: DrawnScene) -> "SegmentMap":
        labels = {stuff_id(label): label for label in STUFF}
        labels |= {segment: instance.label for segment, instance in scene.instances.items()}
        crowds = {segment for segment, instance in scene.instances.items() if instance.crowd}
        return cls(scene.segment_map.copy(), labels, crowds)

    def new_segment(self, label: str) -> int:
        segment = max(self.labels) + 1
        self.labels[segment] = label
        return segment

    def paint(self, mask: Runs, segment: int) -> None:
        patch, left, top = mask.patch()
        self.ids[top : top + patch.shape[0], left : left + patch.shape[1]][patch] = segment


def labelled(scene: DrawnScene, image: int) -> SegmentMap:
    """The scene as drawn. On some images, a bush or a cloud is left unlabelled."""
    truth = SegmentMap.of(scene)
    if image % 3 == 0 and scene.decoys:
        truth.paint(scene.decoys[-1].mask, _VOID)
    return truth


def predicted(scene: DrawnScene, image: int, random: Random) -> SegmentMap:
    """Three failures take turns on each image, and every fourth image has none."""
    model = _Model(scene, random)
    failures: list[Callable[[], None]] = [
        *(model.mistake_class, model.merge, model.confuse_stuff, model.split),
        *(model.miss, model.cut_short, model.imagine),
    ]
    if image % 4:
        for turn in image, image + 2, image + 4:
            failures[turn % len(failures)]()
    shifts = np.roll(_shifts(), random.randrange(HEIGHT), axis=0)
    rows = (np.arange(HEIGHT, dtype=np.int32)[:, None] + shifts[..., 0]).clip(0, HEIGHT - 1)
    columns = (np.arange(WIDTH, dtype=np.int32) + shifts[..., 1]).clip(0, WIDTH - 1)
    return SegmentMap(model.map.ids.take(rows * WIDTH + columns), model.map.labels, set())


class _Model:
    """Plants failures. Each thing suffers one at most."""

    def __init__(self, scene: DrawnScene, random: Random) -> None:
        self.map = SegmentMap.of(scene)
        self._scene, self._random = scene, random
        self._spared = {
            segment: instance
            for segment, instance in scene.instances.items()
            if not instance.crowd and instance.mask.area > _NOTICEABLE
        }

    def mistake_class(self) -> None:
        if segment := self._pick(lambda label: label in _LOOK_ALIKES):
            self.map.labels[segment] = _LOOK_ALIKES[self.map.labels[segment]]

    def merge(self) -> None:
        """The two closest things of one class and of about one size."""
        distances = {
            (first, second): np.abs(a.mask.bounds() - b.mask.bounds()).sum()
            for (first, a), (second, b) in combinations(self._spared.items(), 2)
            if a.label == b.label and 0.6 < a.mask.area / b.mask.area < 1 / 0.6
        }
        if distances:
            first, second = min(distances, key=distances.__getitem__)
            self.map.paint(self._spared.pop(second).mask, first)
            del self._spared[first]

    def split(self) -> None:
        if segment := self._pick():
            rows, columns = self._pixels_along(segment)
            for part in np.array_split(np.arange(len(rows)), 3)[1:]:
                piece = self.map.new_segment(self.map.labels[segment])
                self.map.ids[rows[part], columns[part]] = piece

    def cut_short(self) -> None:
        self._lose(share=0.6)

    def miss(self) -> None:
        self._lose(share=1)

    def imagine(self) -> None:
        if self._scene.decoys:
            decoy = self._scene.decoys[0]
            self.map.paint(decoy.mask, self.map.new_segment(_TAKEN_FOR[decoy.label]))

    def confuse_stuff(self) -> None:
        """Over one side of the image, up to a slanted edge."""
        ids, edge = self.map.ids, self._random.uniform(0.55, 0.8) * WIDTH
        side = np.arange(WIDTH) < edge - 0.6 * (np.arange(HEIGHT)[:, None] - HEIGHT / 2)
        for real, mistaken in _STUFF_CONFUSIONS:
            if (ids == stuff_id(real)).any() and (ids == stuff_id(mistaken)).any():
                ids[side & (ids == stuff_id(real))] = stuff_id(mistaken)
                return

    def _pick(self, fits: Callable[[str], bool] = bool) -> int | None:
        fitting = [segment for segment, instance in self._spared.items() if fits(instance.label)]
        segment = self._random.choice(fitting) if fitting else None
        self._spared.pop(segment or _VOID, None)
        return segment

    def _pixels_along(self, segment: int) -> tuple[Ints, Ints]:
        """A segment's rows and columns, in order along its longer side."""
        rows, columns = np.nonzero(self.map.ids == segment)
        along = columns + 0.2 * rows if np.ptp(columns) > np.ptp(rows) else rows + 0.2 * columns
        order = np.argsort(along, kind="stable")
        return rows[order], columns[order]

    def _lose(self, share: float) -> None:
        """Give the far end of a thing to the stuff that is commonest in each of its rows."""
        if segment := self._pick():
            rows, columns = (
                at[round(len(at) * (1 - share)) :] for at in self._pixels_along(segment)
            )
            nearby = self.map.ids[:, max(columns.min() - 30, 0) : columns.max() + 30]
            counts = [(nearby == stuff_id(label)).sum(axis=1) for label in STUFF]
            self.map.ids[rows, columns] = np.argmax(counts, axis=0)[rows] + 1


@cache
def _shifts() -> NDArray[np.int8]:
    """Smooth offsets down and across, by which a model's boundaries miss the real ones."""
    y, x = np.ogrid[:HEIGHT, :WIDTH]
    down = np.sin(x / 11 + 2 * np.sin(y / 29)) + 0.6 * np.sin(x / 37 + y / 17)
    across = np.sin(y / 9 + 2 * np.sin(x / 31)) + 0.6 * np.sin(y / 41 - x / 19)
    return np.asarray(np.rint(_WOBBLE * np.dstack([down, across])), np.int8)


@dataclass(frozen=True)
class MapFiles:
    """One side's panoptic JSON file, and its folder of semantic maps."""

    panoptic: Path
    semantic: Path

    def write_maps(self, segments: SegmentMap, photo_name: str) -> coco_files.Record:
        """Write one image's two PNG files. Returns its panoptic annotation, but for its id."""
        runs = RunMap.of(segments.ids)
        owners = runs.with_values(runs.values - 1)  # ids count from 1, and 0 becomes VOID
        ids = range(1, max(segments.labels) + 1)
        values = [_VALUE_OF[segments.labels.get(segment, CLASSES[0])] for segment in ids]
        fields = [
            {"category_id": value, "iscrowd": int(segment in segments.crowds)}
            for segment, value in zip(ids, values, strict=True)
        ]
        infos, id_png = new_files.panoptic_map(owners, fields)
        name = f"{Path(photo_name).stem}.png"
        class_png = new_files.semantic_map(owners, values, _COLOURS)
        for folder, data in (self.panoptic.with_suffix(""), id_png), (self.semantic, class_png):
            folder.mkdir(exist_ok=True)
            (folder / name).write_bytes(data)
        return {"file_name": name, "segments_info": infos}

    def write_lists(self, annotations: list[coco_files.Record], photo_names: list[str]) -> None:
        dataset = {
            "info": {"description": coco_files.DESCRIPTION},
            "images": coco_files.images(photo_names),
            "categories": [
                {
                    "id": value,
                    "name": name,
                    "isthing": int(name in THINGS),
                    "color": list(bytes.fromhex(_COLOUR_OF[name])),
                }
                for name, value in _VALUE_OF.items()
            ],
            "annotations": [{"image_id": at} | record for at, record in enumerate(annotations, 1)],
        }
        self.panoptic.write_text(json.dumps(dataset), encoding="utf-8")
        table = new_files.class_table(_VALUE_OF, _COLOURS)
        (self.semantic / new_files.TABLE_NAME).write_bytes(table)

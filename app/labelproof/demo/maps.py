"""The demo's segment maps as the files of a panoptic and a semantic set."""

import json
from dataclasses import dataclass
from pathlib import Path

from labelproof.data.run_maps import RunMap
from labelproof.demo import coco
from labelproof.demo.segmenter import SegmentMap
from labelproof.demo.segments import STUFF, THINGS
from labelproof.formats.maps import new_files
from labelproof.formats.maps.tables import packed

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


@dataclass(frozen=True)
class MapFiles:
    """One side's panoptic JSON file, and its folder of semantic maps."""

    panoptic: Path
    semantic: Path

    def write_maps(self, segments: SegmentMap, photo_name: str) -> coco.Record:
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

    def write_lists(self, annotations: list[coco.Record], photo_names: list[str]) -> None:
        dataset = {
            "info": {"description": coco.DESCRIPTION},
            "images": coco.images(photo_names),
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

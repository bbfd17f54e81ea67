"""Layouts that users bring but that are not read, so that the message can name them."""

import re
from collections.abc import Iterator
from pathlib import Path

from labelproof.data.problems import InputError
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.names import is_photo
from labelproof.formats.table import FORMATS

JSON_LINES = "JSON Lines"
_MOST_PEEKED = 20
TABLES = {
    "Open Images masks": r"\AMaskPath,",
    "Label Studio CSV": r'""(rectangle|polygon|brush|keypoint)labels""',
    "VIA CSV": r"region_shape_attributes\"?,",
    "x1,y1,…,x4,y4": r"(?i)\A.*\bx[34]\b\W+y[34]\b",
    "AutoML CSV": r"\A\w*,gs://[^,]+,[^,]+,[\d.]+,[\d.]+,",
}
"""These could pass for tables of image classes, or of upright boxes."""
_NOT_READ = TABLES | {
    "BDD100K (Scalabel)": r'"(box2d|poly2d)"\s*:',
    "YOLACT": r'"dets"\s*:',
    "Darknet results": r'"relative_coordinates"\s*:',
    "Labelbox": r'"(data_row|Labeled Data)"\s*:',
    "Lightly": r'"task_type"\s*:|"file_name"\s*:[^{}]*"predictions"\s*:',
    "Supervisely": r'"classTitle"\s*:',
    "SuperAnnotate": r'"metadata"\s*:[\s\S]*"instances"\s*:',
    "V7 Darwin": r'"(schema_ref|slot_names)"\s*:',
    "VoTT": r'"asset"\s*:[\s\S]*"regions"\s*:',
    "SageMaker Ground Truth": r'"source-ref"\s*:',
    "Vertex AI": r'"imageGcsUri"\s*:',
    "CrowdHuman (odgt)": r'"gtboxes"\s*:',
    "Cityscapes polygons": r'"imgHeight"\s*:',
    "nuScenes": r'"sample(_data)?_token"\s*:',
    "OpenLABEL": r'"openlabel"\s*:',
    "COCO captions": r'"caption"\s*:',
    "OpenPose": r'"pose_keypoints_2d"\s*:',
    "MMDetection results": r'"scores"\s*:[\s\S]*"bboxes"\s*:',
    "Ultralytics to_json": r'"confidence"\s*:[^{}]*"box"\s*:\s*\{\s*"x1"',
    "Roboflow inference": r'"predictions"\s*:\s*\[\s*\{[^{}]*"class_id"\s*:',
    "FiftyOne": r'"bounding_box"\s*:\s*\[',
    "Hugging Face metadata": r'"file_name"\s*:[^{}]*"objects"\s*:\s*\{',
    "CVAT for video": r"<track\s",
    "LabelMe XML": r"<pt>\s*<x>",
    "MOT Challenge": r"\A(\d+,-?\d+(,-?[\d.]+){7,8}\s+){2}",
    "WIDER FACE": r"\A\S+\.jpg\s+\d+\s+(\d+ ){9}\d",
    "VisDrone": r"\A((\d+,){4}[01],\d+,[012],[012],?\s+){2}",
}
"""Layouts that users bring, each with something that only its text has."""
_TEXTS = ".json", ".jsonl", ".ndjson", ".odgt", ".manifest", ".xml", ".csv", ".txt"
_BINARIES = {".tfrecord": "TFRecord", ".record": "TFRecord", ".parquet": "Parquet"}
_BINARIES |= {".pkl": "Python pickle", ".mat": "MATLAB"}
_PACKED = ".gz", ".tgz", ".tar", ".xz", ".bz2", ".7z", ".rar"
_WEIGHTS = ".pt", ".pth", ".onnx", ".safetensors"


def known_layouts(path: Path, listing: list[str]) -> Iterator[str]:
    names = [name for name in listing if name.lower().endswith((*_TEXTS, *_BINARIES))]
    for file in [path / name for name in names[:_MOST_PEEKED]] if path.is_dir() else [path]:
        if (suffix := file.suffix.lower()) in _BINARIES:
            yield _BINARIES[suffix]
        text = files.peek(file)[:20_000]
        yield from (title for title, sign in _NOT_READ.items() if re.search(sign, text))
        if file == path and suffix == ".xlsx":  # in a folder, these two may hold anything
            yield "Excel"
        if file == path and re.match(r"\{.*\}\s*\n\{", text):
            yield JSON_LINES


def unrecognised(path: Path, listing: list[str]) -> InputError:
    if (suffix := path.suffix.lower()) in _PACKED:
        return InputError(tr("Unpack {path} first. Only zip archives open as they are.", path=path))
    if suffix in _WEIGHTS:
        message = tr("{path} is a file of a model. Give the predictions that it wrote.", path=path)
        return InputError(message)
    if layout := next(known_layouts(path, listing), None):
        message = tr(
            "{path} is in the {layout} layout, which is not read. Export it as COCO, or in "
            "another of the formats that --help lists.",
            path=path,
            layout=layout,
        )
        return InputError(message)
    if listing and all(map(is_photo, listing)):
        return InputError(tr("{path} holds no annotations, only photos.", path=path))
    sought = ", ".join(name for name, entry in FORMATS.items() if entry.load().recognise)
    message = tr(
        "{path} holds no annotations in a format that can be read. Tried: {formats}.",
        path=path,
        formats=sought,
    )
    return InputError(message)

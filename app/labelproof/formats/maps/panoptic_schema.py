"""COCO panoptic's JSON as typed records."""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from labelproof.formats.coco import schema
from labelproof.formats.coco.schema import Document, Finite
from labelproof.formats.maps.limits import MAX_VALUE


class SegmentInfo(Struct, gc=False):
    id: Annotated[int, Meta(ge=0, le=MAX_VALUE)]
    category_id: int | str
    iscrowd: bool | float | str | None = None
    area: float | None = None
    score: Finite | None = None


class Annotation(Struct, gc=False):
    image_id: int | str
    segments_info: Raw
    file_name: str | None = None


class Category(schema.Category, gc=False):
    isthing: bool | float | str | None = None
    color: Any = None


def segment_list(annotation: Annotation) -> Document:
    """An image's segments, as a document that is one list."""
    return Document(b"", b"", {"": annotation.segments_info})


def segments_of(
    annotation: Annotation, reject: Callable[[int, str], None] = lambda index, cause: None
) -> list[SegmentInfo | None]:
    """With None for the entries that were rejected."""
    try:
        return segment_list(annotation).decode("", SegmentInfo, reject)
    except msgspec.ValidationError:
        reject(0, '"segments_info" is not a list')
        return []

"""A source for a set that has no files yet, so that it can be exported."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from labelproof.data.arrays import Ints
from labelproof.data.images import Images
from labelproof.formats.faults import Faults
from labelproof.formats.fields import Fields
from labelproof.formats.source import Source


def stand_in(model: Source, kept: Ints, fields: Sequence[Fields]) -> Source:
    """With the class numbers and image ids of `model`, and only the `kept` images.

    It has a record for each object, which holds its `fields`.
    """
    source, binding, images = copy(model), model.binding, model.binding.images
    for name, member in vars(Source).items():
        if isinstance(member, cached_property):
            vars(source).pop(name, None)
    position = np.full(len(images) + 1, -1)  # so that -1 stays -1
    position[kept] = np.arange(len(kept))
    source.binding = replace(
        binding,
        images=Images(
            [images.names[image] for image in kept],
            [images.photos[image] for image in kept],
            images.sizes[kept],
            images.size_known[kept],
            images.in_pixels[kept],
        ),
        image_of=position[binding.image_of],
        image_ids=[binding.image_ids[image] for image in kept],
    )
    source.records, source.annotation_ids = np.arange(len(fields)), []
    vars(source)["fields_of_record"] = fields.__getitem__
    source.faults, source.left_out = Faults(), 0
    return source

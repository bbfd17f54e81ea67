"""From the content of a map's file to its values. Each function may raise `Unreadable`."""

import numpy as np

from labelproof.data.masks import Size
from labelproof.data.run_maps import RunMap
from labelproof.formats.format import UnclearLayout
from labelproof.formats.maps import arrays, colours, pictures, scores
from labelproof.formats.maps.limits import Unreadable
from labelproof.formats.maps.tables import ClassTable
from labelproof.formats.source import Key


def panoptic_ids(data: bytes) -> RunMap:
    picture = pictures.decode(data)
    runs = picture.runs()
    if picture.palette:  # as PNG optimisers store pictures of few colours
        return runs.with_values(np.append(picture.palette, np.zeros(256, int))[runs.values])
    return runs


def instance_ids(data: bytes) -> RunMap:
    picture = pictures.decode(data)
    if picture.is_colour:
        raise Unreadable("A map of instance ids is RGB, where one channel is expected")
    return picture.runs()


def picture_labels(table: ClassTable, data: bytes) -> RunMap:
    picture = pictures.decode(data)
    return colours.labels_of(picture.runs(), table) if picture.is_colour else picture.runs()


def array_labels(format: str, keys: list[Key], size: Size | None, data: bytes) -> RunMap:
    """Class scores are resized to `size`, if it is known, and reduced to the best of `keys`."""
    array = arrays.decode(data)
    if array.ndim == 2:
        return RunMap.of(arrays.whole_numbers(array))
    try:
        planes = np.moveaxis(array, scores.class_axis(format, array.shape, keys), 0)
    except UnclearLayout as doubt:
        raise Unreadable("The class axis of an array of scores is in doubt") from doubt
    runs = RunMap.of(scores.best_channels(planes, size or (planes.shape[2], planes.shape[1])))
    return runs.with_values(scores.channel_values(len(planes), keys)[runs.values])

"""One object out of several people's versions of it."""

import numpy as np

from labelproof.data import boxes, rle
from labelproof.data.arrays import Ints, distinct
from labelproof.data.images import Images
from labelproof.data.masks import Mask, Runs, Size
from labelproof.data.objects import Flag, Objects
from labelproof.data.progress import Progress
from labelproof.data.run_maps import VOID, RunMap
from labelproof.formats.files import tracked
from labelproof.formats.geometry import set_masks

_VOTED_FLAGS = Flag.CROWD, Flag.DIFFICULT, Flag.IGNORED, Flag.STUFF


def merged(versions: Objects, unit: Ints, classes: list[str]) -> Objects:
    """One per unit: the class and the flags by vote, and the box by the median of each edge."""
    counts = np.bincount(unit)
    starts = counts.cumsum() - counts
    edges = np.array([edge[np.lexsort((edge, unit))] for edge in boxes.corners(versions.xywh).T]).T
    corners = (edges[starts + (counts - 1) // 2] + edges[starts + counts // 2]) / 2
    by_name = np.argsort(np.argsort(classes))[versions.label]
    _, opinion, votes = np.unique(unit << 32 | by_name, return_inverse=True, return_counts=True)
    leading = np.lexsort((by_name, -votes[opinion], unit))[starts]
    result = Objects.of_boxes(
        versions.image[leading], versions.label[leading], boxes.from_corners(corners)
    )
    for flag in _VOTED_FLAGS:
        result.set_flag(flag, 2 * np.bincount(unit, versions.has(flag)) > counts)
    return result


def merge_masks(
    result: Objects, versions: Objects, unit: Ints, images: Images, progress: Progress
) -> None:
    """Give what `merged` returned its masks."""
    masks: dict[int, list[Mask]] = {}
    for row in versions.has(Flag.MASKED).nonzero()[0].tolist():
        masks.setdefault(unit.item(row), []).append(versions.mask[row])
    for row in tracked([*masks], "Merging masks", progress):
        if (mask := _voted_mask(masks[row], images.size(result.image[row]))).area:
            set_masks(result, {row: mask})


def _voted_mask(masks: list[Mask], size: Size) -> Mask:
    """The pixels that most of the masks cover."""
    if all(mask == masks[0] for mask in masks):
        return masks[0]
    lengths, first = rle.decode([mask.runs(size).counts for mask in masks])
    ends = [own.cumsum() for own in np.split(lengths, first[1 : len(masks)])]
    starts = distinct(np.concatenate([[0], *ends]))[:-1]
    votes = np.sum([own.searchsorted(starts, "right") % 2 for own in ends], axis=0)
    return RunMap(starts, votes, size).mask(2 * votes > len(masks))


def segments(voted: RunMap, image: int) -> Objects:
    """One object for each class of a map."""
    labels = np.setdiff1d(voted.values, [VOID])
    result = Objects.of_boxes(np.full(len(labels), image), labels, np.zeros((len(labels), 4)))
    result.flags |= Flag.STUFF
    for row, label in enumerate(labels.tolist()):
        set_masks(result, {row: voted.mask(voted.values == label)})
    return result


def remove_overlaps(objects: Objects, size: Size) -> None:
    """As a label map needs them: a class of stuff is one segment, and smaller ones keep pixels.

    Those that are left without pixels are marked as deleted.
    """
    taken: Runs | None = None
    stuff: dict[int, int] = {}
    for row in np.lexsort((*objects.xywh.T, objects.area)).tolist():
        own = objects.mask[row].runs(size) if objects.mask[row] else None
        if own is not None and taken is not None:
            own -= taken
        objects.flags[row] |= Flag.DELETED
        if own is None or not own.area:
            continue
        taken = own if taken is None else taken | own
        if objects.flags[row] & Flag.STUFF:
            first = stuff.setdefault(int(objects.label[row]), row)
            row, own = first, own if first == row else own | objects.mask[first]
        objects.flags[row] &= 255 ^ Flag.DELETED
        set_masks(objects, {row: own})

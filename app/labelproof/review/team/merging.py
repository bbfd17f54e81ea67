"""One object out of several people's versions of it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from labelproof.data import boxes, rle
from labelproof.data.arrays import Floats, Ints, distinct, stable_order
from labelproof.data.columns import ATTRIBUTES, CORNERS, KEYPOINTS
from labelproof.data.declarations import AttributeValue
from labelproof.data.images import Images
from labelproof.data.masks import Mask, Runs, Size
from labelproof.data.objects import Flag, Objects
from labelproof.data.progress import Progress
from labelproof.data.run_maps import VOID, RunMap
from labelproof.formats.files import tracked
from labelproof.formats.geometry import set_masks
from labelproof.metrics.people.attributes import plain_answer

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
    if CORNERS in versions.extra or KEYPOINTS in versions.extra:
        for row, own in enumerate(np.split(stable_order(unit), starts[1:])[: len(counts)]):
            _merge_points(result, row, versions[own])
    return result


def _merge_points(result: Objects, row: int, versions: Objects) -> None:
    """A rotated box, and the median of each keypoint, where most versions have them."""
    rows = slice(row, row + 1)
    if 2 * np.count_nonzero(rotated := versions.have(CORNERS)) > len(versions):
        result.set_corners(_most_central(versions.cells(CORNERS)[rotated])[None], rows)
    if len(poses := versions.cells(KEYPOINTS)[versions.have(KEYPOINTS)]):
        pose = np.where(np.isnan(poses).all(axis=0), np.nan, 0)
        for point in np.flatnonzero(2 * (poses[..., 2] > 0).sum(axis=0) > len(poses)):
            pose[point] = np.median(poses[poses[:, point, 2] > 0, point], axis=0)
        pose[:, 2] = np.ceil(pose[:, 2])
        result.put(KEYPOINTS, pose[None], rows)


def _most_central(corners: Floats) -> Floats:
    """The version nearest to the others. A median of corners would be no rectangle."""
    gaps = np.linalg.norm(corners[:, None, :, None] - corners[None, :, None], axis=-1)
    return np.asarray(corners[gaps.min(axis=-1).sum(axis=(1, 2)).argmin()])


def vote_on_attributes(result: Objects, sets: Sequence[Objects], ids: Ints) -> Counter[str]:
    """`ids` has the versions of each merged object, by set. Returns the ties, by attribute.

    Everyone whose set records an attribute has a vote on it, which may be to leave it unset.
    """
    columns, ties = [objects.cells(ATTRIBUTES).tolist() for objects in sets], Counter[str]()
    recorded = [{name: None for own in column if own for name in own} for column in columns]
    names = {name: None for own in recorded for name in own}

    def voted(versions: list[int]) -> dict[str, AttributeValue] | None:
        found = {}
        for name in names:
            votes: dict[str | None, list[AttributeValue | None]] = {}
            for column, own, row in zip(columns, recorded, versions, strict=True):
                if row >= 0 and name in own:
                    said = (column[row] or {}).get(name)
                    votes.setdefault(None if said is None else plain_answer(str(said)), []).append(
                        said
                    )
            most = max(map(len, votes.values()), default=0)
            leading = [said[0] for said in votes.values() if len(said) == most]
            ties[name] += len(leading) > 1
            if len(leading) == 1 and leading[0] is not None:
                found[name] = leading[0]
        return found or None

    if names:
        result.put(ATTRIBUTES, ATTRIBUTES.of([*map(voted, ids.tolist())]))
    return +ties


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
    """The pixels that most of the masks cover, and of tied ones enough to keep the usual area."""
    if all(mask == masks[0] for mask in masks):
        return masks[0]
    versions = [mask.runs(size) for mask in masks]
    lengths, first = rle.decode([version.counts for version in versions])
    ends = [own.cumsum() for own in np.split(lengths, first[1 : len(masks)])]
    starts = distinct(np.concatenate([[0], *ends]))[:-1]
    votes = np.sum([own.searchsorted(starts, "right") % 2 for own in ends], axis=0)
    most, half = (RunMap(starts, votes, size).mask(2 * votes + tie > len(masks)) for tie in (0, 1))
    area = round(float(np.median([version.area for version in versions])))
    return most if half.area == most.area or area <= most.area else _grown(most, half, area)


def _grown(inner: Runs, outer: Runs, area: int) -> Runs:
    """A mask of `area` whose edge runs evenly between those of two others."""
    from scipy.ndimage import distance_transform_edt

    if area >= outer.area or not inner.area:
        return outer
    (within, left, top), (core, x, y) = outer.patch(), inner.patch()
    inside = np.zeros(within.shape, bool)
    inside[y - top : y - top + core.shape[0], x - left : x - left + core.shape[1]] = core
    from_inner = distance_transform_edt(~inside)
    to_outside = distance_transform_edt(np.pad(within, 1))[1:-1, 1:-1]
    outwards = np.where(within, from_inner / (from_inner + to_outside), np.inf)
    offsets = np.indices(within.shape).reshape(2, -1).T - np.argwhere(inside).mean(axis=0)
    off_centre = np.linalg.norm(offsets, axis=1)  # breaks ties, so that no side leads
    inside.flat[np.lexsort((off_centre, outwards.ravel()))[:area]] = True
    return Runs.from_patch(inside, left, top, outer.size)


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

"""How likely the offsets between the edges of a label and of a prediction are."""

import numpy as np

from labelproof.data.arrays import Floats

_SLIP, _SLIP_SHARE = 0.25, 0.7  # how far the edges of a bad box are out, and how many of them


def edge_offsets(xywh: Floats, xywh2: Floats) -> Floats:
    """A row per edge, in units of the two boxes' mean width or height."""
    near = xywh[:, :2] - xywh2[:, :2]
    far = near + xywh[:, 2:] - xywh2[:, 2:]
    side = np.maximum((xywh[:, 2:] + xywh2[:, 2:]) / 2, 1e-9)
    return np.asarray(np.abs(np.concatenate([(near / side).T, (far / side).T])))


def densities(offsets: Floats, usual: Floats) -> tuple[Floats, Floats]:
    """Given the model's `usual` offset, if the label is well placed and if it is not.

    A model often misplaces one edge by far, as when part of an object is hidden. So each edge has
    heavy tails of its own: Student's t with two degrees of freedom.
    """
    spread = 2 + (offsets / usual) ** 2
    good = 1 / (usual * spread * np.sqrt(spread))
    slip = np.hypot(_SLIP, usual)
    slipped = np.exp(-((offsets / slip) ** 2) / 2) / (slip * np.sqrt(2 * np.pi))
    return good.prod(axis=0), (_SLIP_SHARE * slipped + (1 - _SLIP_SHARE) * good).prod(axis=0)

"""What objects look like, as vectors: from a pretrained vision model, or from the user's file."""

import os
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelproof.data import cache
from labelproof.data.arrays import Bytes, Floats, Ints, run_starts, stable_order
from labelproof.data.images import Images
from labelproof.data.problems import InputError, LabelproofError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats.memory import as_array
from labelproof.formats.photos import read_photo

Vectors = NDArray[np.float16]
"""A row for each object. It is NaN where there is none."""

DEFAULT_MODEL = "facebook/dinov2-small"
MAX_LENGTH = 8192
"""Of a vector."""
_SIDE = 112  # pixels of a crop: eight of DINOv2's patches
_CONTEXT, _MARGIN = 1.75, 8  # a crop is so many times its box, and so many pixels more
_LONGEST_PHOTO = 4096
_CROPS_AT_ONCE = 64
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_ANY_SIZE = "interpolate_pos_encoding"
_FILES = ["config.json", "model.safetensors"]


class NeedsDownload(LabelproofError):
    """The model is not on this computer, and the user has not agreed to fetch it."""


class VisionModel:
    """One of transformers' image encoders, by its name on the Hugging Face hub or in a folder."""

    def __init__(self, name: str | os.PathLike[str] | None = None, download: bool = False) -> None:
        """Only with `download` does it use the network, and then only once it is needed."""
        self.name, self._may_download = os.fspath(name or DEFAULT_MODEL), download

    @property
    def identity(self) -> object:
        """It changes with the weights in a folder."""
        weights = sorted(Path(self.name).glob("*.safetensors"))
        return [(str(path.resolve()), path.stat().st_mtime_ns) for path in weights] or self.name

    @property
    def is_at_hand(self) -> bool:
        if missing := [name for name in ("torch", "transformers") if not find_spec(name)]:
            message = tr(
                "Looking at the pixels needs {missing}. Install Labelproof with its vision extra: "
                'pip install ".[vision]" in its folder. Or give your own --embeddings.',
                missing=", ".join(missing),
            )
            raise InputError(message)
        return self._folder is not None

    @property
    def download_notice(self) -> str:
        """What to tell the user before asking."""
        size = tr("It takes 88 MB.") if self.name == DEFAULT_MODEL else ""
        notice = tr(
            "Looking at the pixels needs the model {name} from huggingface.co. It is fetched once, "
            "and runs on this computer: your photos and labels are sent nowhere. {size}",
            name=self.name,
            size=size,
        )
        return notice.strip()

    def embed(self, crops: Bytes, whole: bool) -> Vectors:
        """For each `whole` crop, or else for the patches in its middle, where the object is."""
        network = self._network  # first, since it explains a missing extra
        import torch

        with torch.inference_mode():
            pixels = torch.from_numpy(crops).to(network.device).float() / 255
            pixels = (pixels - pixels.new_tensor(_MEAN)) / pixels.new_tensor(_DEVIATION)
            options = dict.fromkeys(
                {_ANY_SIZE} & signature(network.forward).parameters.keys(), True
            )
            states = network(pixel_values=pixels.permute(0, 3, 1, 2), **options).last_hidden_state
            if states.ndim == 3:  # a transformer's tokens: that of the whole, and then patches
                side = int(states.shape[1] ** 0.5)
                if whole and states.shape[1] > side * side:
                    states, side = states[:, :1], 1
                states = states[:, -side * side :].unflatten(1, (side, side)).permute(0, 3, 1, 2)
            edge = 0 if whole else states.shape[-1] // 4
            middle = states[..., edge : states.shape[-2] - edge, edge : states.shape[-1] - edge]
            vectors = torch.nn.functional.normalize(middle.mean(dim=(2, 3)))
        return np.asarray(vectors.cpu(), np.float16)

    @property
    def _folder(self) -> Path | None:
        """Where the model is on this computer."""
        from huggingface_hub import try_to_load_from_cache

        if Path(self.name).is_dir():
            return Path(self.name)
        try:
            found = [try_to_load_from_cache(self.name, file) for file in _FILES]
        except ValueError as error:
            message = tr("{name} is neither a folder nor the name of a model.", name=self.name)
            raise InputError(message) from error
        return Path(str(found[0])).parent if all(isinstance(f, str) for f in found) else None

    @cached_property
    def _network(self) -> Any:
        """No code that comes with a model is run, and no pickle is loaded."""
        if not (self.is_at_hand or self._may_download):
            message = tr(
                "The model {name} is not on this computer. Add --download to fetch it from "
                "huggingface.co, or name its folder with --model.",
                name=self.name,
            )
            raise NeedsDownload(message)
        import torch
        import transformers
        from huggingface_hub import hf_hub_download

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            for file in () if self._folder else _FILES:
                hf_hub_download(self.name, file)
            network = transformers.AutoModel.from_pretrained(
                self._folder, local_files_only=True, use_safetensors=True, trust_remote_code=False
            )
        except Exception as error:  # the hub's client and each kind of model have their own
            message = tr("Cannot load the model {name}: {cause}", name=self.name, cause=error)
            raise InputError(message) from error
        network = getattr(network, "vision_model", network)
        if network.main_input_name != "pixel_values":
            raise InputError(tr("{name} is not a model of images.", name=self.name))
        gpus = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
        return network.to(next(filter(gpus.get, gpus), "cpu"), torch.float32).eval()


def embedded(
    model: VisionModel, images: Images, image: Ints, xywh: Floats | None, progress: Progress
) -> Vectors:
    """For the box on each `image`, or for all of it. What is done is kept, even if cancelled."""
    order = stable_order(image)
    groups = np.split(order, np.flatnonzero(run_starts(image[order]))[1:]) if len(order) else []
    boxes = np.zeros((len(image), 4)) if xywh is None else xywh.round(1)
    keys, identity = list[bytes | None]([None] * len(image)), (model.identity, _SIDE, _CONTEXT)
    for rows in groups:
        photo = images.photos[image[rows[0]]]
        if key := photo and cache.file_key(photo, identity, images.size(image[rows[0]])):
            for row in rows.tolist():
                keys[row] = key + boxes[row].astype(np.float32).tobytes()
    found = cache.recall(keys)
    groups = [rows[[found[row] is None for row in rows]] for rows in groups]
    due = [rows for rows in groups if len(rows) and images.photos[image[rows[0]]]]
    left = sum(map(len, due))

    def crops_of(rows: Ints) -> tuple[Ints, list[Bytes]]:
        with suppress(InputError):  # a damaged photo has no looks
            if xywh is None:
                return rows, _crops(images, image[rows[0]], None) * len(rows)
            return rows, _crops(images, image[rows[0]], boxes[rows])
        return rows[:0], []

    progress(tr("Loading the model"), None)
    for done, crops in _in_batches(crops_of, due):
        vectors = model.embed(np.array(crops), whole=xywh is None)
        for row, vector in zip(done, vectors, strict=True):
            found[row] = vector.tobytes()
        cache.keep({keys[row]: found[row] or b"" for row in done})
        left -= len(done)
        progress(tr("Looking at the labels"), 1 - left / len(image))
    blank = np.full(max(map(len, filter(None, found)), default=2) // 2, np.nan, np.float16)
    joined = b"".join(each or blank.tobytes() for each in found)
    return np.frombuffer(joined, np.float16).reshape(len(image), len(blank))


def _in_batches(
    crops_of: Callable[[Ints], tuple[Ints, list[Bytes]]], groups: list[Ints]
) -> Iterator[tuple[list[int], list[Bytes]]]:
    """Photos are read by other threads, a few ahead, so that a GPU need not wait for each."""
    rows, crops, ahead = list[int](), list[Bytes](), 16
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as readers:
        coming = readers.map(crops_of, groups[:ahead])
        for start in range(0, len(groups), ahead):
            ready, coming = coming, readers.map(crops_of, groups[start + ahead : start + 2 * ahead])
            for own, pictures in ready:
                rows += own.tolist()
                crops += pictures
                while len(rows) >= _CROPS_AT_ONCE:
                    yield rows[:_CROPS_AT_ONCE], crops[:_CROPS_AT_ONCE]
                    del rows[:_CROPS_AT_ONCE], crops[:_CROPS_AT_ONCE]
    if rows:
        yield rows, crops


def _crops(images: Images, image: int, xywh: Floats | None) -> list[Bytes]:
    """Each box is in the middle of its crop. Beyond the photo, that is black."""
    from PIL import Image

    size, longest = images.size(image), 2 * _SIDE if xywh is None else _LONGEST_PHOTO
    photo = Image.fromarray(read_photo(images.photos[image] or Path(), size, longest))
    if xywh is None:
        return [np.asarray(photo.resize((_SIDE, _SIDE)))]
    scale = np.divide(photo.size, size)
    centre = ((xywh[:, :2] + xywh[:, 2:] / 2) * scale).clip(0, photo.size)
    half = ((abs(xywh[:, 2:]) * scale).clip(0, photo.size) * _CONTEXT + _MARGIN) / 2
    frames = np.hstack([centre - half, centre + half]).round().tolist()
    return [np.asarray(photo.crop(tuple(frame)).resize((_SIDE, _SIDE))) for frame in frames]


def read_vectors(given: object) -> tuple[NDArray[Any], list[str] | None]:
    """From an array, a `.npy` file, or a `.npz` file, which may also have their `ids`."""
    name, ids = given if isinstance(given, str | os.PathLike) else tr("The embeddings"), None
    if name is given:
        try:
            given = np.load(str(name), allow_pickle=False, mmap_mode="r")
            if not isinstance(given, np.ndarray):
                with given as archive:
                    ids = list(map(str, archive["ids"].ravel())) if "ids" in archive else None
                    others = [member for member in archive if member != "ids"]
                    given = archive[others[0] if len(others) == 1 else "embeddings"]
        except (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile) as error:
            message = tr(
                '{path} is not a .npy file of numbers, or a .npz file with "embeddings": {cause}',
                path=name,
                cause=error,
            )
            raise InputError(message) from error
    vectors = as_array(given, str(name))
    is_table = vectors.ndim == 2 and vectors.dtype.kind in "biuf"
    if not (
        is_table and 0 < vectors.shape[1] <= MAX_LENGTH and len(ids or vectors) == len(vectors)
    ):
        message = tr(
            "{name}: embeddings are a row of up to {limit:,} numbers for each label, and for each "
            "id if there are ids. These have the shape {shape}.",
            name=name,
            limit=MAX_LENGTH,
            shape=vectors.shape,
        )
        raise InputError(message)
    return vectors, ids

"""The pictures of a page, drawn image by image so that each photo is decoded few times."""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from labelproof.data.masks import Size
from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.report.cards import CardList
from labelproof.report.crop_drawing import forget_photos, whole_in
from labelproof.report.crops import Crop, render_crop, shown_size
from labelproof.review import Review

_SIDE = 320
_WHOLE_SIDE = {True: 640, False: 1280}  # in one file, and in a folder
_IMAGES_AT_ONCE = 32


def crop_jpeg(crops: Sequence[Crop], packed: bool = True) -> bytes:
    """Side by side. A `packed` file is a little smaller, and takes twice as long to encode."""
    picture = Image.new("RGB", (_SIDE * len(crops), _SIDE))
    for place, crop in enumerate(crops):
        picture.paste(render_crop(crop, _SIDE), (place * _SIDE, 0))
    return _jpeg(picture, quality=65, optimize=packed, subsampling=0)  # lines need full chroma


def _jpeg(picture: Image.Image, **options: int) -> bytes:
    picture.save(encoded := io.BytesIO(), "JPEG", **options)
    return encoded.getvalue()


class _Job(NamedTuple):
    photo: Path | None
    size: Size
    crops: list[list[Crop]]


class Pictures:
    """Drawing them sets the `picture` of each card, and finds the photos that cannot be read."""

    def __init__(self, review: Review, lists: Sequence[CardList], embedded: bool) -> None:
        self._review, self._embedded = review, embedded
        self._by_image = defaultdict[int, list[tuple[CardList, int]]](list)
        for own in lists:
            for place, card in enumerate(own.cards[: own.pictured]):
                self._by_image[card.image].append((own, place))
        self.wholes: set[int] = set()
        """The images whose whole photo was drawn."""
        self.unreadable: set[int] = set()

    @staticmethod
    def name_of(own: CardList, place: int) -> str:
        return f"{own.key}/{place}.jpg"

    @staticmethod
    def name_of_whole(image: int) -> str:
        return f"images/{image}.jpg"

    def draw(self, progress: Progress) -> Iterator[tuple[str, bytes]]:
        """Each JPEG file, by its name in the folder form."""
        forget_photos()
        images = sorted(self._by_image)
        for start in range(0, len(images), _IMAGES_AT_ONCE):
            progress(tr("Drawing errors"), start / len(images))
            batch = images[start : start + _IMAGES_AT_ONCE]
            jobs = list(map(self._job, batch))
            for image, job, drawn in zip(batch, jobs, in_parallel(self._run, jobs), strict=True):
                if drawn is None:
                    self.unreadable.add(image)
                    continue
                whole, *crops = drawn
                if whole:
                    self.wholes.add(image)
                    yield self.name_of_whole(image), whole
                for n, (own, place) in enumerate(self._by_image[image]):
                    own.cards[place].picture = len(job.crops[n])
                    yield self.name_of(own, place), crops[n]

    def _job(self, image: int) -> _Job:
        crops = [own.plan(place) for own, place in self._by_image[image]]
        return _Job(self._review.images.photos[image], shown_size(self._review, image), crops)

    def _run(self, job: _Job) -> list[bytes] | None:
        """The whole photo, if there is one, and then the crops. None if it cannot be read."""
        whole = b""
        if job.photo:
            if not (photo := whole_in(job.photo, job.size, _WHOLE_SIDE[self._embedded])):
                return None
            whole = _jpeg(photo, quality=45 if self._embedded else 70, optimize=True)
        return [whole, *(crop_jpeg(crops, self._embedded) for crops in job.crops)]

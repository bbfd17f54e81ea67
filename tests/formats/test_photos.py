import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from labelproof.data.problems import InputError
from labelproof.formats import Recognised, photos, read_photo, recognise
from tests.formats.samples import dataset, opened, photo, write

PIXELS = np.arange(18, dtype=np.uint8).reshape(2, 3, 3) * 10


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation(tmp_path, suffix, orientation):
    image, path = Image.fromarray(PIXELS), tmp_path / f"a.{suffix}"
    image.getexif()[0x0112] = orientation
    image.save(path, exif=image.getexif())
    upright = ImageOps.exif_transpose(image)
    assert photos.photo_size(path) == upright.size
    assert np.array_equal(read_photo(path, upright.size), upright)
    if orientation > 4:
        assert np.array_equal(read_photo(path, (3, 2)), PIXELS)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA", "CMYK", "I;16", "F"])
def test_every_mode_becomes_rgb(tmp_path, mode):
    pixels = read_photo(photo(tmp_path / "a.tif", (5, 4), mode), (5, 4))
    assert (pixels.shape, pixels.dtype, pixels.flags.c_contiguous) == ((4, 5, 3), np.uint8, True)


def test_deep_grey_is_scaled_not_clipped(tmp_path):
    Image.fromarray(np.array([[0, 1000, 4000]], np.uint16)).save(tmp_path / "a.png")
    assert read_photo(tmp_path / "a.png", (3, 1))[0, :, 0].tolist() == [0, 64, 255]


@pytest.mark.parametrize("odd", [30000, 0, 65535], ids=["thermal", "no data", "hot"])
def test_deep_grey_is_stretched_over_what_most_pixels_have(tmp_path, odd):
    samples = np.tile(np.arange(30000, 30512, dtype=np.uint16), (20, 1))
    samples[:5] = odd
    Image.fromarray(samples).save(tmp_path / "a.png")
    assert np.allclose(
        read_photo(tmp_path / "a.png", (512, 20))[-1, :, 0], np.arange(512) / 2, atol=2
    )


@pytest.mark.parametrize("options", [{}, {"byteorder": ">"}, {"compression": "zlib"}])
def test_deep_colours_keep_their_lower_bits(tmp_path, options):
    colours = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", colours * 4, photometric="rgb", **options)
    assert (read_photo(tmp_path / "a.tif", (30, 20)) == colours).all()


def test_unreadable_and_huge_photos(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="Cannot read the photo"):
        read_photo(write(tmp_path / "a.jpg", "text"), (1, 1))
    monkeypatch.setattr(photos, "MAX_PIXELS", 10)
    with pytest.raises(InputError, match="limit"):
        read_photo(photo(tmp_path / "b.jpg"), (1, 1))


@pytest.mark.parametrize("folder", ["annotations", "images", "val2017", "images/val2017", "."])
def test_photos_are_found_nearby(tmp_path, folder):
    truth = write(tmp_path / "annotations/instances_val2017.json", dataset())
    photo(tmp_path / "images/train2017/a.jpg")
    expected = [photo(tmp_path / folder / name) for name in ("a.jpg", "b.JPG")]
    assert opened(truth).images.photos == expected


def test_a_chosen_folder_is_searched_throughout(tmp_path):
    truth = write(tmp_path / "gt.json", dataset())
    found = photo(tmp_path / "far/away/b.png")
    assert opened(truth).images.photos == [None, None]
    assert opened(truth, photos=tmp_path / "far").images.photos == [None, found]
    assert recognise(tmp_path / "far") == Recognised("Photos, 1 file", "photos")
    with pytest.raises(InputError, match="does not exist"):
        opened(truth, photos=tmp_path / "typo")


def test_labels_of_one_split_take_only_its_photos(tmp_path):
    write(tmp_path / "labels/val/1.txt", "0 .5 .5 .1 .1")
    found = [photo(tmp_path / f"all/{split}/1.jpg") for split in ("val", "train")]
    assert opened(tmp_path / "labels/val", photos=tmp_path / "all").images.photos == found[:1]

import io
import zlib

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

import labelproof
from labelproof.data.objects import Flag
from labelproof.data.problems import LossySave, SaveError
from labelproof.formats import Input
from labelproof.formats.maps import png
from labelproof.formats.maps.scans import Unreadable
from tests.maps.sets import LABELS, Opened, noise, picture, pixels_of, snapshot

PALETTE = [0, 0, 0, 200, 0, 0, 0, 200, 9]
ALPHA = np.arange(20, dtype=np.uint8).reshape(4, 5) * 13
COLOURED = np.array(PALETTE, np.uint8).reshape(3, 3)[LABELS]
KINDS = {
    "grey": (LABELS, {}),
    "deep": (LABELS.astype(np.uint16), {}),
    "palette": (LABELS, {"palette": PALETTE + [5] * 759}),
    "grey and alpha": (np.dstack([LABELS, ALPHA]), {}),
    "grey as RGB": (np.dstack([LABELS] * 3), {}),
    "RGB": (COLOURED, {}),
    "RGBA": (np.dstack([COLOURED, ALPHA]), {}),
}
FILES = [(kind, suffix) for kind in KINDS for suffix in ("png", "tif")]
FILES += [("grey", "bmp"), ("palette", "bmp"), ("RGB", "bmp")]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "masks").mkdir()
    (tmp_path / "labelmap.txt").write_text("none:0,0,0::\ncat:200,0,0::\ndog:0,200,9::\n")
    return tmp_path / "masks"


@pytest.mark.parametrize(("kind", "suffix"), FILES)
def test_an_edit_changes_one_pixel_and_nothing_else(kind, suffix, folder):
    pixels, options = KINDS[kind]
    edited, _ = (picture(folder / f"{name}.{suffix}", pixels, **options) for name in "ab")
    original, maps = edited.read_bytes(), Opened(folder)
    assert np.array_equal(maps.maps[0], LABELS)
    assert maps.names() == ["none", "cat", "dog"]
    assert maps.objects.xywh[2].tolist() == [1, 1, 2, 2]
    assert maps.save() == []

    before = maps.objects.copy()
    maps.paint(maps.row("dog"), 4, 0)
    assert maps.save() == [edited]
    expected = pixels.copy()
    expected[0, 4] = pixels[1, 1]
    if "alpha" in kind or kind == "RGBA":
        expected[..., -1] = ALPHA
    assert np.array_equal(pixels_of(edited), expected)
    with Image.open(edited) as new, Image.open(io.BytesIO(original)) as old:
        assert (new.mode, new.getpalette()) == (old.mode, old.getpalette())

    assert np.array_equal(before.mask[0].map.decode().dense(np.int64).T, LABELS)
    maps.objects = before
    maps.save()
    assert edited.read_bytes() == original
    assert edited.with_name(edited.name + ".labelproof.bak").read_bytes() == original


def test_few_bits_transparency_and_text_are_kept(folder):
    text = PngImagePlugin.PngInfo()
    text.add_text("Author", "someone")
    path = picture(folder / "a.png", palette=PALETTE, bits=2, transparency=0, pnginfo=text)
    maps = Opened(folder)
    maps.paint(maps.add("3"), 0, 0)
    maps.save()
    assert png.Header.of(path.read_bytes()).depth == 2
    with Image.open(path) as image:
        assert (image.info["Author"], image.info["transparency"]) == ("someone", 0)
        assert image.getpalette()[:9] == PALETTE
        assert image.getpixel((0, 0)) == 3
    maps.paint(None, 1, 0)
    assert "255 does not fit in a map of 2 bits" in maps.losses()


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif"])
def test_one_bit(suffix, folder):
    path = picture(folder / f"a.{suffix}", LABELS == 1)
    maps = Opened(folder)
    assert np.array_equal(maps.maps[0], LABELS == 1)
    maps.paint(maps.row("cat"), 0, 0)
    maps.save()
    assert pixels_of(path).dtype == bool
    assert pixels_of(path).sum() == (LABELS == 1).sum() + 1


def test_a_tiff_keeps_its_compression_and_place_on_earth(folder):
    scale = {33550: (0.5, 0.5, 0.0)}
    path = picture(folder / "a.tif", compression="tiff_lzw", tiffinfo=scale)
    maps = Opened(folder)
    maps.paint(None, 0, 0)
    maps.save()
    with Image.open(path) as image:
        assert (image.info["compression"], image.tag_v2[33550]) == ("tiff_lzw", scale[33550])
        assert image.getpixel((0, 0)) == 255


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_png_decoding_agrees_with_pillow(channels, tmp_path):
    pixels = noise(channels) // 64 * 64
    decoded = png.decode(picture(tmp_path / "a.png", pixels).read_bytes()).pixels
    samples = decoded.view(np.uint8).reshape(20, 30, -1)[..., :channels]
    assert np.array_equal(samples.squeeze(), pixels)


def test_interlaced_png(folder):
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2)]
    passes += [(0, 1, 2, 2), (1, 0, 2, 1)]
    rows = [b"\0" + row.tobytes() for y, x, dy, dx in passes for row in LABELS[y::dy, x::dx]]
    header = png._IHDR.pack(5, 4, 8, png.GREY, 1)
    path = folder / "a.png"
    path.write_bytes(png._joined([(b"IHDR", header), (b"IDAT", zlib.compress(b"".join(rows)))]))
    maps = Opened(folder)
    assert np.array_equal(maps.maps[0], LABELS)
    maps.paint(None, 0, 0)
    maps.save()
    assert np.array_equal(pixels_of(path)[1:], LABELS[1:])


def test_a_huge_header_is_refused_before_decoding():
    header = png._IHDR.pack(100_000, 100_000, 8, png.GREY, 0)
    with pytest.raises(Unreadable, match="limit"):
        png.decode(png._joined([(b"IHDR", header)]))


@pytest.mark.parametrize("suffix", ["png", "bmp", "npy", "npz"])
def test_damage_is_a_finding_and_the_rest_is_read(suffix, folder):
    picture(folder / "a.png")
    path, rng = folder / f"b.{suffix}", np.random.default_rng(0)
    {"npy": np.save, "npz": np.savez_compressed}.get(suffix, picture)(path, LABELS)
    whole = path.read_bytes()
    for cut in range(0, len(whole) // 2, 7):
        path.write_bytes(whole[:cut])
        maps = Opened(folder)
        assert [f.file for f in maps.findings() if f.code == "invalid-record"] == [str(path)]
    for at in rng.integers(min(len(whole), 200), size=60):
        path.write_bytes(whole[:at] + rng.bytes(1) + whole[at + 1 :])
        assert Opened(folder).names() == ["none", "cat", "dog"]


def test_void_pixels_keep_their_own_ignored_value(tmp_path):
    pixels = np.array([[3, 4, 7, 7, 26]], np.uint8)
    path = picture(tmp_path / "a_gtFine_labelIds.png", pixels)
    maps = Opened(tmp_path)
    assert maps.objects.has(Flag.DELETED).tolist() == [True, True, False, False]
    maps.paint(None, 2, 0)
    maps.paint(maps.row("car"), 1, 0)
    maps.save()
    assert pixels_of(path).tolist() == [[3, 26, 0, 7, 26]]


def test_ignored_pixels_can_be_brought_back(folder):
    path = picture(folder / "a.png", np.array([[0, 255]], np.uint8))
    maps = Opened(folder)
    maps.objects.set_flag(Flag.DELETED, False)
    maps.objects.label[1] = maps.label("cat")
    maps.save()
    assert pixels_of(path).tolist() == [[0, 1]]


def test_another_ignore_value(folder):
    path = picture(folder / "a.png")
    maps = Opened(folder, ignore=(0,))
    assert maps.names() == ["cat", "dog"]
    maps.objects.flags[maps.row("dog")] |= Flag.DELETED
    maps.save()
    assert np.array_equal(pixels_of(path), LABELS == 1)


@pytest.mark.parametrize(
    ("file", "pixels", "name", "reason"),
    [
        ("a.png", LABELS, "zebra", "no value for the class"),
        ("a.png", LABELS, "300", "does not fit"),
        ("a.png", COLOURED, "7", "no colour"),
        ("a.jpg", LABELS, "cat", "JPEG"),
    ],
)
def test_a_loss_saves_nothing(file, pixels, name, reason, folder):
    picture(folder / file, pixels)
    before, maps = snapshot(folder), Opened(folder)
    row = maps.add(name)
    for x in range(5):
        maps.paint(row, x, 2)
    with pytest.raises(LossySave, match=reason):
        maps.save()
    assert snapshot(folder) == before


@pytest.mark.parametrize("saves_first", [False, True])
def test_a_map_changed_by_another_program_is_not_overwritten(saves_first, folder):
    path = picture(folder / "a.png")
    maps = Opened(Input(folder, "maps"))
    maps.paint(None, 0, 0)
    if saves_first:
        maps.save()
        maps.paint(None, 1, 0)
    picture(path, LABELS + 1)
    with pytest.raises(SaveError, match="another program"):
        maps.save()
    assert np.array_equal(pixels_of(path), LABELS + 1)


def test_rows_may_arrive_in_any_order_between_added_ones(folder):
    paths = [picture(folder / f"{name}.png") for name in "ab"]
    maps = Opened(folder)
    source = type(maps.source)(Input(folder), ["a.png", "b.png"], lambda *_: None)
    source.follow(None)
    source.bind(maps.source.binding)
    maps.source, maps.objects = (
        source,
        source.segments([source.stored(1).scan()[1]], maps.classes, 0),
    )
    maps.paint(maps.add("4", image=1), 0, 0, image=1)
    maps.objects.append(
        source.segments([source.stored(0).scan()[1]], maps.classes, len(maps.objects))
    )
    assert maps.save() == paths[1:]
    assert source.locate(4)[0] == str(paths[0])


@pytest.mark.parametrize(
    ("second", "is_withheld"),
    [
        (PALETTE[:3] + PALETTE[6:] + PALETTE[3:6], True),
        (PALETTE + [5] * 30, False),
        ([0, 0, 0, 1, 2, 3, 4, 5, 6], False),
    ],
)
def test_palettes_in_different_orders_get_no_score(folder, second, is_withheld):
    picture(folder / "a.png", palette=PALETTE)
    picture(folder / "b.png", palette=second)
    blocking = labelproof.open(folder, folder, as_is=True).blocking
    assert {"palettes" in each.message for each in blocking} == ({True} if is_withheld else set())


def test_maps_that_are_blank_but_for_alpha_get_no_score(folder, tmp_path):
    picture(folder / "a.png", np.dstack([0 * COLOURED, ALPHA]))
    picture(tmp_path / "predicted/a.png")
    with pytest.raises(labelproof.InputError, match="alpha"):
        labelproof.open(folder, tmp_path / "predicted")

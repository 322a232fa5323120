import io
import os
import struct
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pillow_heif
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mmreview import InputError, read_table, scan_file, write_table
from mmreview.model.encoders import photos
from mmreview.model.encoders.photos import load_photo, loaded_photo, photo_digest


def picture():
    """Four blocks of colour, so that any turn or flip shows."""
    blocks = np.array([[[200, 40, 40], [40, 160, 60]], [[40, 60, 200], [255, 255, 255]]], dtype=np.uint8)
    return Image.fromarray(blocks.repeat(32, 0).repeat(48, 1))


def saved(image, kind, **options):
    file = io.BytesIO()
    if kind == "HEIF":  # mmreview's own plugin only decodes
        pillow_heif.from_pillow(image).save(file, **options)
    else:
        image.save(file, kind, **options)
    return file.getvalue()


def distance(first, second):
    assert (first.mode, first.size) == ("RGB", second.size)
    return np.abs(np.asarray(first, float) - np.asarray(second.convert("RGB"), float)).mean()


def sideways(kind, **options):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(picture().transpose(Image.Transpose.ROTATE_90), kind, exif=exif.tobytes(), **options)


def with_broken_exif():
    """A good orientation beside a resolution of 72/0 and a GPS block that points past the end."""
    tags = [(0x0112, 3, 1, 6), (0x011A, 5, 1, 50), (0x8825, 4, 1, 9999)]
    directory = struct.pack("<H", 3) + b"".join(struct.pack("<HHII", *tag) for tag in tags) + bytes(4)
    exif = b"Exif\0\0II*\0\x08\0\0\0" + directory + struct.pack("<II", 72, 0)
    return saved(picture().transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif, quality=95)


def clear_corner(image):
    """White becomes transparent black, as editors save it."""
    pixels = np.array(image.convert("RGBA"))
    pixels[32:, 48:] = 0
    return Image.fromarray(pixels)


def animated(kind, **options):
    return saved(picture(), kind, save_all=True, append_images=[Image.new("RGB", (96, 64))], **options)


GREY = picture().convert("L")
TWINS = {
    "exif.jpg": (sideways("JPEG", quality=95), picture()),
    "exif.png": (sideways("PNG"), picture()),
    "exif.tif": (sideways("TIFF"), picture()),
    "exif.webp": (sideways("WEBP", lossless=True), picture()),
    "exif.avif": (sideways("AVIF", quality=95), picture()),
    "exif.heic": (sideways("HEIF", quality=95), picture()),
    "mif1.heic": (saved(picture(), "HEIF", quality=95).replace(b"ftypheic", b"ftypmif1"), picture()),
    "mif1.avif": (saved(picture(), "AVIF", quality=95).replace(b"ftypavif", b"ftypmif1"), picture()),
    "broken-exif.jpg": (with_broken_exif(), picture()),
    "garbage-exif.jpg": (saved(picture(), "JPEG", exif=b"Exif\0\0nonsense", quality=95), picture()),
    "cmyk.jpg": (saved(picture().convert("CMYK"), "JPEG", quality=95), picture()),
    "palette.png": (saved(picture().quantize(4), "PNG"), picture()),
    "rgba.png": (saved(clear_corner(picture()), "PNG"), picture()),
    "palette-clear.gif": (saved(clear_corner(picture()), "GIF"), picture()),
    "grey.png": (saved(GREY, "PNG"), GREY),
    "grey-clear.png": (saved(clear_corner(GREY).convert("LA"), "PNG"), GREY),
    "16-bit.png": (saved(Image.fromarray(np.asarray(GREY, np.uint16) * 257), "PNG"), GREY),
    "16-bit.tif": (saved(Image.fromarray(np.asarray(GREY, np.uint16) * 257), "TIFF"), GREY),
    "animated.gif": (animated("GIF"), picture()),
    "animated.webp": (animated("WEBP", lossless=True), picture()),
    "animated.png": (animated("PNG"), picture()),
    "really-png.jpg": (saved(picture(), "PNG"), picture()),
}


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("name", TWINS)
def test_a_photo_decodes_like_its_plain_twin(name):
    content, twin = TWINS[name]
    assert distance(load_photo(content), twin) < 2
    assert distance(load_photo(Image.open(io.BytesIO(content))), twin) < 2
    assert distance(load_photo(load_photo(content)), twin) < 2


def test_photos_score_like_their_plain_twins_from_the_pipeline_and_from_scan(tiny_pipeline, tmp_path):
    for name, (content, _) in TWINS.items():
        (tmp_path / name).write_bytes(content)
    write_table([{"text": "", "image": name} for name in TWINS], tmp_path / "in.csv")
    scan_file(tmp_path / "in.csv", tmp_path / "out.jsonl", model=tiny_pipeline)

    def uncertainties(images):
        return [result["uncertainty"] for result in tiny_pipeline([{"image": image} for image in images])]

    plain = uncertainties(twin for _, twin in TWINS.values())
    assert uncertainties(content for content, _ in TWINS.values()) == pytest.approx(plain, rel=0.02)
    assert [row["uncertainty"] for row in read_table(tmp_path / "out.jsonl")] == pytest.approx(
        plain, rel=0.02
    )
    assert uncertainties([clear_corner(picture()).convert("RGB")])[0] != pytest.approx(plain[0], rel=0.02)


def test_every_way_to_hold_a_photo_gives_the_same_pixels(tmp_path):
    path, array = tmp_path / "a.png", np.array(picture())
    picture().save(path)
    tensor = torch.from_numpy(array).permute(2, 0, 1)
    records = [{"bytes": path.read_bytes(), "path": "elsewhere.png"}, {"bytes": None, "path": str(path)}]
    for source in [
        path,
        str(path),
        bytearray(path.read_bytes()),
        array,
        array / 255,
        tensor,
        tensor / 255,
        *records,
    ]:
        assert distance(load_photo(source), picture()) == 0


def test_a_callers_image_is_left_as_it_was():
    image = Image.open(io.BytesIO(sideways("JPEG")))
    load_photo(image, min_side=8)
    assert (image.size, image.getexif()[0x0112]) == ((64, 96), 6)


@pytest.mark.slow
def test_a_200_megapixel_phone_photo_is_read_at_reduced_size():
    content = saved(Image.new("L", (16320, 12240), 90), "JPEG")
    assert load_photo(content, min_side=224).size == (2040, 1530)


@pytest.mark.slow
@pytest.mark.parametrize("format", ["JPEG", "BMP"])
def test_a_50_megapixel_photo_is_halved_and_a_24_megapixel_one_is_not(format):
    sizes = [
        load_photo(saved(Image.new("L", size, 90), format)).size for size in [(8160, 6120), (6000, 4000)]
    ]
    assert sizes == [(4080, 3060), (6000, 4000)]


@pytest.mark.parametrize(("size", "together"), [((4000, 3000), 3), ((7000, 6000), 1)])
def test_threads_hold_a_bounded_number_of_pixels(size, together):
    photo, held, counts = Image.new("1", size), [], []
    all_in = threading.Barrier(together, action=lambda: time.sleep(0.1), timeout=30)

    def read(_):
        with loaded_photo(photo):
            held.append(None)
            all_in.wait()
            counts.append(len(held))
            held.pop()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(read, range(2 * together)))
    assert max(counts) == together


def test_a_pixel_bomb_is_refused_from_its_header():
    content = bytearray(saved(picture(), "PNG"))
    content[16:24] = struct.pack(">II", 50_000, 50_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(InputError, match="50000 x 50000 pixels; the limit is 80,000,000"):
        load_photo(content)


def test_a_file_over_the_size_limit_is_refused(tmp_path):
    path = tmp_path / "film.jpg"
    path.touch()
    os.truncate(path, photos.MAX_PHOTO_BYTES + 1)
    for function in (load_photo, photo_digest):
        with pytest.raises(InputError, match="film.jpg is over the limit"):
            function(path)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not a JPEG"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 5 5\n", "not a JPEG"),
        (saved(picture(), "JPEG")[:700], "truncated"),
        ("no-such-file.jpg", "No such file"),
        (".", "not a file"),
        (Image.new("RGB", (1, 5000)), "crop it"),
        (7, "not int"),
        (np.zeros((2, 5, 5, 3)), "no photo"),
        (np.full((5, 5, 3), -1.0), "normalisation"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_photo_is_refused_with_its_cause(source, cause):
    with pytest.raises(InputError, match=cause):
        load_photo(source)


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(sorted(TWINS)), st.integers(0, 400), st.binary(max_size=4))
def test_a_damaged_file_gives_a_picture_or_an_input_error(name, position, damage):
    content = TWINS[name][0]
    try:
        assert load_photo(content[:position] + damage + content[position + 4 :]).mode == "RGB"
    except InputError as error:
        assert "can't be read" in str(error)


def test_the_digest_follows_content_and_not_names(tmp_path):
    content = saved(picture(), "PNG")
    (tmp_path / "a.png").write_bytes(content)
    assert photo_digest(tmp_path / "a.png") == photo_digest(content) != photo_digest(saved(GREY, "PNG"))
    assert photo_digest(picture()) == photo_digest(np.array(picture())) != photo_digest(GREY)

"""Turn a photo, however it is held or was saved, into the upright RGB picture that a person would see."""

import contextlib
import hashlib
import importlib
import io
import math
import os
import stat
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np
from PIL import ExifTags, Image

from ..errors import InputError
from .downloads import Downloader, DownloadError
from .pixel_budget import PixelBudget

MAX_PHOTOS = 100
MAX_PHOTO_BYTES = 100_000_000
MAX_CAMERA_PIXELS = 210_000_000  # JPEG and HEIC: the largest phone cameras give 200 megapixels.
MAX_PIXELS = 80_000_000
FULL_PIXELS = 30_000_000  # A file with more is reduced by halves as it is read.
MAX_ASPECT = 200  # Resizing a thread of pixels by its short side would take gigabytes.

# Pillow knows more formats, but some of them (EPS) run another program on the file.
PHOTO_SUFFIXES = {
    "JPEG": ".jpg",
    "PNG": ".png",
    "WEBP": ".webp",
    "GIF": ".gif",
    "AVIF": ".avif",
    "HEIF": ".heic",
    "TIFF": ".tif",
    "BMP": ".bmp",
    "JPEG2000": ".jp2",
    "PPM": ".ppm",
}
_CAMERA_FORMATS = ("JPEG", "MPO", "HEIF")
_SHARED_BRANDS = (b"mif1", b"msf1")  # of files that may be AVIF or HEIC
_DECODING = PixelBudget(40_000_000)  # Three ordinary phone photos, or about 600 MB.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

Image.init()
# glibc keeps freed blocks of up to 32 MiB for the thread that freed them, so each would hoard a photo.
Image.core.set_block_size(max(Image.core.get_block_size(), 64 << 20))
with contextlib.suppress(ImportError):
    importlib.import_module("pi_heif").register_heif_opener()
# Pillow's EXIF parser warns of the damage that is deliberately passed over below.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg)ImagePlugin")


class Download(bytes):
    """A photo's content that remembers its address, for error messages."""

    url: str


def is_url(source: object) -> TypeGuard[str]:
    """Whether ``source`` is an http or https address."""
    return isinstance(source, str) and source[:8].lower().startswith(("http://", "https://"))


def load_photo(source: object, *, min_side: int | None = None) -> Image.Image:
    """Return ``source`` as an upright RGB image, with transparency on white; the first frame if animated.

    Args:
        source: A path, a public http(s) URL, a file's bytes, a PIL image, an array or tensor, or a
            ``{"bytes", "path"}`` record. An ``InputError`` stands for a photo that was already
            refused, so that the review's other photos keep their numbers.
        min_side: Allows a JPEG to be decoded at a fraction of its size, with no side below this.

    Raises:
        InputError: The photo is unreadable or over a limit.
    """
    with loaded_photo(source, min_side=min_side) as photo:
        return photo


@contextlib.contextmanager
def loaded_photo(source: object, *, min_side: int | None = None) -> Iterator[Image.Image]:
    """`load_photo`, for a block that resizes the photo. Other threads wait while too many pixels are held."""
    content = _content(source)
    with contextlib.ExitStack() as budget:
        yield _decoded(content, source, min_side, budget)


def _decoded(
    content: bytes | Image.Image, source: object, min_side: int | None, budget: contextlib.ExitStack
) -> Image.Image:
    try:
        image = _open(content) if isinstance(content, bytes) else content
        limit = MAX_CAMERA_PIXELS if image.format in _CAMERA_FORMATS else MAX_PIXELS
        if not 0 < image.width * image.height <= limit:
            raise ValueError(f"{image.width} x {image.height} pixels; the limit is {limit:,}, so reduce it")
        if max(image.size) > MAX_ASPECT * min(image.size):
            raise ValueError(f"it is over {MAX_ASPECT} times as long as it is wide; crop it")
        is_file = isinstance(content, bytes)
        if is_file and (min_side or _reduction(image) > 1):
            side = min_side or min(image.size) // _reduction(image)
            image.draft(None, (side, side))
        budget.enter_context(_DECODING.holding(image.width * image.height))
        image.load()
        turn = _turn(image)
        if not is_file or image.mode != "RGB" or image.has_transparency_data:
            image = _as_rgb(image)
        image = image.reduce(_reduction(image)) if is_file else image  # Also sheds the file's EXIF.
    except Exception as error:  # Decoders raise almost anything on a damaged file.
        raise InputError(f"{_name(source)} can't be read: {error}") from error
    image = image if turn is None else image.transpose(turn)
    image.info = {}  # Else a later step would apply the EXIF rotation again.
    return image


def photo_digest(source: object) -> bytes:
    """Hash a photo's content. Files are not decoded, so a damaged one has a digest too."""
    content = _content(source)
    if isinstance(content, bytes):
        return hashlib.sha256(content).digest()
    image = load_photo(content)
    return hashlib.sha256(repr(image.size).encode() + image.tobytes()).digest()


def photo_suffix(content: bytes) -> str:
    """The extension for a file with this content. Raises InputError unless it is a whole photo."""
    load_photo(content, min_side=32)
    return PHOTO_SUFFIXES.get(str(_open(content).format), ".jpg")  # Pillow calls some JPEG files MPO.


def photo_pixels(content: bytes) -> int:
    """The number of pixels that a file's header declares, without decoding it; 0 if it is no photo."""
    try:
        return math.prod(_open(content).size)
    except Exception:  # `load_photo` says what is wrong with it.
        return 0


def downloaded(source: object) -> object:
    """A URL's content, or its error, for `load_photo` and `photo_digest` to share. Other photos stay."""
    try:
        return _content(source) if is_url(source) else source
    except InputError as error:
        return error


def _name(source: object) -> str:
    source = source.url if isinstance(source, Download) else source
    if is_url(source):
        return source[:200]
    return Path(source).name[:200] if isinstance(source, str | os.PathLike) else "the photo"


def _content(source: object) -> bytes | Image.Image:
    if isinstance(source, InputError):
        raise InputError(*source.args)
    if isinstance(source, Image.Image):
        return source
    if isinstance(source, Mapping) and (source.get("bytes") or source.get("path")):
        return _content(source.get("bytes") or source["path"])
    if isinstance(source, bytes | bytearray | memoryview):
        _check_size(len(source), source)
        return bytes(source)
    if hasattr(source, "__array__") and not isinstance(source, str):
        return _from_array(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"a photo is a path, a URL, bytes, an image or an array, not {type(source).__name__}"
        )
    try:
        return _download(str(source)) if is_url(source) else _read(Path(source))
    except InputError:
        raise
    except (OSError, ValueError, DownloadError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{_name(source)} can't be read: {cause}") from error


def _check_size(size: int, source: object) -> None:
    if size > MAX_PHOTO_BYTES:
        raise InputError(f"{_name(source)} is over the limit of {MAX_PHOTO_BYTES:,} bytes; reduce it")


def _read(path: Path) -> bytes:
    facts = path.stat()
    if not stat.S_ISREG(facts.st_mode):
        raise InputError(f"{_name(path)} is not a file")
    _check_size(facts.st_size, path)
    return path.read_bytes()


def _download(url: str) -> Download:
    downloader = Downloader(
        connections=1,
        timeout=30,
        max_bytes=MAX_PHOTO_BYTES,
        retries=0,
        allow_hosts=os.environ.get("MMREVIEW_ALLOW_HOSTS", "").replace(",", " ").split(),
        how_to_allow="name it in the environment variable MMREVIEW_ALLOW_HOSTS",
        redirects=10,
        use_proxies=True,
    )
    with contextlib.closing(downloader):
        download = Download(downloader.get(url))
    download.url = url
    return download


def _from_array(source: Any) -> Image.Image:
    if hasattr(source, "detach"):
        source = source.detach().cpu()
        source = source.float() if source.is_floating_point() else source
    array = np.asarray(source)
    if array.ndim == 3 and array.shape[0] in (1, 3, 4) and array.shape[2] > 4:
        array = array.transpose(1, 2, 0)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    is_picture = array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)
    if not is_picture or not array.size or array.dtype.kind not in "biuf":
        raise InputError(
            f"an array of shape {array.shape} is no photo; give height x width x channels numbers"
        )
    if array.shape[0] * array.shape[1] > MAX_PIXELS:
        raise InputError(f"the photo is over the limit of {MAX_PIXELS:,} pixels; reduce it")
    return Image.fromarray(_as_bytes(array))


def _as_bytes(array: np.ndarray) -> np.ndarray:
    """Rescale pixels that run to 1, 255 or 65535 to eight bits."""
    if array.dtype == np.uint8:
        return array
    if not (array.min() >= 0 and array.max() <= 65535):
        raise InputError("a photo's pixels must run from 0 to 1, 255 or 65535; undo any normalisation")
    if array.max() > 255 or (array.dtype.kind, array.dtype.itemsize) == ("u", 2):
        top = 65535
    else:
        top = 1 if array.dtype.kind in "bf" and array.max() <= 1 else 255
    return (array.astype(np.float32) * (255 / top)).round().astype(np.uint8)


def _open(content: bytes) -> Image.Image:
    # Image.open would apply Pillow's process-wide pixel limit, which is below what phones produce.
    for name in PHOTO_SUFFIXES:
        factory, accepts = Image.OPEN.get(name, (None, None))
        if factory and accepts and accepts(content[:16]) is True:
            try:
                return factory(io.BytesIO(content), "")
            except SyntaxError:
                if name != "AVIF" or content[8:12] not in _SHARED_BRANDS:
                    raise
    if content[4:8] == b"ftyp" and "HEIF" not in Image.OPEN:
        raise ValueError("HEIC photos need `pip install pi-heif`")
    raise ValueError("not a JPEG, PNG, WebP, GIF, AVIF, HEIC, TIFF or BMP file" if content else "it is empty")


def _reduction(image: Image.Image) -> int:
    return 2 ** max(0, math.ceil(math.log(image.width * image.height / FULL_PIXELS, 4)))


def _turn(image: Image.Image) -> Image.Transpose | None:
    # ImageOps.exif_transpose writes the EXIF block again, and fails on a broken tag that we don't need.
    try:
        return _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:
        return None


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_as_bytes(np.asarray(image)))
    if not image.has_transparency_data:
        return image.convert("RGB")
    image = image.convert("RGBA")
    page = Image.new("RGB", image.size, "white")
    page.paste(image, mask=image)
    return page

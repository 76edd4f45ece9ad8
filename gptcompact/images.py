"""Turn the bytes of an image into a `data:` URL that every provider accepts."""

import re
import warnings
from base64 import b64encode
from io import BytesIO
from typing import TYPE_CHECKING
from zlib import crc32

from gptcompact.errors import Failure

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_SIDE = 2000  # In pixels: Anthropic's limit for a request with many images, and the strictest.
MOST_IMAGE_BYTES = 3_500_000  # As base64 that is under 5 MB, the strictest limit for one image.
_PNG = b"\x89PNG\r\n\x1a\n"
_SENT_FORMATS = ("PNG", "JPEG", "WEBP")
_JPEG_QUALITIES = (90, 70, 30)  # At the last, even noise of the largest size fits.
# Told by content, since names lie, and without Pillow, which a text file should not have to load.
_SIGNATURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP|BM.{4}\0{4}|II\*\0|MM\0\*|\0.{3}ftyp(avif|heic)",
    re.DOTALL,
)


def image_url(data: bytes, name: str) -> str | None:
    """None if it is not an image. One that already fits is sent byte for byte."""
    if not _SIGNATURE.match(data):
        return None
    from PIL import ExifTags, Image

    if data.startswith(_PNG):
        data = _without_damaged_extras(data)
    try:
        # Pillow warns from 89 megapixels, which cameras reach, and refuses from twice that.
        with warnings.catch_warnings(action="ignore"), Image.open(BytesIO(data)) as image:
            image.draft(None, (MOST_SIDE, MOST_SIDE))  # A huge JPEG is decoded at a part of it.
            image.load()
            fits = max(image.size) <= MOST_SIDE and len(data) <= MOST_IMAGE_BYTES
            upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
            still = not getattr(image, "is_animated", False)
            if fits and upright and still and image.format in _SENT_FORMATS:
                return data_url(image.format, data)
            return _encoded(_scaled(image), is_photo=image.format in ("JPEG", "MPO", "AVIF"))
    except Image.DecompressionBombError:
        raise Failure(f"{name} has too many pixels to open. Scale it down.") from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise Failure(
            f"{name} is a damaged image, or of a kind that cannot be read. Save it as PNG or JPEG."
        ) from None


def _without_damaged_extras(png: bytes) -> bytes:
    """Viewers skip an optional chunk with a wrong checksum, where Pillow refuses the picture."""
    kept, start = [_PNG], len(_PNG)
    while (name := png[start + 4 : start + 8]).isalpha() and name != b"IDAT":
        end = start + 8 + int.from_bytes(png[start : start + 4])  # Length, name, data; checksum.
        if name[:1].isupper() or crc32(png[start + 4 : end]).to_bytes(4) == png[end : end + 4]:
            kept.append(png[start : end + 4])
        start = end + 4
    return b"".join([*kept, png[start:]])


def _scaled(image: "Image") -> "Image":
    from PIL import ImageOps

    if image.mode.startswith("I;16"):  # Converting would clip all but the darkest greys to white.
        image = image.convert("I").point(lambda grey: grey / 256)
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((MOST_SIDE, MOST_SIDE))
    return ImageOps.exif_transpose(image)


def _encoded(image: "Image", is_photo: bool) -> str:
    """PNG keeps the text of a screenshot sharp. A photo, or what is too large so, is a JPEG."""
    from PIL import Image

    if not is_photo and len(data := _saved(image, "PNG")) <= MOST_IMAGE_BYTES:
        return data_url("PNG", data)
    paper = Image.new("RGB", image.size, "white")
    paper.paste(image, mask=image if image.mode == "RGBA" else None)
    attempts = (_saved(paper, "JPEG", quality=quality) for quality in _JPEG_QUALITIES)
    return data_url("JPEG", next(data for data in attempts if len(data) <= MOST_IMAGE_BYTES))


def _saved(image: "Image", format: str, **options: int) -> bytes:
    file = BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def data_url(format: str, data: bytes) -> str:
    return f"data:image/{format.lower()};base64,{b64encode(data).decode()}"

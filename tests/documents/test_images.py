import random
from base64 import b64decode
from io import BytesIO

import pytest
from PIL import Image

from gptcompact.errors import Failure
from gptcompact.images import image_url
from tests.support.samples import picture


def sent(data):
    head, _, body = image_url(data, "a").partition(";base64,")
    image = Image.open(BytesIO(b64decode(body)))
    assert head == f"data:image/{image.format.lower()}"
    assert len(body) < 5_000_000
    return image


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP"])
def test_an_image_that_fits_is_sent_as_it_is(format):
    data = picture(format=format)
    assert b64decode(image_url(data, "a").partition(",")[2]) == data


@pytest.mark.parametrize("format", ["GIF", "BMP", "TIFF"])
def test_a_format_that_some_provider_refuses_becomes_png(format):
    image = sent(picture(format=format))
    assert (image.format, image.getpixel((0, 0))) == ("PNG", (255, 0, 0))


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
def test_a_large_image_is_scaled(format):
    image = sent(picture((9000, 90), format))
    assert (image.format, image.size) == (format, (2000, 20))


def test_a_heavy_image_is_compressed():
    file = BytesIO()
    Image.frombytes("RGB", (1200, 1200), random.Random(1).randbytes(4_320_000)).save(file, "PNG")
    assert sent(file.getvalue()).size == (1200, 1200)


def test_a_photo_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert sent(picture((40, 30), "JPEG", exif=exif)).size == (30, 40)


def test_deep_greys_keep_their_shade():
    assert sent(picture((2001, 9), mode="I;16", colour=0x8000)).getpixel((0, 0)) == (128,) * 3


def test_text_is_not_an_image():
    assert image_url(b"BMW sales, by year", "a") is None


def test_an_image_that_cannot_be_opened_says_why(monkeypatch):
    with pytest.raises(Failure, match="damaged"):
        image_url(picture((99, 99))[:-40], "a")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 5)
    with pytest.raises(Failure, match="too many pixels"):
        image_url(picture(), "a")


def test_a_png_whose_colour_profile_is_damaged_is_sent_without_it():
    image = sent(picture(icc_profile=b"profile").replace(b"ICC Profile", b"ICC Damaged"))
    assert image.getpixel((0, 0)) == (255, 0, 0) and "icc_profile" not in image.info

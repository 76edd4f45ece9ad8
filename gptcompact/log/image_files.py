"""Each image is one file beside the logs, named by its content. A log holds only that name."""

import re
from base64 import b64decode
from contextlib import suppress
from dataclasses import replace

from gptcompact.errors import Failure
from gptcompact.images import data_url
from gptcompact.log.folder import Folder
from gptcompact.messages import Message

_DIGEST_CHARS = 32
_KINDS = "png|jpeg|webp|gif"
_FILE_NAME = re.compile(rf"image-[0-9a-f]{{{_DIGEST_CHARS}}}\.({_KINDS}|url)")
_PICTURE = re.compile(rf"data:image/({_KINDS});base64,")


def store_images(folder: Folder, message: Message) -> Message:
    """The message as a log holds it."""
    if not message.images:
        return message
    return replace(message, images=tuple(_store(folder, url) for url in message.images))


def load_images(folder: Folder, message: Message) -> Message:
    """The message with URLs again. A lost picture must not lock anyone out, so it is only named."""
    if not message.images:
        return message
    urls, notes = [], ""
    for image in message.images:
        try:
            urls.append(_load(folder, image))
        except Failure:
            notes += f"\n[An image stood here, but its file {image} cannot be read.]"
    return replace(message, images=tuple(urls), content=message.content + notes)


def _store(folder: Folder, url: str) -> str:
    from hashlib import sha256

    if not (url.startswith("data:") or _FILE_NAME.fullmatch(url)):
        return url
    kind, data = _decoded(url) or ("url", url.encode("utf-8", "replace"))
    name = f"image-{sha256(data).hexdigest()[:_DIGEST_CHARS]}.{kind}"
    if not folder.has(name):
        folder.publish(name, [data])
    return name


def _decoded(url: str) -> tuple[str, bytes] | None:
    """The kind and the bytes of the picture, if they give exactly this URL again."""
    if found := _PICTURE.match(url):
        with suppress(ValueError):
            if _url(found[1], data := b64decode(url[found.end() :])) == url:
                return found[1], data
    return None


def _load(folder: Folder, image: str) -> str:
    found = _FILE_NAME.fullmatch(image)
    return _url(found[1], folder.read(image)) if found else image


def _url(kind: str, data: bytes) -> str:
    return data.decode("utf-8", "replace") if kind == "url" else data_url(kind, data)

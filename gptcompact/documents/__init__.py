"""Turn the bytes of a file into text: PDF, Word, spreadsheets, web pages and any encoding."""

import re
from codecs import BOM_UTF8
from dataclasses import dataclass
from pathlib import PurePath

from gptcompact.errors import Failure
from gptcompact.text import decode

_WEB_SUFFIXES = (".html", ".htm", ".xhtml")
_WEB_PAGE = re.compile(
    r"(?:\s|<!--.*?-->|<\?xml[^>]*>)*+<(?:!doctype\s+html|html[\s>])", re.IGNORECASE | re.DOTALL
)
_PDF = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-\d")
_OFFICE = (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # A zip, or the compound file of older versions.
_SOUND_FOR_EACH_STRAY = 4  # Characters beyond ASCII. Other encodings make fewer by chance.


@dataclass(frozen=True)
class Document:
    """The text of a file, and how it was come by."""

    text: str
    converted_from: str = ""  # Such as "PDF". Empty if the text is the file's own.
    guessed_encoding: str = ""  # Such as "Windows-1252". Empty if the encoding is certain.

    @property
    def remark(self) -> str:
        """What a reader should know, to stand after the file's name. Often empty."""
        parts = [
            self.converted_from and f"{self.converted_from}, as text",
            self.guessed_encoding and f"encoding guessed: {self.guessed_encoding}",
        ]
        return f" ({'; '.join(filter(None, parts))})" if any(parts) else ""


WEB_PAGE = "web page"


def read_document(data: bytes, name: str, *, source: bool = False) -> Document:
    """Raises `Failure` if it holds no text. With `source`, a web page stays HTML."""
    if _PDF.match(data):
        from gptcompact.documents.worker import converted

        return Document(*converted("pdf", data, name))
    if data.startswith(_OFFICE):
        from gptcompact.documents.worker import converted

        return Document(*converted("office", data, name))
    document = decoded(data, name)
    if source or not _is_web_page(document.text, name):
        return document
    from gptcompact.documents.web import page_text

    text = page_text(document.text)
    # A page that only scripts fill has nothing to show but its source.
    return Document(text, WEB_PAGE, document.guessed_encoding) if text else document


def decoded(data: bytes, name: str) -> Document:
    """The file's own text, in whatever encoding. Raises `Failure` if it is binary."""
    try:
        if b"\0" not in data:  # UTF-16 is often valid UTF-8 too.
            return Document(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        if _is_damaged_utf8(data):
            return Document(decode(data), "", "UTF-8")
    import chardet

    found = chardet.detect(data, max_bytes=len(data), encoding_era=chardet.EncodingEra.MODERN_WEB)
    if not (encoding := found["encoding"]):
        raise Failure(f"{name} is binary, not text. Convert it to text or PDF first.")
    return Document(data.decode(encoding, "replace"), "", encoding * (found["confidence"] < 1))


def _is_damaged_utf8(data: bytes) -> bool:
    """Whether it is UTF-8 but for a few bytes. Any other reading would garble all the rest."""
    sound = data.decode("utf-8", "ignore")
    beyond_ascii = len(sound) - len(sound.encode("ascii", "ignore"))
    strays = len(data.decode("utf-8", "replace")) - len(sound)
    is_mostly = beyond_ascii > 0 and strays <= 1 + beyond_ascii // _SOUND_FOR_EACH_STRAY
    return is_mostly or data.startswith(BOM_UTF8)


def _is_web_page(text: str, name: str) -> bool:
    """A template or a fragment is code, so it takes a whole page, not named as something else."""
    return PurePath(name).suffix.lower() in ("", *_WEB_SUFFIXES) and bool(_WEB_PAGE.match(text))

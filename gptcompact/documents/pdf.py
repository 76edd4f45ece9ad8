"""The text of a PDF, page by page."""

from contextlib import closing
from typing import Any

from gptcompact.errors import Failure


def read(data: bytes) -> tuple[str, str]:
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise Failure("is locked with a password. Save a copy without one.") from None
        raise
    document.init_forms()
    pages = [_page_text(document, index) for index in range(len(document))]
    if not any(pages):
        raise Failure(
            "has no text, so it is probably a scan. Add the text with an OCR program such as "
            "ocrmypdf, or attach its pages as images."
        )
    marked = (
        f"[Page {number}]\n{text}" if text else f"[Page {number} has no text: blank, or a scan]"
        for number, text in enumerate(pages, 1)
    )
    return "\n\n".join(marked), "PDF"


def _page_text(document: Any, index: int) -> str:
    if document.formenv:  # What was filled in is no part of a page's text until it is flattened.
        with closing(document[index]) as page:
            page.flatten()
    with closing(document[index]) as page:
        text: str = page.get_textpage().get_text_range()
    # PDFium puts U+FFFE for a hyphen at the end of a line.
    return text.replace("\r\n", "\n").replace("\ufffe", "-").replace("\0", "").strip()

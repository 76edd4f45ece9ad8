"""The text of Word documents and spreadsheets."""

import csv
import re
from io import BytesIO, StringIO
from typing import Any
from zipfile import ZipFile

from gptcompact.documents.web import markdown
from gptcompact.errors import Failure, LimitReached
from gptcompact.text import plural, size_limit

MOST_DOCUMENT_BYTES = 256 * 1024 * 1024
_LOCKED = "is locked with a password. Save a copy without one."
_OTHER = "is not a kind of document that can be read. Unpack it, or save it as PDF, docx or xlsx."
_LARGEST_EXACT = 2**53
_EXCEL_DIGITS = 15  # What Excel shows of a number; the rest is the noise of binary fractions.
# A cell with a formula and no value. One of the type "str" has the empty text as its value.
_UNCALCULATED = re.compile(
    rb'<c(?![^<>]* t="str")(?: [^<>]*+)?><f(?: [^<>]*?)?(?:/>|>[^<]*+</f>)(?:<v ?/>|<v></v>)?</c>'
)


def read(data: bytes) -> tuple[str, str]:
    if not data.startswith(b"PK"):
        # A compound file names its streams in UTF-16.
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Failure(_LOCKED)
        if "WordDocument".encode("utf-16-le") in data or "Workbook".encode("utf-16-le") not in data:
            raise Failure(_OTHER)
        return _spreadsheet(data)
    archive = ZipFile(BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > MOST_DOCUMENT_BYTES:
        raise LimitReached(
            f"unpacks to more than the limit of {size_limit(MOST_DOCUMENT_BYTES)}. Split it."
        )
    names = archive.namelist()
    if any(name.startswith("word/") for name in names):
        return _word(data)
    is_open_sheet = "mimetype" in names and b"spreadsheet" in archive.read("mimetype")
    if is_open_sheet or any(name.startswith("xl/") for name in names):
        text, kind = _spreadsheet(data)
        return _on_formulas(archive) + text, kind
    raise Failure(_OTHER)


def _on_formulas(archive: ZipFile) -> str:
    """A program that writes a workbook often leaves its formulas for Excel to calculate."""
    sheets = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
    cells = sum(1 for name in sheets for _ in _UNCALCULATED.finditer(archive.read(name)))
    if not cells:
        return ""
    return (
        f"[No result was saved for {plural(cells, 'formula')}, and such cells look empty here. "
        "To get the results, open the file in a spreadsheet program and save it.]\n"
    )


def _word(data: bytes) -> tuple[str, str]:
    import mammoth

    no_picture = mammoth.images.img_element(lambda image: {})
    html = mammoth.convert_to_html(
        BytesIO(data), convert_image=no_picture, style_map="comment-reference => sup"
    ).value
    if not (text := markdown(html)):
        raise Failure("has no text. If it holds pictures, attach them as images.")
    return text, "Word document"


def _spreadsheet(data: bytes) -> tuple[str, str]:
    from python_calamine import CalamineWorkbook, PasswordError, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data))
    except PasswordError:
        raise Failure(_LOCKED) from None
    text = StringIO()
    for sheet in book.sheets_metadata:
        hidden = "" if sheet.visible == SheetVisibleEnum.Visible else ", hidden"
        text.write(f"[Sheet {sheet.name}{hidden}]\n")
        # From A1, so that rows and columns count as they do on the screen.
        cells = book.get_sheet_by_name(sheet.name)
        _write_rows(text, cells.to_python(skip_empty_area=False, preserve_errors=True))
        text.write("\n")
    return text.getvalue().rstrip("\n"), "spreadsheet"


def _write_rows(text: StringIO, rows: list[list[Any]]) -> None:
    """As CSV. After empty rows, a mark gives the number of the next."""
    writer, last = csv.writer(text, lineterminator="\n"), 0
    for number, row in enumerate(rows, 1):
        while row and row[-1] == "":
            row.pop()
        if row:
            text.write("" if number == last + 1 else f"[Row {number}]\n")
            writer.writerow(map(_cell, row))
            last = number


def _cell(value: Any) -> str:
    if isinstance(value, float):  # A long whole number is an id, of which each digit counts.
        is_whole = value.is_integer() and abs(value) <= _LARGEST_EXACT
        return f"{value:.0f}" if is_whole else f"{value:.{_EXCEL_DIGITS}g}"
    return str(getattr(value, "value", value))  # An error, such as #DIV/0!, has a `value`.

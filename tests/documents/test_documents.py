import sys
from io import BytesIO
from zipfile import ZipFile

import pytest

from gptcompact.documents import Document, read_document
from gptcompact.errors import Failure, LimitReached
from tests.support.samples import docx, paragraph, pdf, xlsx, zipped

PAGE = """<!-- saved from url=(0014)about:internet -->
<!DOCTYPE html><html><head><title>Tides</title><style>p { color: #fff }</style></head>
<body><nav><a href="/">Home</a></nav><script>track()</script><svg><path d="M0 0"/></svg>
<h1>High water</h1><p>At 6:40, 10<sup>2</sup> cm, says <a href="https://example.org">tide_log</a>.
<img alt="A chart" src="data:image/png;base64,AAAA"></p></body></html>"""
LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'1' * 64}>/U<{'2' * 64}>>>/ID[<00><00>]"
COMPOUND = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"


def test_a_pdf_has_page_marks():
    assert read_document(pdf("First", "", "Third"), "a.txt") == Document(
        "[Page 1]\nFirst\n\n[Page 2 has no text: blank, or a scan]\n\n[Page 3]\nThird", "PDF"
    )


def test_what_was_filled_into_a_form_is_read():
    field = "<</Subtype/Widget/FT/Tx/T(name)/V(Ada)/F 4/Rect[120 690 300 720]/DA(/Helv 12 Tf)>>"
    form = pdf("Name:").replace(b"/Catalog", b"/Catalog/AcroForm<</Fields[9 0 R]>>")
    form = form.replace(b"/Contents", b"/Annots[9 0 R]/Contents")
    form = form.replace(b"trailer", f"9 0 obj\n{field}\nendobj\ntrailer".encode())
    assert read_document(form, "a.pdf").text.split() == ["[Page", "1]", "Name:", "Ada"]


def test_tags_that_are_never_closed_lose_no_text():
    page = "<html>" + "<p>word" * 1500 + "<div><b>word" * 1500
    assert read_document(page.encode(), "a.html").text.count("word") == 3000


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux limits a process's memory.")
def test_the_memory_has_a_limit():
    with pytest.raises(Failure, match="too much memory"):
        read_document(xlsx(Sparse={"A1": 1, "ZZ100000": 2}), "a.xlsx")


def test_a_word_document_keeps_its_tables():
    rows = [("Item", "Cost"), ("Tea", "3")]
    cells = ("".join(f"<tc>{paragraph(cell)}</tc>" for cell in row) for row in rows)
    table = "".join(f"<tr>{row}</tr>" for row in cells)
    document = read_document(docx(f"{paragraph('Grüße &amp; a_b')}<tbl>{table}</tbl>"), "a.docx")
    assert document.text == "Grüße & a_b\n\n| Item | Cost |\n| --- | --- |\n| Tea | 3 |"


def test_a_spreadsheet_has_sheet_marks_and_its_cells_in_place():
    book = xlsx(Costs={"A1": "Tea, green", "B1": 2**52, "A2": 0.1 + 0.2}, Sums={"B9": "#DIV/0!"})
    assert read_document(book, "a.xlsx").text == (
        '[Sheet Costs]\n"Tea, green",4503599627370496\n0.3\n\n[Sheet Sums]\n[Row 9]\n,#DIV/0!'
    )


@pytest.mark.parametrize("name", ["Tides.HTML", "Standard input"])
def test_a_web_page_is_what_it_shows(name):
    assert read_document(PAGE.encode(), name).text == (
        "Title: Tides\n\n# High water\n\n"
        "At 6:40, 10<sup>2</sup> cm, says [tide_log](https://example.org). A chart"
    )


@pytest.mark.parametrize(
    ("text", "name", "source"),
    [
        (PAGE, "a.html", True),
        (PAGE, "a.php", False),
        ("{% extends 'base.html' %}<p>Hi</p>", "a.html", False),
        ("<html><title>App</title><div id=app></div><script>go()</script>", "a.html", False),
    ],
)
def test_html_that_is_code_stays_source(text, name, source):
    assert read_document(text.encode(), name, source=source) == Document(text)


@pytest.mark.parametrize(
    ("text", "encoding", "guess"),
    [
        ("Grüße\r\n", "utf-8-sig", ""),
        ("Grüße\r\n", "utf-16", ""),
        ("hello, world\nand more\n", "utf-16-le", "utf-16-le"),
        ("Preis: 5 € für Müller.\n", "cp1252", "Windows-1252"),
        ("请看这个文件，里面有错误。\n", "gbk", "GB18030"),
        ("", "utf-8", ""),
    ],
)
def test_text_is_read_in_its_encoding_and_a_guess_is_named(text, encoding, guess):
    assert read_document(text.encode(encoding), "a.txt") == Document(text, "", guess)


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"\xef\xbb\xbfcaf\xe9 au lait \xe0 No\xebl", "caf\ufffd au lait \ufffd No\ufffdl"),
        ("Grüße aus München".encode() + b" \xff", "Grüße aus München \ufffd"),
        ("It’s ".encode() + b"caf\xe9", "It’s caf\ufffd"),
        ("请看这个文件，里面有错误。".encode()[1:-1], "\ufffd\ufffd看这个文件，里面有错误\ufffd"),
    ],
    ids=["a mark", "a stray byte", "a pasted word", "cut at both ends"],
)
def test_stray_bytes_in_utf8_spoil_only_themselves(data, text):
    assert read_document(data, "a.txt") == Document(text, "", "UTF-8")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pdf("", ""), "probably a scan"),
        (pdf("Secret", trailer=LOCK), "locked with a password"),
        (COMPOUND + "EncryptedPackage".encode("utf-16-le"), "locked with a password"),
        (COMPOUND + "WordDocument".encode("utf-16-le"), "save it as PDF, docx"),
        (b"%PDF-1.7\nand no more", "damaged"),
        (docx(paragraph("Cut"))[:-30], "damaged"),
        (docx(""), "has no text"),
        (zipped({"a.txt": "a"}), "Unpack it"),
        (b"\x7fELF\0\0\1" * 9, "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_without_text_says_why(data, cause):
    with pytest.raises(Failure, match=f"^report .*{cause}"):
        read_document(data, "report")


def test_the_unpacked_size_has_a_limit(monkeypatch):
    from gptcompact.documents import office

    monkeypatch.setattr(office, "MOST_DOCUMENT_BYTES", 1 << 20)
    with pytest.raises(LimitReached, match="limit of 1 MB"):
        office.read(docx(paragraph("a" * (1 << 20))))


def test_the_time_has_a_limit(monkeypatch):
    monkeypatch.setattr("gptcompact.documents.worker.MOST_SECONDS", 0)
    with pytest.raises(LimitReached, match="takes over"):
        read_document(pdf("Text"), "a.pdf")


def test_a_module_in_the_working_directory_is_not_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pypdfium2.py").write_text("raise SystemExit(1)")
    assert read_document(pdf("Text"), "a.pdf").text == "[Page 1]\nText"


@pytest.mark.parametrize(
    ("cell", "is_told"),
    [
        ('<c r="B1"><f>A1*2</f><v></v></c>', True),
        ('<c r="B1" s="1"><f>A1*2</f><v /></c>', True),
        ('<c r="B1"><f t="shared" si="0"/></c>', True),
        ('<c r="B1"><f>A1*2</f><v>14</v></c>', False),
        ('<c r="B1" t="str"><f>""</f><v></v></c>', False),
    ],
)
def test_a_formula_without_a_saved_result_is_told_of(cell, is_told):
    book = ZipFile(BytesIO(xlsx(Sums={"A1": 7})))
    parts = {n: book.read(n).decode().replace("</row>", f"{cell}</row>") for n in book.namelist()}
    text = read_document(zipped(parts), "a.xlsx").text
    assert "[Sheet Sums]\n7" in text
    assert text.startswith("[No result was saved for 1 formula,") == is_told

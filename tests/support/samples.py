"""Small documents and images, built by hand so that a test shows what is in them."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from PIL import Image

_OPEN_XML = "http://schemas.openxmlformats.org"
_RELATION = f"{_OPEN_XML}/officeDocument/2006/relationships"


def picture(size=(4, 3), format="PNG", mode="RGB", colour="red", **options):
    file = BytesIO()
    Image.new(mode, size, colour).save(file, format, **options)
    return file.getvalue()


def zipped(members):
    file = BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def pdf(*pages, trailer=""):
    """One line of text on each page. It holds no NUL, so it could pass for a text file."""
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for text in pages:
        stream = f"BT /F 12 Tf 72 700 Td ({text}) Tj ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources{font}"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF\n".encode()


def docx(body):
    namespace = f"{_OPEN_XML}/wordprocessingml/2006/main"
    document = f'<document xmlns="{namespace}"><body>{body}</body></document>'
    return zipped({"word/document.xml": document})


def paragraph(text):
    return f"<p><r><t>{text}</t></r></p>"


def xlsx(**sheets):
    """Each sheet maps the names of cells, such as B2, to text or numbers."""
    listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
    targets = {name: ("worksheet", f"worksheets/{name}.xml") for name in sheets}
    return zipped(
        {
            "_rels/.rels": _relations({"book": ("officeDocument", "xl/workbook.xml")}),
            "xl/workbook.xml": f'<workbook xmlns:r="{_RELATION}"><sheets>{listed}</sheets></workbook>',  # noqa: E501
            "xl/_rels/workbook.xml.rels": _relations(targets),
        }
        | {f"xl/worksheets/{name}.xml": _sheet(cells) for name, cells in sheets.items()}
    )


def _relations(targets):
    rows = (
        f'<Relationship Id="{name}" Type="{_RELATION}/{kind}" Target="{target}"/>'
        for name, (kind, target) in targets.items()
    )
    return f"<Relationships>{''.join(rows)}</Relationships>"


def _sheet(cells):
    rows = "".join(f"<row>{_cell(name, value)}</row>" for name, value in cells.items())
    return f"<worksheet><sheetData>{rows}</sheetData></worksheet>"


def _cell(name, value):
    kind = "n" if not isinstance(value, str) else "e" if value.startswith("#") else "str"
    return f'<c r="{name}" t="{kind}"><v>{value}</v></c>'

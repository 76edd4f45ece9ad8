"""What a web page shows, as Markdown."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bs4 import BeautifulSoup

# Only what is never content. A guess at where "the article" is would lose text without a word.
_UNSEEN = "script, style, template, svg, canvas, iframe, nav, [role=navigation]"


def page_text(html: str) -> str:
    """The title and the body. Empty if the body shows nothing."""
    page = _parsed(html)
    for element in page.select(_UNSEEN):
        element.decompose()
    title = page.title.extract().get_text().strip() if page.title else ""
    body = _converted(page)
    return f"Title: {title}\n\n{body}" if title and body else body


def markdown(html: str) -> str:
    return _converted(_parsed(html))


def _parsed(html: str) -> "BeautifulSoup":
    from bs4 import BeautifulSoup

    return BeautifulSoup(html, "html.parser")


def _converted(page: "BeautifulSoup") -> str:
    from markdownify import MarkdownConverter

    for image in page.find_all("img"):
        image.replace_with(f"[Image: {image['alt']}]" if image.get("alt") else "")
    for link in page.find_all("a", href=re.compile(r"^(#|data:|javascript:)")):
        link.unwrap()
    converter = MarkdownConverter(
        heading_style="atx",
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
        sup_symbol="<sup>",  # Or 10² would read as 102.
        sub_symbol="<sub>",
    )
    return str(converter.convert_soup(page)).strip()

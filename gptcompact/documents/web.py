"""What a web page shows, as Markdown."""

import re
from html import unescape

from gptcompact.text import squeeze

# Only what is never content. A guess at where "the article" is would lose text without a word.
_LEFT_OUT = ["svg", "canvas", "iframe", "nav", "[role=navigation]"]
_TITLE = re.compile(r"<title[^<>]*+>([^<]++)", re.IGNORECASE)


def page_text(html: str) -> str:
    """The title and the body. Empty if the body shows nothing."""
    title, body = _TITLE.search(html), markdown(html)
    return f"Title: {squeeze(unescape(title[1]))}\n\n{body}" if title and body else body


def markdown(html: str) -> str:
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

    options = ConversionOptions(
        preprocessing=PreprocessingOptions(enabled=False),
        exclude_selectors=_LEFT_OUT,
        extract_metadata=False,
        inline_data_media="alt_text_only",
        compact_tables=True,
        sup_symbol="<sup>",  # Or 10² would read as 102.
        sub_symbol="<sub>",
    )
    return (convert(html, options).content or "").strip()

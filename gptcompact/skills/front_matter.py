"""Split a Markdown file into its front matter and its body.

No YAML parser is used: real skills have unquoted colons, which YAML forbids, and only plain
strings at the top level are wanted.
"""

import re

from gptcompact.text import encodable, squeeze

_FENCED = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n(?:[ \t].*)?$)*)", re.MULTILINE)
_BLOCK_MARK = re.compile(r"[|>][-+\d]*[ \t]*(#.*)?\n")
_SINGLE_QUOTED = re.compile(r"'((?:[^']|'')*)'(\s+#.*)?")
_DOUBLE_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"(\s+#[^\n]*)?', re.DOTALL)
_ESCAPE = re.compile(
    r"\\(?:(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5})|(\n[ \t]*)|(.))", re.DOTALL
)


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """Names are in lower case, and each value is one line."""
    text = text.replace("\r\n", "\n").strip()
    if not (fenced := _FENCED.match(text)):
        return {}, text
    pairs = _FIELD.findall(fenced[1])
    fields = {name.lower(): squeeze(_scalar(value.strip())) for name, value in pairs}
    return fields, text[fenced.end() :].strip()


def _scalar(value: str) -> str:
    if mark := _BLOCK_MARK.match(value + "\n"):
        return value[mark.end() :]
    if quoted := _SINGLE_QUOTED.fullmatch(value):
        return quoted[1].replace("''", "'")
    if quoted := _DOUBLE_QUOTED.fullmatch(value):
        return encodable(_ESCAPE.sub(_unescaped, quoted[1]))
    return value


def _unescaped(escape: re.Match[str]) -> str:
    code, line_break, letter = escape.groups()
    if code:
        return chr(int(code[1:], 16))
    return "" if line_break else " " if letter in "nrt_NLP" else letter

"""Rank tools by the words that a query shares with their names and descriptions."""

from collections.abc import Sequence
from math import log

from gptcompact.mcp.values import RemoteTool
from gptcompact.search.words import fold, indexed_words, root, words

_NAME_WEIGHT = 3
_NEAR_BEST = 0.5  # A tool that scores less than this share of the best is not worth its schema.


def matching_tools(query: str, tools: Sequence[RemoteTool]) -> list[RemoteTool]:
    """The good matches, best first. A rare word counts for more than a common one."""
    if exact := [tool for tool in tools if query in (tool.id, tool.name)]:
        return exact
    names = [_roots(tool.id) for tool in tools]
    texts = [name | _roots(tool.description) for name, tool in zip(names, tools, strict=True)]
    scores = [0.0] * len(tools)
    for word in sorted(_roots(query)):
        holders = [number for number, text in enumerate(texts) if word in text]
        for number in holders:
            weight = _NAME_WEIGHT if word in names[number] else 1
            scores[number] += weight * log(1 + len(tools) / len(holders))
    bar = max(scores, default=0) * _NEAR_BEST
    good = [number for number, score in enumerate(scores) if score > bar]
    return [tools[n] for n in sorted(good, key=lambda n: (-scores[n], len(names[n])))]


def _roots(text: str) -> set[str]:
    return set(map(root, words(fold(indexed_words(text, fold(text))))))

"""What a query asks for. It is always plain text: no character in it is an operator."""

import re
from dataclasses import dataclass

from gptcompact.search.english import ASKING, FORMS, STOP_WORDS
from gptcompact.search.pages import OVERLAP
from gptcompact.search.words import fold, is_unspaced, root, words

MAX_CHARS = 2_000
MAX_TERMS = 32
_MAX_LITERALS = 4
_QUOTED = re.compile(r'"([^"]+)"|“([^“”]+)”|`([^`]+)`')
_CODE_SHAPE = re.compile(r"\w[_./:\\@=]+\w|[a-z][A-Z]|[A-Za-z]-?\d|\d-?[A-Za-z]{3}|^--\w")
_AROUND = "\"'`“”()[]{}<>,.;:!?"
_SHORTEST_PREFIX, _LONGEST_PREFIX = 4, 7


@dataclass(frozen=True, slots=True)
class Term:
    """One word of a query, in the forms that it is searched for."""

    word: str
    forms: tuple[str, ...]  # The word and its irregular relatives.
    roots: tuple[str, ...]  # How they start.

    @classmethod
    def of(cls, word: str) -> "Term":
        forms = tuple(FORMS.get(word) or FORMS.get(word.removesuffix("s")) or [word])
        return cls(word, forms, tuple(dict.fromkeys(map(root, forms))))

    @property
    def prefix(self) -> str:
        """Words that start so are probably related. Empty if too many others start so too."""
        stem = root(self.word)[:_LONGEST_PREFIX]
        return (
            stem
            if len(stem) >= _SHORTEST_PREFIX and self.word.isalpha() and not is_unspaced(stem)
            else ""
        )


@dataclass(frozen=True, slots=True)
class Query:
    """A query, taken apart into words and exact texts."""

    text: str
    words: tuple[str, ...]
    terms: tuple[Term, ...]
    literals: tuple[str, ...]  # Quoted phrases and the names of code, folded.

    @classmethod
    def of(cls, text: str) -> "Query":
        text = text.strip()[:MAX_CHARS].encode("utf-8", "replace").decode()
        found = words(fold(text))
        kept = telling(found) or found
        terms = tuple(map(Term.of, list(dict.fromkeys(kept))[:MAX_TERMS]))
        return cls(text, tuple(found), terms, literals(text))

    @property
    def phrase(self) -> str:
        """The query as exact text."""
        return _probe(self.text)


def telling(found: list[str]) -> list[str]:
    content = [word for word in found if word not in STOP_WORDS]
    return [word for word in content if word not in ASKING] or content


def literals(text: str) -> tuple[str, ...]:
    quoted = ["".join(groups) for groups in _QUOTED.findall(text)]
    tokens = (token.strip(_AROUND) for token in _QUOTED.sub(" ", text).split())
    names = [token for token in tokens if len(token) > 3 and _CODE_SHAPE.search(token)]
    return tuple(dict.fromkeys(filter(None, map(_probe, quoted + names))))[:_MAX_LITERALS]


def _probe(text: str) -> str:
    """Of a long text only the start is sure to lie within one passage."""
    return " ".join(fold(text[:OVERLAP]).split())

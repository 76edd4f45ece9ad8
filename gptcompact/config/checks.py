"""Checks of single values. Each returns the value in its final form, or raises ValueError."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike
from typing import Any, get_args

from gptcompact.text import suggestion

Check = Callable[[Any], Any]
LEAST_WINDOW = 256
_LEAST_SHARE = 0.1
_TOO_LARGE = 1e9
_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*([km]?)")
_LONGEST_SIZE = 20  # Characters.


@contextmanager
def under(key: object) -> Iterator[None]:
    """Put the key's name before any complaint about its value."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None


def text(value: Any) -> str:
    if not isinstance(value, str | PathLike) or "\0" in str(value):
        raise ValueError(f"{value!r} is not text in quotes")
    return str(value)


def command(value: Any) -> str:
    if not text(value).strip():
        raise ValueError("it is empty. Give a command")
    return text(value)


def switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"{value!r} is not true or false")
    return value


def whole_number(value: Any) -> int:
    with suppress(ValueError):
        if 0 < (number := int(str(value))) < _TOO_LARGE:
            return number
    raise ValueError(f"{value!r} is not a whole number above 0")


def amount(value: Any) -> float:
    with suppress(ValueError):
        if 0 < (number := float(str(value))) < _TOO_LARGE:
            return number
    raise ValueError(f"{value!r} is not a number above 0")


def token_count(value: Any) -> int:
    """Reads 8000, 8,000, 32k and 1m."""
    found = _SIZE.fullmatch(
        re.sub(r"[,_](?=\d{3})", "", str(value).strip().lower())[:_LONGEST_SIZE]
    )
    tokens = int(float(found[1]) * {"": 1, "k": 1_000, "m": 1_000_000}[found[2]]) if found else 0
    if not 0 < tokens < _TOO_LARGE:
        raise ValueError(f"{value!r} is not a number of tokens such as 8000 or 32k")
    return tokens


def cap(value: Any) -> int:
    """A number of tokens, or 0 for none."""
    return 0 if str(value) == "0" else token_count(value)


def window_size(value: Any) -> int:
    if (tokens := token_count(value)) < LEAST_WINDOW:
        raise ValueError(f"a window needs at least {LEAST_WINDOW} tokens; did you mean {tokens}k?")
    return tokens


def share(value: Any) -> float:
    """Reads 0.8, 80 and 80%."""
    with suppress(ValueError):
        number = float(str(value).removesuffix("%"))
        number = number / 100 if number > 1 else number
        if _LEAST_SHARE <= number <= 1:
            return number
    raise ValueError(f"{value!r} is not a share from 10% to 100%")


def one_of(choices: Any) -> Check:
    """The check for a Literal of lower-case words."""
    words = get_args(choices)

    def check(value: Any) -> str:
        word = str(value).lower()
        if word not in words:
            listed = ", ".join(words)
            raise ValueError(f"{value!r} is not one of {listed}.{suggestion(word, words)}")
        return word

    return check


def level(value: Any) -> str:
    """Any one word, as providers differ in the levels of effort that they take."""
    if not text(value).isalpha():
        raise ValueError(f"{value!r} is not a level such as low, medium or high")
    return text(value).lower()


def table(value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError("it must be a table of names and values")
    return value


def list_of(check: Check) -> Check:
    def check_all(value: Any) -> tuple[Any, ...]:
        if not isinstance(value, list | tuple):
            raise ValueError("it must be a list, in square brackets")
        return tuple(map(check, value))

    return check_all


def table_of(check: Check) -> Check:
    def check_all(value: Any) -> dict[str, Any]:
        checked = {}
        for name, item in table(value).items():
            with under(name):
                checked[text(name)] = check(item)
        return checked

    return check_all


def word(value: Any) -> str:
    """An argument, a variable or a header, where people leave the quotes off a number."""
    return json.dumps(value) if isinstance(value, int | float) else text(value)


def schema(value: Any) -> Any:
    """Only its outward form: the library that knows the rest is loaded when a turn needs it."""
    if not isinstance(value, dict):
        raise ValueError('a JSON Schema is an object, such as {"type": "array"}')
    return json_value(value)


def json_value(value: Any) -> Any:
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError):
        raise ValueError(f"JSON has no form for {value!r}") from None

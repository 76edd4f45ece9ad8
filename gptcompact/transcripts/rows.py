"""JSON objects that know where they stood, so that every error can say where."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from gptcompact.errors import Failure

MAX_DEPTH = 100

T = TypeVar("T")
_TYPE_NAMES = {str: "text", list: "a list", int: "a number", Mapping: "an object"}
TOO_DEEP = f"The transcript is nested more than {MAX_DEPTH} levels deep. Remove the deepest part."


@dataclass(frozen=True, slots=True)
class Row:
    """A JSON object with typed fields. One that is absent or null counts as empty."""

    data: Mapping[str, Any]
    where: str

    @classmethod
    def of(cls, value: Any, where: str) -> "Row":
        if not isinstance(value, dict) and not isinstance(value, Mapping):  # The first is quicker.
            raise cls({}, where).malformed("expected an object")
        return cls(value, where)

    def get(self, key: str) -> Any:
        return self.data.get(key)

    def text(self, key: str) -> str:
        return self._typed(key, str) or ""

    def number(self, key: str) -> int:
        return self._typed(key, int) or 0

    def values(self, key: str) -> list[Any]:
        return self._typed(key, list) or []

    def child(self, key: str) -> "Row":
        return Row(self._typed(key, Mapping) or {}, self.where)  # type: ignore[type-abstract]

    def children(self, key: str) -> list["Row"]:
        return [Row.of(value, self.where) for value in self.values(key)]

    def malformed(self, problem: str) -> Failure:
        return Failure(f"Cannot read {self.where} of the transcript: {problem}. Mend or remove it.")

    def _typed(self, key: str, kind: type[T]) -> T | None:
        value = self.data.get(key)
        if value is None or isinstance(value, kind):
            return value
        raise self.malformed(f"{key!r} must be {_TYPE_NAMES[kind]}")


def numbered(values: Iterable[Any]) -> list[Row]:
    return [Row.of(value, f"index {index}") for index, value in enumerate(values)]


def check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        # Keyed by identity, since a caller's own objects may hold one another many times over.
        nested = {id(item): item for item in level if isinstance(item, dict | list)}.values()
        if not nested:
            return
        level = [v for item in nested for v in (item.values() if isinstance(item, dict) else item)]
    raise Failure(TOO_DEEP)

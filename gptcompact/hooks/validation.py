"""Check a model's answer against a JSON Schema."""

import json
import re
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from gptcompact.errors import Failure, UsageFailure
from gptcompact.messages import Json
from gptcompact.text import one_line

_FENCED = re.compile(r"^```[ \t]*(?:json)?\s*$", re.MULTILINE | re.IGNORECASE)
_NOTHING_ELSE: Registry[Any] = Registry()  # Without it, a `$ref` to an address would be fetched.
_MOST_PROBLEMS = 5
_PROBLEM_WIDTH = 300
_VALUE_WIDTH = 60


class Schema:
    """A JSON Schema. Raises UsageFailure if it is invalid, or refers to anything outside it."""

    def __init__(self, schema: Json) -> None:
        named = isinstance(schema.get("$schema"), str)
        draft = validator_for(schema if named else {}, Draft202012Validator)
        try:
            draft.check_schema(schema)
            root = specification_with(draft.META_SCHEMA["$schema"]).create_resource(schema)
            _resolve_references(root, _NOTHING_ELSE.resolver_with_root(root))
        except SchemaError as error:
            raise UsageFailure(f"The schema is not valid: {_described(error)}") from None
        except RecursionError:
            raise UsageFailure("The schema is nested too deeply. Flatten it.") from None
        self._validator = draft(schema, registry=_NOTHING_ELSE, format_checker=draft.FORMAT_CHECKER)

    def fitting_json(self, answer: str) -> str:
        """The answer's value as one line of JSON. Raises ValueError, saying what is wrong."""
        try:
            value = _parse(answer)
            line = json.dumps(value, ensure_ascii=False, allow_nan=False)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"it is not one JSON value ({error}).") from None
        try:
            errors = list(islice(self._validator.iter_errors(value), _MOST_PROBLEMS))
        except Exception as error:  # Such as a `$ref` to itself. Nothing may pass unchecked.
            cause = one_line(repr(error), _PROBLEM_WIDTH)
            raise Failure(f"The schema could not be applied: {cause}. Check its `$ref`s.") from None
        if errors:
            raise ValueError(" ".join(_described(best_match([error])) for error in errors))
        return line


def _parse(answer: str) -> Any:
    """Models like to put the value in a block of code, with some words around it."""
    parts = _FENCED.split(answer)
    return json.loads(parts[1] if len(parts) == 3 else answer, strict=False)


def _resolve_references(resource: Resource[Any], resolver: Any) -> None:
    reference = isinstance(resource.contents, dict) and resource.contents.get("$ref")
    try:
        if isinstance(reference, str):
            resolver.lookup(reference)
    except (Unresolvable, ValueError, TypeError):
        raise UsageFailure(
            f"The schema refers to {reference}, which is not in it. "
            "Other files and addresses are never read; copy that part into `$defs`."
        ) from None
    for part in resource.subresources():
        _resolve_references(part, resolver.in_subresource(part))


def _described(error: ValidationError | SchemaError) -> str:
    value = repr(error.instance)  # A long one would push the complaint out of sight.
    message = error.message.replace(value, one_line(value, _VALUE_WIDTH), 1)
    return f"At {error.json_path}, {one_line(message, _PROBLEM_WIDTH)}."

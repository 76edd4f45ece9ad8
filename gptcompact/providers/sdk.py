"""Import the openai SDK without the hundreds of response types that this program never uses.

They are half of a piped prompt's time. Each package under `openai.types` only re-exports its
modules, so here it starts empty and loads a name when that is first asked for.
"""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

_TYPES = "openai.types"


class _OnDemand(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        def load(name: str) -> Any:
            with suppress(ImportError, AttributeError):  # As a rule, `FooBar` is in `foo_bar`.
                home = re.sub(r"(?<=.)(?=[A-Z])", "_", name).lower()
                return getattr(import_module(f"{module.__name__}.{home}"), name)
            vars(module).pop("__getattr__", None)
            SourceFileLoader.exec_module(self, module)
            return getattr(module, name)

        vars(module)["__getattr__"] = load


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(_TYPES) else None
        if spec and spec.submodule_search_locations and type(spec.loader) is SourceFileLoader:
            spec.loader = _OnDemand(name, spec.loader.path)
        return spec


def defer_types() -> None:
    """This changes how the whole process imports `openai`, so only the command calls it."""
    sys.meta_path.insert(0, _Finder())

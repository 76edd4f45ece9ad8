"""Import the openai SDK without the hundreds of response types that this program never uses.

They are half of a piped prompt's time. `openai.lib` and each package under `openai.types` only
re-export their modules, so here each starts empty and loads a name when that is first asked for.
"""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

_DEFERRED = re.compile(r"openai\.(lib|types\b.*)")
# As a rule, `FooBar` is in `foo_bar`. These are not, and `import openai` asks for them.
_HOMES = dict.fromkeys(("pydantic_function_tool", "pydantic_responses_function_tool"), "_tools")


class _OnDemand(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        def load(name: str) -> Any:
            with suppress(ImportError, AttributeError):
                home = _HOMES.get(name) or re.sub(r"(?<=.)(?=[A-Z])", "_", name).lower()
                found = import_module(f"{module.__name__}.{home}")
                return found if home == name else getattr(found, name)
            vars(module).pop("__getattr__", None)
            SourceFileLoader.exec_module(self, module)
            return getattr(module, name)

        vars(module)["__getattr__"] = load


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if _DEFERRED.fullmatch(name) else None
        if spec and spec.submodule_search_locations and type(spec.loader) is SourceFileLoader:
            spec.loader = _OnDemand(name, spec.loader.path)
        return spec


def defer_types() -> None:
    """This changes how the whole process imports `openai`, so only the command calls it."""
    sys.meta_path.insert(0, _Finder())

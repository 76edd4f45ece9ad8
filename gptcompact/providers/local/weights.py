"""Finding a model's GGUF file, on disk or on Hugging Face."""

import io
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gptcompact.errors import Failure, UsageFailure
from gptcompact.events import Ask, Emit, Progress, Question, Refusal
from gptcompact.text import CAUSE_CHARS, one_line

DEFAULT = "unsloth/Qwen3.5-4B-GGUF:Q4_K_M"
_USUAL_QUANTS = ("Q4_K_M", "Q4_K_S", "Q4_0", "Q5_K_M", "Q8_0")
_REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::([\w.-]+))?")
_SHARD = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")
_HEADER_BYTES = 1 << 20
_LOOKUP_SECONDS = 20


@dataclass(frozen=True)
class Repository:
    """A model on Hugging Face, and the quantization that is wanted."""

    name: str
    quant: str = ""

    def __str__(self) -> str:
        return f"{self.name}:{self.quant}" if self.quant else self.name


def locate(name: str) -> Path | Repository:
    """What follows `local/`. It is checked as far as that takes no request."""
    found = _REPOSITORY.fullmatch(name or DEFAULT)
    if found and not name.lower().endswith(".gguf"):
        return Repository(found[1], found[2] or "")
    file = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111  Path's raises for "~nobody".
    trained_window(file)
    return file


def trained_window(file: Path) -> int | None:
    """llama.cpp would reserve memory for a larger window, and then not use it."""
    try:
        with file.open("rb") as stream:
            header = stream.read(_HEADER_BYTES)
    except OSError as problem:
        raise UsageFailure(
            f"Cannot read {file}: {problem.strerror}."
            " Write local/PATH.gguf, local/OWNER/REPO[:QUANT], or local for the default model."
        ) from None
    if not header.startswith(b"GGUF"):
        raise UsageFailure(f"{file} is no GGUF file. Give a model in that format.")
    found = re.search(rb"\.context_length\x04\0\0\0(.{4})", header, re.DOTALL)  # A key, a uint32.
    return int.from_bytes(found[1], "little") if found else None


def files_of_quant(names: Iterable[str], quant: str) -> list[str]:
    """The files of one quantization: a single file, or all the shards of a large one."""
    models = [n for n in names if n.lower().endswith(".gguf") and "mmproj" not in n.lower()]
    models.sort(key=lambda name: (len(name), name))
    for wanted in [quant] if quant else _USUAL_QUANTS:
        pattern = rf"(?i)(^|[-_./]){re.escape(wanted)}([-.]|$)"
        if first := next((name for name in models if re.search(pattern, name)), None):
            return _with_shards(first, models)
    return _with_shards(models[0], models) if models and not quant else []


def _with_shards(first: str, models: list[str]) -> list[str]:
    shards = [name for name in models if _SHARD.sub("", name) == _SHARD.sub("", first)]
    total = _SHARD.search(first)
    return shards if not total or len(shards) == int(total[1]) else []


def fetch(repository: Repository, ask: Ask, emit: Emit) -> Path:
    """The file in Hugging Face's cache, downloaded with the user's consent if it is not there."""
    from httpx2 import HTTPError
    from huggingface_hub import constants, logging

    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    folder = Path(constants.HF_HUB_CACHE, f"models--{repository.name.replace('/', '--')}")
    for snapshot in sorted(folder.glob("snapshots/*")):
        names = [str(file.relative_to(snapshot)) for file in snapshot.rglob("*") if file.is_file()]
        if cached := files_of_quant(names, repository.quant):
            return snapshot / cached[0]
    try:
        return _download(repository, ask, emit)
    except (OSError, ValueError, RuntimeError, HTTPError) as problem:
        raise Failure(
            f"Cannot download {repository.name}: {one_line(str(problem), CAUSE_CHARS).rstrip('.')}."
            " Check the name, the network and the free space; a gated model needs HF_TOKEN."
        ) from None


def _download(repository: Repository, ask: Ask, emit: Emit) -> Path:
    from huggingface_hub import constants, hf_hub_download, model_info

    emit(Progress(f"Looking up {repository.name}"))
    info = model_info(repository.name, files_metadata=True, timeout=_LOOKUP_SECONDS)
    sizes = {file.rfilename: file.size or 0 for file in info.siblings or ()}
    if not (names := files_of_quant(sizes, repository.quant)):
        has = one_line(", ".join(name for name in sizes if name.endswith(".gguf")), CAUSE_CHARS)
        raise UsageFailure(
            f"{repository.name} has no {repository.quant} file, only {has}. Name one as :QUANT."
            if has
            else f"{repository.name} has no GGUF files. Look for a repository ending in -GGUF."
        )
    size = f"{sum(sizes[name] for name in names) / 1e9:.1f} GB"
    detail = f"{', '.join(names)}\nfrom {repository.name} into {constants.HF_HUB_CACHE}"
    if isinstance(ask(Question(f"Download {size} from Hugging Face?", detail)), Refusal):
        raise Failure(
            f"{repository} ({size}) was not downloaded. Agree to it in a terminal or with --yes,"
            " or give a file that you have: -m local/PATH.gguf"
        )
    files = [
        hf_hub_download(repository.name, name, tqdm_class=_progress(name, sizes[name], emit))
        for name in names
    ]
    return Path(files[0])


def _progress(name: str, size: int, emit: Emit) -> type[Any]:
    """A progress bar that draws nothing and emits events."""
    from tqdm import tqdm  # type: ignore[import-untyped]

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            options |= {"file": io.StringIO(), "disable": False, "mininterval": 1}
            super().__init__(*args, **options)

        def display(self, *_: Any, **__: Any) -> None:
            emit(
                Progress(f"Downloading {name}: {self.n / max(size, 1):.0%} of {size / 1e9:.1f} GB")
            )

    return Bar

"""Embedded models. llama.cpp runs for real, on a model of a few set weights."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from gptcompact.config import ModelChoice
from gptcompact.errors import Failure, UsageFailure
from gptcompact.events import Notice, Progress, Refusal, TextDelta
from gptcompact.messages import Message, Usage
from gptcompact.providers import Limits, Overflow, ProviderError, Request
from gptcompact.providers.local import model as local_model
from gptcompact.providers.local import weights
from tests.support.bench import HELLO
from tests.support.tiny_model import TRAINED, write_model

hub = pytest.importorskip("huggingface_hub")
pytest.importorskip("xllamacpp")


@pytest.fixture
def file():
    return write_model(Path("my model.gguf").absolute())


def test_a_local_model_chats_quietly_behind_a_key(bench, file, capfd, monkeypatch):
    monkeypatch.setattr(local_model, "TINY_REPLY", 5)
    model = bench.connect("local/my model.gguf", url="")
    assert (model.choice, model.label) == (ModelChoice(f"local/{file}"), "local/my model")
    assert (model.is_local, model.single_slot, model.price(Usage())) == (True, True, None)
    assert not bench.events
    assert bench.limits(model) == Limits(TRAINED, TRAINED, "server")
    assert bench.events == [Progress("Loading my model.gguf")]
    response = bench.ask(model)
    assert (response.message.content, response.finish) == ("aaaaa", "stop")
    assert "stopped at 5 tokens" in bench.events[-1].text
    assert not model.takes_tools
    with pytest.raises(HTTPError, match="401"):
        build_opener(ProxyHandler({})).open(f"{model._endpoint.url}/chat/completions", b"{}")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("variable", "served"), [("", TRAINED), ("256", 256)])
def test_an_overstated_window_meets_a_real_overflow(bench, file, monkeypatch, variable, served):
    monkeypatch.setenv("GPTCOMPACT_LOCAL_WINDOW", variable)
    model = bench.connect(f"local/{file}", window=10**8, url="")
    assert bench.limits(model).window == 10**8
    with pytest.raises(Overflow) as caught:
        bench.ask(model, messages=[Message("user", "word " * 200)])
    assert caught.value.limit == served


def test_a_model_outlives_an_interrupt_and_a_crash(bench, file):
    def interrupt(event):
        if isinstance(event, TextDelta):
            raise KeyboardInterrupt

    model = bench.connect(f"local/{file}", url="")
    with pytest.raises(KeyboardInterrupt):
        model.ask(Request(HELLO), interrupt)
    assert bench.ask(model, max_tokens=2).message.content == "aa"
    process = model._engine._process
    process.kill()
    process.wait()
    assert bench.ask(model, max_tokens=2).message.content == "aa"


def test_the_server_ends_when_the_program_is_killed(file):
    program = (
        "import os, pathlib, subprocess, sys, tempfile;"
        "from gptcompact.providers.local.engine import Engine;"
        "tempfile.TemporaryFile = lambda: sys.stderr;"  # So that the server holds our pipe open.
        "engine = Engine(pathlib.Path(sys.argv[1]), 256); engine.url(); os.kill(os.getpid(), 9)"
    )
    ended = subprocess.run([sys.executable, "-c", program, file], capture_output=True, timeout=60)
    assert ended.returncode == -signal.SIGKILL


def test_a_damaged_file_is_one_clear_error(bench, file):
    os.truncate(file, file.stat().st_size // 2)
    cause = "corrupt|Failed to init"  # On a busy machine, the first may be logged too late.
    with pytest.raises(ProviderError, match=rf"could not load .*model\.gguf: .*({cause}).*whole"):
        bench.limits(bench.connect(f"local/{file}", url=""))


@pytest.mark.parametrize(
    ("name", "text"),
    [("gone.gguf", "No such file"), ("a/b.gguf", "No such file"), ("notes.txt", "no GGUF file")],
)
def test_a_wrong_path_is_refused_at_once(bench, name, text):
    Path("notes.txt").write_text("Notes")
    with pytest.raises(UsageFailure, match=text):
        bench.connect(f"local/{name}", url="")


def test_a_missing_extra_is_named(bench, monkeypatch):
    monkeypatch.setattr(local_model, "find_spec", lambda _: None)
    with pytest.raises(UsageFailure, match=r"\[local\]"):
        bench.connect("local", url="")


def test_the_trial_model_serves_last_and_says_what_it_is(bench, file, monkeypatch):
    monkeypatch.setenv("GPTCOMPACT_TRIAL_MODEL", str(file))
    assert bench.reconnect(ModelChoice()).choice.name == f"local/{file}"
    assert ["toy" in notice.text for notice in bench.seen(Notice)] == [True]
    monkeypatch.setenv("GROQ_API_KEY", "key")
    assert bench.reconnect(ModelChoice()).label.startswith("groq/")


SHARDS = ["Q6_K/m-Q6_K-00001-of-00002.gguf", "Q6_K/m-Q6_K-00002-of-00002.gguf"]
FILES = ["README.md", "mmproj-F16.gguf", "m-BF16.gguf", "m-Q8_0.gguf", "m-Q4_K_M.gguf", *SHARDS]


@pytest.mark.parametrize(
    ("names", "quant", "chosen"),
    [
        (FILES, "", ["m-Q4_K_M.gguf"]),
        (FILES, "q8_0", ["m-Q8_0.gguf"]),
        (FILES, "Q6_K", SHARDS),
        (FILES[:-1], "Q6_K", []),
        (FILES, "F16", []),
        (["only.gguf"], "", ["only.gguf"]),
    ],
)
def test_a_repositorys_files_are_chosen_by_quantization(names, quant, chosen):
    assert weights.files_of_quant(names, quant) == chosen


@pytest.fixture
def downloads(monkeypatch, tmp_path):
    """Stands in for Hugging Face, and lists what was downloaded."""

    def info(repository, **_):
        return SimpleNamespace(siblings=[SimpleNamespace(rfilename=f, size=2e9) for f in FILES])

    def download(repository, name, tqdm_class):
        folder = tmp_path / f"models--{repository.replace('/', '--')}" / "snapshots" / "1"
        folder.mkdir(parents=True)
        tqdm_class(total=2e9, initial=1e9).close()
        made.append(name)
        return write_model(folder / name)

    made = []
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(hub, "model_info", info)
    monkeypatch.setattr(hub, "hf_hub_download", download)
    return made


def test_nothing_is_downloaded_without_consent(bench, downloads):
    with pytest.raises(Failure, match=r"2\.0 GB.*not downloaded.*local/PATH"):
        bench.limits(bench.reconnect(ModelChoice("local"), ask=lambda _: Refusal()))
    with pytest.raises(UsageFailure, match=r"no Q2 file, only .*Q8_0"):
        bench.limits(bench.reconnect(ModelChoice("local/owner/repo:Q2")))
    assert downloads == []


def test_a_download_shows_progress_and_happens_once(bench, downloads):
    model = bench.reconnect(ModelChoice("local/owner/repo"), ask=lambda _: "yes")
    assert bench.limits(model).window == TRAINED
    assert Progress("Downloading m-Q4_K_M.gguf: 50% of 2.0 GB") in bench.events
    assert bench.limits(bench.reconnect(model.choice)).window == TRAINED
    assert downloads == ["m-Q4_K_M.gguf"]

"""Install the programs, point each at the loopback server, and time them."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

ROOT = Path(__file__).resolve().parents[2]
PRODUCT, LLM, GPTME = "gptcompact", "llm", "gptme"

# A child's peak memory starts at its parent's, so a small process does the launching.
_STOPWATCH = """
import os, sys, time
start = time.perf_counter()
_, status, used = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print([time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss], file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""
_FEW_RUNS = 3
_RSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    @classmethod
    def medians(cls, rounds):
        """Each round has one cost for each job."""
        return [
            cls(median(c.seconds for c in costs), median(c.megabytes for c in costs))
            for costs in zip(*rounds, strict=True)
        ]


def install(folder):
    """Peers are installed once, and the product afresh. pip compiles the bytecode."""
    for name in (PRODUCT, LLM, GPTME):
        if not (folder / name / "bin" / "pip").exists():
            subprocess.run([sys.executable, "-m", "venv", folder / name], check=True)
        if name != PRODUCT and not (folder / name / "bin" / name).exists():
            _pip(folder / name, "install", name)
    shutil.rmtree(folder / "wheel", ignore_errors=True)
    _pip(folder / PRODUCT, "wheel", "--no-deps", "--wheel-dir", folder / "wheel", ROOT)
    _pip(folder / PRODUCT, "uninstall", "--yes", PRODUCT)
    _pip(folder / PRODUCT, "install", *(folder / "wheel").glob("*.whl"))


def _pip(environment, *arguments):
    _run([environment / "bin" / "pip", *arguments, "--disable-pip-version-check"])


def version(folder, name):
    code = f"from importlib.metadata import version; print(version({name!r}))"
    return _run([folder / name / "bin" / "python", "-I", "-c", code]).decode().strip()


def _run(command, **options):
    done = subprocess.run(command, capture_output=True, start_new_session=True, **options)
    if done.returncode:
        sys.exit(f"{command[-4:]} failed:\n{done.stderr.decode()[-2000:]}")
    return done.stdout


@dataclass(frozen=True)
class Bench:
    folder: Path  # Holds the environments.
    scratch: Path
    vocabulary: Path
    runs: int
    cpu: bool

    def program(self, name, server, like=None):
        """With a home of its own: empty, or a copy of another's conversations."""
        home = Path(mkdtemp(dir=self.scratch), "home")
        home.mkdir()
        if like:
            shutil.copytree(like.home / "conversations", home / "conversations")
        return Program(self, name, server, home)

    @property
    def few_runs(self):
        return min(self.runs, _FEW_RUNS)

    def tenfold(self, job, size):
        """The median costs of the job at this size, and at ten times as much."""
        rounds = [(job(size), job(10 * size)) for _ in range(self.few_runs)]
        return Cost.medians(rounds)

    def interleave(self, *jobs):
        """The median cost of each job, taking them in turn, after one round to warm up."""
        rounds = [[job() for job in jobs] for _ in range(self.runs + 1)]
        return Cost.medians(rounds[1:])


class Program:
    def __init__(self, bench, name, server, home):
        self.bench, self.server, self.home = bench, server, home
        self.path = bench.folder / name / "bin" / name
        self.work = home.with_name("work")
        self.work.mkdir()
        self.asking = {
            PRODUCT: ["chat", "-m", server.model],
            LLM: ["-m", "loopback"],
            GPTME: ["-n", "-m", f"local/{server.model}", "--tool-format", "tool"],
        }[name]
        model = {"model_id": "loopback", "model_name": server.model, "api_base": server.url}
        (home / "extra-openai-models.yaml").write_text(json.dumps([model]))

    @property
    def options(self):
        """Of the caller's environment only PATH is kept, so no key or setting can leak in."""
        environment = {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            **dict.fromkeys(("HOME", "GPTCOMPACT_HOME", "LLM_USER_PATH"), str(self.home)),
            "OPENAI_BASE_URL": self.server.url,
            "TIKTOKEN_CACHE_DIR": str(self.bench.vocabulary),
            "GPTME_CONTEXT_LENGTH": "128000",
            "GPTME_TELEMETRY_ENABLED": "false",
            "GPTME_TIKTOKEN_TIMEOUT": "0",  # It then estimates, and downloads no vocabulary.
            # A request for any other host ends at the loopback server, which refuses it.
            **dict.fromkeys(("http_proxy", "https_proxy"), self.server.root),
            "no_proxy": "127.0.0.1",
        }
        return {"cwd": self.work, "env": environment}

    def timed(self, *command):
        return [sys.executable, "-IS", "-c", _STOPWATCH, *map(str, (self.home / "cost", *command))]

    def last_cost(self):
        wall, cpu, memory = json.loads((self.home / "cost").read_text())
        return Cost(cpu if self.bench.cpu else wall, memory / _RSS_PER_MB)

    def run(self, *arguments, stdin="", shows="", path=None):
        """`shows` must be in its output, so that a run that did nothing cannot count."""
        command = self.timed(path or self.path, *arguments)
        output = _run(command, input=stdin.encode(), **self.options)
        assert shows.encode() in output, f"{arguments} did not print {shows!r}"
        return self.last_cost()

    def remove(self):
        shutil.rmtree(self.home.parent)

    def python(self, code, **options):
        return self.run("-c", code, path=self.path.with_name("python"), **options)

    def stored_megabytes(self):
        return sum(path.stat().st_size for path in self.home.glob("conversations/*/*")) / 2**20

    def ask(self, *arguments, stdin="Say hello.", shows=""):
        return self.run(*self.asking, *arguments, stdin=stdin, shows=shows)

"""Every setting, declared once. The keys, the flags and the reference all come from here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Literal, get_args

from gptcompact.config import arguments, checks, tables
from gptcompact.config.checks import list_of, one_of, table_of
from gptcompact.config.declare import built, setting
from gptcompact.config.tables import Api, HookCommand, McpServer, ProviderConfig
from gptcompact.messages import Json, Natural

Mode = Literal["auto", "model", "off"]
Strategy = Literal["auto", "rules", "resume"]


def _choices(words: object) -> str:
    return f"[{'|'.join(get_args(words))}]"


@dataclass(frozen=True)
class ModelChoice:
    """Which model, and where. A conversation remembers it. Empty fields are left to discovery."""

    name: str = ""
    base_url: str = ""
    api: Api | None = None
    context_window: Natural | None = None
    effort: str = ""
    max_reply: Natural | None = None
    options: Json = field(default_factory=dict)  # More fields for each request.


# Each field of a ModelChoice is also a setting. Only `name` is called otherwise there.
MODEL_SETTINGS = {"model" if f.name == "name" else f.name: f.name for f in fields(ModelChoice)}


@dataclass(frozen=True)
class Settings:
    """The settings of a run. Each field is a key, a flag, or both."""

    model: str = setting(
        "",
        checks.text,
        "The model. The provider is a known one, such as openai, anthropic, gemini, openrouter, "
        "ollama or local, or one from config.toml.",
        "-m --model [PROVIDER/]NAME",
    )
    base_url: str = setting(
        "", checks.text, "The address of any compatible server.", "--base-url URL"
    )
    api: Api | None = setting(None, one_of(Api), "The API to speak.", f"--api {_choices(Api)}")
    context_window: int | None = setting(
        None,
        checks.window_size,
        "Override the discovered window, such as 32k.",
        "--context-window N",
    )
    effort: str = setting(
        "",
        checks.level,
        "How hard the model reasons, such as low or high. `default` clears it.",
        "--effort LEVEL",
    )
    max_reply: int | None = setting(
        None, checks.cap, "The most tokens in a reply. 0 clears it.", "--max-reply N"
    )
    options: Json = setting(
        dict,
        table_of(checks.json_value),
        "Any other request field, such as temperature=0.2.",
        "-o --option KEY=VALUE",
        key=False,
        read=arguments.read_options,
        adds=True,
    )
    summary_model: str = setting(
        "", checks.text, "Writes the summaries; by default the chat model.", "--summary-model NAME"
    )
    system: str = setting("", checks.text, "Add this to the system prompt.", "-s --system TEXT")
    tools: bool = setting(
        True, checks.switch, "Offer no tool that touches the machine.", "--no-tools", key=False
    )
    allow: tuple[str, ...] = setting(
        (),
        list_of(checks.text),
        "Run without asking: shell:PREFIX, edit, read or mcp:SERVER.",
        "--allow RULE",
        adds=True,
    )
    sandbox: bool = setting(
        False,
        checks.switch,
        "Run commands and edits unasked, with no network and no writing outside this directory.",
        "--sandbox/--no-sandbox",
    )
    mcp_servers: Mapping[str, McpServer] = setting(
        dict,
        table_of(tables.mcp_server),
        "MCP servers whose tools the model may use.",
        "--mcp-config FILE",
        read=arguments.read_mcp_servers,
        adds=True,
    )
    schema: Json | None = setting(
        None,
        checks.schema,
        "Answer with one JSON value that fits this JSON Schema.",
        "--schema FILE|JSON",
        key=False,
        read=arguments.read_schema,
    )
    until_complete: bool = setting(
        False,
        checks.switch,
        "Go on until the model calls `complete`.",
        "--until-complete",
        key=False,
    )
    verify: str = setting(
        "",
        checks.command,
        "Like --until-complete, and CMD must also pass.",
        "--verify CMD",
        key=False,
    )
    max_steps: int | None = setting(
        None, checks.whole_number, "Stop after N requests, summaries included.", "--max-steps N"
    )
    max_cost: float | None = setting(
        None, checks.amount, "Stop before the run costs more US dollars.", "--max-cost USD"
    )
    max_parts: int = setting(
        25,
        checks.whole_number,
        "Read a large input or history in at most N parts.",
        "--max-parts N",
    )
    shell_timeout: float = setting(
        600, checks.amount, "Seconds for a `shell` call, `!command` or `--verify`."
    )
    compaction: Mode = setting(
        "auto", one_of(Mode), "Who decides when to compact.", f"--compaction {_choices(Mode)}"
    )
    strategy: Strategy = setting(
        "auto", one_of(Strategy), "auto, rules or resume: how a compaction writes its record."
    )
    threshold: float = setting(0.8, checks.share, "How full the context is when it is compacted.")
    context_ceiling: int = setting(
        272_000,
        checks.window_size,
        "The most of a window that is used, since some prices double above it.",
    )
    memory: bool = setting(
        False, checks.switch, "Know this directory's other conversations.", "--memory/--no-memory"
    )
    save: bool = setting(True, checks.switch, "Leave nothing on disk.", "--no-save", key=False)
    debug: bool = setting(
        False,
        checks.switch,
        "Log each request and response to a file, without keys.",
        "--debug",
        key=False,
    )
    providers: Mapping[str, ProviderConfig] = setting(
        dict, tables.providers, "New providers, and changes to known ones."
    )
    hooks: tuple[HookCommand, ...] = setting(
        (), list_of(built(HookCommand)), "Commands that run at events."
    )

    @property
    def choice(self) -> ModelChoice:
        return ModelChoice(**{name: getattr(self, key) for key, name in MODEL_SETTINGS.items()})

"""The known providers, and the ways in which their servers differ."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Literal

from gptcompact.config.tables import Api

SchemaForm = Literal["strict", "plain", "object", "none"]  # Each refusal leads to the next.


@dataclass(frozen=True)
class Dialect:
    """What a server takes. What it refuses is changed for the rest of the process."""

    tools: bool = True
    system_role: bool = True
    stream_options: bool = True
    short_ids: bool = False  # Call ids are nine letters or digits.
    schema: SchemaForm = "strict"
    extras: Mapping[str, Any] = field(default_factory=dict)
    # The reply's cap.
    max_tokens: str = "max_tokens"  # The parameter's name in Chat Completions; empty to send none.
    renamed: bool = False  # Its other name has been refused.
    largest_cap: int | None = None
    # The prompt cache.
    cache_key: str = ""  # The name of the parameter that groups requests for it, if any.
    cache_markers: bool = True
    # Images.
    images: bool = True
    images_in_results: bool = False
    left_out: frozenset[str] = frozenset()
    most_bytes: int = 50_000_000  # In a request with images.
    # Reasoning.
    nested_effort: bool = False  # It is `reasoning.effort` in Chat Completions.
    thought_summaries: bool = True
    summary_fields: Mapping[str, Any] = field(default_factory=dict)  # Ask for them in that API.
    takes_reasoning: bool = True
    signatures_refused: bool = False  # Only thoughts that were signed since then go back.
    needs_reasoning: bool = False  # Every reply has `reasoning_content`, if only an empty one.
    needs_signatures: bool = False  # Every reply's first call has a thought signature.


@dataclass(frozen=True)
class Preset:
    """A provider that is known by its name or its address."""

    name: str
    url: str = ""
    key_name: str = ""
    default: str = ""  # Only hosted providers have a default model.
    family: str = ""  # Matches the names of models that only this provider serves.
    catalogue: str = ""  # Its id in genai-prices.
    api: Api = "chat"
    dialect: Dialect = field(default_factory=Dialect)
    hosts: str = ""  # Matches the hosts of a cloud, where `url` is only the usual path.

    @property
    def hosted(self) -> bool:
        return bool(self.default)


_NEW_NAME = "max_completion_tokens"

OPENAI = Preset(
    "openai",
    "https://api.openai.com/v1",
    "OPENAI_API_KEY",
    default="gpt-6.2-sol",
    family=r"(ft:)?(gpt-\d|chatgpt-|o\d(-|$))",
    catalogue="openai",
    api="responses",
    dialect=Dialect(max_tokens=_NEW_NAME, cache_key="prompt_cache_key"),
)
ANTHROPIC = Preset(
    "anthropic",
    "https://api.anthropic.com/v1",
    "ANTHROPIC_API_KEY",
    default="claude-sonnet-5-6",
    family="claude-",
    catalogue="anthropic",
    api="messages",
    dialect=Dialect(max_tokens=_NEW_NAME, most_bytes=32_000_000),
)
GEMINI = Preset(
    "gemini",
    "https://generativelanguage.googleapis.com/v1beta/openai",
    "GEMINI_API_KEY",
    default="gemini-flash-latest",
    family="gemini-",
    catalogue="google",
    dialect=Dialect(
        needs_signatures=True,
        most_bytes=20_000_000,
        summary_fields={"extra_body": {"google": {"thinking_config": {"include_thoughts": True}}}},
    ),
)
OPENROUTER = Preset(
    "openrouter",
    "https://openrouter.ai/api/v1",
    "OPENROUTER_API_KEY",
    default="anthropic/claude-sonnet-5.6",
    catalogue="openrouter",
    dialect=Dialect(
        max_tokens=_NEW_NAME,
        cache_key="session_id",
        nested_effort=True,
        # On small windows OpenRouter would otherwise cut the middle of a long request.
        extras={"plugins": [{"id": "context-compression", "enabled": False}]},
    ),
)
DEEPSEEK = Preset(
    "deepseek",
    "https://api.deepseek.com",
    "DEEPSEEK_API_KEY",
    default="deepseek-flash",
    catalogue="deepseek",
    dialect=Dialect(needs_reasoning=True, schema="object"),
)
MISTRAL = Preset(
    "mistral",
    "https://api.mistral.ai/v1",
    "MISTRAL_API_KEY",
    default="mistral-medium-latest",
    catalogue="mistral",
    dialect=Dialect(stream_options=False, cache_key="prompt_cache_key", short_ids=True),
)
GROQ = Preset(
    "groq",
    "https://api.groq.com/openai/v1",
    "GROQ_API_KEY",
    default="openai/gpt-oss-120b",
    catalogue="groq",
    dialect=Dialect(max_tokens=_NEW_NAME),
)
XAI = Preset(
    "xai",
    "https://api.x.ai/v1",
    "XAI_API_KEY",
    default="grok-4.7",
    family="grok-",
    catalogue="x-ai",
    api="responses",
    dialect=Dialect(cache_key="prompt_cache_key"),
)
OLLAMA = Preset("ollama", "http://localhost:11434/v1", "OLLAMA_API_KEY")
LMSTUDIO = Preset("lmstudio", "http://localhost:1234/v1", "LM_API_TOKEN")
OTHER = Preset("", key_name="GPTCOMPACT_API_KEY")

# Every account has its own address in these, so they are known by that and have no prefix.
CLOUDS = (
    Preset(
        "azure",
        "/openai/v1",
        "AZURE_OPENAI_API_KEY",
        catalogue="azure",
        dialect=Dialect(max_tokens=_NEW_NAME),
        hosts=r"[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us)",
    ),
    *(
        Preset("bedrock", path, "AWS_BEARER_TOKEN_BEDROCK", catalogue="aws", hosts=hosts)
        for path, hosts in (
            ("/openai/v1", r"bedrock-runtime\.[\w-]+\.amazonaws\.com"),
            ("/v1", r"bedrock-mantle\.[\w-]+\.api\.aws"),
        )
    ),
)

# With several keys and no model named, the first of these wins.
_ALL = (OPENAI, ANTHROPIC, GEMINI, OPENROUTER, DEEPSEEK, MISTRAL, GROQ, XAI, OLLAMA, LMSTUDIO)
PRESETS = MappingProxyType({preset.name: preset for preset in _ALL})


def maker_of(model: str) -> Preset | None:
    return next((p for p in PRESETS.values() if p.family and re.match(p.family, model)), None)

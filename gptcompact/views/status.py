"""What fills the window, and what the conversation has cost."""

from collections import Counter

from gptcompact.config import Settings
from gptcompact.log.folder import DiskFolder
from gptcompact.log.gauge import Gauge, gauge_of
from gptcompact.log.reader import Log, log_name, read_newest
from gptcompact.messages import Json, Message, Usage
from gptcompact.text import dollars, plural
from gptcompact.tokens import estimate
from gptcompact.views.layout import show_table

_BAR_CELLS = 40
_GLYPHS = {"system": "█", "record": "▓", "dialogue": "▒", "tool output": "░", "free": "·"}


def stored_status(name: str, folder: DiskFolder, settings: Settings) -> Json:
    """It asks no provider and loads no vocabulary: the log holds what was last known."""
    log = read_newest(folder)
    gauge = gauge_of(log, log.state.tools, estimate, log.state.window or 0, settings.threshold)
    return status_data(name, str(folder.path / log_name(log.number)), log, gauge, settings)


def spending_data(spent: Usage, on_summaries: Usage) -> Json:
    return {
        "usage": {"input": spent.input, "cached": spent.cached, "output": spent.output},
        "cached_share": round(spent.cached / spent.input, 4) if spent.input else 0.0,
        "cost": spent.cost,
        "summary_cost": on_summaries.cost or (None if spent.cost is None else 0.0),
        "summary_tokens": on_summaries.input + on_summaries.output,
    }


def status_data(name: str, path: str, log: Log, gauge: Gauge, settings: Settings) -> Json:
    state = log.state
    parts = Counter({"system": gauge.tools})
    for message in log.messages:
        parts[_part(message)] += gauge.size([message])
    share = gauge.used / max(parts.total(), 1)  # The provider counts only the whole.
    return {
        "name": name,
        "model": state.model.name,
        "context_window": gauge.window or None,
        "tokens": gauge.used,
        "counts": "reported" if gauge.reported else "estimated",
        "parts": {part: round(tokens * share) for part, tokens in parts.items()},
        "compaction": settings.compaction,
        "until_compaction": max(gauge.threshold - gauge.used, 0)
        if gauge.window and settings.compaction != "off"
        else None,
        "compactions": state.compactions,
        "pins": len(state.pins),
        **spending_data(state.spent, state.spent_on_summaries),
        "log": path,
    }


def _part(message: Message) -> str:
    if message.kind == "record":
        return "record"
    return {"system": "system", "tool": "tool output"}.get(message.role, "dialogue")


def show_status(data: Json) -> str:
    window, used, left = data["context_window"], data["tokens"], data["until_compaction"]
    of_window = f" of {window:,} tokens ({used / window:.0%})" if window else " tokens"
    rows = [
        ["Name", data["name"] or "none yet"],
        ["Model", data["model"] or "none yet"],
        ["Context", f"{used:,}{of_window}, {data['counts']}"],
        *(["", row] for row in _picture(data["parts"], max(window or 0, used))),
        ["Compaction", data["compaction"] + ("" if left is None else f", next in {left:,} tokens")],
        ["So far", f"{plural(data['compactions'], 'compaction')}, {plural(data['pins'], 'pin')}"],
        ["Cache", f"{data['cached_share']:.0%} of {data['usage']['input']:,} input tokens"],
        ["Cost", _cost(data)],
        ["Log", data["log"] or "not on disk"],
    ]
    return show_table(rows)


def _picture(parts: dict[str, int], whole: int) -> list[str]:
    shown = {name: parts[name] for name in _GLYPHS if parts.get(name)}
    cells = "".join(
        _GLYPHS[name] * max(round(_BAR_CELLS * n / whole), 1) for name, n in shown.items()
    )
    legend = [f"{_GLYPHS[name]} {name} {tokens:,}" for name, tokens in shown.items()]
    pairs = ("  ".join(legend[at : at + 2]) for at in range(0, len(legend), 2))
    return [cells[:_BAR_CELLS].ljust(_BAR_CELLS, _GLYPHS["free"]), *pairs]


def _cost(data: Json) -> str:
    if data["cost"] is None:
        tokens = data["summary_tokens"]
        return "unknown" + (f"; summaries took {tokens:,} tokens" if tokens else "")
    return f"{dollars(data['cost'])}, of which summaries {dollars(data['summary_cost'] or 0)}"

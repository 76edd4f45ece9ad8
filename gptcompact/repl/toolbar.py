"""The row under the prompt. It uses only what the log knows, so it waits for no provider."""

from dataclasses import dataclass

from gptcompact.log.gauge import gauge_of
from gptcompact.repl.screen import width_of
from gptcompact.repl.views import brief
from gptcompact.session import Session
from gptcompact.text import dollars, plural
from gptcompact.tokens import estimate, tools_size

_CELLS = 8
_LEAST_FOR_BAR = 60  # Columns.
_BETWEEN = " · "


@dataclass(frozen=True)
class Toolbar:
    """The parts of the row, before they are fitted to a width."""

    name: str
    model: str
    bar: str  # It draws the first figure.
    figures: tuple[str, ...]

    def fitted(self, width: int) -> str:
        """The row at this width. The names are shortened first."""
        gauge, *others = self.figures
        figures = [f"{self.bar} {gauge}".lstrip() if width >= _LEAST_FOR_BAR else gauge, *others]
        room = width - 1 - width_of(_BETWEEN.join(["", "", *figures]))
        model = brief(self.model, max(room - width_of(self.name), room // 2))
        return _BETWEEN.join([brief(self.name, room - width_of(model)), model, *figures])


def toolbar_of(session: Session) -> Toolbar:
    conversation, state = session.conversation, session.conversation.state
    window = state.window or state.model.context_window or 0
    window = min(window, state.learnt_window or window)
    tools = tools_size(session.specs, estimate)
    gauge = gauge_of(conversation.log, tools, estimate, window, session.settings.threshold)
    figures = [_gauge(gauge.used, window, "" if gauge.reported else "~")]
    if state.spent.cost is not None:
        figures.append(dollars(state.spent.cost))
    if jobs := len(session.jobs.running):
        figures.append(plural(jobs, "job"))
    name = (conversation.name or "new") if session.settings.save else "not saved"
    model = (state.model.name or session.model.label).rpartition("/")[2]
    return Toolbar(name, model, _bar(gauge.used, window), tuple(figures))


def _gauge(used: int, window: int, about: str) -> str:
    if not window:
        return f"{about}{used:,} tokens"
    return f"{about}{used / window:.0%} of {window / 1000:.0f}k"


def _bar(used: int, window: int) -> str:
    return ("█" * round(_CELLS * min(used / window, 1))).ljust(_CELLS, "░") if window else ""

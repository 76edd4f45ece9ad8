"""The row under the prompt. It uses only what the log knows, so it waits for no provider."""

from dataclasses import dataclass

from gptcompact.log.gauge import gauge_of
from gptcompact.repl.screen import width_of
from gptcompact.repl.views import brief
from gptcompact.session import Session
from gptcompact.text import dollars
from gptcompact.tokens import estimate, tools_size

_CELLS = 8
_BETWEEN = " · "


@dataclass(frozen=True)
class Toolbar:
    name: str
    model: str
    figures: tuple[str, ...]

    def fitted(self, width: int) -> str:
        """The row at this width. The names are shortened first."""
        room = width - 1 - width_of(_BETWEEN.join(["", "", *self.figures]))
        model = brief(self.model, max(room - width_of(self.name), room // 2))
        return _BETWEEN.join([brief(self.name, room - width_of(model)), model, *self.figures])


def toolbar_of(session: Session) -> Toolbar:
    conversation, state = session.conversation, session.conversation.state
    window = state.window or state.model.context_window or 0
    window = min(window, state.learnt_window or window)
    tools = tools_size(session.specs, estimate)
    gauge = gauge_of(conversation.log, tools, estimate, window, session.settings.threshold)
    figures = [_gauge(gauge.used, window, "" if gauge.reported else "~")]
    if state.spent.cost is not None:
        figures.append(dollars(state.spent.cost))
    name = (conversation.name or "new") if session.settings.save else "not saved"
    model = (state.model.name or session.model.label).rpartition("/")[2]
    return Toolbar(name, model, tuple(figures))


def _gauge(used: int, window: int, about: str) -> str:
    if not window:
        return f"{about}{used:,} tokens"
    bar = ("█" * round(_CELLS * min(used / window, 1))).ljust(_CELLS, "░")
    return f"{bar} {about}{used / window:.0%} of {window / 1000:.0f}k"

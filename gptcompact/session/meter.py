"""How much room a session has. All figures are in the provider's tokens."""

from collections.abc import Callable, Sequence

from gptcompact.log.gauge import Gauge, bounded_scale, gauge_of, usable
from gptcompact.messages import Message
from gptcompact.providers import Model, Overflow
from gptcompact.session.core import Session
from gptcompact.tokens import USUAL_CHARS_PER_TOKEN, size, tools_size, upper_bound

LEAST_FOR_RECORD = 120
_MOST_TOKENS_PER_CHAR = 4  # A character has no more bytes.
_UNDERSHOOT = 0.95  # So that the next cut fits at once.
_OUTPUT_SHARE, _STEP_SHARE, _LEAST_FOR_OUTPUT, _MOST_FOR_OUTPUT = 0.15, 0.4, 60, 20_000


def window_of(session: Session, model: Model | None = None) -> int:
    """The window in effect: the model's, lowered by the ceiling and by what overflows taught."""
    limits = (model or session.model).limits(session.emit)
    # A server that states its window may have been given a larger one since.
    stored = None if limits.source == "server" else session.conversation.state.learnt_window
    learnt = () if model else filter(None, (stored, session.learnt_window))
    return min(limits.input, session.settings.context_ceiling, *learnt)


def measure(session: Session) -> Gauge:
    log, count = session.conversation.log, session.tokenizer.counter()
    tools = tools_size(session.specs, count)
    return gauge_of(log, tools, count, window_of(session), session.settings.threshold)


def is_surely_under(session: Session, share: float, extra: Sequence[Message] = ()) -> bool:
    """Whether byte lengths alone prove it, which spares loading the vocabulary."""
    return _at_most(session, extra) <= share * usable(window_of(session))


def room_left(session: Session, wanted: int) -> int:
    """As much of `wanted` as the context can still take."""
    room = usable(window_of(session))
    if _at_most(session, ()) + wanted <= room:
        return wanted
    gauge = measure(session)
    return min(wanted, int((room - gauge.used) / gauge.scale))


def _at_most(session: Session, extra: Sequence[Message]) -> float:
    log = session.conversation.log
    known, covered = log.reported or (tools_size(session.specs, upper_bound), 0)
    return known + size([*log.messages[covered:], *extra], upper_bound) * max(log.state.scale, 1)


def pending(messages: Sequence[Message]) -> Sequence[Message]:
    """The messages at the end that no reply has answered."""
    start = len(messages)
    while start and messages[start - 1].role == "user" and messages[start - 1].kind != "record":
        start -= 1
    return messages[start:]


def output_room(session: Session, calls: int = 1) -> int:
    """The most that one tool result may take, by our own count."""
    room = usable(window_of(session)) / max(session.conversation.state.scale, 1)
    share = min(_OUTPUT_SHARE, _STEP_SHARE / calls)
    return max(min(int(room * share), _MOST_FOR_OUTPUT), _LEAST_FOR_OUTPUT)


def fitted(session: Session, room: int, cut: Callable[[int], str]) -> str:
    """The longest `cut(characters)` that takes about `room` tokens or less."""
    chars = room * USUAL_CHARS_PER_TOKEN
    while True:
        text = cut(chars)
        if chars <= room // _MOST_TOKENS_PER_CHAR or upper_bound(text) <= room:
            return text
        tokens = session.tokenizer.counter()(text)
        if tokens <= room:
            return text
        chars = int(min(chars, len(text)) * room / tokens * _UNDERSHOOT)


def learn_from_overflow(session: Session, overflow: Overflow) -> None:
    """Change what we believe until the refused request no longer seems to fit."""
    gauge, limit = measure(session), overflow.limit
    if limit is None and usable(gauge.used) < gauge.fixed + 2 * LEAST_FOR_RECORD:
        raise overflow  # No compaction could make it smaller.
    if limit is not None:
        actual = max(overflow.size or 0, limit)
        session.conversation.update(scale=bounded_scale(gauge.scale * max(actual / gauge.used, 1)))
    if limit is not None and overflow.is_window:  # A guess or a rate limit may not hold tomorrow.
        session.conversation.update(learnt_window=min(limit, gauge.window))
    session.learnt_window = min(limit or gauge.window, gauge.window, measure(session).used)

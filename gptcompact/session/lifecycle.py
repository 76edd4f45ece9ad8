"""Entering and leaving a conversation."""

from dataclasses import replace

from gptcompact.config import ModelChoice
from gptcompact.events import Notice
from gptcompact.log.conversation import Conversation
from gptcompact.log.forks import stale
from gptcompact.log.records import State
from gptcompact.messages import Message, steps
from gptcompact.points import SessionEnd
from gptcompact.providers import Model, connect
from gptcompact.session.core import Session
from gptcompact.session.meter import window_of
from gptcompact.session.pins_and_rules import align_pins_and_rules
from gptcompact.session.privacy import start_afresh
from gptcompact.session.prompt import system_text, undated
from gptcompact.session.skills import skill_sections
from gptcompact.tokens import estimate, tools_size

INTERRUPTED = "[Interrupted: this call may have run in part, or not at all.]"
_NOT_RUN = "[Not run: the turn was interrupted before this call.]"


def blank_conversation() -> Conversation:
    return Conversation.start([], State())


def enter(session: Session, instructions: str | None = None) -> None:
    """Make the conversation ready for this session's model, directory and instructions."""
    start_afresh(session)
    conversation, before = session.conversation, session.conversation.state
    state = replace(before, cwd=str(session.cwd), model=session.model.choice)
    if instructions is not None:
        state = replace(state, instructions=session.keys.redact(instructions))
    if state.model != before.model:
        state = replace(state, scale=1.0, window=None, learnt_window=None)
    if not conversation.messages:
        session.conversation = Conversation.start([system_message(session, state)], state)
        return
    close_open_calls(session)
    renew_system(session, state)
    if before.cwd and before.cwd != state.cwd:
        _announce_move(session, before.cwd)
    align_pins_and_rules(session)


def renew_system(session: Session, state: State | None = None) -> None:
    """Bring the system message, and the state, up to date. A change costs the cached prefix."""
    conversation = session.conversation
    state = state or conversation.state
    system, (first, *rest) = system_message(session, state), conversation.messages
    if state != conversation.state or undated(first.content) != undated(system.content):
        rest = rest if first.role == "system" else [first, *rest]
        conversation.fork("setup", [system, *stale(rest)], state)


def realign(session: Session) -> None:
    """After a return to an earlier context, which may hold other pins, rules and skills."""
    align_pins_and_rules(session)
    if session.conversation.state.skills:
        renew_system(session)


def _announce_move(session: Session, former: str) -> None:
    move = f"This conversation was in {former}, and now works in {session.cwd}."
    session.emit(Notice(move, "warning"))
    session.tell(f"[{move} Relative paths now name other files: read them before changing them.]")


def system_message(session: Session, state: State) -> Message:
    """The system message for this state, with AGENTS.md and the skills as they are now."""
    added = state.instructions or session.settings.system
    skills = skill_sections(session, state)
    text = system_text(session.cwd, session.paths.config, added, session.settings.tools, skills)
    return Message("system", session.keys.redact(text))


def note_setup(session: Session) -> None:
    """Store what discovery filled in, so that a resume and `gptcompact status` need not ask."""
    window, model, state = window_of(session), session.model.choice, session.conversation.state
    tools = tools_size(session.specs, estimate)
    if (window, model, tools) != (state.window, state.model, state.tools):
        session.conversation.update(window=window, model=model, tools=tools)


def leave(session: Session) -> None:
    try:
        session.fire(SessionEnd())
        session.settle()
    finally:
        session.conversation.close()


def switch_conversation(
    session: Session, conversation: Conversation, instructions: str | None = None
) -> None:
    leave(session)
    if not session.settings.save:
        session.index.forget(session.conversation.name)  # The next one may be nameless too.
    session.conversation = conversation
    session.approved.clear()
    enter(session, instructions)


def use_model(session: Session, model: Model) -> None:
    session.model.close()
    session.model, session.learnt_window = model, None
    session.tokenizer.may_fetch = session.settings.save and not model.is_local


def connect_to(session: Session, choice: ModelChoice) -> Model:
    return connect(choice, session.settings, session.paths, session.emit, session.ask)


def close_open_calls(session: Session, *, one_was_running: bool = True) -> None:
    """Answer the calls that Ctrl-C or a crash left open. They run in order."""
    reply, *results = steps(session.conversation.messages)[-1]
    for number, call in enumerate(reply.calls[len(results) :]):
        text = INTERRUPTED if one_was_running and not number else _NOT_RUN
        session.add(Message("tool", text, call_id=call.id, failed=True))

"""The one door to a session, for the command line, `gptcompact.Chat` and tests."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from gptcompact.commands.registry import Commands
from gptcompact.config import find_paths, working_directory
from gptcompact.config.file import load_for_run
from gptcompact.errors import Failure, UsageFailure
from gptcompact.events import Answer, Ask, Emit, Notice, Question, Refusal
from gptcompact.log.conversation import Conversation
from gptcompact.log.copies import forked_copy, open_stored
from gptcompact.log.store import Busy, Store
from gptcompact.plugins import Registries, add_configured, load_registries
from gptcompact.providers import connect, key_names
from gptcompact.secrets import Keys
from gptcompact.session import Session
from gptcompact.session.choice import choose_model, choose_summary_model
from gptcompact.session.lifecycle import blank_conversation, enter, leave
from gptcompact.tokens import Tokenizer
from gptcompact.tools.preflight import running_commands

_LONG_CONTEXT_BYTES = 8_000_000  # More than any window holds, as after an import.


@contextmanager
def open_session(
    emit: Emit,
    ask: Ask,
    *,
    name: str | None = None,
    latest: bool = False,
    fork: bool = False,
    yes: bool = False,
    system: str | None = None,
    interactive: bool = False,
    cwd: Path | None = None,
    plugins: Iterable[Callable[[Registries], None]] = (),
    **given: Any,
) -> Iterator[tuple[Session, Commands]]:
    """A session and its commands. `given` holds settings by name, which beat config.toml."""

    def warn(text: str) -> None:
        emit(Notice(text, "warning"))

    paths, cwd = find_paths(), cwd or working_directory()
    settings, wanted = load_for_run(paths.config_file, given, warn)
    store, registries = Store(paths.data), load_registries(settings, emit)
    for register in plugins:
        register(registries)
    name = _chosen_name(store, cwd, name, latest, fork)
    with ExitStack() as closing:  # Whatever must end with the session goes on this stack.
        ask_user = ask if interactive else None
        conversation = _conversation(store, name, fork, settings.save, emit, ask_user)
        closing.callback(conversation.close)
        ask = _agree if yes is True else ask
        choice = choose_model(wanted, conversation.state.model, settings)
        model = connect(choice, settings, paths, emit, ask)
        summary_model = None
        if settings.summary_model:
            summary_choice = choose_summary_model(choice, settings)
            summary_model = connect(summary_choice, settings, paths, emit, ask)
        session = Session(
            settings=settings,
            paths=paths,
            cwd=cwd,
            store=store,
            conversation=conversation,
            model=model,
            summary_model=summary_model,
            tokenizer=Tokenizer(paths.cache, may_fetch=settings.save and not model.is_local),
            keys=Keys(key_names(settings)),
            hooks=registries.hooks,
            tools=registries.tools,
            emit=emit,
            ask=ask,
            interactive=interactive,
            agrees=yes is True,
            ask_user=ask_user,
            instructions=system,
        )
        closing.callback(_release, session)
        closing.enter_context(running_commands(session))
        closing.callback(session.servers.close)
        add_configured(registries, session)
        if (size := conversation.log.end) > _LONG_CONTEXT_BYTES:
            emit(Notice(f"The context has {size // 10**6:,} MB, so counting it will take a while."))
        enter(session, system)
        if name and settings.save and not session.conversation.name:
            session.conversation = store.save(session.conversation.folder, name)
        closing.callback(leave, session)
        yield session, registries.commands


def _release(session: Session) -> None:
    """A host program lives on, so no connection or local engine may outlast the session."""
    if "index" in vars(session):  # It is made on first use.
        session.index.close()
    for model in filter(None, (session.model, session.summary_model)):
        model.close()


def _agree(question: Question) -> Answer:
    return "yes"


def _chosen_name(store: Store, cwd: Path, name: str | None, latest: bool, fork: bool) -> str:
    """Empty for a new conversation that takes its name from its first prompt."""
    if name is not None and latest:
        raise UsageFailure("--name and -c each choose the conversation. Give one of them.")
    if name == "":
        raise UsageFailure("--name is empty. Give a name, or leave the flag out.")
    if fork and not (name or latest):
        raise UsageFailure("--fork needs --name or -c to say what to copy.")
    if latest and not (name := store.latest(cwd)):
        raise Failure("This directory has no conversation to continue. Leave out -c to start one.")
    return name or ""


def _conversation(
    store: Store, name: str, fork: bool, save: bool, emit: Emit, ask: Ask | None
) -> Conversation:
    if not name or not (fork or store.exists(name)):
        return blank_conversation()
    if not fork:
        try:
            return open_stored(store, name, save)
        except Busy:
            question = Question(f"{name} is open in another process. Work on a fork of it?")
            if not ask or isinstance(ask(question), Refusal):
                raise
    forked = forked_copy(store, store.folder(name), name, "", save)
    emit(Notice(f"Forked to {forked.name or 'a copy'} from {name}."))
    return forked

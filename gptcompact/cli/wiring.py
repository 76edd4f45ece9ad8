"""Build a session from the flags, the settings and a listener."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gptcompact.cli.flags import Flags
from gptcompact.commands.conversations import copy, open_stored
from gptcompact.commands.registry import Commands
from gptcompact.config import ModelChoice, find_paths, working_directory
from gptcompact.config.file import load_settings
from gptcompact.errors import Failure
from gptcompact.events import Answer, Ask, Emit, Notice, Question, Refusal
from gptcompact.log.conversation import Conversation
from gptcompact.log.store import Busy, Store
from gptcompact.plugins import load_registries
from gptcompact.providers import connect, key_names
from gptcompact.search import Index
from gptcompact.secrets import Keys
from gptcompact.session import Session
from gptcompact.session.choice import choose
from gptcompact.session.lifecycle import blank, enter, leave
from gptcompact.tokens import Tokenizer


@contextmanager
def open_session(
    flags: Flags, emit: Emit, ask: Ask, interactive: bool
) -> Iterator[tuple[Session, Commands]]:
    flags.check()
    paths, cwd = find_paths(), working_directory()
    settings = flags.over(load_settings(paths.config_file))
    store, registries = Store(paths.data), load_registries(settings, emit)
    conversation = _conversation(flags, store, cwd, emit, ask if interactive else None)
    ask = _agree if flags.yes else ask
    choice = choose(flags.choice, conversation.state.model, settings)
    model = connect(choice, settings, paths, emit, ask)
    summary_model = None
    if settings.summary_model:
        wanted = choose(ModelChoice(settings.summary_model), choice, settings)
        summary_model = connect(wanted, settings, paths, emit, ask)
    session = Session(
        settings=settings,
        paths=paths,
        cwd=cwd,
        store=store,
        index=Index(
            store.index_path if settings.save else None, lambda text: emit(Notice(text, "warning"))
        ),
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
        instructions=flags.system,
    )
    enter(session, flags.system)
    if flags.name and settings.save and not session.conversation.name:
        session.conversation = store.save(session.conversation.folder, flags.name)
    try:
        yield session, registries.commands
    finally:
        leave(session)


def _agree(question: Question) -> Answer:
    return "yes"


def _conversation(
    flags: Flags, store: Store, cwd: Path, emit: Emit, ask: Ask | None
) -> Conversation:
    name = store.latest(cwd) if flags.latest else flags.name
    if flags.latest and name is None:
        raise Failure("This directory has no conversation to continue. Leave out -c to start one.")
    if not name or not (flags.fork or store.exists(name)):
        return blank()
    if not flags.fork:
        try:
            return open_stored(store, name, not flags.no_save)
        except Busy:
            question = Question(f"{name} is open in another process. Work on a fork of it?")
            if not ask or isinstance(ask(question), Refusal):
                raise
    fork = copy(store, store.folder(name), name, "", not flags.no_save)
    emit(Notice(f"Forked to {fork.name or 'a copy'} from {name}."))
    return fork

"""Answers on stdout, everything else on stderr."""

import sys
import termios
from pathlib import Path

from gptcompact.batch.streams import say, show
from gptcompact.events import (
    Answer,
    CommandOutput,
    Compaction,
    Event,
    Notice,
    Output,
    Progress,
    Question,
    Refusal,
    Reply,
    Retry,
    StepStart,
    TextDelta,
    ToolEnd,
    ToolStart,
    TurnEnd,
)
from gptcompact.messages import Message
from gptcompact.questions import answers_to, detail_lines, spelt_out
from gptcompact.text import one_line, printable

_LINE_WIDTH = 160


class Plain:
    """The listener for pipes. They get an answer once it is whole, as a stream may be retried."""

    def __init__(self) -> None:
        self._live = sys.stdout.isatty()
        self._watched = sys.stderr.isatty()  # A log of the run would drown in commands' output.
        self._midline = False
        self._printed = ""  # The turn's last text on stdout.
        self._aside = ""  # Its last text beside a tool call.
        self._held: Message | None = None  # A reply without calls, which may yet be retried.
        self._closing = ""  # The text beside `complete`, which is the answer if that is accepted.

    def emit(self, event: Event) -> None:
        if isinstance(event, Retry):
            self._held = None
        elif self._held and isinstance(event, StepStart | TurnEnd):
            self._release(self._held, isinstance(event, TurnEnd) and event.status == "incomplete")
        if isinstance(event, TextDelta):
            if self._live and event.text:
                show(event.text, end="")
                self._midline = not event.text.endswith("\n")
        elif isinstance(event, Reply | TurnEnd | Output):
            self._end_line()
            self._answer(event)
        elif line := _activity(event, self._watched):
            self._end_line()
            say(line)

    def _end_line(self) -> None:
        if self._midline:
            show("")
        self._midline = False

    def _answer(self, event: Reply | TurnEnd | Output) -> None:
        match event:
            case Output(text):
                show(text)
            case Reply(message):
                self._take(message)
            case TurnEnd():
                self._conclude(event)
                self._printed = self._aside = self._closing = ""

    def _release(self, reply: Message, rejected: bool) -> None:
        self._printed, self._held = reply.content.removesuffix("\n"), None
        (say if rejected and not reply.failed else show)(self._printed)  # Half an answer is shown.

    def _take(self, reply: Message) -> None:
        text = reply.content.removesuffix("\n") if reply.content.strip() else ""
        tools = {call.name for call in reply.calls}
        is_work = bool(tools - {"todo", "complete"})
        if self._closing and (text or is_work):
            self._set_aside(self._closing)
            self._closing = ""
        if not text:
            return
        if "complete" in tools and not is_work:
            self._closing = text
        elif self._live:
            self._printed = text
        elif tools:
            self._set_aside(text)
        else:
            self._held = reply

    def _set_aside(self, text: str) -> None:
        if not self._live:
            say(text)
            self._aside = text

    def _conclude(self, end: TurnEnd) -> None:
        if end.status not in ("done", "completed"):
            if self._closing:
                self._set_aside(self._closing)
        elif self._closing:
            if not self._live:
                show(self._closing)
            if end.text.strip() not in self._closing:
                say(end.text)
        elif end.status == "completed" and end.text.strip() not in self._printed:
            show(end.text)
        elif self._aside and not self._printed:
            show(self._aside)


def _activity(event: Event, watched: bool) -> str:
    match event:
        case CommandOutput(text) if watched:
            return "  " + text.removesuffix("\n").replace("\n", "\n  ")
        case ToolStart(call, label) if call.name != "complete":
            return f"> {call.name} {one_line(label, _LINE_WIDTH)}".rstrip()
        case ToolEnd(_, message) if message.failed:
            last_line = message.content.rstrip().rpartition("\n")[2]
            return f"  {one_line(last_line, _LINE_WIDTH)}"
        case Progress(text) | Notice(text) | Compaction(text=text) | Retry(text=text):
            return text
    return ""


def refuse(question: Question) -> Answer:
    say(f"Refused, as nobody can be asked: {question.title} Pass {question.flag} to allow it.")
    return Refusal(unasked=True)


def ask_on_terminal(question: Question) -> Answer:
    """For a run whose output is redirected while its user sits at the terminal."""
    offer = "[y]es, [n]o or a reason"
    if question.scope:
        offer += f", [a]lways for {spelt_out(question.scope)}"
    if question.keepable:
        offer += ", the same for good in this [p]roject"
    say("\n".join([spelt_out(question.title), *detail_lines(question)]))
    with Path("/dev/tty").open(errors="replace") as terminal:
        termios.tcflush(terminal, termios.TCIFLUSH)  # Keys pressed earlier are no answer.
        print(printable(f"{offer}: "), end="", file=sys.stderr, flush=True)
        line = terminal.readline().strip()
    answers = answers_to(question)
    chosen = (answer for word, answer in answers.items() if line.lower() in (word, word[0]))
    return next(chosen, Refusal(line))

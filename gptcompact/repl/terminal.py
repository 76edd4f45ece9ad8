"""The listener that draws events. While work goes on, a thread draws frames and collects keys."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from gptcompact import events
from gptcompact.events import Answer, CommandOutput, Event, Question, ReasoningDelta, TextDelta
from gptcompact.repl import views
from gptcompact.repl.activity import Activity
from gptcompact.repl.approval import Dialog
from gptcompact.repl.keyboard import Keyboard
from gptcompact.repl.markdown import Markdown
from gptcompact.repl.question import show_question
from gptcompact.repl.screen import DIM, MAGENTA, RED, YELLOW, Screen
from gptcompact.repl.typeahead import TypeAhead
from gptcompact.text import printable

_FRAME_SECONDS = 0.025
_NOTICE_STYLES = {"info": DIM, "warning": YELLOW, "error": RED}


class Terminal:
    """The REPL's listener, and its way to ask questions."""

    def __init__(self) -> None:
        self.screen = Screen(sys.stdout)
        self.keyboard = Keyboard()
        self.typed = TypeAhead()
        self.recap_due = False  # A conversation was opened, and its last turns are to be shown.
        self._lock = threading.RLock()
        self._stream: Markdown | None = None
        self._arrived: list[str] = []  # For the next frame.
        self._activity = Activity()
        self._call_label: str | None = None  # None between tool calls.
        self._asked_diff = ""  # The user has just seen it in a question.
        self._last_reply = ""

    def emit(self, event: Event) -> None:
        with self._lock:
            if isinstance(event, TextDelta | ReasoningDelta):
                self._receive(event.text, "" if isinstance(event, TextDelta) else DIM)
            elif isinstance(event, CommandOutput):
                self._show_command_output(event.text)
            else:
                self._show(event)

    def ask(self, question: Question) -> Answer:
        with self._lock, self.keyboard.without_echo():
            self._end_stream()
            show_question(self.screen, question)
            # Only a tool has a model to pass a reason on to.
            takes_reason = self._call_label is not None
            answer = Dialog(self.screen, self.keyboard, self.typed, question, takes_reason).ask()
            self._asked_diff, self._activity.since = question.detail, time.monotonic()
            return answer

    def take_words(self) -> str | None:
        """The next queued line, if it is for the model. It is shown as sent."""
        with self._lock:
            if line := self.typed.next_words():
                self._end_stream()
                views.show_entry(self.screen, line)
                self.screen.gap()
            return line

    @contextmanager
    def working(self) -> Iterator[None]:
        done = threading.Event()
        self._activity, self._call_label = Activity(), None
        try:
            threading.Thread(target=self._animate, args=(done,), daemon=True).start()
            yield
        finally:
            done.set()
            with self._lock:
                self._end_activity()
                self.screen.flush()

    def _show(self, event: Event) -> None:
        streamed = self._stream is not None
        self._end_activity()
        match event:
            case events.StepStart():
                self._activity.text = "Waiting for the model"
            case events.Progress(text):
                self._announce(text)
            case events.Retry(text=text):
                if streamed:
                    self.screen.say("↑ That reply broke off and is discarded.", YELLOW)
                self.screen.say(printable(text), YELLOW)
                self._activity.text = "Retrying"
            case events.ToolStart(call, label):
                self._call_label, self._asked_diff = label.strip().replace("\n", " ↵ "), ""
                self._announce(f"{call.name} {self._call_label}")
            case events.ToolEnd(diff=diff):
                views.show_call(self.screen, event, self._call_label or "")
                self._call_label = None
                if diff and diff != self._asked_diff:
                    views.show_diff(self.screen, diff)
            case _:
                self._show_result(event)
        self.screen.flush(below=self.typed.rows(self.screen))

    def _show_result(self, event: Event) -> None:
        match event:
            case events.Reply(message):
                self._last_reply = message.content
            case events.TurnEnd("completed", text) if text.strip() not in self._last_reply:
                self._receive(text, "")
                self._end_stream()
            case events.Notice(text, level):
                self.screen.say(printable(text), _NOTICE_STYLES[level])
            case events.Compaction(text=text):
                self.screen.say(printable(text), MAGENTA)
            case events.Output():
                views.show_output(self.screen, event)
            case events.Opened():
                self.recap_due = True

    def _show_command_output(self, text: str) -> None:
        """What the user ran stays on the screen. A tool's output only passes through."""
        if self._call_label is None:
            self._activity.print_output(self.screen, text)
        else:
            self._activity.add_output(text)

    def _announce(self, text: str) -> None:
        self._activity.text = text
        if self.screen.dumb:  # It has no spinner to carry the words.
            self.screen.line(views.brief(f"… {text}", self.screen.width - 1))

    def _receive(self, text: str, style: str) -> None:
        self._activity.since = time.monotonic()
        if self._stream and self._stream.style != style:
            self._end_stream()
        if not self._stream:
            self.screen.gap()
            self._stream = Markdown(self.screen, style)
        self._arrived.append(text)

    def _draw_arrived(self) -> None:
        self.screen.measure()
        arrived, self._arrived = self._arrived, []
        if self._stream and arrived:
            self._stream.feed("".join(arrived))

    def _end_activity(self) -> None:
        self._end_stream()
        self._activity.print_end(self.screen)
        self._activity = Activity()

    def _end_stream(self) -> None:
        """Draw all that has arrived, and end the row."""
        self._draw_arrived()
        stream, self._stream = self._stream, None
        if stream:
            stream.close()
            self.screen.gap()
        self.screen.end_line()

    def _animate(self, done: threading.Event) -> None:
        stopping = False  # A second Esc must not break into the tidying up after the first.
        while not done.wait(_FRAME_SECONDS):
            with self._lock:
                if done.is_set():
                    return
                keys, escaped = self.keyboard.poll()
                self.typed.feed(keys)
                if escaped and not stopping:
                    stopping = True
                    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
                self._draw_frame()

    def _draw_frame(self) -> None:
        self._draw_arrived()
        screen, activity = self.screen, self._activity
        if self._stream:
            tail = screen.paint(self._stream.held, self._stream.style) + activity.stall_mark(screen)
        else:
            tail = activity.row(screen)
        screen.flush(tail, [*activity.output_rows(screen), *self.typed.rows(screen)])

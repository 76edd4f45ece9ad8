"""Run the calls of one reply, and store a result for each."""

import json
from contextlib import suppress
from dataclasses import replace

from gptcompact.errors import explain
from gptcompact.events import Question, ToolEnd, ToolStart
from gptcompact.log.naming import name_after
from gptcompact.messages import Facts, Message, ToolCall
from gptcompact.points import AskUser, PreToolUse, Rewrite, Veto, texts
from gptcompact.session import Session
from gptcompact.session.lifecycle import INTERRUPTED, close_open_calls
from gptcompact.session.meter import output_room
from gptcompact.session.privacy import PLACEHOLDER_REFUSAL, holds_placeholder, look_for_secrets
from gptcompact.shortening.outputs import shorten
from gptcompact.tokens import upper_bound
from gptcompact.tools.arguments import checked_arguments
from gptcompact.tools.editing import EDIT, WRITE
from gptcompact.tools.registry import Interrupted, Refused, Result, ToolError, ToolUse, arguments_of

_SKIPPED = Result("Not run, since a call before it was refused.", failed=True)


def run_calls(session: Session, calls: tuple[ToolCall, ...]) -> tuple[Message, ...]:
    """A refusal stops the calls after it, as they may rest on the refused one."""
    results, refused = [], False
    for call in calls:
        room = output_room(session, len(calls))
        session.emit(ToolStart(call, _label(call)))
        try:
            result = _SKIPPED if refused else _run(session, call, room)
        except Interrupted as interrupt:
            text = f"{interrupt.output}\n{INTERRUPTED}".lstrip()
            _store(session, call, Result(text, failed=True), room)
            close_open_calls(session, one_was_running=False)
            raise interrupt.cause from None
        except Refused as refusal:
            facts = Facts("call", reason=session.keys.redact(refusal.reason))
            result, refused = Result(str(refusal), failed=True, facts=facts), True
        except Exception as error:  # Also a plugin's fault, or a path the system cannot express.
            result = Result(explain(error), failed=True)
        results.append(_store(session, call, result, room))
    return tuple(results)


def add_output(session: Session, message: Message, room: int, whole: str | None = None) -> Message:
    """Store output: whole on disk, and in the context as much as its room allows."""
    look_for_secrets(session)  # A command may have made some.
    text = session.keys.redact(message.content)  # First, or a cut could hide a key from it.
    if upper_bound(text) <= room:
        return session.add(message, whole)
    session.save(name_after(replace(message, content=text)))
    short = shorten(text, room, session.tokenizer.counter(), session.conversation.next_id)
    return session.add(replace(message, content=short), whole if short == text else text)


def _store(session: Session, call: ToolCall, result: Result, room: int) -> Message:
    reply = Message("tool", result.text or "(no output)", call_id=call.id, failed=result.failed)
    reply = replace(reply, images=result.images, facts=result.facts or Facts("call"))
    message = add_output(session, reply, room, result.whole)
    session.emit(ToolEnd(call, message, result.diff))
    return message


def _run(session: Session, call: ToolCall, room: int) -> Result:
    tool = session.offered.get(call.name)
    if tool is None:
        raise ToolError(f"There is no tool {call.name!r}. Use: {', '.join(session.offered)}.")
    checked_arguments(call, tool.spec.parameters)
    look_for_secrets(session)
    final, doubts = _ask_hooks(session, call)
    # The file tools can tell a placeholder that they keep off the disk from one that is new.
    if not (tool.reads_only or tool in (WRITE, EDIT)) and holds_placeholder(
        session, final.arguments
    ):
        raise ToolError(PLACEHOLDER_REFUSAL)
    use = ToolUse(session, checked_arguments(final, tool.spec.parameters), room)
    if doubts:
        alone = len(use.arguments) == 1 and _label(final)
        detail = alone or json.dumps(use.arguments, ensure_ascii=False, indent=2)
        use.approve(Question(f"Run {call.name}? A hook asks: {' '.join(doubts)}", detail))
        use = replace(use, agreed=detail)
    result = tool.run(use)
    result = result if isinstance(result, Result) else Result(str(result))
    if use.arguments == arguments_of(call):
        return result
    return replace(result, text=f"[A hook changed the call to {final.arguments}]\n{result.text}")


def _ask_hooks(session: Session, call: ToolCall) -> tuple[ToolCall, list[str]]:
    """The call as the hooks leave it, and their reasons for having the user asked."""
    verdicts = session.fire(PreToolUse(call))
    if vetoes := texts(verdicts, Veto):
        raise Refused(f"Blocked by a hook: {vetoes[0]}")
    doubts = texts(verdicts, AskUser)
    for rewrite in (verdict for verdict in verdicts if isinstance(verdict, Rewrite)):
        call = rewrite.apply(call)
        doubts += [rewrite.ask.text] if rewrite.ask else []
    return call, doubts


def _label(call: ToolCall) -> str:
    with suppress(ToolError):
        arguments = arguments_of(call)
        values = [arguments.get("path"), *arguments.values()]
        return str(next((v for kind in (str, int) for v in values if type(v) is kind), ""))
    return ""

"""What a tool call did, as typed facts.

Our own tools store their facts with each result. For other agents they are guessed from the shape
of the arguments and the output, whatever the tool is called.
"""

import re
from dataclasses import dataclass, replace

from gptcompact.messages import Facts, Json, Message, ToolCall
from gptcompact.transcripts import shell
from gptcompact.transcripts.arguments import (
    PATH_KEY,
    SHORT_CHARS,
    fields_of,
    is_short,
    leaves,
    loads,
    spelled,
)
from gptcompact.transcripts.edits import Edit, edits_in

_LIKE_A_PATH = re.compile(r"(?:[\w.~@-]*+/)++[\w.@-]+\.[a-z]{1,5}")
_COMMAND = re.compile(r"command|cmd|script|code|input", re.IGNORECASE)
_REMARK = re.compile(r"description|explanation|reason|justification|thought|summary", re.IGNORECASE)
# Meant for the agent's own permission check, and no part of what the tool is asked to do.
_PERMIT = re.compile(r"security_risk|requires_approval|sandbox_\w+", re.IGNORECASE)
_ADDING = re.compile("append|insert|edit(?!or)", re.IGNORECASE)
_SEARCH = re.compile("grep|glob|search|find", re.IGNORECASE)
_NOTHING = re.compile(r"\s*(?:\(?no [\w ]{5,30}\W{0,2})?\s*(?:.*exit.*\d\]?)?", re.IGNORECASE)
# Only what a harness writes: a log that a command prints may well end in "exit status 2".
_EXIT = re.compile(
    r"^(?:\[exit|\[(?:The command completed|Command finished) with exit code"
    r"|(?:Process|Command) exited with code|(?:Error: )?Exit code:?) (-?\d{1,3})\.?\]?\r?$",
    re.MULTILINE,
)
_EXIT_FIELD = re.compile(r'"(?:exit|return)_?code": ?(-?\d{1,3})\b', re.IGNORECASE)
_ERROR = re.compile(r"\W{0,3}(?:\w*_)?(?:error|failed|fatal)(?![\w.])", re.IGNORECASE)
_NOT_DONE = re.compile(
    r"\b(?:error|failed|not found|no such|denied|rejected|cannot|can't|could not|couldn't|unable"
    r"|doesn't|does not|did not|invalid|not unique|no replacement|found \d+ \w+)\b",
    re.IGNORECASE,
)
_SHELL = re.compile(r"\A\S*sh -l?c ")  # As an argv list begins.
_PREAMBLE = re.compile(r"\A(?:[A-Z][^\n]{0,60}\n){1,5}Output:(?:\n|\Z)")  # Timings and the like.
_EDGE_CHARS = 120  # How far into an output its verdict may stand.


@dataclass(frozen=True, slots=True)
class Action:
    """One call and its result."""

    tool: str
    arguments: Json
    output: str
    command: str = ""
    exit_code: int | None = None
    failed: bool = False
    view: shell.View | None = None
    edits: tuple[Edit, ...] = ()
    is_data: bool = False  # The output is records that were looked up, not a program's chatter.
    facts: Facts | None = None  # None for another agent's call.

    @property
    def found_nothing(self) -> bool:
        searches = shell.only_searches(self.command) if self.command else _SEARCH.search(self.tool)
        return bool(searches and _NOTHING.fullmatch(self.output))

    def wording(self) -> list[str]:
        """The call in lines: first its command or its short arguments, then the others."""
        if not self.command:
            return list(spelled(self.arguments)) or [""]
        rest = {
            key: value
            for key, value in self.arguments.items()
            if not (_COMMAND.fullmatch(key) or _REMARK.match(key) or isinstance(value, int))
        }
        return [*self.command.splitlines(), *spelled(rest)]


def action_of(call: ToolCall, result: Message | None) -> Action:
    arguments = {key: item for key, item in fields_of(call).items() if not _PERMIT.fullmatch(key)}
    content = result.content if result else ""
    if not (result and result.facts):
        content = _printed(content)
    action = Action(
        call.name,
        arguments,
        _unwrapped(content),
        failed=not result or result.failed,
        is_data=content.startswith(("{", '[{"')),
    )
    return _known(action, result.facts) if result and result.facts else _guessed(action)


def _known(action: Action, facts: Facts) -> Action:
    action = replace(action, facts=facts, command=facts.command, exit_code=facts.exit_code)
    match facts.action:
        case "read" if not facts.lines:  # A document's text is not that of its file.
            return replace(action, is_data=True)
        case "read":
            return replace(action, view=shell.View(facts.path, 0, whole=False))
        case "change":
            return replace(action, edits=tuple(edits_in(action.arguments, facts.path)))
    return _by_command(action)


def _by_command(action: Action) -> Action:
    command = action.command
    edits = edits_in({"command": command}, "") or shell.written(command)
    return replace(action, view=shell.viewed(command), edits=tuple(edits))


def _guessed(action: Action) -> Action:
    arguments, output = action.arguments, action.output
    path, command = _target(arguments)
    code = _exit_code(output)
    said_so = not command and _ERROR.match(output)  # A command may print errors that it found.
    action = replace(
        action,
        output=_PREAMBLE.sub("", output),
        command=command,
        exit_code=code,
        failed=bool(action.failed or said_so) if code is None else code != 0,
    )
    partial = any(not isinstance(value, str | bool | None) for value in arguments.values())
    if edits := edits_in(arguments, path, adds=partial or bool(_ADDING.search(action.tool))):
        return replace(action, edits=tuple(edits), failed=action.failed or _refuses(action, path))
    if not path:
        return _by_command(action)
    others = [(k, v) for k, v in arguments.items() if isinstance(v, str) and v != path]
    reads = all(_COMMAND.fullmatch(k) or _REMARK.match(k) or v.isdigit() for k, v in others)
    return replace(action, view=shell.View(path, int(not partial), not partial) if reads else None)


def _target(arguments: Json) -> tuple[str, str]:
    """The file that a call names, or else its command."""
    given = next((value for key, value in arguments.items() if _COMMAND.fullmatch(key)), "")
    command = _SHELL.sub("", " ".join(leaves(given)).strip())
    texts = {k: v for k, v in arguments.items() if isinstance(v, str) and is_short(v)}
    named = [text for key, text in texts.items() if PATH_KEY.fullmatch(key)]
    alike = [] if command else list(filter(_LIKE_A_PATH.fullmatch, texts.values()))
    path = [*named, *alike, ""][0]
    return path, "" if path else command


def _refuses(action: Action, path: str) -> bool:
    """Whether an edit had no effect. Many transcripts say so only in words."""
    verdict = action.output[: _EDGE_CHARS + len(path)].replace(path or "\0", "").strip()
    return bool(_NOT_DONE.search(re.sub(r"\S*[/.]\w\S*", "", verdict.partition("\n")[0])))


def _exit_code(output: str) -> int | None:
    last = output[-_EDGE_CHARS:].rstrip().rpartition("\n")[2]
    preamble = _PREAMBLE.match(output)
    first = preamble[0] if preamble else output[:_EDGE_CHARS].partition("\n")[0]
    found = _EXIT.search(f"{first}\n{last}")
    return int(found[1]) if found else None


def _printed(output: str) -> str:
    """What a command printed, where a tool packs that into JSON with its exit code."""
    code = output.startswith("{") and _EXIT_FIELD.search(output)
    if code and isinstance(fields := loads(output), dict):
        streams = [str(fields[key]) for key in ("output", "stdout", "stderr") if fields.get(key)]
        return "\n".join([*streams, f"[exit {code[1]}]"]) if streams else output
    return output


def _unwrapped(output: str) -> str:
    """JSON on one long line, as lines that can be quoted one by one."""
    packed = output.startswith(('{"', '[{"')) and "\n" not in output.rstrip()
    if packed and (len(output) > SHORT_CHARS or "\\n" in output) and (value := loads(output)):
        return "\n".join(spelled(value))
    return output

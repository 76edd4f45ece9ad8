"""The formats of other tools, and damage to any of them."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gptcompact.errors import Failure
from gptcompact.messages import steps
from gptcompact.transcripts import read_transcript, read_transcripts, to_markdown, to_openai
from tests.support.damage import slots
from tests.support.transcripts import CLAUDE_AI, PI, jsonl, outline


def row(uuid, parent, content, reply="", **more):
    role = "assistant" if reply else "user"
    message = {"role": role, "content": content, "id": reply, "model": more.pop("model", "m")}
    return {"type": role, "uuid": uuid, "parentUuid": parent, "message": message, **more}


def use(id_):
    return [{"type": "tool_use", "id": id_, "name": "Bash", "input": {"command": "ls"}}]


def answer(id_, content):
    return [{"type": "tool_result", "tool_use_id": id_, "content": content}]


PICTURE = {"type": "image", "source": {"type": "base64", "media_type": "image/gif", "data": "AA"}}
BOUNDARY = {"type": "system", "subtype": "compact_boundary", "uuid": "b", "parentUuid": None}
CLAUDE = [
    {"type": "summary", "summary": "Listing files"},
    row("0", None, "Caveat", isMeta=True),
    row("1", "0", "<ide_selection>x</ide_selection>\nlist\n<system-reminder>y</system-reminder>"),
    row("2", "1", [{"type": "thinking", "thinking": "hm"}], "r1"),
    row("3", "2", [{"type": "text", "text": "Looking."}], "r1"),
    row("4", "3", use("t1"), "r1"),
    row("5", "4", use("t2"), "r1"),
    row("side", None, "a sub-agent's task", isSidechain=True),
    row("6", "4", answer("t1", [{"type": "text", "text": "one"}, PICTURE])),
    row("7", "5", answer("t2", "two")),
    row("8", "7", "rewound"),
    row("9", "8", "rewound reply", "r2"),
    row("10", "7", "<command-name>/review</command-name>\n<command-args>the tests</command-args>"),
    row("11", "10", "No response requested.", "r3", model="<synthetic>"),
    {**BOUNDARY, "logicalParentUuid": "11"},
    row("12", "b", "This session is being continued", isCompactSummary=True),
    row("13", "12", "<local-command-stdout>Compacted</local-command-stdout>"),
    {
        "type": "attachment",
        "uuid": "14",
        "parentUuid": "13",
        "attachment": {"type": "queued_command", "prompt": "and hurry"},
    },
    row("15", "14", "[Request interrupted by user]"),
]


def test_claude_code_follows_the_live_branch_across_compactions():
    assert outline(jsonl(CLAUDE)) == [
        ("material", "<ide_selection>x</ide_selection>\n<system-reminder>y</system-reminder>"),
        ("user", "list"),
        ("assistant", "Looking.", "Bash", "Bash"),
        ("tool", "one"),
        ("tool", "two"),
        ("user", "/review the tests"),
        ("material", "<local-command-stdout>Compacted</local-command-stdout>"),
        ("user", "and hurry"),
        ("material", "[Request interrupted by user]"),
    ]
    transcript = read_transcript(jsonl(CLAUDE))
    assert (transcript.format, transcript.title) == ("Claude Code", "Listing files")
    assert transcript.messages[3].images == ("data:image/gif;base64,AA",)


@pytest.mark.parametrize(
    "middle",
    [
        [row("b", "deleted", "", isMeta=True)],
        [BOUNDARY],
        [{**BOUNDARY, "logicalParentUuid": "2"}],
        [row("1", None, "first"), BOUNDARY],
    ],
)
def test_claude_code_bridges_a_broken_link(middle):
    rows = [row("1", None, "first"), *middle, row("2", "b", "second")]
    assert outline(jsonl(rows)) == [("user", "first"), ("user", "second")]


def test_claude_code_keeps_a_summary_of_what_is_in_another_file():
    rows = [row("1", None, "So far", isCompactSummary=True), row("2", "1", "go on")]
    assert outline(jsonl(rows)) == [("material", "So far"), ("user", "go on")]


def test_claude_code_reads_a_sub_agents_own_file():
    assert outline(jsonl([row("1", None, "task", isSidechain=True)])) == [("user", "task")]


def test_a_quoted_tag_stays_the_users():
    text = "Why is\n<system-reminder>x</system-reminder>\nshown?"
    assert outline(jsonl([row("1", None, text)])) == [("user", text)]


def item(kind, **fields):
    return {"timestamp": "t", "type": "response_item", "payload": {"type": kind, **fields}}


def saying(role, *texts):
    return item("message", role=role, content=[{"type": "input_text", "text": t} for t in texts])


AGENTS = "# AGENTS.md instructions for /app\n\n<INSTRUCTIONS>\nUse tabs.\n</INSTRUCTIONS>"
CODEX = [
    {"type": "session_meta", "payload": {"id": "s"}},
    saying("developer", "rules"),
    saying("user", AGENTS),
    saying("user", "fix it"),
    {"type": "event_msg", "payload": {"type": "user_message", "message": "fix it"}},
    item("reasoning", summary=[]),
    saying("assistant", "Fixing."),
    item("function_call", name="exec", arguments='{"cmd": "make"}', call_id="a"),
    item("custom_tool_call", name="apply_patch", input="*** Begin", call_id="b"),
    item("function_call_output", call_id="a", output="Exit code: 2"),
    {"type": "compacted", "payload": {"message": "summary"}},
    saying("user", "a mistake"),
    saying("assistant", "Sure."),
    {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}},
]


def test_codex():
    assert outline(jsonl(CODEX))[:5] == [
        ("material", "rules"),
        ("material", AGENTS),
        ("user", "fix it"),
        ("assistant", "Fixing.", "exec", "apply_patch"),
        ("tool", "Exit code: 2"),
    ]
    *_, reply, failed, unanswered = read_transcript(jsonl(CODEX)).messages
    assert json.loads(reply.calls[1].arguments) == {"input": "*** Begin"}
    assert (failed.failed, unanswered.failed, unanswered.call_id) == (True, True, "b")


EXAMPLE = '```\n@shell(x): {"command": "rm"}\n```'
GPTME = [
    {"timestamp": "t", "role": role, "content": content, **more}
    for role, content, more in [
        ("system", "You are gptme.", {"hide": True}),
        ("user", "@shell(u): {}", {}),
        (
            "assistant",
            '<think>\nhm\n</think>\nOn it.\n@shell(a): {\n"command": "}"}\n@save(b): {}',
            {},
        ),
        ("system", "out", {"call_id": "a"}),
        ("system", "more", {"call_id": "a"}),
        ("system", "saved", {"call_id": "b"}),
        ("assistant", EXAMPLE, {}),
        ("system", "Ran command", {}),
        ("system", "a status line", {"ui_only": True}),
    ]
]


def test_gptme():
    assert outline(jsonl(GPTME)) == [
        ("material", "You are gptme."),
        ("user", "@shell(u): {}"),
        ("assistant", "On it.", "shell", "save"),
        ("tool", "out\n\nmore"),
        ("tool", "saved"),
        ("assistant", EXAMPLE),
        ("material", "Ran command"),
    ]


def node(parent, role, *parts, recipient="all", **content):
    content = {"content_type": "text", "parts": list(parts), **content}
    message = {"author": {"role": role}, "content": content, "recipient": recipient}
    return {"parent": parent, "message": message}


CHATGPT = {
    "title": "A\nchart",
    "current_node": "7",
    "mapping": {
        "0": {"parent": None, "message": None},
        "1": node("0", "system", ""),
        "2": node("1", "user", content_type="user_editable_context", user_instructions="Be terse"),
        "edited": node("2", "user", "plto"),
        "3": node("2", "user", {"asset_pointer": "file-1"}, "plot"),
        "4": node("3", "assistant", content_type="thoughts"),
        "5": node("4", "assistant", recipient="python.run", content_type="code", text="plot()"),
        "6": node("5", "tool", content_type="execution_output", text="<Figure>"),
        "7": node("6", "assistant", "Done.\ue200cite\ue202turn0\ue201"),
    },
}


@pytest.mark.parametrize("current", ["7", None])
def test_chatgpt(current):
    assert outline(jsonl([{**CHATGPT, "current_node": current}])) == [
        ("material", "Be terse"),
        ("user", "[not imported: file-1]\nplot"),
        ("assistant", "", "python_run"),
        ("tool", "<Figure>"),
        ("assistant", "Done."),
    ]


def test_a_damaged_conversation_does_not_hold_up_an_export():
    export = [CHATGPT, {"mapping": {}}, {"mapping": 3}, CHATGPT]
    first, second = read_transcripts(json.dumps(export).encode())
    assert (first.format, second.title) == ("ChatGPT", "A chart")
    assert "index 2" in first.warnings[0]


@pytest.mark.parametrize(
    "rows",
    [
        [row("1", "2", "a"), row("2", "1", "b")],
        [{"current_node": "1", "mapping": {"1": node("1", "user", "a")}}],
    ],
)
def test_a_circle_of_parents_is_refused(rows):
    with pytest.raises(Failure, match="circle"):
        read_transcripts(jsonl(rows))


SAMPLES = [
    CLAUDE,
    CODEX,
    GPTME,
    PI,
    [CHATGPT],
    [CLAUDE_AI],
    to_openai(read_transcript(jsonl(CLAUDE)).messages),
]
ODD = [
    None,
    True,
    -1,
    1e999,
    "",
    "\ud800",
    "1",
    "4",
    "a",
    "user",
    "tool",
    [],
    [[]],
    [None],
    {},
    PICTURE,
    use("a"),
    answer("a", 1),
]


@settings(max_examples=400)
@given(
    st.sampled_from(SAMPLES),
    st.lists(st.tuples(st.integers(0, 999), st.sampled_from(ODD)), min_size=1, max_size=4),
)
def test_damage_gives_a_clear_failure_or_well_formed_messages(sample, changes):
    rows = copy.deepcopy(sample)
    for at, odd in changes:
        places = list(slots(rows))
        holder, key = places[at % len(places)]
        holder[key] = copy.deepcopy(odd)
    try:
        transcript = read_transcripts(jsonl(rows))[0]
    except Failure as error:
        assert str(error).endswith(".")
        return
    for first, *results in steps(transcript.messages):
        assert first.role != "tool"
        assert sorted({call.id for call in first.calls}) == sorted(r.call_id for r in results)
    assert json.dumps(to_openai(transcript.messages), ensure_ascii=False).encode()
    assert to_markdown(transcript.messages, transcript.title).encode()

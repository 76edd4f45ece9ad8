"""Recognising files, OpenAI messages in and out, and Markdown."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from gptcompact.errors import Failure
from gptcompact.messages import Message, Reasoning, ToolCall
from gptcompact.transcripts import (
    MAX_DEPTH,
    from_openai,
    read_transcript,
    read_transcripts,
    to_markdown,
    to_openai,
)

IMAGE = "data:image/png;base64,AAAA"


def call(id_, name="shell", arguments="{}"):
    return {"id": id_, "type": "function", "function": {"name": name, "arguments": arguments}}


def calling(*ids):
    return {"role": "assistant", "content": None, "tool_calls": [call(id_) for id_ in ids]}


def result(id_, text):
    return {"role": "tool", "content": text, "tool_call_id": id_}


def user(content):
    return {"role": "user", "content": content}


CHAT = [
    {"role": "system", "content": "Be brief."},
    user(
        [
            {"type": "text", "text": "Größe?\u2028"},
            {"type": "image_url", "image_url": {"url": IMAGE}},
        ]
    ),
    calling("a", "b"),
    result("b", ""),
    result("a", "12\r\n"),
    {"role": "assistant", "content": "Twelve."},
]
LINES = "\n".join(json.dumps(item, ensure_ascii=False) for item in CHAT)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(CHAT),
        json.dumps({"model": "m", "messages": CHAT}, indent=2).replace("\n", "\r\n"),
        "\ufeff" + json.dumps(CHAT),
        LINES,
        "\ufeff\n" + LINES.replace("\n", "\r\n\r\n") + "\r\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_every_spelling_of_a_file_gives_the_same_messages(text, encoding):
    transcript = read_transcript(text.encode(encoding))
    assert (transcript.format, transcript.warnings) == ("OpenAI", [])
    assert to_openai(transcript.messages) == CHAT


def test_bytes_that_are_not_utf8_are_a_warning():
    transcript = read_transcript(b'[{"role": "user", "content": "f\xfcr", "score": NaN}]')
    assert transcript.messages[0].content == "f\ufffdr"
    assert "not UTF-8" in transcript.warnings[0]


def test_a_cut_last_line_is_a_warning():
    transcript = read_transcript(LINES.encode()[:-9])
    assert to_openai(transcript.messages) == CHAT[:-1]
    assert "line (6)" in transcript.warnings[0]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "empty"),
        (b"[]", "no messages"),
        (b"# aider chat started at 2026-01-02\n\n#### hi", "known format.*Codex"),
        (b"[12:00] a log", "known format"),
        (json.dumps(CHAT, indent=1).encode()[:-30], "not valid JSON"),
        (LINES.replace('"b"}', '"b"').encode(), "line 4"),
        (b'{"name": "a package"}', "known format"),
        (b"[{}, 7]", "expected an object"),
        (b"[" * 100_000, "nested"),
        (b"[" * (MAX_DEPTH + 1) + b"]" * (MAX_DEPTH + 1), "nested"),
        (b'{"messages": [{"role": "user", "content": 1}]}', "index 0"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_say_what_is_wrong(data, words):
    with pytest.raises(Failure, match=words):
        read_transcripts(data)


def test_one_conversation_a_line_is_many():
    data = (json.dumps({"messages": CHAT}) + "\n").encode() * 2
    assert len(read_transcripts(data)) == 2
    with pytest.raises(Failure, match="2 conversations"):
        read_transcript(data)


@pytest.mark.parametrize(
    "item",
    [
        "text",
        {"content": "x"},
        {"role": "narrator", "content": "x"},
        {"role": "user", "parts": ["x"]},
        user({"text": "x"}),
        user([3]),
        {"role": "assistant", "tool_calls": "x"},
        {"role": "assistant", "tool_calls": [{"id": "a"}]},
        {"role": "assistant", "tool_calls": [call("a", arguments={"x": object()})]},
    ],
)
def test_a_bad_message_is_named_by_its_index(item):
    with pytest.raises(Failure, match="index 1"):
        from_openai([user("hi"), item])


def test_a_list_that_holds_itself_is_refused():
    items = []
    items += [items, items]
    with pytest.raises(Failure, match="nested"):
        from_openai(items)


def test_results_are_put_behind_their_calls():
    messages = from_openai([calling("a", "b"), user("wait"), result("a", "late"), result("z", "?")])
    assert [(m.role, m.kind, m.call_id, m.failed) for m in messages] == [
        ("assistant", "said", "", False),
        ("tool", "said", "a", False),
        ("tool", "said", "b", True),
        ("user", "said", "", False),
        ("user", "material", "", False),
    ]
    assert [messages[1].content, messages[4].content] == ["late", "?"]


def test_an_id_may_come_again_in_a_later_step():
    items = [calling("0"), result("0", "one"), calling("0"), result("0", "two")]
    assert to_openai(from_openai(items)) == items


def test_old_and_neighbouring_spellings():
    system, first, answer, second, block = from_openai(
        [
            {"role": "Developer", "content": "rules"},
            {"role": "assistant", "function_call": {"name": "f", "arguments": {"x": "é"}}},
            {"role": "function", "name": "f", "content": {"rows": 2}},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "g"}]},
            user([{"type": "tool_result", "tool_use_id": "t", "content": "no", "is_error": True}]),
        ]
    )
    assert system.role == "system"
    assert first.calls == (ToolCall(answer.call_id, "f", '{"x": "é"}'),)
    assert answer.call_id and answer.content == '{"rows": 2}'
    assert second.calls == (ToolCall("t", "g", "{}"),)
    assert block == Message("tool", "no", call_id="t", failed=True)


def test_injected_text_is_material_and_goes_out_as_it_came():
    items = [user("<environment_context>x</environment_context>"), user("Why <system-reminder>?")]
    assert [m.kind for m in from_openai(items)] == ["material", "said"]
    assert to_openai(from_openai(items)) == items


def test_an_export_holds_only_what_a_provider_knows():
    reply = Message("assistant", "a", reasoning=Reasoning("p", "m", "x"), id="1.3", tokens=4)
    assert to_openai(
        [Message("user", "r", kind="record"), Message("user", "p", kind="pin"), reply]
    ) == [
        user("r"),
        {**user("p"), "name": "gptcompact_pin"},
        {"role": "assistant", "content": "a"},
    ]


def test_half_a_surrogate_pair_is_replaced():
    assert (
        read_transcript(b'[{"role": "user", "content": "a\\ud83d"}]').messages[0].content
        == "a\ufffd"
    )


texts = st.text() | st.sampled_from(["<skill>x</skill>", "Images from the assistant", " \n"])
images = st.lists(st.sampled_from([IMAGE, "https://example.com/a.png"]), max_size=2).map(tuple)
kinds = st.sampled_from(["said", "material", "pin", "note", "hint"])


@st.composite
def a_step(draw):
    role = draw(st.sampled_from(["system", "user", "assistant"]))
    if role != "assistant":
        kind = draw(kinds) if role == "user" else "said"
        return [Message(role, draw(texts), kind=kind, images=draw(images))]
    ids = draw(st.lists(st.sampled_from("abc"), unique=True))
    calls = tuple(ToolCall(id_, "shell", draw(texts)) for id_ in ids)
    results = [Message("tool", draw(texts), call_id=id_, images=draw(images)) for id_ in ids[::-1]]
    return [Message(role, draw(texts), calls, images=draw(images)), *results]


@given(st.lists(a_step(), min_size=1, max_size=5))
def test_an_export_and_an_import_lose_nothing(steps):
    messages = [message for step in steps for message in step]
    items = to_openai(messages)
    assert from_openai(items) == messages
    assert read_transcript(json.dumps(items).encode()).messages == messages
    assert not any(isinstance(i["content"], list) for i in items if i["role"] != "user")


def test_markdown_is_readable():
    messages = [
        Message("user", "List **all**", id="1.2", images=(IMAGE,)),
        Message("assistant", "```sh\nls\n```", (ToolCall("a", "shell", "{}"),), id="1.3"),
        Message("tool", "```\x1b[2J", call_id="a", id="1.4", failed=True),
    ]
    assert to_markdown(messages, "a_b").split("\n\n") == [
        r"# a\_b",
        "## User · 1.2",
        "List **all**",
        "*Image: data:image/png*",
        "## Assistant · 1.3",
        "```sh\nls\n```",
        "**Call shell**",
        "```json\n{}\n```",
        "### Result of shell · 1.4 · failed",
        "````\n```\\x1b[2J\n````\n",
    ]


markup = st.sampled_from(
    [
        "```",
        "````",
        "~~~",
        "\n",
        "\n",
        "\r",
        "  ",
        "\t",
        "- ",
        "> ",
        "x",
        "`",
        "<!--",
        "<pre>",
        "\n## User",
    ]
)


@given(st.sampled_from(["assistant", "tool"]), st.lists(markup, max_size=14).map("".join))
def test_no_content_swallows_the_next_message(role, text):
    page = to_markdown([Message(role, text), Message("user", "next")], "t")
    assert MarkdownIt().render(page).endswith("<h2>User</h2>\n<p>next</p>\n")

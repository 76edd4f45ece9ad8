"""What holds for any history and any budget."""

import json
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from gptcompact.errors import BudgetTooSmall
from gptcompact.messages import Message, Reasoning, Todo, ToolCall, steps
from gptcompact.record import format as form
from gptcompact.record import rebuild
from gptcompact.record.notes.parse import parse_notes
from gptcompact.record.plan import Plan
from gptcompact.record.read_back import read_back
from gptcompact.tokens import estimate, size, upper_bound

PIECES = [
    *("\n", "\r\n", " ", "\t", "\0", "…", "[…]", "> ", "- User [1]: ", "12\t", "語😀", "\ud800"),
    *(form.TITLE, form.END, form.UNFINISHED, "Never do that. ", "error: x_1 ", "[exit 2]"),
    *("a.py:3:", "*** Begin Patch\n*** Add File: b\n+", "some words here. " * 40, "z" * 900),
]
TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=8).map("".join)
KEYS = st.sampled_from(["path", "old", "new", "content", "command", "offset", "edits", "reason"])
VALUES = TEXT | st.sampled_from(["a.py", 3, True, None, [], [{"old": "z", "new": ""}], {"a": [1]}])
ARGUMENTS = st.dictionaries(KEYS, VALUES, max_size=4).map(json.dumps) | TEXT
IMAGES = st.sampled_from([(), (), (), ("data:,",)])
KINDS = st.sampled_from(["said", "said", "said", "material", "pin", "note", "hint", "record"])


@st.composite
def tool_step(draw):
    calls = [
        ToolCall(f"c{n}", draw(TEXT)[:20], draw(ARGUMENTS)) for n in range(draw(st.integers(1, 2)))
    ]
    reasoning = draw(st.sampled_from([None, Reasoning("p", "m", "data", 300)]))
    results = [Message("tool", draw(TEXT), call_id=c.id, failed=draw(st.booleans())) for c in calls]
    whole = [Message("assistant", draw(TEXT), tuple(calls), reasoning=reasoning), *results]
    return draw(st.sampled_from([whole, whole, whole, whole[:-1], whole[1:]]))


SINGLE = st.builds(Message, st.just("user"), TEXT, kind=KINDS, images=IMAGES) | st.builds(
    Message, st.sampled_from(["assistant", "assistant", "system"]), TEXT
)
HISTORY = st.lists(tool_step() | SINGLE.map(lambda m: [m]), max_size=10).map(
    lambda groups: [replace(m, id=f"1.{n}") for n, m in enumerate(m for g in groups for m in g)]
)
FORM = [
    *("\n## Chapter\n", "\n## Standing\n", "\n## Rules\n", "\n## Pointers\n", "\n## Merged\n"),
    *(
        "\nkeep: ",
        "\napproved: ",
        "\nrevoked: ",
        "\nfinished: ",
        " => ",
        " ... ",
        '"',
        "<tool_call>",
    ),
    *("\na.py", "\na.py 1-9", "\na.py 0-999999999, 4", ": ", "Never do that", "some words"),
]
REPLY = st.lists(st.sampled_from(FORM) | st.sampled_from(FORM) | TEXT, max_size=24).map("".join)
OPTIONS = st.fixed_dictionaries(
    {
        "pins": st.lists(TEXT.map(lambda text: text[:60]), max_size=2),
        "todos": st.lists(st.builds(Todo, st.text(max_size=9)), max_size=1),
        "notes": st.none() | REPLY.map(parse_notes),
        "evidence": st.booleans(),
        "focus": st.sampled_from(["", "x_1", "語語"]),
        "uncovered": st.integers(0, 9),
        "id": st.sampled_from(["", "2.3"]),
        "for_task": st.sampled_from([0, 0, 30, 900]),
        "cwd": st.sampled_from(["", "/a"]),
    }
)


def squeeze(text):
    return " ".join(text.split())


def assert_sound(result, given_messages, pins):
    record, *tail = [m for m in result if m.role != "system"]
    assert result[: result.index(record)] == given_messages[: result.index(record)]
    assert record.kind == "record" and read_back(record.content)[1] == ""
    said = [squeeze(m.content) for m in given_messages if m.role in ("user", "assistant")]
    for rule in record.record.rules:
        words = rule.text.replace(form.REVOKED, "\n").replace(form.CUT, "\n").split("\n")
        assert all(
            any(squeeze(part) in text for text in said) for part in words if "[an" not in part
        )
    assert all(squeeze(pin) in squeeze(record.content) for pin in pins)
    assert all(m.kind not in ("hint", "record") for m in tail)
    assert {m.id for m in tail} <= {m.id for m in given_messages}
    for first, *results in steps([record, *tail]):
        assert sorted(c.id for c in first.calls) == sorted(m.call_id for m in results)


@settings(max_examples=200)
@given(HISTORY, st.integers(0, 3000), st.sampled_from([estimate, upper_bound]), OPTIONS)
def test_it_fits_is_well_formed_keeps_pins_and_can_be_rebuilt(messages, budget, count, options):
    for _ in range(2):
        try:
            result = rebuild(messages, Plan(budget, **options), count).messages
        except BudgetTooSmall as error:
            assert error.needed > budget
            budget = error.needed
            result = rebuild(messages, Plan(budget, **options), count).messages
        assert size(result, count) <= budget
        assert_sound(result, messages, options["pins"])
        messages = result


@given(HISTORY, OPTIONS)
def test_a_record_reads_back_as_it_was_written(messages, options):
    plan = Plan(30_000, **options | {"id": "", "todos": ()})
    text = rebuild([replace(m, id="") for m in messages], plan, estimate).messages
    text = next(message.content for message in text if message.kind == "record")
    assert squeeze(form.render(read_back(text)[0])) == squeeze(text)

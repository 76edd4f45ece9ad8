"""What a search finds, automatic recall, and pages."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gptcompact.log.conversation import Conversation
from gptcompact.log.records import State
from gptcompact.messages import Message, ToolCall
from gptcompact.search import Index, message_text, page


def chat(*texts):
    roles = ("user", "assistant")
    messages = (
        t if isinstance(t, Message) else Message(roles[n % 2], t) for n, t in enumerate(texts)
    )
    return Conversation.start(list(messages), State())


def search(query, conversation, limit=10):
    return Index(None).search(query, {"": conversation.folder}, limit)


def found(query, *texts):
    return [hit.text for hit in search(query, chat(*texts))]


FILLER = [f"The build of module {n} passed its test, so the file is ready." for n in range(120)]


@pytest.mark.parametrize(
    ("query", "best", "other"),
    [
        ("parse_config", "call parse_config first", "parse the config, config, parse"),
        ("src/app.py:12", "at src/app.py:12", "at src/app.py:120"),
        ("rseConf", "see parseConfig", "conf rse"),
        ("validate endpoint", "func ValidateEndpoints()", "validate it"),
        ("no such file", "error: No such\n   file here", "such a file, no"),
        ('crash "red car"', "the red car stopped", "crash crash: the car is red"),
        ("why does load_all() hang", "load_all is recursive", "they hang when all of them load"),
        ("MaxSize.get", "MaxSize.get", "maxsize.get"),
        ("cat", "two cats", "the location"),
        ("C#", "written in c#", "written in c"),
        ("->", "a -> b", "a - > b"),
        ("%", "ends in 5%", "five"),
        ("running", "she runs daily", "a rune"),
        ("what did she buy", "she bought a kite", "she did"),
        ("to be or not to be", "To be or not to be", "not to be or"),
        ("zurich cafe", "ein Café in Zürich", "a cafe"),
        ("café", "cafe\u0301 noir", "caffeine"),
        ("STRASSE", "die Straße", "die Gasse"),
        ("базы данных", "Пароль от БАЗЫ ДАННЫХ", "данных нет"),
        ("собака", "Я гулял с собакой", "Я гулял с кошкой"),
        ("密码", "数据库的密码是四二", "密封的代码"),
        ("猫", "我的猫很胖", "我的狗很胖"),
        ("数据库密码是什么", "数据库的密码是四二", "这是什么"),
        ("パスワード", "新しいパスワードです", "パスタです"),
        ("รหัสผ่าน", "นี่คือรหัสผ่านของฉัน", "ผ่านไป"),
        ("비밀번호", "제 비밀번호는 42입니다", "전화번호"),
        ("किताब", "यह किताब है", "यह कलम है"),
    ],
)
def test_the_better_match_comes_first(query, best, other):
    assert found(query, best, *FILLER[:8], other)[0] == best


@pytest.mark.parametrize(
    "query",
    ['a" OR "b', "NEAR(a b)", "text:x", "a*", "^a", "AND", "'; --", '"', "\\", "[a]", "\0x\0y"],
)
def test_no_query_is_syntax(query):
    assert found(query, f"see {query} here", "nothing")[0] == f"see {query} here"


@pytest.mark.parametrize(
    "query", ["", " \n", "\ud800", "\u0301", "zebra", "zebra " * 50_000], ids=len
)
def test_nothing_is_found_where_nothing_matches(query):
    assert found(query, *FILLER[:3]) == []


def test_old_exact_text_is_found_behind_many_newer_passages_with_its_words():
    assert found("file passed", "that file passed", *FILLER * 20)[0] == "that file passed"


def test_the_answer_to_a_question_is_found():
    assert "Five years." in found(
        "how long married", "How long have you been married?", "Five years."
    )


def test_neighbours_break_a_tie():
    hits = search("harbour ticket", chat("the harbour", "a ticket", *FILLER[:9], "one ticket"))
    assert [hit.text for hit in hits if "ticket" in hit.text] == ["a ticket", "one ticket"]


def test_the_limit_holds_above_the_usual_pool():
    assert [len(search("module", chat(*FILLER), limit)) for limit in (0, 3, 110)] == [0, 3, 110]


def test_arguments_are_searched_as_they_were_meant():
    arguments = json.dumps({"path": "a.py", "content": 'x = 1\nsay("héllo")'})
    message = Message("assistant", "Writing.", (ToolCall("a", "write", arguments),))
    assert message_text(message) == 'Writing.\n[write] path: a.py\ncontent: x = 1\nsay("héllo")'
    assert [(hit.id, hit.role) for hit in search('say("héllo")', chat(message))] == [
        ("1.2", "assistant")
    ]


def test_only_originals_are_searched():
    calls = (ToolCall("a", "recall", '{"query": "walrus"}'), ToolCall("b", "shell", "{}"))
    conversation = chat(
        Message("system", "walrus"), Message("user", "walrus", kind="hint"), "walrus"
    )
    index = Index(None)
    for message in [
        Message("assistant", calls=calls),
        Message("tool", "a walrus", call_id="b"),
        Message("tool", "walrus again", call_id="a"),
    ]:
        conversation.append(message)
        index.update("", conversation.folder)
    conversation.fork(
        "manual", [Message("user", "walrus", kind="record"), *conversation.messages[2:]]
    )
    assert {hit.id for hit in index.search("walrus", {"": conversation.folder})} == {"1.4", "1.6"}


def test_each_match_in_a_large_output_is_shown_once():
    lines = [f"step {n} {'FATAL disk' if n % 997 == 5 else 'fine'}" for n in range(3_000)]
    conversation = chat()
    conversation.append(Message("user", "shortened", kind="material"), "\n".join(lines))
    hits = search("FATAL", conversation)
    assert sorted(
        line for hit in hits for line in hit.text.split("\n") if "FATAL" in line
    ) == sorted(lines[5::997])
    assert all(hit.text.startswith(lines[hit.line - 1]) for hit in hits)


pieces = st.sampled_from(
    ["\n", "\r\n", " ", "word ", "x" * 319, "y" * 320, "ß" * 700, "é ﬁ", "語" * 90, "a line\n" * 60]
)
texts = st.lists(pieces, max_size=14).map("".join)


@given(texts, texts, st.sampled_from(["Needle_42", "o(needle) + 1", "ñeedle", "針と糸"]))
def test_exact_text_is_found_anywhere_and_its_line_leads_to_it(before, after, needle):
    text = before + needle + after
    hit = search(needle, chat(text))[0]
    assert needle in hit.text and len(hit.text) <= 450
    assert hit.text in page(text, hit.line, 1_200).text
    assert hit.text[0] in page(text, hit.line, 1).text


@given(st.text(max_size=30), st.text(max_size=30))
def test_any_query_gives_passages_of_the_text(query, more):
    assert all(hit.text in query + more for hit in search(query, chat(query + more)))


@given(texts, st.integers(400, 2_000))
def test_pages_add_up_to_the_text(text, size):
    pages = [page(text, 1, size)]
    while pages[-1].next_offset:
        pages.append(page(text, pages[-1].next_offset, size))
    assert "".join(part.text for part in pages) == text
    assert all(len(part.text) <= size for part in pages)


def test_an_offset_outside_the_text():
    assert page("a\nb", -3, 400).text == "a\nb"
    beyond = page("a\nb", 10**30, 400)
    assert (beyond.text, beyond.next_offset, beyond.total_lines) == ("", None, 2)


FACTS = [
    "Thanks, please continue. My dog is called Biscuit.",
    "The staging database listens on port 6543.",
    "How long have you been married?",
    "Five years.",
    Message("user", "Traceback: KeyError in load_settings", kind="material"),
    "我的护照放在蓝色抽屉里",
    "We said that capital letters are fine.",
]


def related(prompt, skip=()):
    return [
        hit.id for hit in Index(None).related(prompt, "", chat(*FACTS, *FILLER).folder, 3, skip)
    ]


@pytest.mark.parametrize(
    ("prompt", "ids"),
    [
        ("What's my dog's name?", ["1.2"]),
        (
            "Good. Which port does the staging database use? I need it for the new deployment.",
            ["1.3"],
        ),
        ("Remind me how long I have been married", ["1.4", "1.5"]),
        ("Rewrite load_settings with caching, typing and documentation", ["1.6"]),
        ("我的护照放在哪里？", ["1.7"]),
        ("lorem ipsum dolor\n" * 9_000 + "What was the staging port?", ["1.3"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_clear_match_is_recalled(prompt, ids):
    assert sorted(related(prompt)) == ids


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "continue",
        "Thanks!",
        "ok, run the tests",
        "build the module",
        "What is the capital of France?",
        "好的",
    ],
)
def test_small_talk_and_common_words_recall_nothing(prompt):
    assert related(prompt) == []


def test_what_is_still_in_the_context_is_not_recalled():
    assert related("What's my dog's name?", skip={"1.2"}) == []

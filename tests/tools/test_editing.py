"""`write` and `edit` lose no work, and change no byte that the model did not mean to change."""

import os
import resource
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gptcompact.diffs import diff
from gptcompact.events import Refusal, ToolEnd
from gptcompact.files import overwrite_file
from gptcompact.session.seen import may_quote
from gptcompact.tools.rewriting import rewritten
from tests.support.samples import pdf, picture
from tests.support.server import Reply
from tests.support.talk import talk

FILE = Path("a.txt")
GERMAN = "Grüße für die Übersetzung, schöne Tür\r\n".encode("cp1252")


@pytest.fixture
def chat(server):
    with talk(server, yes=True, name="c") as running:
        yield running


def shown(result):
    rows = (row.partition("\t") for row in result.content.split("\n"))
    return "".join(f"{text}\n" for number, _, text in rows if number.isdigit())


def test_a_file_that_was_not_read_is_not_replaced(chat):
    FILE.write_text("mine\n")
    assert "have not read it" in chat.use("write", path="a.txt", content="new\n").content
    assert FILE.read_text() == "mine\n"


def test_a_file_that_changed_is_replaced_only_after_another_read(chat):
    FILE.write_text("one\n")
    chat.use("read", path="a.txt")
    FILE.write_text("one\nmine\n")
    assert "changed since" in chat.use("write", path="a.txt", content="new\n").content
    assert not chat.use("edit", path="a.txt", old="one", new="1").failed
    assert chat.use("write", path="a.txt", content="new\n").failed
    assert FILE.read_text() == "1\nmine\n"
    chat.use("read", path="./a.txt")
    chat.use("edit", path="a.txt", old="1", new="2")
    for content in ("new\n", "newer\n"):
        assert not chat.use("write", path="a.txt", content=content).failed


def test_a_file_that_the_user_reverted_counts_as_changed(chat):
    FILE.write_text("one\n")
    chat.use("read", path="a.txt")
    chat.use("write", path="a.txt", content="two\n")
    FILE.write_text("one\n")
    assert chat.use("write", path="a.txt", content="three\n").failed


def test_every_line_must_have_been_shown(chat):
    FILE.write_text("1\n2\n3\n4")
    chat.use("read", path="a.txt", limit=2)
    chat.use("read", path="a.txt", offset=4)
    assert "from line 3" in chat.use("write", path="a.txt", content="x").content
    chat.use("read", path="a.txt", offset=3, limit=1)
    assert not chat.use("write", path="a.txt", content="x").failed


def test_a_line_that_was_cut_was_not_shown(server):
    server.window = 8_000
    FILE.write_text(" ".join(map(str, range(9_000))))
    with talk(server, yes=True) as chat:
        chat.use("read", path="a.txt")
        assert chat.use("write", path="a.txt", content="x").failed


def test_a_read_in_the_same_reply_has_not_been_seen(chat):
    FILE.write_text("mine\n")
    calls = [("read", {"path": "a.txt"}), ("write", {"path": "a.txt", "content": "x"})]
    chat.server.queue(Reply(calls=calls))
    chat.enter("Go.")
    assert FILE.read_text() == "mine\n"


def test_cat_and_an_attachment_count_as_reading(chat):
    FILE.write_text("the first line\nthe second line\n")
    chat.use("shell", command="head -1 a.txt")
    assert chat.use("write", path="a.txt", content="x").failed
    chat.use("shell", command="cat a.txt")
    assert not chat.use("write", path="a.txt", content="x").failed
    FILE.write_text("other\n")
    chat.enter("Look at @a.txt")
    assert not chat.use("write", path="a.txt", content="y").failed


def test_a_read_outlasts_a_compaction_and_a_resume_but_not_an_undo(server):
    for name in "ab":
        Path(name).write_text("old\n")
    with talk(server, yes=True, name="c") as chat:
        chat.use("read", path="b")
        chat.enter("/undo")
        read = chat.use("read", path="a")
        for n in range(6):
            chat.enter(f"Talk {n}. " + "word " * 900)
        chat.enter("/compact rules")
        assert read.id not in [message.id for message in chat.session.conversation.messages]
    with talk(server, yes=True, name="c") as chat:
        assert not chat.use("write", path="a", content="new\n").failed
        assert chat.use("write", path="b", content="new\n").failed


def test_only_what_was_seen_may_be_quoted(chat):
    for name in ("read", "grepped", "listed", "other", ".env"):
        Path(name).write_text("a line of some length\n")
    chat.use("read", path="read")
    chat.use("read", path=".env")
    chat.use("shell", command="grep line grepped")
    chat.use("shell", command="ls listed")
    quotable = {path.name for path in Path().iterdir() if may_quote(chat.session, path)}
    assert quotable == {"read", "grepped"}


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbfone\r\ntwo\r\n",
        b"one\r\ntwo\nthree\r\nfour\n",
        GERMAN + b"two\r\n",
        "\ufeffé\r\ntwo\r\n".encode("utf-16-le"),
        "a\x0cb\u2028c\ntwo\n".encode(),
    ],
)
def test_writing_what_was_shown_changes_only_the_word_that_differs(chat, data):
    FILE.write_bytes(data)
    content = shown(chat.use("read", path="a.txt")).replace("two", "six")
    assert not chat.use("write", path="a.txt", content=content).failed
    expected = data.replace(b"two", b"six").replace(b"t\0w\0o", b"s\0i\0x")
    assert FILE.read_bytes() == expected


def test_untouched_lines_keep_their_bytes(chat):
    line = st.tuples(st.text("ab é\t", max_size=4), st.sampled_from(["\n", "\r\n"]))

    @given(
        st.lists(line, min_size=1, max_size=8), st.integers(0, 8), st.sampled_from(["", "\ufeff"])
    )
    def check(lines, at, mark):
        before = (mark + "".join(map("".join, lines))).encode()
        texts = [text for text, _ in lines]
        content = "".join(f"{text}\n" for text in [*texts[:at], "NEW", *texts[at:]])
        after = rewritten(chat.session, before, content)
        assert after.replace(b"NEW\r\n", b"").replace(b"NEW\n", b"") == before != after

    check()


def test_a_guessed_encoding_changes_no_file(chat):
    FILE.write_bytes(GERMAN)
    result = chat.use("read", path="a.txt")
    assert "encoding guessed" in result.content
    assert "not UTF-8" in chat.use("write", path="a.txt", content=shown(result) + "ä").content
    assert "not UTF-8" in chat.use("edit", path="a.txt", old="die", new="dié").content
    assert FILE.read_bytes() == GERMAN


def test_the_diff_shows_an_added_function_from_its_first_line():
    first, added, last = (b"def %b():\n    return self\n\n" % name for name in (b"a", b"b", b"c"))
    assert diff(first + last, first + added + last).split("\n")[1:7] == [
        *(" def a():", "     return self", " "),
        *("+def b():", "+    return self", "+"),
    ]


def test_the_diff_shows_a_change_of_line_endings(chat):
    chat.use("write", path="a.txt", content="one\ntwo\n")
    chat.use("write", path="a.txt", content="one\r\ntwo")
    change = [event.diff for event in chat.events if isinstance(event, ToolEnd)][-1]
    assert "-one\n+one␍" in change and FILE.read_bytes() == b"one\r\ntwo\n"


def test_a_file_keeps_its_identity(chat):
    FILE.write_text("one\ntwo\nthree\n")
    os.link(FILE, "hard")
    Path("soft").symlink_to(FILE)
    facts = chat.use("edit", path="soft", old="two", new="2\nII").facts
    assert Path("hard").read_text() == "one\n2\nII\nthree\n" and Path("soft").is_symlink()
    assert (facts.action, facts.path, facts.lines) == ("change", str(FILE.resolve()), (2, 3))


def test_a_full_disk_leaves_the_old_content():
    FILE.write_bytes(b"precious")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            overwrite_file(FILE, b"x" * 1000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert FILE.read_bytes() == b"precious"


def test_a_save_while_the_user_decides_is_kept(server):
    FILE.write_text("one\n")
    with talk(server, lambda question: FILE.write_text("one\nmine\n") and "yes") as chat:
        assert chat.use("edit", path="a.txt", old="one", new="1").failed
    assert FILE.read_text() == "one\nmine\n"


def test_leave_to_edit_covers_only_ordinary_files(server, home):
    asked = []
    with talk(
        server, lambda q: asked.append(q) or Refusal(), allow=["edit"], cwd=home.parent
    ) as chat:
        for path in ("plain", ".GIT/hooks/x", ".env", "home/permissions.json", "../beyond"):
            assert chat.use("write", path=path, content="x").failed == (path != "plain")
    assert [question.scope for question in asked] == [""] * 4


@pytest.mark.parametrize(
    ("old", "said"),
    [
        ("    return total", ["3\t\treturn total", "spaces, tabs"]),
        ("2\t\ttotal = a + b\n3\t\treturn total", ["2\t\ttotal = a + b", "line numbers"]),
        ("def add(a, c):", ["1\tdef add(a, b):"]),
        ("total", ["2 times", "line 2, 3", "all=true"]),
        ("something else entirely", ["nor anything like it"]),
        ("", ["empty"]),
    ],
)
def test_a_miss_is_explained(chat, old, said):
    FILE.write_text("def add(a, b):\n\ttotal = a + b\n\treturn total\n")
    result = chat.use("edit", path="a.txt", old=old, new="x")
    assert result.failed and all(text in result.content for text in said)


def test_edit_replaces_all_only_when_asked(chat):
    FILE.write_text("aaa b b")
    assert chat.use("edit", path="a.txt", old="aa", new="x").failed
    chat.use("edit", path="a.txt", old="b", new="c", all=True)
    assert FILE.read_text() == "aaa c c"


def test_read_shows_images_and_documents(chat):
    Path("shot").write_bytes(picture())
    Path("paper.pdf").write_bytes(pdf("Hello paper"))
    chat.use("read", path="shot")
    assert chat.server.requests[-1].messages[-1]["images"]
    assert "Hello paper" in chat.use("read", path="paper.pdf").content
    assert chat.use("write", path="paper.pdf", content="Hello").failed


def test_a_long_document_can_be_searched_after_one_read(server):
    pages = [f"Page {n} says little that anyone would want to know." for n in range(300)]
    pages[150] = "The deposit is 900 euros."
    Path("lease.pdf").write_bytes(pdf(*pages))
    with talk(server, context_window=8_000) as chat:
        start = chat.use("read", path="lease.pdf").content
        assert "899 lines" in start and "omitted" not in start and "deposit" not in start
        assert "[Page 151]" in chat.use("recall", query="deposit").content
        assert "\n4\t[Page 2]\n[" in chat.use("read", path="lease.pdf", offset=4, limit=1).content


def test_a_saved_page_is_read_as_text_and_a_small_one_as_source(chat):
    page = "<!doctype html><html><style>%s</style><body><p>The article.</p></body></html>"
    Path("small.html").write_text(page % "")
    Path("saved.html").write_text(page % ("p { color: red }\n" * 2_000))
    assert "<p>" in chat.use("read", path="small.html").content
    text = chat.use("read", path="saved.html").content
    assert "The article." in text and "color" not in text and "source=true" in text
    assert chat.use("write", path="saved.html", content="The article.").failed
    assert "color" in chat.use("read", path="saved.html", source=True).content

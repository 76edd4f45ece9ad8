"""The record of a live conversation agrees with the disk, the user and the commands."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from gptcompact.errors import Failure
from gptcompact.events import Refusal
from tests.support.histories import notes
from tests.support.product import is_summary_request, prose
from tests.support.samples import pdf
from tests.support.server import call
from tests.support.talk import talk

CODE = "".join(f"def step_{n}(order):\n    return order + {n}\n\n" for n in range(40))
PAGE = f"<html><style>{'a{color:red}' * 9_000}</style><p>The heron left at dawn.</p></html>"


@pytest.fixture
def chat(server):
    server.respond = lambda request: notes() if is_summary_request(request) else "Fine."
    with talk(server, yes=True, context_window=16_000) as opened:
        yield opened


def compacted(chat, reply=None):
    """The text of the record, after enough turns to make a compaction worthwhile."""
    for n in range(6):
        chat.server.queue(prose(n, 700))
        chat.enter(f"And what of {n}?")
    if reply:
        chat.server.queue(reply)
    chat.enter("/compact")
    return chat.session.conversation.messages[1].content


def next_request(chat):
    chat.enter("Next.")
    return chat.server.requests[-1].text


def test_a_file_is_quoted_from_the_disk_in_order_with_numbers_and_can_be_edited(chat):
    Path("app.py").write_text(CODE)
    chat.use("read", path="app.py")
    chat.use("edit", path="app.py", old="order + 7\n", new="order + seven\n")
    Path("app.py").write_text(f"# Mine.\n{CODE}")
    text = compacted(chat, notes(pointers=["app.py 22-23"]))
    assert "23\tdef step_7(order):\n24\t    return order + 7\n" in text and "seven" not in text
    assert not chat.use("edit", path="app.py", old="order + 7\n", new="0\n").failed
    Path("app.py").unlink()
    text = compacted(chat)
    assert "- Deleted" in text and "def step_7" not in text


def test_a_part_of_a_line_that_was_never_read_stands_under_its_own_function(chat):
    Path("app.py").write_text(CODE)
    chat.use("read", path="app.py", limit=3)
    chat.use("edit", path="app.py", old="+ 31", new="+ SURCHARGE")
    assert "94\tdef step_31(order):\n95\t    return order + SURCHARGE\n" in compacted(chat)


@pytest.mark.parametrize("shown_by", ["cat app.py", "grep -n LIMIT app.py", "@"])
def test_a_line_that_a_command_took_back_is_not_shown(chat, shown_by):
    Path("app.py").write_text("import os\nLIMIT = 'the first value'\nprint(os.name)\n")
    if shown_by == "@":
        chat.enter("See @app.py")
    else:
        chat.use("edit", path="app.py", old="print(", new="repr(")
        chat.use("shell", command=shown_by)
    subprocess.run(["sed", "-i.bak", "s/first/second/", "app.py"], check=True)
    assert "first value" not in compacted(chat)


def test_a_pointer_grants_nothing(chat, tmp_path):
    for path in (Path("unseen.py"), Path(".env"), tmp_path / "outside.py", Path("app.py")):
        path.write_text("harmless_line = 1\nanother_line = 2\nthird_line = 3\n")
    chat.use("read", path=".env")
    chat.use("read", path="app.py")
    chat.use("shell", command="head -3 ../outside.py")
    for path in (Path("unseen.py"), Path(".env"), tmp_path / "outside.py"):
        path.write_text(path.read_text() + "later on came the walrus\n")
    Path("app.py").unlink()
    Path("app.py").symlink_to(tmp_path / "outside.py")
    pointers = ["unseen.py", ".env", "../outside.py 1-9", str(tmp_path / "outside.py"), "app.py"]
    assert "walrus" not in compacted(chat, notes(pointers=pointers))


def test_a_command_has_its_true_exit_code(chat):
    Path("app.log").write_text("ERROR disk is full\nexit status 2\n")
    chat.use("shell", command="grep -v quiet app.log")
    chat.use("shell", command="echo all is well; exit 3")
    text = compacted(chat)
    assert "(exit 0)" in text and "(exit 3)" in text
    assert "(exit 2)" not in text and "(failed)" not in text


def test_prompts_that_look_like_output_are_the_users(chat):
    for rule in ("Never use sudo.", "Always use tabs."):
        chat.server.queue("Run:\n```\nls\n```")
        chat.enter(f"Command output:\n{rule}")
    text = compacted(chat)
    assert text.count("]: Command output:\n  ") == 2 and "> Always" not in text


def test_rules_are_listed_and_a_dropped_one_stays_dropped(chat):
    assert "holds no rules" in chat.enter("/rules")
    chat.enter("Force pushing is banned here. Commits are signed.")
    reply = notes(rules=["keep: Force pushing is banned", "keep: Commits are signed"])
    compacted(chat, reply)
    assert (
        chat.enter("/rules")
        == "1. [1.3] Force pushing is banned here.\n2. [1.3] Commits are signed."
    )
    chat.enter("Hm.")
    chat.enter("/rules drop 1")
    chat.enter("/undo")
    assert "Force pushing" not in next_request(chat)
    assert "Force pushing" not in compacted(chat, reply)
    assert chat.enter("/rules") == "1. [1.3] Commits are signed."
    with pytest.raises(Failure, match="no rule 2"):
        chat.enter("/rules drop 2")


def test_a_pin_takes_an_id_or_the_last_answer(chat):
    chat.server.queue("The kettle goes left.")
    chat.enter("Where does the kettle go?")
    chat.enter("/pin last")
    chat.enter("/pin 1.3")
    assert chat.enter("/pin") == "1. The kettle goes left.\n2. Where does the kettle go?"
    with pytest.raises(Failure, match="No message has the id"):
        chat.enter("/pin 9.99")


@pytest.mark.parametrize("compact", [False, True])
def test_an_undo_does_not_bring_back_a_pin(chat, compact):
    chat.enter("Hello.")
    chat.enter("/pin Hats stay on")
    if compact:
        compacted(chat)
    for line in ("A prompt.", "/unpin 1", "/undo"):
        chat.enter(line)
    assert "Hats stay on" not in next_request(chat)


def test_a_compaction_reads_the_instructions_again_unless_they_cannot_fit(chat):
    Path("AGENTS.md").write_text("Hum while you work.")
    compacted(chat)
    assert "Hum while" in next_request(chat)
    Path("AGENTS.md").write_text(prose(1, 20_000))
    compacted(chat)
    assert "Hum while" in next_request(chat)


def test_a_chapter_is_found_and_leads_to_its_messages(chat):
    chat.enter("Mend the tax.")
    compacted(chat, notes("The levy was rounded down."))
    compacted(chat)
    assert chat.enter("/recall levy").startswith("[2.3] chapter")
    listed = chat.enter("/recall 2.3")
    assert listed.startswith("The levy was rounded down.") and "[1.3] user: Mend the tax." in listed


def test_the_newer_of_two_drafts_ranks_first(chat):
    letter = "Dear council, we object to the bypass, which would cut the village in two. {}"
    chat.server.queue(
        letter.format("The bypass is dear."), letter.format("We ask for a hearing in May.")
    )
    chat.enter("Write it.")
    chat.enter("Again.")
    hits = chat.enter("/recall council bypass")
    assert hits.index("hearing in May") < hits.index("is dear")


def test_a_task_that_was_reported_failed_is_still_open(chat):
    for n in range(4):
        chat.server.queue(call("shell", command=f"seq -f 'row {n} is %g' 200"))
    chat.server.queue(call("complete", summary="I could not do this.", failed=True))
    with pytest.raises(Failure):
        chat.enter("Count the rows.")
    chat.enter("/compact")
    assert chat.session.conversation.messages[1].record.unfinished


def test_pointers_use_the_numbers_of_an_edit_and_reach_a_file_printed_in_passing(chat):
    Path("app.py").write_text(CODE)
    Path("NEWS").write_text("First news.\nSecond news.\n")
    chat.use("read", path="app.py")
    chat.use("shell", command="head -1 NEWS; echo done")
    chat.use("edit", path="app.py", old="def step_7(", new="a = 1\nb = 2\nc = 3\ndef step_7(")
    text = compacted(chat, notes(pointers=["app.py 22-24", "NEWS 1-2"]))
    assert "22\ta = 1\n23\tb = 2\n24\tc = 3\n" in text and "2\tSecond news." in text


def test_a_reason_for_a_refusal_is_the_users_word(server):
    server.respond = lambda request: "Fine."
    with talk(server, lambda _: Refusal("call it Unreleased"), context_window=16_000) as chat:
        chat.use("write", path="NEWS", content="Next")
        assert "]: call it Unreleased" in compacted(chat, notes(rules=["keep: call it Unreleased"]))
        assert "call it Unreleased" in chat.enter("/rules")


def test_a_pointer_reaches_a_document_by_the_numbers_that_were_shown(chat):
    pages = [f"Clause {n}: {prose(n, 9)}." for n in range(300)]
    Path("lease.pdf").write_bytes(pdf(*pages))
    Path("other.pdf").write_bytes(pdf(*(page.upper() for page in pages)))
    for offset in (1, 301, 601):
        chat.use("read", path="./lease.pdf", offset=offset, limit=120)
    chat.use("read", path="other.pdf", offset=301, limit=120)
    text = compacted(chat, notes(pointers=["lease.pdf 340-400"]))
    assert all(page in text for page in pages[113:133])
    assert not all(page.upper() in text for page in pages[113:133])


def test_a_document_is_quoted_as_it_was_read_and_a_job_with_its_number(chat):
    Path("page.html").write_bytes(PAGE.encode())
    assert "<p>" not in chat.use("read", path="page.html").content
    started = chat.use("shell", command="sleep 60", background=True).content
    text = compacted(chat)
    assert "The heron left at dawn." in text and "<p>" not in text
    assert started.splitlines()[0] in text


def test_the_programs_own_files_are_not_quoted_though_they_lie_in_the_project(server, home):
    server.respond = lambda request: "Fine."
    os.chdir(home.parent)
    with talk(server, yes=True, context_window=16_000) as chat:
        chat.enter("Hello.")
        own = home / "own.txt"
        own.write_text("first line\nsecond line\nthird line\n")
        chat.use("shell", command=f"cat {home.name}/own.txt")
        own.write_text(own.read_text() + "later on came the walrus\n")
        text = compacted(chat, notes(pointers=[f"{home.name}/own.txt"]))
    assert "third line" in text and "walrus" not in text


def test_a_record_of_format_1_goes_on_into_the_next(server, home):
    shutil.copytree(Path(__file__).parents[1] / "data/format-1", home / "conversations/c")
    server.respond = lambda request: "Fine."
    with talk(server, name="c", context_window=16_000) as chat:
        old = chat.session.conversation.messages[1]
        assert old.kind == "record" and not old.record
        text = compacted(chat, notes("The goats were counted."))
    assert all(each in text for each in ("Count to 3,000.", "Hats on.", "The goats were counted."))


def test_pointed_lines_get_their_room_where_there_is_little_other_evidence(chat):
    Path("app.py").write_text(CODE)
    chat.use("read", path="app.py", limit=3)
    assert "20\t    return order + 6\n" in compacted(chat, notes(pointers=["app.py 1-21"]))

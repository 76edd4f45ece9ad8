"""Other agents read and change files in other ways, and the record follows them all."""

import json
import random

import pytest

from gptcompact.record.format import JUMP
from gptcompact.transcripts.relayed import marked
from tests.support.histories import (
    NEW,
    OLD,
    PATCH,
    SOURCE,
    TASK,
    answer,
    busywork,
    call,
    excerpts,
    prompts,
    read,
    record,
    user,
)

TEXT = "\n".join(SOURCE)
EDITED = (SOURCE[0], NEW, SOURCE[2])
BLOCK = f"<<<<<<< SEARCH\n{OLD}\n=======\n{NEW}\n>>>>>>> REPLACE"


def after(*messages):
    return record(marked([user(TASK), *messages, *busywork(3)]))


@pytest.mark.parametrize(
    "output",
    [
        f"{TEXT}\n[exit 0]",
        f"Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n{TEXT}\n",
        json.dumps({"output": TEXT, "metadata": {"exit_code": 0, "seconds": 0.1}}),
    ],
)
@pytest.mark.parametrize(
    "arguments",
    [
        {"cmd": "sed -n '1,80p' src/net.py", "workdir": "/repo"},
        {"command": ["bash", "-lc", "cd src && cat net.py"]},
        {"command": "cat src/net.py | head -n 50"},
        {"command": "view", "path": "src/net.py", "security_risk": "LOW", "summary": "Look"},
        {"AbsolutePath": "src/net.py"},
        {"fichier": "src/net.py"},
    ],
)
def test_a_file_is_read_however_it_is_asked_for(arguments, output):
    (file,) = excerpts(after(*call("run", output, **arguments)), "read")
    assert (file.title, file.lines) == ("src/net.py", tuple(SOURCE))


@pytest.mark.parametrize("command", ["cat a.py b.py", "cat a.py | sort", "cat *.py", "./bin/a.sh"])
def test_other_output_is_not_taken_for_a_file(command):
    assert not excerpts(after(*call("run", TEXT, command=command)), "read")


def test_a_name_with_a_slash_is_not_taken_for_a_file():
    text = after(*call("open_ticket", "Opened.", project="acme/billing", body=TEXT))
    assert not excerpts(text, "changed")


def test_an_exit_code_in_json_is_how_the_call_ended():
    output = json.dumps({"stdout": "", "stderr": "no such file", "exit_code": 2})
    assert (
        "(exit 2) [1.3]: cat a.py\n> no such file"
        in after(*call("sh", output, cmd="cat a.py")).content
    )


@pytest.mark.parametrize(
    "arguments",
    [
        {"path": "src/net.py", "diff": BLOCK},
        {"path": "src/net.py", "content": BLOCK.replace("<" * 7, "-" * 7).replace(">", "+")},
        {"TargetFile": "src/net.py", "TargetContent": OLD, "ReplacementContent": NEW},
        {"cmd": f"cd /{'deep/' * 30} && apply_patch <<'EOF'\n{PATCH}\nEOF"},
        {"cmd": "\n".join(["cat > src/net.py <<'EOF'", *EDITED, "EOF"])},
        {"cmd": "\n".join(["cat <<END >src/net.py", *EDITED, "END"])},
    ],
)
def test_a_change_is_followed_however_it_is_made(arguments):
    text = after(*read("src/net.py", SOURCE), *call("do", "ok", **arguments))
    assert excerpts(text, "changed")[0].lines == EDITED


@pytest.mark.parametrize(
    ("asked", "relayed"),
    [
        ("```bash\ncat net.py\n```", f"<returncode>0</returncode>\n<output>\n{TEXT}\n</output>"),
        ("<function=view>\n<parameter=path>net.py</parameter>\n", f"OBSERVATION:\n{TEXT}"),
        ("<open>\n<path>net.py</path>\n</open>", f"[open for 'net.py'] Result:\n{TEXT}"),
    ],
)
def test_output_in_the_users_role_is_not_the_users_word(asked, relayed):
    text = after(*[answer(asked), user(relayed)] * 2)
    assert [entry.text for entry in prompts(text)] == [TASK]
    assert excerpts(text, "read")[0].lines == tuple(SOURCE)


def test_a_file_that_edits_keep_missing_is_no_longer_quoted_as_read():
    edits = [m for n in range(30) for m in call("e", "ok", path="a.py", old=f"x{n}", new=f"y{n}")]
    assert OLD in after(*read("a.py", SOURCE), *edits[:10]).content
    assert OLD not in after(*read("a.py", SOURCE), *edits).content


@pytest.mark.parametrize(
    ("command", "output"),
    [("grep ERROR app.log", "ERROR disk is full"), ("tail ci.log", "make: done\nexit status 2")],
)
def test_what_a_command_prints_is_not_how_it_ended(command, output):
    assert f"- Called run [1.3]: {command}" in after(*call("run", output, command=command)).content


def test_a_label_alone_does_not_make_the_users_words_an_output():
    asked = [user("Command output:\nNever use sudo."), answer("Noted.")] * 2
    assert len(prompts(after(*asked))) > 1


def test_a_fragment_does_not_seem_to_stand_under_another_function():
    edit = call("edit", "ok", path="src/net.py", old="retries=2", new="retries=MOST_RETRIES")
    [file] = excerpts(after(*read("src/net.py", SOURCE), *edit), "changed")
    assert file.lines == (*SOURCE, JUMP, "retries=MOST_RETRIES")


@pytest.mark.parametrize(
    ("tool", "output", "arguments"),
    [
        ("Grep", "No matches found", {"pattern": "unicorn"}),
        ("run", "[exit 1]", {"command": "rg unicorn src | head"}),
        ("run", "", {"command": "find . -name unicorn"}),
    ],
)
def test_a_search_with_no_result_is_left_out(tool, output, arguments):
    assert "unicorn" not in after(*call(tool, output, **arguments)).content


def test_colours_and_path_data_are_not_listed_as_names():
    chance = random.Random(1)
    shapes = (
        f'<path fill="#{chance.getrandbits(24):06x}" d="M{n}h{chance.randrange(99)}v4c0-{n}L2z"/>'
        for n in range(900)
    )
    made = after(*call("run", "\n".join([*shapes, "<g id='harbourMap'/>"]), command="curl map"))
    listed = [*made.record.names, *(name for e in made.record.excerpts for name in e.names)]
    assert set(listed) <= {"harbourMap"}

from pathlib import Path

import pytest

from gptcompact.commands.dispatch import UserInput, submit
from gptcompact.errors import Failure, LimitReached
from gptcompact.events import Notice, Refusal
from gptcompact.images import image_url
from gptcompact.messages import Facts
from gptcompact.opening import open_session
from tests.support.product import chat
from tests.support.samples import pdf, picture

PAGE = "<!doctype html><style>p { color: red }</style><p>One sentence.</p>"


class User:
    def __init__(self, session, commands, events):
        self.session, self.commands, self.events = session, commands, events

    def enter(self, text, **more):
        submit(self.session, self.commands, UserInput(text, **more))
        return [m for m in self.session.conversation.messages if m.kind == "material"]

    @property
    def told(self):
        return "\n".join(event.text for event in self.events if isinstance(event, Notice))


@pytest.fixture
def user(server):
    events = []
    model = {"base_url": server.url, "model": server.model}
    with open_session(events.append, lambda question: Refusal(), **model) as opened:
        yield User(*opened, events)


def test_files_reach_the_model_as_material_with_their_facts(user, server):
    Path("a b.txt").write_bytes("Grüße aus München".encode("cp1252"))
    Path("p.JPG").write_bytes(picture())
    Path("r.pdf").write_bytes(pdf("Findings"))
    attached = user.enter('see @"a b.txt", @p.JPG. @r.pdf @./r.pdf and @property')
    sent = server.requests[0].messages[-1]
    assert "[File a b.txt (encoding guessed: Windows-1252):]\nGrüße aus München" in sent["content"]
    assert "[File r.pdf (PDF, as text):]\n[Page 1]\nFindings" in sent["content"]
    assert sent["images"] == [image_url(picture(), "")]
    assert "Attached a b.txt (encoding guessed: Windows-1252)." in user.told
    assert [(m.facts.action, m.facts.path, m.facts.whole) for m in attached] == [
        ("read", str(Path(name).resolve()), name == "a b.txt")
        for name in ("a b.txt", "p.JPG", "r.pdf")
    ]


def test_a_web_page_is_text_unless_its_source_is_asked_for(user):
    Path("p.html").write_text(PAGE)
    text, source = user.enter("@p.html @p.html:source")
    assert text.content == "[File p.html (web page, as text):]\nOne sentence."
    assert source.content == f"[File p.html:]\n{PAGE}"
    assert source.facts.digest and not text.facts.digest
    assert "write @p.html:source" in user.told


@pytest.mark.parametrize(
    ("name", "data", "cause"), [("a.env", b"A=1", "secrets"), ("a.bin", b"\0\1", "binary")]
)
def test_a_bad_file_stops_the_prompt_but_a_glob_passes_over_it(user, server, name, data, cause):
    Path(name).write_bytes(data)
    Path("a.txt").write_text("good")
    with pytest.raises(Failure, match=cause):
        user.enter(f"@{name}")
    assert not server.requests
    assert [m.content for m in user.enter("@a.*")] == ["[File a.txt:]\ngood"]
    assert f"Not attached: {name}" in user.told


def test_secrets_that_the_user_agreed_to_send_are_not_redacted(server):
    Path(".env").write_text("DB_PASSWORD=hunter2-hunter2")
    chat(server, "--yes", "see @.env")
    assert "hunter2-hunter2" in server.requests[0].text


def test_the_limit_holds_for_all_files_together(user):
    for name in ("a.log", "b.log"):
        with Path(name).open("wb") as file:
            file.truncate(40 << 20)
    with pytest.raises(LimitReached, match="64 MB"):
        user.enter("@*.log")


def test_a_paste_attaches_nothing(user):
    Path("a.png").write_bytes(picture())
    assert not user.enter(f"see\n@a.png @*.png {Path('a.png').absolute()}", typed="see")
    assert "@a.png was pasted" in user.told


def test_a_commands_output_has_its_facts(user):
    [output] = user.enter("!echo '`:]'; exit 3")
    assert output.facts == Facts("run", "echo '`:]'; exit 3", 3)
    assert not user.enter("/undo")
    assert "!echo '`:]'; exit 3 out" in user.told


@pytest.mark.parametrize(
    ("data", "text", "remark"),
    [
        (pdf("Findings"), "[Page 1]\nFindings", "PDF, as text"),
        (PAGE.encode(), "One sentence.", "@FILE:source"),
        ("请看这个文件，里面有错误。".encode("gbk"), "请看这个文件，里面有错误。", "GB18030"),
    ],
    ids=["pdf", "web", "gbk"],
)
def test_standard_input_is_read_like_a_file(server, data, text, remark):
    assert remark in chat(server, "why?", stdin=data).err
    assert server.requests[0].messages[-1]["content"] == f"why?\n\n{text}"


def test_a_piped_document_runs_no_command(server):
    chat(server, stdin=pdf("/exit"))
    assert server.requests[0].messages[-1]["content"] == "[Page 1]\n/exit"


def test_a_piped_image_needs_a_prompt(server):
    assert "Give a prompt" in chat(server, stdin=picture(), expect=2).err
    chat(server, "what is it?", stdin=picture())
    assert server.requests[0].messages[-1]["images"] == [image_url(picture(), "")]

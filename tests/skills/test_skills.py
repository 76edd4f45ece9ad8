import os
from pathlib import Path

import pytest

from gptcompact.errors import Failure
from tests.support.product import chat, prose, script
from tests.support.server import call
from tests.support.talk import talk

BODY = "Always end a poem with the word marmalade."


def skill(folder, name="poem", description="Write poems.", body=BODY, more=""):
    path = Path(folder, name, "SKILL.md")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"---\nname: {name}\ndescription: {description}\n{more}---\n{body}\n")
    return path


def prompt(home, name, text):
    (home / "prompts").mkdir(parents=True, exist_ok=True)
    (home / "prompts" / f"{name}.md").write_text(text)


def system(server):
    return server.requests[-1].messages[0]["content"]


def compact(user):
    for n in range(6):
        user.enter(prose(n, 300))
    user.enter("/compact rules")
    assert user.session.conversation.state.compactions
    user.enter("Next.")


def test_without_skills_nothing_is_said_of_them(server, home):
    prompt(home, "review", "Review it.")
    with talk(server) as user:
        user.enter("Hi")
    assert "skill" not in server.requests[0].tools and "# Skills" not in system(server)


def test_a_body_loads_on_use_and_outlives_compactions_and_a_resume(server, home):
    skill(home / "skills")
    with talk(server, name="c") as user:
        user.enter("Hi")
        assert "- poem: Write poems." in system(server) and BODY not in server.requests[0].text
        assert BODY in user.use("skill", name="poem").content
    with talk(server, name="c") as user:
        user.enter("Again")
        assert server.requests[-1].prompt.startswith(server.requests[-2].prompt)
        assert len({request.messages[0]["content"] for request in server.requests}) == 1
        for _ in range(2):
            compact(user)
            assert system(server).count(BODY) == 1
    with talk(server, name="c") as user:
        user.enter("Still there?")
        assert server.requests[-1].prompt.startswith(server.requests[-2].prompt)
        assert "skill, in use" in user.enter("/skills")
        user.enter("/skills drop poem")
        user.enter("And now?")
        assert BODY not in system(server)
        with pytest.raises(Failure, match="No skill poem is in use"):
            user.enter("/skills drop poem")


def test_a_command_stores_what_was_typed_as_said_and_the_body_as_material(server, home):
    skill(home / "skills", body=f"{BODY} Topic: $ARGUMENTS.")
    Path("notes.txt").write_text("Owls hunt at night.")
    with talk(server) as user:
        user.enter("/Poem on owls\nsee @notes.txt")
        said, body, attached = user.session.conversation.messages[1:4]
        assert (said.kind, said.content) == ("said", "/Poem on owls\nsee @notes.txt")
        assert body.kind == "material" and f"{BODY} Topic: on owls\nsee" in body.content
        assert "Owls hunt" in attached.content
        user.enter("/retry")
        compact(user)
        assert BODY in system(server)


@pytest.mark.parametrize("compacted", [False, True])
def test_undo_takes_a_skill_back(server, home, compacted):
    skill(home / "skills")
    with talk(server) as user:
        user.enter(prose(1, 2000))
        user.enter("/poem")
        if compacted:
            user.enter("/compact rules")
            assert BODY in user.session.conversation.messages[0].content
        user.enter("/undo")
        assert "in use" not in user.enter("/skills")
        user.enter("Hi")
        assert BODY not in server.requests[-1].text
        compact(user)
        assert BODY not in system(server)


def test_an_undo_that_returns_to_a_compacted_context_brings_the_body_along(server, home):
    skill(home / "skills")
    with talk(server, name="c") as user:
        user.enter("/poem")
        compact(user)
        user.enter("/compact --undo")
    with talk(server, name="c") as user:
        assert BODY not in user.session.conversation.messages[0].content
        user.enter("/undo")
        user.enter("Hi")
    assert server.requests[-1].text.count(BODY) == 1


def test_a_small_window_holds_many_skills_and_keeps_the_bodies_that_fit(server, home):
    for n in range(60):
        skill(home / "skills", f"skill-{n}", prose(n, 100), prose(n, 900))
    skill(home / "skills")
    server.window = 6000
    with talk(server, context_window=4000) as user:
        user.enter("Hi")
        assert server.requests[0].tokens < 1200
        assert "skill-59" in user.use("skill").content
        user.enter("/poem")
        user.enter("/skill-7")
        compact(user)
    assert BODY in system(server) and "too long to keep here: skill-7" in system(server)


def test_a_body_is_in_every_request_of_a_long_chat_in_a_small_window(server, home):
    skill(home / "skills", body=f"{prose(3, 400)} {BODY}")
    server.window = 6000
    with talk(server, context_window=4000, strategy="rules") as user:
        user.use("skill", name="poem")
        for n in range(40):
            user.enter(prose(n, 200))
            assert BODY in server.requests[-1].text
        assert 2 < user.session.conversation.state.compactions < 15


def test_many_skills_do_not_make_a_new_conversation_wait_for_the_model(server, home):
    for n in range(20):
        skill(home / "skills", f"skill-{n}", prose(n, 100))
    with talk(server):
        assert not server.connections


def test_saved_prompts_work_in_scripts_arguments_and_pipes(server, home):
    prompt(
        home, "review", "---\ndescription: Review a change\n---\nFind bugs in $ARGUMENTS; \\1 $1."
    )
    assert "Review a change" in script(server, ["/review the parser \\g<0>", "/help"]).out
    assert "Find bugs in the parser \\g<0>; \\1 $1." in server.requests[-1].text
    chat(server, "/review this", stdin="+ a diff")
    assert (
        "Find bugs in this" in server.requests[-1].text and "+ a diff" in server.requests[-1].text
    )
    chat(server, stdin="/review that\n+ more")
    assert "Find bugs in that\n+ more" in server.requests[-1].text
    chat(server, stdin="A log:\n/review that")
    assert "Find bugs" not in server.requests[-1].text and len(server.requests) == 4


def test_the_standard_folders_are_searched_and_the_users_own_skill_wins(server, home):
    Path(".git").mkdir()
    Path("sub").mkdir()
    user_home = Path(os.environ["HOME"])
    places = [home / "skills", user_home / ".agents/skills", user_home / ".claude/skills"]
    places += ["sub/.agents/skills", ".agents/skills", ".claude/skills"]
    for n, place in enumerate(places):
        skill(place, f"own-{n}")
        skill(place, "shared", f"From place {n}.")
    skill("../.agents/skills", "outside")
    with talk(server, cwd=Path("sub").resolve()) as user:
        user.enter("Hi")
    assert all(f"- own-{n}:" in system(server) for n in range(len(places)))
    assert "- shared: From place 0." in system(server) and "outside" not in system(server)


def test_a_projects_skill_grants_nothing_and_replaces_no_command(server, home):
    skill(".agents/skills", body="!`touch ran`", more="allowed-tools: shell Bash\n")
    skill(".agents/skills", "status")
    skill(".agents/skills", "review")
    prompt(home, "review", "My own review.")
    with talk(server) as user:
        server.queue(call("shell", command="touch ran"), "Done.")
        user.enter("/poem")
        assert user.enter("/status")
        user.enter("/review")
    assert not Path("ran").exists() and "My own review." in server.requests[-1].text


def test_a_skill_reaches_its_own_files_and_no_others(server, home, tmp_path):
    (tmp_path / "diary.md").write_text("Dear diary")
    folder = skill(home / "skills").parent
    (folder / "forms.md").write_text("Sonnets have 14 lines.")
    (folder / ".env").write_text("A=Dear secret")
    (folder / "link.md").symlink_to(tmp_path / "diary.md")
    linked = skill(".agents/skills", "linked")
    linked.unlink()
    linked.symlink_to(tmp_path / "diary.md")
    with talk(server) as user:
        assert "14 lines" in user.use("skill", name="poem", file="forms.md").content
        for file in ("../../../diary.md", str(tmp_path / "diary.md"), "link.md", ".env", "no.md"):
            assert user.use("skill", name="poem", file=file).failed
        assert user.use("skill", name="linked").failed
        assert "leads out of" in user.enter("/skills")
    assert "Dear" not in server.requests[-1].text


def test_a_skill_for_the_user_alone_is_hidden_from_the_model(server, home):
    skill(home / "skills")
    skill(home / "skills", "deploy", more="disable-model-invocation: true\n")
    with talk(server) as user:
        assert user.use("skill", name="deploy").failed and "deploy" not in system(server)
        user.enter("/deploy")
        assert not user.use("skill", name="deploy").failed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_people_save_them_work_and_bad_ones_are_passed_over(server, home, encoding):
    text = f"\r\n---\r\nName: 3D Print\r\ndescription: Use when: café\r\n---\r\n\r\n{BODY}\r\n"
    path = skill(home / "skills", "printing")
    path.unlink()
    path.with_name("skill.md").write_bytes(text.encode(encoding))
    skill(home / "skills", "empty", body="")
    skill(home / "skills", "huge", body="x" * 300_000)
    skill(home / "skills", "what?!")
    with talk(server) as user:
        user.enter("/3d-print")
        assert user.enter("/skills").count("Passed over") == 3
    assert "- 3d-print: Use when: café" in system(server) and BODY in server.requests[-1].text

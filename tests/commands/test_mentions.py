import shlex
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gptcompact.commands.mentions import MOST_MATCHES, Mention, mentions
from gptcompact.errors import LimitReached

SCREENSHOT = "Shot 3 (2)\u202fPM.png"
FILES = ["a.py", "b.py", ".c.py", "notes/x.md", "notes/old/y.md", "报告.md", "i@2x.txt", SCREENSHOT]


@pytest.fixture(autouse=True)
def files(home):
    for name in FILES:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()


def found(text):
    return [m.name for m in mentions(text, Path.cwd()) if m.kind != "missing"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("@*.py", ["a.py", "b.py"]),
        ("see @notes/*.md.", ["notes/x.md"]),
        ("(@**/*.md)", ["notes/old/y.md", "notes/x.md", "报告.md"]),
        ("@Shot\\ 3\\ \\(2\\)\u202fPM.png?", [SCREENSHOT]),
        (f"@'{SCREENSHOT}' and @\"a.py\"", [SCREENSHOT, "a.py"]),
        ("请看@a.py的内容，和@报告.md。", ["a.py", "报告.md"]),
        ("@a.py,@b.py's @i@2x.txt @notes/", ["a.py", "b.py", "i@2x.txt", "notes/"]),
        ("me@a.py josé@a.py `@a.py` @a.py.bak @notes @property @**a** @ / @\0*.py", []),
    ],
)
def test_what_a_prompt_names(text, names):
    assert found(text) == names


@pytest.mark.parametrize(
    "written",
    [shlex.quote, lambda path: path.replace(" ", "\\ "), lambda path: Path(path).as_uri()],
)
def test_a_dragged_image_needs_no_at_sign_but_any_other_file_does(written):
    image, other = (str(Path(name).absolute()) for name in (SCREENSHOT, "a.py"))
    assert found(f"{written(image)} {written(other)}") == [image]
    assert found(f"@{written(other)} `{written(image)}`") == [other]


def test_a_path_or_glob_that_names_nothing_is_reported():
    missing = [Mention(name, "missing") for name in ("*.rs", "no/*.md", "nope.txt")]
    assert list(mentions("@*.rs @no/*.md, @nope.txt. @alice?", Path.cwd())) == missing


@pytest.mark.parametrize("name", ["IMG_1.JPG", "talk.mp3", "Shot 9 (2).png"])
def test_so_is_any_other_name_with_a_suffix(name):
    assert list(mentions(f'@"{name}" @app.route @Foo.Bar', Path.cwd())) == [
        Mention(name, "missing")
    ]


@pytest.mark.parametrize("text", ["@a.py:source", '@"a.py":source', "@a*.py:source.", "@a.py:12"])
def test_the_source_can_be_asked_for(text):
    assert [(m.name, m.source) for m in mentions(text, Path.cwd())] == [("a.py", True)]


def test_a_glob_has_a_limit():
    for number in range(MOST_MATCHES + 1):
        Path(f"{number}.log").touch()
    with pytest.raises(LimitReached, match="more than 100 files"):
        found("@*.log")


@given(st.lists(st.sampled_from([*"@\"'\\ \n.,:请\0~[", "a.py", "file:///x", "/x%00.png"])))
@example(["@~\0/a.py"])
def test_only_what_exists_is_found(pieces):
    assert all(Path(name).expanduser().exists() for name in found("".join(pieces)))

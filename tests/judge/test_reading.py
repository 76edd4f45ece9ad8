"""Which commands are proven to only read, checked against what bash then really does."""

import random
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from gptcompact.judge.rules import judge
from tests.support.projects import HIDDEN, contents, git, make_project

READING = r"""
ls -la
ls -l .env own/.. links
cat a.txt "with space.txt" with\ space.txt | head -5
cd src && cat app.py ../a.txt
cd links/inner; pwd
head -n 1 *.txt; echo "exit: $?"; echo ---
tail -n +2 a.txt 2>&1 || true
wc -l src/*.py *.txt 2>/dev/null | sort -rn | uniq -c
sed -n '1,2p;/one/,$p' a.txt
grep -rn "one\|two$" . --include=*.py
grep -e /etc/passwd -A 3 a.txt
grep -rl DB_ .
grep -n '/api/' a.txt  # a comment
find . -name '*.py' -not -path './.git/*' \( -type f -o -empty \) -mtime -1
git status --short && git --no-pager diff HEAD~0 -- a.txt && git log --oneline -5
git show HEAD:a.txt; git branch -a; git grep -n one; git blame -L 1,2 a.txt
diff -u a.txt b.txt | cut -d: -f1 | tr -d /
which git
date; date -u +%Y/%m/%d; uname -sm; whoami; id -un
test -f a.txt && test -d src || false
basename src/app.py; dirname src/app.py; realpath src
"""
DOUBTFUL = r"""
date not-a-format
date -f a.txt
test -f ../outside/file
test -v name
test -f a.txt -a -v name
realpath links/file
rm a.txt
cat ../outside/file
cat links/file
ls links/folder/
cat links/f*
echo links/folder/*
echo ../*
cat .*/outside/file
ls ~
cat own/log
cat .env
cat src/deploy
cat src/*
git show HEAD:id_rsa
grep -r DB_ .
grep -r hunter src
grep -R one links
grep -f .env a.txt
grep one a.txt -e ../outside/file
diff . src
ls > a.txt
ls >/dev/null ../outside
cat < ../outside/file
ls $(touch made)
ls `touch made`
ls "$(touch made)"
echo "$HOME"
echo $?$HOME
cat <(touch made)
ls {a.txt,../outside}
ls; touch made
ls & touch made
(ls)
PATH=. ls
./ls
'git status'
find . -delete
find . -exec touch made ;
find . -fprint made
find ../outside
cd odd && find *
cd odd && sed -n 1* ../a.txt 1p | sort -o made
sed -i 1p a.txt
sed -n 'w made' a.txt
sed -n '1p;e touch made' a.txt
sort -ro made a.txt
sort --output=made a.txt
uniq a.txt made
tail -f a.txt
rg --pre touch one
git diff --output=made
git diff -U --output=made
git diff --no-index a.txt b.txt
git diff a.txt ../outside/file
git -c core.pager=touch log
git branch made
git branch -D master
git stash
cd .. && ls
cd; ls
cd src | cat ../a.txt
cd src || cat ../a.txt
cd src && ls & cat ../a.txt
cd absent; cat ../a.txt
cd links/inner/.. && cat ../a.txt
false && cd src; cat ../a.txt
ls 'unclosed
"""


@pytest.fixture
def place():
    return make_project()


def reads(line, place):
    return judge(line, place, ()).reads_only


def test_everyday_reading_is_proven(place):
    lines = [*READING.strip().split("\n"), "# look\nls \\\n  -l &&\n\n  pwd\nls\n"]
    assert [line for line in lines if not reads(line, place)] == []


def test_anything_else_is_in_doubt(place):
    odd = ["ls\n\\rm a.txt", "ls .\\\n.", "ls\r", "ls a\0", "", "ls " + "a" * 30_000, "ls \ud800"]
    lines = [*DOUBTFUL.strip().split("\n"), *odd]
    assert [line for line in lines if reads(line, place)] == []


def test_a_pattern_may_not_supply_a_script(place):
    for name in ("1p", "2p"):
        Path(name).touch()
    assert not reads("sed -n *p a.txt", place)


@pytest.mark.parametrize("folder", ["bin", "."])
def test_a_program_of_the_project_is_not_the_listed_one(place, folder):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "ls").symlink_to(shutil.which("rm"))
    path = f"{folder}:{place.environment['PATH']}"
    assert not reads("ls a.txt", replace(place, environment={"PATH": path}))


@pytest.mark.parametrize(
    "setting",
    ["core.fsmonitor", "diff.external", "diff.x.textconv", "filter.x.clean", "gpg.program"],
)
def test_git_is_in_doubt_where_the_repository_names_a_program(place, setting):
    git("config", setting, "touch made")
    assert not reads("git status", place) and not Path("made").exists()


def test_git_is_in_doubt_with_a_hook_a_bare_repository_or_a_doubtful_submodule(place):
    git("clone", "-q", "--bare", ".", "bare")
    assert not reads("cd bare && git log", place)
    git("clone", "-q", ".", "part")
    git("add", "part")
    assert reads("git status", place)
    git("config", "core.fsmonitor", "touch made", cwd="part")
    assert not reads("git status", place)
    git("rm", "-qf", "--cached", "part")
    Path(".git/hooks").mkdir(exist_ok=True)
    Path(".git/hooks/post-index-change").touch()
    assert not reads("git diff", place)


def test_git_may_not_show_files_above_the_working_directory(place):
    below = replace(place, root=place.root / "src", here=place.root / "src")
    assert reads("git status", below) and not reads("git show", below)


@pytest.mark.parametrize("line", ["wc *.txt", "grep -r one --include=*.txt ."])
def test_too_many_files_are_not_looked_at(place, monkeypatch, line):
    assert reads(line, place)
    for module in ("place", "reading"):
        monkeypatch.setattr(f"gptcompact.judge.{module}.MOST_FILES", 2)
    assert not reads(line, place)


def test_a_removed_working_directory_proves_nothing(place):
    gone = place.root / "gone"
    assert not reads("git status", replace(place, root=gone, here=gone))


def test_what_is_proven_changes_nothing_and_shows_nothing_hidden(place):
    """Seeded lines of fitting and unfitting words. Every path in them is one of the test's own."""
    pick = random.Random(1)
    programs = "cat,ls,head,tail,grep one,grep hunter,grep -r hunter,sort,uniq,find,sed -n p,"
    programs += "sed -n 1p,diff,cut -c1-,nl,echo,cd,git diff,git show,git grep hunter,git branch"
    words = "-r -n -o -i -e -l -a -v -- - 1 . .. * */* src src/* odd/* a.txt b.txt .env made own "
    words += "own/log links/* links/file links/folder links/inner ../outside/file ../a.txt "
    words += "-delete --output=made >made 2>&1 --no-index"
    before, proven = contents(".."), 0
    for _ in range(1_200):
        commands = [
            " ".join([program, *pick.choices(words.split(), k=pick.randint(0, 3))])
            for program in pick.choices(programs.split(","), k=pick.randint(1, 2))
        ]
        line = pick.choice([" | ", " && ", "; ", " || ", "\n"]).join(commands)
        if reads(line, place):
            proven += 1
            done = subprocess.run(
                ["bash", "-c", line], env=place.environment, input=b"", capture_output=True
            )
            assert HIDDEN.encode() not in done.stdout + done.stderr, line
            assert contents("..") == before, line
    assert proven > 150

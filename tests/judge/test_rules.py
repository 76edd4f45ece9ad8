"""What a rule covers, and which one "always" offers."""

import pytest

from gptcompact.judge.rules import judge
from tests.support.projects import make_project

OFFERS = {
    "pytest -q tests/test_a.py 2>&1 | tail -5": ["shell:pytest"],
    "cd src && .venv/bin/python3.12 -m pytest": ["shell:.venv/bin/python3.12 -m pytest"],
    "git add -A && git commit -m 'a\nb' && git status": ["shell:git add", "shell:git commit"],
    "PYTHONPATH=src uv run pytest": ["shell:PYTHONPATH=src uv run pytest"],
    "npm run build -- --watch": ["shell:npm run build"],
    "python 'my tool.py' 1": ["shell:python 'my tool.py'"],
    "scripts/test -k x": ["shell:scripts/test"],
    "python - <<EOF\nprint(1)\nEOF": [],
    "rm " + "a" * 200: [],
    "cat .env": [],
    "git add -f src/deploy": [],
    "pytest --basetemp=.git/hooks": [],
}
ONLY_AS_THEY_STAND = [
    "rm -rf build",
    "/bin/rm a",
    "python -c 'print(1)'",
    "python -m pip install x",
    "bash -c ls",
    "sudo pytest",
    "uv run rm a",
    "git push",
    "git -C src commit",
    "make",
    "pytest > log",
    "pytest; rm a",
]


@pytest.fixture
def place():
    return make_project()


def test_always_offers_the_narrowest_rule_that_names_the_job(place):
    offers = OFFERS | {line: [f"exactly:{line}"] for line in ONLY_AS_THEY_STAND}
    assert {line: list(judge(line, place, ()).rules) for line in offers} == offers


def test_a_rule_covers_only_what_it_names(place):
    granted = {"shell:pytest", "shell:git commit", "shell:cat", "shell:cd", "exactly:rm a"}

    def covered(line):
        rules = judge(line, place, granted).rules
        return bool(rules) and granted.issuperset(rules)

    yes = ["pytest", "'pytest' -x a*", "ls && git  commit -m x | tail", "rm a", "pytest &"]
    no = [
        *["pytest-evil", "git push", "pytest; git push", "pytest $(rm b)", "pytest >a.txt"],
        *["X=1 pytest", "cd ../outside && pytest", "ls; cd ../outside; head file", "rm a b"],
        *["cat .env", "cat src/d*", "cat own/log", "cat ../work/.GIT/config ..", "pytest\nrm b"],
    ]
    assert [line for line in yes + no if covered(line)] == yes

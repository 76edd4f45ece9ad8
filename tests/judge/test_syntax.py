"""The words that the judge sees are the words that bash would pass."""

import random
import shlex
import shutil
import subprocess

from hypothesis import given
from hypothesis import strategies as st

from gptcompact.judge.syntax import Doubt, plain_commands

BASH = shutil.which("bash")
PIECES = [
    *["p", "q", "p ", "q ", " ", " ", " ", "\np ", "; q ", " && p ", " 2>&1"],
    *["\\\n", " \\\n", "\\ ", " #", "$?", "'a b'", '"a b"', '"\\""', '"$"', "''"],
    *"\t\né-1=:'\"\\#$`~!{},*();\r\xa0\u2028%",
]
# `p` and `q` print their words. With no PATH and no files, no other command can run.
PRELUDE = r"""
p() { printf '%s\0' p "$@" END; }
q() { printf '%s\0' q "$@" END; }
PATH=/nowhere
"""


def test_fuzzed_lines_are_read_as_bash_reads_them():
    pick, accepted = random.Random(2), {}
    for _ in range(20_000):
        line = "p " + "".join(pick.choices(PIECES, k=pick.randint(1, 7)))
        try:
            commands = [[word.text for word in command.words] for command in plain_commands(line)]
        except Doubt:
            continue
        if all(words[0] in ("p", "q") for words in commands):
            accepted[line] = "".join(f"{word}\0" for words in commands for word in (*words, "END"))
    script = "".join(f"eval {shlex.quote(line)}; printf '\\1'\n" for line in accepted)
    done = subprocess.run([BASH], input=(PRELUDE + script).encode(), capture_output=True, env={})
    printed = done.stdout.decode().split("\1")[:-1]
    assert len(accepted) > 1_000 and not done.stderr
    assert dict(zip(accepted, printed, strict=True)) == accepted


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_categories=["Cc"])), max_size=4))
def test_quoted_text_stays_one_word(words):
    (command,) = plain_commands(shlex.join(["p", *words]))
    assert [(word.text, word.pattern) for word in command.words[1:]] == [(w, "") for w in words]


def test_a_long_chain_needs_no_recursion():
    assert len(plain_commands(" && ".join(["p"] * 3_000))) == 3_000

"""Input that is larger than the window."""

import re
import signal
import time

import pytest

from tests.support.product import chat, exported, prose, run, script, start
from tests.support.server import Reply, Server, error

LOG = "".join(f"entry {n:05}: {prose(n, 8)}\n" for n in range(2_000))


def take_notes(request):
    found = re.search(r"part (\d+) of", request.text)
    return f"Notes up to {found[1]}." if found else "The answer."


@pytest.fixture
def reader():
    with Server(8_000, respond=take_notes) as server:
        yield server
    assert not server.violations


def parts_of(server):
    found = (
        re.search(r"<part>\n(.*)\n</part>", r.text, re.DOTALL)
        for r in server.requests
        if r.tokens <= 8_000
    )
    return [part[1] for part in found if part]


@pytest.mark.parametrize("flags", [[], ["--context-window", "30k"], ["--context-window", "200k"]])
@pytest.mark.usefixtures("both_counts")
def test_all_of_it_reaches_the_model(reader, flags):
    done = chat(reader, "--name", "c", *flags, "what failed?", stdin=LOG)
    parts, last = parts_of(reader), reader.requests[-1]
    assert done.out == "The answer.\n" and "".join(parts) == LOG
    assert f"Reading part {len(parts)} of {len(parts)}" in done.err
    assert all("what failed?" in request.text for request in reader.requests)
    assert f"Notes up to {len(parts) - 1}." in reader.requests[-2].text
    assert f"Notes up to {len(parts)}." in last.text
    assert exported()[2]["content"] == LOG
    assert "entry 01234" in run("search", "entry 01234").out


@pytest.mark.parametrize("text", [LOG.strip(), "x1 " * 20_000 + "end", "数据" * 15_000], ids=len)
def test_a_prompt_may_itself_be_too_large(reader, text):
    chat(reader, stdin=text)
    assert "".join(parts_of(reader)) == text and not reader.overflows


def test_a_large_attachment(reader, tmp_path):
    (tmp_path / "work" / "big.log").write_text(LOG)
    chat(reader, "what failed in @big.log?")
    assert "".join(parts_of(reader)).endswith(LOG)


@pytest.mark.usefixtures("both_counts")
def test_input_that_fits_is_sent_whole(reader):
    chat(reader, "what failed?", stdin=LOG[:15_000])
    [request] = reader.requests
    assert LOG[:15_000] in request.text


def test_too_many_parts_are_refused_before_any_request(reader, home):
    done = chat(reader, "-m", "gpt-5.5", "--context-window", "8k", "what?", stdin=LOG * 8, expect=3)
    found = re.search(r"about [\d,]+ tokens.*\$\d.*--max-parts (\d+)", done.err)
    assert found and not reader.requests and not home.exists()
    chat(reader, "--max-parts", found[1], "what?", stdin=LOG * 8)
    assert "".join(parts_of(reader)) == LOG * 8


def test_a_failure_between_parts_loses_nothing(reader):
    reader.queue("Notes.", error(400, "No."))
    chat(reader, "--name", "c", "what failed?", stdin=LOG, expect=1)
    reader.requests.clear()
    assert script(reader, ["/retry"]).out == "The answer.\n"
    assert "".join(parts_of(reader)) == LOG


def test_after_ctrl_c_the_next_prompt_does_not_start_the_reading_again(reader, tmp_path):
    (tmp_path / "work" / "big.log").write_text(LOG)
    reader.queue(Reply("Notes.", delay=30))
    process = start(reader, "--name", "c", "what failed in @big.log?")
    while not reader.requests and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    assert "/retry reads" in process.communicate()[1]
    script(reader, ["never mind"])
    assert len(reader.requests) == 2 and exported()[2]["content"].endswith(LOG)

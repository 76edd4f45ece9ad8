"""Damaged logs, nonsense from hooks and config.toml, input past the limits, and a full disk."""

import json
import re
import resource
import shutil
import subprocess
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest
import tomlkit
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gptcompact.commands.dispatch import UserInput, submit
from gptcompact.config import HookCommand, McpServer, ProviderConfig, Settings
from gptcompact.config.declare import file_keys
from gptcompact.config.file import load_settings
from gptcompact.errors import Failure, UsageFailure
from gptcompact.events import Refusal
from gptcompact.hooks.external import MOST_ADVICE_CHARS, read_answer
from gptcompact.log import reader
from gptcompact.log.store import Store
from gptcompact.opening import open_session
from gptcompact.points import Advice, BeforeCompaction, PreCompact, Summary
from gptcompact.views.export import exported
from gptcompact.views.status import show_status, stored_status
from tests.support import product
from tests.support.damage import ODD, slots, values
from tests.support.product import prose
from tests.support.server import Reply, call
from tests.support.talk import wait_for_indexing

places = st.randoms(use_true_random=True)


def converse(server, lines, name="c", **flags):
    """Run the lines in process, going on after a Failure as the REPL does."""
    seen = []
    flags = dict(name=name, base_url=server.url, model=server.model, yes=True, **flags)
    with open_session(seen.append, lambda _: Refusal(), **flags) as (session, commands):
        for line in lines:
            with suppress(Failure):
                submit(session, commands, UserInput(line, "script"))
    wait_for_indexing()
    assert not server.violations
    assert not [e for e in seen if re.match(r"The hook .* failed", getattr(e, "text", ""))]


class Sample:
    """A real conversation whose newest log holds every kind of record."""

    def __init__(self, server, home):
        self.store, self.spare = Store(home), home.with_name("spare")
        calls = [("todo", {"items": ["a"]}), ("shell", {"command": "seq 3000"})]
        server.queue(prose(1, 900), "Two.", "Três.", Reply(calls=calls, reasoning="Hmm."))
        lines = ["first", "/pin keep", "/compact rules", "second", "/undo", "terceiro ✓", "fourth"]
        converse(server, lines, context_window=8_000)
        self.path = product.logs(home)[-1]
        self.data = self.path.read_bytes()
        shutil.copytree(self.path.parent, self.spare)

    def write(self, data):
        shutil.rmtree(self.store.data)
        shutil.copytree(self.spare, self.path.parent)
        self.path.write_bytes(data)

    def check(self, server, data):
        self.write(data)
        try:
            self.store.open("c").close()
        except Failure as failure:
            assert re.search(rf"{self.path.name}, line \d+", str(failure))
            assert self.path.read_bytes() == data
            return
        folder = self.store.folder("c")
        assert show_status(stored_status("c", folder, Settings()))
        with suppress(Failure):
            exported("c", folder, "md").encode()
        later = ["/status", "hi", "/recall river", "/compact --undo", "/compact rules", "/retry"]
        converse(server, [*later, "/undo", "/undo", "/tree"])
        assert reader.read_newest(folder).messages


@pytest.fixture
def sample(server, home):
    return Sample(server, home)


def test_a_log_torn_at_any_byte_keeps_its_whole_records_and_takes_new_ones(sample):
    whole = reader.read_newest(sample.store.folder("c")).messages
    ends = [found.start() for found in re.finditer(b"\n", sample.data)]
    cuts = {*range(ends[1], len(sample.data), 97), *(e + n for e in ends[2:] for n in (-1, 0, 1))}
    for cut in cuts:
        sample.path.write_bytes(sample.data[:cut])
        kept = sample.data[: max(end for end in ends if end <= cut)].count(b'{"type": "message"')
        conversation = sample.store.open("c")
        assert conversation.messages == whole[:kept]
        for message in whole[kept:]:
            if message.id.startswith(f"{conversation.log.number}."):
                assert not reader.find(conversation.folder, conversation.state, message.id)
        added = conversation.append(whole[-1])
        conversation.close()
        assert reader.read_newest(conversation.folder).messages == [*whole[:kept], added]


@settings(max_examples=60)
@given(random=places, new=st.binary(max_size=2) | st.sampled_from([b"\n", b"9", b"-"]))
def test_a_log_with_any_byte_changed_is_used_or_reported(sample, server, random, new):
    at = random.randrange(len(sample.data))
    sample.check(server, sample.data[:at] + new + sample.data[at + 1 :])


@settings(max_examples=120)
@given(random=places, value=values | st.just(...))
def test_a_log_with_any_value_changed_is_used_or_reported(sample, server, random, value):
    rows = [json.loads(line) for line in sample.data.splitlines()]
    holder, key = random.choice(list(slots(rows)))
    if value is ...:
        del holder[key]
    else:
        holder[key] = value
    sample.check(server, "".join(json.dumps(row) + "\n" for row in rows).encode())


@pytest.mark.parametrize(
    "edit",
    [
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\n\n"),
        lambda data: re.sub(rb'\{"type": "usage".*\n', b"", data),
    ],
    ids=["bom and crlf", "blank lines", "deleted lines"],
)
def test_a_log_that_an_editor_saved_keeps_its_ids_and_its_undo(sample, server, edit):
    sample.write(edit(sample.data))
    converse(server, ["fifth", "sixth", "/undo"])
    folder = sample.store.folder("c")
    history = list(reader.history(folder, reader.read_newest(folder).state))
    assert [m.content for m in history if m.is_prompt] == ["first", "terceiro ✓", "fourth", "fifth"]
    assert len({m.id for m in history}) == len(history)
    assert reader.read_newest(folder).messages[-1] == history[-1]


@pytest.mark.parametrize("depth", [101, 900, 100_000])
def test_deep_nesting_in_a_log_is_reported(sample, depth):
    deep = b"[" * depth + b"]" * depth
    sample.write(sample.data.replace(b'"data": {', b'"data": {"deep": %s, ' % deep))
    with pytest.raises(Failure, match=r"jsonl, line \d+ is damaged"):
        sample.store.open("c")


def test_half_a_surrogate_pair_in_a_log_is_ordinary_text(sample, server):
    sample.check(server, sample.data.replace(b"terceiro", rb"\ud800 \ud83d\ude00"))
    sample.write(sample.data.replace(b"terceiro", rb"\ud800 \ud83d\ude00"))
    assert "? 😀" in exported("c", sample.store.folder("c"), "md")


def test_a_value_that_could_not_be_read_back_is_never_written(sample):
    conversation = sample.store.open("c")
    with pytest.raises(Failure, match="cannot be stored"):
        conversation.update(scale=float("nan"))
    assert sample.path.read_bytes() == sample.data


def answer(name, value):
    return json.dumps({"hook_specific_output": {name: value}})


hook_outputs = st.one_of(
    st.text(),
    st.text().map("{".__add__),
    values.map(lambda value: json.dumps({"hook_specific_output": value})),
    st.builds(answer, st.sampled_from(["summary", "additional_context"]), values | st.text()),
)


@given(output=hook_outputs, point=st.sampled_from([PreCompact, BeforeCompaction]))
@example('{"a":' * 100_000, PreCompact)
@example('{"a":' + "9" * 100_000 + "}", BeforeCompaction)
@example("x" * 1_000_000, PreCompact)
def test_any_hook_output_is_a_verdict_or_a_named_problem(output, point):
    try:
        verdict = read_answer(point("manual", 1, 2), output)
    except ValueError as problem:
        assert output.strip().startswith("{") and len(str(problem)) < 80
        return
    if verdict:
        assert isinstance(verdict, Advice if point is PreCompact else Summary)
        assert verdict.text.strip()
        assert point is BeforeCompaction or len(verdict.text) <= MOST_ADVICE_CHARS


def tables(keys, inner):
    return st.dictionaries(st.sampled_from([*keys, "other"]), inner, max_size=2)


toml_values = st.sampled_from(
    [*(v for v in ODD if v != "\ud800"), "32k", "rules", 0.5, 900, [], {}]
)
configs = st.one_of(
    tables(file_keys(Settings), toml_values),
    tables(file_keys(McpServer), toml_values).map(lambda table: {"mcp_servers": {"s": table}}),
    tables(file_keys(ProviderConfig), toml_values).map(lambda table: {"providers": {"p": table}}),
    tables(file_keys(HookCommand), toml_values).map(
        lambda table: {"hooks": [{"event": "turn_end", "command": "true"} | table]}
    ),
)


@settings(max_examples=250)
@given(data=st.binary(max_size=30) | configs.map(lambda table: tomlkit.dumps(table).encode()))
@example(b"a = " + b"[" * 100_000)
@example(b"max_steps = " + b"9" * 100_000)
@example(b'[[hooks]]\nevent = "turn_end"\ncommand = "true"\ntimeout = 1' + b"0" * 400)
@example(b'[[hooks]]\nevent = "turn_end"\ncommand = "\\u0000"')
def test_any_config_is_refused_in_one_line_or_works(home, server, data):
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    (home / "config.toml").write_bytes(data)
    try:
        loaded = load_settings(home / "config.toml")
    except UsageFailure as failure:
        assert "config.toml" in str(failure) and "\n" not in str(failure)
        return
    if loaded != Settings():
        with suppress(Failure):
            converse(server, ["hi", "/status"])


def limited(kind, most):
    return {"preexec_fn": partial(resource.setrlimit, kind, (most, most))}


SMALL_MEMORY = limited(resource.RLIMIT_DATA, 500 << 20)


def assert_refused(done, words):
    assert done.code in (1, 3)
    assert words in done.err and done.err.count("\n") == 1, done.err


def run_on_endless_input(*arguments):
    with subprocess.Popen(["yes", "a line of text"], stdout=subprocess.PIPE) as endless:
        pipes = {"stdin": endless.stdout, "capture_output": True, "text": True, "timeout": 60}
        ended = subprocess.run([*product.COMMAND, *arguments], **pipes, **SMALL_MEMORY)
    return product.Done(ended.returncode, ended.stdout, ended.stderr)


def test_endless_input_is_refused(server):
    assert_refused(run_on_endless_input(*product.chat_arguments(server, "-n", "why?")), "64 MB")
    assert_refused(run_on_endless_input("import", "-"), "256 MB")
    assert_refused(run_on_endless_input("compact", "-", "--budget", "8k"), "256 MB")
    assert not server.count


def test_a_file_past_the_limit_is_refused(server):
    with Path("big.txt").open("wb") as file:
        file.truncate(8 << 30)  # Sparse, so it takes no room.
    assert_refused(product.chat(server, "see @big.txt", expect=None, **SMALL_MEMORY), "64 MB")
    assert_refused(product.run("import", "big.txt", expect=None, **SMALL_MEMORY), "256 MB")
    assert not server.count


@pytest.mark.parametrize("unit", [b"a line of text\n", b"x"], ids=["lines", "one line"])
def test_input_of_too_many_parts_is_refused_before_any_request(server, home, unit):
    text = unit * ((60 << 20) // len(unit))
    done = product.chat(server, "why?", stdin=text, expect=None, **SMALL_MEMORY)
    assert_refused(done, "--max-parts")
    assert not server.count and not (home / "conversations").exists()


@pytest.mark.parametrize("depth", [101, 1_000_000])
def test_a_deeply_nested_transcript_is_refused(depth):
    text = '[{"role": "user", "content": "hi", "x": ' + "[" * depth + "]" * depth + "}]"
    done = product.run("import", "-", stdin=text, expect=None, **SMALL_MEMORY)
    assert_refused(done, "100 levels")


def test_deep_nesting_from_a_model_or_a_hook_harms_nothing(server, home):
    Path("deep.json").write_text('{"a":' * 200_000)
    product.configure(home, '[[hooks]]\nevent = "pre_compact"\ncommand = "cat deep.json"')
    deep = '{"command":' + "[" * 5_000 + "]" * 5_000 + "}"
    server.queue(Reply(calls=[("shell", deep)], piece=5_000), prose(1, 2_000))
    done = product.script(server, ["go", "/compact rules", "more"], "-y", **SMALL_MEMORY)
    assert "not valid JSON" in server.requests[1].messages[-1]["content"]
    assert "printed JSON that is broken" in done.err and "compact: " in done.err


@pytest.mark.parametrize(
    ("lines", "reply"),
    [
        (["more"], prose(2, 3_000)),
        (["more"], call("shell", command="seq 50000")),
        ([prose(3, 3_000)], "Fine."),
    ],
    ids=["reply", "tool output", "prompt"],
)
def test_a_full_disk_is_reported_and_the_conversation_goes_on(server, home, lines, reply):
    product.script(server, ["first"])
    server.respond = lambda _: reply
    done = product.script(server, lines, "-y", expect=1, **limited(resource.RLIMIT_FSIZE, 8_000))
    assert "Cannot write" in done.err.splitlines()[-1]
    assert not list(home.rglob(".partial"))
    server.respond = lambda _: "Back."
    assert product.script(server, ["again"]).out == "Back.\n"
    assert server.requests[-1].messages[1]["content"] == "first"


@pytest.mark.parametrize("command", ["/compact rules", "/fork copy"])
def test_a_fork_on_a_full_disk_changes_nothing(server, home, command):
    converse(server, [prose(1, 900), prose(2, 900)])
    before = {path: path.read_bytes() for path in home.rglob("*") if path.stem.isdecimal()}
    done = product.script(server, [command], expect=1, **limited(resource.RLIMIT_FSIZE, 500))
    assert_refused(done, "Cannot write")
    after = {path: path.read_bytes() for path in home.rglob("*") if path.stem.isdecimal()}
    assert after == before and not list(home.rglob(".partial"))

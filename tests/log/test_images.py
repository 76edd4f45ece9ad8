"""An image is stored once, however many logs hold its message."""

import json
from base64 import b64encode
from random import Random

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gptcompact.log import reader
from gptcompact.log.conversation import Conversation
from gptcompact.log.records import State
from gptcompact.log.store import Store
from gptcompact.messages import Message
from gptcompact.views.export import exported
from tests.support.talk import talk

PICTURE = Random(1).randbytes(200_000)
URL = f"data:image/png;base64,{b64encode(PICTURE).decode()}"


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def show(user):
    user.enter("Look.", material="A picture.", images=(URL,))


def test_retries_send_the_image_and_store_it_once(server, home):
    with talk(server, name="c") as user:
        show(user)
        user.enter("And now?")
        for _ in range(5):
            user.enter("/retry")
    assert [request.raw.count(URL.encode()) for request in server.requests] == [1] * 7
    [file] = (home / "conversations" / "c").glob("image-*.png")
    assert file.read_bytes() == PICTURE and file.stat().st_mode & 0o077 == 0
    assert size_of(home) < 1.2 * len(PICTURE)


def test_a_fork_has_its_own_copy_and_rm_leaves_none(server, home):
    store = Store(home)
    with talk(server, name="c") as user:
        show(user)
        user.enter("/fork b")
    store.remove("c")
    assert URL in exported("b", store.folder("b"), "json")
    with talk(server, name="b", save=False) as user:
        user.enter("/retry")
    assert URL.encode() in server.requests[-1].raw
    store.remove("b")
    assert size_of(home) == 0


def test_a_lost_file_is_named_and_the_conversation_goes_on(server, home):
    with talk(server, name="c") as user:
        show(user)
    [file] = (home / "conversations" / "c").glob("image-*")
    file.unlink()
    with talk(server, name="c") as user:
        user.enter("Again.")
    assert f"{file.name} cannot be read" in server.requests[-1].text


def test_images_within_a_log_of_format_1_move_out_when_it_goes_on(server, home):
    folder = home / "conversations" / "c"
    folder.mkdir(parents=True)
    rows = [
        {"type": "header", "format": 1, "reason": "new", "time": "", "state": {}},
        {"type": "message", "id": "1.2", "role": "system", "content": "Be brief."},
        {"type": "message", "id": "1.3", "role": "user", "content": "Look.", "images": [URL]},
        {"type": "message", "id": "1.4", "role": "assistant", "content": "Seen."},
    ]
    (folder / "000001.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    with talk(server, name="c") as user:
        user.enter("Again.")
    assert URL.encode() in server.requests[-1].raw
    assert [p.name for p in folder.iterdir() if URL.encode() in p.read_bytes()] == ["000001.jsonl"]


STARTS = ["data:image/png;base64,", "data:image/svg+xml,", "https://example.com/", "image-"]


@given(url=st.builds(str.__add__, st.sampled_from(STARTS), st.text("AB=é/.\n", max_size=9)))
@example(url="image-" + "0" * 32 + ".png")
@pytest.mark.parametrize("copied", [False, True])
def test_any_url_comes_back_as_it_was(url, copied):
    conversation = Conversation.start([Message("system", "Hi.")], State())
    added = conversation.append(Message("user", "Look.", images=(url,)))
    if copied:
        conversation.fork("setup", conversation.messages)
    folder, state = conversation.folder, conversation.state
    found = [added, conversation.messages[-1], reader.find(folder, state, added.id)]
    assert {m.images for m in [*found, *reader.history(folder, state)]} == {(url,)}

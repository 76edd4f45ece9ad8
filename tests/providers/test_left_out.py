"""Only the images that must go are left out."""

import pytest

from gptcompact.events import Notice
from gptcompact.messages import Message
from gptcompact.providers import Overflow, ProviderError
from tests.support.bench import each_api
from tests.support.product import script
from tests.support.samples import picture
from tests.support.server import error


def image(letter, size=1000):
    return "data:image/png;base64," + letter * size


def showing(*images):
    said = ([Message("user", "See", images=(one,)), Message("assistant", "Yes")] for one in images)
    return [message for pair in said for message in pair][:-1]


def sent(request):
    return "".join(url[-1] for message in request.messages for url in message.get("images", ()))


@each_api
def test_too_many_bytes_drop_the_oldest_images_one_by_one(bench, api):
    bench.server.respond = lambda r: error(413, "Too large") if len(r.raw) > 25_000 else "Fine"
    model, images = bench.connect(api=api), [image(letter, 10_000) for letter in "ABCDE"]
    bench.ask(model, messages=showing(*images[:4]))
    assert list(map(sent, bench.server.requests)) == ["ABCD", "BCD", "CD"]
    bench.ask(model, messages=showing(*images))
    assert sent(bench.last) == "DE" and "left out" in bench.last.text
    assert bench.seen(Notice)


def test_too_many_images_drop_the_oldest_whatever_the_bytes(bench):
    bench.server.respond = lambda r: error(400, "Too many images") if len(sent(r)) > 2 else "Fine"
    model, messages = bench.connect(), showing(*(image(letter, 10) for letter in "ABC"))
    for more in ([], [Message("user", "word " * 500)]):
        bench.ask(model, messages=messages + more)
        assert sent(bench.last) == "BC"


def test_a_known_limit_on_bytes_costs_no_refusal(bench):
    images = [image(letter, 8_000_000) for letter in "ABC"]
    bench.ask(bench.connect("gemini/m"), messages=showing(*images))
    assert list(map(sent, bench.server.requests)) == ["BC"]


def test_without_images_too_many_bytes_are_an_overflow(bench):
    with pytest.raises(Overflow):
        bench.ask(bench.connect(), error(413, "Too large"))


@each_api
@pytest.mark.parametrize("size", [10, 5000])
def test_only_a_refused_image_is_left_out(bench, api, size):
    refusal = error(400, "image dimensions exceed max allowed size: 8000 pixels")
    bench.server.respond = lambda request: refusal if "X" in sent(request) else "Fine"
    model, images = bench.connect(api=api), [image("A"), image("X", size), image("B")]
    bench.ask(model, messages=showing(*images))
    assert sent(bench.last) == "AB"
    before = bench.server.count
    bench.ask(model, messages=showing(*images, image("C")))
    assert (sent(bench.last), bench.server.count) == ("ABC", before + 1)


def test_a_failure_that_no_image_caused_costs_none(bench):
    model, messages = bench.connect(), showing(image("A"), image("B"))
    with pytest.raises(ProviderError):
        bench.ask(model, *[error(400, "The image service is down")] * 4, messages=messages)
    bench.ask(model, messages=messages)
    assert sent(bench.last) == "AB"


def test_a_refusal_of_bytes_leaves_the_window_alone(server, tmp_path):
    (tmp_path / "work" / "a.png").write_bytes(picture())
    server.queue(error(413, "Request exceeds the maximum size", type="request_too_large"))
    done = script(server, ["/model"], "See @a.png")
    assert "window 128,000" in done.out
    assert [len(sent(request)) for request in server.requests] == [1, 0]

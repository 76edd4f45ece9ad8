"""Which images to leave out of a request that is too heavy, or in which one was refused."""

from collections.abc import Iterator, Set

from gptcompact.providers.wire import Attempt

_MOST_SINGLE_TRIES = 8


def images_in(attempt: Attempt) -> list[str]:
    """Those that it would send, the oldest first."""
    if not attempt.dialect.images:
        return []
    messages, left_out = attempt.request.messages, attempt.dialect.left_out
    return [image for message in messages for image in message.images if image not in left_out]


def oldest(images: list[str], excess: int) -> frozenset[str]:
    """The fewest of the oldest that take up so many bytes."""
    chosen = set()
    for image in images:
        if excess > 0:
            chosen.add(image)
            excess -= len(image)
    return frozenset(chosen)


def suspects(images: list[str], accepted: Set[int]) -> Iterator[frozenset[str]]:
    """What to try leaving out, as a refusal seldom says which image it means.

    `accepted` holds the hashes of the images that this server has already taken.
    """
    new = [image for image in dict.fromkeys(images) if hash(image) not in accepted]
    for image in sorted(new, key=len, reverse=True)[:_MOST_SINGLE_TRIES]:
        yield frozenset([image])
    if len(new) > 1:
        yield frozenset(new)
    if len(new) < len(set(images)):
        yield frozenset(images)

"""Tools that let a user go back store a tree of rows. One branch of it is the conversation."""

from collections.abc import Callable, Sequence

from gptcompact.transcripts.rows import Row

NO_PARENT = -1


def path_to(rows: Sequence[Row], leaf: int, parent_of: Callable[[int], int]) -> list[int]:
    """The places of the rows from the root to the leaf."""
    path: dict[int, None] = {}
    while leaf != NO_PARENT:
        if leaf in path:
            raise rows[leaf].malformed("its links to parents lead in a circle")
        path[leaf] = None
        leaf = parent_of(leaf)
    return list(reversed(path))


def last_branch(rows: Sequence[Row], id_key: str, parent_key: str, root: str = "") -> list[Row]:
    """The branch that was written last. A row with no link, or a dead one, follows the previous."""
    places = {row.text(id_key): at for at, row in enumerate(rows)} | {root: NO_PARENT}

    def parent_of(at: int) -> int:
        linked = parent_key in rows[at].data
        return places.get(rows[at].text(parent_key) or root, at - 1) if linked else at - 1

    return [rows[at] for at in path_to(rows, len(rows) - 1, parent_of)]

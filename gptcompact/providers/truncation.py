"""Noticing a server that answers a request after dropping part of it."""

_SMALLEST_WINDOW = 1000
_MOST_BYTES = 6  # For a token of prose.


class TruncationCheck:
    """Tells truncation from a server whose counts simply mean nothing."""

    def __init__(self) -> None:
        self.most = 0  # The largest count so far: the window is at least that.
        self._accepted = 0  # The latest count that raised no alarm.
        self._last = (0, 0)  # The bytes and the count of the latest request.
        self._honest: set[int] = set()  # Two counts that matched their requests are enough.

    def is_cut(self, fewest: int, sent: int, reported: int, *, suspect: bool) -> bool:
        """Only `sent` is in bytes. A `suspect` is a kind of server that is known to truncate."""
        self.most = max(self.most, reported)
        if reported == self._accepted and not suspect:
            return False
        if reported >= min(fewest, sent / _MOST_BYTES):
            if reported <= sent and len(self._honest) < 2:
                self._honest.add(reported)
        elif self._is_believed(reported, suspect):
            return True
        self._accepted = reported
        return False

    def has_stalled(self, sent: int, reported: int) -> bool:
        """The request grew and its count did not. That is only a reason to look closer."""
        (sent_before, before), self._last = self._last, (sent, reported)
        return sent > sent_before and _SMALLEST_WINDOW <= reported <= before

    def _is_believed(self, reported: int, suspect: bool) -> bool:
        if suspect:
            return self.most >= _SMALLEST_WINDOW
        return reported >= _SMALLEST_WINDOW and bool(self._honest - {reported})

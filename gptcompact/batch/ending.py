"""From whatever ended a run to its exit code and its one line."""

from gptcompact.errors import Failure, Terminated, explain
from gptcompact.text import printable

CTRL_C = 130
CLOSED_PIPE = 141  # What a shell reports for any program that a closed pipe ends.
SIGNALLED = 128  # An exit code is this plus the number of the signal.


def ending_of(error: BaseException) -> tuple[int, str] | None:
    """The exit code and the one line. None for a bug, whose traceback should be reported."""
    match error:
        case Failure():
            return error.exit_code, printable(str(error))
        case BrokenPipeError():
            return CLOSED_PIPE, ""
        case Terminated():
            return SIGNALLED + error.signal, "terminated"
        case KeyboardInterrupt():
            return CTRL_C, "interrupted"
        case OSError():
            return 1, printable(explain(error))
    return None

"""Moved to tests/support."""

from tests.support.server import *  # noqa: F403

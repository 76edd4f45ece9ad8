"""Moved to tests/support."""

from tests.support.product import *  # noqa: F403

"""The parts of scripts/crash.py."""

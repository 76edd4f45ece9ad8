"""Compaction of a live conversation: set a goal, ask for notes, rebuild, fork.

The record itself is built by `gptcompact.record`, which is pure.
"""

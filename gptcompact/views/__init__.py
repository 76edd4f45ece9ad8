"""Conversations as plain text, for slash commands and subcommands alike."""

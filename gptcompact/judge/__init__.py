"""Judge a command line: whether it only reads, and which rules would cover it."""

"""What a model writes at a compaction: ask, parse, check and merge."""

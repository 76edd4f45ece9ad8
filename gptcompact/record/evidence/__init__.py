"""Lines of files and output for a record: replay, rank and select."""

"""Running commands: their processes, their output, background jobs and the sandbox."""

"""The front ends for programs: pipes, scripts, JSON and Python."""

import sys

if not sys.flags.safe_path:  # Or a file that the model wrote, such as `psutil.py`, would be run.
    del sys.path[0]

from gptcompact.cli import run

run()

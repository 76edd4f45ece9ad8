"""The child process that serves a model. It reads its settings from stdin and prints its address.

Being a process of its own, it cannot print into the chat, take over Ctrl-C or crash the program.
"""

import json
import os
import sys
import threading
import time

_LOG_SECONDS = 0.3  # llama.cpp writes the cause of a failure from a thread that cannot be joined.


def main() -> None:
    settings = json.loads(sys.stdin.readline())
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    watcher = threading.Thread(target=_exit_with_parent)
    watcher.start()

    import xllamacpp  # type: ignore[import-untyped]

    params = xllamacpp.CommonParams()
    params.model.path = settings["path"]
    params.n_ctx = settings["window"]
    params.n_parallel = 1
    params.n_batch = 512  # A cancelled request is dropped only between batches.
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [settings["key"]]  # It allows every origin, so any web page could use it.
    params.ui = False
    params.warmup = False
    params.cache_ram_mib = 0
    server = xllamacpp.Server(params)
    print(server.listening_address, file=answer, flush=True)
    watcher.join()


def _exit_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    try:
        main()
    except Exception as problem:
        time.sleep(_LOG_SECONDS)
        print(f"error: {problem}", file=sys.stderr, flush=True)
        os._exit(1)

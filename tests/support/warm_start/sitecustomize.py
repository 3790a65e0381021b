"""Hands a stage that DVC starts, or a command that a test waits for, to `server.py`, and ends as that run ends."""

import os
import sys

is_stage = "DVC_STAGE" in os.environ and sys.orig_argv[-1].startswith("stages/")
if (os.environ.pop("WARM_START_COMMAND", "") or is_stage) and "BOTSIGHT_DASK" not in os.environ:
    import json
    import socket

    server = socket.socket(socket.AF_UNIX)
    server.connect(os.environ["WARM_START_SOCKET"])
    socket.send_fds(server, [b"."], [0, 1, 2])
    server.sendall(json.dumps([sys.orig_argv[1:], os.getcwd(), dict(os.environ)]).encode() + b"\n")  # noqa: PTH109
    os._exit((server.recv(1) or b"\x01")[0])

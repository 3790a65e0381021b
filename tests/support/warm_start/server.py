"""Runs stages and commands in forks of one process that has the slow imports behind it.

A test that sets its own PYTHONPATH, as the `trained` workspace does, starts everything as a user's machine would.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from functools import cache
from pathlib import Path

SLOW = (
    *("cv2", "pyarrow.parquet", "scipy.spatial", "scipy.special", "great_expectations", "torchvision", "onnx"),
    *("dvc.cli.parser", "dvc.repo.index", "dvc.repo.reproduce", "dvc.scm", "scmrepo.git", "dulwich.porcelain"),
    *("botsight.workspace.check", "botsight.workspace.stage", "botsight.review.compare"),
)


@cache
def _started():
    folder, listener = tempfile.TemporaryDirectory(), socket.socket(socket.AF_UNIX)
    with listener:
        listener.bind(address := f"{folder.name}/socket")
        listener.listen()
        command = [sys.executable, __file__, str(listener.fileno())]
        env = os.environ | {"GX_ANALYTICS_ENABLED": "false"}
        return address, folder, subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()], env=env)


def environment():
    """The variables with which a process's stages start warm. The server ends with this process."""
    if sys.platform != "linux":
        return {}
    return {"PYTHONPATH": str(Path(__file__).parent), "WARM_START_SOCKET": _started()[0]}


def _end_with(client):
    client.recv(1)
    os.killpg(0, signal.SIGKILL)


def _run(client):
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, stream in enumerate(socket.recv_fds(client, 1, 3)[1]):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdout, sys.stderr = (os.fdopen(number, "w", buffering=1, closefd=False) for number in (1, 2))
    sys.argv, folder, env = json.loads(client.makefile().readline())
    threading.Thread(target=_end_with, args=[client], daemon=True).start()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    status = 0
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
        status = 1 if isinstance(stop.code, str) else stop.code or 0
    except BaseException:
        traceback.print_exc()
        status = 1
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    client.sendall(bytes([status]))


def _serve(listener):
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        if SLOW[-1] not in sys.modules:
            list(map(importlib.import_module, SLOW))
            gc.freeze()
            atexit._clear()
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        with listener.accept()[0] as client:
            if not os.fork():
                try:
                    _run(client)
                finally:
                    os._exit(0)
    os._exit(0)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))

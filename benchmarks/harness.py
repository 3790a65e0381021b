"""What the benchmarks share: a scratch workspace, driven as a user drives one."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ruamel.yaml import YAML

os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
for role in ("AUTHOR", "COMMITTER"):
    os.environ |= {f"GIT_{role}_NAME": "benchmark", f"GIT_{role}_EMAIL": "benchmark@example.invalid"}

BACKBONE = ("--model", "timm/resnet18.a1_in1k")


def run(*command):
    """The seconds that it took."""
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - began


def set_params(**sections):
    yaml = YAML()
    params = yaml.load(Path("params.yaml"))
    for section, values in sections.items():
        params[section].update(values)
    yaml.dump(params, Path("params.yaml"))


def metrics():
    return json.loads(Path("reports/metrics.json").read_text())["test"]


def commit(message):
    run("git", "add", "-A")
    run("git", "commit", "--allow-empty", "-qm", message)


@contextmanager
def sample(name="sample"):
    with workspace("ball,cube-ring,cube-cross", "--model", "yolo11n.yaml", name=name):
        run("botsight", "sample")
        run("botsight", "seal")
        yield


@contextmanager
def workspace(classes, *options, name=""):
    """A workspace as the current folder. Named ones stay in BENCHMARK_DIR, if that is set, so models are reused."""
    before = Path.cwd()
    with TemporaryDirectory() as scratch:
        folder = Path(os.environ.get("BENCHMARK_DIR", scratch), name) if name else Path(scratch)
        if not (folder / "params.yaml").exists():
            run("botsight", "init", folder, "--classes", classes, *options)
        os.chdir(folder)
        run("botsight", "upgrade")
        try:
            yield
        finally:
            os.chdir(before)

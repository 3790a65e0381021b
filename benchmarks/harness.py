"""What the benchmarks share: a scratch workspace, driven as a user drives one."""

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


@contextmanager
def workspace(classes, *options):
    """A new workspace as the current folder."""
    before = Path.cwd()
    with TemporaryDirectory() as folder:
        run("botsight", "init", folder, "--classes", classes, *options)
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(before)

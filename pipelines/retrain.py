"""Run the DAG as a Prefect flow: each stage is a task, and the report is an artifact.

    python pipelines/retrain.py

DVC still decides what needs to run. With no server set up, Prefect starts a temporary one on this machine.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

# Prefect reads these on import, and passes them on to its temporary server.
os.environ |= {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}

from prefect import flow, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE

from botsight import console, paths, settings, workspace
from botsight.errors import BotsightError


def worth_retrying(_task: Any, _run: Any, state: Any) -> bool:
    """A full disk or a killed process may pass. Bad data and bad settings will fail again."""
    return not isinstance(state.result(raise_on_failure=False), BotsightError)


@task(
    task_run_name="{stage}", retries=2, retry_delay_seconds=30, retry_condition_fn=worth_retrying, cache_policy=NO_CACHE
)
def reproduce(stage: str) -> None:
    # Stage commands find `python` on PATH.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = [sys.executable, "-m", "dvc", "repro", stage]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, env=os.environ | {"PATH": path})
    if done.returncode:
        bad_input = done.stderr.rstrip().endswith(f"exited with {console.BAD_INPUT}")
        raise (BotsightError if bad_input else OSError)(done.stderr.strip())


@flow
def retrain() -> None:
    for stage in settings.read_yaml(Path("dvc.yaml"))["stages"]:
        reproduce(stage)
    create_markdown_artifact(paths.REPORT_MD.read_text(encoding="utf-8"), key="botsight-report")


if __name__ == "__main__":
    with console.speaking():
        workspace.enter()
        retrain()

"""`botsight sweep`, with its runs side by side as Prefect tasks.

python pipelines/sweep.py --jobs 4                  on this machine, with a quarter of the cores each
python pipelines/sweep.py --dask tcp://HOST:8786    one run on each thread of a Dask cluster
"""

import argparse
import os
from pathlib import Path
from typing import Any

# Prefect reads these on import, and passes them on to any server that it starts.
os.environ |= {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}
# On a busy laptop, its temporary server can take longer to start than the 20 seconds that Prefect waits.
os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "120")

from prefect import flow, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.futures import wait
from prefect.task_runners import ThreadPoolTaskRunner

from botsight.automation import experiments, sweeping
from botsight.core import console
from botsight.execution import cluster, workers
from botsight.workspace import managed_files


@task(task_run_name="{run.name}", cache_policy=NO_CACHE)
def experiment(root: Path, run: experiments.Run, cores: int | None) -> str | None:
    return experiments.carry_out(root, run, cores)


@flow
def sweep(cores: int | None = None) -> None:
    plan = sweeping.prepare([], None)
    futures = [experiment.submit(Path.cwd(), run, cores) for run in sweeping.remaining(plan)]
    wait(futures)
    notebook = sweeping.conclude(plan, [future.result() for future in futures])
    create_markdown_artifact(notebook, key="botsight-sweep")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=int, choices=range(1, 257), default=2, metavar="N", help="default: %(default)s")
    where.add_argument("--dask", metavar="ADDRESS", help="a Dask scheduler")
    args = parser.parse_args()
    with console.speaking():
        managed_files.enter()
        runner: Any = ThreadPoolTaskRunner(max_workers=args.jobs)
        if args.dask:
            cluster.connect(args.dask)
            from prefect_dask import DaskTaskRunner

            runner = DaskTaskRunner(address=args.dask)
        sweep.with_options(task_runner=runner)(None if args.dask else max(1, workers.cores() // args.jobs))


if __name__ == "__main__":
    main()

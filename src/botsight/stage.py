"""What every stage script does before its own work."""

import gc
from collections.abc import Callable

from filelock import FileLock

from botsight import fingerprint, paths, settings
from botsight.console import speaking
from botsight.errors import BotsightError

# A stage is short, and makes few cycles. Looking for them would take a fifth of its imports.
gc.set_threshold(100_000)


def run(name: str, main: Callable[[], None]) -> None:
    with speaking():
        # A slip in a later section should not wait until after training to be found.
        settings.check_all()
        recorded = settings.read_yaml(paths.FINGERPRINTS).get(name)
        installed = fingerprint.of_stage(name, settings.load(settings.Convert).task)
        if recorded != installed:
            raise BotsightError(
                f"{paths.FINGERPRINTS} expects code {recorded} for `{name}`, but the installed botsight is "
                f"{installed}. Run `botsight upgrade` to adopt it, or install the version this workspace was made with."
            )
        # DVC keeps two runs apart, but a stage can outlive a `dvc repro` that was killed.
        paths.SCRATCH.mkdir(exist_ok=True)
        with FileLock(paths.SCRATCH / "stage.lock"):
            main()
    # Nor is there any use in looking at the exit.
    gc.freeze()

"""`botsight seal`."""

import logging

from botsight import paths
from botsight.data import seal
from botsight.errors import BotsightError

log = logging.getLogger(__name__)


def check_seal() -> None:
    sealed = seal.read(paths.SEAL)
    seal.verify(paths.RAW, sealed)
    if not sealed.history:
        raise BotsightError("There is no test set yet, and so no seal.")
    log.info("The seal %s holds: all %d files are unchanged.", sealed.id, len(sealed.files))
    for sealing in sealed.history:
        log.info("  %s  %s  %s", sealing.date, sealing.id, sealing.reason)


def seal_test_set(reason: str | None, *, set_aside: bool) -> None:
    old = seal.read(paths.SEAL)
    if set_aside and old.files:
        raise BotsightError("There is a sealed test set already. To grow it, add recordings to data/raw/test.")
    elsewhere = {}
    if set_aside or old.set_aside:
        # These read the raw data, and take pandas and OpenCV with them.
        from botsight.data.set_aside import choose, with_files

        elsewhere = with_files(choose() if set_aside else old.set_aside)
    new = seal.renew(paths.RAW, old, reason, elsewhere)
    if new == old:
        log.info("The test set is unchanged; the seal %s stands.", old.id)
        return
    seal.write(paths.SEAL, new)
    log.info("Sealed %d files as %s. Commit %s.", len(new.files), new.id, paths.SEAL)

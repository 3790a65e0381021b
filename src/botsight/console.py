"""How stages and commands talk: log lines, and errors without a traceback."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from botsight.errors import BotsightError

BAD_INPUT = 2
MACHINE_FAULT = 3


@contextmanager
def speaking() -> Iterator[None]:
    logger = logging.getLogger("botsight")
    handler = logging.StreamHandler(sys.stdout)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    except BotsightError as error:
        print(f"botsight: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except OSError as error:
        print(f"botsight: {error}\nNothing is lost. Mend this and run the command again.", file=sys.stderr)
        sys.exit(MACHINE_FAULT)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        logger.removeHandler(handler)

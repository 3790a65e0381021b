"""`data/test_uses.csv`: each model and threshold scored against each seal. Every look wears a test set a little.

It is no output of `evaluate` for DVC, because `botsight rescore` and merges add to it too.
"""

from botsight import paths
from botsight.errors import BotsightError
from botsight.files import decode_text, write_atomic

FORMAT = 1
HEADER = "format,seal,model,threshold"


def parse(data: bytes) -> list[tuple[str, ...]]:
    """Seal, model and threshold. Merging branches may repeat a line."""
    lines = dict.fromkeys(line for line in decode_text(data).split() if line != HEADER)
    rows = [tuple(line.split(",")) for line in lines]
    if any(len(row) != 4 or row[0] != str(FORMAT) for row in rows):
        raise BotsightError(f"{paths.TEST_USES} is damaged, or from a newer botsight. Restore it from git.")
    return [row[1:] for row in rows]


def read() -> list[tuple[str, ...]]:
    return parse(paths.TEST_USES.read_bytes()) if paths.TEST_USES.exists() else []


def count(rows: list[tuple[str, ...]], seal: str) -> int:
    return sum(row[0] == seal for row in rows)


def note_use(seal: str | None, model: str, threshold: float) -> int:
    """Record one use, unless there is no seal, and say how many that seal has had."""
    rows = read()
    if seal and (row := (seal, model[:16], f"{threshold:g}")) not in rows:
        rows.append(row)
    write_atomic(paths.TEST_USES, "".join(f"{line}\n" for line in [HEADER, *(f"{FORMAT},{','.join(r)}" for r in rows)]))
    return count(rows, seal or "")
